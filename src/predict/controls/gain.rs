//! The gain control: does a target's own chromatin add more to its RNA features than distant peaks
//! of the same counts would, and does it do so in every split of the cells?
//!
//! If a gene's peaks are no more related to it than the decoys, its gain is one more draw among
//! theirs, so its rank gives a p-value that needs no independent metacells. Further splits reuse
//! the embedding, which has never seen the target.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::tuned_ridges;
use crate::compute::regression::{Ridge, System};
use crate::data::random::{self, Rng};
use crate::data::{Csr, Result};
use crate::predict::features::{Features, Sources, inputs};
use crate::predict::learn::moments::{Grams, Sums};
use crate::predict::learn::{Columns, Inputs, Scaling};
use crate::predict::metacells::Embeddings;
use crate::predict::settings::FeatureSet;
use crate::predict::split::shuffled;
use crate::predict::targets::Target;
use crate::predict::training::Training;
use crate::prep::genome::Genome;
use crate::prep::stats::{mean, pearson, ranks};

const STAGE: &str = "testing gains";
/// All targets draw their decoys from so many peaks, whose covariances are found once.
pub const POOL: usize = 1000;
/// A match is drawn among so many peaks of the nearest counts.
const MATCHES: usize = 24;
/// A decoy lies more than this many times `peak_reach` from the target.
const DISTANT: i64 = 4;
const BATCH: usize = 16;

/// Gains in held-out Spearman over ridge on RNA alone.
#[derive(Clone)]
pub struct Gain {
    /// Of the target's own peaks, in each split.
    pub own: Vec<f64>,
    /// Of each set of decoys, as a mean over the splits.
    pub decoys: Vec<f64>,
}

impl Gain {
    /// The chance of so large a gain (`sign` 1) or loss (−1) from unrelated peaks.
    pub fn p_value(&self, sign: f64) -> f64 {
        let own = sign * mean(&self.own);
        let rivals = self.decoys.iter().filter(|&&decoy| sign * decoy >= own).count();
        (1 + rivals) as f64 / (1 + self.decoys.len()) as f64
    }
}

/// Peaks from the fewest counts to the most, ties in random order.
struct Ranked {
    peaks: Vec<usize>,
    counts: Vec<f64>,
}

impl Ranked {
    fn new(mut peaks: Vec<usize>, totals: &[f64], rng: &mut Rng) -> Self {
        peaks.shuffle(rng);
        peaks.sort_by(|&a, &b| totals[a].total_cmp(&totals[b]));
        Self { counts: peaks.iter().map(|&peak| totals[peak]).collect(), peaks }
    }

    /// For each wanted count, the place of a peak with about as many that is not `taken`. None if
    /// they run out.
    fn matches(&self, wanted: &[f64], mut taken: Vec<bool>, rng: &mut Rng) -> Option<Vec<usize>> {
        let mut pick = |wanted: &f64| {
            let first = self.counts.partition_point(|count| count < wanted);
            let centre = rng.random_range(first..=self.counts.partition_point(|c| c <= wanted));
            let outward =
                (0..taken.len()).flat_map(|by| [centre + by, centre.wrapping_sub(by + 1)]);
            let free = outward.filter(|&at| taken.get(at) == Some(&false));
            let at = *free.take(MATCHES).collect::<Vec<_>>().choose(rng)?;
            taken[at] = true;
            Some(at)
        };
        wanted.iter().map(&mut pick).collect()
    }
}

/// A target, and its sets of decoys as places in the pool.
struct DecoyTest<'a> {
    /// Among the targets that were asked about.
    place: usize,
    target: &'a Target,
    decoys: Vec<Vec<usize>>,
}

/// For each of `targets`, its gain if it can be tested. `first` is the run's own split.
pub fn test(
    training: &Training,
    part: usize,
    embeddings: &Embeddings,
    first: (&Features, Option<&Grams>),
    sources: &Sources,
    targets: &[usize],
) -> Result<Vec<Option<Gain>>> {
    let Training { job, plan, settings, .. } = *training;
    let mut gains = vec![None; targets.len()];
    let compared = [FeatureSet::Rna, FeatureSet::Both].iter().all(|set| plan.sets.contains(set));
    let atac = training.counts.atac.as_ref().filter(|_| compared && settings.gain_splits > 0);
    let (Some(atac), (features, Some(grams))) = (atac, first) else { return Ok(gains) };
    let (pool, tests) = arrange(training, atac, part, targets)?;
    let mut passing = training.split.rows.clone();
    passing.sort_unstable();
    let mut by_split = Vec::new();
    for repeat in (0..settings.gain_splits).filter(|_| !tests.is_empty()) {
        job.progress(STAGE, repeat, settings.gain_splits)?;
        let measure = |features, grams: &Grams| {
            CellSplit::new(training, features, grams, &pool)?.measure(sources, &tests)
        };
        if repeat == 0 {
            by_split.push(measure(features, grams)?);
        } else {
            let cells = shuffled(&passing, settings.seed, repeat);
            let (_, features) = training.features(part, embeddings, &cells, &[])?;
            by_split.push(measure(
                &features,
                &Grams::new(job, &features.genes, plan.sizes, false, true)?,
            )?);
        }
    }
    job.progress(STAGE, settings.gain_splits, settings.gain_splits)?;
    for (at, test) in tests.iter().enumerate() {
        let across = |set: usize| by_split.iter().map(|split| split[at][set]).collect::<Vec<f64>>();
        let decoys: Vec<f64> = (1..=test.decoys.len()).map(|set| mean(&across(set))).collect();
        let defined = !(mean(&across(0)) + mean(&decoys)).is_nan();
        gains[test.place] = defined.then(|| Gain { own: across(0), decoys });
    }
    Ok(gains)
}

