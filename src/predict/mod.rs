//! scMultiPreDICT: how well other genes, nearby chromatin or both predict a gene's expression.
//!
//! `plan` splits the cells and picks targets and features, `metacells` smooths them, `learn` holds
//! the six models, `controls` says what chance would score, and `tables` reports it all.

mod apply;
mod checkpoint;
mod controls;
mod counts;
pub mod integration;
pub mod learn;
mod merge;
mod metacells;
mod plan;
mod record;
mod scene;
pub mod score;
pub mod settings;
mod tables;
mod targets;
mod training;
mod validate;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::checkpoint::Checkpoint;
use self::plan::Plan;
use self::settings::Settings;
use self::training::{TargetFit, Training, View};
use crate::compute::Job;
use crate::data::options::Scope;
use crate::data::{Dataset, Options, Result, Results, Shard};
use crate::ensure;

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub options: Options,
    /// Of the input and of every option that shapes the result; all shards of a run share it.
    fingerprint: u64,
    plan: Arc<Plan>,
    /// One for each of the plan's parts; None if this shard has no target in it.
    views: Vec<Option<Arc<View>>>,
    /// By target, then by part.
    fits: Vec<Arc<TargetFit>>,
}

/// The model, and its results on the cells that it was fitted on.
pub fn fit(job: &Job, dataset: &Dataset, options: &Options) -> Result<(Arc<Model>, Results)> {
    let shard = Shard::of(options)?;
    let folder = options.text("checkpoint");
    let options = options.resolved(Scope::Predict).with("checkpoint", "")?;
    let settings = Settings::of(&options);
    let (plan, counts) = Plan::draw(job, dataset, &options, &settings)?;
    let fitted: Vec<usize> = plan.fitted().collect();
    let fingerprint =
        checkpoint::fingerprint(&counts, &(Shard::WHOLE.set_in(options.clone())?, &plan))?;
    let checkpoint = Checkpoint::open(folder, fingerprint)?;
    let training = Training {
        job,
        dataset,
        options: &options,
        settings: &settings,
        plan: &plan,
        counts: &counts,
        checkpoint: &checkpoint,
    };
    let (views, fits) = training.run(&fitted[shard.range(fitted.len())])?;
    let model = Model { options, fingerprint, plan: Arc::new(plan), views, fits };
    ensure!(
        !shard.is_whole() || model.fits.iter().any(|fit| !fit.models.is_empty()),
        Data,
        "nothing is left to fit: no target varies between the training metacells"
    );
    let results = model.describe()?;
    Ok((Arc::new(model), results))
}

impl Model {
    /// The results of the fit, which the model holds.
    pub fn describe(&self) -> Result<Results> {
        Ok(tables::of_fit(self))
    }
}
