//! The drivers of the simulator's two fates.

use std::collections::BTreeSet;

use ndarray::Axis;
use omikin::compute::Context;
use omikin::data::{Omic, Table, random};
use omikin::prep::stats;
use omikin::velocity::analysis::drivers;

use crate::common::assert_same_bits;
use crate::fitted::{CELLS, FITTED, GENES};

/// The simulator gives every other regulator to a fate, in turn.
pub fn own_regulators(fate: usize) -> BTreeSet<String> {
    (0..5).map(|at| format!("Tf{}", 2 * fate + 4 * at)).collect()
}

fn rows_where(table: &Table, column: &str, value: &str) -> Table {
    let texts = table.texts(column).unwrap();
    table.select(&Vec::from_iter((0..texts.len()).filter(|&row| texts[row] == value)))
}

/// Each planted fate's rows of a table.
pub fn by_fate(table: &Table) -> [Table; 2] {
    let (ends, planted) = (
        FITTED.results.table("cells").unwrap().texts("terminal_state").unwrap(),
        FITTED.planted("fate"),
    );
    [1.0, 2.0].map(|fate| {
        let cell =
            (0..CELLS).find(|&cell| planted[cell] == fate && !ends[cell].is_empty()).unwrap();
        rows_where(table, "fate", &ends[cell])
    })
}

#[test]
fn each_fates_own_regulators_lead_its_list() {
    let mut unmarked = FITTED.dataset.clone();
    unmarked.rna.columns = unmarked
        .rna
        .columns
        .iter()
        .filter(|own| own.0 != "is_tf")
        .fold(Table::new(), |all, own| all.with(own.0, own.1.clone()));
    for (dataset, least) in [(&FITTED.dataset, 4), (&unmarked, 2)] {
        let results = FITTED.analyse(drivers, dataset, "");
        for (fate, table) in (1..).zip(by_fate(results.table("drivers").unwrap())) {
            let (genes, own) = (table.texts("gene").unwrap(), own_regulators(fate));
            println!("fate {fate}: {:?}", &genes[..8]);
            assert!(
                own.contains(&genes[0])
                    && genes[..5].iter().filter(|gene| own.contains(*gene)).count() >= least
            );
            assert!(table.numbers("fdr").unwrap()[0] < 1e-6 && genes.len() == GENES);
            assert!(!genes[..20].iter().any(|gene| own_regulators(3 - fate).contains(gene)));
        }
    }
}

#[test]
fn a_gene_that_rises_early_outranks_a_marker_of_the_end() {
    let (time, fate) = (FITTED.planted("time"), FITTED.planted("fate"));
    let dataset = FITTED.with_genes(&["Early".into(), "Marker".into()], |cell, at| {
        3.0 * f32::from(fate[cell] == 1.0 && time[cell] > [0.35, 0.75][at])
    });
    let results = FITTED.analyse(drivers, &dataset, "test_genes=Early,Marker");
    let [own, other] = by_fate(results.table("drivers").unwrap());
    let [earliness, onset] = ["earliness", "onset"].map(|column| own.numbers(column).unwrap());
    assert_eq!(own.texts("gene").unwrap(), ["Early", "Marker"]);
    assert!(earliness[0] > earliness[1] + 0.3 && onset[0] < onset[1], "{earliness:?} {onset:?}");
    assert!(other.numbers("score").unwrap().iter().all(|&score| score < 0.0));
}

#[test]
fn counts_dealt_at_random_drive_nothing() {
    let names = Vec::from_iter((0..GENES).map(|at| format!("Dealt{at}")));
    let spliced = FITTED.dataset.layer(Omic::Rna, "spliced").unwrap();
    let orders = Vec::from_iter(
        (0..GENES as u64).map(|at| random::permutation(&mut random::stream(0, "dealt", at), CELLS)),
    );
    // Depth differs between the fates, so a dealt count is brought to its new cell's.
    let depths = FITTED.dataset.layer(Omic::Rna, "X").unwrap().row_sums();
    let dataset = FITTED.with_genes(&names, |cell, at| {
        spliced.get(orders[at][cell], at) * (depths[cell] / depths[orders[at][cell]]) as f32
    });
    let results = FITTED.analyse(drivers, &dataset, &format!("test_genes={}", names.join(",")));
    let [p_values, fdr] =
        ["p_value", "fdr"].map(|column| results.table("drivers").unwrap().numbers(column).unwrap());
    let [low, passed] = [&p_values, &fdr].map(|all| all.iter().filter(|&&p| p < 0.05).count());
    println!("of {} dealt genes and fates, {low} have p < 0.05 and {passed} pass", fdr.len());
    assert!(low <= 20 && passed <= 1);
}

#[test]
fn trends_follow_the_planted_levels_and_chromatin_leads() {
    let results = FITTED.analyse(drivers, &FITTED.dataset, "");
    let (truth, time, fate) = (
        FITTED.truth.dense("layers/spliced").unwrap(),
        FITTED.planted("time"),
        FITTED.planted("fate"),
    );
    let [trends, _] = by_fate(results.table("trends").unwrap());
    let last = Vec::from_iter((0..CELLS).filter(|&cell| fate[cell] == 1.0 && time[cell] > 0.9));
    let planted = truth.select(Axis(0), &last).mean_axis(Axis(0)).unwrap().mapv(f64::from).to_vec();
    let spliced = rows_where(&trends, "quantity", "s");
    let end = |gene: &String| {
        rows_where(&spliced, "gene", gene).numbers("fitted").unwrap().pop().unwrap()
    };
    assert!(
        stats::pearson(&Vec::from_iter(FITTED.dataset.rna.features.iter().map(end)), &planted)
            > 0.95
    );
    let [low, fitted, high] =
        ["low", "fitted", "high"].map(|column| trends.numbers(column).unwrap());
    assert!((0..low.len()).all(|row| low[row] <= fitted[row] && fitted[row] <= high[row]));
    let lags = ["chromatin_lag", "splicing_lag"]
        .map(|column| stats::median(&results.table("drivers").unwrap().numbers(column).unwrap()));
    println!("median lags: {lags:.3?}");
    assert!(lags.iter().all(|lag| (0.01..0.25).contains(lag)));
}

#[test]
fn a_single_fate_is_driven_by_the_genes_that_rise() {
    let results = FITTED.analyse(drivers, &FITTED.dataset, "terminal_count=1");
    let table = results.table("drivers").unwrap();
    let (truth, genes) =
        (FITTED.truth.dense("layers/spliced").unwrap(), table.texts("gene").unwrap());
    let rise = |name: &String| {
        let gene = FITTED.dataset.rna.features.iter().position(|own| own == name).unwrap();
        stats::pearson(&truth.column(gene).mapv(f64::from).to_vec(), &FITTED.planted("time"))
    };
    assert!(rise(&genes[0]) > 0.4 && rise(&genes[GENES - 1]) < -0.3);
}

#[test]
fn threads_change_no_bit_of_the_drivers() {
    let options = FITTED.options("");
    let [one, three] = [1, 3].map(|threads| {
        Context::with_threads(threads)
            .run(|job| drivers(job, &FITTED.model, &FITTED.dataset, &options))
            .unwrap()
    });
    assert_same_bits(&one, &three);
}
