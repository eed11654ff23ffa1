//! Which of a dataset's cells are kept, and what is read of them.

use std::borrow::Cow;

use ndarray::Array2;

use super::rna::{Layers, Rna};
use super::{KEPT, LEAST_CELLS, Samples, Settings};
use crate::data::{Csr, Dataset, Result};
use crate::{bail, ensure};

pub(super) struct Input<'a> {
    /// The kept cells alone.
    pub dataset: Cow<'a, Dataset>,
    pub kept: Vec<usize>,
    pub status: Vec<&'static str>,
    pub samples: Samples,
    pub rna: Rna,
    pub warnings: Vec<String>,
}

impl<'a> Input<'a> {
    pub fn read(whole: &'a Dataset, settings: &Settings) -> Result<Self> {
        let (mut layers, mut warnings) = (Layers::read(whole, settings.scale)?, Vec::new());
        if let (true, Err(cause)) = (whole.has_splicing(), &layers.nascent) {
            warnings.push(format!("unspliced counts are not used: {cause}"));
        }
        let judge = |&total: &f64| if total > 0.0 { KEPT } else { "no RNA" };
        let status: Vec<&str> = layers.totals().iter().map(judge).collect();
        let kept: Vec<usize> = (0..status.len()).filter(|&cell| status[cell] == KEPT).collect();
        ensure!(
            kept.len() >= LEAST_CELLS,
            Data,
            "there are only {} usable cells; at least {LEAST_CELLS} are needed",
            kept.len()
        );
        let mut dataset = Cow::Borrowed(whole);
        if kept.len() < status.len() {
            (dataset, layers) = (Cow::Owned(whole.select_cells(&kept)), layers.select(&kept));
        }
        let samples = Samples::read(&dataset, settings.batch.as_deref())?;
        let rna = Rna::new(layers, settings.scale, &samples);
        Ok(Self { dataset, kept, status, samples, rna, warnings })
    }

    pub fn representation(&self, settings: &Settings) -> Result<Option<Array2<f32>>> {
        let given = |name: &String| {
            self.dataset.embedding(name).map(|points| points.as_standard_layout().into_owned())
        };
        settings.representation.as_ref().map(given).transpose()
    }

    pub fn graph(&self, settings: &Settings) -> Result<Option<&Csr>> {
        settings.neighbour_graph.as_ref().map(|name| self.dataset.graph(name)).transpose()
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
