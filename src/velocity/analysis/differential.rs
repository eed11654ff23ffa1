//! The test of a difference between two groups, with false-discovery control.
//!
//! Departure: the paper's equation 24 counts the pairs of cells that differ by more than a
//! threshold, which passes every variable gene even between two random halves. Here the hypotheses
//! are about the groups' means, and the Bayes factor is that of Gönen et al. (2005).

use std::sync::Arc;

use statrs::function::erf::erfc;

use super::comparison::cells::{Pooled, Stratum};
use super::comparison::samples::{Difference, SampleReplicates};
use super::comparison::{Comparison, Replicates, Settings};
use crate::compute::Job;
use crate::data::random::{self, Rng};
use crate::data::{Dataset, Options, Result, Results};
use crate::prep::moderated::Estimate;
use crate::prep::stats;
use crate::velocity::{Fit, Model};

/// Where a gene differs, the difference is a priori normal with this SD, in SDs between cells...
const CELL_PRIOR_SD: f64 = 0.5;
/// ...or in SDs between samples, which are far smaller.
const SAMPLE_PRIOR_SD: f64 = 4.0;
/// The prior odds that a gene differs. They are fixed, because the genes of one model are too
/// correlated for the share to be learned from them safely.
const PRIOR_ODDS: f64 = 0.1;

#[derive(Clone, Copy)]
struct Outcome {
    means: [f64; 2],
    effect: f64,
    error: f64,
    /// A natural logarithm.
    bayes_factor: f64,
    p_value: f64,
}

/// `prior` is the prior variance of the difference over that of its estimate.
fn bayes_factor(
    estimate: &Estimate,
    prior: f64,
    [effect, error]: [f64; 2],
    least_effect: f64,
) -> f64 {
    let (squared, freedom) = ((estimate.difference / estimate.error).powi(2), estimate.freedom);
    let fit = (squared / freedom).ln_1p() - (squared / freedom / (1.0 + prior)).ln_1p();
    let factor = 0.5 * ((freedom + 1.0) * fit - prior.ln_1p());
    if least_effect == 0.0 || factor.is_nan() {
        return factor;
    }
    // A difference under the threshold joins the null hypothesis.
    let below = |x: f64| 0.5 * erfc((effect.abs() - x) / error / std::f64::consts::SQRT_2);
    let small = (below(least_effect) - below(-least_effect)).min(1.0 - 1e-16);
    (-small).ln_1p() - ((-factor).exp() + PRIOR_ODDS * small).max(f64::MIN_POSITIVE).ln()
}

fn over_cells(
    job: &Job,
    comparison: &Comparison,
    strata: &[Stratum],
    rng: &mut Rng,
) -> Result<Vec<Outcome>> {
    let pooled = Pooled::measure(job, &comparison.measurements, strata, 0, rng)?;
    let outcomes = comparison.measurements.tests.iter().enumerate().map(|(at, test)| {
        let (means, (error, freedom)) = (pooled.means(at), pooled.standard_error(at, test.floor));
        let error = if test.is_constant(error * error * pooled.size) { f64::NAN } else { error };
        let estimate =
            Estimate { difference: means[0] - means[1], error, freedom, sampling_error: error };
        let ((effect, error), prior) =
            (test.effect(means, error), pooled.size * CELL_PRIOR_SD.powi(2));
        let error = if estimate.error.is_nan() { f64::NAN } else { error };
        let bayes_factor =
            bayes_factor(&estimate, prior, [effect, error], comparison.settings.least_effect);
        Outcome { means, effect, error, bayes_factor, p_value: estimate.p_value(0.0) }
    });
    Ok(outcomes.collect())
}

fn over_samples(
    job: &Job,
    comparison: &Comparison,
    samples: &SampleReplicates,
    rng: &mut Rng,
) -> Result<Vec<Outcome>> {
    let (measurements, least) = (&comparison.measurements, comparison.settings.least_effect);
    let [first, second] = samples.design.sizes().map(|size| size as f64);
    let prior = first * second / (first + second) * SAMPLE_PRIOR_SD.powi(2);
    let mut outcomes = Vec::new();
    for deviations in samples.measure(job, measurements, &samples.members, rng)? {
        for (estimate, &overall) in samples.compare(&deviations).iter().zip(&deviations.overall) {
            let test = &measurements.tests[outcomes.len()];
            let Difference { means, effect, error } = Difference::of(test, overall, estimate);
            let bayes_factor = bayes_factor(estimate, prior, [effect, error], least);
            let p_value = estimate.p_value(Difference::with_effect(test, least));
            outcomes.push(Outcome { means, effect, error, bayes_factor, p_value });
        }
    }
    Ok(outcomes)
}

/// Equation 25: for each gene, the expected share of false ones among those at least as probable.
fn expected_fdr(bayes_factors: &[f64]) -> Vec<f64> {
    let (mut rates, mut false_ones) = (vec![f64::NAN; bayes_factors.len()], 0.0);
    for (better, gene) in stats::top(bayes_factors, usize::MAX).into_iter().enumerate() {
        false_ones += (1.0 + PRIOR_ODDS * bayes_factors[gene].exp()).recip();
        rates[gene] = false_ones / (better + 1) as f64;
    }
    rates
}

pub fn differential(
    job: &Job,
    model: &Arc<Model>,
    dataset: &Dataset,
    options: &Options,
) -> Result<Results> {
    let (settings, fit) = (Settings::of(options)?, Fit::of_model(job, model, dataset, options)?);
    let comparison = Comparison::new(job, &fit, dataset, &settings)?;
    let rng = &mut random::stream(settings.seed, "differential", 0);
    let outcomes = match &comparison.replicates {
        Replicates::Cells { strata, .. } => over_cells(job, &comparison, strata, rng)?,
        Replicates::Samples(samples) => over_samples(job, &comparison, samples, rng)?,
    };
    let column = |read: fn(&Outcome) -> f64| Vec::from_iter(outcomes.iter().map(read));
    let mean = |group: usize| {
        let tests = comparison.measurements.tests.iter().zip(&outcomes);
        Vec::from_iter(tests.map(|(test, outcome)| test.quantity.bounded(outcome.means[group])))
    };
    let table = comparison
        .test_table(&Vec::from_iter(0..outcomes.len()))
        .with("mean_1", mean(0))
        .with("mean_2", mean(1))
        .with("effect", column(|outcome| outcome.effect))
        .with("bayes_factor", column(|outcome| outcome.bayes_factor))
        .with(
            "probability",
            column(|outcome| (1.0 + (-outcome.bayes_factor).exp() / PRIOR_ODDS).recip()),
        )
        .with("p_value", column(|outcome| outcome.p_value))
        .with("standard_error", column(|outcome| outcome.error));
    type Control = (fn(&Outcome) -> f64, fn(&Outcome) -> f64, fn(&[f64]) -> Vec<f64>);
    let (evidence, tested, adjust): Control = match &comparison.replicates {
        Replicates::Cells { .. } => (|own| own.bayes_factor, |own| own.bayes_factor, expected_fdr),
        Replicates::Samples(own) if own.design.freedom() == 0 => {
            (|own| own.effect.abs(), |own| own.p_value, stats::adjust_fdr)
        }
        Replicates::Samples(_) => (|own| -own.p_value, |own| own.p_value, stats::adjust_fdr),
    };
    let fdr = |tests: &[usize]| {
        adjust(&Vec::from_iter(tests.iter().map(|&test| tested(&outcomes[test]))))
    };
    comparison.results(job, "differential", table, &column(evidence), &fdr)
}
