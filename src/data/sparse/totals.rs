//! Sums over rows and columns, in an order that no count of threads changes.

use super::Csr;
use super::parts::{each, pieces};

impl Csr {
    pub fn row_sums(&self) -> Vec<f64> {
        self.survey().row_sums.clone()
    }

    /// Passes each column's stored values in these `rows` to its own total.
    pub(super) fn fold_columns<T: Send>(
        &self,
        rows: impl Iterator<Item = usize> + Clone + Sync,
        mut totals: Vec<T>,
        add: impl Fn(&mut T, f32) + Sync,
    ) -> Vec<T> {
        let bands = self.column_bands();
        let shares = pieces(&mut totals, bands.iter().map(|band| band.len()));
        each(bands.into_iter().zip(shares).collect(), &|(band, totals)| {
            for row in rows.clone() {
                let entries = self.entries_within(row, band.clone());
                entries.for_each(|(column, value)| add(&mut totals[column], value));
            }
        });
        totals
    }

    pub fn column_sums(&self) -> Vec<f64> {
        self.column_totals(f64::from)
    }

    /// Per column, the sum of `term(value)` over its stored entries.
    pub fn column_totals(&self, term: impl Fn(f32) -> f64 + Sync) -> Vec<f64> {
        let zeros = vec![0.0; self.columns];
        self.fold_columns(0..self.nrows(), zeros, |total, value| *total += term(value))
    }

    /// Per column, the mean and the population variance.
    pub fn column_moments(&self) -> (Vec<f64>, Vec<f64>) {
        let mut moments = ColumnMoments::new(self.columns);
        moments.add_rows(self, 0..self.nrows());
        (moments.means(), moments.variances())
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Stored {
    count: f64,
    /// The first value. Sums are of the differences from it, so a constant has no variance.
    origin: f64,
    sum: f64,
    squares: f64,
}

impl Stored {
    #[inline(always)]
    pub fn add(&mut self, value: f32) {
        if self.count == 0.0 {
            self.origin = value.into();
        }
        let gap = f64::from(value) - self.origin;
        (self.count, self.sum, self.squares) =
            (self.count + 1.0, self.sum + gap, self.squares + gap * gap);
    }
}

/// What is known of each column of a matrix whose rows come in blocks.
pub struct ColumnMoments {
    pub(super) rows: usize,
    pub(super) columns: Vec<Stored>,
}

impl ColumnMoments {
    pub fn new(columns: usize) -> Self {
        Self { rows: 0, columns: vec![Stored::default(); columns] }
    }

    pub(super) fn add_rows(
        &mut self,
        matrix: &Csr,
        rows: impl ExactSizeIterator<Item = usize> + Clone + Sync,
    ) {
        self.rows += rows.len();
        self.columns = matrix.fold_columns(rows, std::mem::take(&mut self.columns), Stored::add);
    }

    fn each(&self, value: impl Fn(&Stored, f64) -> f64) -> Vec<f64> {
        self.columns.iter().map(|own| value(own, self.rows.max(1) as f64)).collect()
    }

    /// How many values are not zero.
    pub fn detections(&self) -> Vec<f64> {
        self.each(|own, _| own.count)
    }

    pub fn means(&self) -> Vec<f64> {
        self.each(|own, rows| (own.sum + own.count * own.origin) / rows)
    }

    /// Of the population: that among the stored values, and that between them and the zeros.
    pub fn variances(&self) -> Vec<f64> {
        self.each(|own, rows| {
            let shift = own.sum / own.count.max(1.0);
            let between = (own.origin + shift).powi(2) * own.count * (1.0 - own.count / rows);
            ((own.squares - shift * own.sum).max(0.0) + between) / rows
        })
    }
}
