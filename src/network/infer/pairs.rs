//! The screen for interactions. If a target follows the product of two regulators, neither need
//! correlate with it, and no gradient leads to one without the other. But their product correlates
//! with what the linear model leaves over: this is the principal Hessian direction of Li (1992).

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::target::Target;
use crate::compute::gemm::{gemm_serial, product};
use crate::prep::stats::top;

/// The most regulators whose pairs are all tried.
const MOST_SCREENED: usize = 192;
const STRIP: usize = 48;
/// The best pairs that get the slower, robust test, and the most that pass.
const TESTED: usize = 6;
pub const MOST_PAIRS: usize = 2;
/// Standard errors by which a pair must beat the best that chance is expected to give.
const MARGIN: f32 = 1.0;

#[derive(Debug, Clone, Copy)]
pub struct Pair {
    /// The same one twice for a response that bends.
    pub regulators: [usize; 2],
    /// Of their product with the linear residual, on the scale of the response.
    pub correlation: f32,
}

pub struct Screen {
    /// Regulators × cells: the sum of each one's first two lags, with unit variance.
    recent: Array2<f32>,
    /// The mean of xᵢ² xⱼ².
    fourth_moments: Array2<f32>,
}

impl Screen {
    pub fn new(features: ArrayView2<f32>, lags: usize) -> Self {
        let cells = features.nrows() as f32;
        let mut recent = Array2::zeros((features.ncols() / lags, features.nrows()));
        for lag in 0..lags.min(2) {
            recent += &features.slice(s![.., lag..;lags]).t();
        }
        for mut row in recent.outer_iter_mut() {
            row /= (row.dot(&row) / cells).sqrt().max(1e-6);
        }
        let squares = recent.pow2();
        Self { fourth_moments: product(squares.view(), squares.t()) / cells, recent }
    }

    /// A pair's product in each cell, centred.
    pub fn product(&self, [a, b]: [usize; 2]) -> Array1<f32> {
        let product = &self.recent.row(a) * &self.recent.row(b);
        let mean = product.mean().unwrap_or(0.0);
        product - mean
    }

    /// The `active` regulators, then those along which the residual's size changes most.
    fn screened(&self, target: &Target, residuals: &Array1<f32>, active: &[usize]) -> Vec<usize> {
        let all: Vec<usize> = target.regulators().collect();
        if all.len() <= MOST_SCREENED {
            return all;
        }
        let squares = residuals.pow2();
        let sizes = &squares - squares.mean().unwrap_or(0.0);
        let promise = |&regulator: &usize| {
            let values = self.recent.row(regulator);
            let spread = (self.fourth_moments[[regulator, regulator]] - 1.0).max(1e-3).sqrt();
            let trend = (&values * &sizes).dot(&values).abs() / spread;
            if active.contains(&regulator) { f64::INFINITY } else { f64::from(trend) }
        };
        let promises: Vec<f64> = all.iter().map(promise).collect();
        top(&promises, MOST_SCREENED).into_iter().map(|at| all[at]).collect()
    }

    /// The pairs whose product explains more of `residuals` than the best pair would by chance.
    pub fn find(&self, target: &Target, residuals: ArrayView1<f32>, active: &[usize]) -> Vec<Pair> {
        let weighed = Array1::from(target.shared.design.loss.weigh_one(residuals));
        let weighed = &weighed - weighed.mean().unwrap_or(0.0);
        let screened = self.screened(target, &weighed, active);
        let values = self.recent.select(Axis(0), &screened);
        let mut ranked = Vec::new();
        for start in (0..screened.len()).step_by(STRIP) {
            let end = screened.len().min(start + STRIP);
            let (strip, mut sums) =
                (&values.slice(s![start..end, ..]) * &weighed, Array2::zeros((end - start, end)));
            gemm_serial(1.0, strip.view(), values.slice(s![..end, ..]).t(), 0.0, sums.view_mut());
            for ((i, j), sum) in sums.indexed_iter().filter(|((i, j), _)| *j <= start + i) {
                let pair = [screened[start + i], screened[j]];
                ranked.push((sum.abs() / self.fourth_moments[pair].sqrt().max(1e-3), pair));
            }
        }
        let chance = (2.0 * (ranked.len() as f32).ln()).sqrt() + MARGIN;
        if ranked.len() > TESTED {
            ranked.select_nth_unstable_by(TESTED, |a, b| b.0.total_cmp(&a.0));
            ranked.truncate(TESTED);
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let test = |(_, regulators): (f32, [usize; 2])| {
            let product = self.product(regulators);
            // Each cell's own term gives the variance, since the noise of counts is uneven.
            let terms = &product * &weighed;
            let (sum, cells) = (terms.sum().abs(), terms.len() as f32);
            let correlation = sum / (cells * product.dot(&product)).sqrt();
            (sum > chance * terms.dot(&terms).sqrt()).then_some(Pair { regulators, correlation })
        };
        ranked.into_iter().filter_map(test).take(MOST_PAIRS).collect()
    }
}
