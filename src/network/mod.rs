//! Gene networks by Granger causality on a graph of cells: Velorama (Singh et al. 2024).

mod apply;
pub mod cells;
mod genes;
mod infer;
mod model;
mod output;
mod record;
mod settings;
mod study;

use std::sync::Arc;

use crate::compute::Job;
use crate::data::{Dataset, Options, Result, Results};
pub use genes::positions;
pub use infer::{Edge, TargetFit};
pub use model::{Model, Response};
pub use output::evaluate::{Accuracy, evaluate};
pub use study::{Channel, Study};

pub const LEAST_CELLS: usize = 10;

/// The model, and its results on the cells that it was fitted on.
pub fn fit(job: &Job, dataset: &Dataset, options: &Options) -> Result<(Arc<Model>, Results)> {
    let study = Study::prepare(job, dataset, options)?;
    let model = study.fit(job)?;
    let results = study.results(job, &model)?;
    Ok((Arc::new(model), results))
}
