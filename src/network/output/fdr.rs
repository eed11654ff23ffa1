//! Each edge's false discovery rate, from its z-score under the null of `infer::fluctuation`.
//!
//! One cell's counts say little, so the tests alone have little power. But the trajectory and any
//! prior have already singled out a few edges, and their signs, without a look at what is tested.
//! Those edges get most of the weight in a weighted Benjamini–Hochberg procedure (Genovese, Roeder
//! and Wasserman 2006).

use ndarray::{Array2, Zip};
use rayon::prelude::*;
use statrs::function::erf::erfc;

use crate::network::Model;
use crate::network::infer::fluctuation::null_spread;
use crate::prep::stats::adjust_fdr;

/// The share of the weight that is spread over all pairs, so that a strong test needs no backing.
const EVEN_SHARE: f64 = 0.05;

/// The shard's targets × regulators. `evidence` has each edge's sign, `prior` its factor, and
/// `pooled` each regulator's.
pub fn of_pairs(
    model: &Model,
    evidence: &Array2<f32>,
    prior: &Array2<f32>,
    pooled: &[f32],
) -> Array2<f32> {
    if model.run.is_format1 {
        return Array2::from_elem(evidence.dim(), f32::NAN);
    }
    let mut expected = Array2::<f64>::zeros(evidence.dim());
    for (at, fit) in model.fits.iter().enumerate() {
        for (&regulator, share) in &fit.expected {
            let pair = [at, regulator as usize];
            expected[pair] = f64::from(share * share.abs() * prior[pair] * pooled[pair[1]]);
        }
    }
    let typical = expected.abs().mean().unwrap_or(0.0).max(f64::MIN_POSITIVE);
    let spreads = null_spreads(model);
    let weighted_p = |(at, regulator): (usize, usize), expected: &f64| {
        let z = model.fits[at].z_scores[regulator].to_f64() / spreads[regulator];
        // Each sign is a hypothesis of its own, and only the edge's own can support it.
        let along = (expected * z.signum()).max(0.0) / typical;
        let weight = EVEN_SHARE / 2.0 + (1.0 - EVEN_SHARE) * along;
        let supports = z * f64::from(evidence[[at, regulator]]) > 0.0;
        if supports { erfc(z.abs() / std::f64::consts::SQRT_2) / 2.0 / weight } else { 1.0 }
    };
    let mut p_values = Zip::indexed(&expected).par_map_collect(weighted_p);
    keep_one_direction(model, &mut p_values);
    // Most are 1 or more, and so are their rates: they count as tests, but need no sorting.
    let (places, small): (Vec<_>, Vec<f64>) =
        p_values.indexed_iter().filter(|(_, p)| **p < 1.0).unzip();
    let share = small.len() as f64 / p_values.len() as f64;
    let adjusted = adjust_fdr(&Vec::from_iter(small.iter().map(|p| p / share)));
    let mut rates = Array2::ones(evidence.dim());
    places.into_iter().zip(adjusted).for_each(|(pair, rate)| rates[pair] = rate as f32);
    rates
}

/// An edge between two regulators makes its reverse pass too, since the two tests look at much the
/// same covariance. That is one finding, and only the better supported direction may claim it.
fn keep_one_direction(model: &Model, p_values: &mut Array2<f64>) {
    let selves = model.run.genes.selves().into_iter().skip(model.shard().start);
    let both = (0..p_values.nrows()).zip(selves).filter_map(|(at, own)| Some((at, own?)));
    let both = Vec::from_iter(both);
    let is_negative = |[at, own]: [usize; 2]| model.fits[at].z_scores[own].is_sign_negative();
    for (count, &(one_at, one)) in both.iter().enumerate() {
        for &(other_at, other) in &both[..count] {
            let (forth, back) = ([other_at, one], [one_at, other]);
            if is_negative(forth) == is_negative(back) {
                let weaker = if p_values[forth] < p_values[back] { back } else { forth };
                p_values[weaker] = 1.0;
            }
        }
    }
}

/// For each regulator, the SD of its z-scores under the null. It passes 1 where cells differ in ways
/// that the trajectory leaves out, most of all for an abundant regulator.
fn null_spreads(model: &Model) -> Vec<f64> {
    let spread = |sizes: Vec<f64>| null_spread(&sizes);
    let plausible = model.fits.iter().flat_map(|fit| {
        fit.expected.keys().map(|&regulator| fit.z_scores[regulator as usize].to_f64().abs())
    });
    let overall = spread(plausible.collect()).max(1.0);
    let of_regulator = |regulator: usize| {
        let sizes = model.fits.iter().map(|fit| fit.z_scores[regulator].to_f64().abs());
        spread(sizes.collect()).max(overall)
    };
    (0..model.regulators().len()).into_par_iter().map(of_regulator).collect()
}
