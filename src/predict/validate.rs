//! The checks that keep a damaged model file from causing a panic.

use super::Model;
use super::plan::Plan;
use super::settings::{Method, Sizes};
use super::training::TargetFit;
use crate::data::{MAX_CELLS, Result};
use crate::ensure;

fn all_below(positions: &[usize], count: usize) -> bool {
    positions.iter().all(|&at| at < count)
}

impl Plan {
    fn is_whole(&self) -> bool {
        let mut distinct = self.features.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let targets = self.targets.iter().all(|target| {
            all_below(target.gene.as_slice(), self.genes.len())
                && all_below(&target.peaks, self.peaks.len())
                && target.distances.len() == target.peaks.len()
        });
        let tables = [&self.gene_quality, &self.limits]
            .iter()
            .all(|t| t.iter().all(|(_, c)| c.len() == t.nrows()));
        [self.sizes.train, self.sizes.validation, self.sizes.test]
            .iter()
            .all(|rows| (1..=MAX_CELLS).contains(rows))
            && self.passed <= self.genes.len()
            && distinct.len() == self.features.len()
            && all_below(&self.features, self.genes.len())
            && self.parts.iter().all(|part| all_below(&part.left_out, self.genes.len()))
            && targets
            && tables
    }
}

impl Model {
    /// Refuses a loaded model whose parts do not fit together.
    pub fn validate(&self) -> Result<()> {
        let plan = &self.plan;
        let whole = plan.is_whole() && self.preparations.len() == plan.parts.len();
        ensure!(whole, Format, "the model's cells, genes and targets do not fit together");
        let has_forests = self.settings()?.fits(Method::Forest);
        for preparation in self.preparations.iter().flatten() {
            let embeddings =
                [&preparation.embeddings.main].into_iter().chain(&preparation.embeddings.peaks);
            for embedding in embeddings {
                embedding.validate(plan.genes.len(), plan.peaks.len())?;
            }
            let points = preparation.scaling.reference_points();
            let fits = preparation.scaling.fits(plan.features.len(), points)
                && points.is_some() == has_forests;
            ensure!(fits, Format, "the model's scaling does not fit its features");
        }
        let fits = self.fits.iter().all(|fit| self.holds(fit));
        ensure!(fits, Format, "the model's fits do not match its targets and features");
        Ok(())
    }

    fn holds(&self, fit: &TargetFit) -> bool {
        let (plan, outcome) = (&self.plan, &fit.outcome);
        let Some(target) = plan.targets.get(outcome.target) else { return false };
        let Some(Some(preparation)) = self.preparations.get(fit.part) else { return false };
        let (peaks, points) = (target.peaks.len(), preparation.scaling.reference_points());
        let models = fit.models.iter().all(|model| {
            let width = usize::from(model.set.has_genes()) * plan.features.len()
                + usize::from(model.set.has_peaks()) * peaks;
            !plan.sets_for(target, &[model.set]).is_empty() && model.predictor.fits(width, points)
        });
        let scored = outcome.scored.iter().all(|scored| scored.scores.len() == Sizes::NAMES.len());
        target.gene.is_some()
            && fit.scaling.as_ref().map_or(peaks == 0, |scaling| scaling.fits(peaks, points))
            && models
            && scored
    }
}
