//! Puts the cells that were set aside back into a result, so that it has every input cell.

use std::sync::Arc;

use ndarray::Array2;

use super::tables::joined;
use crate::cells::KEPT;
use crate::data::{Column, Csr, Dense, Entry, Result, Results, Table};

/// The row of the `table` at each of the `places`, with blanks where there is none.
pub fn with_blanks(table: &Table, places: &[Option<usize>]) -> Result<Table> {
    fn pick<T: Clone>(values: &[T], places: &[Option<usize>], blank: T) -> Vec<T> {
        places.iter().map(|place| place.map_or(&blank, |at| &values[at]).clone()).collect()
    }
    let mut all = Table::new();
    for (name, column) in table.iter() {
        let column = match column {
            Column::Number(values) => pick(values, places, f64::NAN).into(),
            Column::Integer(values) => pick(values, places, 0).into(),
            Column::Flag(values) => pick(values, places, false).into(),
            Column::Text(values) => pick(values, places, String::new()).into(),
        };
        all.insert(name, column)?;
    }
    Ok(all)
}

fn table(table: &Table, names: &[String], status: &[&str], kept: &[usize]) -> Result<Table> {
    let places = Vec::from_iter((0..names.len()).map(|cell| kept.binary_search(&cell).ok()));
    let all = Table::new().with("cell", names.to_vec()).with("status", status.to_vec());
    let mut all = joined(all, &with_blanks(table, &places)?)?;
    if let Ok(known) = table.numbers("direction_confidence") {
        let confidence = places.iter().map(|place| place.map_or(0.0, |at| known[at]));
        all.insert("direction_confidence", Vec::from_iter(confidence).into())?;
    }
    Ok(all)
}

/// Zeros, since one NaN makes scVelo drop a whole gene.
fn dense(values: Dense, count: usize, kept: Arc<[usize]>) -> Entry {
    let shape = (count, values.shape().1);
    Entry::deferred(shape, move || {
        let mut all = Array2::zeros(shape);
        kept.iter()
            .zip(values.values()?.outer_iter())
            .for_each(|(&at, row)| all.row_mut(at).assign(&row));
        Ok(all)
    })
}

/// With `loops`, a cell that was set aside leads to itself, so that no row is empty.
fn graph(graph: &Csr, count: usize, kept: &[usize], loops: bool) -> Csr {
    let row = |cell: usize| match kept.binary_search(&cell) {
        Ok(row) => graph.entries(row).map(|(other, weight)| (kept[other] as u32, weight)).collect(),
        Err(_) => vec![(cell as u32, f32::from(loops))],
    };
    Csr::from_rows(count, (0..count).map(row))
}

/// `results` have a row for each cell whose `status` is that it was kept.
pub fn to_all_cells(results: Results, names: &[String], status: &[&str]) -> Result<Results> {
    let kept: Arc<[usize]> = (0..names.len()).filter(|&cell| status[cell] == KEPT).collect();
    let mut all = Results::new();
    for (name, entry) in results.iter() {
        let entry = match entry {
            Entry::Table(cells) if name == "cells" => table(cells, names, status, &kept)?.into(),
            _ if kept.len() == names.len() => entry.clone(),
            Entry::Dense(values) => dense(values.clone(), names.len(), Arc::clone(&kept)),
            Entry::Sparse(edges) => {
                let loops = matches!(name, "graphs/transitions" | "graphs/distances");
                graph(edges, names.len(), &kept, loops).into()
            }
            other => other.clone(),
        };
        all.insert(name, entry);
    }
    Ok(all)
}
