//! What a prediction says of each of its targets, in short.

use super::Model;
use super::controls::null::CHANCE_SHARE;
use super::settings::FeatureSet;
use super::tables::{gain, importance};
use crate::data::Result;
use crate::prep::stats::{median, quantile, top};

pub struct Finding<'a> {
    /// Its position in the input.
    pub gene: usize,
    /// For each feature set, the median test Spearman of its models; NaN if there is none.
    pub spearman: [f64; 3],
    /// The better modality; both if they do better together and the gain is confirmed; None if no
    /// score beats its null.
    pub explained_by: Option<FeatureSet>,
    /// Those that the models on peaks alone lean on, by their summed reciprocal ranks.
    pub peaks: Vec<&'a str>,
}

impl Model {
    /// The feature sets that were run.
    pub fn feature_sets(&self) -> &[FeatureSet] {
        &self.plan.sets
    }

    /// One for each target that has a model.
    pub fn findings(&self) -> Result<Vec<Finding<'_>>> {
        let paper = self.settings()?.paper;
        let finding = |at: usize| {
            self.fits_of(at).find(|fit| !fit.models.is_empty())?;
            let spearman = self.test_scores(at);
            let beats_null =
                |set: &FeatureSet| spearman[*set as usize] > self.null_95(at, *set).max(0.0);
            let [rna, atac, both] = FeatureSet::ALL.map(|set| Some(set).filter(beats_null));
            let score = |set: FeatureSet| spearman[set as usize];
            let alone = atac.into_iter().chain(rna).max_by(|&a, &b| score(a).total_cmp(&score(b)));
            let gains = gain::row(self, at, paper).is_some_and(|row| row.class == gain::IMPROVED);
            let together =
                both.filter(|&set| alone.is_none_or(|own| gains && score(set) > score(own)));
            let (gene, explained_by) = (self.plan.targets[at].index?, together.or(alone));
            Some(Finding { gene, spearman, explained_by, peaks: self.leading_peaks(at) })
        };
        Ok(self.plan.fitted().filter_map(finding).collect())
    }

    pub(super) fn test_scores(&self, target: usize) -> [f64; 3] {
        FeatureSet::ALL.map(|set| {
            let scored = self.fits_of(target).flat_map(|fit| &fit.outcome.scored);
            let tests = scored.filter(|own| own.set == set).filter_map(|own| own.scores.last());
            median(&tests.map(|score| score.spearman).collect::<Vec<_>>())
        })
    }

    /// The test Spearman that chance passes one time in twenty; NaN without that control.
    pub(super) fn null_95(&self, target: usize, set: FeatureSet) -> f64 {
        let null = self.fits_of(target).flat_map(|fit| &fit.nulls).find(|null| null.set == set);
        null.map_or(f64::NAN, |null| quantile(&null.smoothed, CHANCE_SHARE))
    }

    fn leading_peaks(&self, at: usize) -> Vec<&str> {
        let target = &self.plan.targets[at];
        let mut merits = vec![0.0; target.peaks.len()];
        let models = self.fits_of(at).flat_map(|fit| &fit.models);
        for model in models.filter(|model| model.set == FeatureSet::Atac) {
            for feature in importance::ranked(&self.plan, target, model) {
                merits[feature.place] += (feature.rank as f64).recip();
            }
        }
        let ranked = top(&merits, usize::MAX).into_iter().filter(|&peak| merits[peak] > 0.0);
        ranked.map(|peak| self.plan.peaks[target.peaks[peak]].as_str()).collect()
    }
}
