//! GTF and GFF3.

use noodles_gff::feature::record::Strand;

use super::{Gene, position, span};
use crate::bail;
use crate::data::{Error, Result};

const KEYS: [&str; 5] = ["gene_id", "gene_name", "gene", "ID", "Name"];

/// A record's nine fields, less the padding and quotes that R and spreadsheets add.
fn fields(line: &str) -> Option<[&str; 9]> {
    fn bare(field: &str) -> &str {
        let field = field.trim();
        field.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(field)
    }
    let fields = line.split(if line.contains('\t') { '\t' } else { ' ' });
    let fields = fields.filter(|field| line.contains('\t') || !field.is_empty());
    fields.take(9).map(bare).collect::<Vec<_>>().try_into().ok()
}

pub fn is_record(line: &str) -> bool {
    let is_position = |field| position(field).is_ok();
    fields(line).is_some_and(|it| !is_position(it[2]) && is_position(it[3]) && is_position(it[4]))
}

/// Whether a line is a title or a header, and no record, however faulty.
pub fn is_heading(line: &str) -> bool {
    fields(line).is_none_or(|it| position(it[3]).is_err() && position(it[4]).is_err())
}

/// Whether a record is on the reverse strand, and its values of `KEYS`.
fn parse(record: &str, is_gff3: bool) -> std::io::Result<(bool, [Option<String>; 5])> {
    let absent = || std::io::Error::other("no record");
    let text = |value: &[u8]| {
        Some(String::from_utf8_lossy(value).trim_matches([' ', '"']).to_owned())
            .filter(|it| !it.is_empty())
    };
    let is_reverse = |strand: std::io::Result<Strand>| matches!(strand, Ok(Strand::Reverse));
    if is_gff3 {
        let mut line = noodles_gff::Line::default();
        noodles_gff::io::Reader::new(record.as_bytes()).read_line(&mut line)?;
        let record = line.as_record().ok_or_else(absent)??;
        let attributes = record.attributes();
        let value = |key: &str| text(attributes.get(key.as_bytes())?.ok()?.as_ref());
        return Ok((is_reverse(record.strand()), KEYS.map(value)));
    }
    let mut line = noodles_gtf::Line::default();
    noodles_gtf::io::Reader::new(record.as_bytes()).read_line(&mut line)?;
    let record = line.as_record().ok_or_else(absent)??;
    let attributes = record.attributes()?;
    let value = |key: &str| text(attributes.get(key.as_bytes())?.ok()?.iter().next()?);
    Ok((is_reverse(record.strand()), KEYS.map(value)))
}

/// A gene's own record, or a part that names its gene, as in files that list exons only. Parts of
/// `last`, the latest gene, are nearly all of a file, and are passed over if it was declared.
pub fn gene(line: &str, last: Option<&Gene>) -> Result<Option<Gene>> {
    let Some(mut fields @ [chrom, _, kind, start, end, _, _, _, attributes]) = fields(line) else {
        bail!(Format, "does not have the nine fields of GTF and GFF3");
    };
    let (start, end) = span(position(start)? - 1, position(end)?)?;
    let is_declared = kind.ends_with("gene");
    let is_within = |gene: &Gene| {
        gene.is_declared
            && gene.chrom == chrom
            && gene.start <= start
            && end <= gene.end
            && attributes.contains(&gene.id)
    };
    let is_part = ["transcript", "mRNA", "exon"].contains(&kind) && !last.is_some_and(is_within);
    if !(is_declared || is_part) || ["", "."].contains(&attributes) {
        return Ok(None);
    }
    let is_gff3 = attributes.split(' ').next().is_some_and(|first| first.contains('='));
    // noodles stops at a word without a value, and at the escapes of R and spreadsheets.
    let marks: &[char] = if is_gff3 { &['='] } else { &[' ', '"'] };
    let pairs = attributes.split(';').map(str::trim).filter(|pair| pair.contains(marks));
    let mut attributes = Vec::from_iter(pairs).join(";").replace('\\', "");
    if line.trim_end().ends_with(";\"") {
        attributes = attributes.replace("\"\"", "\"");
    }
    fields[8] = &attributes;
    let unreadable = |_| Error::Format("has attributes that are neither GTF's nor GFF3's".into());
    let (reverse, [id, symbol, gene, own_id, own_name]) =
        parse(&fields.join("\t"), is_gff3).map_err(unreadable)?;
    let Some(id) = id.or(own_id.filter(|_| is_declared)) else { return Ok(None) };
    let id = id.strip_prefix("gene:").unwrap_or(&id).to_owned();
    let name = symbol.or(own_name.filter(|_| is_declared)).or(gene).unwrap_or_else(|| id.clone());
    Ok(Some(Gene { name, id, chrom: chrom.into(), start, end, reverse, is_declared }))
}
