//! Fits the targets, a part and then a batch at a time.

use std::sync::Arc;

use rayon::prelude::*;

use super::controls::gain::{self, Gain};
use super::controls::null::{self, Null};
use super::counts::Counts;
use super::features::{Features, Sources, inputs};
use super::learn::columns::spans;
use super::learn::{Columns, Fit, Learner, Predictor, Problem, Scaling, Trial};
use super::memory::Workload;
use super::metacells::{Embeddings, Metacells, Rows};
use super::plan::Plan;
use super::score::{Observed, Outcome, Predictions};
use super::settings::{FeatureSet, Method, Settings};
use super::split::Split;
use crate::compute::Job;
use crate::data::{Dataset, Result};
use crate::io::checkpoint::Checkpoint;
use crate::prep::groups;

const STAGE: &str = "predicting targets";
/// Each reference point of a saved forest is the mean of at least so many metacells.
const POOL_SIZE: usize = 10;

/// What the targets of one part share.
pub struct Preparation {
    pub embeddings: Embeddings,
    /// Of the gene features.
    pub scaling: Scaling,
}

/// One target in one part.
pub struct TargetFit {
    pub part: usize,
    /// Of its peaks.
    pub scaling: Option<Scaling>,
    /// Empty if the target is constant over the training metacells.
    pub models: Vec<Learnt>,
    pub outcome: Outcome,
    pub nulls: Vec<Null>,
    pub gain: Option<Gain>,
}

impl TargetFit {
    pub fn place(&self) -> (usize, usize) {
        (self.outcome.target, self.part)
    }
}

pub struct Learnt {
    pub set: FeatureSet,
    pub method: Method,
    pub predictor: Predictor,
    pub trials: Vec<Trial>,
}

pub struct Training<'a> {
    pub job: &'a Job,
    pub dataset: &'a Dataset,
    pub settings: &'a Settings,
    pub plan: &'a Plan,
    pub split: &'a Split,
    pub counts: &'a Counts,
    pub checkpoint: &'a Checkpoint<'a>,
}

/// A target made ready for its models.
struct Prepared {
    target: usize,
    observed: Observed,
    peaks: Option<(Scaling, Columns)>,
    sets: Vec<FeatureSet>,
}

/// A target's fit, and its predictions for the rows that are reported.
type Finished = (TargetFit, Predictions);

pub struct Trained {
    /// One for each part that has any of the targets.
    pub preparations: Vec<Option<Arc<Preparation>>>,
    /// By target, then by part.
    pub fits: Vec<Finished>,
}

fn file_of(target: usize, part: usize) -> String {
    format!("part{part}-target{target}")
}