/// The pool's counts, and the targets for which it holds enough distant peaks. The pool follows
/// the counts of all the part's near peaks, whichever targets this shard has.
fn arrange<'a>(
    training: &Training<'a>,
    atac: &Csr,
    part: usize,
    targets: &[usize],
) -> Result<(Csr, Vec<DecoyTest<'a>>)> {
    let (plan, settings) = (training.plan, training.settings);
    let (genome, totals) = (Genome::of(training.dataset)?, atac.column_sums());
    let counts_of =
        |target: &Target| target.peaks.iter().map(|&peak| totals[peak]).collect::<Vec<_>>();
    let mut near: Vec<f64> =
        plan.parts[part].targets.iter().flat_map(|&at| counts_of(&plan.targets[at])).collect();
    near.sort_by(f64::total_cmp);
    let mut rng = random::stream(settings.seed, "decoy pool", part as u64);
    let usable = (0..totals.len()).filter(|&at| totals[at] > 0.0 && genome.peaks[at].is_some());
    let all = Ranked::new(usable.collect(), &totals, &mut rng);
    let size = POOL.min(2 * settings.gain_decoys * near.len()).min(all.peaks.len());
    let wanted: Vec<f64> =
        (0..size).map(|at| near[(2 * at + 1) * near.len() / (2 * size)]).collect();
    let places = all.matches(&wanted, vec![false; all.peaks.len()], &mut rng).unwrap_or_default();
    let pool = Ranked::new(places.iter().map(|&at| all.peaks[at]).collect(), &totals, &mut rng);
    let reach = DISTANT * settings.peak_reach;
    let test = |(place, &at): (usize, &usize)| {
        let target = &plan.targets[at];
        plan.sets_for(target, &[FeatureSet::Both]).first()?;
        let close = genome.peaks_near(target.index?, reach);
        let barred: Vec<bool> = pool.peaks.iter().map(|peak| close.contains(peak)).collect();
        let (wanted, mut rng) =
            (counts_of(target), random::stream(settings.seed, "decoys", target.key()));
        // With few peaks to choose from, the sets would be one decoy counted many times.
        let free = barred.iter().filter(|barred| !**barred).count();
        let draw =
            |_| pool.matches(&wanted, barred.clone(), &mut rng).filter(|set| 3 * set.len() <= free);
        Some(DecoyTest {
            place,
            target,
            decoys: (0..settings.gain_decoys).map(draw).collect::<Option<_>>()?,
        })
    };
    Ok((atac.select_columns(&pool.peaks), targets.iter().enumerate().filter_map(test).collect()))
}

/// One split of the cells.
struct CellSplit<'a> {
    training: &'a Training<'a>,
    features: &'a Features,
    grams: &'a Grams<'a>,
    pool: Columns,
    /// The gene features and the pool × the pool.
    covariance: Array2<f64>,
}

impl<'a> CellSplit<'a> {
    fn new(
        training: &'a Training,
        features: &'a Features,
        grams: &'a Grams,
        pool: &Csr,
    ) -> Result<Self> {
        let smoother = features.metacells.peaks.as_ref().expect("metacells of peaks");
        let (_, pool) = Scaling::fit(training.job, smoother.sparse(pool), grams.sizes.train, &[])?;
        let (genes, own) = (features.genes.values.view(), [pool.values.view()]);
        let sums = Sums::over(training.job, 0..grams.sizes.train, genes, &own)?.remove(0);
        Ok(Self { training, features, grams, covariance: sums.moments().1, pool })
    }

