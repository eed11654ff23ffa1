//! A fitted network, or one shard of it.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::genes::Genes;
use super::infer::TargetFit;
use super::infer::design::Scaling;
use super::settings::Settings;
use crate::cells::Transcripts;
use crate::compute::granger::NetworkShape;
use crate::data::options::Scope;
use crate::data::{Options, Result};
use crate::{bail, ensure};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// Total RNA, from the past of the regulators and of the target itself, as in the paper.
    Expression,
    /// Unspliced RNA, from the regulators' present and past. The target's own spliced RNA is an
    /// effect of the response, so conditioning on it would hide the causes.
    Nascent,
}

impl Response {
    pub fn name(self) -> &'static str {
        if self == Self::Nascent { "nascent" } else { "expression" }
    }

    pub(super) fn quantity(self) -> Transcripts {
        if self == Self::Nascent { Transcripts::Nascent } else { Transcripts::Total }
    }

    pub(super) fn lags(self, options: &Options) -> RangeInclusive<usize> {
        usize::from(self == Self::Expression)..=options.count("lags")
    }
}

/// What all the shards of a run share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub genes: Genes,
    pub response: Response,
    /// One for each regulator.
    pub scalings: Vec<Scaling>,
    /// The depth that counts were scaled to.
    pub depth: f32,
    /// What ordered the cells.
    pub graph: String,
    pub cells: usize,
    pub cells_set_aside: usize,
    pub cells_without_parents: usize,
    pub components: usize,
    /// Of the RNA and the cell graph.
    pub checksum: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    pub options: Options,
    pub run: Run,
    /// One for each target of the shard.
    pub fits: Vec<TargetFit>,
}

/// The targets that the options' shard fits.
pub fn shard(options: &Options, targets: usize) -> Result<Range<usize>> {
    let (shard, shards) = (options.count("shard"), options.count("shards"));
    ensure!(shard <= shards, Option, "shard is {shard}, but shards is only {shards}");
    Ok(targets * (shard - 1) / shards..targets * shard / shards)
}

impl Model {
    /// The places of `fits` among the run's targets.
    pub fn shard(&self) -> Result<Range<usize>> {
        shard(&self.options, self.run.genes.targets.len())
    }

    pub(super) fn shape(&self) -> NetworkShape {
        let lags = self.run.response.lags(&self.options).count();
        Settings::of(&self.options).shape(self.run.scalings.len() + 1, lags)
    }

    /// Refuses a loaded model whose parts do not fit together.
    pub fn validate(&self) -> Result<()> {
        let (run, shape) = (&self.run, self.shape());
        let regulators = run.genes.regulators.len();
        let known = |regulator: &u32| (*regulator as usize) < regulators;
        let lagged = |scaling: &Scaling| scaling.lags.len() == shape.lags;
        let sound = |fit: &TargetFit| {
            let predictor = &fit.predictor;
            let own = predictor.own.as_ref().map(|_| regulators as u32);
            fit.nearness.len() == regulators
                && fit.edges.iter().all(|edge| known(&edge.regulator) && edge.share >= 0.0)
                && fit.interactions.iter().flatten().all(known)
                && predictor.slots.len() <= shape.slots
                && predictor.slots.iter().all(|slot| known(slot) || Some(*slot) == own)
                && predictor.parameters.len() == shape.parameters()
                && predictor.response.lags.len() == 1
                && predictor.own.is_some() == (run.response == Response::Expression)
                && predictor.own.iter().all(lagged)
        };
        ensure!(
            regulators > 0
                && run.scalings.len() == regulators
                && run.scalings.iter().all(lagged)
                && self.shard().is_ok_and(|shard| shard.len() == self.fits.len())
                && self.fits.iter().all(sound),
            Format,
            "the network model is corrupt: its parts do not fit together"
        );
        Ok(())
    }

    /// Joins all the shards of one run, in any order.
    pub fn merge(shards: &[&Self]) -> Result<Self> {
        let Some(first) = shards.first() else { bail!(Argument, "there are no shards to merge") };
        let count = first.options.count("shards");
        let mut ordered = vec![None; count];
        for shard in shards {
            first.require_same_run(shard)?;
            let number = shard.options.count("shard");
            ensure!(
                ordered[number - 1].replace(shard).is_none(),
                Data,
                "shard {number} is given twice"
            );
        }
        let mut fits = Vec::new();
        for (at, shard) in ordered.iter().enumerate() {
            let Some(shard) = shard else { bail!(Data, "shard {} of {count} is missing", at + 1) };
            fits.extend_from_slice(&shard.fits);
        }
        let options = first.options.clone().with("shards", 1)?.with("shard", 1)?;
        Ok(Self { options, run: first.run.clone(), fits })
    }

    fn require_same_run(&self, other: &Self) -> Result<()> {
        let specs =
            crate::data::options::table().filter(|spec| spec.scopes.contains(&Scope::Network));
        for name in specs.map(|spec| spec.name).filter(|&name| name != "shard") {
            let same = self.options.display(name)? == other.options.display(name)?;
            ensure!(same, Data, "the shards are of different runs: their option {name:?} differs");
        }
        ensure!(self.run == other.run, Data, "the shards are of different runs: their data differ");
        Ok(())
    }
}
