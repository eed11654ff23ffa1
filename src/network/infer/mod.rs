//! From cells to the evidence on each target's regulators.
//!
//! `granger` is the paper's model on every lag, and `pooled` a lasso on a mean over the lags. Both
//! choose a few regulators. `association` scores all of them, and `fluctuation` tests them.

mod active;
pub mod association;
pub mod blocks;
pub mod design;
pub mod fluctuation;
pub mod granger;
mod lasso;
mod networks;
mod pairs;
mod path;
pub mod pooled;
mod recheck;
mod ridge;
pub mod shortlist;
mod stability;
mod start;
mod tally;
mod target;
mod trajectory;

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::Settings;
use super::cells::{GENES_AT_ONCE, OrderedCells};
use crate::compute::granger::NetworkShape;
use crate::compute::{Job, backend};
use crate::data::Result;
use design::Design;
use pairs::Screen;
use stability::Halves;
use target::Target;

/// Values in the panels of the targets that are trained together, within these bounds on the targets.
const BATCH_VALUES: usize = 1 << 24;
const BATCH_TARGETS: (usize, usize) = (2, 64);
const MOST_BATCHES: usize = 4;
/// Cells × targets of a batch that is made large for a device, beyond which it only just fills it.
const MOST_RESPONSES: usize = 1 << 25;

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
    fn in_batches<T: Send>(
        &self,
        job: &Job,
        stage: &str,
        size: usize,
        work: impl Fn(Range<usize>) -> Result<Vec<(usize, T)>> + Sync,
    ) -> Result<Vec<T>> {
        let (shard, mut done) = (&self.shard, Vec::with_capacity(self.shard.len()));
        let firsts = Vec::from_iter((shard.start / size * size..shard.end).step_by(size));
        for firsts in firsts.chunks(batches_at_once(size)) {
            job.progress(stage, done.len(), shard.len())?;
            let batch = |&first: &usize| work(first..self.itself.len().min(first + size));
            let batches: Vec<_> = firsts.par_iter().map(batch).collect::<Result<_>>()?;
            let mut all = Vec::from_iter(batches.into_iter().flatten());
            all.sort_by_key(|(target, _)| *target);
            done.extend(all.into_iter().filter(|own| shard.contains(&own.0)).map(|own| own.1));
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

impl<'a> Problem<'a> {
    /// One that conditions on nothing.
    pub fn new(stage: &'a str, targets: &'a Targets, responses: Columns<'a>) -> Self {
        Self { stage, targets, responses, own: None }
    }
}

/// What the sparse fits of all targets read.
pub struct Shared<'a> {
    cells: &'a OrderedCells,
    settings: &'a Settings,
    design: &'a Design<'a>,
    /// Xᵀ Q X / N.
    gram: Array2<f32>,
    regulators: usize,
    lags: usize,
    shape: NetworkShape,
    /// These three are empty where the linear path is all that is fitted.
    screen: Option<Screen>,
    minibatches: Vec<u32>,
    halves: Halves,
}

/// Batches are fitted side by side, so that no thread waits while one is between its loops.
pub fn batches_at_once(size: usize) -> usize {
    rayon::current_num_threads()
        .min((MOST_BATCHES * GENES_AT_ONCE / size.max(1)).clamp(2, MOST_BATCHES))
}

/// Not every target trains a network, so a device gets more than would fill it.
fn least_together(cells: usize) -> usize {
    let full = backend().least_fits();
    (MOST_RESPONSES / cells.max(1)).clamp(full / 2, 3 * full / 2)
}

/// The targets of one batch, among so many. A device's batches are equal, so the last fills it too.
pub fn fitted_together(cells: usize, targets: usize) -> usize {
    match backend().is_device() {
        true => targets.div_ceil((targets / least_together(cells)).max(1)).max(1),
        false => GENES_AT_ONCE,
    }
}

/// How many targets' panels are held at once. On a device they share their values.
pub fn batch_size(cells: usize, shape: &NetworkShape) -> usize {
    let copied = BATCH_VALUES / (cells * (shape.inputs() + shape.width));
    match backend().is_device() {
        true => 2 * least_together(cells),
        false => copied.clamp(BATCH_TARGETS.0, BATCH_TARGETS.1),
    }
}

impl<'a> Shared<'a> {
    fn new(
        job: &Job,
        cells: &'a OrderedCells,
        design: &'a Design,
        settings: &'a Settings,
    ) -> Result<Self> {
        let (regulators, lags) = (design.scalings.len(), design.lags.clone().count());
        Ok(Self {
            gram: design.features.gram(job, "lags", &design.loss.precision)?,
            shape: settings.shape(regulators + 1, lags),
            screen: None,
            minibatches: Vec::new(),
            halves: Halves::default(),
            cells,
            settings,
            design,
            regulators,
            lags,
        })
    }

    /// What `fit` makes of the shard's targets, a batch at a time, each with its `index`.
    fn solve<T: Send>(
        &self,
        job: &Job,
        problem: &Problem,
        fit: impl Fn(Vec<Target>) -> Result<Vec<(usize, T)>> + Sync,
    ) -> Result<Vec<T>> {
        let size = fitted_together(self.cells.count(), problem.targets.itself.len());
        problem.targets.in_batches(job, problem.stage, size, |batch| {
            let mut targets = Target::batch(job, self, problem, batch)?;
            targets.retain(|target| problem.targets.shard.contains(&target.index));
            if targets.is_empty() { Ok(Vec::new()) } else { fit(targets) }
        })
    }
}
