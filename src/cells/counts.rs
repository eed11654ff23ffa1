//! Counts with each cell's exposure, which can be pooled over any group of cells.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1};

use super::Samples;
use crate::compute::sparse;
use crate::data::Csr;

/// Spliced RNA, unspliced RNA or chromatin as measured, with what puts it on one scale.
#[derive(Clone)]
pub struct Counts {
    /// The kept cells × all the dataset's genes.
    pub raw: Arc<Csr>,
    /// Each cell's depth over the typical one; 0 for a cell that was not assayed.
    pub exposure: Vec<f32>,
    /// Samples × genes: how much better than the reference each sample captures each gene.
    pub capture: Array2<f32>,
    /// What one count of each gene is worth: 1 for RNA, and its TF-IDF weight for chromatin.
    pub weights: Vec<f32>,
    samples: Vec<usize>,
}

impl Counts {
    pub(super) fn new(raw: Arc<Csr>, exposure: Vec<f32>, samples: &Samples) -> Self {
        let (capture, weights) =
            (Array2::ones((samples.names.len(), raw.ncols())), vec![1.0; raw.ncols()]);
        Self { raw, exposure, capture, weights, samples: samples.codes.clone() }
    }

    pub fn assayed(&self) -> Vec<bool> {
        self.exposure.iter().map(|&exposure| exposure > 0.0).collect()
    }

    /// The capture of each gene in this cell's sample.
    pub fn capture_in(&self, cell: usize) -> ArrayView1<'_, f32> {
        self.capture.row(self.samples[cell])
    }

    /// These distinct genes on the reference sample's scale, with an empty column for each `None`.
    pub fn layer(&self, genes: &[Option<usize>]) -> Layer {
        let factor = |(sample, at): (usize, usize)| {
            genes[at].map_or(1.0, |gene| self.weights[gene] / self.capture[[sample, gene]])
        };
        let factors = Array2::from_shape_fn((self.capture.nrows(), genes.len()), factor);
        let mut counts = self.raw.gather_columns(genes);
        if factors.iter().any(|&factor| factor != 1.0) {
            counts = counts.map(|cell, at, count| count * factors[[self.samples[cell], at]]);
        }
        Layer { counts, exposure: self.exposure.clone() }
    }

    pub(super) fn select_cells(self, rows: &[usize]) -> Self {
        Self {
            raw: Arc::new(self.raw.select_rows(rows)),
            exposure: rows.iter().map(|&row| self.exposure[row]).collect(),
            samples: rows.iter().map(|&row| self.samples[row]).collect(),
            ..self
        }
    }
}

/// Some genes of one `Counts`. A cell's value is its counts over its exposure.
#[derive(Clone)]
pub struct Layer {
    /// Cells × genes.
    pub counts: Csr,
    /// 0 for a cell that was not assayed.
    pub exposure: Vec<f32>,
}

/// `operator · values`.
pub fn weighted_sums(operator: &Csr, values: &[f32]) -> Vec<f32> {
    let sum = |row| operator.entries(row).map(|(cell, weight)| weight * values[cell]).sum();
    (0..operator.nrows()).map(sum).collect()
}

fn inverse(value: f32) -> f32 {
    if value > 0.0 { value.recip() } else { 0.0 }
}

impl Layer {
    pub fn values(&self) -> Csr {
        self.counts.map(|cell, _, count| count * inverse(self.exposure[cell]))
    }

    /// For each row of `groups` (weights on cells), its counts over its exposure.
    /// Departure: the paper averages the cells' values, which lets the shallowest add most noise.
    pub fn pool(&self, groups: &Csr) -> Array2<f32> {
        let exposures = weighted_sums(groups, &self.exposure);
        let weights = groups.map(|group, _, weight| weight * inverse(exposures[group]));
        sparse::times_sparse(&weights, &self.counts)
    }

    /// Divides each gene's counts by the factor of the cell's sample, a row of `factors`.
    pub fn correct(&mut self, samples: &[usize], factors: &[ArrayView1<f32>]) {
        self.counts = self.counts.map(|cell, gene, count| count / factors[samples[cell]][gene]);
    }
}
