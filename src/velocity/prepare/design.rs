//! What the caller knows about cells: their samples and covariates.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::data::names::{examples, factorize};
use crate::data::{Dataset, Error, Options, Result};
use crate::prep::stats;
use crate::{bail, ensure};

/// Each sample has its own rates for every gene, so a column of barcodes must not pass for one.
const MOST_SAMPLES: usize = 500;

pub struct Samples {
    pub names: Vec<String>,
    /// For each cell, a position in `names`.
    pub codes: Vec<usize>,
}

impl Samples {
    /// Without a column, all cells are one sample.
    pub fn read(dataset: &Dataset, column: Option<&str>) -> Result<Self> {
        let Some(column) = column else {
            return Ok(Self { names: vec!["all".into()], codes: vec![0; dataset.cells.len()] });
        };
        let labels = dataset.cell_columns.texts(column)?;
        if let Some(cell) = labels.iter().position(String::is_empty) {
            bail!(
                Data,
                "the batch column {column:?} has no value for cell {:?}",
                dataset.cells[cell]
            );
        }
        let (names, codes) = factorize(&labels);
        ensure!(
            names.len() <= MOST_SAMPLES.min(labels.len().div_ceil(2)),
            Data,
            "the batch column {column:?} has {} values for {} cells ({}); it must name at most \
             {MOST_SAMPLES} samples. A continuous quantity goes in `covariates`",
            names.len(),
            labels.len(),
            examples(&names, 3)
        );
        Ok(Self { names, codes })
    }

    /// The cells of each sample.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.names.len()];
        self.codes.iter().enumerate().for_each(|(cell, &code)| members[code].push(cell));
        members
    }

    /// The sample with most cells that are `assayed`, unless the options name one.
    pub fn reference(&self, assayed: &[bool], options: &Options) -> Result<usize> {
        let count = |cells: &Vec<usize>| cells.iter().filter(|&&cell| assayed[cell]).count() as f64;
        let sizes: Vec<f64> = self.members().iter().map(count).collect();
        let Some(name) = options.text("reference_batch") else {
            return Ok(stats::top(&sizes, 1)[0]);
        };
        ensure!(options.text("batch").is_some(), Option, "`reference_batch` needs `batch`");
        let found = self.names.iter().position(|own| *own == name).ok_or_else(|| {
            let present = examples(&self.names, 20);
            Error::Data(format!("there is no batch {name:?}; the batches are: {present}"))
        })?;
        ensure!(sizes[found] > 0.0, Data, "the reference batch {name:?} must have chromatin");
        Ok(found)
    }
}

/// A numeric cell column with no value missing. `role` says what it was given as.
pub fn finite_column(dataset: &Dataset, name: &str, role: &str) -> Result<Vec<f64>> {
    let values = dataset.cell_columns.numbers(name)?;
    if let Some(cell) = values.iter().position(|value| !value.is_finite()) {
        bail!(Data, "the {role} {name:?} is {} for cell {:?}", values[cell], dataset.cells[cell]);
    }
    Ok(values)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Covariate {
    column: String,
    mean: f64,
    /// 1 / SD; 0 for a constant column.
    weight: f64,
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
