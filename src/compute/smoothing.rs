//! The ops that turn counts into what velocity trains on.

use half::f16;
use ndarray::{Array1, Array2};

use super::{Buffer, Tensor};
use crate::data::{Csr, Result, RowView};

pub trait Smoothing {
    /// Adds `groups · counts` to the rows of `out` from `first` on. A value depends on its own
    /// group and gene alone.
    fn pool(&self, groups: &Csr, counts: Scattered, first: usize, out: &mut Tensor) -> Result<()>;

    /// Of the columns of `values`, with a weight on each row. `own` is shaped like `values`.
    fn summarise(&self, values: &Tensor, own: Option<&Tensor>, weights: &[f32]) -> Result<Summary>;

    /// `out[top + i, left + j] = (x[i, j] − shift[j]) · factor[j]`. `scaling` is the two as rows.
    fn store_half(
        &self,
        x: &Tensor,
        scaling: &Tensor,
        top_left: [usize; 2],
        out: &mut Buffer<f16>,
    ) -> Result<()>;
}

/// Cells × genes, read where they lie in a wider matrix.
#[derive(Clone, Copy)]
pub struct Scattered<'a> {
    pub counts: &'a RowView,
    /// Each gene's column there, all distinct.
    pub columns: &'a [Option<usize>],
    /// Samples × its columns; None if all are 1.
    pub factors: Option<&'a Array2<f32>>,
    /// Of each cell.
    pub samples: &'a [usize],
}

/// For each column, in f64.
#[derive(Clone)]
pub struct Summary {
    /// Σ weight · value.
    pub sums: Array1<f64>,
    /// Σ weight · value².
    pub squares: Array1<f64>,
    /// Σ weight · (own − value)², or 0 without `own`.
    pub misfits: Array1<f64>,
    /// The largest absolute value, whatever its weight.
    pub largest: Array1<f64>,
}

impl Summary {
    pub fn empty(width: usize) -> Self {
        let [sums, squares, misfits, largest] = [(); 4].map(|()| Array1::zeros(width));
        Self { sums, squares, misfits, largest }
    }

    /// Each column's mean and population variance, if the weights sum to `total`.
    pub fn moments(&self, total: f64) -> impl Iterator<Item = (f64, f64)> {
        self.sums.iter().zip(&self.squares).map(move |(sum, squares)| {
            (sum / total, (squares / total - (sum / total).powi(2)).max(0.0))
        })
    }

    /// Of the rows of both.
    pub fn join(mut self, other: &Self) -> Self {
        self.sums += &other.sums;
        self.squares += &other.squares;
        self.misfits += &other.misfits;
        self.largest.zip_mut_with(&other.largest, |own, &other| *own = own.max(other));
        self
    }
}
