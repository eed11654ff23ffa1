//! Gene positions from BED, GTF or GFF3, as the table `annotation`. Positions are 0-based and
//! ranges half-open, as in BED.

mod bed;
mod gff;

use std::collections::HashMap;
use std::path::Path;

use super::sheet::{Shape, Sheet};
use crate::compute::Job;
use crate::data::{Error, Result, Table};
use crate::ensure;
use crate::io::text::Text;

const GENE_COST: usize = 400;

struct Gene {
    name: String,
    id: String,
    chrom: String,
    start: i64,
    end: i64,
    reverse: bool,
    /// Whether a record of the gene itself gave its span, which its parts then leave alone.
    is_declared: bool,
}

#[derive(Default)]
struct Genes {
    all: Vec<Gene>,
    places: HashMap<(String, String, bool), usize>,
}

impl Genes {
    /// Records of one gene on one strand are merged, so its 5′ end is that of its longest form.
    /// Returns whether the gene is new.
    fn add(&mut self, gene: Gene) -> bool {
        let key = if gene.id.is_empty() { &gene.name } else { &gene.id };
        let at = *self
            .places
            .entry((key.clone(), gene.chrom.clone(), gene.reverse))
            .or_insert(self.all.len());
        match self.all.get_mut(at) {
            None => {
                self.all.push(gene);
                return true;
            }
            Some(known) if gene.is_declared && !known.is_declared => *known = gene,
            Some(known) if gene.is_declared == known.is_declared => {
                (known.start, known.end) = (known.start.min(gene.start), known.end.max(gene.end));
            }
            Some(_) => {}
        }
        false
    }

    fn table(&self) -> Table {
        let texts = |text: fn(&Gene) -> &str| self.all.iter().map(text).collect::<Vec<_>>();
        let positions =
            |position: fn(&Gene) -> i64| self.all.iter().map(position).collect::<Vec<_>>();
        Table::new()
            .with("gene", texts(|gene| &gene.name))
            .with("gene_id", texts(|gene| &gene.id))
            .with("chrom", texts(|gene| &gene.chrom))
            .with("start", positions(|gene| gene.start))
            .with("end", positions(|gene| gene.end))
            .with("strand", texts(|gene| if gene.reverse { "-" } else { "+" }))
            .with("tss", positions(|gene| if gene.reverse { gene.end - 1 } else { gene.start }))
    }
}

pub fn read(job: &Job, path: &Path) -> Result<Table> {
    let (mut text, mut genes) = (Text::open(job, path)?, Genes::default());
    let leading = text.leading()?;
    if leading.starts_with("##gff-version") || leading.split(['\n', '\r']).any(gff::is_record) {
        let (mut has_begun, mut in_sequences) = (false, false);
        text.lines(|line, budget| {
            has_begun = has_begun || !(line.starts_with('#') || gff::is_heading(line));
            in_sequences |= line.starts_with("##FASTA");
            let is_remark =
                ["#", "track ", "track\t", "browser "].iter().any(|it| line.starts_with(it));
            if has_begun
                && !in_sequences
                && !is_remark
                && gff::gene(line, genes.all.last())?.is_some_and(|gene| genes.add(gene))
            {
                budget.hold(1, GENE_COST + line.len())?;
            }
            Ok(())
        })?;
    } else {
        let (text, budget) = text.whole()?;
        budget.hold(text.lines().count(), GENE_COST)?;
        let found = match bed::strict(&text) {
            Some(found) => found,
            None => bed::from_table(&Sheet::parse(&text, &budget, Shape::Table)?)?,
        };
        for gene in found {
            genes.add(gene);
        }
    }
    ensure!(
        !genes.all.is_empty(),
        Format,
        "{} names no gene: give a BED, GTF or GFF3 file",
        path.display()
    );
    Ok(genes.table())
}

/// R writes round positions as `1e+05`.
pub fn position(text: &str) -> Result<i64> {
    let value = text
        .parse::<f64>()
        .ok()
        .filter(|value| value.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(value));
    value
        .map(|value| value as i64)
        .ok_or_else(|| Error::Format(format!("has {text:?} where a position belongs")))
}

fn span(start: i64, end: i64) -> Result<(i64, i64)> {
    ensure!((0..=end).contains(&start), Format, "has a start and an end that make no range");
    Ok((start, end.max(start + 1)))
}
