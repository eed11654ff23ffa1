//! The null control: a target's counts are dealt out again in proportion to each cell's depth, then
//! smoothed, fitted and scored like the real ones. Shuffling them would break their link to depth,
//! which the features can see.

use ndarray::{Array2, ArrayView1, Axis, s, stack};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::Binomial;

use super::{Tuned, tuned_ridges};
use crate::data::Result;
use crate::data::random::{self, Rng};
use crate::predict::features::{Features, Sources};
use crate::predict::learn::Inputs;
use crate::predict::learn::moments::Grams;
use crate::predict::settings::FeatureSet;
use crate::predict::targets::Target;
use crate::predict::training::Training;
use crate::prep::stats::spearman;

/// A score is trusted if it is above this share of the draws.
pub const CHANCE_SHARE: f64 = 0.95;

/// The test Spearman of each draw.
pub struct Null {
    pub set: FeatureSet,
    pub smoothed: Vec<f32>,
    pub unsmoothed: Vec<f32>,
}

pub fn test(
    training: &Training,
    features: &Features,
    grams: Option<&Grams>,
    sources: &Sources,
    target: &Target,
    offers: &[(FeatureSet, Inputs)],
) -> Result<Vec<Null>> {
    let Some(grams) = grams.filter(|_| training.settings.null_draws > 0) else {
        return Ok(Vec::new());
    };
    let noise = redraw(training, target, sources.counts(target).to_dense().column(0));
    let smoothed = features.metacells.targets.dense(noise.view());
    let unsmoothed = features.metacells.unsmoothed.dense(noise.view());
    let problems: Vec<_> = offers.iter().map(|offer| (offer.1, smoothed.view())).collect();
    let rows = grams.sizes.test_rows();
    let score = |(&(set, inputs), fits): (&(FeatureSet, Inputs), Vec<Tuned>)| {
        let weights: Vec<_> = fits.iter().map(|fit| fit.coefficients.view()).collect();
        let weights = stack(Axis(0), &weights).expect("coefficients of one length");
        let predicted = inputs.times(rows.clone(), weights.view());
        let against = |truth: &Array2<f32>| {
            let pairs = predicted.outer_iter().enumerate();
            let pairs = pairs.map(|(draw, own)| (own, truth.slice(s![rows.clone(), draw])));
            pairs.map(|(own, truth)| spearman(&own.to_vec(), &truth.to_vec()) as f32).collect()
        };
        Null { set, smoothed: against(&smoothed), unsmoothed: against(&unsmoothed) }
    };
    Ok(offers.iter().zip(tuned_ridges(training.job, grams, &problems)?).map(score).collect())
}

/// The dataset's cells × draws.
fn redraw(training: &Training, target: &Target, counts: ArrayView1<f32>) -> Array2<f32> {
    let (cells, settings) = (&training.split.rows, training.settings);
    let mut rng = random::stream(settings.seed, "null", target.key());
    let mut values: Vec<f32> = cells.iter().map(|&cell| counts[cell]).collect();
    let depths: Vec<f64> = cells.iter().map(|&cell| training.counts.depths[cell].into()).collect();
    let total = values.iter().map(|&value| f64::from(value)).sum::<f64>().ceil() as u64;
    let mut noise = Array2::zeros((counts.len(), settings.null_draws));
    for mut draw in noise.columns_mut() {
        if training.plan.normalise {
            multinomial(&mut rng, total, &depths, &mut values);
        } else {
            // Normalised values are not counts, and have no depth left to follow.
            values.shuffle(&mut rng);
        }
        cells.iter().zip(&values).for_each(|(&cell, &value)| draw[cell] = value);
    }
    noise
}

fn multinomial(rng: &mut Rng, mut left: u64, weights: &[f64], counts: &mut [f32]) {
    let mut weight_left: f64 = weights.iter().sum();
    for (count, &weight) in counts.iter_mut().zip(weights) {
        let share = weight / weight_left.max(weight);
        let taken = Binomial::new(left, share).map_or(0, |binomial| rng.sample(binomial));
        (*count, left, weight_left) = (taken as f32, left - taken, weight_left - weight);
    }
}
