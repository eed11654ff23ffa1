//! Batches of small group lassos, handed to the backend.

use rayon::prelude::*;

use super::target::Target;
use crate::compute::granger::{Lassos, Penalty, Shrinkage};
use crate::compute::{Job, Tensor};
use crate::data::Result;

const MOST_STEPS: usize = 1000;
/// As a share of λ.
const TOLERANCE: f32 = 0.02;

/// The ridge term beside a penalty of `level`. Among near copies a lasso picks one by chance; the
/// ridge term shares the weight between them (Zou and Hastie 2005).
pub fn ridge(level: f32) -> f32 {
    level
}

/// The tensors of a `Shrinkage`, with one λ a fit.
pub struct Levels {
    thresholds: Tensor,
    ridges: Tensor,
}

impl Levels {
    pub fn new(job: &Job, levels: &[f32], slots: usize) -> Result<Self> {
        let thresholds = levels.iter().flat_map(|&level| std::iter::repeat_n(level, slots));
        let ridges: Vec<f32> = levels.iter().map(|&level| ridge(level)).collect();
        Ok(Self {
            thresholds: Tensor::upload(job.backend(), levels.len(), slots, thresholds.collect())?,
            ridges: Tensor::from_slice(job.backend(), &ridges)?,
        })
    }

    pub fn shrinkage(&self, penalty: Penalty) -> Shrinkage<'_> {
        Shrinkage { penalty, thresholds: &self.thresholds, ridges: &self.ridges }
    }
}

/// One fit's part of a `Lassos`, zeroed, with the weights to start from.
pub struct Parts<'a> {
    pub gram: &'a mut [f32],
    pub cross: &'a mut [f32],
    pub weights: &'a mut [f32],
}

impl Parts<'_> {
    /// The problem of `target` on the `chosen` candidates, from `weights` on all of them.
    pub fn restrict(self, target: &Target, chosen: &[usize], weights: &[f32]) {
        target.fill_gram(chosen, self.cross.len(), self.gram);
        for (place, input) in chosen.iter().flat_map(|&one| target.inputs_of(one)).enumerate() {
            (self.cross[place], self.weights[place]) = (target.cross[input], weights[input]);
        }
    }
}

/// The weights of one fit for each of the `levels`, whose problems `fill` writes.
pub fn solve(
    job: &Job,
    penalty: Penalty,
    (slots, lags): (usize, usize),
    levels: &[f32],
    fill: &(dyn Fn(usize, Parts) + Sync),
) -> Result<Vec<Vec<f32>>> {
    let (backend, fits, inputs) = (job.backend(), levels.len(), slots * lags);
    let [mut grams, mut cross, mut weights] = [inputs, 1, 1].map(|n| vec![0.0; fits * inputs * n]);
    let vectors = cross.par_chunks_mut(inputs).zip(weights.par_chunks_mut(inputs));
    let parts = grams.par_chunks_mut(inputs * inputs).zip(vectors).enumerate();
    parts.for_each(|(fit, (gram, (cross, weights)))| fill(fit, Parts { gram, cross, weights }));
    let lassos = Lassos {
        grams: &Tensor::upload(backend, fits, inputs * inputs, grams)?,
        cross: &Tensor::upload(backend, fits, inputs, cross)?,
        most_steps: MOST_STEPS,
        tolerance: TOLERANCE,
    };
    let mut weights = Tensor::upload(backend, fits, inputs, weights)?;
    let levels = Levels::new(job, levels, slots)?;
    backend.descend_lassos(lassos, levels.shrinkage(penalty), &mut weights)?;
    job.check()?;
    Ok(weights.read()?.chunks_exact(inputs).map(<[f32]>::to_vec).collect())
}

/// The norm of a candidate's gradients, one a lag, that the penalty at λ = `level` must hold back.
/// At zero weights it is optimal exactly when this is at most `level`.
pub fn gradient_norm(penalty: Penalty, gradients: &[f32], level: f32) -> f32 {
    let mut norms = [0.0; crate::compute::granger::MAX_LAGS];
    norms.iter_mut().zip(gradients).for_each(|(norm, gradient)| *norm = gradient.abs());
    penalty.shrink(&mut norms[..gradients.len()], level)
}
