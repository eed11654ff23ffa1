//! The analyses, a row each. The command, the C API and the bindings all offer what is listed here.

use super::Model;
use crate::compute::Job;
use crate::data::options::Scope::{self, *};
use crate::data::{Dataset, Options, Result, Results};
use crate::velocity::analysis;
use crate::{joined, network};

/// An analysis of a fitted model on any cells.
pub struct Analysis {
    pub scope: Scope,
    pub about: &'static str,
    /// The methods that the model must hold.
    pub parts: &'static [Scope],
    /// The options are those of the parts, overridden by the caller's.
    pub run: fn(&Job, &Model, &Dataset, &Options) -> Result<Results>,
}

/// An analysis that needs no model.
pub struct DatasetAnalysis {
    pub scope: Scope,
    pub about: &'static str,
    pub run: fn(&Job, &Dataset, &Options) -> Result<Results>,
}

pub const ANALYSES: &[Analysis] = &[
    Analysis {
        scope: Differential,
        about: "Test a velocity model's quantities between two groups of cells",
        parts: &[Velocity],
        run: |job, model, data, options| {
            analysis::differential(job, model.velocity()?, data, options)
        },
    },
    Analysis {
        scope: Dynamics,
        about: "Test the difference between two groups of cells over latent time",
        parts: &[Velocity],
        run: |job, model, data, options| analysis::dynamics(job, model.velocity()?, data, options),
    },
    Analysis {
        scope: Drivers,
        about: "Rank the genes that lead to each fate, with their trends",
        parts: &[Velocity],
        run: |job, model, data, options| analysis::drivers(job, model.velocity()?, data, options),
    },
    Analysis {
        scope: Knockout,
        about: "Knock each regulator out in turn, and follow its targets and the fates",
        parts: &[Velocity, Network],
        run: |job, model, data, options| {
            joined::knockout(job, model.velocity()?, model.network()?, data, options)
        },
    },
    Analysis {
        scope: Perturb,
        about: "Scale genes, and see which states and fates a velocity model associates with that",
        parts: &[Velocity],
        run: |job, model, data, options| analysis::perturb(job, model.velocity()?, data, options),
    },
    Analysis {
        scope: Peaks,
        about: "Relate each linked peak to its gene's chromatin and transcription rates",
        parts: &[Velocity],
        run: |job, model, data, options| analysis::peaks(job, model.velocity()?, data, options),
    },
    Analysis {
        scope: Direction,
        about: "Score a velocity model against known cell-type transitions",
        parts: &[Velocity],
        run: |job, model, data, options| analysis::direction(job, model.velocity()?, data, options),
    },
    Analysis {
        scope: Evaluate,
        about: "Score a network model against a reference network",
        parts: &[Network],
        run: |job, model, data, options| network::evaluate(job, model.network()?, data, options),
    },
];

pub const DATASET_ANALYSES: &[DatasetAnalysis] = &[DatasetAnalysis {
    scope: Links,
    about: "Test which peaks near each gene follow it",
    run: crate::links::links,
}];
