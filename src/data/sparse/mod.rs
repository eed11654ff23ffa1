//! The one sparse matrix. Its form is canonical (sorted columns, no repeats, no stored zeros), so
//! every way of handing over a table gives the same bits.

mod derive;
mod parts;
mod sum;
mod survey;
mod totals;
mod view;

use std::hash::Hash;
use std::ops::Range;

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};
pub use sum::Sum;
pub use totals::ColumnMoments;
pub use view::RowView;

/// A pass that derives a matrix from the counts does so for this many cells at a time.
const CELLS_A_BLOCK: usize = 2048;

/// The blocks of such a pass over so many cells.
pub fn cell_blocks(cells: usize) -> impl Iterator<Item = Vec<usize>> + Clone {
    super::blocks(cells, CELLS_A_BLOCK)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Csr {
    columns: usize,
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f32>,
    #[serde(skip)]
    survey: survey::Kept,
}

/// With no early exit, so that it vectorises.
fn is_ascending(indices: &[u32]) -> bool {
    indices.iter().zip(indices.iter().skip(1)).fold(true, |all, (a, b)| all & (a < b))
}

/// `value` or zero, without a branch.
#[inline(always)]
pub fn masked(value: f32, keep: bool) -> f32 {
    f32::from_bits(value.to_bits() & u32::from(keep).wrapping_neg())
}

/// Sorts a row, sums its repeated columns and moves its zeros out. Gives the number of entries left.
fn tidy(indices: &mut [u32], values: &mut [f32]) -> usize {
    let mut count = indices.len();
    if !is_ascending(indices) {
        let mut entries: Vec<_> = indices.iter().copied().zip(values.iter().copied()).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        count = 0;
        for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
            (indices[count], values[count]) = (repeats[0].0, repeats.iter().map(|own| own.1).sum());
            count += 1;
        }
    }
    if !values[..count].contains(&0.0) {
        return count;
    }
    (0..count).fold(0, |kept, at| {
        (indices[kept], values[kept]) = (indices[at], values[at]);
        kept + usize::from(values[at] != 0.0)
    })
}

impl Csr {
    /// A matrix with no rows yet; see `push_row`.
    pub fn new(columns: usize) -> Self {
        Self::canonical(columns, vec![0], Vec::new(), Vec::new())
    }

    fn canonical(columns: usize, starts: Vec<usize>, indices: Vec<u32>, values: Vec<f32>) -> Self {
        Self { columns, starts, indices, values, survey: Default::default() }
    }

    pub fn reserve(&mut self, entries: usize) {
        self.indices.reserve_exact(entries);
        self.values.reserve_exact(entries);
    }

