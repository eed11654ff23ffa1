//! How well predictions match what was observed.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::settings::{FeatureSet, Method};
use crate::prep::stats::{sd, spearman};

/// NaN where a score is undefined, as for a constant.
#[derive(Debug, Clone, Copy)]
pub struct Score {
    pub spearman: f64,
    /// About the mean of the rows that are scored.
    pub r2: f64,
    pub rmse: f64,
    /// Against single cells, which share no counts as metacells do.
    pub spearman_unsmoothed: f64,
}

impl Score {
    pub fn of(predicted: &[f32], observed: &[f32], unsmoothed: &[f32]) -> Self {
        let squares = predicted.iter().zip(observed).map(|(&a, &b)| f64::from(a - b).powi(2));
        let error = squares.sum::<f64>() / observed.len() as f64;
        let variance = sd(observed).powi(2);
        let rank = |truth: &[f32]| if error.is_nan() { error } else { spearman(predicted, truth) };
        Self {
            spearman: rank(observed),
            r2: if variance > 0.0 { 1.0 - error / variance } else { f64::NAN },
            rmse: error.sqrt(),
            spearman_unsmoothed: rank(unsmoothed),
        }
    }
}

/// A target's values in every row; NaN if it was not measured.
#[derive(Serialize, Deserialize)]
pub(super) struct Observed {
    pub smoothed: Vec<f32>,
    pub unsmoothed: Vec<f32>,
}

/// How well one target's models predict.
pub(super) struct Outcome {
    pub target: usize,
    pub scored: Vec<Scored>,
}

pub(super) struct Scored {
    pub set: FeatureSet,
    pub method: Method,
    /// One for each split.
    pub scores: Vec<Score>,
}

/// A target's values, and each model's, in single rows. A checkpoint holds them, but no model.
#[derive(Serialize, Deserialize)]
pub(super) struct Predictions {
    pub target: usize,
    pub observed: Observed,
    pub predicted: Vec<(FeatureSet, Method, Vec<f32>)>,
}

impl Predictions {
    pub fn score(&self, splits: &[Range<usize>]) -> Outcome {
        let Observed { smoothed, unsmoothed } = &self.observed;
        let scored = self.predicted.iter().map(|&(set, method, ref predicted)| {
            let score = |rows: &Range<usize>| {
                let [predicted, smoothed, unsmoothed] =
                    [predicted, smoothed, unsmoothed].map(|all| &all[rows.clone()]);
                Score::of(predicted, smoothed, unsmoothed)
            };
            Scored { set, method, scores: splits.iter().map(score).collect() }
        });
        Outcome { target: self.target, scored: scored.collect() }
    }

    pub fn select(mut self, rows: &[usize]) -> Self {
        let Observed { smoothed, unsmoothed } = &mut self.observed;
        for values in self.predicted.iter_mut().map(|own| &mut own.2).chain([smoothed, unsmoothed])
        {
            *values = rows.iter().map(|&row| values[row]).collect();
        }
        self
    }
}
