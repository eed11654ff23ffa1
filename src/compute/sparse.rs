//! Sparse products on the CPU. Each output row is summed by one thread in a fixed order.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::prefetch::prefetch;
use crate::data::Csr;

/// A narrow product sums this many columns at a time, in registers.
const STRIP: usize = 16;

/// Adds `Σ weights[i] · dense[indices[i] · width + j]` to each `sums[j]`. Four rows a pass quarter
/// the traffic on the sums.
#[inline(always)]
fn add_rows(indices: &[u32], weights: &[f32], dense: &[f32], width: usize, sums: &mut [f32]) {
    let length = sums.len();
    let row = |index: u32| &dense[index as usize * width..][..length];
    let ((index_fours, last_indices), (weight_fours, last_weights)) =
        (indices.as_chunks::<4>(), weights.as_chunks::<4>());
    for (index, w) in index_fours.iter().zip(weight_fours) {
        let (a, b, c, d) = (row(index[0]), row(index[1]), row(index[2]), row(index[3]));
        for j in 0..length {
            sums[j] += (w[0] * a[j] + w[1] * b[j]) + (w[2] * c[j] + w[3] * d[j]);
        }
    }
    for (&index, weight) in last_indices.iter().zip(last_weights) {
        sums.iter_mut().zip(row(index)).for_each(|(sum, value)| *sum += weight * value);
    }
}

/// `out = Σ weights[i] · dense[indices[i]]`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
pub(super) fn weighted_rows(indices: &[u32], weights: &[f32], dense: &[f32], out: &mut [f32]) {
    let width = out.len();
    if !(STRIP..=4 * STRIP).contains(&width) {
        out.fill(0.0);
        return add_rows(indices, weights, dense, width, out);
    }
    for first in (0..width).step_by(STRIP).map(|first| first.min(width - STRIP)) {
        let mut sums = [0.0; STRIP];
        add_rows(indices, weights, &dense[first..], width, &mut sums);
        out[first..][..STRIP].copy_from_slice(&sums);
    }
}

/// Calls `fill` on each row of `values`, with at least `least` rows in a thread's task.
pub(super) fn each_row(
    values: &mut [f32],
    width: usize,
    least: usize,
    fill: &(dyn Fn(usize, &mut [f32]) + Sync),
) {
    let rows = values.par_chunks_mut(width.max(1)).enumerate();
    rows.with_min_len(least).for_each(|(index, row)| fill(index, row));
}

fn by_rows(rows: usize, width: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Array2<f32> {
    let mut out = vec![0.0; rows * width];
    each_row(&mut out, width, 32, &fill);
    Array2::from_shape_vec((rows, width), out).expect("rows × width values")
}

/// `sparse · dense`.
pub fn times_dense(sparse: &Csr, dense: ArrayView2<f32>) -> Array2<f32> {
    assert_eq!(sparse.ncols(), dense.nrows(), "shapes of a product");
    let dense = dense.as_standard_layout();
    let values = dense.as_slice().expect("standard layout");
    by_rows(sparse.nrows(), dense.ncols(), |row, out| {
        let (indices, weights) = sparse.row(row);
        weighted_rows(indices, weights, values, out);
    })
}

/// `left · right` as a dense matrix, as when counts are smoothed over a graph.
pub fn times_sparse(left: &Csr, right: &Csr) -> Array2<f32> {
    assert_eq!(left.ncols(), right.nrows(), "shapes of a product");
    by_rows(left.nrows(), right.ncols(), |row, out| {
        let mut upcoming = left.entries(row).skip(1);
        for (inner, weight) in left.entries(row) {
            if let Some((columns, values)) = upcoming.next().map(|next| right.row(next.0)) {
                prefetch(columns.as_ptr(), 64);
                prefetch(values.as_ptr(), 64);
            }
            right.entries(inner).for_each(|(column, value)| out[column] += weight * value);
        }
    })
}

/// `left · right`, kept sparse, as when peaks are summed into genes.
pub fn sparse_product(left: &Csr, right: &Csr) -> Csr {
    assert_eq!(left.ncols(), right.nrows(), "shapes of a product");
    let terms = |row| {
        left.entries(row).flat_map(|(inner, weight)| {
            right.entries(inner).map(move |(column, value)| (column as u32, weight * value))
        })
    };
    Csr::from_rows(right.ncols(), (0..left.nrows()).map(terms))
}
