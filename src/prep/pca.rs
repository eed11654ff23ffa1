//! Principal components of z-scored columns.

use ndarray::{Array1, Array2};

use super::svd::{self, Linear, Sparse, Standardised};
use crate::compute::{Cpu, Job};
use crate::data::{Csr, Result};
use crate::ensure;

#[derive(Debug, Clone)]
pub struct Pca {
    /// 1 / population SD; 0 for a constant column.
    pub weights: Vec<f32>,
    /// Column means, after weighting.
    pub centre: Array1<f32>,
    /// Features × components.
    pub loadings: Array2<f32>,
    /// The variance along each component.
    pub variances: Vec<f32>,
}

impl Pca {
    /// Gives fewer than `components` if the matrix has a lower rank.
    pub fn fit(job: &Job, matrix: &Csr, components: usize, seed: u64) -> Result<Self> {
        let (moments, matrix) = (matrix.column_moments(), Sparse::new(job.backend(), matrix)?);
        Self::with_moments(job, &matrix, &moments, components, seed)
    }

    /// As `fit`, for a caller that has the means and the variances of the columns.
    pub fn with_moments(
        job: &Job,
        matrix: &dyn Linear,
        (means, variances): &(Vec<f64>, Vec<f64>),
        components: usize,
        seed: u64,
    ) -> Result<Self> {
        let weight = |(mean, variance): (&f64, &f64)| {
            if *variance > 1e-10 * mean * mean { variance.sqrt().recip() as f32 } else { 0.0 }
        };
        let weights: Vec<f32> = means.iter().zip(variances).map(weight).collect();
        ensure!(weights.iter().any(|&w| w > 0.0), Data, "no feature varies between the cells");
        let centre =
            means.iter().zip(&weights).map(|(&mean, weight)| mean as f32 * weight).collect();
        let scaled = Standardised::new(matrix, &weights, &centre);
        let svd = svd::lanczos(job, &scaled, components, seed)?;
        let variances = svd.values.iter().map(|s| s * s / matrix.rows() as f32).collect();
        Ok(Self { weights, centre, loadings: svd.vectors, variances })
    }

    /// Whether the parts of a loaded model fit together, over this many features.
    pub fn fits(&self, features: usize) -> bool {
        [self.weights.len(), self.centre.len(), self.loadings.nrows()] == [features; 3]
            && self.variances.len() == self.loadings.ncols()
    }

    /// Cells × components, for the cells that were fitted or for new ones.
    pub fn project(&self, matrix: &Csr) -> Array2<f32> {
        Sparse::new(&Cpu, matrix)
            .and_then(|matrix| self.scores(&matrix))
            .expect("the CPU's ops do not fail")
    }

    pub fn scores(&self, matrix: &dyn Linear) -> Result<Array2<f32>> {
        Standardised::new(matrix, &self.weights, &self.centre).times(self.loadings.view())
    }
}
