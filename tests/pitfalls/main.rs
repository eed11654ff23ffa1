//! Inputs that trip the existing tools, each put to all three methods. Those that concern files are
//! in tests/io, and those that concern a host in tests/c.

#[path = "../common/mod.rs"]
mod common;
mod idle_options;
mod names;
mod repeatability;
mod resources;
mod shapes;
mod stored_models;
mod values;

use std::sync::LazyLock;

use ndarray::Array2;
use omikin::compute::{Context, Job};
use omikin::data::options::Scope;
use omikin::data::{Csr, Dataset, Entry, Omic, Options, Result, Results};
use omikin::operations::{self, METHODS, Model};

const CELLS: usize = 400;
const GENES: usize = 60;

/// Settings under which each method takes well under a second.
fn quick(method: Scope) -> Options {
    common::options(match method {
        Scope::Velocity => "velocity_steps=60",
        Scope::Network => "",
        _ => "variable_targets=3 random_targets=0 trees=5 mlp_epochs=2",
    })
}

static PLANTED: LazyLock<Dataset> = LazyLock::new(|| {
    common::simulation(&format!("cell_count={CELLS} gene_count={GENES} regulator_count=6")).dataset
});

/// Each method's model and results on the unchanged simulation, fitted on one thread.
static BASELINE: LazyLock<[(Model, Results); 3]> = LazyLock::new(|| {
    METHODS
        .map(|method| Context::with_threads(1).run(|job| fit(job, method, &PLANTED, "")).unwrap())
});

fn baseline(method: Scope) -> &'static (Model, Results) {
    &BASELINE[METHODS.iter().position(|&other| other == method).unwrap()]
}

fn fit(job: &Job, method: Scope, dataset: &Dataset, settings: &str) -> Result<(Model, Results)> {
    let (mut quick, given) = (quick(method), common::options(settings));
    if method == Scope::Predict && given.is_set("targets") {
        quick = quick.only(&["trees", "mlp_epochs"]);
    }
    operations::fit(job, method, dataset, &quick.overridden_by(&given))
}

/// The results of a fit that must work and give usable numbers.
fn fitted(method: Scope, dataset: &Dataset, settings: &str) -> Results {
    let outcome = common::attempt(|job| fit(job, method, dataset, settings));
    let results = outcome.unwrap_or_else(|error| panic!("{method:?}: {error}")).1;
    let known: Vec<bool> = headline(method, &results).iter().map(|x| x.is_finite()).collect();
    match method {
        // Few cells or genes may show no direction.
        Scope::Velocity => {
            assert_eq!(known, results.table("cells").unwrap().flags("directed").unwrap());
        }
        _ => assert!(known.contains(&true), "{method:?}"),
    }
    for (name, entry) in results.iter() {
        if let (Entry::Dense(dense), "layers/velocity" | "layers/Ms") = (entry, name) {
            assert!(
                common::run(|_| dense.values()).iter().all(|value| value.is_finite()),
                "{name}"
            );
        }
    }
    results
}

fn refused(method: Scope, dataset: &Dataset, settings: &str) -> String {
    common::refusal(|job| fit(job, method, dataset, settings))
}

/// The numbers that a method is run for.
fn headline(method: Scope, results: &Results) -> Vec<f64> {
    let (table, column) = match method {
        Scope::Velocity => ("cells", "latent_time"),
        Scope::Network => ("edges", "score"),
        _ => ("metrics", "rmse"),
    };
    results.table(table).unwrap().numbers(column).unwrap()
}

fn assert_as_baseline(method: Scope, results: &Results) {
    let bits = |results| headline(method, results).iter().map(|x| x.to_bits()).collect::<Vec<_>>();
    assert!(headline(method, results).iter().any(|value| value.is_finite()), "{method:?}");
    assert!(bits(results) == bits(&baseline(method).1), "{method:?} differs");
}

/// The simulation with `change` made to each of a modality's layers.
fn with_layers(omic: Omic, change: impl Fn(&str, &mut Array2<f32>)) -> Dataset {
    let mut dataset = PLANTED.clone();
    for (name, layer) in &PLANTED.modality(omic).layers {
        let mut dense = layer.to_dense();
        change(name, &mut dense);
        dataset.set_layer(omic, name, Csr::from_dense(dense.view())).unwrap();
    }
    dataset
}
