//! Where peaks and genes lie. Positions are 0-based and ranges half-open, as in BED.

mod build;
mod pooled;

use std::collections::HashMap;

pub use pooled::{merge_pooled_peaks, overlapping_runs};
use serde::{Deserialize, Serialize};

use crate::data::names::{Lookup, examples};
use crate::data::{Dataset, Result, Table};
use crate::{bail, ensure};

/// A promoter, in bases before and after the start site.
pub const PROMOTER: (i64, i64) = (2000, 500);

/// One spelling of a chromosome: `1` for `chr1` and `Chr1`, `MT` for `chrM`.
pub fn chromosome_key(name: &str) -> String {
    let name = name.trim().to_uppercase();
    match name.strip_prefix("CHR").unwrap_or(&name) {
        "M" => "MT".into(),
        bare => bare.into(),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Range {
    /// As `chromosome_key` spells it.
    pub chromosome: String,
    pub start: i64,
    pub end: i64,
}

impl Range {
    /// Reads `chr1:1-2`, `chr1-1-2` or `chr1_1_2`, from the right, so a contig may hold `_` or `-`.
    pub fn parse(name: &str) -> Option<Self> {
        let mut parts = Self::fields(name);
        let mut position = || parts.next()?.replace(',', "").parse::<u32>().ok().map(i64::from);
        let (end, start) = (position()?, position()?);
        let chromosome = chromosome_key(parts.next()?);
        (start <= end).then_some(Self { chromosome, start, end })
    }

    /// A name's end, start and chromosome, as it spells them.
    pub fn fields(name: &str) -> impl Iterator<Item = &str> {
        name.trim().rsplitn(3, [':', '-', '_', '\t', ' '])
    }

    /// As `chr1:1-2`, or without the `chr`.
    pub fn name(&self, with_chr: bool) -> String {
        format!(
            "{}{}:{}-{}",
            if with_chr { "chr" } else { "" },
            self.chromosome,
            self.start,
            self.end
        )
    }
}

/// Whether features are all ranges, and mostly too wide to be gene names such as `g_1_2`.
pub fn are_peak_names(names: &[String]) -> bool {
    const NARROWEST_PEAK: i64 = 20;
    let is_wide = |name: &String| Range::parse(name).map(|it| it.end - it.start >= NARROWEST_PEAK);
    let wide = names.iter().try_fold(0, |count, name| Some(count + usize::from(is_wide(name)?)));
    wide.is_some_and(|wide| 2 * wide > names.len())
}

#[derive(Debug, Clone, PartialEq)]
pub struct GeneSite {
    pub tss: i64,
    pub reverse: bool,
    /// The gene's body; only the TSS if no more is known.
    pub body: Range,
}

impl GeneSite {
    /// From `upstream` bases before the TSS to `downstream` after it, along the gene's strand.
    pub fn window(&self, upstream: i64, downstream: i64) -> Range {
        let (start, end) = if self.reverse {
            (self.tss + 1 - downstream, self.tss + 1 + upstream)
        } else {
            (self.tss - upstream, self.tss + downstream)
        };
        Range { chromosome: self.body.chromosome.clone(), start, end }
    }
}

fn position(value: f64) -> Option<i64> {
    (0.0..=f64::from(u32::MAX)).contains(&value).then_some(value as i64)
}

/// Each peak's range: from the columns `chrom`, `start` and `end`, else from its name.
pub fn peak_ranges(dataset: &Dataset) -> Result<Vec<Option<Range>>> {
    let (names, columns) = (&dataset.atac.features, &dataset.atac.columns);
    let ranges: Vec<Option<Range>> = if has_columns(columns, &["chrom", "start", "end"]) {
        let (starts, ends) = (columns.numbers("start")?, columns.numbers("end")?);
        let range = |(at, name): (usize, &String)| {
            let (start, end) = (position(starts[at])?, position(ends[at])?);
            Some(Range { chromosome: chromosome_key(name), start, end })
        };
        let chromosomes = columns.texts("chrom")?;
        let given = chromosomes.iter().enumerate().map(range);
        given.zip(names).map(|(range, name)| range.or_else(|| Range::parse(name))).collect()
    } else {
        names.iter().map(|name| Range::parse(name)).collect()
    };
    ensure!(
        ranges.iter().any(Option::is_some),
        Data,
        "no peak has a position: name peaks like \"chr1:100-600\", or give the columns chrom, \
         start and end; the names are {}",
        examples(names, 3)
    );
    Ok(ranges)
}

fn has_columns(table: &Table, names: &[&str]) -> bool {
    names.iter().all(|name| table.get(name).is_some())
}

pub fn has_gene_sites(dataset: &Dataset) -> bool {
    dataset.tables.contains_key("annotation")
        || has_columns(&dataset.rna.columns, &["chrom", "tss"])
}

/// Each gene's site: from the table `annotation`, else from the genes' own columns.
pub fn gene_sites(dataset: &Dataset) -> Result<Vec<Option<GeneSite>>> {
    ensure!(
        has_gene_sites(dataset),
        Data,
        "peaks cannot be linked to genes without gene positions: give `annotation` (BED, GTF or \
         GFF3), or the gene columns chrom, tss and strand"
    );
    let Some(annotation) = dataset.tables.get("annotation") else {
        return sites_in(&dataset.rna.columns);
    };
    let (sites, names) = (sites_in(annotation)?, annotation.texts("gene")?);
    let ids = annotation.get("gene_id").map(|ids| ids.texts()).unwrap_or_default();
    let lookup = Lookup::new(&names).with_aliases(&ids);
    let own_ids = Lookup::alias_columns(&dataset.rna);
    let site = |(gene, name): (usize, &String)| {
        // An ID tells the genes of a repeated symbol apart, so the fewest matches win.
        let keys = std::iter::once(name).chain(own_ids.iter().map(|column| &column[gene]));
        let rows = keys.map(|key| lookup.all(key)).filter(|rows| !rows.is_empty());
        let copies =
            rows.min_by_key(|rows| rows.len())?.iter().filter_map(|&row| sites[row].as_ref());
        copies.min_by_key(|site| is_second_copy(&site.body.chromosome)).cloned()
    };
    let found: Vec<_> = dataset.rna.features.iter().enumerate().map(site).collect();
    ensure!(
        found.iter().any(Option::is_some),
        Data,
        "no gene name is in the annotation: the data has {}, the annotation has {}",
        examples(&dataset.rna.features, 4),
        examples(&names, 4)
    );
    Ok(found)
}

/// Whether a gene that is also listed elsewhere should be placed there, as reads are: not on a
/// patch, a haplotype or a scaffold (`chr6_GL000250v2_alt`, `HG1_PATCH`, `KI270713.1`), nor on Y.
fn is_second_copy(chromosome: &str) -> (bool, bool) {
    let is_refseq_chromosome = chromosome.starts_with("NC_");
    (!is_refseq_chromosome && chromosome.contains(['_', '.']), chromosome == "Y")
}

/// Reads `chrom` and `strand`, with `tss`, or `start` and `end`, or all three.
fn sites_in(table: &Table) -> Result<Vec<Option<GeneSite>>> {
    if !has_columns(table, &["start", "end"]) {
        table.require("tss")?;
    }
    let optional = |name| match table.get(name) {
        Some(_) => table.numbers(name),
        None => Ok(vec![f64::NAN; table.nrows()]),
    };
    let (tss, starts, ends) = (optional("tss")?, optional("start")?, optional("end")?);
    let strands = table.get("strand").map(|strands| strands.texts()).unwrap_or_default();
    let site = |(at, name): (usize, &String)| {
        let reverse = strands.get(at).is_some_and(|strand| strand.trim().starts_with('-'));
        let body = position(starts[at]).zip(position(ends[at]));
        let five_prime = body.map(|(start, end)| if reverse { end - 1 } else { start });
        let tss = position(tss[at]).or(five_prime).filter(|_| !name.is_empty())?;
        let (start, end) = body.unwrap_or((tss, tss + 1));
        Some(GeneSite {
            tss,
            reverse,
            body: Range { chromosome: chromosome_key(name), start, end },
        })
    };
    Ok(table.texts("chrom")?.iter().enumerate().map(site).collect())
}

/// The dataset's peaks and genes, searchable by position.
pub struct Genome {
    pub peaks: Vec<Option<Range>>,
    pub genes: Vec<Option<GeneSite>>,
    /// Per chromosome, (start, end, peak) ascending.
    sorted: HashMap<String, Vec<(i64, i64, usize)>>,
    widest_peak: i64,
}

impl Genome {
    /// The peaks alone: no gene has a site.
    pub fn of_peaks(dataset: &Dataset) -> Result<Self> {
        let peaks = peak_ranges(dataset)?;
        let mut sorted: HashMap<String, Vec<_>> = HashMap::new();
        for (peak, range) in peaks.iter().enumerate() {
            if let Some(Range { chromosome, start, end }) = range {
                sorted.entry(chromosome.clone()).or_default().push((*start, *end, peak));
            }
        }
        sorted.values_mut().for_each(|ranges| ranges.sort_unstable());
        let widest_peak =
            peaks.iter().flatten().map(|peak| peak.end - peak.start).max().unwrap_or(0);
        Ok(Self { peaks, genes: vec![None; dataset.rna.features.len()], sorted, widest_peak })
    }

    /// Refuses genes and peaks that are not of one genome.
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let (peaks, genes) = (Self::of_peaks(dataset)?, gene_sites(dataset)?);
        let gene_chromosomes = || genes.iter().flatten().map(|site| &site.body.chromosome);
        if !gene_chromosomes().any(|chromosome| peaks.sorted.contains_key(chromosome)) {
            let distinct = |names: std::collections::BTreeSet<&String>| examples(names, 4);
            bail!(
                Data,
                "peaks and genes have no chromosome in common: peaks lie on {}, genes on {}",
                distinct(peaks.sorted.keys().collect()),
                distinct(gene_chromosomes().collect())
            );
        }
        let genome = Self { genes, ..peaks };
        build::check(&genome).map(|()| genome)
    }

    /// The peaks that overlap a range, by position.
    pub fn overlapping(&self, range: &Range) -> Vec<usize> {
        let peaks = self.sorted.get(&range.chromosome).map_or(&[][..], Vec::as_slice);
        let first = peaks.partition_point(|peak| peak.0 < range.start - self.widest_peak);
        let near = peaks[first..].iter().take_while(|peak| peak.0 < range.end);
        near.filter(|peak| peak.1 > range.start).map(|peak| peak.2).collect()
    }

    /// The peaks within `reach` of a gene's TSS; none if its position is unknown.
    pub fn peaks_near(&self, gene: usize, reach: i64) -> Vec<usize> {
        let site = self.genes[gene].as_ref();
        site.map_or_else(Vec::new, |site| self.overlapping(&site.window(reach, reach)))
    }
}
