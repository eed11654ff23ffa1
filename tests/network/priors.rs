//! A prior counts for as much as the data bear it out.

use std::sync::LazyLock;

use omikin::data::random::{stream, subset};
use omikin::data::{Results, Table};
use omikin::network::{self, Model};
use omikin::prep::stats::mean;
use omikin::simulate::Simulation;

use crate::common::{assert_same_bits, options, refusal, simulation};
use crate::planted::{SCORES_ALONE, auprc, fit, numbers, pairs, pairs_where};

/// So shallow that the data alone leave room.
static SHALLOW: LazyLock<(Simulation, Results)> = LazyLock::new(|| {
    let simulated = simulation("cell_count=700 gene_count=200 regulator_count=24 gene_depth=1");
    let results = fit(&simulated.dataset, SCORES_ALONE).1;
    (simulated, results)
});

fn accuracy(results: &Results) -> f64 {
    auprc(results.table("edges").unwrap(), SHALLOW.0.truth.table("edges").unwrap())
}

fn table(pairs: Vec<(String, String)>) -> Table {
    let (regulators, targets): (Vec<String>, Vec<String>) = pairs.into_iter().unzip();
    Table::new().with("regulator", regulators).with("target", targets)
}

/// This share of the true edges, and then `random` times as many pairs as there are true edges.
fn drawn(share: f64, random: usize) -> Table {
    draw(share, random, 0)
}

fn draw(share: f64, random: usize, index: u64) -> Table {
    let [truth, all] = [&SHALLOW.0.truth, &SHALLOW.1].map(|of| pairs(of.table("edges").unwrap()));
    let mut rng = stream(0, "prior", index);
    let known = subset(&mut rng, truth.len(), (share * truth.len() as f64) as usize);
    let others = subset(&mut rng, all.len(), random * truth.len());
    table(
        known
            .iter()
            .map(|&at| &truth[at])
            .chain(others.iter().map(|&at| &all[at]))
            .cloned()
            .collect(),
    )
}

fn with_prior(prior: Table, settings: &str) -> (std::sync::Arc<Model>, Results) {
    let mut dataset = SHALLOW.0.dataset.clone();
    dataset.tables.insert("prior".into(), prior);
    fit(&dataset, &format!("{SCORES_ALONE} {settings}"))
}

#[test]
fn a_noisy_prior_helps_and_its_shards_merge() {
    let (whole, results) = with_prior(drawn(0.7, 3), "");
    // What a prior gains varies by a tenth from one draw of it to the next.
    let others = [1, 2, 3].map(|index| with_prior(draw(0.7, 3, index), "").1);
    let each =
        |value: fn(&Results) -> f64| Vec::from_iter(others.iter().chain([&results]).map(value));
    let (before, after) = (accuracy(&SHALLOW.1), each(accuracy));
    assert!(
        mean(&after) > 1.2 * before && after.iter().all(|&own| own > before),
        "{before} {after:?}"
    );
    assert!(mean(&each(|own| numbers(own, "priors", "odds")[0])) > 1.5);
    let listed = pairs_where(&results, "prior", |weight| weight == 1.0);
    assert!(pairs(&drawn(0.7, 3)).iter().all(|pair| listed.contains(pair)));
    let shards = [1, 2].map(|at| with_prior(drawn(0.7, 3), &format!("shards=2 shard={at}")).0);
    let merged = Model::merge(&[&shards[0], &shards[1]]).unwrap();
    assert_same_bits(&merged.describe().unwrap(), &whole.describe().unwrap());
}

#[test]
fn a_random_prior_changes_nothing() {
    let results = with_prior(drawn(0.0, 4), "").1;
    assert_eq!(numbers(&results, "priors", "odds"), [1.0]);
    assert!((accuracy(&results) - accuracy(&SHALLOW.1)).abs() < 1e-3);
}

#[test]
fn each_tier_of_weights_gets_its_own_odds() {
    let (prior, true_edges) = (drawn(1.0, 3), SHALLOW.0.truth.table("edges").unwrap().nrows());
    let weights = (0..prior.nrows()).map(|row| if row < true_edges { -0.9 } else { 0.2 });
    let results = with_prior(prior.clone().with("weight", weights.collect::<Vec<f64>>()), "").1;
    let odds = numbers(&results, "priors", "odds");
    assert!(odds.len() == 2 && odds[0] == 1.0 && odds[1] > 8.0, "{odds:?}");
}

#[test]
fn a_prior_of_other_genes_is_refused() {
    let mut dataset = SHALLOW.0.dataset.clone();
    dataset.tables.insert("prior".into(), table(vec![("Sox2".into(), "Nanog".into())]));
    let message = refusal(|job| network::fit(job, &dataset, &options("")));
    assert!(
        ["`prior`", "\"Sox2\"", "\"Tf1\""].iter().all(|part| message.contains(part)),
        "{message}"
    );
}
