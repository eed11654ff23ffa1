//! From cells to the evidence on each target's regulators.
//!
//! `granger` is the paper's model on every lag, and `pooled` a lasso on a mean over the lags. Both
//! choose a few regulators. `association` scores all of them, and `fluctuation` tests them.

mod active;
pub mod association;
pub mod design;
pub mod fluctuation;
pub mod granger;
mod lasso;
mod networks;
mod pairs;
mod path;
pub mod pooled;
mod ridge;
mod stability;
mod start;
mod tally;
mod target;

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::Settings;
use super::cells::OrderedCells;
use crate::compute::Job;
use crate::compute::granger::NetworkShape;
use crate::data::Result;
use design::Design;
use pairs::Screen;
use stability::Halves;
use target::Target;
pub use target::fill_panel;

/// Values in the panels of one batch of targets, within these bounds on the targets.
const BATCH_VALUES: usize = 1 << 25;
const BATCH_TARGETS: (usize, usize) = (4, 64);

/// Gives cells × the targets in a range.
pub type Columns<'a> = &'a (dyn Fn(Range<usize>) -> Array2<f32> + Sync);

/// What every stage knows of the targets.
pub struct Targets {
    /// For each one, its place among the regulators.
    pub itself: Vec<Option<usize>>,
    /// Those to fit.
    pub shard: Range<usize>,
}

impl Targets {
    /// What `work` gives for each of the shard's targets. Its batches depend on no shard, so every
    /// shard forms the same products and gets the same bits. It may leave out what `shard` does.
    fn in_batches<T>(
        &self,
        job: &Job,
        stage: &str,
        size: usize,
        mut work: impl FnMut(Range<usize>) -> Result<Vec<(usize, T)>>,
    ) -> Result<Vec<T>> {
        let (shard, mut done) = (&self.shard, Vec::with_capacity(self.shard.len()));
        while done.len() < shard.len() {
            job.progress(stage, done.len(), shard.len())?;
            let first = (shard.start + done.len()) / size * size;
            let mut batch = work(first..self.itself.len().min(first + size))?;
            batch.sort_by_key(|(target, _)| *target);
            done.extend(batch.into_iter().filter(|own| shard.contains(&own.0)).map(|own| own.1));
        }
        job.progress(stage, shard.len(), shard.len())?;
        Ok(done)
    }
}

pub struct Problem<'a> {
    /// What is shown beside the progress.
    pub stage: &'a str,
    pub targets: &'a Targets,
    pub responses: Columns<'a>,
    /// What each target's fit conditions on, at the regulators' lags.
    pub own: Option<Columns<'a>>,
}

/// What the sparse fits of all targets read.
pub struct Shared<'a> {
    cells: &'a OrderedCells,
    settings: &'a Settings,
    design: &'a Design<'a>,
    /// The values of the design's features, on the host.
    values: &'a [f32],
    gram: Array2<f32>,
    regulators: usize,
    lags: usize,
    shape: NetworkShape,
    /// These three are empty where the linear path is all that is fitted.
    screen: Option<Screen>,
    minibatches: Vec<u32>,
    halves: Halves,
}

pub fn batch_size(cells: usize, shape: &NetworkShape) -> usize {
    (BATCH_VALUES / (cells * (shape.inputs() + shape.width)))
        .clamp(BATCH_TARGETS.0, BATCH_TARGETS.1)
}

impl<'a> Shared<'a> {
    /// `values` are the `design`'s.
    fn new(
        job: &Job,
        cells: &'a OrderedCells,
        design: &'a Design,
        values: &'a [f32],
        settings: &'a Settings,
    ) -> Result<Self> {
        let features = ArrayView2::from_shape(design.features.shape(), values).expect("its shape");
        let (regulators, lags) = (design.scalings.len(), design.lags.clone().count());
        Ok(Self {
            gram: design::gram(job, features, design.loss)?,
            shape: settings.shape(regulators + 1, lags),
            screen: None,
            minibatches: Vec::new(),
            halves: Halves::default(),
            cells,
            settings,
            design,
            values,
            regulators,
            lags,
        })
    }

    /// What `fit` makes of the shard's targets, a batch at a time, each with its `index`.
    fn solve<T>(
        &self,
        job: &Job,
        problem: &Problem,
        fit: impl Fn(Vec<Target>) -> Result<Vec<(usize, T)>>,
    ) -> Result<Vec<T>> {
        let size = batch_size(self.cells.count(), &self.shape);
        problem.targets.in_batches(job, problem.stage, size, |batch| {
            let mut targets = Target::batch(job, self, problem, batch)?;
            targets.retain(|target| problem.targets.shard.contains(&target.index));
            fit(targets)
        })
    }
}
