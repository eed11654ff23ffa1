//! How much a prior is worth, learnt from the data's own best edges.
//!
//! If a prior knows anything, the edges that the data favour lie in it more often than the numbers
//! of its edges for each regulator and target would give. That enrichment is the odds ratio that
//! Bayes' rule puts on its edges. One that chance explains counts for nothing.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis, Zip};

use crate::network::Model;
use crate::network::known::Pair;
use crate::prep::stats::quantile;

/// An edge counts as true by this power of its evidence, so that only the best have a say.
const SURENESS: i32 = 3;
/// A prior's weights are cut at these quantiles, and each tier has its own enrichment.
const TIERS: [f64; 2] = [0.6, 0.9];
/// An enrichment's logarithm is shrunk to nothing at this many standard errors.
const LEAST_ERRORS: f64 = 2.0;
const LARGEST_LIFT: f64 = 30.0;

/// One tier of one prior.
pub struct Lift {
    pub prior: &'static str,
    pub least_weight: f32,
    pub edges: usize,
    /// On its edges, against those of the same regulator that the prior lacks.
    pub factor: f32,
}

/// The factor on each of the shard's targets × regulators, and on each tier.
pub fn learn(model: &Model, evidence: &Array2<f32>) -> (Array2<f32>, Vec<Lift>) {
    let (priors, shard) = (&model.run.priors, model.shard());
    let sites: BTreeMap<Pair, f32> = priors.sites.iter().map(|(&at, s)| (at, s.weight)).collect();
    let (mut factors, mut lifts) = (Array2::ones(evidence.dim()), Vec::new());
    for (prior, weights) in [("prior", &priors.listed), ("motifs", &sites)] {
        let place = |(&(regulator, target), &weight): (&Pair, &f32)| {
            let at = || [target as usize - shard.start, regulator as usize];
            shard.contains(&(target as usize)).then(|| (at(), weight))
        };
        let edges: Vec<_> = weights.iter().filter_map(place).collect();
        if !edges.is_empty() {
            let (own, tiers) = learn_one(prior, &edges, evidence);
            factors *= &own;
            lifts.extend(tiers);
        }
    }
    (factors, lifts)
}

/// How much of the evidence lies in some pairs, and how much would if only its regulator and its
/// target decided a pair's.
#[derive(Clone, Copy, Default)]
struct Enrichment {
    observed: f64,
    expected: f64,
}

fn learn_one(
    prior: &'static str,
    edges: &[([usize; 2], f32)],
    evidence: &Array2<f32>,
) -> (Array2<f32>, Vec<Lift>) {
    // A prior says nothing of a regulator that it never names.
    let mut named = ndarray::Array1::<f64>::zeros(evidence.ncols());
    edges.iter().for_each(|(at, _)| named[at[1]] = 1.0);
    let truth = evidence.mapv(|value| f64::from(value.abs()).powi(SURENESS)) * &named;
    let (of_targets, of_regulators) = (truth.sum_axis(Axis(1)), truth.sum_axis(Axis(0)));
    let total = of_targets.sum().max(f64::MIN_POSITIVE);
    // As many edges of equal weight would be as noisy a sample.
    let sample = total * total / truth.pow2().sum().max(f64::MIN_POSITIVE);

    let weights: Vec<f32> = edges.iter().map(|edge| edge.1).collect();
    let cuts = TIERS.map(|share| quantile(&weights, share) as f32);
    let tier_of = |weight: f32| cuts.iter().filter(|&&cut| weight > cut).count();
    let mut tiers = [Enrichment::default(); TIERS.len() + 1];
    for &(at, weight) in edges {
        let tier = &mut tiers[tier_of(weight)];
        tier.observed += truth[at] / total;
        tier.expected += of_targets[at[0]] * of_regulators[at[1]] / (total * total);
    }
    let rest = |part: fn(&Enrichment) -> f64| (1.0 - tiers.iter().map(part).sum::<f64>()).max(0.0);
    let absent = Enrichment { observed: rest(|t| t.observed), expected: rest(|t| t.expected) };
    let lifts = tiers.map(|tier| odds_ratio(tier, absent, sample));

    let mean: f64 = tiers.iter().zip(lifts).map(|(tier, lift)| tier.expected * lift).sum();
    let unlisted = (mean + absent.expected).recip();
    let by_regulator = named.mapv(|named| if named > 0.0 { unlisted as f32 } else { 1.0 });
    let mut factors = Array2::ones(evidence.dim()) * by_regulator;
    edges.iter().for_each(|&(at, weight)| factors[at] *= lifts[tier_of(weight)] as f32);
    let describe = |(tier, &factor): (usize, &f64)| {
        let own = weights.iter().copied().filter(|&weight| tier_of(weight) == tier);
        let (least_weight, edges) = (own.clone().reduce(f32::min)?, own.count());
        Some(Lift { prior, least_weight, edges, factor: factor as f32 })
    };
    (factors, lifts.iter().enumerate().filter_map(describe).collect())
}

/// At least 1. Each side starts with one edge that is just as expected.
fn odds_ratio(tier: Enrichment, absent: Enrichment, sample: f64) -> f64 {
    let log_ratio =
        |own: Enrichment| ((sample * own.observed + 1.0) / (sample * own.expected + 1.0)).ln();
    let variance = |own: Enrichment| (sample * own.observed.max(own.expected) + 1.0).recip();
    let (log_odds, variance) =
        (log_ratio(tier) - log_ratio(absent), variance(tier) + variance(absent));
    let kept = (1.0 - LEAST_ERRORS.powi(2) * variance / log_odds.powi(2)).max(0.0);
    (kept * log_odds).exp().clamp(1.0, LARGEST_LIFT)
}

/// A target's evidence keeps its sum, so a likely regulator takes from its rivals.
pub fn apply(factors: &Array2<f32>, evidence: &mut Array2<f32>) {
    Zip::from(evidence.rows_mut()).and(factors.rows()).for_each(|mut row, factors| {
        let before = row.abs().sum();
        row *= &factors;
        let after = row.abs().sum();
        if after > 0.0 {
            row *= before / after;
        }
    });
}
