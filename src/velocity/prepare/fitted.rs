//! Prepares the cells of a fit, and learns how to prepare others.

use ndarray::Array2;

use super::design::{Covariate, Samples};
use super::gains::Gains;
use super::input::Input;
use super::layer::Layer;
use super::space::Space;
use super::{Draft, Preparation, Prepared, align, assayed, nearly_all, total_rna};
use crate::compute::Job;
use crate::compute::kinetics::C;
use crate::data::{Dataset, Options, Result, Table};
use crate::ensure;
use crate::prep::depth;
use crate::prep::gene_peaks::{self, GenePeaks};
use crate::velocity::{FIXED_SEED, LEAST_CELLS};

/// Matches improve once the first factors are divided out.
const MATCH_ROUNDS: usize = 3;
const STAGE: &str = "preparing cells";

/// What was settled before any training.
pub struct Choices {
    pub preparation: Preparation,
    pub genes: Vec<String>,
    pub set_aside: Table,
    pub batches: Vec<String>,
    pub reference_batch: usize,
    pub peaks: Option<GenePeaks>,
}

/// The genes under consideration, with their counts.
struct Selection {
    /// One for each of the dataset's genes; "" for those that are kept.
    reasons: Vec<&'static str>,
    genes: Vec<Option<usize>>,
    layers: Vec<Layer>,
    space: Space,
}

impl Selection {
    fn new(
        job: &Job,
        input: &Input,
        reasons: Vec<&'static str>,
        options: &Options,
    ) -> Result<Self> {
        let genes: Vec<_> =
            (0..reasons.len()).filter(|&at| reasons[at].is_empty()).map(Some).collect();
        let layers = input.rna(&genes, depth::typical_depth(&input.depths));
        let space = Space::fit(job, total_rna(&layers), options)?;
        Ok(Self { reasons, genes, layers, space })
    }

    fn points(&self) -> Array2<f32> {
        self.space.project(total_rna(&self.layers), &self.genes)
    }

    /// Keeps the genes that have peaks, and adds their chromatin.
    fn link(
        mut self,
        job: &Job,
        input: &Input,
        samples: &Samples,
        options: &Options,
    ) -> Result<(Self, GenePeaks)> {
        let (genes, points): (Vec<usize>, _) =
            (self.genes.iter().flatten().copied().collect(), self.points());
        let cells = gene_peaks::Cells { points: points.view(), batches: &samples.codes };
        let unseeded = options.clone().with("seed", FIXED_SEED)?;
        let peaks = GenePeaks::fit(job, &input.dataset, &cells, &genes, &unseeded)?;
        let linked = peaks.genes_with_peaks();
        let (kept, lost): (Vec<usize>, Vec<usize>) = (0..genes.len()).partition(|&at| linked[at]);
        ensure!(!kept.is_empty(), Data, "no modelled gene has counts in a promoter peak");
        if !lost.is_empty() {
            lost.iter().for_each(|&at| self.reasons[genes[at]] = "no promoter peak");
            self = Self::new(job, input, self.reasons, options)?;
        }
        let peaks = peaks.select_genes(&kept);
        self.layers.push(input.chromatin(&peaks, kept.len())?);
        Ok((self, peaks))
    }

    /// Divides out each sample's capture of each gene, and returns the factors.
    fn align(
        &mut self,
        job: &Job,
        samples: &Samples,
        reference: usize,
        given: Option<&Array2<f32>>,
    ) -> Result<Vec<Array2<f32>>> {
        let mut totals =
            vec![Array2::ones((samples.names.len(), self.genes.len())); self.layers.len()];
        for _ in (0..MATCH_ROUNDS).filter(|_| samples.names.len() > 1) {
            let points = given.cloned().unwrap_or_else(|| self.points());
            let factors = align::capture(job, points.view(), &self.layers, samples, reference)?;
            for ((layer, total), factors) in self.layers.iter_mut().zip(&mut totals).zip(factors) {
                layer.correct(&samples.codes, &factors.outer_iter().collect::<Vec<_>>());
                *total *= &factors;
            }
        }
        Ok(totals)
    }

    fn set_aside(&self, names: &[String]) -> Table {
        let lost: Vec<usize> =
            (0..names.len()).filter(|&at| !self.reasons[at].is_empty()).collect();
        Table::new()
            .with("gene", lost.iter().map(|&at| names[at].as_str()).collect::<Vec<_>>())
            .with("index", lost.clone())
            .with("reason", lost.iter().map(|&at| self.reasons[at]).collect::<Vec<_>>())
    }
}

