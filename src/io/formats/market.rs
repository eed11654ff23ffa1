//! Matrix Market's coordinate format.

use std::path::Path;

use crate::compute::Job;
use crate::data::{Csr, Error, Result};
use crate::io::limits::Budget;
use crate::io::matrix::sorted_by_row;
use crate::io::text::Text;
use crate::{bail, ensure};

/// An entry as it is read, and again once it is in its row.
const ENTRY_COST: usize = 12 + 8;
const ENTRIES_BETWEEN_CHECKS: usize = 1 << 22;

/// What a file's rows are.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    Cells,
    Features,
}

struct Parser {
    /// As the file must have it.
    shape: [usize; 2],
    has_values: Option<bool>,
    announced: Option<usize>,
    entries: Vec<([u32; 2], f32)>,
}

/// Reads cells × features. The names are read first, so a false shape is refused at once.
pub fn read(job: &Job, path: &Path, rows: Rows, cells: usize, features: usize) -> Result<Csr> {
    let shape = if rows == Rows::Cells { [cells, features] } else { [features, cells] };
    let mut parser = Parser { shape, has_values: None, announced: None, entries: Vec::new() };
    Text::open(job, path)?.lines(|line, budget| parser.line(line, budget))?;
    let (found, file) = (parser.entries.len(), path.display());
    let announced = parser
        .announced
        .ok_or_else(|| Error::Format(format!("{file} is cut off before its size line")))?;
    ensure!(
        found == announced,
        Format,
        "{file} is cut off: it has {found} of its {announced} entries"
    );
    job.progress("reading counts", found, announced)?;
    let cell = usize::from(rows == Rows::Features);
    let entry = |&(place, value): &([u32; 2], f32)| (place[cell] as usize, place[1 - cell], value);
    sorted_by_row(job, (cells, features), || parser.entries.iter().map(entry))
}

impl Parser {
    fn line(&mut self, line: &str, budget: &Budget) -> Result<()> {
        match (self.has_values, self.announced) {
            (None, _) => self.has_values = Some(banner(line)?),
            _ if line.starts_with('%') => {}
            (_, None) => self.announced = Some(self.size(line, budget)?),
            (Some(has_values), Some(announced)) => {
                let read = self.entries.len();
                ensure!(
                    read < announced,
                    Format,
                    "is past the {announced} entries that the file announces"
                );
                if read.is_multiple_of(ENTRIES_BETWEEN_CHECKS) {
                    budget.job.progress("reading counts", read, announced)?;
                }
                let Some(entry) = self.entry(line, has_values) else {
                    bail!(
                        Format,
                        "is not a row (1 to {}), a column (1 to {}) and a value",
                        self.shape[0],
                        self.shape[1]
                    );
                };
                self.entries.push(entry);
            }
        }
        Ok(())
    }

    fn size(&mut self, line: &str, budget: &Budget) -> Result<usize> {
        let numbers: Option<Vec<usize>> =
            line.split_whitespace().map(|word| word.parse().ok()).collect();
        let Some(&[rows, columns, entries]) = numbers.as_deref() else {
            bail!(Format, "is not the numbers of rows, columns and entries");
        };
        let hint = if [columns, rows] == self.shape { "; it looks transposed" } else { "" };
        ensure!(
            [rows, columns] == self.shape,
            Format,
            "gives a shape of {rows} × {columns}, but the files beside it name {} × {}{hint}",
            self.shape[0],
            self.shape[1]
        );
        budget.hold(entries, ENTRY_COST)?;
        self.entries.reserve_exact(entries);
        Ok(entries)
    }

    fn entry(&self, line: &str, has_values: bool) -> Option<([u32; 2], f32)> {
        let mut words = line.split_ascii_whitespace();
        let mut index = |extent: usize| {
            words.next()?.parse::<u32>().ok()?.checked_sub(1).filter(|&at| (at as usize) < extent)
        };
        let place = [index(self.shape[0])?, index(self.shape[1])?];
        // Through f64, so that the bits are those of the same table stored as doubles.
        let value = if has_values { words.next()?.parse::<f64>().ok()? as f32 } else { 1.0 };
        words.next().is_none().then_some((place, value))
    }
}

/// Whether entries have values, as opposed to a pattern alone.
fn banner(line: &str) -> Result<bool> {
    match line.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        ["%%matrixmarket", "matrix", "coordinate", "real" | "double" | "integer", "general"] => {
            Ok(true)
        }
        ["%%matrixmarket", "matrix", "coordinate", "pattern", "general"] => Ok(false),
        _ => bail!(
            Format,
            "is not \"%%MatrixMarket matrix coordinate real general\", or its integer or pattern form"
        ),
    }
}
