//! The simulator's counts follow its own truth.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};
use omikin::data::{Omic, Options};
use omikin::prep::stats::{median, pearson};
use omikin::simulate::{Simulation, simulate};

use crate::common::{run, simulation};

#[test]
fn counts_follow_the_planted_levels_and_only_linked_peaks_follow_chromatin() {
    let planted = simulation("cell_count=800 gene_count=20 gene_depth=200");
    let [levels, chromatin] =
        ["layers/spliced", "layers/chromatin"].map(|name| run(|_| planted.truth.dense(name)));
    let spliced = planted.dataset.layer(Omic::Rna, "spliced").unwrap().to_dense();
    let fit = |gene| pearson(&spliced.column(gene).to_vec(), &levels.column(gene).to_vec());
    assert!(median(&(0..20).map(fit).collect::<Vec<_>>()) > 0.85);

    let peaks = planted.dataset.layer(Omic::Atac, "X").unwrap().to_dense();
    let linked = planted.truth.table("links").unwrap().texts("peak").unwrap();
    let [mut true_links, mut others] = [vec![], vec![]];
    for (peak, name) in planted.dataset.atac.features.iter().enumerate() {
        let group = if linked.contains(name) { &mut true_links } else { &mut others };
        group.push(pearson(&peaks.column(peak).to_vec(), &chromatin.column(peak / 8).to_vec()));
    }
    assert!(median(&true_links) > 0.2 && median(&others).abs() < 0.02);
}

#[test]
fn velocity_integrates_to_the_change_in_spliced_rna() {
    let planted = simulation("cell_count=6000 gene_count=20 fate_count=1");
    let [levels, velocity] =
        ["layers/spliced", "layers/velocity"].map(|name| run(|_| planted.truth.dense(name)));
    let times = planted.truth.table("cells").unwrap().numbers("time").unwrap();
    let mean = |values: &Array2<f32>, gene: usize, from: f64, to: f64| {
        let inside = (0..times.len()).filter(|&cell| (from..to).contains(&times[cell]));
        omikin::prep::stats::mean(&inside.map(|cell| values[[cell, gene]]).collect::<Vec<_>>())
    };
    let (mut error, mut size) = (0.0, 0.0);
    for gene in 0..20 {
        let change = mean(&levels, gene, 0.68, 0.72) - mean(&levels, gene, 0.28, 0.32);
        error += (change - 0.4 * mean(&velocity, gene, 0.3, 0.7)).abs();
        size += change.abs();
    }
    assert!(error < 0.1 * size, "{error} against {size}");
}

fn truth_column(planted: &Simulation, table: &str, column: &str) -> Vec<f64> {
    planted.truth.table(table).unwrap().numbers(column).unwrap()
}

fn true_levels(planted: &Simulation) -> Arc<Array2<f32>> {
    run(|_| planted.truth.dense("layers/spliced"))
}

fn mean_of(levels: &Array2<f32>, chosen: impl Fn(usize) -> bool) -> Array1<f32> {
    let cells: Vec<usize> = (0..levels.nrows()).filter(|&cell| chosen(cell)).collect();
    levels.select(Axis(0), &cells).mean_axis(Axis(0)).unwrap()
}

#[test]
fn resting_types_stand_still_and_differ() {
    let planted = simulation("cell_count=300 gene_count=40 resting_types=3 fluctuation=0");
    let velocity = run(|_| planted.truth.dense("layers/velocity"));
    let types = planted.dataset.cell_columns.texts("cell_type").unwrap();
    let resting = truth_column(&planted, "cells", "resting");
    assert!((90.0..150.0).contains(&resting.iter().sum::<f64>()));
    for (cell, time) in truth_column(&planted, "cells", "time").into_iter().enumerate() {
        let is_still = velocity.row(cell).iter().all(|speed| speed.abs() < 0.01);
        let marks = [time.is_nan(), types[cell].starts_with("resting")];
        assert_eq!(marks, [resting[cell] == 1.0; 2], "cell {cell}");
        // The lineage stands still too until its first programme starts.
        assert!(time < 0.3 || is_still == time.is_nan(), "cell {cell}");
    }
    let levels = true_levels(&planted);
    let [one, two] = ["resting1", "resting2"].map(|own| mean_of(&levels, |at| types[at] == own));
    assert!((&one - &two).abs().sum() > 0.3 * one.sum());

    let still = simulation("cell_count=50 gene_count=10 resting_types=2 resting_share=1");
    assert_eq!(truth_column(&still, "cells", "resting"), [1.0; 50]);
    assert_eq!(still.truth.table("transitions").unwrap().nrows(), 0);
}

