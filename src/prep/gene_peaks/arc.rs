//! Promoters and links from Cell Ranger ARC's tables, by MultiVelo's rules.

use std::collections::BTreeMap;

use super::{Evidence, Linked, matching};
use crate::data::names::{Lookup, examples};
use crate::data::{Dataset, Result, Table};
use crate::ensure;
use crate::prep::genome::{Genome, Range, chromosome_key};

const LEAST_CORRELATION: f64 = 0.5;
/// A linked peak that is not annotated with the gene must lie this near.
const REACH: f64 = 10_000.0;

#[derive(Clone, Default)]
struct Notes {
    /// The dataset's genes that the peak is annotated with, and those whose promoter it is on.
    genes: Vec<usize>,
    promoter_of: Vec<usize>,
    /// Of any gene, in the dataset or not.
    on_promoter: bool,
    in_body: bool,
}

pub struct Annotation {
    peaks: Vec<Notes>,
    genes: usize,
}

/// The ranges in the columns `chrom`, `start` and `end`, each followed by `suffix`.
fn ranges(table: &Table, suffix: &str) -> Result<Vec<Range>> {
    let positions = |name| table.numbers(&format!("{name}{suffix}"));
    let spans = positions("start")?.into_iter().zip(positions("end")?);
    let bounded = |position: f64| i64::from(position as u32);
    let range = |(name, (start, end)): (&String, (f64, f64))| Range {
        chromosome: chromosome_key(name),
        start: bounded(start),
        end: bounded(end),
    };
    Ok(table.texts(&format!("chrom{suffix}"))?.iter().zip(spans).map(range).collect())
}

/// The two ends' labels in a linkage's name, `<first><second>`.
fn labels(name: &str) -> Option<[&str; 2]> {
    Some(name.trim().strip_prefix('<')?.strip_suffix('>')?.split_once("><")?.into())
}

impl Annotation {
    pub fn read(table: &Table, dataset: &Dataset, genome: &Genome) -> Result<Self> {
        let (names, kinds) = (table.texts("gene")?, table.texts("peak_type")?);
        let (distances, ranges) = (table.numbers("distance")?, ranges(table, "")?);
        let lookup = Lookup::of(&dataset.rna);
        let (mut peaks, mut overlaps) = (vec![Notes::default(); genome.peaks.len()], false);
        for (row, range) in ranges.iter().enumerate() {
            for peak in matching(genome, range) {
                overlaps = true;
                let (notes, genes) = (&mut peaks[peak], lookup.all(&names[row]));
                notes.genes.extend(genes);
                if kinds[row] == "promoter" {
                    notes.on_promoter = true;
                    notes.promoter_of.extend(genes);
                }
                notes.in_body |= kinds[row] == "distal" && distances[row] == 0.0;
            }
        }
        ensure!(
            overlaps,
            Data,
            "no peak of the peak annotation overlaps one of the data's: the annotation has {}, the \
             data has {}",
            examples(ranges.iter().map(|r| format!("{}:{}-{}", r.chromosome, r.start, r.end)), 3),
            examples(&dataset.atac.features, 3)
        );
        ensure!(
            peaks.iter().any(|notes| !notes.genes.is_empty()),
            Data,
            "no gene name is in the peak annotation: the data has {}, the annotation has {}",
            examples(&dataset.rna.features, 4),
            examples(names.iter().filter(|name| !name.is_empty()), 4)
        );
        Ok(Self { peaks, genes: dataset.rna.features.len() })
    }

    /// For each of the dataset's genes, the peaks on its promoter.
    pub fn promoters(&self) -> Vec<Vec<usize>> {
        let mut promoters = vec![Vec::new(); self.genes];
        for (peak, notes) in self.peaks.iter().enumerate() {
            notes.promoter_of.iter().for_each(|&gene| promoters[gene].push(peak));
        }
        promoters.iter_mut().for_each(Vec::dedup);
        promoters
    }

    /// A peak goes to the gene that it is linked with, itself or through its promoter, and never
    /// to the gene that it is merely annotated with.
    pub fn links(
        &self,
        table: &Table,
        dataset: &Dataset,
        genome: &Genome,
        genes: &[usize],
    ) -> Result<Linked> {
        let ends = [ranges(table, "1")?, ranges(table, "2")?];
        let (names, kinds) = (table.texts("name")?, table.texts("linkage_type")?);
        let (scores, distances) = (table.numbers("score")?, table.numbers("distance")?);
        let significances = table.numbers("significance")?;
        let lookup = Lookup::of(&dataset.rna);
        let mut linked: Vec<BTreeMap<usize, Evidence>> = vec![BTreeMap::new(); self.genes];
        let strong = |&row: &usize| {
            scores[row] > LEAST_CORRELATION && ends[0][row].chromosome == ends[1][row].chromosome
        };
        for row in (0..table.nrows()).filter(strong) {
            let p_value = 10_f64.powf(-significances[row]);
            let evidence = Evidence { correlation: scores[row], p_value, fdr: None };
            for (peak_end, gene_end) in [(0, 1), (1, 0)] {
                let owners: Vec<usize> = match (kinds[row].as_str(), gene_end) {
                    ("peak-gene", 1) | ("gene-peak", 0) => labels(&names[row])
                        .map_or_else(Vec::new, |labels| lookup.all(labels[gene_end]).to_vec()),
                    ("peak-peak", _) => matching(genome, &ends[gene_end][row])
                        .into_iter()
                        .flat_map(|peak| self.peaks[peak].promoter_of.clone())
                        .collect(),
                    _ => continue,
                };
                for peak in matching(genome, &ends[peak_end][row]) {
                    let notes = &self.peaks[peak];
                    let near =
                        |gene: &&usize| notes.genes.contains(gene) || distances[row] <= REACH;
                    if !notes.on_promoter && !notes.in_body {
                        for &gene in owners.iter().filter(near) {
                            linked[gene].entry(peak).or_insert(evidence);
                        }
                    }
                }
            }
        }
        // A symbol may name genes on several chromosomes.
        let promoters = self.promoters();
        let chromosome = |peak: usize| genome.peaks[peak].as_ref().map(|range| &range.chromosome);
        let own = |&gene: &usize| {
            let beside = |peak| promoters[gene].iter().any(|&p| chromosome(p) == chromosome(peak));
            linked[gene]
                .iter()
                .map(|(&peak, &evidence)| (peak, evidence))
                .filter(|l| beside(l.0))
                .collect()
        };
        Ok(genes.iter().map(own).collect())
    }
}
