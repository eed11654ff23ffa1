//! scMultiPreDICT: how well other genes, nearby chromatin or both predict a gene's expression.
//!
//! `split` divides the cells, `plan` picks targets and features, `metacells` smooths them, `learn`
//! holds the six models, `controls` says what chance would score, and `tables` reports it all.

mod apply;
mod controls;
mod counts;
mod features;
mod findings;
pub mod integration;
pub mod learn;
mod memory;
mod merge;
mod metacells;
mod plan;
mod record;
pub mod score;
pub mod settings;
mod split;
mod tables;
mod targets;
mod training;
mod validate;

use std::sync::Arc;

pub use self::findings::Finding;
pub use self::memory::memory;
use self::plan::Plan;
use self::score::Predictions;
pub use self::settings::Settings;
use self::split::Split;
use self::training::{Preparation, TargetFit, Trained, Training};
use crate::compute::Job;
use crate::data::{Dataset, Options, Result, Results, Shard};
use crate::ensure;
use crate::io::checkpoint::{self, Checkpoint};

/// It names no cell, and holds the values of none.
#[derive(Clone)]
pub struct Model {
    pub options: Options,
    /// Of the input and of every option that shapes the result; all shards of a run share it.
    fingerprint: u64,
    plan: Arc<Plan>,
    /// One for each of the plan's parts; None if this shard has no target in it.
    preparations: Vec<Option<Arc<Preparation>>>,
    /// By target, then by part.
    fits: Vec<Arc<TargetFit>>,
}

/// A model, with what it says of the cells that it was fitted on.
pub struct Fit {
    pub model: Arc<Model>,
    split: Split,
    /// One for each of the model's fits.
    predictions: Vec<Predictions>,
}

impl Fit {
    pub fn new(job: &Job, dataset: &Dataset, settings: &Settings) -> Result<Self> {
        job.require_memory(memory(dataset, settings), "the prediction")?;
        let (plan, split, counts) = Plan::draw(job, dataset, settings)?;
        let whole = Shard::WHOLE.set_in(settings.options.clone())?;
        let work = (whole, &plan, &split.rows, &counts.depths, &counts.embedding);
        let fingerprint = checkpoint::fingerprint(counts.checksum(), &work)?;
        let checkpoint = &Checkpoint::open(settings.checkpoint.as_deref(), fingerprint)?;
        let fitted: Vec<usize> = plan.fitted().collect();
        let Trained { preparations, fits } = Training {
            job,
            dataset,
            settings,
            plan: &plan,
            split: &split,
            counts: &counts,
            checkpoint,
        }
        .run(&fitted[settings.shard.range(fitted.len())])?;
        ensure!(
            !settings.shard.is_whole() || fits.iter().any(|(fit, _)| !fit.models.is_empty()),
            Data,
            "nothing is left to fit: no target varies between the training metacells"
        );
        let (fits, predictions) = fits.into_iter().map(|(fit, own)| (Arc::new(fit), own)).unzip();
        let (options, plan) = (settings.options.clone(), Arc::new(plan));
        let model = Arc::new(Model { options, fingerprint, plan, preparations, fits });
        Ok(Self { model, split, predictions })
    }

    /// The model's own tables, then `predictions` and `cells`.
    pub fn results(&self, dataset: &Dataset) -> Result<Results> {
        tables::of_fit(self, &dataset.cells)
    }
}

/// The model, and its results on the cells that it was fitted on.
pub fn fit(job: &Job, dataset: &Dataset, options: &Options) -> Result<(Arc<Model>, Results)> {
    let fit = Fit::new(job, dataset, &Settings::of(options)?)?;
    Ok((Arc::clone(&fit.model), fit.results(dataset)?))
}

impl Model {
    /// The results of the fit, but for those on single cells.
    pub fn describe(&self) -> Result<Results> {
        tables::of_model(self)
    }

    fn settings(&self) -> Result<Settings> {
        Settings::of(&self.options)
    }
}
