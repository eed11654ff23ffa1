//! Every operation by name, as the C API and the command offer them, and the model that the three
//! methods share a file format for.

mod record;

use std::sync::Arc;

use crate::compute::Job;
use crate::data::options::Scope;
use crate::data::{Dataset, Error, Options, Result, Results, Table};
use crate::simulate::Simulation;
use crate::{bail, network, predict, velocity};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const METHODS: [Scope; 3] = [Scope::Velocity, Scope::Network, Scope::Predict];
pub const ANALYSES: [Scope; 6] = [
    Scope::Differential,
    Scope::Dynamics,
    Scope::Perturb,
    Scope::Peaks,
    Scope::Direction,
    Scope::Evaluate,
];
/// The options that `run` takes.
pub const RUN_SCOPES: [Scope; 4] = [Scope::Run, Scope::Velocity, Scope::Network, Scope::Predict];

/// The one of `offered` that has this name; `kind` is "method" or "analysis".
pub fn named(name: &str, offered: &[Scope], kind: &str) -> Result<Scope> {
    offered.iter().copied().find(|scope| scope.name() == name).ok_or_else(|| {
        let names = offered.iter().map(|scope| scope.name()).collect::<Vec<_>>().join(", ");
        Error::Argument(format!("there is no {kind} {name:?}; choose from {names}"))
    })
}

#[derive(Clone)]
pub enum Fitted {
    Velocity(Arc<velocity::Model>),
    Network(Arc<network::Model>),
    Predict(Arc<predict::Model>),
}

#[derive(Clone)]
pub struct Model {
    /// The release that fitted it.
    pub version: String,
    pub fitted: Fitted,
}

/// A model, and its results on the cells that it was fitted on.
pub fn fit(
    job: &Job,
    method: Scope,
    data: &Dataset,
    options: &Options,
) -> Result<(Model, Results)> {
    options.check_scope(&method.name(), &[method])?;
    let (fitted, results) = match method {
        Scope::Velocity => {
            velocity::fit(job, data, options).map(|(m, r)| (Fitted::Velocity(m), r))?
        }
        Scope::Network => network::fit(job, data, options).map(|(m, r)| (Fitted::Network(m), r))?,
        Scope::Predict => predict::fit(job, data, options).map(|(m, r)| (Fitted::Predict(m), r))?,
        other => bail!(Argument, "{} is not a method", other.name()),
    };
    Ok((Model { version: VERSION.into(), fitted }, results))
}

pub fn run(job: &Job, dataset: &Dataset, options: &Options) -> Result<Results> {
    options.check_scope("run", &RUN_SCOPES)?;
    crate::joined::run(job, dataset, options)
}

pub fn inspect(job: &Job, dataset: &Dataset, options: &Options) -> Result<Results> {
    options.check_scope("inspect", &[&RUN_SCOPES[..], &[Scope::Inspect]].concat())?;
    crate::inspect::inspect(job, dataset, options)
}

pub fn simulate(job: &Job, options: &Options) -> Result<Simulation> {
    options.check_scope("simulate", &[Scope::Simulate])?;
    crate::simulate::simulate(job, options)
}

impl Model {
    pub fn method(&self) -> Scope {
        match self.fitted {
            Fitted::Velocity(_) => Scope::Velocity,
            Fitted::Network(_) => Scope::Network,
            Fitted::Predict(_) => Scope::Predict,
        }
    }

    pub fn options(&self) -> &Options {
        match &self.fitted {
            Fitted::Velocity(model) => &model.options,
            Fitted::Network(model) => &model.options,
            Fitted::Predict(model) => &model.options,
        }
    }

    pub fn apply(&self, job: &Job, dataset: &Dataset, options: &Options) -> Result<Results> {
        options.check_scope(&self.method().name(), &[self.method()])?;
        let options = &self.options().overridden_by(options);
        match &self.fitted {
            Fitted::Velocity(model) => model.apply(job, dataset, options),
            Fitted::Network(model) => model.apply(job, dataset, options),
            Fitted::Predict(model) => model.apply(job, dataset, options),
        }
    }

    pub fn analyse(
        &self,
        job: &Job,
        analysis: Scope,
        dataset: &Dataset,
        options: &Options,
    ) -> Result<Results> {
        options.check_scope(&analysis.name(), &[analysis, self.method()])?;
        use velocity::analysis::{differential, direction, dynamics, peaks, perturb};
        let options = &self.options().overridden_by(options);
        match (&self.fitted, analysis) {
            (Fitted::Velocity(model), Scope::Differential) => {
                differential(job, model, dataset, options)
            }
            (Fitted::Velocity(model), Scope::Dynamics) => dynamics(job, model, dataset, options),
            (Fitted::Velocity(model), Scope::Perturb) => perturb(job, model, dataset, options),
            (Fitted::Velocity(model), Scope::Peaks) => peaks(job, model, dataset, options),
            (Fitted::Velocity(model), Scope::Direction) => direction(job, model, dataset, options),
            (Fitted::Network(model), Scope::Evaluate) => {
                network::evaluate(job, model, dataset, options)
            }
            _ => bail!(
                Argument,
                "a {} model offers no analysis {}",
                self.method().name(),
                analysis.name()
            ),
        }
    }

    /// What the model itself holds, with the tables `model` and `options`.
    pub fn describe(&self) -> Result<Results> {
        let held = match &self.fitted {
            Fitted::Velocity(model) => model.describe(),
            Fitted::Network(model) => model.describe(),
            Fitted::Predict(model) => model.describe(),
        };
        let about = Table::new()
            .with("method", vec![self.method().name()])
            .with("version", vec![self.version.clone()]);
        Ok(held?.with("model", about).with("options", self.options().to_table(&[self.method()])))
    }

    /// Joins all the shards of one network or prediction.
    pub fn merge(shards: &[&Self]) -> Result<Self> {
        let (mut networks, mut predictions) = (Vec::new(), Vec::new());
        for shard in shards {
            match &shard.fitted {
                Fitted::Network(model) => networks.push(&**model),
                Fitted::Predict(model) => predictions.push(&**model),
                Fitted::Velocity(_) => bail!(Argument, "velocity models have no shards to merge"),
            }
        }
        let fitted = match (networks.is_empty(), predictions.is_empty()) {
            (false, true) => Fitted::Network(Arc::new(network::Model::merge(&networks)?)),
            (true, false) => Fitted::Predict(Arc::new(predict::Model::merge(&predictions)?)),
            (true, true) => bail!(Argument, "there are no shards to merge"),
            (false, false) => bail!(Argument, "network and predict models cannot be merged"),
        };
        Ok(Self { version: shards[0].version.clone(), fitted })
    }
}
