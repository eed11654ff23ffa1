//! The moderated t-test between two groups of replicates (Smyth 2004).
//!
//! Three replicates a side say little of a gene's variance, so each gene's is drawn towards a prior
//! that all the genes share. As in voom (Law et al. 2014), a value with few counts behind it weighs
//! less. Departure: that weight comes from the value's own sampling variance, which the cells give,
//! plus one variance between replicates.

use ndarray::{Array2, ArrayView2, Axis};
use statrs::function::beta::beta_reg;
use statrs::function::gamma::digamma;

use super::stats;

/// A variance that the prior makes rarer than this is not drawn towards it. A gene that differs by
/// sex or genotype would otherwise look far steadier than it is.
const OUTLYING: f64 = 0.002;
/// The variance between replicates is fitted on at most this many tests.
const MOST_FITTED: usize = 2000;

/// Which rows are compared with which.
#[derive(Debug, Clone, PartialEq)]
pub enum Design {
    /// Each group's rows.
    Independent([Vec<usize>; 2]),
    /// The first and the second group's row, for each donor that gave both.
    Paired(Vec<[usize; 2]>),
}

/// A difference of the first group from the second. Without replication, or where nothing varies,
/// `error` is NaN.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    pub difference: f64,
    pub error: f64,
    pub freedom: f64,
    /// The part of the error that comes from the cells and counts alone.
    pub sampling_error: f64,
}

impl Estimate {
    pub const NONE: Self =
        Self { difference: f64::NAN, error: f64::NAN, freedom: 0.0, sampling_error: f64::NAN };

    /// Against the hypothesis that the difference is at most `least` in size (McCarthy and Smyth
    /// 2009). With `least` 0 it is the usual two-sided p-value.
    pub fn p_value(&self, least: f64) -> f64 {
        if !(self.difference / self.error).is_finite() {
            return f64::NAN;
        }
        let beyond = |t: f64| {
            let tail = beta_reg(self.freedom / 2.0, 0.5, self.freedom / (self.freedom + t * t));
            if t > 0.0 { tail / 2.0 } else { 1.0 - tail / 2.0 }
        };
        let size = self.difference.abs();
        beyond((size - least) / self.error) + beyond((size + least) / self.error)
    }
}

/// Weighted least squares for one test.
struct Regression {
    difference: f64,
    /// Of the difference, if the weights are right.
    variance: f64,
    /// The part of that which is sampling alone.
    sampling: f64,
    /// The residuals' mean square, which is near 1 if the weights are right.
    scale: f64,
}

/// Independent values whose groups' means are compared; one group's is compared with zero.
struct Replicates {
    values: Array2<f64>,
    sampling: Array2<f64>,
    groups: Vec<Vec<usize>>,
}

impl Replicates {
    fn new(design: &Design, values: ArrayView2<f64>, sampling: ArrayView2<f64>) -> Self {
        match design {
            Design::Independent(groups) => Self {
                values: values.to_owned(),
                sampling: sampling.to_owned(),
                groups: groups.to_vec(),
            },
            Design::Paired(pairs) => {
                let [first, second] =
                    [0, 1].map(|side| Vec::from_iter(pairs.iter().map(|pair| pair[side])));
                Self {
                    values: values.select(Axis(0), &first) - values.select(Axis(0), &second),
                    sampling: sampling.select(Axis(0), &first) + sampling.select(Axis(0), &second),
                    groups: vec![(0..pairs.len()).collect()],
                }
            }
        }
    }

    fn fit(&self, test: usize, between: f64, freedom: f64) -> Regression {
        let (values, sampling) = (self.values.column(test), self.sampling.column(test));
        let weight = |row: usize| (between + sampling[row]).max(1e-30).recip();
        let mut fit = Regression { difference: 0.0, variance: 0.0, sampling: 0.0, scale: 0.0 };
        for (rows, sign) in self.groups.iter().zip([1.0, -1.0]) {
            let sum = |term: &dyn Fn(usize) -> f64| {
                rows.iter().map(|&row| weight(row) * term(row)).sum::<f64>()
            };
            let total = sum(&|_| 1.0);
            let mean = sum(&|row| values[row]) / total;
            fit.difference += sign * mean;
            fit.variance += total.recip();
            fit.sampling += sum(&|row| weight(row) * sampling[row]) / (total * total);
            fit.scale += sum(&|row| (values[row] - mean).powi(2)) / freedom;
        }
        fit
    }

    /// The variance between replicates at which the median test's residuals are as large as
    /// expected.
    fn variance_between(&self, tests: &[usize], freedom: f64) -> f64 {
        let tests = Vec::from_iter(tests.iter().step_by(tests.len().div_ceil(MOST_FITTED)));
        // The median of χ² over its degrees of freedom, after Wilson and Hilferty.
        let expected = (1.0 - 2.0 / (9.0 * freedom)).powi(3);
        bisect([1e-12, 1e12], |between| {
            let scales = tests.iter().map(|&&test| self.fit(test, between, freedom).scale);
            stats::median(&scales.collect::<Vec<_>>()) > expected
        })
    }
}