    /// Appends a row of (column, value) pairs in any order. Repeated columns are summed.
    ///
    /// # Panics
    /// If a column is out of range: readers check their indices first, to name the fault.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f32)>) {
        let start = self.indices.len();
        for (column, value) in entries {
            if value != 0.0 {
                assert!((column as usize) < self.columns, "column {column} is out of range");
                self.indices.push(column);
                self.values.push(value);
            }
        }
        let end = start + tidy(&mut self.indices[start..], &mut self.values[start..]);
        self.indices.truncate(end);
        self.values.truncate(end);
        self.starts.push(end);
        self.survey = Default::default();
    }

    pub fn from_rows<R>(columns: usize, rows: impl IntoIterator<Item = R>) -> Self
    where
        R: IntoIterator<Item = (u32, f32)>,
    {
        let mut matrix = Self::new(columns);
        rows.into_iter().for_each(|row| matrix.push_row(row));
        matrix
    }

    /// As `from_rows`, on the job's threads.
    pub fn from_fn<R>(rows: usize, columns: usize, row: impl Fn(usize) -> R + Sync) -> Self
    where
        R: IntoIterator<Item = (u32, f32)>,
    {
        Self::from_runs(rows, columns, &|run| {
            Self::from_rows(columns, run.iter().map(|&at| row(at)))
        })
    }

    /// From compressed rows whose offsets and columns are in range. Canonical ones are not copied.
    pub fn from_parts(
        columns: usize,
        starts: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f32>,
    ) -> Self {
        let given = Self::canonical(columns, starts, indices, values);
        let sorted = |row| is_ascending(given.row(row).0);
        let sound = |row| sorted(row) && !given.row(row).1.contains(&0.0);
        let canonical = !given.for_rows(&sound).contains(&false);
        let row = |row| given.entries(row).map(|(column, value)| (column as u32, value));
        if canonical { given } else { Self::from_rows(columns, (0..given.nrows()).map(row)) }
    }

    /// Appends the rows of `other`, which has the same columns.
    pub fn append(&mut self, other: &Self) {
        assert_eq!(self.columns, other.columns);
        let stored = self.nnz();
        self.starts.extend(other.starts[1..].iter().map(|start| stored + start));
        self.indices.extend_from_slice(&other.indices);
        self.values.extend_from_slice(&other.values);
        self.survey = Default::default();
    }

    pub fn shrink_to_fit(&mut self) {
        self.indices.shrink_to_fit();
        self.values.shrink_to_fit();
    }

    /// From (row, column, value) in any order.
    pub fn from_triplets(rows: usize, columns: usize, mut triplets: Vec<(u32, u32, f32)>) -> Self {
        triplets.sort_unstable_by_key(|&(row, column, _)| (row, column));
        let mut rest = triplets.as_slice();
        let mut matrix = Self::new(columns);
        matrix.reserve(rest.len());
        for row in 0..rows {
            let (own, later) = rest.split_at(rest.partition_point(|t| t.0 as usize == row));
            matrix.push_row(own.iter().map(|&(_, column, value)| (column, value)));
            rest = later;
        }
        assert!(rest.is_empty(), "row {} is out of range", rest[0].0);
        matrix
    }

    pub fn from_dense(dense: ArrayView2<f32>) -> Self {
        let rows = dense.outer_iter().map(|row| (0..).zip(row.into_iter().copied()));
        Self::from_rows(dense.ncols(), rows)
    }

    pub fn nrows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn ncols(&self) -> usize {
        self.columns
    }

    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// Where each row begins in `indices` and `values`, and last where they end.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f32]) {
        let span = self.starts[row]..self.starts[row + 1];
        (&self.indices[span.clone()], &self.values[span])
    }

    /// A row's (column, value) pairs.
    #[inline]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f32)> + Clone + '_ {
        let (indices, values) = self.row(row);
        indices.iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    /// A row's entries among these columns, which are numbered from the first of them.
    #[inline]
    pub fn entries_within(
        &self,
        row: usize,
        columns: Range<usize>,
    ) -> impl Iterator<Item = (usize, f32)> + Clone + '_ {
        let (indices, values) = self.row(row);
        let place = |column: usize| match column {
            0 => 0,
            _ if column == self.columns => indices.len(),
            _ => indices.partition_point(|&own| (own as usize) < column),
        };
        let own = place(columns.start)..place(columns.end);
        let pairs = indices[own.clone()].iter().zip(&values[own]);
        pairs.map(move |(&column, &value)| (column as usize - columns.start, value))
    }

    /// Every stored (row, column, value), row by row.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, f32)> + '_ {
        (0..self.nrows()).flat_map(|row| self.entries(row).map(move |(j, x)| (row, j, x)))
    }

    /// Whether every stored value is a whole number.
    pub fn is_whole(&self) -> bool {
        self.survey().is_whole
    }

    /// The place among the `values` of the first that `offends`.
    pub fn position(&self, offends: impl Fn(f32) -> bool + Sync) -> Option<usize> {
        const RUNS: usize = 64;
        for (wave, values) in self.values.chunks(RUNS * parts::PART).enumerate() {
            let mut found = [false; RUNS];
            // A run with no early exit vectorises.
            parts::each(values.chunks(parts::PART).zip(&mut found).collect(), &|(run, found)| {
                *found = run.iter().fold(false, |any, &value| any | offends(value));
            });
            if found.contains(&true) {
                let at = values.iter().position(|&value| offends(value))?;
                return Some(wave * RUNS * parts::PART + at);
            }
        }
        None
    }

    pub fn checksum(&self, hasher: &mut crc32fast::Hasher) {
        (self.columns, &self.starts, &self.indices).hash(hasher);
        for run in self.values.chunks(4096) {
            u32::hash_slice(&Vec::from_iter(run.iter().map(|value| value.to_bits())), hasher);
        }
    }

    pub fn get(&self, row: usize, column: usize) -> f32 {
        let (indices, values) = self.row(row);
        indices.binary_search(&(column as u32)).map_or(0.0, |at| values[at])
    }
}
