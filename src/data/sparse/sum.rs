//! The sum of some matrices of one shape, such as spliced plus unspliced, read with no copy of it.

use std::ops::Range;

use super::parts::{each, pieces};
use super::{ColumnMoments, RowView};

type OfRow<'a, T> = dyn Fn(usize, &[u32], &[f32]) -> T + Sync + 'a;

/// Room for one row of a sum, among some of its columns.
struct Merger {
    within: Range<usize>,
    /// A zero for each of those columns, between rows.
    spread: Vec<f32>,
    /// With a spare place for the entries that are dropped, so that no loop has a branch.
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl Merger {
    fn new(within: Range<usize>) -> Self {
        let room = within.len() + 1;
        Self { within, spread: vec![0.0; room], columns: vec![0; room], values: vec![0.0; room] }
    }

    /// A row's entries in no order, with the columns numbered from the first of its own.
    fn row(&mut self, sum: &Sum, row: usize) -> (&[u32], &[f32]) {
        let (spread, columns, values) =
            (&mut self.spread[..], &mut self.columns[..], &mut self.values[..]);
        let (first, others) = sum.0.split_first().expect("a matrix");
        for part in others {
            part.entries_within(row, self.within.clone()).for_each(|(at, own)| spread[at] += own);
        }
        let mut count = 0;
        for (at, own) in first.entries_within(row, self.within.clone()) {
            (columns[count], values[count]) = (at as u32, own + std::mem::take(&mut spread[at]));
            count += 1;
        }
        for part in others {
            for (at, _) in part.entries_within(row, self.within.clone()) {
                let left = std::mem::take(&mut spread[at]);
                (columns[count], values[count]) = (at as u32, left);
                count += usize::from(left != 0.0);
            }
        }
        (&columns[..count], &values[..count])
    }
}

pub struct Sum<'a>(pub Vec<&'a RowView>);

impl Sum<'_> {
    pub fn nrows(&self) -> usize {
        self.0[0].nrows()
    }

    pub fn ncols(&self) -> usize {
        self.0[0].ncols()
    }

    /// The `value` of each of these rows, from its position, its columns and its values. Those come
    /// in no order.
    pub fn of_rows<T: Send + Clone + Default>(&self, rows: &[usize], value: &OfRow<T>) -> Vec<T> {
        const RUN: usize = 256;
        let (mut all, width) = (vec![T::default(); rows.len()], self.ncols());
        each(rows.chunks(RUN).zip(all.chunks_mut(RUN)).collect(), &|(rows, all)| {
            let mut merger = Merger::new(0..width);
            for (&row, own) in rows.iter().zip(all) {
                let (columns, values) = merger.row(self, row);
                *own = value(row, columns, values);
            }
        });
        all
    }

    pub fn row_sums(&self) -> Vec<f64> {
        let add = |all: Vec<f64>, own: Vec<f64>| all.iter().zip(own).map(|(a, b)| a + b).collect();
        self.0.iter().map(|part| part.row_sums()).reduce(add).unwrap_or_default()
    }

    pub fn is_whole(&self) -> bool {
        let whole = |_, _: &[u32], values: &[f32]| values.iter().all(|value| value.fract() == 0.0);
        self.0.iter().all(|part| part.all.is_whole())
            || super::cell_blocks(self.nrows())
                .all(|rows| !self.of_rows(&rows, &whole).contains(&false))
    }

    /// Adds these rows to the `raw` moments and, each times its factor, to the `scaled` ones.
    pub fn add_moments(
        &self,
        rows: &[usize],
        factors: &[f32],
        [raw, scaled]: &mut [ColumnMoments; 2],
    ) {
        let bands = self.0[0].all.column_bands();
        let [raw, scaled] = [raw, scaled].map(|moments| {
            moments.rows += rows.len();
            pieces(&mut moments.columns, bands.iter().map(|band| band.len()))
        });
        each(bands.iter().zip(raw.into_iter().zip(scaled)).collect(), &|(band, (raw, scaled))| {
            let mut merger = Merger::new(band.clone());
            for &row in rows {
                let ((columns, values), factor) = (merger.row(self, row), factors[row]);
                for (&at, &value) in columns.iter().zip(values) {
                    raw[at as usize].add(value);
                    scaled[at as usize].add(value * factor);
                }
            }
        });
    }
}
