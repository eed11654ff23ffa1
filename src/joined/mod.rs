//! All three methods on one dataset, each building on the last: velocity orders and denoises the
//! cells for the network, and one table joins what the three say of each gene.

mod genes;
mod mechanism;
mod model;
mod regulation;
mod steps;

use std::sync::Arc;

pub use model::{Model, Record};

use crate::cells::{Cells, Order};
use crate::compute::Job;
use crate::data::names::Lookup;
use crate::data::options::{READING, Scope};
use crate::data::{Dataset, Error, Options, Result, Results};
use crate::prep::gene_peaks::can_link;
use crate::prep::scale::{self, Scale};
use crate::{ensure, network, predict, report, velocity};
use steps::Steps;

/// The options that `run` takes.
pub const SCOPES: [Scope; 4] = [Scope::Run, Scope::Velocity, Scope::Network, Scope::Predict];

/// The entries of the three methods under `velocity/`, `network/` and `predict/`; the tables
/// `summary`, `steps` and `genes`; and the text `report`.
pub fn run(job: &Job, dataset: &Dataset, options: &Options) -> Result<(Arc<Model>, Results)> {
    check_names(dataset, options)?;
    let (mut results, mut steps) = (Results::new(), Steps::default());
    let velocity = fit_velocity(job, dataset, options, &mut steps)?;
    if let Some(fit) = &velocity {
        results.nest("velocity/", &fit.results(job, dataset, options)?);
    }
    let network = fit_network(job, dataset, velocity.as_deref(), options, &mut steps)?;
    if let Some(fit) = &network {
        results.nest("network/", &fit.results()?);
    }
    let prediction = fit_prediction(job, dataset, options, &mut steps)?;
    if let Some((_, prediction)) = &prediction {
        results.nest("predict/", prediction);
    }
    let genes = genes::table(job, dataset, &results, network.as_ref())?;
    let mut results = results
        .with("summary", steps.summary(dataset))
        .with("steps", steps.table())
        .with("genes", genes);
    report::add_layout(job, dataset, &mut results, options)?;
    let page = report::html(job, dataset, &results, options)?;
    let resolve = |all: Options, &scope| all.overridden_by(&options.kept(scope));
    let model = Model {
        options: SCOPES.iter().fold(Options::new(), resolve),
        velocity: velocity.map(|fit| Arc::clone(&fit.model)),
        network: network.map(|fit| fit.model),
        predict: prediction.map(|fit| fit.0),
    };
    Ok((Arc::new(model), results.with("report", page)))
}

/// A network on the cells in the order that a velocity model gives them.
pub fn network_on(
    job: &Job,
    model: &Arc<velocity::Model>,
    dataset: &Dataset,
    options: &Options,
) -> Result<(Arc<network::Model>, Results)> {
    let own = model.options.overridden_by(&options.only(READING));
    let own = own.with("scale", options.choice("scale"))?;
    let fit = velocity::Fit::of_model(job, model, dataset, &own)?;
    let settings = network::Settings::of(options)?;
    let fit = network::Fit::new(job, dataset, fit.cells(), &fit.order(job)?, &settings)?;
    fit.results().map(|results| (fit.model, results))
}

/// Finds a later step's misspelt names before the velocity fit, not after it.
fn check_names(dataset: &Dataset, options: &Options) -> Result<()> {
    let whole = options.count("shards") == 1 && options.count("shard") == 1;
    ensure!(whole, Option, "run cannot be split into shards; network and predict can");
    let lookup = Lookup::of(&dataset.rna);
    for name in ["regulators", "targets"].into_iter().filter(|name| !options.list(name).is_empty())
    {
        lookup.list(&options.list(name), name)?;
    }
    options.text("pseudotime").map(|name| dataset.cell_columns.numbers(&name)).transpose()?;
    options.text("transition_graph").map(|name| dataset.graph(&name)).transpose()?;
    Ok(())
}

fn fit_velocity(
    job: &Job,
    dataset: &Dataset,
    options: &Options,
    steps: &mut Steps,
) -> Result<Option<Arc<velocity::Fit>>> {
    if let Err(cause) = scale::splicing_if_usable(dataset, Scale::of(options))? {
        steps.left_out(job, "velocity", cause.to_string());
        return Ok(None);
    }
    let settings = velocity::Settings::of(options)?;
    job.require_memory(velocity::memory(dataset, &settings), "the velocity fit")?;
    let cells = std::sync::Arc::new(Cells::new(job, dataset, &settings.cells)?);
    let order = Order::find(job, dataset, &cells, &settings.order)?;
    let fit = velocity::Fit::new(job, cells, &order, &settings)?;
    steps
        .ran("velocity", if fit.model.has_chromatin() { "with chromatin" } else { "on RNA alone" });
    Ok(Some(fit))
}

fn fit_network(
    job: &Job,
    dataset: &Dataset,
    velocity: Option<&velocity::Fit>,
    options: &Options,
    steps: &mut Steps,
) -> Result<Option<network::Fit>> {
    let settings = network::Settings::of(options)?;
    let has_order = settings.order.is_given() || settings.order.root.is_some();
    let results = match velocity {
        Some(fit) => {
            let fit = regulation::infer(job, dataset, fit.cells(), velocity, &settings)?;
            let note = match settings.order.is_given() {
                true => "on the given order",
                false => "on the velocity model's transitions",
            };
            steps.ran("network", note);
            Some(fit)
        }
        None if has_order || dataset.root.is_some() => {
            let cells = Cells::new(job, dataset, &settings.cells)?;
            let fit = regulation::infer(job, dataset, &cells, None, &settings)?;
            steps.ran("network", "without a velocity model");
            Some(fit)
        }
        None => {
            let reason = "nothing orders the cells: give unspliced counts, `pseudotime` or `root`";
            steps.left_out(job, "network", reason.into());
            None
        }
    };
    match velocity {
        Some(fit) if fit.model.has_chromatin() => steps.ran("mechanism", ""),
        _ => steps.left_out(job, "mechanism", "it needs a velocity model with chromatin".into()),
    }
    Ok(results)
}

/// Data that the earlier steps could use may still be too little to split three ways, which must
/// not cost their results.
fn fit_prediction(
    job: &Job,
    dataset: &Dataset,
    options: &Options,
    steps: &mut Steps,
) -> Result<Option<(Arc<predict::Model>, Results)>> {
    let mut own = options.resolved(Scope::Predict);
    let note = match (dataset.has_atac(), can_link(dataset)) {
        (true, true) => "",
        (true, false) => "from RNA alone: peaks need gene positions, from `annotation`",
        (false, _) => "from RNA alone: the input has no chromatin",
    };
    if !note.is_empty() && !options.is_set("feature_sets") {
        own.set("feature_sets", "rna")?;
    }
    match predict::fit(job, dataset, &own) {
        Ok(fit) => {
            steps.ran("predict", note);
            Ok(Some(fit))
        }
        Err(Error::Data(reason)) if steps.any_ran() => {
            steps.left_out(job, "predict", reason);
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
