//! RNA and chromatin velocity with MultiVeloVAE (Li et al. 2025).
//!
//! A fit prepares the cells, finds which way time runs, and trains an encoder of each cell's state
//! and time with a decoder that solves the kinetics.

pub mod analysis;
mod ancestry;
mod chunks;
mod decoder;
mod direction;
mod encoder;
mod expand;
mod prepare;
mod quality;
mod record;
mod results;
mod sample;
mod solved;
mod tables;
mod train;
mod validate;

use std::sync::Arc;

use chunks::CHUNK;
use decoder::Decoder;
use direction::Clock;
use encoder::Encoder;
pub use encoder::Posterior;
use prepare::Preparation;
pub use prepare::{Moments, Prepared};
use quality::Quality;
pub use quality::is_ellipse;
use results::Source;
use sample::Sample;
use serde::{Deserialize, Serialize};
pub use solved::Decoded;
use solved::Solved;
use tables::Record;

use crate::compute::Job;
use crate::data::options::Scope;
use crate::data::{Dataset, Options, Result, Results};
use crate::ensure;
use crate::prep::gene_peaks::GenePeaks;

/// For a fit.
pub const LEAST_CELLS: usize = 20;
/// All that decides the direction draws from this seed, whatever the caller's is.
const FIXED_SEED: u64 = 0;

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub options: Options,
    pub genes: Vec<String>,
    /// The genes whose velocities make the arrows.
    pub velocity_genes: Vec<bool>,
    /// One entry if the fit had no batch column.
    pub batches: Vec<String>,
    pub reference_batch: usize,
    /// None without chromatin.
    pub peaks: Option<GenePeaks>,
    preparation: Preparation,
    clock: Clock,
    encoder: Encoder,
    decoder: Decoder,
    record: Record,
}

/// At most `most` of the items, at even steps.
fn spread_evenly(items: &[usize], most: usize) -> Vec<usize> {
    let count = items.len().min(most);
    (0..count).map(|at| items[at * items.len() / count]).collect()
}

/// The prepared cells of a dataset, with all that is known of them but their counts.
fn usable_cells(dataset: &Dataset, prepared: &Prepared) -> Dataset {
    let mut usable = dataset.clone();
    usable.rna.layers.clear();
    usable.atac.layers.clear();
    if prepared.cells.len() < dataset.cells.len() {
        usable.select_cells(&prepared.cells)
    } else {
        usable
    }
}

/// The model, and its results on the cells that it was fitted on.
pub fn fit(job: &Job, dataset: &Dataset, options: &Options) -> Result<(Arc<Model>, Results)> {
    ensure!(
        options.count("shards") == 1,
        Option,
        "`shards` splits the cells for a fitted model; a velocity fit needs them all"
    );
    let (choices, mut prepared) = prepare::fit(job, dataset, options)?;
    let usable = usable_cells(dataset, &prepared);
    let sample = Sample::draw(job, dataset, &usable, &prepared, options)?;
    let names: Vec<&str> = sample.rows.iter().map(|&row| usable.cells[row].as_str()).collect();
    let direction = direction::find(job, &prepared, &sample, &names)?;
    let trained = train::run(job, &choices, &prepared, &sample.rows, &direction, options)?;
    let mut record = Record::new(&trained, &direction, &names, direction.warnings(&sample, &names));
    record.warnings.iter().for_each(|warning| job.warn(warning));
    record.warnings.splice(0..0, prepared.warnings.drain(..));
    let mut model = Model {
        options: options.resolved(Scope::Velocity),
        velocity_genes: vec![true; choices.genes.len()],
        genes: choices.genes,
        batches: choices.batches,
        reference_batch: choices.reference_batch,
        peaks: choices.peaks,
        preparation: choices.preparation,
        clock: direction.clock,
        encoder: trained.encoder,
        decoder: trained.decoder,
        record,
    };
    let posterior = model.encode(job, &prepared)?;
    let quality = Quality::measure(job, &model, &prepared, &posterior)?;
    model.velocity_genes = quality.velocity_genes();
    model.record.add_quality(&quality)?;
    if !model.velocity_genes.contains(&true) {
        let warning = "no gene follows the kinetics well enough to be a velocity gene";
        job.warn(warning);
        model.record.warnings.push(warning.into());
    }
    let model = Arc::new(model);
    let results = Source::new(&model, prepared, posterior, 0..dataset.cells.len(), options)
        .results(job, dataset, &usable, options)?;
    Ok((model, results.with("genes_set_aside", choices.set_aside)))
}

impl Model {
    pub fn has_chromatin(&self) -> bool {
        self.peaks.is_some()
    }

    /// How many of u, s and c it models.
    fn parts(&self) -> usize {
        2 + usize::from(self.has_chromatin())
    }

    /// Results on any cells. `options` are the model's own, overridden by the caller's.
    pub fn apply(
        self: &Arc<Self>,
        job: &Job,
        dataset: &Dataset,
        options: &Options,
    ) -> Result<Results> {
        let (shard, shards, count) =
            (options.count("shard"), options.count("shards"), dataset.cells.len());
        ensure!(shard <= shards, Option, "`shard` is {shard}, but there are only {shards} shards");
        let cells = (shard - 1) * count / shards..shard * count / shards;
        let prepared = self.prepare(job, dataset, options)?;
        let (usable, posterior) = (usable_cells(dataset, &prepared), self.encode(job, &prepared)?);
        Source::new(self, prepared, posterior, cells, options)
            .results(job, dataset, &usable, options)
    }
}
