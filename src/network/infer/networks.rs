//! Each target's non-linear network (Singh et al. 2024, 2.2), along the same penalties as its linear
//! model. The path runs from the least λ up, since an interaction cannot grow from zero weights.
//!
//! The paper penalises only the first layer, so a converged fit could shrink it and inflate the
//! next for free. Here every later unit has incoming weights of norm at most 1, which also puts
//! λ and the weights on the scale of the linear model.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::active::{self, ActiveSet};
use super::lasso::{Levels, gradient_norm, ridge};
use super::path::Path;
use super::start;
use super::target::Target;
use crate::compute::granger::Training;
use crate::compute::{Indices, Job, Tensor};
use crate::data::Result;
use crate::prep::stats::top;

pub const MINIBATCH: usize = 128;
/// Steps between checks for cancellation.
const STEPS_A_CALL: usize = 64;
/// The most regulators that one check of the optimality conditions swaps in.
const MOST_SWAPS: usize = 3;
/// Targets in one product of that check, which cannot be cancelled. It is the least batch.
const CHECKED_TOGETHER: usize = 4;

/// A network at the least λ.
pub struct Trained {
    pub parameters: Vec<f32>,
    pub r2: f32,
}

/// Steps at the least λ before the re-check, as many after it, and steps at each larger λ.
pub fn schedule(steps: usize, cells: usize, levels: usize) -> (usize, usize) {
    let steps = steps.max(2 * cells / MINIBATCH);
    (steps.div_ceil(4), steps.div_ceil(2 * (levels - 1)))
}

struct Trainer<'a> {
    job: &'a Job,
    targets: &'a [Target<'a>],
    panels: Tensor,
    responses: Tensor,
    rates: Tensor,
    momentum: Tensor,
    parameters: Tensor,
    /// The minibatches not yet used.
    cells: &'a [u32],
}

impl Trainer<'_> {
    fn train(&mut self, levels: &[f32], steps: usize) -> Result<()> {
        let (backend, shared) = (self.job.backend(), self.targets[0].shared);
        let levels = Levels::new(self.job, levels, shared.shape.slots)?;
        let shrinkage = levels.shrinkage(shared.settings.penalty);
        let now;
        (now, self.cells) = self.cells.split_at(steps * MINIBATCH);
        for cells in now.chunks(STEPS_A_CALL * MINIBATCH) {
            let training = Training {
                shape: &shared.shape,
                panels: &self.panels,
                responses: &self.responses,
                cells: &Indices::upload(
                    backend,
                    cells.len() / MINIBATCH,
                    MINIBATCH,
                    cells.to_vec(),
                )?,
                contrast: shared.design.loss.strength,
                rates: &self.rates,
            };
            backend.train_networks(
                training,
                shrinkage,
                &mut self.momentum,
                &mut self.parameters,
            )?;
            self.job.check()?;
        }
        Ok(())
    }

    /// Targets × cells, and (targets · cells) × units.
    fn evaluate(&self) -> Result<(Array2<f32>, Tensor)> {
        let (shape, [mut predictions, mut slopes]) =
            (&self.targets[0].shared.shape, Default::default());
        let backend = self.job.backend();
        backend.evaluate_networks(
            shape,
            &self.panels,
            &self.parameters,
            &mut predictions,
            &mut slopes,
        )?;
        Ok((predictions.to_array()?, slopes))
    }

    /// Swaps in the candidates that break their optimality conditions, and gives each network's
    /// mean slopes along its first units.
    fn recheck(&mut self, levels: &[f32], sets: &mut [ActiveSet]) -> Result<Vec<Array1<f32>>> {
        let (targets, shape) = (self.targets, &self.targets[0].shared.shape);
        let ((predictions, slopes), mut parameters) = (self.evaluate()?, self.parameters.to_vec()?);
        let (slopes, mut momentum) = (slopes.into_array()?, self.momentum.to_vec()?);
        let slopes: Vec<_> = slopes.axis_chunks_iter(Axis(0), predictions.ncols()).collect();
        let gradients = outside_gradients(self.job, targets, predictions.view(), &slopes)?;
        let [values, averages] =
            [&mut parameters, &mut momentum].map(|all| all.par_chunks_mut(shape.parameters()));
        let check = |(fit, (parameters, momentum, set)): (usize, (&mut [f32], &mut [f32], _))| {
            for slot in swap(&targets[fit], levels[fit], &gradients[fit], parameters, set) {
                let weights =
                    slot * shape.lags * shape.width..(slot + 1) * shape.lags * shape.width;
                parameters[weights.clone()].fill(0.0);
                momentum[weights].fill(0.0);
            }
            slopes[fit].sum_axis(Axis(0)) / predictions.ncols() as f32
        };
        let mean_slopes =
            (values, averages, &mut *sets).into_par_iter().enumerate().map(check).collect();
        self.parameters.write(&parameters)?;
        self.momentum.write(&momentum)?;
        self.panels = Tensor::default();
        self.panels = active::panels(self.job, targets, sets)?;
        Ok(mean_slopes)
    }
}

