//! The sequence of the regions to scan, from a genome that is checked against the data's positions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::pattern::{UNKNOWN, code};
use crate::compute::Job;
use crate::data::Result;
use crate::data::names::examples;
use crate::ensure;
use crate::io::fasta::{self, Extract};
use crate::prep::genome::{GeneSite, Range};

/// Of the regions, this share may lie on contigs that the FASTA lacks, and this share in its gaps.
const MOST_ABSENT: f64 = 0.1;
const MOST_IN_GAPS: f64 = 0.05;
/// CpG is counted this far on each side of a start site, and again this far downstream of it.
const ISLAND_RADIUS: i64 = 250;
const CONTROL_OFFSET: i64 = 50_000;
const LEAST_SITES: usize = 200;
const MOST_SITES: usize = 4000;
/// A genome that methylates CpG has kept less than this share of what its C and G would give...
const DEPLETED: f64 = 0.4;
/// ...except in the islands at its start sites, which are several times richer than the rest.
const LEAST_ENRICHMENT: f64 = 1.5;

pub struct Sequences {
    /// For each region; empty if the FASTA lacks its contig.
    pub bases: Vec<Vec<u8>>,
    extract: Extract,
}

impl Sequences {
    /// `sites` and `peaks` are all that the data holds: any one past a chromosome's end shows
    /// another build.
    pub fn read(
        job: &Job,
        path: &Path,
        regions: &[Range],
        sites: &[&GeneSite],
        peaks: &[&Range],
    ) -> Result<Self> {
        let sampled = sites.iter().step_by(sites.len().div_ceil(MOST_SITES).max(1));
        let windows = sampled.flat_map(|site| {
            let window = |at| site.window(ISLAND_RADIUS - at, ISLAND_RADIUS + at);
            [window(0), window(CONTROL_OFFSET)]
        });
        let mut extract = fasta::extract(job, path, &[regions, &Vec::from_iter(windows)].concat())?;
        let mut bases = std::mem::take(&mut extract.sequences);
        let windows = bases.split_off(regions.len());
        let (sequences, file) = (Self { bases, extract }, path.display().to_string());
        sequences.check_names(job, &file, regions)?;
        sequences.check_lengths(&file, sites, peaks)?;
        sequences.check_gaps(&file)?;
        check_islands(&file, &windows)?;
        Ok(sequences)
    }

    /// A region's name, with the chromosome as the FASTA spells it.
    pub fn name(&self, Range { chromosome, start, end }: &Range) -> String {
        let spelt = self.extract.chromosomes.get(chromosome).map_or(chromosome, |own| &own.name);
        format!("{spelt}:{}-{end}", start.max(&0))
    }

    /// The share of G and C, with one of each base added so that it is never 0 or 1.
    pub fn gc(&self) -> f64 {
        let [a, c, g, t] = base_counts(self.bases.iter());
        (c + g + 2.0) / (a + c + g + t + 4.0)
    }

    fn check_names(&self, job: &Job, file: &str, regions: &[Range]) -> Result<()> {
        let known = &self.extract.chromosomes;
        let chromosomes = regions.iter().map(|region| &region.chromosome);
        let absent: Vec<&String> = chromosomes.filter(|name| !known.contains_key(*name)).collect();
        let fault = format!(
            "{} of the {} regions to scan lie on chromosomes that {file} lacks ({})",
            absent.len(),
            regions.len(),
            examples(BTreeSet::from_iter(&absent), 4)
        );
        ensure!(
            absent.len() as f64 <= MOST_ABSENT * regions.len() as f64,
            Data,
            "{fault}; it has {}. Is it a whole genome of the data's build, with the same naming \
             of chromosomes?",
            examples(known.values().map(|own| &own.name), 4)
        );
        if !absent.is_empty() {
            job.warn(format!("{fault}, and were left out"));
        }
        Ok(())
    }

    fn check_lengths(&self, file: &str, sites: &[&GeneSite], peaks: &[&Range]) -> Result<()> {
        // Peaks widened to a fixed size may overhang an end, so only their starts count.
        let starts = peaks.iter().map(|peak| (&peak.chromosome, peak.start));
        let mut last: BTreeMap<&String, i64> = BTreeMap::new();
        for (chromosome, at) in starts.chain(sites.iter().map(|s| (&s.body.chromosome, s.tss))) {
            last.entry(chromosome).and_modify(|last| *last = at.max(*last)).or_insert(at);
        }
        // One build's releases differ in their mitochondrial sequence.
        for (chromosome, at) in last.into_iter().filter(|(chromosome, _)| *chromosome != "MT") {
            let Some(own) = self.extract.chromosomes.get(chromosome) else { continue };
            ensure!(
                at <= own.length,
                Data,
                "the data has a peak or gene at {}:{at}, but in {file} that chromosome ends at {}: \
                 the genome is of another build, or the file is cut off",
                own.name,
                own.length
            );
        }
        Ok(())
    }

    fn check_gaps(&self, file: &str) -> Result<()> {
        let in_gap = |bases: &&Vec<u8>| {
            2 * bases.iter().filter(|&&letter| code(letter) == UNKNOWN).count() > bases.len()
        };
        let (gaps, all) = (self.bases.iter().filter(in_gap).count(), self.bases.len());
        ensure!(
            gaps as f64 <= MOST_IN_GAPS * all as f64,
            Data,
            "{gaps} of the {all} regions to scan are mostly N in {file}: the genome is of another \
             build, or hard-masked. Give the data's own build, unmasked or soft-masked"
        );
        Ok(())
    }
}

fn base_counts<'a>(sequences: impl Iterator<Item = &'a Vec<u8>>) -> [f64; 4] {
    let mut counts = [0_u64; 5];
    sequences.flatten().for_each(|&letter| counts[usize::from(code(letter))] += 1);
    std::array::from_fn(|base| counts[base] as f64)
}

/// Two builds of one species have the same names and nearly the same lengths. But in a mammal's
/// genome, start sites of another build miss the CpG islands. `windows` alternates between start
/// sites and their controls.
fn check_islands(file: &str, windows: &[Vec<u8>]) -> Result<()> {
    let [(at_sites, _, _), (elsewhere, expected, bases)] = [0, 1].map(|first| {
        let own = || windows.iter().skip(first).step_by(2);
        let pairs = own().flat_map(|window| window.windows(2));
        let cpg = pairs.filter(|pair| pair.eq_ignore_ascii_case(b"CG")).count() as f64;
        let [a, c, g, t] = base_counts(own());
        let bases = a + c + g + t;
        (cpg / bases, c * g / (bases * bases), bases)
    });
    let telling =
        bases >= (LEAST_SITES as i64 * 2 * ISLAND_RADIUS) as f64 && elsewhere < DEPLETED * expected;
    ensure!(
        !telling || at_sites >= LEAST_ENRICHMENT * elsewhere,
        Data,
        "in {file} the genes' start sites are no richer in CpG than other places ({:.1} against \
         {:.1} in 1,000 bases), though real ones lie in CpG islands: the genome is of another \
         build than the gene positions",
        1e3 * at_sites,
        1e3 * elsewhere
    );
    Ok(())
}
