//! Groups that are made of whole samples: three treated and three not, each with its own capture
//! of every gene.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use omikin::compute::Context;
use omikin::data::{Dataset, Results, Table};
use omikin::prep::stats;
use omikin::velocity::analysis::{differential, dynamics};

use crate::common::{assert_same_bits, simulation};
use crate::fitted::{Fitted, GENES};
use crate::groups::{TESTS, false_shares, rows_of, significant, thinned};

const SAMPLES: usize = 6;
const CONTRAST: &str = "groups=condition group_1=treated";

fn labelled(mut dataset: Dataset, column: &str, label: impl Fn(usize) -> String) -> Dataset {
    let samples = dataset.cell_columns.texts("sample").unwrap();
    let number = |name: &String| name["sample".len()..].parse::<usize>().unwrap() - 1;
    dataset
        .set_cell_column(column, Vec::from_iter(samples.iter().map(number).map(label)).into())
        .unwrap();
    dataset
}

fn split(dataset: Dataset, treated: [usize; 3]) -> Dataset {
    labelled(dataset, "condition", |sample| {
        if treated.contains(&sample) { "treated" } else { "control" }.into()
    })
}

fn untreated() -> omikin::simulate::Simulation {
    simulation(&format!("cell_count=2400 gene_count={GENES} sample_count={SAMPLES}"))
}

/// The treatment leaves ten genes a quarter of their RNA, and the second fate a third of its cells.
fn treated(fitted: &str) -> (Fitted, BTreeSet<String>) {
    let (mut simulated, is_treated) = (untreated(), |cell: usize| cell % SAMPLES < 3);
    let (dataset, planted) =
        thinned(
            split(simulated.dataset, [0, 1, 2]),
            |cell| if is_treated(cell) { 0.25 } else { 1.0 },
        );
    let [fates, times] =
        ["fate", "time"].map(|own| simulated.truth.table("cells").unwrap().numbers(own).unwrap());
    // Cells are lost evenly along time, so that chance plants no shift there.
    let mut lost = stats::order(&times);
    lost.retain(|&cell| is_treated(cell) && fates[cell] == 2.0);
    let lost = BTreeSet::from_iter(lost.chunks(3).flat_map(|three| &three[1..]));
    let kept = (0..fates.len()).filter(|cell| !lost.contains(cell));
    simulated.dataset = dataset.select_cells(&Vec::from_iter(kept));
    (Fitted::of(simulated, fitted), planted)
}

static CORRECTED: LazyLock<(Fitted, BTreeSet<String>)> = LazyLock::new(|| treated("batch=sample"));

/// How many planted genes pass, how many others, and the planted ones' median effect.
fn score(table: &Table, planted: &BTreeSet<String>, effect: &str) -> (usize, usize, f64) {
    let (found, effects) = (significant(table), table.numbers(effect).unwrap());
    let own = table
        .texts("gene")
        .unwrap()
        .into_iter()
        .zip(effects)
        .filter(|row| planted.contains(&row.0));
    let right = found.intersection(planted).count();
    (right, found.len() - right, stats::median(&Vec::from_iter(own.map(|row| row.1))))
}

fn summary(results: &Results, column: &str) -> String {
    results.table("summary").unwrap().texts(column).unwrap().remove(0)
}

#[test]
fn planted_genes_are_found_at_their_size_with_or_without_batch_correction() {
    for (fitted, planted) in [&*CORRECTED, &treated("")] {
        for ((name, test), effect) in TESTS.into_iter().zip(["effect", "mean_effect"]) {
            let results = fitted.analyse(test, &fitted.dataset, CONTRAST);
            assert_eq!(summary(&results, "replicates"), "sample");
            let [s, rho, c] =
                ["s", "rho", "c"].map(|own| score(&rows_of(&results, name, own), planted, effect));
            println!(
                "{name}: (planted, others, effect) {s:.2?} for s, {rho:.2?} for rho, {c:.2?} for c"
            );
            assert!(s.0 >= 8 && s.1 <= 2 && (s.2 + 2.0).abs() < 0.4, "{name}");
            assert!(rho.2 < -0.5 && rho.1 <= 2 && c.0 + c.1 <= 1, "{name}");
        }
    }
}

