//! Tables as tab-separated text that pandas, R and spreadsheets all read as it was meant.

use std::borrow::Cow;
use std::path::Path;

use super::atomic;
use crate::data::{Column, Result, Table};

pub const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// Text that a spreadsheet would run as a formula gets a leading apostrophe. Signs alone and plain
/// numbers can do nothing there.
fn inert(text: &str) -> Cow<'_, str> {
    let visible = text.trim_start();
    let are_signs = visible.chars().all(|letter| "+-, ".contains(letter));
    let is_plain = are_signs || visible.parse::<f64>().is_ok_and(f64::is_finite);
    if visible.starts_with(FORMULA_STARTS) && !is_plain {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The shortest text that reads back as the same value; NaN is empty.
fn number(value: f64) -> String {
    let is_single = f64::from(value as f32) == value && value.abs() < 1e7;
    let is_moderate = value == 0.0 || (1e-5..1e16).contains(&value.abs());
    match (is_single, is_moderate) {
        _ if value.is_nan() => String::new(),
        (true, true) => (value as f32).to_string(),
        (true, false) => format!("{:e}", value as f32),
        (false, true) => value.to_string(),
        (false, false) => format!("{value:e}"),
    }
}

fn field(column: &Column, row: usize) -> Cow<'_, str> {
    match column {
        Column::Number(values) => number(values[row]).into(),
        Column::Integer(values) => values[row].to_string().into(),
        // The one spelling that both pandas and R take for a boolean.
        Column::Flag(values) => if values[row] { "TRUE" } else { "FALSE" }.into(),
        Column::Text(values) => inert(&values[row]),
    }
}

/// Writes tab-separated text, with a header. Fields that hold a tab, a quote or a line break are
/// quoted.
pub fn write_table(table: &Table, path: &Path) -> Result<()> {
    atomic::write(path, |out| {
        let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(out);
        writer.write_record(table.iter().map(|(name, _)| inert(name).into_owned()))?;
        for row in 0..table.nrows() {
            for (_, column) in table.iter() {
                writer.write_field(field(column, row).as_bytes())?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
        writer.flush()
    })
}
