//! Numeric cell columns that are kept out of the latent state.

use ndarray::Array2;

use crate::cells::finite_column;
use crate::data::{Dataset, Result};
use crate::prep::stats;

#[derive(Debug, Clone)]
pub struct Covariate {
    pub column: String,
    pub mean: f64,
    /// 1 / SD; 0 for a constant column.
    pub weight: f64,
}

impl Covariate {
    pub fn fit(dataset: &Dataset, column: String) -> Result<Self> {
        let values = finite_column(dataset, &column, "covariate")?;
        let (mean, sd) = (stats::mean(&values), stats::sd(&values));
        Ok(Self { column, mean, weight: if sd > 1e-9 * mean.abs() { sd.recip() } else { 0.0 } })
    }

    /// Cells × covariates, z-scored as in the fit.
    pub fn scores(all: &[Self], dataset: &Dataset) -> Result<Array2<f32>> {
        let mut scores = Array2::zeros((dataset.cells.len(), all.len()));
        for (mut scores, own) in scores.columns_mut().into_iter().zip(all) {
            let values = finite_column(dataset, &own.column, "covariate")?;
            let pairs = scores.iter_mut().zip(values);
            pairs.for_each(|(score, value)| *score = ((value - own.mean) * own.weight) as f32);
        }
        Ok(scores)
    }
}
