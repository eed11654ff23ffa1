//! Each sample's mean, as if all samples held the same mixture of cell states.
//!
//! A cell's overlap weight (Li, Morgan and Zaslavsky 2018) is the other group's share of its state.
//! Both groups then have the same mixture, and a state that only one of them has counts for
//! nothing. What mixture is left between samples is removed by comparing each sample's mean with
//! the one that its states would give.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::compute::gemm::product;
use crate::prep::stats;

/// A sample's depth is corrected by the median gene only if there are this many.
const LEAST_GENES: usize = 20;

/// One cell of a comparison.
#[derive(Clone, Copy)]
pub struct Member {
    pub row: usize,
    pub group: usize,
    pub sample: usize,
    pub state: usize,
}

pub struct Matching<'a> {
    members: &'a [Member],
    weights: Vec<f64>,
    /// Samples × states: the summed weights.
    mixture: Array2<f64>,
    /// For each sample, the exposure that would measure as surely as its weighted cells do.
    exposures: Array1<f64>,
    /// From the weighted sum of squares within states to the variance at an exposure of 1.
    to_variance: f64,
    groups: Vec<usize>,
}

/// Weighted sums of some tests' values.
pub struct Sums {
    by_sample: Array2<f64>,
    by_state: Array2<f64>,
    squares: Array1<f64>,
}

/// Samples × tests: how far each sample lies from what its states would give.
pub struct Deviations {
    pub values: Array2<f64>,
    /// The variance that a value has from its own cells and counts.
    pub sampling: Array2<f64>,
    /// For each test, the mean of all matched cells.
    pub overall: Array1<f64>,
    /// Whether each sample has a matched cell that was assayed.
    pub present: Vec<bool>,
}

impl<'a> Matching<'a> {
    /// `exposure` is each row's depth; a deep cell weighs more, as it does in a pseudo-bulk sum.
    pub fn new(members: &'a [Member], samples: usize, exposure: &[f32]) -> Self {
        let states = members.iter().map(|cell| cell.state + 1).max().unwrap_or(0);
        let mut totals = vec![[0.0; 2]; states];
        members
            .iter()
            .for_each(|cell| totals[cell.state][cell.group] += f64::from(exposure[cell.row]));
        let (mut mixture, mut groups) = (Array2::zeros((samples, states)), vec![0; samples]);
        let (mut weights, mut squares) = (Vec::new(), Array1::<f64>::zeros(samples));
        let (mut overlaps, mut cells) = (0.0, 0.0_f64);
        for cell in members {
            let (own, total) = (f64::from(exposure[cell.row]), totals[cell.state]);
            let overlap =
                if own > 0.0 { total[1 - cell.group] / (total[0] + total[1]) } else { 0.0 };
            weights.push(own * overlap);
            mixture[[cell.sample, cell.state]] += own * overlap;
            squares[cell.sample] += own * overlap * overlap;
            groups[cell.sample] = cell.group;
            (overlaps, cells) = (overlaps + overlap, cells + f64::from(overlap > 0.0));
        }
        let shared = totals.iter().filter(|total| total[0] * total[1] > 0.0).count() as f64;
        let exposures = mixture.sum_axis(Axis(1)).pow2() / squares.mapv(|sum| sum.max(1e-300));
        let to_variance = cells / (cells - shared).max(1.0) / overlaps.max(1e-300);
        Self { members, weights, mixture, exposures, to_variance, groups }
    }

    pub fn sums(&self, tests: usize) -> Sums {
        let (samples, states) = self.mixture.dim();
        Sums {
            by_sample: Array2::zeros((samples, tests)),
            by_state: Array2::zeros((states, tests)),
            squares: Array1::zeros(tests),
        }
    }

    /// Adds one member's values, each with its test.
    pub fn add(&self, sums: &mut Sums, member: usize, values: impl Iterator<Item = (usize, f32)>) {
        let (cell, weight) = (self.members[member], self.weights[member]);
        let (mut sample, mut state) =
            (sums.by_sample.row_mut(cell.sample), sums.by_state.row_mut(cell.state));
        for (test, value) in values.filter(|_| weight > 0.0) {
            let weighted = weight * f64::from(value);
            sample[test] += weighted;
            state[test] += weighted;
            sums.squares[test] += weighted * f64::from(value);
        }
    }

