//! A fitted network, or one shard of it.

use std::ops::{Range, RangeInclusive};

use half::f16;

use super::genes::{Gene, Genes};
use super::infer::design::Scaling;
use super::infer::granger::GrangerFit;
use super::known::Priors;
use super::{Selection, Settings, Weights};
use crate::cells::Transcripts;
use crate::compute::granger::NetworkShape;
use crate::data::options::{self, Scope};
use crate::data::{Result, Shard};
use crate::ensure;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Response {
    /// Total RNA, from the past of the regulators and of the target itself, as in the paper.
    Expression,
    /// Unspliced RNA, from the regulators' present and past. The target's own spliced RNA is an
    /// effect of the response, so conditioning on it would hide the causes.
    Nascent,
    /// As `Nascent`, for unspliced and spliced RNA, each as far as a target has it.
    Both,
}

impl Response {
    pub fn name(self) -> &'static str {
        match self {
            Self::Expression => "expression",
            Self::Nascent => "nascent",
            Self::Both => "nascent and spliced",
        }
    }

    /// What must vary in a target.
    pub(super) fn transcripts(self) -> Transcripts {
        if self == Self::Nascent { Transcripts::Nascent } else { Transcripts::Total }
    }

    /// Of the paper's model.
    pub(super) fn lags(self, last: usize) -> RangeInclusive<usize> {
        usize::from(self == Self::Expression)..=last
    }
}

/// What all the shards of a run share.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub genes: Genes,
    pub response: Response,
    pub last_lag: usize,
    /// One for each regulator.
    pub scalings: Vec<Scaling>,
    pub priors: Priors,
    /// The depth that counts were scaled to.
    pub depth: f32,
    /// What ordered the cells.
    pub graph: String,
    pub cells: usize,
    pub cells_set_aside: usize,
    pub cells_without_parents: usize,
    pub cells_without_direction: usize,
    pub components: usize,
    /// Whether a velocity model's rates were explained too.
    pub has_routes: bool,
    /// Such a model was fitted with the nuisance left in, and has its own scores and no tests.
    pub is_format1: bool,
    /// Of the RNA and the cell graph.
    pub checksum: u32,
}

/// All the evidence on one target.
#[derive(Debug, Clone)]
pub struct TargetFit {
    /// The RNA that the paper's model explains.
    pub response: Transcripts,
    pub granger: GrangerFit,
    /// Of all the sparse fits together.
    pub selection: Selection,
    /// d log target / d log regulator.
    pub elasticities: Weights,
    /// For each regulator, as `infer::association` and `infer::fluctuation` give them.
    pub associations: Vec<f16>,
    pub z_scores: Vec<f16>,
    /// The shares in a fit that never sees the regulators in the cell itself, as the tests do.
    pub expected: Weights,
    /// The shares in explaining its chromatin and its transcription, if it has chromatin.
    pub routes: Option<[Weights; 2]>,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(into = "super::record::Record", try_from = "super::record::Record")]
pub struct Model {
    pub settings: Settings,
    pub run: Run,
    /// One for each target of the shard.
    pub fits: Vec<TargetFit>,
}

impl Model {
    pub fn regulators(&self) -> &[Gene] {
        &self.run.genes.regulators
    }

    /// All the run's, of which a shard has fitted some.
    pub fn targets(&self) -> &[Gene] {
        &self.run.genes.targets
    }

    /// The places of `fits` among the targets.
    pub fn shard(&self) -> Range<usize> {
        self.settings.shard.range(self.targets().len())
    }

    pub(super) fn fit_of(&self, target: usize) -> &TargetFit {
        &self.fits[target - self.shard().start]
    }

    pub(super) fn lags(&self) -> RangeInclusive<usize> {
        self.run.response.lags(self.run.last_lag)
    }

    pub(super) fn shape(&self) -> NetworkShape {
        self.settings.shape(self.run.scalings.len() + 1, self.lags().count())
    }

    /// Refuses a loaded model whose parts do not fit together.
    pub fn validate(&self) -> Result<()> {
        let (run, regulators) = (&self.run, self.regulators().len());
        let priors = &run.priors;
        let is_tested =
            |&(r, t): &(u32, u32)| (r as usize) < regulators && (t as usize) < self.targets().len();
        let is_named = |name: u32| (name as usize) < priors.site_names.len();
        ensure!(
            regulators > 0
                && (1..=self.settings.lags).contains(&run.last_lag)
                && run.scalings.len() == regulators
                && run.scalings.iter().all(|own| own.lags.len() == self.shape().lags)
                && priors.listed.keys().chain(priors.sites.keys()).all(is_tested)
                && priors.sites.values().all(|site| is_named(site.peak) && is_named(site.motif))
                && self.shard().len() == self.fits.len()
                && self.fits.iter().all(|fit| self.is_sound(fit)),
            Format,
            "the network model is corrupt: its parts do not fit together"
        );
        Ok(())
    }

    fn is_sound(&self, fit: &TargetFit) -> bool {
        let (regulators, shape) = (self.regulators().len(), self.shape());
        let (granger, predictor) = (&fit.granger, &fit.granger.predictor);
        let known = |regulator: &u32| (*regulator as usize) < regulators;
        let own = predictor.own.as_ref().map(|_| regulators as u32);
        let sparse = [&fit.selection.shares, &fit.elasticities, &fit.expected];
        let mut sparse = sparse.into_iter().chain(fit.routes.iter().flatten()).flatten();
        fit.associations.len() == regulators
            && fit.z_scores.len() == if self.run.is_format1 { 0 } else { regulators }
            && fit.associations.iter().chain(&fit.z_scores).all(|value| value.is_finite())
            && sparse.all(|(regulator, value)| known(regulator) && value.is_finite())
            && granger.timings.iter().all(|timing| known(&timing.regulator))
            && granger.interactions.iter().flatten().all(known)
            && predictor.slots.len() <= shape.slots
            && predictor.slots.iter().all(|slot| known(slot) || Some(*slot) == own)
            && predictor.parameters.len() == shape.parameters()
            && predictor.response.lags.len() == 1
            && predictor.own.is_some() == (self.run.response == Response::Expression)
            && predictor.own.iter().all(|own| own.lags.len() == shape.lags)
    }

    /// Joins all the shards of one run, in any order.
    pub fn merge(shards: &[&Self]) -> Result<Self> {
        shards.iter().try_for_each(|shard| shards[0].require_same_run(shard))?;
        let shards = Shard::in_order(shards.iter().map(|own| (own.settings.shard, *own)))?;
        Ok(Self {
            settings: Settings::of(&Shard::WHOLE.set_in(shards[0].settings.options.clone())?)?,
            run: shards[0].run.clone(),
            fits: shards.iter().flat_map(|shard| shard.fits.iter().cloned()).collect(),
        })
    }

    fn require_same_run(&self, other: &Self) -> Result<()> {
        let [ours, theirs] = [self, other].map(|model| &model.settings.options);
        let specs = options::table().filter(|spec| spec.scopes.contains(&Scope::Network));
        for name in specs.map(|spec| spec.name).filter(|&name| name != "shard") {
            let same = ours.display(name)? == theirs.display(name)?;
            ensure!(same, Data, "the shards are of different runs: their option {name:?} differs");
        }
        ensure!(self.run == other.run, Data, "the shards are of different runs: their data differ");
        Ok(())
    }
}
