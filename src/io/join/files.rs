//! The files of one sample, joined by barcode: a 10x multiome and a velocyto loom, say.

use std::sync::Arc;

use super::{genes, likeness};
use crate::compute::Job;
use crate::data::names::examples;
use crate::data::{Dataset, Error, Origin, Result, Source, layer};
use crate::ensure;
use crate::io::barcodes::{self, Side};
use crate::io::combine::{Rows, absorb, add_columns, gather_columns, gather_rows};
use crate::prep::likeness::are_different_cells;

/// Keeps the cells that every file has. Each part comes with what to call it in a message.
///
/// Names, genes and `X` are those of the first file with RNA and no splicing, if there is one, so
/// the order of a 10x file and its loom does not matter.
pub fn join_files(job: &Job, mut parts: Vec<(String, Dataset)>) -> Result<Dataset> {
    parts.sort_by_key(|(_, part)| (part.rna.features.is_empty(), part.has_splicing()));
    let mut parts = parts.into_iter();
    let (label, first) =
        parts.next().ok_or_else(|| Error::Argument("no input file is given".into()))?;
    let pair = |(other_label, other): &(String, Dataset)| {
        barcodes::pair(job, Side::new(&label, &first.cells), Side::new(other_label, &other.cells))
    };
    let rows: Vec<_> = parts.as_slice().iter().map(pair).collect::<Result<_>>()?;
    let is_in_all = |&cell: &usize| rows.iter().all(|rows| rows[cell].is_some());
    let kept: Vec<usize> = (0..first.cells.len()).filter(is_in_all).collect();
    ensure!(!kept.is_empty(), Data, "no cell of {label} is in all of the other files");
    let mut joined = if kept.len() < first.cells.len() { narrowed(first, &kept) } else { first };
    for ((other_label, other), rows) in parts.zip(rows) {
        let rows = Vec::from_iter(kept.iter().map(|&cell| rows[cell]));
        let layers = other.rna.layers.values().chain(other.atac.layers.values());
        job.require_memory(layers.map(|it| 16.0 * it.nnz() as f64).sum(), "joining the files")?;
        if !joined.rna.features.is_empty() && !other.rna.features.is_empty() {
            add_rna(job, (&label, &mut joined), (&other_label, &other), &rows)?;
        }
        if joined.has_atac() && other.has_atac() {
            job.warn(format!(
                "the peaks of {other_label} are not used, as an earlier file has peaks"
            ));
        }
        absorb(&mut joined, &other, &rows, "joined")?;
    }
    Ok(joined)
}

/// Some cells of a dataset that is still as it was read, which stays tied to its file.
fn narrowed(dataset: Dataset, cells: &[usize]) -> Dataset {
    let as_read = dataset.select_cells(cells);
    let source = dataset.origin.source.map(|source| {
        let (rows, as_read) = (Some(cells.to_vec()), as_read.clone());
        Arc::new(Source { rows, as_read, ..Arc::unwrap_or_clone(source) })
    });
    Dataset { origin: Origin { source, ..dataset.origin }, ..as_read }
}

/// Adds the RNA layers that `joined` lacks. `rows` gives each of its cells' row in `other`.
pub fn add_rna(
    job: &Job,
    (label, joined): (&str, &mut Dataset),
    (other_label, other): (&str, &Dataset),
    rows: &Rows,
) -> Result<()> {
    let mut alignment = genes::align((label, &joined.rna), (other_label, &other.rna))?;
    if let Some((own, theirs)) = likeness::main_layer(joined).zip(likeness::main_layer(other)) {
        let theirs = gather_rows(theirs, rows);
        likeness::settle_repeats(&mut alignment, own, &theirs);
        ensure!(
            !are_different_cells(own, &gather_columns(&theirs, &alignment.places)),
            Data,
            "{label} and {other_label} share barcodes but not cells: a barcode's counts in one are \
             no more like its own in the other than like any cell's. Are they of different samples?"
        );
    }
    let places = alignment.places;
    let mut is_found =
        [Vec::from_iter(places.iter().map(Option::is_some)), vec![false; other.rna.features.len()]];
    places.iter().flatten().for_each(|&at| is_found[1][at] = true);
    let sides = [
        (&joined.rna, label, other_label, "get no counts from it"),
        (&other.rna, other_label, label, "are left out"),
    ];
    for ((genes, label, other_label, fate), is_found) in sides.into_iter().zip(is_found) {
        let absent = genes.features.iter().zip(is_found).filter(|(_, is_found)| !is_found);
        let absent: Vec<_> = absent.map(|(gene, _)| gene).collect();
        if !absent.is_empty() {
            let (count, names) = (absent.len(), examples(absent, 3));
            job.warn(format!(
                "{count} genes of {label} are not in {other_label}, and {fate}: {names}"
            ));
        }
    }
    for (name, matrix) in &other.rna.layers {
        job.check()?;
        if !joined.rna.layers.contains_key(name) {
            joined
                .rna
                .layers
                .insert(name.clone(), gather_columns(&gather_rows(matrix, rows), &places));
        } else if name != layer::X || !other.has_splicing() {
            job.warn(format!(
                "the layer {name:?} of {other_label} is not used, as {label} has one"
            ));
        }
    }
    add_columns(&mut joined.rna.columns, &other.rna.columns, &places, "joined")
}
