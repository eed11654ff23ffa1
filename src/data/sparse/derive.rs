//! Matrices made from other matrices.

use std::iter::once;

use ndarray::Array2;

use super::parts::{PART, each, pieces, row_runs};
use super::{Csr, masked, tidy};
use crate::data::blocks;

/// Writes a row's distinct columns and their values, and gives their number.
type Fill<'a> = dyn Fn(usize, &mut [u32], &mut [f32]) -> usize + Sync + 'a;

fn starts_of(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    once(0).chain(ends).collect()
}

impl Csr {
    /// `room` is the most entries that each row can have.
    fn assemble(columns: usize, room: impl Iterator<Item = usize>, fill: &Fill) -> Self {
        let places = starts_of(room);
        let (runs, rows) = (row_runs(&places), places.len() - 1);
        let (mut indices, mut values) = (vec![0; places[rows]], vec![0.0; places[rows]]);
        let mut lengths = vec![0; rows];
        let sizes = || runs.iter().map(|rows| places[rows.end] - places[rows.start]);
        let entries = pieces(&mut indices, sizes()).into_iter().zip(pieces(&mut values, sizes()));
        let parts = runs.iter().zip(pieces(&mut lengths, runs.iter().map(|rows| rows.len())));
        each(parts.zip(entries).collect(), &|((rows, lengths), (indices, values))| {
            let mut used = 0;
            for (row, length) in rows.clone().zip(lengths) {
                let own = used..used + places[row + 1] - places[row];
                let (indices, values) = (&mut indices[own.clone()], &mut values[own]);
                let count = fill(row, indices, values);
                *length = tidy(&mut indices[..count], &mut values[..count]);
                used += *length;
            }
        });
        let starts = starts_of(lengths.into_iter());
        for rows in runs.into_iter().filter(|rows| starts[rows.start] < places[rows.start]) {
            let (from, to) = (places[rows.start], starts[rows.start]);
            indices.copy_within(from..from + starts[rows.end] - to, to);
            values.copy_within(from..from + starts[rows.end] - to, to);
        }
        indices.truncate(starts[rows]);
        values.truncate(starts[rows]);
        let mut matrix = Self::canonical(columns, starts, indices, values);
        matrix.shrink_to_fit();
        matrix
    }

    /// `make` gives the matrix of a run of rows.
    pub(super) fn from_runs(
        rows: usize,
        columns: usize,
        make: &(dyn Fn(&[usize]) -> Self + Sync),
    ) -> Self {
        const RUNS: usize = 64;
        // Few enough for one wave to reuse the memory of the last.
        const ROWS_A_RUN: usize = 32;
        let mut matrix = Self::new(columns);
        for wave in blocks(rows, RUNS * rows.div_ceil(RUNS).clamp(1, ROWS_A_RUN)) {
            let runs = wave.chunks(wave.len().div_ceil(RUNS));
            let mut parts = vec![Self::new(columns); runs.len()];
            each(runs.zip(&mut parts).collect(), &|(run, part)| *part = make(run));
            let entries = parts.iter().map(Self::nnz).sum();
            matrix.indices.reserve(entries);
            matrix.values.reserve(entries);
            parts.iter().for_each(|part| matrix.append(part));
        }
        matrix.shrink_to_fit();
        matrix
    }

    fn lengths(&self) -> impl Iterator<Item = usize> {
        self.starts.windows(2).map(|row| row[1] - row[0])
    }

    /// Applies `change(row, column, value)` to the stored entries; zeros that result are dropped.
    pub fn map(&self, change: impl Fn(usize, usize, f32) -> f32 + Sync) -> Self {
        self.map_rows(&Vec::from_iter(0..self.nrows()), change)
    }

    /// As `map`, of these rows alone. `change` hears each row's own position, not its new one.
    pub fn map_rows(
        &self,
        rows: &[usize],
        change: impl Fn(usize, usize, f32) -> f32 + Sync,
    ) -> Self {
        let room = rows.iter().map(|&row| self.row(row).0.len());
        Self::assemble(self.columns, room, &|at, indices, values| {
            let row = rows[at];
            let (columns, old) = self.row(row);
            indices.copy_from_slice(columns);
            for (new, (&column, &value)) in values.iter_mut().zip(columns.iter().zip(old)) {
                *new = change(row, column as usize, value);
            }
            columns.len()
        })
    }

    /// Lets `change` rewrite the stored values where they lie, a run at a time.
    pub fn map_values(mut self, change: &(dyn Fn(&mut [f32]) + Sync)) -> Self {
        each(self.values.chunks_mut(PART).collect(), change);
        self.survey = Default::default();
        let has_zeros = self.for_rows(&|row| self.row(row).1.contains(&0.0)).contains(&true);
        if has_zeros { self.map(|_, _, value| value) } else { self }
    }

    pub fn scale_rows(&self, factors: &[f32]) -> Self {
        self.map(|row, _, value| value * factors[row])
    }

    /// Each row divided by its sum; an empty row stays empty.
    pub fn normalize_rows(&self) -> Self {
        let sums = self.row_sums();
        self.map(|row, _, value| (f64::from(value) / sums[row]) as f32)
    }

