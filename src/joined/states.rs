//! A velocity fit, read at the network's cells and genes.

use std::sync::Arc;

use ndarray::{Array2, Axis};

use crate::data::{Dataset, Result, Results, Table};
use crate::velocity::{Fit, Model};

pub struct States {
    pub fit: Arc<Fit>,
    pub model: Arc<Model>,
    pub results: Results,
    /// Each modelled gene's position in the input.
    genes: Vec<usize>,
}

/// A column of a result that holds positions.
pub fn positions_in(table: &Table, column: &str) -> Result<Vec<usize>> {
    Ok(table.numbers(column)?.into_iter().map(|index| index as usize).collect())
}

impl States {
    pub fn new(fit: Arc<Fit>, results: Results) -> Result<Self> {
        let model = Arc::clone(&fit.model);
        Ok(Self { genes: positions_in(results.table("genes")?, "index")?, fit, model, results })
    }

    /// For each of `genes`, its place in the model.
    pub fn places(&self, genes: &[usize]) -> Vec<Option<usize>> {
        genes.iter().map(|gene| self.genes.iter().position(|own| own == gene)).collect()
    }

    /// `cells` × `genes` of a layer, with zeros for a gene that was not modelled.
    pub fn layer(&self, name: &str, cells: &[usize], genes: &[usize]) -> Result<Array2<f32>> {
        let (values, places) = (self.results.dense(&format!("layers/{name}"))?, self.places(genes));
        let value =
            |(cell, gene): (usize, usize)| places[gene].map_or(0.0, |at| values[[cells[cell], at]]);
        Ok(Array2::from_shape_fn((cells.len(), genes.len()), value))
    }

    /// `cells` × `genes` of unsmoothed chromatin, which keeps what is particular to each cell. A cell
    /// without ATAC gets the `smooth` values, which the model predicts for it, on the others' scale.
    pub fn chromatin(
        &self,
        dataset: &Dataset,
        cells: &[usize],
        genes: &[usize],
        smooth: &Array2<f32>,
    ) -> Result<Array2<f32>> {
        let Some(peaks) = &self.model.peaks else { return Ok(smooth.clone()) };
        let measured = peaks.chromatin(dataset)?.select_rows(cells);
        let mut values = measured.gather_columns(&self.places(genes)).to_dense();
        let blank: Vec<usize> =
            (0..cells.len()).filter(|&cell| measured.row(cell).0.is_empty()).collect();
        let others = smooth.sum_axis(Axis(0)) - smooth.select(Axis(0), &blank).sum_axis(Axis(0));
        let scale = values.sum_axis(Axis(0)) / others.mapv(|sum| sum.max(1e-6));
        blank.iter().for_each(|&cell| values.row_mut(cell).assign(&(&smooth.row(cell) * &scale)));
        Ok(values)
    }
}