impl Training<'_> {
    /// `own` is ascending.
    pub fn run(&self, own: &[usize]) -> Result<Trained> {
        let batch = self.workload(own).batch_size(self.job, self.settings)?;
        let of_part = |targets: &[usize]| -> Vec<usize> {
            targets.iter().copied().filter(|target| own.binary_search(target).is_ok()).collect()
        };
        let shares: Vec<Vec<usize>> = self.plan.parts.iter().map(|p| of_part(&p.targets)).collect();
        let total = shares.iter().map(Vec::len).sum();
        let sources = Sources::new(self.plan, self.counts);
        let (mut preparations, mut fits) = (Vec::new(), Vec::new());
        for (part, share) in shares.iter().enumerate() {
            let pending = self.resume(part, share, &mut fits)?;
            let mut finish = |batch: Vec<Finished>| {
                for fit in batch {
                    self.checkpoint.keep(&file_of(fit.0.outcome.target, part), &fit)?;
                    fits.push(fit);
                }
                self.job.progress(STAGE, fits.len(), total)
            };
            let prepared = (!share.is_empty())
                .then(|| self.part(part, &pending, batch, &sources, &mut finish));
            preparations.push(prepared.transpose()?.map(Arc::new));
        }
        fits.sort_by_key(|fit| fit.0.place());
        Ok(Trained { preparations, fits })
    }

    /// Takes in the fits that a checkpoint holds, and returns the targets that are left.
    fn resume(&self, part: usize, share: &[usize], fits: &mut Vec<Finished>) -> Result<Vec<usize>> {
        let mut pending = Vec::new();
        for &target in share {
            self.job.check()?;
            match self.checkpoint.find(self.job, &file_of(target, part))? {
                Some(fit) => fits.push(fit),
                None => pending.push(target),
            }
        }
        if pending.len() < share.len() {
            let (done, all) = (share.len() - pending.len(), share.len());
            self.job.info(format!("resuming: {done} of {all} targets are already fitted"));
        }
        Ok(pending)
    }

    fn part(
        &self,
        part: usize,
        pending: &[usize],
        batch: usize,
        sources: &Sources,
        finish: &mut dyn FnMut(Vec<Finished>) -> Result<()>,
    ) -> Result<Preparation> {
        let (job, plan, file) = (self.job, self.plan, format!("part{part}"));
        let embeddings = match self.checkpoint.find::<Preparation>(job, &file)? {
            Some(preparation) if pending.is_empty() => return Ok(preparation),
            Some(preparation) => preparation.embeddings,
            None => Embeddings::fit(
                job,
                &plan.parts[part],
                self.counts,
                self.split.training(),
                &self.settings.integration,
            )?,
        };
        let pools = self.pools(&embeddings)?;
        let (scaling, features) = self.features(part, &embeddings, &self.split.rows, &pools)?;
        let preparation = Preparation { embeddings, scaling };
        self.checkpoint.keep(&file, &preparation)?;
        let learner = Learner::new(job, &features.genes, plan.sizes, &pools, self.settings)?;
        let first = (&features, learner.grams.as_ref());
        let mut gains =
            gain::test(self, part, &preparation.embeddings, first, sources, pending)?.into_iter();
        for batch in pending.chunks(batch) {
            let mut fits = self.batch(part, &features, &learner, sources, batch)?;
            fits.iter_mut().for_each(|fit| fit.0.gain = gains.next().flatten());
            finish(fits)?;
        }
        Ok(preparation)
    }

    /// Of like training rows; none without forests.
    fn pools(&self, embeddings: &Embeddings) -> Result<Vec<Vec<usize>>> {
        if !self.settings.fits(Method::Forest) {
            return Ok(Vec::new());
        }
        let points = self
            .counts
            .lend(self.split.training(), |cells| embeddings.main.embed(self.job, cells))?;
        Ok(groups::pools(points.view(), POOL_SIZE))
    }

    /// `cells` are in the order of the splits.
    pub fn features(
        &self,
        part: usize,
        embeddings: &Embeddings,
        cells: &[usize],
        pools: &[Vec<usize>],
    ) -> Result<(Scaling, Features)> {
        let (plan, splits) = (self.plan, self.plan.sizes.ranges());
        let rows = Rows { cells, splits: &splits, metacell_size: self.settings.metacell_size };
        let metacells =
            Metacells::form(self.job, plan, &plan.parts[part], embeddings, self.counts, &rows)?;
        let values = metacells.genes.sparse(&self.counts.rna.select_columns(&plan.features));
        let (scaling, genes) = Scaling::fit(self.job, values, plan.sizes.train, pools)?;
        Ok((scaling, Features { metacells, genes }))
    }

    fn prepare(
        &self,
        part: usize,
        features: &Features,
        sources: &Sources,
        pools: &[Vec<usize>],
        at: usize,
    ) -> Result<Prepared> {
        let (target, train) = (&self.plan.targets[at], self.plan.sizes.train);
        let observed = sources.observed(target, &features.metacells);
        let training = observed.smoothed[..train].iter().copied();
        let varies = spans(training.clone().fold(f32::MAX, f32::min), training.fold(0.0, f32::max));
        let sets =
            self.plan.sets_for(target, if varies { &self.plan.parts[part].sets } else { &[] });
        let scale = |values| Scaling::fit(self.job, values, train, pools);
        let peaks = sources.peaks(target, &features.metacells).map(scale).transpose()?;
        Ok(Prepared { target: at, observed, peaks, sets })
    }

    fn batch(
        &self,
        part: usize,
        features: &Features,
        learner: &Learner,
        sources: &Sources,
        targets: &[usize],
    ) -> Result<Vec<Finished>> {
        let plan = self.plan;
        let prepared: Vec<Prepared> = targets
            .par_iter()
            .map(|&at| self.prepare(part, features, sources, learner.pools, at))
            .collect::<Result<_>>()?;
        let offers =
            Vec::from_iter(prepared.iter().map(|Prepared { target, peaks, sets, .. }| {
                let (target, peaks) =
                    (&plan.targets[*target], peaks.as_ref().map(|peaks| &peaks.1));
                let offer = |&set| (set, inputs(plan, target, set, &features.genes, peaks));
                Vec::from_iter(sets.iter().map(offer))
            }));
        let null = |at: usize| {
            let (grams, target) = (learner.grams.as_ref(), &plan.targets[targets[at]]);
            null::test(self, features, grams, sources, target, &offers[at])
        };
        let nulls: Vec<_> = (0..targets.len()).into_par_iter().map(null).collect::<Result<_>>()?;
        let mut problems = Vec::new();
        for (Prepared { target, observed, .. }, offered) in prepared.iter().zip(offers) {
            problems.extend(offered.into_iter().map(|(set, inputs)| Problem {
                inputs,
                y: &observed.smoothed,
                key: plan.targets[*target].key() << 2 | set as u64,
            }));
        }
        let mut solved = learner.fit(self.job, &problems)?.into_iter();
        let solved: Vec<Vec<Vec<Fit>>> =
            prepared.iter().map(|each| solved.by_ref().take(each.sets.len()).collect()).collect();
        let finish = |(prepared, solved, nulls): (Prepared, Vec<Vec<Fit>>, Vec<Null>)| {
            let (mut models, mut predicted) = (Vec::new(), Vec::new());
            for (&set, fits) in prepared.sets.iter().zip(solved) {
                for Fit { method, predictor, trials, predictions } in fits {
                    models.push(Learnt { set, method, predictor, trials });
                    predicted.push((set, method, predictions));
                }
            }
            let Prepared { target, observed, peaks, .. } = prepared;
            let predictions = Predictions { target, observed, predicted };
            let (outcome, scaling) =
                (predictions.score(&plan.sizes.ranges()), peaks.map(|own| own.0));
            let fit = TargetFit { part, scaling, models, outcome, nulls, gain: None };
            (fit, predictions.select(&self.split.reported))
        };
        Ok((prepared, solved, nulls).into_par_iter().map(finish).collect())
    }

    fn workload(&self, own: &[usize]) -> Workload {
        let (plan, counts) = (self.plan, self.counts);
        Workload {
            rows: self.split.rows.len(),
            feature_genes: plan.features.len(),
            targets: own.len(),
            peaks: own.iter().map(|&at| plan.targets[at].peaks.len()).sum(),
            reported_rows: self.split.reported.len(),
            entries: counts.rna.nnz() + counts.atac.as_ref().map_or(0, |atac| atac.nnz()),
        }
    }
}
