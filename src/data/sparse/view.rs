//! Some rows of a matrix, read where they lie, so that setting cells aside copies no counts.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use super::parts::{each, pieces};
use super::{ColumnMoments, Csr};

/// Its methods are those of the `Csr` of these rows. Cloning is cheap.
#[derive(Clone)]
pub struct RowView {
    pub(super) all: Arc<Csr>,
    rows: Arc<[usize]>,
}

impl From<Arc<Csr>> for RowView {
    fn from(all: Arc<Csr>) -> Self {
        Self { rows: (0..all.nrows()).collect(), all }
    }
}

impl From<Csr> for RowView {
    fn from(all: Csr) -> Self {
        Arc::new(all).into()
    }
}

impl RowView {
    pub fn new(all: Arc<Csr>, rows: &[usize]) -> Self {
        Self { all, rows: rows.into() }
    }

    /// The whole matrix, and where each row lies in it.
    pub fn parts(&self) -> (&Arc<Csr>, &[usize]) {
        (&self.all, &self.rows)
    }

    fn located(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.rows[row]).collect()
    }

    /// As `select_rows`, with no copy.
    pub fn narrowed(&self, rows: &[usize]) -> Self {
        Self::new(Arc::clone(&self.all), &self.located(rows))
    }

    pub fn nrows(&self) -> usize {
        self.rows.len()
    }

    pub fn ncols(&self) -> usize {
        self.all.ncols()
    }

    pub fn nnz(&self) -> usize {
        (0..self.nrows()).map(|row| self.row(row).0.len()).sum()
    }

    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f32]) {
        self.all.row(self.rows[row])
    }

    #[inline]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f32)> + Clone + '_ {
        self.all.entries(self.rows[row])
    }

    #[inline]
    pub fn entries_within(
        &self,
        row: usize,
        columns: Range<usize>,
    ) -> impl Iterator<Item = (usize, f32)> + Clone + '_ {
        self.all.entries_within(self.rows[row], columns)
    }

    pub fn select_rows(&self, rows: &[usize]) -> Csr {
        self.all.select_rows(&self.located(rows))
    }

    pub fn gather(&self, rows: &[usize], columns: &[Option<usize>]) -> Csr {
        self.all.gather(&self.located(rows), columns)
    }

    pub fn row_sums(&self) -> Vec<f64> {
        let all = &self.all.survey().row_sums;
        self.rows.iter().map(|&row| all[row]).collect()
    }

    pub fn column_sums(&self) -> Vec<f64> {
        self.column_totals(f64::from)
    }

    pub fn column_totals(&self, term: impl Fn(f32) -> f64 + Sync) -> Vec<f64> {
        let (rows, zeros) = (self.rows.iter().copied(), vec![0.0; self.ncols()]);
        self.all.fold_columns(rows, zeros, |total, value| *total += term(value))
    }

    /// Per column, the sum of these rows' values, each times its row's and column's `weight`, and
    /// how many are stored.
    pub fn weighted_columns(
        &self,
        rows: &[usize],
        weight: impl Fn(usize, usize) -> f32 + Sync,
    ) -> Vec<[f64; 2]> {
        let (mut totals, bands) = (vec![[0.0; 2]; self.ncols()], self.all.column_bands());
        let shares = pieces(&mut totals, bands.iter().map(|band| band.len()));
        each(bands.into_iter().zip(shares).collect(), &|(band, totals)| {
            for &row in rows {
                for (at, value) in self.entries_within(row, band.clone()) {
                    let [sum, stored] = totals[at];
                    totals[at] =
                        [sum + f64::from(value * weight(row, band.start + at)), stored + 1.0];
                }
            }
        });
        totals
    }

    fn moments(&self) -> ColumnMoments {
        let mut moments = ColumnMoments::new(self.ncols());
        moments.add_rows(&self.all, self.rows.iter().copied());
        moments
    }

    pub fn column_moments(&self) -> (Vec<f64>, Vec<f64>) {
        let moments = self.moments();
        (moments.means(), moments.variances())
    }

    pub fn checksum(&self, hasher: &mut crc32fast::Hasher) {
        self.all.checksum(hasher);
        self.rows.hash(hasher);
    }
}
