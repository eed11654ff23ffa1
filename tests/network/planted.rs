//! Small datasets whose targets follow chosen formulas, and ways to read a network.

use std::collections::HashSet;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};
use omikin::data::random::{normal, stream};
use omikin::data::{Column, Csr, Dataset, Omic, Results, Table};
use omikin::network::{self, Model};

use crate::common::{options, run};

/// The regulators are `G0` to `G11`, and the targets come after them.
pub const REGULATORS: usize = 12;
pub const ALONG_CHAIN: &str = "scale=normalized transition_graph=chain";

/// For a test that needs no non-linear network and no stability.
pub const SCORES_ALONE: &str = "hidden_layers=0 subsamples=0";

/// A target's value in a cell, from the regulators in that cell and those before it.
pub type Formula = fn(&dyn Fn(usize, usize) -> f32) -> f32;

/// Cells in one line, each leading to the next, with independent regulators in each. A formula's
/// argument gives a regulator's value some lags back. `X` holds squares, since omikin takes roots.
pub fn chain(cells: usize, seed: u64, formulas: &[Formula]) -> Dataset {
    let (genes, mut rng) = (REGULATORS + formulas.len(), stream(seed, "chain", 0));
    let mut values = Array2::from_shape_simple_fn((cells, genes), || normal(&mut rng));
    for (target, formula) in (REGULATORS..).zip(formulas) {
        for cell in 0..cells {
            let past = |regulator, lag| values[[cell.saturating_sub(lag), regulator]];
            values[[cell, target]] = formula(&past) + 0.4 * values[[cell, target]];
        }
    }
    let mut dataset = of_values(values.mapv(|value| (20.0 + value).powi(2)).view());
    let marks = (0..genes).map(|gene| gene < REGULATORS).collect();
    dataset.set_feature_column(Omic::Rna, "is_reg", Column::Flag(marks)).unwrap();
    let steps = (1..cells as u32).map(|cell| (cell - 1, cell, 1.0)).collect();
    dataset.set_graph("chain", Csr::from_triplets(cells, cells, steps)).unwrap();
    dataset
}

pub fn of_values(values: ArrayView2<f32>) -> Dataset {
    let mut dataset =
        Dataset::new((0..values.nrows()).map(|at| format!("c{at}")).collect()).unwrap();
    dataset
        .set_features(Omic::Rna, (0..values.ncols()).map(|at| format!("G{at}")).collect())
        .unwrap();
    dataset.set_layer(Omic::Rna, "X", Csr::from_dense(values)).unwrap();
    dataset
}

/// G12 follows G0 at once, and G13 is repressed by G1 three steps later.
pub fn two_edges(cells: usize, seed: u64) -> Dataset {
    chain(cells, seed, &[|x| x(0, 1), |x| -x(1, 3)])
}

pub fn fit(dataset: &Dataset, settings: &str) -> (Arc<Model>, Results) {
    run(|job| network::fit(job, dataset, &options(settings)))
}

pub fn pairs(edges: &Table) -> Vec<(String, String)> {
    edges.texts("regulator").unwrap().into_iter().zip(edges.texts("target").unwrap()).collect()
}

/// An edge's place in the list, from 0.
pub fn place(results: &Results, regulator: &str, target: &str) -> usize {
    let all = pairs(results.table("edges").unwrap());
    all.iter().position(|pair| pair.0 == regulator && pair.1 == target).expect("a tested pair")
}

pub fn numbers(results: &Results, table: &str, column: &str) -> Vec<f64> {
    results.table(table).unwrap().numbers(column).unwrap()
}

pub fn texts(results: &Results, table: &str, column: &str) -> Vec<String> {
    results.table(table).unwrap().texts(column).unwrap()
}

/// Those whose `column` passes `keep`, best first.
pub fn pairs_where(
    results: &Results,
    column: &str,
    keep: impl Fn(f64) -> bool,
) -> Vec<(String, String)> {
    let all =
        pairs(results.table("edges").unwrap()).into_iter().zip(numbers(results, "edges", column));
    all.filter(|(_, value)| keep(*value)).map(|(pair, _)| pair).collect()
}

/// Average precision, by its definition.
pub fn auprc(edges: &Table, truth: &Table) -> f64 {
    let known: HashSet<_> = pairs(truth).into_iter().collect();
    let hits = pairs(edges).into_iter().enumerate().filter(|(_, pair)| known.contains(pair));
    let precisions = hits.enumerate().map(|(found, (at, _))| (found + 1) as f64 / (at + 1) as f64);
    precisions.sum::<f64>() / known.len() as f64
}
