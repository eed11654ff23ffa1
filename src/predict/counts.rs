//! The values that a run reads, with the dataset's rows and the plan's columns.

use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::integration::CellCounts;
use crate::data::{Csr, Result};

pub struct Counts {
    pub rna: Csr,
    /// Each cell's total RNA, by which a target is normalised.
    pub depths: Vec<f32>,
    pub atac: Option<Arc<Csr>>,
    /// The caller's.
    pub embedding: Option<Array2<f32>>,
}

impl Counts {
    pub fn checksum(&self) -> crc32fast::Hasher {
        let mut hasher = crc32fast::Hasher::new();
        self.atac
            .as_deref()
            .into_iter()
            .chain([&self.rna])
            .for_each(|own| own.checksum(&mut hasher));
        hasher
    }

    /// Lends some cells to an integration.
    pub fn lend<T>(
        &self,
        cells: &[usize],
        work: impl FnOnce(CellCounts) -> Result<T>,
    ) -> Result<T> {
        let rna = self.rna.select_rows(cells);
        let atac = self.atac.as_ref().map(|atac| atac.select_rows(cells));
        let embedding = self.embedding.as_ref().map(|points| points.select(Axis(0), cells));
        let embedding = embedding.as_ref().map(|values| values.view());
        work(CellCounts { rna: &rna, atac: atac.as_ref(), embedding })
    }
}

pub fn totals(matrix: &Csr) -> Vec<f32> {
    matrix.row_sums().iter().map(|&total| total as f32).collect()
}

/// Some columns of a matrix, stored so that a few can be taken without reading the rest.
pub struct ByColumn(Csr);

impl ByColumn {
    pub fn new(matrix: &Csr, columns: impl Iterator<Item = usize>) -> Self {
        let mut wanted = vec![None; matrix.ncols()];
        columns.for_each(|column| wanted[column] = Some(column));
        Self(matrix.gather_columns(&wanted).transpose())
    }

    pub fn select(&self, columns: &[usize]) -> Csr {
        self.0.select_rows(columns).transpose()
    }
}
