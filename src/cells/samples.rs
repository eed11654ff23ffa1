//! The sample that each cell comes from.

use super::Settings;
use crate::data::names::{examples, factorize};
use crate::data::{Dataset, Error, Result};
use crate::prep::stats;
use crate::{bail, ensure};

/// Each sample has its own factors for every gene, so a column of barcodes must not pass for one.
const MOST_SAMPLES: usize = 500;

#[derive(Debug, Clone)]
pub struct Samples {
    pub names: Vec<String>,
    /// For each cell, a position in `names`.
    pub codes: Vec<usize>,
    /// The sample that the others are corrected to.
    pub reference: usize,
}

impl Samples {
    /// Without a column, all cells are one sample. The largest is the reference.
    pub(super) fn read(dataset: &Dataset, column: Option<&str>) -> Result<Self> {
        let Some(column) = column else {
            let codes = vec![0; dataset.cells.len()];
            return Ok(Self { names: vec!["all".into()], codes, reference: 0 });
        };
        let labels = dataset.cell_columns.texts(column)?;
        if let Some(cell) = labels.iter().position(String::is_empty) {
            let cell = &dataset.cells[cell];
            bail!(Data, "the batch column {column:?} has no value for cell {cell:?}");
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
        let mut samples = Self { names, codes, reference: 0 };
        samples.reference = samples.by_size()[0];
        Ok(samples)
    }

    /// The cells of each sample.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.names.len()];
        self.codes.iter().enumerate().for_each(|(cell, &code)| members[code].push(cell));
        members
    }

    /// The samples, from the largest.
    pub(super) fn by_size(&self) -> Vec<usize> {
        let sizes: Vec<f64> = self.members().iter().map(|cells| cells.len() as f64).collect();
        stats::top(&sizes, usize::MAX)
    }

    /// The sample with most cells that are `assayed`, unless the settings name one.
    pub(super) fn choose_reference(&mut self, assayed: &[bool], settings: &Settings) -> Result<()> {
        let count = |cells: &Vec<usize>| cells.iter().filter(|&&cell| assayed[cell]).count() as f64;
        let sizes: Vec<f64> = self.members().iter().map(count).collect();
        self.reference = stats::top(&sizes, 1)[0];
        let Some(name) = &settings.reference_batch else { return Ok(()) };
        ensure!(settings.batch.is_some(), Option, "`reference_batch` needs `batch`");
        self.reference = self.names.iter().position(|own| own == name).ok_or_else(|| {
            let present = examples(&self.names, 20);
            Error::Data(format!("there is no batch {name:?}; the batches are: {present}"))
        })?;
        let has_chromatin = sizes[self.reference] > 0.0;
        ensure!(has_chromatin, Data, "the reference batch {name:?} must have chromatin");
        Ok(())
    }
}
