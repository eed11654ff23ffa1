//! Knock-outs, against the simulator's own: it runs the same cells again without each regulator.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use omikin::compute::{Context, Job};
use omikin::data::{Result, Results, Table};
use omikin::prep::stats;
use omikin::{joined, network};

use crate::common::{assert_same_bits, options, refusal, run, simulation};
use crate::drivers::{by_fate, own_regulators};
use crate::fitted::{CELLS, FITTED, GENES};

static NETWORK: LazyLock<Arc<network::Model>> =
    LazyLock::new(|| run(|job| network::fit(job, &FITTED.dataset, &options("hidden_layers=0"))).0);
static SCREEN: LazyLock<Results> = LazyLock::new(|| run(|job| knockout(job, "")));

/// With an embedding on which the first fate goes up and the second down.
fn knockout(job: &Job, settings: &str) -> Result<Results> {
    let (time, fate, mut dataset) =
        (FITTED.planted("time"), FITTED.planted("fate"), FITTED.dataset.clone());
    let place = |(cell, axis): (usize, usize)| {
        [time[cell], (time[cell] - 0.35).max(0.0) * (3.0 - 2.0 * fate[cell])][axis] as f32
    };
    dataset
        .embeddings
        .insert("X_tree".into(), ndarray::Array2::from_shape_fn((CELLS, 2), place).into());
    joined::knockout(job, &FITTED.model, &NETWORK, &dataset, &FITTED.options(settings))
}

type Changes = BTreeMap<(String, String), f64>;

/// Without each regulator's own.
fn changes(table: &Table) -> Changes {
    let [regulators, genes] = ["regulator", "gene"].map(|column| table.texts(column).unwrap());
    let rows = regulators.into_iter().zip(genes).zip(table.numbers("log2_change").unwrap());
    rows.filter(|((regulator, gene), _)| regulator != gene).collect()
}

fn effects(results: &Results) -> Changes {
    changes(results.table("effects").unwrap())
}

/// The mean correlation, the share of large changes with the right sign, and that of false ones.
/// Each regulator is given the prediction for the one `offset` places on.
fn score(found: &Changes, truth: &Changes, offset: usize) -> [f64; 3] {
    let truth = Vec::from_iter(truth);
    let lost = Vec::from_iter(truth.chunk_by(|a, b| a.0.0 == b.0.0));
    let (mut correlations, mut signs, mut false_ones) = (Vec::new(), Vec::new(), Vec::new());
    for (at, own) in lost.iter().enumerate() {
        let regulator = &lost[(at + offset) % lost.len()][0].0.0;
        let predicted = |gene: &String| found.get(&(regulator.clone(), gene.clone())).copied();
        let (ours, real): (Vec<f64>, Vec<f64>) =
            own.iter().map(|(pair, real)| (predicted(&pair.1).unwrap_or(0.0), **real)).unzip();
        correlations
            .push(Some(stats::pearson(&ours, &real)).filter(|r| !r.is_nan()).unwrap_or(0.0));
        for (ours, real) in ours.into_iter().zip(real) {
            signs.extend((real.abs() > 0.5).then_some(f64::from(ours * real > 0.0)));
            false_ones.extend((real.abs() < 0.01).then_some(f64::from(ours.abs() > 0.5)));
        }
    }
    [correlations, signs, false_ones].map(|all| stats::mean(&all))
}

#[test]
fn predicted_losses_match_the_simulated_ones() {
    let truth =
        simulation(&format!("cell_count={CELLS} gene_count={GENES} knockout_truth=true")).truth;
    let truth = changes(truth.table("knockouts").unwrap());
    let [own, control] = [0, 1].map(|offset| score(&effects(&SCREEN), &truth, offset));
    println!(
        "correlation, right signs, false effects: {own:.3?}; of another regulator {control:.3?}"
    );
    assert!(own[0] > 0.62 && own[1] > 0.85 && own[2] < 0.03 && control[0] < 0.2);
}

