//! The result's tables; docs/predict.md lists their columns.

pub(super) mod gain;
pub(super) mod importance;
mod scores;
mod sheet;

use rayon::prelude::*;

use self::sheet::Sheet;
use super::controls::null::CHANCE_SHARE;
use super::learn::Trial;
use super::plan::Plan;
use super::score::{Outcome, Predictions};
use super::settings::{FeatureSet, Settings, Sizes};
use super::targets::{CONSTANT, Target};
use super::training::{Learnt, TargetFit};
use super::{Fit, Model};
use crate::data::{Result, Results, Table};
use crate::prep::stats::{median, quantile};

impl Model {
    fn target_of(&self, fit: &TargetFit) -> &Target {
        &self.plan.targets[fit.outcome.target]
    }

    fn models(&self) -> impl Iterator<Item = (&Target, &Learnt)> {
        self.fits.iter().flat_map(|fit| fit.models.iter().map(|model| (self.target_of(fit), model)))
    }

    /// One for each part that the target is in.
    pub(super) fn fits_of(&self, target: usize) -> impl Iterator<Item = &TargetFit> {
        let first = self.fits.partition_point(|fit| fit.outcome.target < target);
        self.fits[first..].iter().map(|fit| &**fit).take_while(move |f| f.outcome.target == target)
    }

    /// A target's status, and the reason for it.
    fn status(&self, at: usize) -> (&'static str, &str) {
        let target = &self.plan.targets[at];
        match self.fits_of(at).map(|fit| fit.models.len()).max() {
            _ if target.gene.is_none() => ("skipped", &target.reason),
            None => ("other_shard", ""),
            Some(0) => ("skipped", CONSTANT),
            Some(_) if target.reason.is_empty() => ("fitted", ""),
            Some(_) => ("rna_only", &target.reason),
        }
    }
}

/// `cells` are the names of the input's.
pub fn of_fit(fit: &Fit, cells: &[String]) -> Result<Results> {
    let (plan, split) = (&fit.model.plan, &fit.split);
    let cell = |&row: &usize| (cells[split.rows[row]].as_str(), plan.sizes.split_of(row));
    let reported: Vec<_> = split.reported.iter().map(cell).collect();
    Ok(of_model(&fit.model)?
        .with("predictions", scores::predictions(plan, &fit.predictions, &reported))
        .with("cells", split.table.clone()))
}

pub fn of_model(model: &Model) -> Result<Results> {
    let (plan, settings) = (&*model.plan, model.settings()?);
    let outcomes: Vec<&Outcome> = model.fits.iter().map(|fit| &fit.outcome).collect();
    let null_95 = |target, set| model.null_95(target, set);
    let gains = Vec::from_iter(plan.fitted().filter_map(|at| gain::row(model, at, settings.paper)));
    let mut results = Results::new()
        .with("summary", summary(model, &settings, &gains))
        .with("targets", targets(model))
        .with("metrics", scores::metrics(plan, &outcomes, &Sizes::NAMES, &null_95))
        .with("scores", scores::by_model(&outcomes, &Sizes::NAMES))
        .with("importance", importance::table(model, settings.top_features))
        .with("tuning", tuning(model));
    if plan.sets.contains(&FeatureSet::Both) {
        let [by_gene, by_model] = importance::selection(model);
        results = results.with("selection", by_gene).with("selection_summary", by_model);
        if plan.sets.contains(&FeatureSet::Rna) {
            results.insert("gain", gain::table(&gains));
        }
    }
    if settings.null_draws > 0 {
        results.insert("null", nulls(model));
    }
    Ok(results.with("genes", plan.gene_quality.clone()).with("qc_limits", plan.limits.clone()))
}

/// `reasons` has one entry for each of `cells`, empty if the cell is in the predictions.
pub fn of_new_cells(
    plan: &Plan,
    cells: &[String],
    reasons: &[&str],
    predictions: &[Predictions],
    note: &str,
) -> Results {
    const SPLIT: &str = "new";
    let all: Vec<(&str, &str)> =
        cells.iter().map(String::as_str).zip(reasons.iter().copied()).collect();
    let used: Vec<_> =
        all.iter().filter(|cell| cell.1.is_empty()).map(|cell| (cell.0, SPLIT)).collect();
    let everyone = 0..used.len();
    let score = |own: &Predictions| own.score(std::slice::from_ref(&everyone));
    let outcomes: Vec<Outcome> = predictions.par_iter().map(score).collect();
    let outcomes: Vec<&Outcome> = outcomes.iter().collect();
    let summary = Table::new()
        .with("cells", vec![cells.len()])
        .with("cells_passed", vec![used.len()])
        .with("targets_fitted", vec![outcomes.chunk_by(|a, b| a.target == b.target).count()])
        .with("note", vec![note]);
    let cells = Sheet::new(&all)
        .text("cell", &|cell| cell.0)
        .text("split", &|cell| if cell.1.is_empty() { SPLIT } else { "" })
        .text("reason", &|cell| cell.1);
    Results::new()
        .with("summary", summary)
        .with("metrics", scores::metrics(plan, &outcomes, &[SPLIT], &|_, _| f64::NAN))
        .with("scores", scores::by_model(&outcomes, &[SPLIT]))
        .with("predictions", scores::predictions(plan, predictions, &used))
        .with("cells", cells.table)
}