#[test]
fn a_shift_in_fates_is_its_own_result_and_no_change_in_genes() {
    let (fitted, planted) = &*CORRECTED;
    let analyse = |more: &str| {
        fitted.analyse(differential, &fitted.dataset, &format!("{CONTRAST} quantities=s {more}"))
    };
    let (matched, unmatched) = (analyse("cell_types=cell_type"), analyse("match_states=false"));
    let shifts = matched.table("shifts").unwrap();
    let ([kinds, names], passed) = (
        ["kind", "name"].map(|own| shifts.texts(own).unwrap()),
        shifts.flags("significant").unwrap(),
    );
    let passing = |kind: &str| {
        Vec::from_iter(
            (0..kinds.len())
                .filter(|&row| passed[row] && kinds[row] == kind)
                .map(|row| &*names[row]),
        )
    };
    assert_eq!((passing("fate").len(), passing("time").len()), (2, 0), "{shifts:?}");
    assert!(passing("cell type").contains(&"late2") && !passing("cell type").contains(&"stem"));

    // The second fate's regulators seem to fall unless states are matched.
    let regulators = BTreeSet::from([4, 8, 12, 20].map(|number| format!("Tf{number}")));
    let [with, without] = [&matched, &unmatched]
        .map(|own| score(own.table("differential").unwrap(), &regulators, "effect").2);
    println!(
        "the lost fate's regulators change by {with:.2} in matched states, {without:.2} without"
    );
    assert!(
        with.abs() < 0.1
            && without < -0.25
            && significant(matched.table("differential").unwrap()).difference(planted).count() <= 2
    );
}

#[test]
fn splits_of_untreated_samples_pass_next_to_nothing() {
    let fitted = Fitted::of(untreated(), "batch=sample");
    for (name, test) in TESTS {
        let (mut passed, mut low, mut shifted) = (Vec::new(), Vec::new(), 0);
        for treated in [[0, 1, 2], [0, 2, 4], [0, 1, 5], [0, 3, 4], [0, 3, 5]] {
            let results = fitted.analyse(test, &split(fitted.dataset.clone(), treated), CONTRAST);
            let shares = false_shares(&results, name);
            passed.push(shares.0);
            low.push(shares.1);
            shifted += results
                .table("shifts")
                .unwrap()
                .flags("significant")
                .unwrap()
                .iter()
                .filter(|&&is| is)
                .count();
        }
        println!(
            "{name} on untreated samples: {passed:.2?} pass, {low:.3?} have p < 0.05, {shifted} shifts"
        );
        assert!(
            stats::mean(&passed) <= 0.02
                && (0.01..0.07).contains(&stats::mean(&low))
                && shifted <= 2
        );
    }
}

#[test]
fn one_sample_a_side_gives_effects_and_no_p_values() {
    let (fitted, planted) = &*CORRECTED;
    for ((name, test), effect) in TESTS.into_iter().zip(["effect", "mean_effect"]) {
        let results = fitted.analyse(
            test,
            &fitted.dataset,
            "groups=sample group_1=sample1 group_2=sample5 quantities=s",
        );
        let table = results.table(name).unwrap();
        assert!(
            ["p_value", "fdr"].iter().all(|own| table
                .numbers(own)
                .unwrap()
                .iter()
                .all(|p| p.is_nan()))
        );
        assert!(
            score(table, planted, effect).2 < -1.4
                && summary(&results, "note").contains("one sample a side")
        );
    }
}

#[test]
fn donors_that_gave_both_groups_are_compared_in_pairs() {
    let (fitted, planted) = &*CORRECTED;
    let dataset =
        labelled(fitted.dataset.clone(), "donor", |sample| format!("donor{}", sample % 3));
    let paired =
        fitted.analyse(differential, &dataset, &format!("{CONTRAST} replicate=donor quantities=s"));
    let (right, wrong, _) = score(paired.table("differential").unwrap(), planted, "effect");
    assert!(right >= 7 && wrong <= 2 && summary(&paired, "within_batches") == "true");

    // Cell types within donors differ by their states, which must not be matched away.
    let types = fitted.analyse(
        differential,
        &dataset,
        "groups=cell_type group_1=late1 group_2=stem replicate=donor quantities=s",
    );
    assert!(significant(types.table("differential").unwrap()).len() > 30);
    assert!(
        fitted
            .refusal(differential, &format!("{CONTRAST} replicate=mouse"))
            .contains("no column \"mouse\"")
    );
}

#[test]
fn listing_genes_changes_none_of_their_tests() {
    let fitted = &CORRECTED.0;
    let p_value = |more: &str| {
        let results = fitted.analyse(
            differential,
            &fitted.dataset,
            &format!("{CONTRAST} quantities=s {more}"),
        );
        let table = results.table("differential").unwrap();
        table.numbers("p_value").unwrap()
            [table.texts("gene").unwrap().iter().position(|gene| gene == "Gene45").unwrap()]
    };
    assert_eq!(p_value(""), p_value("test_genes=Gene45"));
}

#[test]
fn threads_change_no_bit_of_a_test_over_samples() {
    let (fitted, options) = (&CORRECTED.0, CORRECTED.0.options(CONTRAST));
    let [one, three] = [1, 3].map(|threads| {
        Context::with_threads(threads)
            .run(|job| dynamics(job, &fitted.model, &fitted.dataset, &options))
            .unwrap()
    });
    assert_same_bits(&one, &three);
}
