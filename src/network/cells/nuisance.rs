//! What moves many genes together without regulating them: a cell's sample, its depth and its
//! share of unspliced RNA. Each makes abundant genes, or those with long introns, look like targets
//! of every regulator that it moves too.
//!
//! All three also differ between cell states, and that part is biology. So a gene's dependence on
//! them is estimated from how cells differ from their neighbours: with L = I − the neighbours' mean,
//! β solves the least squares of L x on L C. A sample's whole effect is removed, but of the other
//! two only that of L C.

use ndarray::{Array1, Array2, Axis, s, stack};

use crate::cells::Rna;
use crate::compute::gemm::{gemm, product};
use crate::compute::linalg::solve_positive;
use crate::compute::sparse::times_dense;
use crate::data::Csr;
use crate::prep::scale::Scale;

/// The ridge on a standardised covariate. One that never differs between neighbours, such as a
/// sample that shares no state with another, is then left alone.
const RIDGE: f64 = 0.01;
/// In fewer genes, a cell's depth and unspliced share are mostly the genes' own expression.
const LEAST_GENES: usize = 50;

#[derive(Default)]
pub struct Nuisance {
    /// C: cells × covariates, standardised.
    pub covariates: Array2<f32>,
    /// What is taken from a gene, for each unit of β.
    removed: Array2<f32>,
    /// Covariates × cells: gives β from x.
    estimator: Array2<f32>,
}

/// The columns, of which the first so many mark the samples.
fn covariates(rna: &Rna, samples: &[usize]) -> (Vec<Array1<f32>>, usize) {
    let indicator = |sample| samples.iter().map(|&own| f32::from(own == sample)).collect();
    let last = samples.iter().copied().max().unwrap_or(0);
    let mut columns: Vec<Array1<f32>> = (0..last).map(indicator).collect();
    if rna.scale == Scale::Counts && rna.mature.raw.ncols() >= LEAST_GENES {
        columns.push(rna.mature.exposure.iter().map(|depth| depth.ln()).collect());
        if let Ok(nascent) = &rna.nascent {
            let totals = nascent.raw.row_sums().into_iter().zip(rna.mature.raw.row_sums());
            columns.push(totals.map(|(u, s)| ((u + 1.0) / (s + 1.0)).ln() as f32).collect());
        }
    }
    for column in &mut columns {
        let (centre, spread) = (column.mean().unwrap_or(0.0), column.std(0.0));
        column.mapv_inplace(|value| if spread > 1e-4 { (value - centre) / spread } else { 0.0 });
    }
    (columns, last)
}

impl Nuisance {
    /// `neighbours` averages each cell's.
    pub fn new(rna: &Rna, samples: &[usize], neighbours: &Csr) -> Self {
        let (columns, indicators) = covariates(rna, samples);
        let columns: Vec<_> = columns.iter().map(|column| column.view()).collect();
        let Ok(covariates) = stack(Axis(1), &columns) else { return Self::default() };
        let covariates = covariates.as_standard_layout().into_owned();
        let local = &covariates - &times_dense(neighbours, covariates.view());
        let cells = samples.len() as f64;
        let gram = product(local.t(), local.view()).mapv(|sum| f64::from(sum) / cells)
            + RIDGE * Array2::<f64>::eye(local.ncols());
        let back = &local - &times_dense(&neighbours.transpose(), local.view());
        let estimator =
            solve_positive(gram.view(), back.t().mapv(|value| f64::from(value) / cells).view())
                .expect("a ridge makes it positive definite");
        let mut removed = local;
        removed.slice_mut(s![.., ..indicators]).assign(&covariates.slice(s![.., ..indicators]));
        Self { covariates, removed, estimator: estimator.mapv(|value| value as f32) }
    }

    /// `values` is cells × genes. A constant column stays constant.
    pub fn remove(&self, mut values: Array2<f32>) -> Array2<f32> {
        if !self.covariates.is_empty() {
            let shifted = &values - &values.row(0);
            let effects = product(self.estimator.view(), shifted.view());
            gemm(-1.0, self.removed.view(), effects.view(), 1.0, values.view_mut());
        }
        values
    }
}
