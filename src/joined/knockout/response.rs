//! How a target's transcription follows its regulators, all the way down to none of them.
//!
//! The network says which regulators act and with which sign, from small differences between cells.
//! A loss is no small difference, so each target's curve is fitted over the whole range of states:
//! log rate = b + Σ wᵣ xᵣ / (xᵣ + Kᵣ), by Poisson regression. A regulator's weight is a priori
//! normal, with an SD that falls steeply with its edge's score. So a doubtful edge gets little,
//! however well its regulator travels with the target.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::compute::linalg::solve_positive;

/// Of a target, the best.
const MOST_REGULATORS: usize = 8;
/// A weight's prior SD is this, times the square of its edge's score over the target's best.
const PRIOR_SD: f64 = 0.7;
/// A target whose best edge scores less than this responds less, in proportion.
const SURE_SCORE: f32 = 0.5;
/// What an edge loses if its own test lends it no support. That test has little power, so not all.
const DOUBT: f32 = 0.5;
/// The states together weigh as much as this many counts. Their real counts would overrule the
/// prior for every abundant gene, though what limits the fit is the curve's simple form.
const COUNTS: f64 = 200.0;
const NEWTON_STEPS: usize = 12;
/// No change raises a rate above this multiple of its highest in any state.
const CEILING: f64 = 2.0;

/// A regulator is its place among the network's that the data have.
#[derive(Clone, Copy)]
pub struct Input {
    pub regulator: usize,
    pub score: f32,
    pub sign: f32,
    pub fdr: f32,
}

pub struct Response {
    /// Regulators and their weights.
    pub weights: Vec<(usize, f32)>,
    /// In each state, the most by which the log rate can rise.
    pub headroom: Array1<f32>,
}

/// The coefficients of the rows of `design`, of which the first is the intercept.
fn poisson_regression(
    design: &Array2<f64>,
    rates: &Array1<f64>,
    counts: &Array1<f64>,
    precisions: &Array1<f64>,
) -> Array1<f64> {
    let mut coefficients = Array1::zeros(design.nrows());
    for _ in 0..NEWTON_STEPS {
        let fitted = coefficients.dot(design).exp() * counts;
        let slope = design.dot(&(rates * counts - &fitted)) - precisions * &coefficients;
        let curvature = (design * &fitted).dot(&design.t()) + Array2::from_diag(precisions);
        let Some(step) = solve_positive(curvature.view(), slope.insert_axis(Axis(1)).view()) else {
            break;
        };
        let longest = step.iter().fold(0.0_f64, |most, own| most.max(own.abs()));
        coefficients.scaled_add((2.0 / longest).min(1.0), &step.column(0));
        if longest < 1e-4 {
            break;
        }
    }
    coefficients
}

impl Response {
    /// `inputs` are best first, and `occupancies` are regulators × states. `rates` are the target's
    /// in those states, which hold these `shares` of the cells.
    pub fn fit(
        inputs: &[Input],
        occupancies: ArrayView2<f32>,
        rates: ArrayView1<f32>,
        shares: ArrayView1<f32>,
    ) -> Self {
        let (mean, counts) = (f64::from(rates.dot(&shares)), shares.mapv(f64::from) * COUNTS);
        let rates = rates.mapv(|rate| f64::from(rate) / mean);
        let mut inputs = Vec::from_iter(inputs.iter().take(MOST_REGULATORS).filter(|_| mean > 0.0));
        let best = inputs.first().map_or(1.0, |input| input.score.max(1e-9));
        let credence = |input: &Input| (best / SURE_SCORE).min(1.0) * (1.0 - DOUBT * input.fdr);
        while !inputs.is_empty() {
            let design = Array2::from_shape_fn((1 + inputs.len(), rates.len()), |(row, state)| {
                row.checked_sub(1)
                    .map_or(1.0, |at| occupancies[[inputs[at].regulator, state]].into())
            });
            let precision =
                |input: &&Input| (PRIOR_SD * f64::from(input.score / best).powi(2) + 1e-6).powi(-2);
            let precisions = [0.0].into_iter().chain(inputs.iter().map(precision)).collect();
            let coefficients = poisson_regression(&design, &rates, &counts, &precisions);
            let weighted = || inputs.iter().zip(coefficients.iter().skip(1).map(|&own| own as f32));
            let agreeing = Vec::from_iter(
                weighted().filter(|(input, weight)| weight * input.sign > 0.0).map(|own| *own.0),
            );
            if agreeing.len() == inputs.len() {
                let logs = coefficients.dot(&design);
                let most = logs.iter().copied().fold(f64::MIN, f64::max) + CEILING.ln();
                return Self {
                    weights: weighted()
                        .map(|(input, weight)| (input.regulator, weight * credence(input)))
                        .collect(),
                    headroom: logs.mapv(|log| (most - log) as f32),
                };
            }
            inputs = agreeing;
        }
        Self { weights: Vec::new(), headroom: Array1::zeros(rates.len()) }
    }
}