#[test]
fn a_cycle_ends_where_it_began() {
    let planted = simulation("cell_count=600 gene_count=40 topology=cycle fluctuation=0");
    let (levels, phases) = (true_levels(&planted), truth_column(&planted, "cells", "phase"));
    let [start, half, end] = [0.0, 0.5, 0.98]
        .map(|from| mean_of(&levels, |cell| (from..from + 0.02).contains(&phases[cell])));
    assert!((&start - &end).abs().sum() < 0.15 * (&start - &half).abs().sum());
    let steps = planted.truth.table("transitions").unwrap();
    assert_eq!(steps.texts("target").unwrap(), ["phase2", "phase3", "phase4", "phase5", "phase1"]);
}

#[test]
fn unspliced_counts_are_thinned_or_left_out() {
    let rna = |depth| simulation(&format!("cell_count=400 gene_count=20 unspliced_depth={depth}"));
    let total = |depth| rna(depth).dataset.rna.layers["unspliced"].to_dense().sum();
    assert!((total(0.1) / total(1.0) - 0.1).abs() < 0.01);
    assert_eq!(Vec::from_iter(rna(0.0).dataset.rna.layers.keys()), ["X"]);
}

#[test]
fn edges_follow_the_options_and_a_loss_reaches_only_the_targets() {
    let options = "cell_count=100 gene_count=60 regulator_count=12 idle_regulators=3 \
                   regulators_per_target=7 repressor_share=0.5";
    let intact = simulation(&format!("{options} knockout_truth=true"));
    let edges = intact.truth.table("edges").unwrap();
    let [sources, targets] = ["regulator", "target"].map(|name| edges.texts(name).unwrap());
    let signs = edges.numbers("sign").unwrap();
    assert!(signs.len() == 7 * 48 && signs.iter().sum::<f64>().abs() < 60.0);
    assert!(!sources.iter().any(|name| ["Tf10", "Tf11", "Tf12"].contains(&name.as_str())));

    let lost = simulation(&format!("{options} lost_regulator=Tf1"));
    let [before, after] = [&intact, &lost].map(|own| mean_of(&true_levels(own), |_| true));
    let listed = truth_column(&intact, "knockouts", "log2_change");
    assert_eq!(after[0], 0.0);
    for (gene, name) in intact.dataset.rna.features.iter().enumerate().skip(1) {
        let edge = (0..signs.len()).find(|&at| sources[at] == "Tf1" && targets[at] == *name);
        let change = f64::from((after[gene] + 0.01) / (before[gene] + 0.01)).log2();
        assert!(edge.map_or(change == 0.0, |at| change * signs[at] < 0.0), "{name}");
        assert!((change - listed[gene]).abs() < 1e-3, "{name}");
    }
}

#[test]
fn a_treatment_changes_its_genes_and_shifts_fates() {
    let options = "cell_count=400 gene_count=30 sample_count=2";
    let treatment = "treated_samples=1 treated_genes=5";
    let [plain, treated, shifted] = ["", treatment, "treated_samples=1 treated_fate_shift=1"]
        .map(|more| simulation(format!("{options} {more}").trim()));
    let is_treated = |cell: usize| cell % 2 == 1;
    let [before, after] = [&plain, &treated].map(|own| mean_of(&true_levels(own), is_treated));
    let effects = truth_column(&treated, "genes", "log2_effect");
    assert_eq!(effects.iter().filter(|&&effect| effect != 0.0).count(), 5);
    for (ratio, effect) in (after / before).iter().zip(effects) {
        assert!((f64::from(ratio.log2()) - effect).abs() < 1e-4);
    }
    let fates = truth_column(&shifted, "cells", "fate");
    assert!(fates.contains(&2.0) && (0..400).all(|at| !is_treated(at) || fates[at] == 1.0));
}

#[test]
fn options_that_cannot_hold_are_refused() {
    let refused = [
        ("lost_regulator", "Gene30"),
        ("resting_share", "1"),
        ("treated_samples", "1"),
        ("treated_genes", "5"),
    ];
    for (name, value) in refused {
        let options = Options::new().with(name, value).unwrap();
        let fault = run(|job| Ok(simulate(job, &options).err())).expect(name);
        assert!(fault.to_string().contains(name), "{fault}");
    }
}