    /// For each test, the gain of its own peaks and then of each set of decoys.
    fn measure(&self, sources: &Sources, tests: &[DecoyTest]) -> Result<Vec<Vec<f64>>> {
        let batches = tests.chunks(BATCH).map(|batch| self.batch(sources, batch));
        Ok(batches.collect::<Result<Vec<_>>>()?.concat())
    }

    fn batch(&self, sources: &Sources, tests: &[DecoyTest]) -> Result<Vec<Vec<f64>>> {
        let (Training { job, plan, .. }, Features { metacells, genes }) =
            (self.training, self.features);
        let train = self.grams.sizes.train;
        let gather = |DecoyTest { target, .. }: &DecoyTest| {
            let peaks = sources.peaks(target, metacells).expect("a test's target has peaks");
            let (_, peaks) = Scaling::fit(job, peaks, train, &[])?;
            Ok((metacells.targets.sparse(&sources.counts(target)), peaks))
        };
        let (y, peaks): (Vec<Array2<f32>>, Vec<Columns>) =
            tests.par_iter().map(gather).collect::<Result<_>>()?;
        let y: Vec<_> = y.iter().map(|values| values.view()).collect();
        let [alone, joined] = [FeatureSet::Rna, FeatureSet::Both].map(|set| {
            let offer = |at: usize| inputs(plan, tests[at].target, set, genes, Some(&peaks[at]));
            (0..tests.len()).map(|at| (offer(at), y[at])).collect::<Vec<_>>()
        });
        let baselines = tuned_ridges(job, self.grams, &alone)?;
        let equations = self.grams.whole(job, &joined)?;
        let with_pool = Sums::over(job, 0..train, self.pool.values.view(), &y)?;
        let judge = |(at, with_pool): (usize, Sums)| {
            job.check()?;
            let (baseline, own, with_pool) =
                (&baselines[at][0], equations[at].system(), with_pool.moments().1);
            let border =
                |set: &Vec<usize>| self.border(set, equations[at].response(), with_pool.column(0));
            let borders: Vec<Array2<f64>> = tests[at].decoys.iter().map(border).collect();
            let decoys = borders.iter().map(|border| System { border: border.view(), ..own });
            // All use the penalty that suits RNA alone, so none is tuned to the held-out rows.
            let ridge = |system| Ridge { system, penalties: vec![baseline.penalty] };
            let ridges: Vec<Ridge> = [own].into_iter().chain(decoys).map(ridge).collect();
            let fits = job.backend().ridge_paths(&self.grams.blocks(), &ridges)?;
            Ok(self.gains(&tests[at], joined[at], &baseline.coefficients, &fits))
        };
        with_pool.into_par_iter().enumerate().map(judge).collect()
    }

    /// A set of decoys as own features, given the response's covariance with the gene features and
    /// with the pool.
    fn border(
        &self,
        set: &[usize],
        with_genes: ArrayView1<f64>,
        with_pool: ArrayView1<f64>,
    ) -> Array2<f64> {
        let genes = self.features.genes.values.ncols();
        Array2::from_shape_fn((genes + set.len(), set.len() + 1), |(i, j)| {
            match (i.checked_sub(genes).map(|own| set[own]), set.get(j)) {
                (None, Some(&column)) => self.covariance[[i, column]],
                (Some(row), Some(&column)) => self.covariance[[genes + row, column]],
                (None, None) => with_genes[i],
                (Some(row), None) => with_pool[row],
            }
        })
    }

    /// Each fit's Spearman on the validation and test rows, less the baseline's.
    fn gains(
        &self,
        test: &DecoyTest,
        (joined, y): (Inputs, ndarray::ArrayView2<f32>),
        baseline: &Array1<f32>,
        fits: &[Array2<f32>],
    ) -> Vec<f64> {
        let (genes, rows) = (baseline.len(), self.grams.sizes.train..self.grams.sizes.rows());
        let pooled = Inputs { own: Some(&self.pool), ..joined };
        let mut weights = Array2::zeros((fits.len(), pooled.width()));
        weights.slice_mut(s![0, ..genes]).assign(baseline);
        for ((mut weights, fit), set) in
            weights.outer_iter_mut().skip(1).zip(&fits[1..]).zip(&test.decoys)
        {
            let places = (0..genes).chain(set.iter().map(|at| genes + at));
            places.zip(fit).for_each(|(place, &beta)| weights[place] = beta);
        }
        let truth = ranks(&y.slice(s![rows.clone(), 0]).to_vec());
        let score = |predicted: ArrayView1<f32>| pearson(&ranks(&predicted.to_vec()), &truth);
        let mut scores = pooled.times(rows.clone(), weights.view()).map_axis(Axis(1), score);
        let alone =
            std::mem::replace(&mut scores[0], score(joined.times(rows, fits[0].view()).row(0)));
        (scores - alone).to_vec()
    }
}
