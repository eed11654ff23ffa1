//! Links of peaks to genes, and motifs.

#[path = "../common/mod.rs"]
mod common;
mod gene_peaks;
mod links;
mod motif_files;
mod prior;
mod scan;

use std::collections::BTreeSet;

use omikin::data::Table;

fn pairs(table: &Table) -> BTreeSet<(String, String)> {
    table.texts("gene").unwrap().into_iter().zip(table.texts("peak").unwrap()).collect()
}

fn rows_where(table: &Table, flag: &str) -> Table {
    let flags = table.flags(flag).unwrap();
    table.select(&Vec::from_iter((0..flags.len()).filter(|&row| flags[row])))
}

fn share(flags: impl IntoIterator<Item = bool>) -> f64 {
    omikin::prep::stats::mean(&Vec::from_iter(flags.into_iter().map(u8::from)))
}
