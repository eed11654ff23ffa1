//! BED, and the tables of genes that R, BioMart and spreadsheets save in its place.

use noodles_bed::feature::record::Strand;

use super::{Gene, position, span};
use crate::data::{Error, Result};
use crate::ensure;
use crate::io::side::lists::GENE_HEADERS;
use crate::io::side::sheet::{Row, Sheet};

const HEADERS: [&str; 4] = [
    "chrom chr chromosome seqnames seqname chromosome_name chromosome/scaffold_name",
    "start chromstart txstart start_position gene_start_(bp) tss",
    "end chromend txend end_position gene_end_(bp) stop tss",
    "strand",
];

fn gene(name: &str, chrom: &str, (start, end): (i64, i64), reverse: bool) -> Gene {
    let [name, chrom] = [name, chrom].map(|text| text.trim().trim_matches('"').to_owned());
    Gene { name, id: String::new(), chrom, start, end, reverse, is_declared: true }
}

/// `None` unless the text is BED of six columns or more, to the letter.
pub fn strict(text: &str) -> Option<Vec<Gene>> {
    let mut reader = noodles_bed::io::Reader::<6, _>::new(text.as_bytes());
    let (mut record, mut genes) = (noodles_bed::Record::<6>::default(), Vec::new());
    while reader.read_record(&mut record).ok()? > 0 {
        let (start, end) =
            (record.feature_start().ok()?.get() - 1, record.feature_end()?.ok()?.get());
        let range =
            span(u32::try_from(start).ok()?.into(), u32::try_from(end).ok()?.into()).ok()?;
        let (name, chrom) = (
            record.name().filter(|name| !name.is_empty())?.to_string(),
            record.reference_sequence_name().to_string(),
        );
        genes.push(gene(&name, &chrom, range, record.strand().ok()? == Some(Strand::Reverse)));
    }
    Some(genes)
}

/// By the header if it names all five columns, and else in BED's order.
pub fn from_table(sheet: &Sheet) -> Result<Vec<Gene>> {
    let columns = |row: &Row| {
        let [chrom, start, end, strand] = HEADERS.map(|names| row.find(names));
        // UCSC's `name` is the transcript's.
        let name = row.find("name2 external_gene_name").or(row.find(GENE_HEADERS));
        Some([chrom?, start?, end?, name?, strand?, strand?])
    };
    let (columns, rows) = match sheet.header(columns) {
        Some((columns, _, body)) => (Some(columns), body),
        None => (None, &sheet.rows[..]),
    };
    let mut genes = Vec::new();
    for row in rows.iter().filter(|row| !row.field(0).starts_with('#')) {
        // Where spaces part the fields, a comma is part of one.
        let joined = row.fields.join(&char::from(sheet.delimiter).to_string());
        let mut fields: Vec<&str> = match columns {
            Some(columns) => columns.iter().map(|&column| row.field(column)).collect(),
            None if row.field(0).contains(' ') => joined.split_whitespace().collect(),
            None => row.fields.iter().map(String::as_str).collect(),
        };
        fields.resize(7, "");
        let is_range = |at: usize| fields[at..at + 2].iter().all(|field| position(field).is_ok());
        let has_row_name = is_range(2) && (!is_range(1) || fields[4].contains(char::is_alphabetic));
        let has_position = fields[1..4].iter().any(|field| position(field).is_ok());
        let is_heading =
            genes.is_empty() && !(has_position && fields.iter().any(|it| ["+", "-"].contains(it)));
        if is_range(1) || has_row_name {
            let fields = &fields[usize::from(has_row_name)..];
            genes.push(
                row_gene(fields, columns.is_some()).map_err(|fault| sheet.fault(row, fault))?,
            );
        } else if !is_heading && !["track", "browser"].contains(&fields[0]) {
            return Err(not_bed(sheet, row));
        }
    }
    if genes.is_empty() { Err(not_bed(sheet, &sheet.rows[0])) } else { Ok(genes) }
}

fn not_bed(sheet: &Sheet, row: &Row) -> Error {
    sheet.fault(row, "is not BED (chrom, start, end, name, score, strand), GTF or GFF3")
}

/// Many files leave out the score, so the strand may come fifth. Only where it `is_headed` can a
/// number be a strand, as BioMart's is.
fn row_gene(fields: &[&str], is_headed: bool) -> Result<Gene> {
    let name = fields[3];
    ensure!(!name.is_empty(), Format, "has no gene name, which BED holds in its fourth column");
    let range = span(position(fields[1])?, position(fields[2])?)?;
    let is_strand =
        |field: &&str| ["+", "-"].contains(field) || (is_headed && ["1", "-1"].contains(field));
    let strand = [fields[5], fields[4]].into_iter().find(is_strand);
    ensure!(
        strand.is_some() || range.1 - range.0 <= 1 || [".", "*"].contains(&fields[5]),
        Format,
        "has no strand, so either end of {name:?} could be its start: put + or - in the sixth column"
    );
    Ok(gene(name, fields[0], range, strand.is_some_and(|strand| strand.starts_with('-'))))
}
