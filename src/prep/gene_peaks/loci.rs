//! Each gene's start site and promoter peaks.

use super::arc::Annotation;
use crate::data::{Dataset, Result};
use crate::prep::genome::{self, GeneSite, Genome, PROMOTER, Range};

pub fn promoter_window(site: &GeneSite) -> Range {
    site.window(PROMOTER.0, PROMOTER.1)
}

pub struct Loci {
    pub genome: Genome,
    /// For each of the dataset's genes, the peaks on its promoter.
    pub promoters: Vec<Vec<usize>>,
    pub(super) annotation: Option<Annotation>,
}

impl Loci {
    /// Promoters come from Cell Ranger ARC's peak annotation, else from the genes' positions.
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let Some(table) = dataset.tables.get("peak_annotation") else {
            let genome = Genome::of(dataset)?;
            let on = |site: &GeneSite| genome.overlapping(&promoter_window(site));
            let promoters =
                genome.genes.iter().map(|site| site.as_ref().map_or_else(Vec::new, on)).collect();
            return Ok(Self { genome, promoters, annotation: None });
        };
        let mut genome = match genome::has_gene_sites(dataset) {
            true => Genome::of(dataset)?,
            false => Genome::of_peaks(dataset)?,
        };
        let annotation = Annotation::read(table, dataset, &genome)?;
        let promoters = annotation.promoters();
        for (site, peaks) in genome.genes.iter_mut().zip(&promoters) {
            let promoter = peaks.first().and_then(|&peak| genome.peaks[peak].clone());
            let middle = |body: Range| GeneSite { tss: centre(&body), reverse: false, body };
            *site = site.take().or(promoter.map(middle));
        }
        Ok(Self { genome, promoters, annotation: Some(annotation) })
    }

    /// A gene's promoter peaks and those within `reach` of its start site, by position. A symbol
    /// may name genes on several chromosomes, and only the one with the site counts.
    pub fn candidates(&self, gene: usize, reach: i64) -> Vec<usize> {
        let chromosome = self.genome.genes[gene].as_ref().map(|site| &site.body.chromosome);
        let range = |peak: usize| self.genome.peaks[peak].as_ref();
        let mut peaks = self.genome.peaks_near(gene, reach);
        let beside = |&&peak: &&usize| range(peak).map(|range| &range.chromosome) == chromosome;
        peaks.extend(self.promoters[gene].iter().filter(beside));
        peaks.sort_unstable_by_key(|&peak| (range(peak).map(|range| range.start), peak));
        peaks.dedup();
        peaks
    }

    /// From a gene's start site to a peak's centre, negative upstream. None if either is unknown.
    pub fn distance(&self, gene: usize, peak: usize) -> Option<i64> {
        let site = self.genome.genes[gene].as_ref()?;
        let offset = centre(self.genome.peaks[peak].as_ref()?) - site.tss;
        Some(if site.reverse { -offset } else { offset })
    }

    /// For each peak, whether it lies on any gene's promoter.
    pub fn on_promoter(&self) -> Vec<bool> {
        let mut marks = vec![false; self.genome.peaks.len()];
        self.promoters.iter().flatten().for_each(|&peak| marks[peak] = true);
        marks
    }
}

fn centre(range: &Range) -> i64 {
    range.start.midpoint(range.end)
}
