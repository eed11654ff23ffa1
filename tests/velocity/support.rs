//! Fits and scores that the velocity tests share.

use std::sync::{Arc, LazyLock};

use ndarray::{Array2, ArrayView2, Axis};
use omikin::data::{Csr, Dataset, Omic, Results};
use omikin::prep::{neighbours, stats};
use omikin::simulate::Simulation;
use omikin::velocity::{self, Model};

use crate::common::{options, run, simulation};

/// Enough to get the order of cells, though not the best velocities.
pub const QUICK: &str = "velocity_steps=120";

pub fn fit(dataset: &Dataset, settings: &str) -> (Arc<Model>, Results) {
    run(|job| velocity::fit(job, dataset, &options(settings)))
}

pub fn quick_fit(dataset: &Dataset, settings: &str) -> Results {
    fit(dataset, &format!("{QUICK} {settings}")).1
}

pub fn apply(model: &Arc<Model>, dataset: &Dataset, settings: &str) -> Results {
    run(|job| model.apply(job, dataset, &model.options.overridden_by(&options(settings))))
}

pub struct Fitted {
    pub planted: Simulation,
    pub model: Arc<Model>,
    pub results: Results,
}

/// One multiome, fitted once with default options.
pub static MULTIOME: LazyLock<Fitted> = LazyLock::new(|| {
    let planted = simulation("cell_count=1200 gene_count=120");
    let (model, results) = fit(&planted.dataset, "");
    Fitted { planted, model, results }
});

pub fn small(settings: &str) -> Simulation {
    simulation(&format!("cell_count=500 gene_count=60 {settings}"))
}

pub fn numbers(results: &Results, table: &str, column: &str) -> Vec<f64> {
    results.table(table).unwrap().numbers(column).unwrap()
}

pub fn texts(results: &Results, table: &str, column: &str) -> Vec<String> {
    results.table(table).unwrap().texts(column).unwrap()
}

pub fn summary(results: &Results, column: &str) -> String {
    texts(results, "summary", column).remove(0)
}

pub fn times(results: &Results) -> Vec<f64> {
    numbers(results, "cells", "latent_time")
}

pub fn layer(results: &Results, name: &str) -> Array2<f32> {
    Array2::clone(&run(|_| results.dense(&format!("layers/{name}"))))
}

/// Each result gene's position in the input.
pub fn positions(results: &Results) -> Vec<usize> {
    numbers(results, "genes", "index").iter().map(|&at| at as usize).collect()
}

/// A layer of the truth, for the result's genes.
pub fn planted_layer(planted: &Simulation, results: &Results, name: &str) -> Array2<f32> {
    layer(&planted.truth, name).select(Axis(1), &positions(results))
}

pub fn time_agreement(planted: &Simulation, results: &Results) -> f64 {
    let pairs = times(results).into_iter().zip(numbers(&planted.truth, "cells", "time"));
    let (own, truth): (Vec<f64>, Vec<f64>) = pairs.clone().filter(|pair| !pair.0.is_nan()).unzip();
    assert!(10 * own.len() > 8 * pairs.len(), "only {} cells are directed", own.len());
    stats::spearman(&own, &truth)
}

/// The mean cosine between rows.
pub fn mean_cosine(a: ArrayView2<f32>, b: ArrayView2<f32>) -> f64 {
    let rows = a.outer_iter().zip(b.outer_iter());
    stats::mean(
        &rows
            .map(|(a, b)| a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt().max(1e-30))
            .collect::<Vec<_>>(),
    )
}

/// Over the velocity genes, each in units of its spread. `truth` has the result's genes.
pub fn velocity_cosine(results: &Results, truth: ArrayView2<f32>) -> f64 {
    let weights = spread_weights(results);
    mean_cosine((layer(results, "velocity") * &weights).view(), (&truth * &weights).view())
}

/// 1 / SD of Ms for a velocity gene, else 0.
pub fn spread_weights(results: &Results) -> ndarray::Array1<f32> {
    let used = numbers(results, "genes", "velocity_genes");
    let spreads = layer(results, "Ms").std_axis(Axis(0), 0.0);
    spreads.iter().zip(used).map(|(spread, used)| used as f32 / spread).collect()
}

pub fn planted_cosine(planted: &Simulation, results: &Results) -> f64 {
    velocity_cosine(results, planted_layer(planted, results, "velocity").view())
}

/// The median over genes of the correlation across cells.
pub fn median_correlation(a: ArrayView2<f32>, b: ArrayView2<f32>) -> f64 {
    let columns = a.columns().into_iter().zip(b.columns());
    stats::median(
        &columns.map(|(a, b)| stats::pearson(&a.to_vec(), &b.to_vec())).collect::<Vec<_>>(),
    )
}

/// The share of each cell's 30 latent neighbours that have another label.
pub fn mixing(results: &Results, labels: &[String]) -> f64 {
    let latent = run(|_| results.dense("embeddings/X_latent"));
    let near = run(|job| neighbours::nearest(job, latent.view(), 30));
    let others =
        |cell| near.of(cell).filter(|&other| labels[other] != labels[cell]).count() as f64 / 30.0;
    stats::mean(&(0..labels.len()).map(others).collect::<Vec<_>>())
}

/// Replaces an RNA layer by `change(cell, gene, value)`.
pub fn edit(dataset: &mut Dataset, name: &str, change: impl Fn(usize, usize, f32) -> f32) {
    let mut dense = dataset.rna.layers[name].to_dense();
    dense.indexed_iter_mut().for_each(|((cell, gene), value)| *value = change(cell, gene, *value));
    dataset.set_layer(Omic::Rna, name, Csr::from_dense(dense.view())).unwrap();
}

pub fn edit_both(dataset: &mut Dataset, change: impl Fn(usize, usize, f32) -> f32) {
    ["spliced", "unspliced"].into_iter().for_each(|name| edit(dataset, name, &change));
}
