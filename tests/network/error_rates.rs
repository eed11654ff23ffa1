//! The fdr keeps its word, and the exports are cut by it.

use ndarray::{Array2, Axis};
use omikin::data::random::{permutation, stream};
use omikin::data::{Column, Csr, Omic};
use rand::RngExt;

use crate::common::simulation;
use crate::planted::{SCORES_ALONE, fit, numbers, of_values, pairs, pairs_where, texts};

const TISSUE: &str = "cell_count=1500 gene_count=120 regulator_count=20";

#[test]
fn most_edges_that_pass_are_true_and_only_they_are_exported() {
    let simulated = simulation("");
    let (_, results) = fit(&simulated.dataset, SCORES_ALONE);
    let (passed, truth) = (
        pairs_where(&results, "fdr", |fdr| fdr <= 0.1),
        pairs(simulated.truth.table("edges").unwrap()),
    );
    let wrong = passed.iter().filter(|pair| !truth.contains(pair)).count();
    assert!(passed.len() >= 20 && 5 * wrong <= passed.len(), "{wrong} of {}", passed.len());
    let exported =
        texts(&results, "scenic", "TF").into_iter().zip(texts(&results, "scenic", "target"));
    assert_eq!(exported.collect::<Vec<_>>(), passed);
    assert_eq!(results.text("graphml").unwrap().matches("<edge ").count(), passed.len());
    assert_eq!(numbers(&results, "summary", "reported_edges"), [passed.len() as f64]);
}

#[test]
fn regulators_that_only_follow_the_trajectory_do_not_pass() {
    let (_, results) =
        fit(&simulation(&format!("{TISSUE} idle_regulators=20")).dataset, SCORES_ALONE);
    assert!(numbers(&results, "edges", "score")[20] > 0.15, "they do predict their fellows");
    let passed = pairs_where(&results, "fdr", |fdr| fdr <= 0.1);
    assert!(passed.len() <= 2, "{passed:?}");
}

/// In so small a panel they are a third of the depth, and choose the cells' neighbours.
#[test]
fn regulators_that_are_noise_do_not_pass() {
    let mut dataset = simulation(TISSUE).dataset;
    for layer in ["spliced", "unspliced"] {
        let mut values = dataset.rna.layers[layer].to_dense();
        for (gene, mut column) in values.columns_mut().into_iter().take(20).enumerate() {
            let order = permutation(&mut stream(0, "shuffle", gene as u64), column.len());
            let shuffled = column.select(Axis(0), &order);
            column.assign(&shuffled);
        }
        dataset.set_layer(Omic::Rna, layer, Csr::from_dense(values.view())).unwrap();
    }
    let passed = pairs_where(&fit(&dataset, SCORES_ALONE).1, "fdr", |fdr| fdr <= 0.1);
    assert!(passed.len() <= 2, "{passed:?}");
}

/// Among so many pairs of scarce genes, some never have counts in the same cell.
#[test]
fn scarce_genes_that_never_meet_do_not_repress_each_other() {
    let (genes, regulators, rng) = (700, 100, &mut stream(0, "scarce genes", 0));
    let counts = Array2::from_shape_fn((2000, genes), |(_, gene)| match gene {
        ..400 => f32::from(rng.random_bool(0.04)),
        _ => rng.random_range(0..40) as f32,
    });
    let mut dataset = of_values(counts.view());
    let marks = (0..genes).map(|gene| gene < regulators).collect();
    dataset.set_feature_column(Omic::Rna, "is_reg", Column::Flag(marks)).unwrap();
    dataset.root = Some(0);
    let passed = pairs_where(&fit(&dataset, SCORES_ALONE).1, "fdr", |fdr| fdr <= 0.1);
    assert!(passed.len() <= 1, "{passed:?}");
}

#[test]
fn an_edge_between_two_regulators_does_not_make_its_reverse_pass() {
    let mut simulated = simulation("cell_count=3000 gene_count=200 regulator_count=12");
    let marks = (0..200).map(|gene| gene < 60).collect();
    simulated.dataset.set_feature_column(Omic::Rna, "is_tf", Column::Flag(marks)).unwrap();
    let results = fit(&simulated.dataset, SCORES_ALONE).1;
    let (passed, truth) = (
        pairs_where(&results, "fdr", |fdr| fdr <= 0.1),
        pairs(simulated.truth.table("edges").unwrap()),
    );
    let reverses = |all: &[(String, String)]| {
        passed.iter().filter(|(from, to)| all.contains(&(to.clone(), from.clone()))).count()
    };
    let right = passed.iter().filter(|pair| truth.contains(pair)).count();
    assert_eq!(reverses(&passed), 0);
    assert!(right >= 10 && 4 * reverses(&truth) <= right, "{} {right}", reverses(&truth));
}
