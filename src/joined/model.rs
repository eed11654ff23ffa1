//! The models of one run, which are saved and applied together.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::compute::Job;
use crate::data::options::{READING, Scope};
use crate::data::{Dataset, Options, Result, Results};
use crate::io::model_file::Saved;
use crate::{network, predict, velocity};

/// A step that was left out has no model.
pub struct Model {
    pub options: Options,
    pub velocity: Option<Arc<velocity::Model>>,
    pub network: Option<Arc<network::Model>>,
    pub predict: Option<Arc<predict::Model>>,
}

/// The model as its file holds it.
#[derive(Serialize, Deserialize)]
pub struct Record {
    options: Options,
    velocity: Option<<velocity::Model as Saved>::Record>,
    network: Option<<network::Model as Saved>::Record>,
    predict: Option<<predict::Model as Saved>::Record>,
}

fn record<M: Saved>(model: &Option<Arc<M>>) -> Result<Option<M::Record>> {
    model.as_deref().map(M::to_record).transpose()
}

fn restore<M: Saved>(record: Option<M::Record>) -> Result<Option<Arc<M>>> {
    Ok(record.map(M::from_record).transpose()?.map(Arc::new))
}

impl Model {
    pub fn to_record(&self) -> Result<Record> {
        Ok(Record {
            options: self.options.clone(),
            velocity: record(&self.velocity)?,
            network: record(&self.network)?,
            predict: record(&self.predict)?,
        })
    }

    pub fn from_record(record: Record) -> Result<Self> {
        record.options.validate()?;
        Ok(Self {
            options: record.options,
            velocity: restore(record.velocity)?,
            network: restore(record.network)?,
            predict: restore(record.predict)?,
        })
    }

    /// What each model holds, under `velocity/`, `network/` and `predict/`.
    pub fn describe(&self) -> Result<Results> {
        let mut results = Results::new();
        let parts = [
            ("velocity/", self.velocity.as_ref().map(|model| model.describe())),
            ("network/", self.network.as_ref().map(|model| model.describe())),
            ("predict/", self.predict.as_ref().map(|model| model.describe())),
        ];
        for (prefix, part) in parts {
            results.nest(prefix, &part.transpose()?.unwrap_or_default());
        }
        Ok(results)
    }

    /// Each model's results on any cells, under the same names. `given` are the caller's options.
    pub fn apply(&self, job: &Job, dataset: &Dataset, given: &Options) -> Result<Results> {
        let own = |fitted: &Options, method| fitted.overridden_by(&given.applied_to(method));
        let mut results = Results::new();
        let mut velocity = None;
        if let Some(model) = &self.velocity {
            let options = own(&model.options, Scope::Velocity);
            let fit = velocity.insert(velocity::Fit::of_model(job, model, dataset, &options)?);
            results.nest("velocity/", &fit.results(job, dataset, &options)?);
        }
        if let Some(model) = &self.network {
            let settings = network::Settings::of(&own(&model.settings.options, Scope::Network))?;
            // As in the run, the velocity orders the cells, unless the caller asks for another way.
            let follows = !settings.order.is_given()
                && given.applied_to(Scope::Network) == given.only(READING);
            let fit = velocity.filter(|_| follows);
            let order = fit.as_ref().map(|fit| fit.order(job)).transpose()?;
            let known = fit.as_ref().map(|fit| &**fit.cells()).zip(order.as_ref());
            results.nest("network/", &model.apply_in(job, dataset, &settings, known)?);
        }
        if let Some(model) = &self.predict {
            let options = own(&model.options, Scope::Predict);
            results.nest("predict/", &model.apply(job, dataset, &options)?);
        }
        Ok(results)
    }
}