/// For each target and every input, the norm over the first units of the loss's gradient along its
/// weights. Empty if an active set holds every candidate.
fn outside_gradients(
    job: &Job,
    targets: &[Target],
    predictions: ArrayView2<f32>,
    slopes: &[ArrayView2<f32>],
) -> Result<Vec<Vec<f32>>> {
    let (shared, (cells, width)) = (targets[0].shared, slopes[0].dim());
    if targets.iter().all(|target| target.candidates().count() <= shared.shape.slots) {
        return Ok(vec![Vec::new(); targets.len()]);
    }
    let place = |fit: usize| targets[fit].index - targets[fit].batch.start;
    let norms = |units: ArrayView2<f32>| units.pow2().sum_axis(Axis(0)).sqrt().to_vec();
    let mut gradients = Vec::new();
    let fits = Vec::from_iter(0..targets.len());
    for group in fits.chunk_by(|&a, &b| place(a) / CHECKED_TOGETHER == place(b) / CHECKED_TOGETHER)
    {
        job.check()?;
        // A target has the same columns of the same product in every shard, and so the same bits.
        let (first, mut errors) =
            (place(group[0]) % CHECKED_TOGETHER, Array2::zeros((cells, CHECKED_TOGETHER * width)));
        let fill = |(mut errors, &fit): (ArrayViewMut2<f32>, &usize)| {
            let residuals = &predictions.row(fit) - &ArrayView1::from(&targets[fit].response);
            let weighed = Array1::from(shared.design.loss.weigh_one(residuals.view()));
            let own_errors = &slopes[fit] * &weighed.insert_axis(Axis(1));
            errors.assign(&own_errors);
            let on_own = |(own, _): &(Array2<f32>, _)| own_errors.t().dot(own) / cells as f32;
            targets[fit].own.as_ref().map_or(Vec::new(), |own| norms(on_own(own).view()))
        };
        let columns = errors.axis_chunks_iter_mut(Axis(1), width).into_par_iter().skip(first);
        let on_own: Vec<Vec<f32>> = columns.zip(group).map(fill).collect();
        let products = shared.design.features.mean_products(job.backend(), errors.view())?;
        let parts = products.axis_chunks_iter(Axis(0), width).into_par_iter().skip(first);
        gradients.par_extend(parts.zip(on_own).map(|(units, own)| [norms(units), own].concat()));
    }
    Ok(gradients)
}

/// Each lag's norm, slot by slot.
fn norms(target: &Target, parameters: &[f32]) -> Array2<f32> {
    let shape = &target.shared.shape;
    let first = &parameters[shape.layer(0).weights()];
    let norm = |lag: &[f32]| lag.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
    let norms = first.chunks_exact(shape.width).map(norm).collect();
    Array2::from_shape_vec((shape.slots, shape.lags), norms).expect("a norm an input")
}