    pub fn add(&self, other: &Self) -> Self {
        assert_eq!((self.nrows(), self.columns), (other.nrows(), other.columns));
        let room = self.lengths().zip(other.lengths()).map(|(a, b)| self.columns.min(a + b));
        Self::assemble(self.columns, room, &|row, indices, values| {
            let ((left, left_values), (right, right_values)) = (self.row(row), other.row(row));
            let (mut i, mut j, mut count) = (0, 0, 0);
            // Which side leads is a coin toss, so the merge has no branch on it.
            while i < left.len() && j < right.len() {
                let takes = [left[i] <= right[j], right[j] <= left[i]];
                indices[count] = left[i].min(right[j]);
                values[count] =
                    masked(left_values[i], takes[0]) + masked(right_values[j], takes[1]);
                (i, j, count) = (i + usize::from(takes[0]), j + usize::from(takes[1]), count + 1);
            }
            for (rest, rest_values) in
                [(&left[i..], &left_values[i..]), (&right[j..], &right_values[j..])]
            {
                indices[count..][..rest.len()].copy_from_slice(rest);
                values[count..][..rest.len()].copy_from_slice(rest_values);
                count += rest.len();
            }
            count
        })
    }

    /// `spread` adds a row's values to a dense one, whose one place past the `columns` is dropped.
    pub fn from_spread(
        rows: usize,
        columns: usize,
        spread: &(dyn Fn(usize, &mut [f32]) + Sync),
    ) -> Self {
        Self::from_runs(rows, columns, &|run| {
            let (mut part, mut dense) = (Self::new(columns), vec![0.0; columns + 1]);
            let (mut indices, mut values) = (vec![0; columns], vec![0.0; columns]);
            for &row in run {
                spread(row, &mut dense);
                let mut count = 0;
                for (column, &value) in dense[..columns].iter().enumerate() {
                    (indices[count], values[count]) = (column as u32, value);
                    count += usize::from(value != 0.0);
                }
                dense.fill(0.0);
                part.push_canonical(&indices[..count], &values[..count]);
            }
            part
        })
    }

    fn push_canonical(&mut self, indices: &[u32], values: &[f32]) {
        self.indices.extend_from_slice(indices);
        self.values.extend_from_slice(values);
        self.starts.push(self.values.len());
    }

    pub fn transpose(&self) -> Self {
        let lengths =
            self.fold_columns(0..self.nrows(), vec![0; self.columns], |length, _| *length += 1);
        let (starts, bands) = (starts_of(lengths.into_iter()), self.column_bands());
        let (mut indices, mut values) = (vec![0; self.nnz()], vec![0.0; self.nnz()]);
        let sizes = || bands.iter().map(|band| starts[band.end] - starts[band.start]);
        let entries = pieces(&mut indices, sizes()).into_iter().zip(pieces(&mut values, sizes()));
        each(bands.iter().zip(entries).collect(), &|(band, (indices, values))| {
            let mut next: Vec<usize> =
                band.clone().map(|at| starts[at] - starts[band.start]).collect();
            for row in 0..self.nrows() {
                for (column, value) in self.entries_within(row, band.clone()) {
                    (indices[next[column]], values[next[column]]) = (row as u32, value);
                    next[column] += 1;
                }
            }
        });
        Self::canonical(self.nrows(), starts, indices, values)
    }

    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let room = rows.iter().map(|&row| self.row(row).0.len());
        Self::assemble(self.columns, room, &|at, indices, values| {
            indices.copy_from_slice(self.row(rows[at]).0);
            values.copy_from_slice(self.row(rows[at]).1);
            values.len()
        })
    }

    /// The columns that hold any entry, and the matrix of those alone.
    pub fn narrowed(&self) -> (Vec<usize>, Self) {
        let mut is_read = vec![false; self.columns];
        self.indices.iter().for_each(|&column| is_read[column as usize] = true);
        let columns = Vec::from_iter((0..self.columns).filter(|&column| is_read[column]));
        let narrow = self.select_columns(&columns);
        (columns, narrow)
    }

    /// The given distinct columns, in the given order.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        self.gather_columns(&columns.iter().copied().map(Some).collect::<Vec<_>>())
    }

    /// As `select_columns`, with an empty column for each `None`.
    pub fn gather_columns(&self, columns: &[Option<usize>]) -> Self {
        self.gather(&Vec::from_iter(0..self.nrows()), columns)
    }

    /// As `gather_columns`, for these rows alone.
    pub fn gather(&self, rows: &[usize], columns: &[Option<usize>]) -> Self {
        const DROPPED: u32 = u32::MAX;
        if columns.iter().copied().eq((0..self.columns).map(Some)) {
            return self.select_rows(rows);
        }
        let mut place = vec![DROPPED; self.columns];
        for (new, old) in (0..).zip(columns).filter_map(|(new, old)| Some((new, (*old)?))) {
            assert!(
                std::mem::replace(&mut place[old], new) == DROPPED,
                "column {old} is chosen twice"
            );
        }
        Self::from_runs(rows.len(), columns.len(), &|run| {
            let mut part = Self::new(columns.len());
            // One spare place takes the entries that are dropped, so the loop has no branch.
            let (mut indices, mut values) =
                (vec![0; columns.len() + 1], vec![0.0; columns.len() + 1]);
            for &at in run {
                let mut count = 0;
                for (column, value) in self.entries(rows[at]) {
                    (indices[count], values[count]) = (place[column], value);
                    count += usize::from(place[column] != DROPPED);
                }
                count = tidy(&mut indices[..count], &mut values[..count]);
                part.push_canonical(&indices[..count], &values[..count]);
            }
            part
        })
    }

    pub fn to_dense(&self) -> Array2<f32> {
        let mut dense = vec![0.0; self.nrows() * self.columns];
        self.fill_rows(&mut dense, self.columns, &|row, out| {
            self.entries(row).for_each(|(column, value)| out[column] = value);
        });
        Array2::from_shape_vec((self.nrows(), self.columns), dense).expect("rows × columns values")
    }
}