#[test]
fn a_fate_suffers_most_from_the_loss_of_its_own_regulators() {
    for (fate, table) in (1..).zip(by_fate(SCREEN.table("fates").unwrap())) {
        let (regulators, own) = (table.texts("regulator").unwrap(), own_regulators(fate));
        let [change, p_values, fdr, edge_fdr] =
            ["change", "p_value", "fdr", "edge_fdr"].map(|column| table.numbers(column).unwrap());
        println!("fate {fate}: {:?} {:.3?} {:.3?}", &regulators[..4], &change[..4], &p_values[..4]);
        let passing =
            Vec::from_iter((0..fdr.len()).filter(|&row| p_values[row] < 0.05 && change[row] < 0.0));
        assert!(passing.iter().any(|&row| own.contains(&regulators[row])));
        assert!(!passing.iter().any(|&row| own_regulators(3 - fate).contains(&regulators[row])));
        assert!(change.is_sorted() && fdr.iter().zip(edge_fdr).all(|(&own, edge)| own >= edge));
    }
}

#[test]
fn effects_and_arrows_follow_the_dose_and_the_time() {
    let [first, _] = by_fate(SCREEN.table("fates").unwrap());
    let regulator =
        first.texts("regulator").unwrap().into_iter().find(|own| own_regulators(1).contains(own));
    let with = |more: &str| {
        run(|job| knockout(job, &format!("perturb_genes={} {more}", regulator.as_ref().unwrap())))
    };
    let [lost, lowered, same, raised, brief] =
        ["", "perturb_factor=0.8", "perturb_factor=1", "perturb_factor=3", "knockout_time=0.02"]
            .map(with);
    let (target, most) = effects(&lost).into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    assert_eq!(effects(&SCREEN)[&target], most);
    let change = |results: &Results| effects(results)[&target];
    assert!(most < -1.0 && change(&raised) > 0.5 && effects(&same).is_empty());
    assert!([&lowered, &brief].into_iter().all(|own| (most / 2.0..0.0).contains(&change(own))));

    let rise =
        |results: &Results| stats::mean(&results.table("arrows").unwrap().numbers("dy").unwrap());
    assert!(rise(&lost) < 3.0 * rise(&lowered) && rise(&lowered) < 0.0 && rise(&raised) > 0.0);
    assert!(rise(&same).abs() < 1e-6);
    assert_eq!(same.table("fates").unwrap().numbers("p_value").unwrap(), [1.0, 1.0]);
}

#[test]
fn a_gene_that_is_no_regulator_is_refused_with_what_to_do() {
    assert!(
        refusal(|job| knockout(job, "perturb_genes=Gene50")).contains("add it to `regulators`")
    );
    assert!(refusal(|job| knockout(job, "perturb_genes=Gata1")).contains("is not in the data"));
}

#[test]
fn threads_change_no_bit_of_a_screen() {
    assert_same_bits(&SCREEN, &Context::with_threads(3).run(|job| knockout(job, "")).unwrap());
}

#[test]
fn the_targets_of_targets_change_later() {
    let (brief, table) =
        (effects(&run(|job| knockout(job, "knockout_time=0.1"))), SCREEN.table("effects").unwrap());
    let is_direct = table.flags("direct").unwrap();
    let [direct, indirect] = [true, false].map(|wanted| {
        let own =
            changes(&table.select(&Vec::from_iter(
                (0..table.nrows()).filter(|&row| is_direct[row] == wanted),
            )));
        let clear = own.iter().filter(|(_, change)| change.abs() > 0.02);
        stats::median(&Vec::from_iter(
            clear.map(|(pair, change)| brief.get(pair).unwrap_or(&0.0) / change),
        ))
    });
    println!(
        "done in a tenth of the time: {direct:.3} of direct effects, {indirect:.3} of indirect ones"
    );
    assert!(indirect > 0.0 && indirect < direct / 2.0);
}
