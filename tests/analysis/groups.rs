//! The two tests between groups: calibrated on random splits, and powerful on planted differences.

use std::collections::BTreeSet;

use ndarray::Axis;
use omikin::compute::Context;
use omikin::data::{Dataset, Omic, Results, Table, random};
use omikin::prep::stats;
use omikin::velocity::analysis::{differential, dynamics};
use rand::RngExt;

use crate::common::assert_same_bits;
use crate::fitted::{Analysis, CELLS, FITTED, Fitted, GENES};

pub const TESTS: [(&str, Analysis); 2] = [("differential", differential), ("dynamics", dynamics)];

pub fn rows_of(results: &Results, table: &str, quantity: &str) -> Table {
    let table = results.table(table).unwrap();
    let quantities = table.texts("quantity").unwrap();
    table.select(&Vec::from_iter((0..table.nrows()).filter(|&row| quantities[row] == quantity)))
}

pub fn significant(table: &Table) -> BTreeSet<String> {
    let genes = table.texts("gene").unwrap().into_iter().zip(table.flags("significant").unwrap());
    genes.filter(|gene| gene.1).map(|gene| gene.0).collect()
}

/// The largest share of genes that pass for any quantity, and the share of p-values under 0.05.
pub fn false_shares(results: &Results, table: &str) -> (f64, f64) {
    let all = results.table(table).unwrap();
    let share = |quantity: String| {
        significant(&rows_of(results, table, &quantity)).len() as f64 / GENES as f64
    };
    let quantities = BTreeSet::from_iter(all.texts("quantity").unwrap());
    let low = all.numbers("p_value").unwrap().iter().filter(|&&p| p < 0.05).count();
    (quantities.into_iter().map(share).fold(0.0, f64::max), low as f64 / all.nrows() as f64)
}

#[test]
fn random_splits_pass_next_to_nothing() {
    for (name, test) in TESTS {
        let mut low_shares = Vec::new();
        for (split, share) in [0.5, 0.5, 0.5, 0.5, 0.1].into_iter().enumerate() {
            let mut rng = random::stream(0, "split", split as u64);
            let results =
                FITTED.analyse(test, &FITTED.grouped(|_| rng.random_bool(share)), "groups=group");
            let (passed, low) = false_shares(&results, name);
            println!(
                "{name}, a random {share} of the cells: {passed:.2} pass, {low:.3} have p < 0.05"
            );
            assert!(passed <= 0.05);
            low_shares.push(low);
        }
        assert!((0.01..0.08).contains(&stats::mean(&low_shares)), "{name}: {low_shares:?}");
    }
}

/// Keeps each RNA count of the genes 40 to 49 with the probability `kept(cell)`.
pub fn thinned(
    mut dataset: Dataset,
    kept: impl Fn(usize) -> f64 + Sync,
) -> (Dataset, BTreeSet<String>) {
    for layer in ["spliced", "unspliced"] {
        let counts = dataset.layer(Omic::Rna, layer).unwrap().map(|cell, gene, count| match gene {
            40..50 => {
                let mut rng = random::stream(gene as u64, layer, cell as u64);
                (0..count as usize).filter(|_| rng.random_bool(kept(cell))).count() as f32
            }
            _ => count,
        });
        dataset.set_layer(Omic::Rna, layer, counts).unwrap();
    }
    let genes = dataset.rna.features[40..50].iter().cloned().collect();
    (dataset, genes)
}

fn assert_found(
    results: &Results,
    table: &str,
    quantity: &str,
    planted: &BTreeSet<String>,
    least: usize,
) {
    let found = significant(&rows_of(results, table, quantity));
    let (right, wrong) = (found.intersection(planted).count(), found.difference(planted).count());
    println!("{table} of {quantity}: {right} planted genes found, and {wrong} others");
    assert!(right >= least && wrong <= 2, "{table} of {quantity}");
}

#[test]
fn a_modest_planted_difference_is_found_in_rna_and_not_in_chromatin() {
    let (dataset, planted) =
        thinned(FITTED.grouped(|cell| cell % 2 == 0), |cell| [0.67, 1.0][cell % 2]);
    for (name, test) in TESTS {
        let results = FITTED.analyse(test, &dataset, "groups=group");
        assert_found(&results, name, "s", &planted, 8);
        assert_found(&results, name, "rho", &planted, 3);
        assert_found(&results, name, "kc", &BTreeSet::new(), 0);
    }
    let large_only =
        FITTED.analyse(differential, &dataset, "groups=group quantities=s least_effect=1");
    let table = large_only.table("differential").unwrap();
    assert!(significant(table).is_empty());
    let effects = table.texts("gene").unwrap().into_iter().zip(table.numbers("effect").unwrap());
    let effects =
        Vec::from_iter(effects.filter(|gene| planted.contains(&gene.0)).map(|gene| gene.1));
    assert!((stats::mean(&effects) - 0.67_f64.log2()).abs() < 0.15, "{effects:?}");
}

