//! The gain from adding chromatin, and its class.

use super::sheet::Sheet;
use crate::data::Table;
use crate::predict::Model;
use crate::predict::controls::gain::Gain;
use crate::predict::settings::FeatureSet;
use crate::predict::targets::Target;
use crate::prep::stats::{mean, quantile};

pub const IMPROVED: &str = "improved";
pub const WORSE: &str = "worse";
/// The paper's least change in Spearman.
const LEAST_CHANGE: f64 = 0.01;
const SIGNIFICANT: f64 = 0.05;

pub struct Row<'a> {
    target: &'a Target,
    /// For each feature set, the median test Spearman of its models.
    scores: [f64; 3],
    delta: f64,
    control: Option<&'a Gain>,
    pub class: &'static str,
}

/// None unless the target has the set `both`.
pub fn row(model: &Model, at: usize, paper: bool) -> Option<Row<'_>> {
    model.fits_of(at).flat_map(|fit| &fit.models).find(|own| own.set == FeatureSet::Both)?;
    let scores = model.test_scores(at);
    let (delta, control) = (scores[2] - scores[0], model.fits_of(at).find_map(|f| f.gain.as_ref()));
    let class = class(delta, control, paper);
    Some(Row { target: &model.plan.targets[at], scores, delta, control, class })
}

/// The paper asks only for the least change. Otherwise the change must also pass the decoys', and
/// point the same way in every split.
fn class(delta: f64, control: Option<&Gain>, paper: bool) -> &'static str {
    let confirmed = |sign: f64| {
        let holds = |gain: &Gain| gain.own.iter().all(|gain| sign * gain > 0.0);
        sign * delta > LEAST_CHANGE
            && control.is_none_or(|gain| holds(gain) && gain.p_value(sign) <= SIGNIFICANT)
    };
    if delta.is_nan() || !(paper || control.is_some()) {
        "untested"
    } else if confirmed(1.0) {
        IMPROVED
    } else if confirmed(-1.0) {
        WORSE
    } else {
        "no_change"
    }
}

pub fn table(rows: &[Row]) -> Table {
    let control = |row: &Row, value: fn(&Gain) -> f64| row.control.map_or(f64::NAN, value);
    Sheet::new(rows)
        .text("gene", &|row| &row.target.name)
        .number("rna", &|row| row.scores[0])
        .number("atac", &|row| row.scores[1])
        .number("both", &|row| row.scores[2])
        .number("delta", &|row| row.delta)
        .number("ridge_gain", &|row| control(row, |gain| mean(&gain.own)))
        .number("decoy_gain", &|row| control(row, |gain| quantile(&gain.decoys, 1.0)))
        .number("p_value", &|row| control(row, |gain| gain.p_value(1.0)))
        .number("splits_gained", &|row| {
            control(row, |gain| gain.own.iter().filter(|&&gain| gain > 0.0).count() as f64)
        })
        .text("class", &|row| row.class)
        .count("index", &|row| row.target.index.unwrap_or(0))
        .table
}
