//! Lists of names, and of pairs of names.

use std::path::Path;

use super::sheet::{Row, Shape, Sheet};
use super::typed;
use crate::compute::{Context, Job};
use crate::data::{Result, Table};
use crate::{bail, ensure};

/// What a column of genes may be called, the likeliest first. R calls a bare vector `x`.
pub const GENE_HEADERS: &str = "gene genes symbol gene_symbol gene_symbols hgnc_symbol mgi_symbol \
    gene_name gene_names regulator regulators tf tfs transcription_factor target targets name \
    names feature gene_id gene_ids x";
const SOURCE_HEADERS: &str =
    "regulator source tf from gene1 source_genesymbol transcription_factor regulatorygene v1";
const TARGET_HEADERS: &str = "target to gene2 target_gene target_genesymbol targetgene gene v2";

fn is_text(field: &str) -> bool {
    !field.is_empty() && field.replace(',', ".").parse::<f64>().is_err()
}

/// Reads a list of genes: a column, with or without a header, or one row.
pub fn read_names(path: &Path) -> Result<Vec<String>> {
    let sheet = Context::with_threads(1).run(|job| Sheet::read(job, path, Shape::List))?;
    // Only a title comes before a header, so lower down a word such as TF is a gene.
    let is_header = |row: &Row| {
        let mut above = sheet.rows.iter().take_while(|above| above.line < row.line);
        above.all(|above| above.field(0).contains([' ', ':']) || above.filled() < row.filled())
    };
    let column = |rows: &[Row], at| Vec::from_iter(rows.iter().map(|row| row.field(at).to_owned()));
    let mut names = match (
        sheet.header(|row| row.find(GENE_HEADERS).filter(|_| is_header(row))),
        &sheet.rows[..],
    ) {
        (_, [only]) if only.fields.len() > 1 => only.fields.clone(),
        (Some((at, _, body)), _) => column(body, at),
        (None, rows) => column(rows, only_text_column(&sheet)?),
    };
    names.retain(|name| !name.is_empty());
    ensure!(!names.is_empty(), Format, "{} lists no name", path.display());
    Ok(names)
}

/// Columns of numbers, such as scores or row numbers, are passed over.
fn only_text_column(sheet: &Sheet) -> Result<usize> {
    let below_any_header = &sheet.rows[usize::from(sheet.rows.len() > 1)..];
    let mut columns = below_any_header
        .iter()
        .flat_map(|row| (0..row.fields.len()).filter(|&column| is_text(row.field(column))));
    let first = columns.next().unwrap_or(0);
    ensure!(
        columns.all(|column| column == first),
        Format,
        "{} has several columns of text: head the one to use \"gene\", or give one name a line",
        sheet.path.display()
    );
    Ok(first)
}

/// Reads a table whose first two columns become `source` and "target", and whose others follow.
/// Without a known header they are the file's first two after any row numbers, and a third is
/// "weight".
pub fn read_pairs(job: &Job, path: &Path, source: &str) -> Result<Table> {
    let sheet = Sheet::read(job, path, Shape::Table)?;
    let header = sheet.header(|row| Some([row.find(SOURCE_HEADERS)?, row.find(TARGET_HEADERS)?]));
    let (ends, names, body) = match header {
        Some((ends, header, body)) => (ends, header.fields, body),
        None => {
            let (top, rest) = sheet.rows.split_first().expect("a sheet has rows");
            let is_numbered = |row: &Row| {
                !is_text(row.field(0)) && is_text(row.field(1)) && is_text(row.field(2))
            };
            let first = usize::from(!rest.is_empty() && rest.iter().all(is_numbered));
            let top = top.heading(rest);
            let is_number =
                |row: &Row| !row.field(first + 2).is_empty() && !is_text(row.field(first + 2));
            let third = top.field(first + 2);
            let heads_numbers =
                is_text(third) && !typed::is_missing(third) && rest.iter().all(is_number);
            let is_header =
                !rest.is_empty() && (heads_numbers || (first == 1 && top.field(0).is_empty()));
            if !is_header && top.field(0).is_empty() {
                bail!(Format, "{} needs columns headed {source} and target", path.display());
            }
            let mut names = vec![String::new(); first + 2];
            names.extend(
                sheet
                    .rows
                    .iter()
                    .any(|row| !row.field(first + 2).is_empty())
                    .then(|| "weight".into()),
            );
            ([first, first + 1], names, if is_header { rest } else { &sheet.rows[..] })
        }
    };
    ensure!(!body.is_empty(), Format, "{} has a header and no rows", path.display());
    let texts = |column: usize| body.iter().map(|row| row.field(column)).collect::<Vec<_>>();
    if let Some(row) = body.iter().find(|row| ends.iter().any(|&end| row.field(end).is_empty())) {
        return Err(sheet.fault(row, format!("needs both a {source} and a target")));
    }
    let mut table = Table::new().with(source, texts(ends[0])).with("target", texts(ends[1]));
    for (column, name) in names.iter().enumerate().filter(|(column, _)| !ends.contains(column)) {
        job.require_memory(body.len() as f64 * 32.0, "the table")?;
        // V3 is R's name for a third column that had none.
        let name = if name == "V3" { "weight" } else { name };
        if !name.is_empty() && table.get(name).is_none() {
            table.insert(name, typed::column(&texts(column), sheet.delimiter).0)?;
        }
    }
    Ok(table)
}
