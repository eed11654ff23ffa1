//! Matrices as HDF5 files store them: dense, or compressed by rows or by columns.

use rayon::prelude::*;

use super::hdf5::Node;
use crate::compute::Job;
use crate::data::{Csr, MAX_CELLS, Result};
use crate::ensure;

/// Whether a group is a sparse matrix of anndata, and then whether it is stored by columns.
pub fn by_columns(node: &Node) -> Option<bool> {
    match node.text_attribute("encoding-type").or(node.text_attribute("h5sparse_format"))? {
        "csr_matrix" | "csr" => Some(false),
        "csc_matrix" | "csc" => Some(true),
        _ => None,
    }
}

pub fn is_sparse(node: &Node) -> bool {
    node.is_group() && by_columns(node).is_some()
}

/// The rows and columns that a node claims; `None` if it is no matrix of numbers.
pub fn shape(node: &Node) -> Result<Option<(usize, usize)>> {
    if !is_sparse(node) {
        let shape = if node.holds_numbers()? { node.shape()? } else { Vec::new() };
        return Ok(<[usize; 2]>::try_from(shape).ok().map(Into::into));
    }
    let shape =
        node.integers_attribute("shape").or_else(|| node.integers_attribute("h5sparse_shape"));
    let Some(&[rows @ 0..=i64::MAX, columns @ 0..=i64::MAX]) = shape.as_deref() else {
        return Err(node.malformed("is a sparse matrix without a valid shape"));
    };
    ensure!(
        rows.max(columns) as usize <= MAX_CELLS,
        Limit,
        "{:?} in {} claims to be {rows} × {columns}, past the limit of {MAX_CELLS} a side",
        node.path(),
        node.budget().path.display()
    );
    Ok(Some((rows as usize, columns as usize)))
}

/// Reads a matrix that must have the `wanted` rows and columns.
pub fn read(node: &Node, wanted: (usize, usize)) -> Result<Csr> {
    let (rows, columns) =
        shape(node)?.ok_or_else(|| node.malformed("is not a matrix of numbers"))?;
    if (rows, columns) != wanted {
        let hint = if (columns, rows) == wanted { "; it looks transposed" } else { "" };
        let (named_rows, named_columns) = wanted;
        return Err(node.malformed(format!(
            "is {rows} × {columns}, but the file has names for {named_rows} × {named_columns}{hint}"
        )));
    }
    match by_columns(node).filter(|_| node.is_group()) {
        None => node.dense_as_sparse(),
        Some(false) => compressed(node, rows, columns),
        Some(true) => transposed(node, &compressed(node, columns, rows)?),
    }
}

/// The transpose of a matrix read from `node`.
pub fn transposed(node: &Node, matrix: &Csr) -> Result<Csr> {
    node.budget().hold(matrix.ncols(), 2 * size_of::<usize>())?;
    node.budget().job.require_memory(8.0 * matrix.nnz() as f64, "transposing a layer")?;
    let entries = || matrix.triplets().map(|(row, column, value)| (column, row as u32, value));
    sorted_by_row(node.budget().job, (matrix.ncols(), matrix.nrows()), entries)
}

/// A matrix from its (row, column, value) entries, by a counting sort that hears a cancel.
pub fn sorted_by_row<I: Iterator<Item = (usize, u32, f32)>>(
    job: &Job,
    (rows, columns): (usize, usize),
    entries: impl Fn() -> I,
) -> Result<Csr> {
    let mut starts = vec![0; rows + 1];
    entries().try_for_each(|(row, ..)| job.check().map(|()| starts[row + 1] += 1))?;
    (0..rows).for_each(|row| starts[row + 1] += starts[row]);
    let (mut next, mut indices, mut values) =
        (starts.clone(), vec![0; starts[rows]], vec![0.0; starts[rows]]);
    entries().try_for_each(|(row, column, value)| {
        (indices[next[row]], values[next[row]]) = (column, value);
        next[row] += 1;
        job.check()
    })?;
    Ok(Csr::from_parts(columns, starts, indices, values))
}

/// A group's `indptr`, checked against its other parts.
pub fn starts(group: &Node, rows: usize) -> Result<Vec<usize>> {
    let [starts, indices, values] = ["indptr", "indices", "data"].map(|name| group.require(name));
    let (starts, stored) = (starts?, values?.shape()?);
    if starts.shape()? != [rows + 1] || indices?.shape()? != stored {
        return Err(
            group.malformed("has indptr, indices and data whose lengths do not fit its shape")
        );
    }
    let starts: Vec<usize> = starts.integers()?.into_iter().map(|start| start as usize).collect();
    if starts[0] != 0 || !starts.is_sorted() || starts[rows] > stored.first().copied().unwrap_or(0)
    {
        return Err(
            group.malformed("has an indptr that does not rise from 0 to its number of entries")
        );
    }
    Ok(starts)
}

/// The first `entries` of a group's `indices`, which must be under `columns`.
pub fn indices(group: &Node, entries: usize, columns: usize) -> Result<Vec<u32>> {
    let mut indices = group.require("indices")?.indices()?;
    indices.truncate(entries);
    if indices.len() < entries || indices.par_iter().any(|&at| at as usize >= columns) {
        return Err(group.malformed(format!("has an index outside 0 to {}", columns.max(1) - 1)));
    }
    Ok(indices)
}

/// Reads a group's `indptr`, `indices` and `data` as compressed rows.
pub fn compressed(group: &Node, rows: usize, columns: usize) -> Result<Csr> {
    let (starts, values) = (starts(group, rows)?, group.require("data")?);
    let entries = starts[rows];
    let (indices, values) = rayon::join(|| indices(group, entries, columns), || values.floats());
    let (indices, mut values) = (indices?, values?);
    values.truncate(entries);
    Ok(Csr::from_parts(columns, starts, indices, values))
}