fn summary(model: &Model, settings: &Settings, gains: &[gain::Row]) -> Table {
    let plan = &model.plan;
    let statuses: Vec<&str> = (0..plan.targets.len()).map(|at| model.status(at).0).collect();
    let with_status =
        |wanted: &[&str]| vec![statuses.iter().filter(|s| wanted.contains(s)).count()];
    let of_class = |class| vec![gains.iter().filter(|gain| gain.class == class).count()];
    let trials = model.models().flat_map(|(_, model)| &model.trials);
    let unconverged = trials.filter(|trial| trial.chosen && !trial.converged).count();
    let nulls = || model.fits.iter().flat_map(|fit| &fit.nulls);
    let smoothed: Vec<f32> = nulls().flat_map(|null| null.smoothed.clone()).collect();
    let unsmoothed: Vec<f32> = nulls().flat_map(|null| null.unsmoothed.clone()).collect();
    let sets: Vec<&str> = plan.sets.iter().map(|set| set.name()).collect();
    let methods: Vec<&str> = settings.methods.iter().map(|method| method.name()).collect();
    Table::new()
        .with("procedure", vec![if settings.paper { "paper" } else { "honest" }])
        .with("feature_sets", vec![sets.join(",")])
        .with("models", vec![methods.join(",")])
        .with("cells", vec![plan.cell_count])
        .with("cells_passed", vec![plan.sizes.rows()])
        .with("train", vec![plan.sizes.train])
        .with("validation", vec![plan.sizes.validation])
        .with("test", vec![plan.sizes.test])
        .with("genes_passed", vec![plan.passed])
        .with("feature_genes", vec![plan.features.len()])
        .with("targets_fitted", with_status(&["fitted", "rna_only"]))
        .with("targets_without_peaks", with_status(&["rna_only"]))
        .with("targets_skipped", with_status(&["skipped"]))
        .with("improved", of_class(gain::IMPROVED))
        .with("worse", of_class(gain::WORSE))
        .with("null_95", vec![quantile(&smoothed, CHANCE_SHARE)])
        .with("null_95_unsmoothed", vec![quantile(&unsmoothed, CHANCE_SHARE)])
        .with("converged", vec![unconverged == 0])
        .with("fits_unconverged", vec![unconverged])
        .with("note", vec![plan.note.clone()])
}

fn targets(model: &Model) -> Table {
    let plan = &model.plan;
    let rows: Vec<_> =
        plan.targets.iter().enumerate().map(|(at, t)| (t, model.status(at))).collect();
    let offered =
        |target: &Target| target.gene.map_or([0; 2], |_| plan.offered(target, FeatureSet::Both));
    Sheet::new(&rows)
        .text("gene", &|row| &row.0.name)
        .text("kind", &|row| &row.0.kind)
        .text("status", &|row| row.1.0)
        .text("reason", &|row| row.1.1)
        .count("genes", &|row| offered(row.0)[0])
        .count("peaks", &|row| offered(row.0)[1])
        .number("index", &|row| row.0.index.map_or(f64::NAN, |index| index as f64))
        .table
}

fn tuning(model: &Model) -> Table {
    let each = model.models().flat_map(|(target, m)| m.trials.iter().map(move |t| (target, m, t)));
    let rows: Vec<(&Target, &Learnt, &Trial)> = each.collect();
    Sheet::new(&rows)
        .text("gene", &|row| &row.0.name)
        .text("features", &|row| row.1.set.name())
        .text("model", &|row| row.1.method.name())
        .number("lambda", &|row| row.2.lambda.unwrap_or(f64::NAN))
        .number("dropout", &|row| row.2.dropout.unwrap_or(f64::NAN))
        .number("batch", &|row| row.2.batch.map_or(f64::NAN, f64::from))
        .number("epochs", &|row| row.2.epochs.map_or(f64::NAN, f64::from))
        .number("held_out_rmse", &|row| row.2.held_out_rmse)
        .flag("chosen", &|row| row.2.chosen)
        .flag("converged", &|row| row.2.converged)
        .table
}

fn nulls(model: &Model) -> Table {
    let each =
        model.fits.iter().flat_map(|f| f.nulls.iter().map(|null| (model.target_of(f), null)));
    Sheet::new(&each.collect::<Vec<_>>())
        .text("gene", &|row| &row.0.name)
        .text("features", &|row| row.1.set.name())
        .number("null_median", &|row| median(&row.1.smoothed))
        .number("null_95", &|row| quantile(&row.1.smoothed, CHANCE_SHARE))
        .number("null_95_unsmoothed", &|row| quantile(&row.1.unsmoothed, CHANCE_SHARE))
        .table
}