/// Where `too_low` turns false between two positive bounds.
fn bisect([mut low, mut high]: [f64; 2], too_low: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..20 {
        let middle = (low * high).sqrt();
        if too_low(middle) { low = middle } else { high = middle }
    }
    high
}

fn trigamma(x: f64) -> f64 {
    let far = x + 6.0;
    let near: f64 = (0..6).map(|step| (x + f64::from(step)).powi(-2)).sum();
    near + 1.0 / far + 0.5 / far.powi(2) + 1.0 / (6.0 * far.powi(3)) - 1.0 / (30.0 * far.powi(5))
}

/// The scaled inverse χ² from which the tests' true variances are taken to come.
#[derive(Debug, Clone, Copy)]
pub struct Prior {
    pub scale: f64,
    pub freedom: f64,
}

impl Prior {
    /// By the mean and variance of the logarithms (Smyth's section 6.2). It is never worth more
    /// than the other tests' degrees of freedom together.
    pub fn fit(scales: &[f64], freedom: f64) -> Self {
        let least = (1e-5 * stats::median(scales)).max(f64::MIN_POSITIVE);
        let logs = Vec::from_iter(scales.iter().map(|scale| scale.max(least).ln()));
        let others = (logs.len() as f64 - 1.0).max(1e-3);
        let variance = stats::sd(&logs).powi(2) * logs.len() as f64 / others;
        let excess = variance - trigamma(freedom / 2.0);
        let prior = bisect([1e-3, others * freedom], |prior| trigamma(prior / 2.0) > excess);
        let bias = |freedom: f64| digamma(freedom / 2.0) - (freedom / 2.0).ln();
        Self { scale: (stats::mean(&logs) - bias(freedom) + bias(prior)).exp(), freedom: prior }
    }

    /// A test's moderated variance, and its degrees of freedom.
    fn moderate(&self, scale: f64, freedom: f64) -> (f64, f64) {
        let (prior, own) = (self.freedom * self.scale, freedom * scale);
        let share = prior / (prior + own);
        if share.is_nan() || beta_reg(self.freedom / 2.0, freedom / 2.0, share) < OUTLYING {
            return (scale, freedom);
        }
        ((prior + own) / (self.freedom + freedom), self.freedom + freedom)
    }
}

impl Design {
    /// The replicates of each group.
    pub fn sizes(&self) -> [usize; 2] {
        match self {
            Self::Independent(groups) => groups.each_ref().map(Vec::len),
            Self::Paired(pairs) => [pairs.len(); 2],
        }
    }

    /// Without the rows that are not `present`; None if that empties a group.
    pub fn among(&self, present: &[bool]) -> Option<Self> {
        let mut design = self.clone();
        match &mut design {
            Self::Independent(groups) => {
                groups.iter_mut().for_each(|rows| rows.retain(|&row| present[row]))
            }
            Self::Paired(pairs) => pairs.retain(|pair| pair.iter().all(|&row| present[row])),
        }
        (!design.sizes().contains(&0)).then_some(design)
    }

    /// Of a test's own residuals; 0 without replication.
    pub fn freedom(&self) -> usize {
        match self {
            Self::Independent([first, second]) => first.len() + second.len() - 2,
            Self::Paired(pairs) => pairs.len() - 1,
        }
    }

    /// Tests each column of replicates × tests. `sampling` is the variance that each value has from
    /// its own cells and counts; a test that has none is left untested.
    pub fn compare(&self, values: ArrayView2<f64>, sampling: ArrayView2<f64>) -> Vec<Estimate> {
        let (replicates, freedom) =
            (Replicates::new(self, values, sampling), self.freedom() as f64);
        let untested = |test| {
            let Regression { difference, sampling, .. } = replicates.fit(test, 1.0, 1.0);
            Estimate { difference, sampling_error: sampling.sqrt(), ..Estimate::NONE }
        };
        let mut estimates = Vec::from_iter((0..values.ncols()).map(untested));
        let varies = |&test: &usize| {
            sampling.column(test).sum() > 0.0 && estimates[test].difference.is_finite()
        };
        let tests = Vec::from_iter((0..values.ncols()).filter(varies));
        if freedom == 0.0 || tests.is_empty() {
            return estimates;
        }
        let between = replicates.variance_between(&tests, freedom);
        let fits = Vec::from_iter(tests.iter().map(|&test| replicates.fit(test, between, freedom)));
        let prior = Prior::fit(&Vec::from_iter(fits.iter().map(|fit| fit.scale)), freedom);
        for (test, fit) in tests.into_iter().zip(fits) {
            let (scale, freedom) = prior.moderate(fit.scale, freedom);
            // Replicates that agree by chance are still no surer than their cells.
            let error = (scale * fit.variance).max(fit.sampling).sqrt();
            estimates[test] = Estimate {
                difference: fit.difference,
                error,
                freedom,
                sampling_error: fit.sampling.sqrt(),
            };
        }
        estimates
    }
}