    /// The samples' observed and expected means, and each test's variance at an exposure of 1.
    fn moments(&self, sums: &Sums) -> (Array2<f64>, Array2<f64>, Array1<f64>) {
        let totals = |axis| {
            self.mixture.sum_axis(Axis(axis)).mapv(|sum| sum.max(1e-300)).insert_axis(Axis(1))
        };
        let states = &sums.by_state / totals(0);
        let within = &sums.squares - (&states * &sums.by_state).sum_axis(Axis(0));
        let varies = |(&within, &squares): (&f64, &f64)| {
            if within > 1e-10 * squares { within * self.to_variance } else { 0.0 }
        };
        let expected = product(self.mixture.view(), states.view()) / totals(1);
        (
            &sums.by_sample / totals(1),
            expected,
            within.iter().zip(&sums.squares).map(varies).collect(),
        )
    }

    fn deviations(&self, sums: &Sums, at: impl Fn(usize, usize) -> (f64, f64)) -> Deviations {
        let present = Vec::from_iter(self.exposures.iter().map(|&exposure| exposure > 0.0));
        let both = Array2::from_shape_fn(sums.by_sample.dim(), |(sample, test)| {
            if present[sample] { at(sample, test) } else { (0.0, 0.0) }
        });
        let overall = sums.by_state.sum_axis(Axis(0)) / self.mixture.sum();
        Deviations { values: both.mapv(|x| x.0), sampling: both.mapv(|x| x.1), overall, present }
    }

    /// Natural logs of observed over expected, with half a count added to both.
    pub fn log_ratios(&self, sums: &Sums) -> Deviations {
        let (observed, expected, variances) = self.moments(sums);
        let [first, second] = [0, 1].map(|group| {
            let own = Vec::from_iter(
                (0..self.groups.len()).filter(|&sample| self.groups[sample] == group),
            );
            sums.by_sample.select(Axis(0), &own).sum_axis(Axis(0)) * (2.0 / self.mixture.sum())
        });
        self.deviations(sums, |sample, test| {
            let overall = (first[test] + second[test]) / 2.0;
            if variances[test] == 0.0 {
                return (0.0, 0.0);
            }
            // For Poisson counts the variance over the mean is the size of one count.
            let count = variances[test] / overall / self.exposures[sample];
            let (observed, expected) = (observed[[sample, test]], expected[[sample, test]]);
            let fitted = expected * [&first, &second][self.groups[sample]][test] / overall;
            let ratio = (observed + count / 2.0) / (expected + count / 2.0);
            (ratio.ln(), count / (fitted + count / 2.0))
        })
    }

    /// Observed less expected, in each test's unit. `floors` are further variances of one cell.
    pub fn differences(&self, sums: &Sums, units: &[f64], floors: &[f64]) -> Deviations {
        let (observed, expected, variances) = self.moments(sums);
        self.deviations(sums, |sample, test| {
            let variance = if variances[test] > 0.0 { variances[test] + floors[test] } else { 0.0 };
            let difference = observed[[sample, test]] - expected[[sample, test]];
            (difference / units[test], variance / self.exposures[sample] / units[test].powi(2))
        })
    }
}

impl Deviations {
    /// Takes from each sample's log ratios that of its median gene, which it returns. A few genes
    /// that rise would otherwise make all the others seem to fall. Only the better counted half of
    /// the genes has a say.
    pub fn centre(&mut self) -> Array1<f64> {
        let noise =
            self.sampling.sum_axis(Axis(0)).mapv(|sum| if sum > 0.0 { -sum } else { f64::NAN });
        let mut genes = stats::top(&noise.to_vec(), usize::MAX);
        if genes.len() < LEAST_GENES {
            return Array1::zeros(self.present.len());
        }
        genes.truncate(LEAST_GENES.max(genes.len() / 2));
        let median = |own: ArrayView1<f64>| stats::median(&own.select(Axis(0), &genes).to_vec());
        let offsets = self.values.map_axis(Axis(1), median);
        for (mut values, sampling) in
            self.values.columns_mut().into_iter().zip(self.sampling.columns())
        {
            if sampling.sum() > 0.0 {
                values -= &offsets;
            }
        }
        offsets
    }
}
