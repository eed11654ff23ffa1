//! One entry of a result as a file of its own.

use std::path::Path;

use super::{atomic, fasta, write_table};
use crate::bail;
use crate::data::{Entry, Result, Results};

/// Writes a table as tab-separated text, a simulated genome as FASTA, or a text as it is.
pub fn write(results: &Results, name: &str, path: &Path) -> Result<()> {
    match results.entry(name)? {
        Entry::Table(table) if name == "genome" => fasta::write(table, path),
        Entry::Table(table) => write_table(table, path),
        Entry::Text(text) => atomic::write(path, |out| out.write_all(text.as_bytes())),
        _ => bail!(Argument, "entry {name:?} is a matrix, which only an .h5ad file can hold"),
    }
}