#[test]
fn a_difference_that_changes_sign_is_found_over_time() {
    let time = FITTED.planted("time");
    let kept = |cell: usize| if cell.is_multiple_of(2) == (time[cell] < 0.5) { 0.5 } else { 1.0 };
    let (dataset, planted) = thinned(FITTED.grouped(|cell| cell % 2 == 0), kept);
    let results = FITTED.analyse(dynamics, &dataset, "groups=group quantities=s curve_genes=8");
    assert_found(&results, "dynamics", "s", &planted, 9);
    let curves = results.table("curves").unwrap();
    let [time, fitted, low] = ["time", "fitted", "low"].map(|name| curves.numbers(name).unwrap());
    assert!(
        stats::pearson(&time, &fitted) > 0.6
            && low.iter().zip(&fitted).all(|(low, mean)| low < mean)
    );
}

#[test]
fn two_fates_differ_as_planted() {
    let results = FITTED.analyse(
        differential,
        &FITTED.dataset,
        "groups=cell_type group_1=early1,late1 group_2=early2,late2",
    );
    let types = FITTED.dataset.cell_columns.texts("cell_type").unwrap();
    for quantity in ["kc", "rho", "velocity"] {
        let truth = FITTED.truth.dense(&format!("layers/{quantity}")).unwrap();
        let mean = |fate: char| {
            let cells = Vec::from_iter((0..CELLS).filter(|&cell| types[cell].ends_with(fate)));
            truth.select(Axis(0), &cells).mean_axis(Axis(0)).unwrap()
        };
        let (gaps, table) = (mean('1') - mean('2'), rows_of(&results, "differential", quantity));
        let gap = |gene: &String| {
            gaps[FITTED.dataset.rna.features.iter().position(|g| g == gene).unwrap()]
        };
        let (genes, effects) = (table.texts("gene").unwrap(), table.numbers("effect").unwrap());
        let found = significant(&table).len();
        let right =
            (0..found).filter(|&row| f64::from(gap(&genes[row])) * effects[row] > 0.0).count();
        println!("{quantity}: {found} genes differ, {right} of them in the planted direction");
        assert!(found >= 20 && right as f64 >= 0.9 * found as f64, "{quantity}");
    }
}

#[test]
fn groups_that_favour_different_batches_are_compared_within_them() {
    let fitted = Fitted::new("sample_count=2 rna_only_samples=1", "batch=sample");
    let mut rng = random::stream(0, "uneven", 0);
    let dataset = fitted.grouped(|cell| rng.random_bool([0.8, 0.2][cell % 2]));
    for (name, test) in TESTS {
        assert!(false_shares(&fitted.analyse(test, &dataset, "groups=group"), name).0 <= 0.05);
    }
    let apart = fitted.analyse(differential, &dataset, "groups=sample");
    assert_eq!(apart.table("summary").unwrap().flags("within_batches").unwrap(), [false]);
}

#[test]
fn threads_change_no_bit() {
    let (dataset, options) =
        (FITTED.grouped(|cell| cell % 2 == 0), FITTED.options("groups=group quantities=rho"));
    for (_, test) in TESTS {
        let [one, three] = [1, 3].map(|threads| {
            Context::with_threads(threads)
                .run(|job| test(job, &FITTED.model, &dataset, &options))
                .unwrap()
        });
        assert_same_bits(&one, &three);
    }
}

#[test]
fn bad_groups_are_refused_by_name() {
    for (settings, cause) in [
        ("", "must name the cell column"),
        ("groups=kind", "no column \"kind\""),
        ("groups=cell_type", "must name the first group"),
        ("groups=cell_type group_1=neuron", "\"neuron\" is not in the data"),
        ("groups=cell_type group_1=stem group_2=stem", "in both groups"),
        ("groups=sample group_1=sample1", "group 2 (\"\") has 0 usable cells"),
        ("groups=cell_type group_1=stem test_genes=Actb", "none of the 1 listed genes"),
    ] {
        let message = FITTED.refusal(differential, settings);
        assert!(message.contains(cause), "{message}");
    }
    let message = FITTED.refusal(dynamics, "groups=cell_type group_1=stem group_2=late1");
    assert!(message.contains("windows of latent time"), "{message}");
}