fn wants_chromatin(input: &Input, options: &Options, warnings: &mut Vec<String>) -> Result<bool> {
    if options.flag("rna_only") || !input.dataset.has_atac() {
        return Ok(false);
    }
    let obstacle = if input.atac_depths()?.iter().all(|&depth| depth == 0.0) {
        "the peak counts are all zeros"
    } else if !gene_peaks::can_link(&input.dataset) {
        "the data has peaks but no gene positions (give `annotation`)"
    } else {
        return Ok(true);
    };
    warnings.push(format!("{obstacle}, so the velocity was fitted from RNA alone"));
    Ok(false)
}

/// The peak of a whole fit: sparse layers and their copies, graphs, the moments that are kept,
/// and two dense layers of the result.
fn require_memory(job: &Job, input: &Input, options: &Options) -> Result<()> {
    let cells = input.cells.len() as f64;
    let genes = options.count("genes").min(input.dataset.rna.features.len()) as f64;
    let trained = cells.min(options.count("training_cells") as f64);
    let edges = cells * options.count("neighbours") as f64;
    let bytes = 38.0 * input.entries() as f64
        + 100.0 * edges
        + genes * (18.0 * trained + 8.0 * cells + 30_000.0);
    job.require_memory(bytes, "the velocity fit")
}

pub fn fit(job: &Job, dataset: &Dataset, options: &Options) -> Result<(Choices, Prepared)> {
    job.progress(STAGE, 0, 4)?;
    let input = Input::read(dataset, options)?;
    let (dataset, count, mut warnings) = (&*input.dataset, input.cells.len(), Vec::new());
    ensure!(
        count >= LEAST_CELLS,
        Data,
        "there are only {count} usable cells; a velocity needs at least {LEAST_CELLS}"
    );
    require_memory(job, &input, options)?;
    let samples = Samples::read(dataset, options.text("batch").as_deref())?;
    let covariates =
        options.list("covariates").into_iter().map(|name| Covariate::fit(dataset, name));
    let covariates = covariates.collect::<Result<_>>()?;
    let representation =
        options.text("representation").map(|name| dataset.embedding(&name)).transpose()?;
    let graph = options.text("neighbour_graph").map(|name| dataset.graph(&name)).transpose()?;

    let mut selection =
        Selection::new(job, &input, input.screen_genes(options, &mut warnings)?, options)?;
    job.progress(STAGE, 1, 4)?;
    let (mut peaks, mut eligible) = (None, vec![true; count]);
    if wants_chromatin(&input, options, &mut warnings)? {
        let (linked, found) = selection.link(job, &input, &samples, options)?;
        (eligible, selection, peaks) = (assayed(&linked.layers), linked, Some(found));
    }
    job.progress(STAGE, 2, 4)?;
    let reference = samples.reference(&eligible, options)?;
    let capture = selection.align(job, &samples, reference, representation)?;
    let set_aside = selection.set_aside(&dataset.rna.features);
    let Selection { genes, layers, mut space, .. } = selection;
    if samples.names.len() > 1 {
        space = Space::fit(job, total_rna(&layers), options)?;
    }
    let chromatin = layers.get(C).filter(|_| nearly_all(&eligible));
    let mut preparation = Preparation {
        typical_depth: depth::typical_depth(&input.depths),
        input_genes: dataset.rna.features.len(),
        shares: input.shares(&genes),
        capture,
        rna_space: space,
        chromatin_space: chromatin
            .map(|layer| Space::fit(job, layer.values(), options))
            .transpose()?,
        gains: None,
        covariates,
    };
    job.progress(STAGE, 3, 4)?;
    let names = genes.iter().flatten().map(|&gene| dataset.rna.features[gene].clone()).collect();
    let draft = Draft {
        dataset,
        cells: &input.cells,
        genes,
        layers,
        samples: &samples,
        reference,
        representation,
        graph,
    };
    let (mut prepared, components) = draft.connect(job, &preparation, options)?;
    preparation.gains =
        input.has_counts.then(|| Gains::fit(&prepared.layers, components.view(), &samples));
    preparation.apply_gains(&mut prepared, &components);
    prepared.remember_moments(job)?;
    warnings.iter().for_each(|warning| job.warn(warning));
    prepared.warnings = warnings;
    job.progress(STAGE, 4, 4)?;
    let batches = samples.names;
    Ok((
        Choices {
            preparation,
            genes: names,
            set_aside,
            batches,
            reference_batch: reference,
            peaks,
        },
        prepared,
    ))
}
