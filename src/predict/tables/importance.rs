//! Which features each model leans on.

use std::collections::BTreeMap;

use super::sheet::{Sheet, mean_and_sd};
use crate::data::{Omic, Table};
use crate::predict::Model;
use crate::predict::learn::Predictor;
use crate::predict::plan::Plan;
use crate::predict::settings::{FeatureSet, Method};
use crate::predict::targets::Target;
use crate::predict::training::Learnt;
use crate::prep::stats::top;

/// Equation 1 counts among so many of the most important features.
const SELECTED: usize = 30;

pub struct Feature<'a> {
    target: &'a Target,
    model: &'a Learnt,
    /// Among the model's inputs.
    pub place: usize,
    /// Among the target's peaks, unless it is a gene.
    peak: Option<usize>,
    importance: f64,
    pub rank: usize,
}

/// Most important first, without the genes that the model does not use.
pub fn ranked<'a>(plan: &Plan, target: &'a Target, model: &'a Learnt) -> Vec<Feature<'a>> {
    let importances = model.predictor.importances();
    let genes = if model.set.has_genes() { plan.features.len() } else { 0 };
    let places = top(&importances, usize::MAX).into_iter();
    let places = places.filter(|&place| place >= genes || importances[place] > 0.0);
    let feature = |(rank, place): (usize, usize)| {
        let (peak, importance) = (place.checked_sub(genes), importances[place]);
        Feature { target, model, place, peak, importance, rank }
    };
    (1..).zip(places).map(feature).collect()
}

/// Every peak of each model, and its `most` important genes.
pub fn table(model: &Model, most: usize) -> Table {
    let plan = &model.plan;
    let mut rows = Vec::new();
    for (target, model) in model.models() {
        let mut genes = 0..most;
        let listed = |feature: &Feature| feature.peak.is_some() || genes.next().is_some();
        rows.extend(ranked(plan, target, model).into_iter().filter(listed));
    }
    Sheet::new(&rows)
        .text("gene", &|row| &row.target.name)
        .text("features", &|row| row.model.set.name())
        .text("model", &|row| row.model.method.name())
        .text("feature", &|row| match row.peak {
            Some(peak) => &plan.peaks[row.target.peaks[peak]],
            None => &plan.genes[plan.features[row.place]],
        })
        .text("modality", &|row| row.peak.map_or(Omic::Rna, |_| Omic::Atac).name())
        .number("importance", &|row| row.importance)
        .count("rank", &|row| row.rank)
        .number("coefficient", &|row| match &row.model.predictor {
            Predictor::Linear { coefficients, .. } => coefficients[row.place].into(),
            _ => f64::NAN,
        })
        .number("tss_distance", &|row| {
            row.peak.map_or(f64::NAN, |at| row.target.distances[at] as f64)
        })
        .table
}

/// One modality among the top features of one model.
struct Selection<'a> {
    target: &'a Target,
    method: Method,
    /// 0 for RNA, 1 for ATAC.
    modality: usize,
    selected: usize,
    offered: usize,
    /// Of the model's summed importance.
    share: f64,
}

/// Equation 1: `rate = 100 · (top features from a modality) / (mean features that it offers)`, for
/// each target and as a mean for each model. A feature of no importance is never selected.
pub fn selection(model: &Model) -> [Table; 2] {
    let mut rows = Vec::new();
    let ranks = |m: &Learnt| m.set == FeatureSet::Both && m.method != Method::Mlp;
    for (target, learnt) in model.models().filter(|(_, learnt)| ranks(learnt)) {
        let mut features = ranked(&model.plan, target, learnt);
        features.retain(|feature| feature.importance > 0.0);
        let total: f64 = features.iter().map(|feature| feature.importance).sum();
        for (modality, offered) in model.plan.offered(target, learnt.set).into_iter().enumerate() {
            let own = || features.iter().filter(|f| usize::from(f.peak.is_some()) == modality);
            let selected = own().filter(|feature| feature.rank <= SELECTED).count();
            let share = own().fold(0.0, |sum, feature| sum + feature.importance) / total;
            rows.push(Selection {
                target,
                method: learnt.method,
                modality,
                selected,
                offered,
                share,
            });
        }
    }
    let mut groups: BTreeMap<(Method, usize), Vec<&Selection>> = BTreeMap::new();
    rows.iter().for_each(|row| groups.entry((row.method, row.modality)).or_default().push(row));
    let offered = |group: &[&Selection]| {
        group.iter().map(|row| row.offered).sum::<usize>() as f64 / group.len() as f64
    };
    let rate = |row: &Selection| {
        100.0 * row.selected as f64 / offered(&groups[&(row.method, row.modality)])
    };
    let rates =
        |group: &[&Selection]| mean_and_sd(&group.iter().map(|row| rate(row)).collect::<Vec<_>>());
    let name = |modality: usize| [Omic::Rna, Omic::Atac][modality].name();
    let by_target = Sheet::new(&rows)
        .text("gene", &|row| &row.target.name)
        .text("model", &|row| row.method.name())
        .text("modality", &|row| name(row.modality))
        .count("selected", &|row| row.selected)
        .number("rate", &|row| rate(row))
        .number("importance_share", &|row| row.share);
    let by_model = Sheet::new(&Vec::from_iter(&groups))
        .text("model", &|row| row.0.0.name())
        .text("modality", &|row| name(row.0.1))
        .count("genes", &|row| row.1.len())
        .number("offered", &|row| offered(row.1))
        .number("mean_rate", &|row| rates(row.1).0)
        .number("se_rate", &|row| rates(row.1).1 / (row.1.len() as f64).sqrt())
        .table;
    [by_target.table, by_model]
}