/// Gives the weakest slots to the violators that one proximal step would make stronger, and
/// returns those slots.
fn swap(
    target: &Target,
    level: f32,
    gradients: &[f32],
    parameters: &[f32],
    set: &mut ActiveSet,
) -> Vec<usize> {
    let outside: Vec<usize> = target.candidates().filter(|one| !set.chosen.contains(one)).collect();
    let promise = |&one: &usize| {
        let Some(gradients) = gradients.get(target.inputs_of(one)) else { return 0.0 };
        let excess = gradient_norm(target.shared.settings.penalty, gradients, level) - level;
        f64::from(excess / (1.0 + ridge(level)))
    };
    let promises: Vec<f64> = outside.iter().map(promise).collect();
    let held = norms(target, parameters).slice_move(s![..set.chosen.len(), ..]);
    let weakness: Vec<f64> =
        held.outer_iter().map(|lags| -f64::from(lags.dot(&lags).sqrt())).collect();
    let mut swaps: Vec<_> =
        top(&weakness, MOST_SWAPS).into_iter().zip(top(&promises, MOST_SWAPS)).collect();
    swaps.retain(|&(slot, at)| promises[at] > -weakness[slot]);
    swaps.iter().for_each(|&(slot, at)| set.chosen[slot] = outside[at]);
    swaps.into_iter().map(|(slot, _)| slot).collect()
}

fn record(
    target: &Target,
    set: &ActiveSet,
    parameters: &[f32],
    slopes: &Array1<f32>,
    path: &mut Path,
) {
    let (shape, norms) = (&target.shared.shape, norms(target, parameters));
    let slots = parameters.chunks_exact(shape.lags * shape.width).zip(norms.outer_iter());
    path.tally.levels += 1;
    for (&candidate, (weights, norms)) in set.chosen.iter().zip(slots) {
        let effect = weights.iter().zip(slopes.iter().cycle()).map(|(w, slope)| w * slope).sum();
        path.tally.add(candidate, norms.iter().copied(), effect);
    }
}

/// Trains the networks from the `linear` weights, and adds what they find to the paths' tallies. A
/// network whose training diverges adds nothing, and gives None.
pub fn train(
    job: &Job,
    targets: &[Target],
    linear: &[Vec<f32>],
    sets: &mut [ActiveSet],
    paths: &mut [Path],
) -> Result<Vec<Option<Trained>>> {
    let (backend, shared, fits) = (job.backend(), targets[0].shared, targets.len());
    let (count, cells) = (shared.shape.parameters(), shared.cells.count());
    let starts = (0..fits)
        .into_par_iter()
        .flat_map_iter(|at| start::warm(&targets[at], &sets[at], &linear[at]));
    let rates: Vec<f32> =
        targets.par_iter().zip(&*sets).map(|(t, set)| start::rate(t, set)).collect();
    let responses = targets.iter().flat_map(|target| target.response.iter().copied()).collect();
    let mut trainer = Trainer {
        job,
        targets,
        panels: active::panels(job, targets, sets)?,
        responses: Tensor::upload(backend, fits, cells, responses)?,
        rates: Tensor::from_slice(backend, &rates)?,
        momentum: Tensor::zeros(backend, fits, count)?,
        parameters: Tensor::upload(backend, fits, count, starts.collect())?,
        cells: &shared.minibatches,
    };
    let (settling, climbing) = schedule(shared.settings.steps, cells, shared.settings.levels);
    let least: Vec<f32> = paths.iter().map(Path::last_level).collect();
    trainer.train(&least, settling)?;
    let mean_slopes = trainer.recheck(&least, sets)?;
    trainer.train(&least, settling)?;
    let (predictions, mut snapshots) =
        (trainer.evaluate()?.0, vec![trainer.parameters.to_array()?]);
    for k in (0..shared.settings.levels - 1).rev() {
        trainer.train(&paths.iter().map(|path| path.levels[k]).collect::<Vec<_>>(), climbing)?;
        snapshots.push(trainer.parameters.to_array()?);
    }
    let finish = |(fit, path): (usize, &mut Path)| {
        let r2 = targets[fit].explained(&predictions.row(fit).to_vec());
        let along: Vec<&[f32]> =
            snapshots.iter().map(|all| all.row(fit).to_slice().expect("a row")).collect();
        let sound = r2 > -1.0 && along.iter().all(|one| one.iter().all(|w| w.abs() < 1e3));
        sound.then(|| {
            along
                .iter()
                .for_each(|one| record(&targets[fit], &sets[fit], one, &mean_slopes[fit], path));
            Trained { parameters: along[0].to_vec(), r2 }
        })
    };
    Ok(paths.par_iter_mut().enumerate().map(finish).collect())
}
