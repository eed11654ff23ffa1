//! Stability selection (Meinshausen and Bühlmann 2010) on complementary halves of the cells (Shah
//! and Samworth 2013). Each half refits the linear model on the active set, with one more input
//! for each interaction found. The cells fall into folds, so a half's Gram matrix is a short sum.

use ndarray::{Array2, ArrayView1, Axis, s};
use rayon::prelude::*;

use super::active::ActiveSet;
use super::lasso::{self, Parts};
use super::pairs::MOST_PAIRS;
use super::target::Target;
use crate::compute::Job;
use crate::compute::gemm::gemm_serial;
use crate::data::{Result, random};
use crate::network::cells::LocalLoss;
use crate::network::settings::Settings;

const FOLDS: usize = 10;
/// λ as a share of the path's first, and at least this many standard errors of a correlation.
const LEVEL_SHARE: f32 = 0.15;
const LEAST_ERRORS: f32 = 3.0;
/// A half chooses the regulators that have this share of the strongest one's weight, however many.
const CHOSEN_SHARE: f32 = 0.3;

#[derive(Default)]
pub struct Halves {
    /// Each fold's cells, with a neighbour of each.
    folds: Vec<Vec<[usize; 2]>>,
    /// Each half's folds.
    halves: Vec<Vec<usize>>,
    /// b: the mean square of `(xᵢ − b xⱼ) / √(1 + b²)` has the contrast 2b / (1 + b²).
    partner_weight: f32,
}

impl Halves {
    pub fn draw(cells: usize, loss: &LocalLoss, settings: &Settings) -> Self {
        let mut rng = random::stream(settings.seed, "halves", 0);
        let mut folds = vec![Vec::new(); FOLDS];
        for (place, cell) in random::permutation(&mut rng, cells).into_iter().enumerate() {
            folds[place % FOLDS].push([cell, loss.partner(cell, &mut rng)]);
        }
        folds.iter_mut().for_each(|fold| fold.sort_unstable());
        let split = || random::permutation(&mut rng, FOLDS);
        let splits =
            std::iter::repeat_with(split).flat_map(|mut one| [one.split_off(FOLDS / 2), one]);
        let (halves, a) = (splits.take(settings.subsamples).collect(), loss.strength);
        Self { folds, halves, partner_weight: a / (1.0 + (1.0 - a * a).sqrt()) }
    }

    /// For each fold, the sums of products of the inputs and, last, the response.
    fn moments(&self, target: &Target, set: &ActiveSet, inputs: usize) -> Vec<Array2<f32>> {
        let (shared, b) = (target.shared, self.partner_weight);
        let mut panel = Array2::zeros((target.response.len(), inputs + 1));
        set.fill_panel(target, inputs + 1, panel.as_slice_mut().expect("standard layout"));
        for (slot, pair) in (shared.shape.slots..).zip(&set.pairs) {
            let Some(screen) = &shared.screen else { break };
            let product = screen.product(pair.regulators);
            let spread = product.std(0.0).max(1e-6);
            panel.column_mut(slot * shared.lags).assign(&(product / spread));
        }
        panel.column_mut(inputs).assign(&ArrayView1::from(&target.response));
        let moments = |fold: &Vec<[usize; 2]>| {
            let mut rows = Array2::zeros((fold.len(), inputs + 1));
            for (mut row, &[cell, partner]) in rows.outer_iter_mut().zip(fold) {
                row.assign(&panel.row(cell));
                row.scaled_add(-b, &panel.row(partner));
            }
            let mut sums = Array2::zeros((inputs + 1, inputs + 1));
            gemm_serial((1.0 + b * b).recip(), rows.t(), rows.view(), 0.0, sums.view_mut());
            sums
        };
        self.folds.iter().map(moments).collect()
    }

    fn fill(&self, half: usize, moments: &[Array2<f32>], parts: Parts) {
        let (folds, inputs) = (&self.halves[half], parts.cross.len());
        let share = 1.0 / folds.iter().map(|&fold| self.folds[fold].len()).sum::<usize>() as f32;
        let mut sums = Array2::zeros(moments[0].dim());
        folds.iter().for_each(|&fold| sums.scaled_add(share, &moments[fold]));
        let rows = parts.gram.chunks_exact_mut(inputs).chain([parts.cross]);
        for (out, row) in rows.zip(sums.slice(s![.., ..inputs]).axis_iter(Axis(0))) {
            out.copy_from_slice(row.to_slice().expect("a row"));
        }
    }

    /// For each target and each of its slots, the share of halves that choose it. `firsts` are the
    /// paths' first λ.
    pub fn assess(
        &self,
        job: &Job,
        targets: &[Target],
        sets: &[ActiveSet],
        firsts: &[f32],
    ) -> Result<Vec<Vec<f32>>> {
        let (shared, count) = (targets[0].shared, self.halves.len());
        if count == 0 {
            return Ok(sets.iter().map(|set| vec![f32::NAN; set.chosen.len()]).collect());
        }
        let slots = shared.shape.slots + MOST_PAIRS;
        let moments =
            |(target, set)| job.check().map(|()| self.moments(target, set, slots * shared.lags));
        let moments: Vec<_> = targets.par_iter().zip(sets).map(moments).collect::<Result<_>>()?;
        let least = LEAST_ERRORS * (2.0 / shared.cells.count() as f32).sqrt();
        let levels: Vec<f32> = firsts.iter().map(|first| least.max(LEVEL_SHARE * first)).collect();
        let mut chosen: Vec<Vec<f32>> =
            sets.iter().map(|set| vec![0.0; set.chosen.len()]).collect();
        for half in 0..count {
            let fill = |fit: usize, parts: Parts| self.fill(half, &moments[fit], parts);
            let solutions =
                lasso::solve(job, shared.settings.penalty, (slots, shared.lags), &levels, &fill)?;
            for (fit, weights) in solutions.iter().enumerate() {
                vote(&targets[fit], &sets[fit], weights, &mut chosen[fit]);
            }
        }
        chosen.iter_mut().flatten().for_each(|votes| *votes /= count as f32);
        Ok(chosen)
    }
}

fn vote(target: &Target, set: &ActiveSet, weights: &[f32], votes: &mut [f32]) {
    let shared = target.shared;
    let size = |slot: usize| weights[target.inputs_of(slot)].iter().map(|w| w.abs()).sum::<f32>();
    let held = |(slot, &candidate): (usize, &usize)| {
        let pairs = (shared.shape.slots..).zip(&set.pairs);
        let joint = pairs.filter(|(_, pair)| pair.regulators.contains(&candidate));
        let total = size(slot) + joint.map(|(slot, _)| size(slot)).sum::<f32>();
        if candidate < shared.regulators { total } else { 0.0 }
    };
    let held: Vec<f32> = set.chosen.iter().enumerate().map(held).collect();
    let enough = CHOSEN_SHARE * held.iter().copied().fold(0.0, f32::max);
    votes.iter_mut().zip(held).for_each(|(votes, held)| *votes += f32::from(held > enough));
}
