//! Sequencing the planted system: Poisson counts, with depth and capture that differ by sample.

use rand::RngExt;
use rayon::prelude::*;

use super::system::{Place, System};
use crate::compute::Job;
use crate::data::random::{self, Rng};
use crate::data::{Csr, Dataset, Omic, Result, layer};

/// Each gene's peaks: their distance from its TSS, and whether they follow its chromatin.
pub const PEAKS: [(i64, bool); 8] = [
    (-180_000, false),
    (-90_000, false),
    (-40_000, true),
    (0, true),
    (8000, true),
    (60_000, false),
    (130_000, false),
    (210_000, false),
];
pub const PEAK_WIDTH: i64 = 500;
const GENE_SPACING: i64 = 1_000_000;
const GENES_A_CHROMOSOME: usize = 100;
const CELLS_A_BLOCK: usize = 1024;

struct Sample {
    depth: f32,
    gene_capture: Vec<f32>,
    /// Empty for a sample without ATAC.
    peak_capture: Vec<f32>,
}

fn log_normal(rng: &mut Rng, spread: f32) -> f32 {
    (spread * random::normal(rng)).exp()
}

fn draw_samples(System { settings, .. }: &System) -> Vec<Sample> {
    let (count, genes) = (settings.samples, settings.genes);
    let with_atac = count.saturating_sub(settings.rna_only_samples);
    let rng = &mut random::stream(settings.seed, "simulated samples", 0);
    let heights: Vec<f32> = (0..genes * PEAKS.len()).map(|_| log_normal(rng, 0.3)).collect();
    let sample = |index: usize| {
        let spread = if index == 0 { 0.0 } else { 0.3 };
        let heights = if index < with_atac { &heights[..] } else { &[] };
        Sample {
            depth: if index.is_multiple_of(2) { 1.0 } else { 0.6 },
            gene_capture: (0..genes).map(|_| log_normal(rng, spread)).collect(),
            peak_capture: heights.iter().map(|height| height * log_normal(rng, spread)).collect(),
        }
    };
    (0..count).map(sample).collect()
}

fn poisson(rng: &mut Rng, mean: f32) -> f32 {
    rand_distr::Poisson::new(mean).map_or(0.0, |distribution| rng.sample(distribution))
}

/// A cell's spliced, unspliced and peak counts.
fn sequence(system: &System, sample: &Sample, cell: usize) -> [Vec<f32>; 3] {
    let states = system.history(cell);
    let rng = &mut random::stream(system.settings.seed, "simulated counts", cell as u64);
    let [rna_depth, atac_depth] = [(); 2].map(|()| sample.depth * log_normal(rng, 0.25));
    let [mut spliced, mut unspliced, mut peaks] = [const { Vec::new() }; 3];
    for ((gene, state), capture) in system.genes.iter().zip(&states).zip(&sample.gene_capture) {
        spliced.push(poisson(rng, rna_depth * capture * gene.spliced(state)));
        let mean = rna_depth * capture * gene.unspliced(state);
        unspliced.push(poisson(rng, system.settings.unspliced_depth * mean));
    }
    for (peak, capture) in sample.peak_capture.iter().enumerate() {
        let (state, linked) = (states[peak / PEAKS.len()], PEAKS[peak % PEAKS.len()].1);
        let openness = if linked { 0.02 + 0.8 * state.c } else { 0.15 };
        peaks.push(poisson(rng, atac_depth * capture * openness));
    }
    [spliced, unspliced, peaks]
}

