//! Genes whose kinetics are not fitted: their smoothed levels, and their trends along the flow.

use ndarray::{Array1, Array2, Axis};

use super::outputs::NO_STATE;
use super::{Fit, Output};
use crate::cells::order::rise;
use crate::cells::weighted_sums;
use crate::compute::kinetics::{C, S, U};
use crate::compute::sparse;
use crate::prep::graph;

impl Fit {
    /// On the scale of the fitted genes' moments.
    fn smoothed_level(&self, part: usize, genes: &[usize]) -> Array2<f32> {
        let (cells, genes) = (self.cells(), Vec::from_iter(genes.iter().copied().map(Some)));
        let mut layer = match (part, &cells.rna.nascent, &cells.chromatin) {
            (U, Ok(nascent), _) => nascent.layer(&genes),
            (C, _, Some(open)) => return open.layer(&genes).pool(&cells.smoothing),
            (S, ..) if self.model.has_unspliced() => cells.rna.mature.layer(&genes),
            (S, ..) => cells.rna.total_layer(&genes),
            _ => return Array2::zeros((cells.count(), genes.len())),
        };
        layer.counts = layer.counts.scale_rows(&self.prepared.sizes);
        layer.pool(&cells.smoothing)
    }

    /// Around each directed cell, the least-squares slope of the `levels` on latent time.
    fn slopes(&self, levels: &Array2<f32>) -> Array2<f32> {
        let (edges, Self { certainty, posterior, model, .. }) = (self.directed_graph(), self);
        let rises = edges.map(|from, to, _| match certainty.cycles(from) && certainty.cycles(to) {
            true => {
                let turn = rise(certainty.phase[from].into(), certainty.phase[to].into(), true);
                (turn * model.clock.span) as f32
            }
            false => posterior.time[to] - posterior.time[from],
        });
        let column = |sums: Vec<f32>| Array1::from(sums).insert_axis(Axis(1));
        let ones = vec![1.0; edges.nrows()];
        let products = sparse::times_dense(&rises, levels.view())
            - levels * &column(weighted_sums(&rises, &ones));
        let squares = weighted_sums(&rises.map(|_, _, rise| rise * rise), &ones);
        let around = graph::smoothing(&edges);
        sparse::times_dense(&around, products.view())
            / &column(weighted_sums(&around, &squares)).mapv(|sum| sum.max(f32::MIN_POSITIVE))
    }

    /// The kept cells × these distinct genes of the dataset.
    pub(super) fn trends(&self, output: Output, genes: &[usize]) -> Array2<f32> {
        match output {
            Output::Smoothed(part) => self.smoothed_level(part, genes),
            Output::Level(part) => sparse::times_dense(
                &self.cells().smoothing,
                self.smoothed_level(part, genes).view(),
            ),
            Output::Velocity(part) => self.slopes(&self.smoothed_level(part, genes)),
            Output::State => Array2::from_elem((self.cells().count(), genes.len()), NO_STATE),
            _ => Array2::zeros((self.cells().count(), genes.len())),
        }
    }
}
