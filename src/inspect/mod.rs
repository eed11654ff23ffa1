//! What a dataset holds, what the methods would take from it, and which of them can run.

use std::collections::HashSet;

use crate::compute::Job;
use crate::data::{Column, Csr, Dataset, Omic, Options, Result, Results, Table, layer};
use crate::prep::scale::{self, Stored};
use crate::prep::stats::median;

mod methods;

/// The tables `dataset`, `layers`, `columns`, `extras`, `inputs` and `methods`.
pub fn inspect(job: &Job, dataset: &Dataset, options: &Options) -> Result<Results> {
    let (inputs, methods) = methods::survey(job, dataset, options)?;
    Ok(Results::new()
        .with("dataset", overview(dataset))
        .with("layers", layers(job, dataset)?)
        .with("columns", columns(dataset))
        .with("extras", extras(dataset))
        .with("inputs", inputs)
        .with("methods", methods))
}

/// Three decimals are enough to read.
fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

/// A table of text, from its rows.
fn text_table<const N: usize>(names: [&str; N], rows: &[[String; N]]) -> Table {
    let column = |at: usize| rows.iter().map(|row| row[at].clone()).collect::<Vec<_>>();
    (0..N).fold(Table::new(), |table, at| table.with(names[at], column(at)))
}

fn overview(dataset: &Dataset) -> Table {
    let layers = &dataset.rna.layers;
    let splicing = layers.get(layer::SPLICED).zip(layers.get(layer::UNSPLICED));
    let share = splicing
        .map_or(f64::NAN, |(spliced, unspliced)| scale::unspliced_share(spliced, unspliced));
    let is_assayed =
        |&cell: &usize| dataset.atac.layers.values().any(|peaks| !peaks.row(cell).0.is_empty());
    Table::new()
        .with("cells", vec![dataset.cells.len()])
        .with("genes", vec![dataset.rna.features.len()])
        .with("peaks", vec![dataset.atac.features.len()])
        .with("cells_with_atac", vec![(0..dataset.cells.len()).filter(is_assayed).count()])
        .with("unspliced_share", vec![rounded(share)])
}

fn kind_of_values(matrix: &Csr) -> &'static str {
    if matrix.nnz() == 0 {
        "all zero"
    } else if matrix.values().iter().any(|value| !value.is_finite()) {
        "some not finite"
    } else {
        Stored::of(matrix).describe()
    }
}

fn layers(job: &Job, dataset: &Dataset) -> Result<Table> {
    let (mut labels, mut entries, mut totals) = (Vec::new(), Vec::new(), Vec::new());
    for omic in [Omic::Rna, Omic::Atac] {
        for (name, matrix) in &dataset.modality(omic).layers {
            job.check()?;
            labels.push([omic.name().into(), name.clone(), kind_of_values(matrix).into()]);
            entries.push(matrix.nnz());
            totals.push(rounded(median(&matrix.row_sums())));
        }
    }
    Ok(text_table(["modality", "layer", "values"], &labels)
        .with("entries", entries)
        .with("median_per_cell", totals))
}

fn columns(dataset: &Dataset) -> Table {
    let (mut labels, mut distinct, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for (of, table) in [
        ("cells", &dataset.cell_columns),
        ("genes", &dataset.rna.columns),
        ("peaks", &dataset.atac.columns),
    ] {
        for (name, column) in table.iter() {
            let kind = match column {
                Column::Number(_) => "number",
                Column::Integer(_) => "integer",
                Column::Flag(_) => "flag",
                Column::Text(_) => "text",
            };
            let texts = column.texts();
            let present = || texts.iter().filter(|text| !text.is_empty());
            labels.push([
                of.into(),
                name.into(),
                kind.into(),
                present().next().map_or_else(String::new, |first| first.chars().take(30).collect()),
            ]);
            distinct.push(present().collect::<HashSet<_>>().len());
            missing.push(texts.len() - present().count());
        }
    }
    text_table(["of", "column", "type", "first"], &labels)
        .with("distinct", distinct)
        .with("missing", missing)
}

fn extras(dataset: &Dataset) -> Table {
    let row = |kind: &str, name: &String, size: usize, unit: &str| {
        [kind.into(), name.clone(), format!("{size} {unit}")]
    };
    let embeddings = dataset
        .embeddings
        .iter()
        .map(|(name, it)| row("embedding", name, it.ncols(), "dimensions"));
    let graphs = dataset.graphs.iter().map(|(name, it)| row("graph", name, it.nnz(), "edges"));
    let tables = dataset.tables.iter().map(|(name, it)| row("table", name, it.nrows(), "rows"));
    text_table(
        ["kind", "name", "size"],
        &embeddings.chain(graphs).chain(tables).collect::<Vec<_>>(),
    )
}