pub fn observe(job: &Job, system: &System) -> Result<Dataset> {
    let (settings, samples) = (&system.settings, draw_samples(system));
    let (cells, genes) = (settings.cells, settings.genes);
    let mut matrices = [genes, genes, genes * PEAKS.len()].map(Csr::new);
    for first in (0..cells).step_by(CELLS_A_BLOCK) {
        let end = cells.min(first + CELLS_A_BLOCK);
        let counted = |cell: usize| sequence(system, &samples[settings.sample_of(cell)], cell);
        for rows in (first..end).into_par_iter().map(counted).collect::<Vec<_>>() {
            matrices.iter_mut().zip(rows).for_each(|(matrix, row)| matrix.push_row((0..).zip(row)));
        }
        job.progress("simulating", end, cells)?;
    }
    let [spliced, unspliced, peaks] = matrices;
    let mut dataset = Dataset::new((1..=cells).map(|cell| format!("cell{cell}")).collect())?;
    annotate_cells(&mut dataset, system)?;
    annotate_genes(&mut dataset, system)?;
    dataset.set_layer(Omic::Rna, layer::X, spliced.add(&unspliced))?;
    if settings.unspliced_depth > 0.0 {
        dataset.set_layer(Omic::Rna, layer::SPLICED, spliced)?;
        dataset.set_layer(Omic::Rna, layer::UNSPLICED, unspliced)?;
    }
    if !samples[0].peak_capture.is_empty() {
        dataset.set_features(Omic::Atac, (0..genes).flat_map(peak_names).collect())?;
        dataset.set_layer(Omic::Atac, layer::X, peaks)?;
    }
    Ok(dataset)
}

fn annotate_cells(dataset: &mut Dataset, system: &System) -> Result<()> {
    let (settings, cells) = (&system.settings, 0..system.settings.cells);
    let types: Vec<String> = system.places().map(|place| system.cell_type(place)).collect();
    dataset.set_cell_column("cell_type", types.into())?;
    let sample = |cell| format!("sample{}", settings.sample_of(cell) + 1);
    dataset.set_cell_column("sample", cells.clone().map(sample).collect::<Vec<_>>().into())?;
    if settings.treated_samples > 0 {
        let condition = |cell| if settings.is_treated(cell) { "treated" } else { "control" };
        dataset.set_cell_column("condition", cells.map(condition).collect::<Vec<_>>().into())?;
    }
    let points = settings.capture_points as f32;
    if points > 0.0 {
        // Cells of one time point are not in step with each other.
        let rng = &mut random::stream(system.settings.seed, "simulated capture", 0);
        let point = |Place { time, .. }| (points * (time + 0.08 * random::normal(rng))).floor();
        let hours: Vec<f32> =
            system.places().map(point).map(|p| 24.0 * p.clamp(0.0, points - 1.0)).collect();
        dataset.set_cell_column("capture_time", hours.into())?;
    }
    Ok(())
}

pub fn site(gene: usize) -> (String, i64) {
    let tss = (gene % GENES_A_CHROMOSOME + 1) as i64 * GENE_SPACING;
    (format!("chr{}", gene / GENES_A_CHROMOSOME + 1), tss)
}

pub fn peak_names(gene: usize) -> [String; PEAKS.len()] {
    let (chromosome, tss) = site(gene);
    PEAKS.map(|(distance, _)| {
        let start = tss + distance - PEAK_WIDTH / 2;
        format!("{chromosome}:{start}-{}", start + PEAK_WIDTH)
    })
}

fn annotate_genes(dataset: &mut Dataset, system: &System) -> Result<()> {
    let genes = 0..system.genes.len();
    let is_tf: Vec<bool> = genes.clone().map(|gene| gene < system.settings.regulators).collect();
    let name = |gene| system.settings.gene_name(gene);
    dataset.set_features(Omic::Rna, genes.clone().map(name).collect())?;
    let (chromosomes, starts): (Vec<String>, Vec<i64>) = genes.map(site).unzip();
    let strands = vec!["+"; starts.len()];
    dataset.set_feature_column(Omic::Rna, "is_tf", is_tf.into())?;
    dataset.set_feature_column(Omic::Rna, "chrom", chromosomes.into())?;
    dataset.set_feature_column(Omic::Rna, "tss", starts.into())?;
    dataset.set_feature_column(Omic::Rna, "strand", strands.into())
}
