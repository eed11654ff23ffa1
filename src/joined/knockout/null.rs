//! Whether a knock-out moves a fate more than the same changes, in the same cells, would if they
//! befell genes drawn at random. It is taken to first order, which makes a draw a sum of look-ups.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rand::RngExt;

use crate::compute::gemm::product;
use crate::data::random;
use crate::prep::stats;

const DRAWS: usize = 9999;
/// Only so many genes count, those that change most.
const MOST_GENES: usize = 100;
/// A change of this share of a fate, or less, belongs to the null hypothesis.
const LEAST_CHANGE: f64 = 0.01;

pub struct Null {
    /// For each fate, states × genes.
    sensitivities: Vec<Array2<f32>>,
    /// Changed genes × draws: the gene that takes each one's place.
    draws: Array2<u32>,
}

impl Null {
    pub fn new(sensitivities: Vec<Array2<f32>>, genes: usize, seed: u64) -> Self {
        let mut rng = random::stream(seed, "knockout null", 0);
        let draws =
            Array2::from_shape_simple_fn((MOST_GENES, DRAWS), || rng.random_range(0..genes as u32));
        Self { sensitivities, draws }
    }

    /// Two-sided, for each fate. `turn` is states × genes, and `shares` are the unperturbed fates'.
    pub fn p_values(&self, turn: ArrayView2<f32>, shares: ArrayView1<f64>) -> Vec<f64> {
        let sizes = turn.pow2().sum_axis(Axis(0)).mapv(f64::from);
        let changed = stats::top(&sizes.to_vec(), MOST_GENES);
        let turn = turn.select(Axis(1), &changed);
        let p_value = |(slopes, share): (&Array2<f32>, &f64)| {
            let effects = product(turn.t(), slopes.view());
            let (mut observed, mut null) = (0.0, vec![0.0; DRAWS]);
            for ((own, &gene), draws) in effects.outer_iter().zip(&changed).zip(self.draws.rows()) {
                observed += f64::from(own[gene]);
                null.iter_mut().zip(draws).for_each(|(sum, &other)| *sum += own[other as usize]);
            }
            let excess = observed.abs() - LEAST_CHANGE * share;
            let as_great = null.iter().filter(|sum| f64::from(sum.abs()) >= excess).count();
            (as_great + 1) as f64 / (DRAWS + 1) as f64
        };
        self.sensitivities.iter().zip(shares).map(p_value).collect()
    }
}
