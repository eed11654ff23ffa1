//! Delimited text, as spreadsheets, R and pandas save it. All lists and tables are read here.

use std::path::{Path, PathBuf};

use crate::compute::Job;
use crate::data::{Error, Result};
use crate::ensure;
use crate::io::limits::{Budget, TEXT_OVERHEAD};
use crate::io::text::Text;
use crate::io::tsv::FORMULA_STARTS;

/// How many lines decide the delimiter, and may come before a header.
pub const LEADING_LINES: usize = 50;

#[derive(Clone)]
pub struct Row {
    pub line: usize,
    pub fields: Vec<String>,
}

impl Row {
    /// Empty past the row's end.
    pub fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", String::as_str)
    }

    pub fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }

    /// The column of the first of the words in `names` that this row holds, in any case and spacing.
    pub fn find(&self, names: &str) -> Option<usize> {
        let key = |field: &String| {
            field.trim_start_matches('#').trim().to_lowercase().replace([' ', '.', '-'], "_")
        };
        let keys: Vec<String> = self.fields.iter().map(key).collect();
        names.split(' ').find_map(|name| keys.iter().position(|key| key == name))
    }

    /// This row as the header of `body`. R's `write.table` gives the row names no heading.
    pub fn heading(&self, body: &[Self]) -> Self {
        let (mut header, width) = (self.clone(), self.fields.len());
        let are_wider = body.iter().all(|row| row.fields.len() == width + 1);
        if are_wider && body.iter().any(|row| !row.field(width).is_empty()) {
            header.fields.insert(0, String::new());
        }
        header
    }
}

/// The rows of a file that are not empty.
pub struct Sheet {
    pub path: PathBuf,
    pub delimiter: u8,
    pub rows: Vec<Row>,
}

/// Whether spaces may part a file's columns. In a list, a name may hold a space.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    List,
    Table,
}

impl Sheet {
    pub fn read(job: &Job, path: &Path, shape: Shape) -> Result<Self> {
        let (text, budget) = Text::open(job, path)?.whole()?;
        Self::parse(&text, &budget, shape)
    }

    pub fn parse(text: &str, budget: &Budget, shape: Shape) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let delimiter = delimiter(&text, shape);
        let text = unpadded(&text, delimiter);
        let mut rows = Vec::new();
        for record in records(&text, delimiter) {
            let record = record.map_err(|cause| budget.malformed(cause))?;
            budget.hold(record.len() + 2, TEXT_OVERHEAD)?;
            // The reader skips blank lines, and counts them into the next record.
            let (byte, line) = record.position().map_or((0, 0), |at| (at.byte(), at.line()));
            let line = line as usize
                + text.bytes().skip(byte as usize).take_while(|&it| it == b'\n').count();
            if record
                .iter()
                .next_back()
                .is_some_and(|last| last.contains('\n') && text.ends_with(last))
            {
                return Err(
                    budget.malformed(format!("line {line} opens a quote that never closes"))
                );
            }
            let fields = record.iter().filter(|field| delimiter != b' ' || !field.is_empty());
            let row = Row { line, fields: fields.map(cleaned).collect() };
            rows.extend((row.filled() > 0 && !is_wrapping(row.field(0))).then_some(row));
        }
        ensure!(!rows.is_empty(), Format, "{} is empty", budget.path.display());
        Ok(Self { path: budget.path.clone(), delimiter, rows })
    }

    /// The first of the leading rows in which `columns` finds what it wants, and the rows below.
    pub fn header<T>(&self, columns: impl Fn(&Row) -> Option<T>) -> Option<(T, Row, &[Row])> {
        (0..self.rows.len().min(LEADING_LINES)).find_map(|at| {
            let (header, body) =
                (self.rows[at].heading(&self.rows[at + 1..]), &self.rows[at + 1..]);
            Some((columns(&header)?, header, body))
        })
    }

    pub fn fault(&self, row: &Row, fault: impl std::fmt::Display) -> Error {
        Error::Format(format!("cannot read {}: line {} {fault}", self.path.display(), row.line))
    }
}

/// Excel's hint at the delimiter, a remark, or the fence of a pasted block.
fn is_wrapping(field: &str) -> bool {
    field == "#" || ["sep=", "# ", "##", "```"].iter().any(|start| field.starts_with(start))
}

/// Without padding, and without the apostrophe that kept it from being a formula.
fn cleaned(field: &str) -> String {
    let field =
        field.trim_matches(|it: char| it.is_whitespace() || "\0\u{200B}\u{FEFF}".contains(it));
    let formula = field.strip_prefix('\'').map(str::trim_start);
    formula.filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(field).to_owned()
}

/// A quote opens a field only right after the delimiter.
fn unpadded(text: &str, delimiter: u8) -> String {
    text.replace(&format!("{} \"", delimiter as char), &format!("{}\"", delimiter as char))
}

fn records(text: &str, delimiter: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true);
    reader.from_reader(text.as_bytes()).into_records()
}

/// The delimiter with which most leading lines have several fields; with none, a tab.
fn delimiter(text: &str, shape: Shape) -> u8 {
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_wrapping(line));
    let lines: Vec<&str> = lines.map(|line| line.trim_matches(' ')).take(LEADING_LINES).collect();
    let parted = |&delimiter: &u8| {
        // The wrong delimiter cuts through quoted text.
        let is_sound = |fields: csv::StringRecord| {
            fields.len() > 1 && fields.iter().all(|field| field.matches('"').count() % 2 == 0)
        };
        let is_parted =
            |line: &&&str| records(&unpadded(line, delimiter), delimiter).flatten().any(is_sound);
        Some(lines.iter().filter(is_parted).count()).filter(|count| 2 * count >= lines.len())
    };
    let spaces_part =
        shape == Shape::Table || lines.len() == 1 || lines.iter().any(|it| it.contains("\" \""));
    // The last of equals wins, and a comma is the likeliest to be part of a value.
    let best = [b',', b';', b'\t'].into_iter().filter(|it| parted(it).is_some()).max_by_key(parted);
    best.or(Some(b' ').filter(|space| spaces_part && parted(space).is_some())).unwrap_or(b'\t')
}
