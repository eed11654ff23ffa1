//! A table with a row per cell, matched to the dataset by barcode.

use std::collections::HashSet;
use std::path::Path;

use super::sheet::{LEADING_LINES, Row, Shape, Sheet};
use super::typed;
use crate::compute::Job;
use crate::data::names::examples;
use crate::data::{Dataset, Result};
use crate::io::barcodes::{self, Side, bases, with_sample};
use crate::{bail, ensure};

/// Adds the table's columns to the cells'. A cell that it lacks gets missing values.
pub fn attach(job: &Job, dataset: &mut Dataset, path: &Path) -> Result<()> {
    let sheet = Sheet::read(job, path, Shape::Table)?;
    let known: HashSet<&str> = dataset.cells.iter().map(|cell| bases(cell)).collect();
    let key = key_column(job, &sheet, dataset, &known)?;
    let first_cell =
        sheet.rows.iter().position(|row| known.contains(bases(row.field(key)))).unwrap_or(0);
    let (Row { fields: names, .. }, body) = header(&sheet, key, first_cell)?;
    let rows = matching_rows(job, dataset, &sheet, &names, key, body)?;
    for row in rows.iter().flatten() {
        if row.fields.iter().skip(names.len()).any(|field| !field.is_empty()) {
            return Err(sheet.fault(
                row,
                "has more fields than the header; quote any value that holds the delimiter",
            ));
        }
    }
    let mut columns = dataset.cell_columns.clone();
    let named =
        names.iter().enumerate().filter(|&(column, name)| column != key && !name.is_empty());
    ensure!(
        named.clone().next().is_some(),
        Data,
        "{} has no column beside its barcodes",
        path.display()
    );
    let mut seen = HashSet::new();
    for (column, name) in named {
        ensure!(seen.insert(name), Data, "{} has two columns named {name:?}", path.display());
        job.require_memory(seen.len() as f64 * rows.len() as f64 * 32.0, "the cell table")?;
        job.check()?;
        let texts: Vec<&str> =
            rows.iter().map(|row| row.map_or("", |row| row.field(column))).collect();
        let (values, style) = typed::column(&texts, sheet.delimiter);
        if let Some([first, second]) = typed::look_alikes(&values) {
            job.warn(format!(
                "{first:?} and {second:?} are different labels in the column {name:?} of {}",
                path.display()
            ));
        }
        columns.insert_styled(name, values, style)?;
    }
    dataset.cell_columns = columns;
    Ok(())
}

/// The column that names the most cells.
fn key_column(job: &Job, sheet: &Sheet, dataset: &Dataset, known: &HashSet<&str>) -> Result<usize> {
    let mut found: Vec<HashSet<&str>> = Vec::new();
    for row in &sheet.rows {
        job.check()?;
        found.resize(found.len().max(row.fields.len()), HashSet::new());
        for (found, field) in found.iter_mut().zip(&row.fields) {
            found.extend(known.get(bases(field)));
        }
    }
    match (0..found.len())
        .rev()
        .max_by_key(|&column| found[column].len())
        .filter(|&column| !found[column].is_empty())
    {
        Some(column) => Ok(column),
        None => bail!(
            Data,
            "no column of {} names a cell of the data: its rows begin with {}; the cells are {}",
            sheet.path.display(),
            examples(sheet.rows.iter().map(|row| row.field(0)), 4),
            examples(&dataset.cells, 3)
        ),
    }
}

/// The header and the rows below it. It is the fullest row above the first known cell and, among
/// equals, the first that names the barcodes.
fn header(sheet: &Sheet, key: usize, first_cell: usize) -> Result<(Row, &[Row])> {
    let body = if key == 0 { &sheet.rows[first_cell..] } else { &[] };
    let above = sheet.rows[..first_cell.min(LEADING_LINES)].iter().map(|row| row.heading(body));
    let rank = |(_, row): &(usize, Row)| {
        let names_barcodes =
            row.field(key).is_empty() || row.find("barcode barcodes cell cell_id") == Some(key);
        (row.filled() - usize::from(!row.field(key).is_empty()), names_barcodes)
    };
    let (at, header) = above.enumerate().rev().max_by_key(rank).ok_or_else(|| {
        sheet.fault(&sheet.rows[0], "holds a cell, where the names of the columns belong")
    })?;
    Ok((header, &sheet.rows[at + 1..]))
}

/// Each cell's row. Where both sides have a column `sample`, that tells equal barcodes apart.
fn matching_rows<'a>(
    job: &Job,
    dataset: &Dataset,
    sheet: &Sheet,
    names: &[String],
    key: usize,
    body: &'a [Row],
) -> Result<Vec<Option<&'a Row>>> {
    let (mut cells, mut keys) = (
        dataset.cells.clone(),
        body.iter().map(|row| row.field(key).to_owned()).collect::<Vec<_>>(),
    );
    let sample = names.iter().position(|name| name.eq_ignore_ascii_case("sample"));
    if let (Some(sample), Ok(own)) = (sample, dataset.cell_columns.texts("sample")) {
        let own_names: HashSet<&str> = own.iter().map(String::as_str).collect();
        let has_cell = |cells: &HashSet<&String>| keys.iter().any(|key| cells.contains(key));
        if body.iter().any(|row| own_names.contains(row.field(sample)))
            && !has_cell(&cells.iter().collect())
        {
            cells = own
                .iter()
                .zip(&cells)
                .map(|(sample, cell)| with_sample(sample, bases(cell)))
                .collect();
            keys = body
                .iter()
                .map(|row| with_sample(row.field(sample), bases(row.field(key))))
                .collect();
        }
    }
    let label = sheet.path.display().to_string();
    let rows = barcodes::pair(job, Side::new("the data", &cells), Side::new(&label, &keys))?;
    Ok(rows.into_iter().map(|row| row.map(|row| &body[row])).collect())
}
