//! Awkward input works, and input that cannot is refused with its cause.

use ndarray::{Array2, s};
use omikin::compute::Context;
use omikin::data::{Csr, Dataset, Error, Omic};
use omikin::network;

use crate::common::{options, refusal, simulation};
use crate::planted::{ALONG_CHAIN, fit, numbers, of_values, place, texts, two_edges};

fn assert_refused(dataset: &Dataset, settings: &str, causes: &[&str]) {
    let message = refusal(|job| network::fit(job, dataset, &options(settings)));
    assert!(causes.iter().all(|cause| message.contains(cause)), "{settings}: {message}");
}

fn edited(mut dataset: Dataset, layer: &str, edit: impl FnOnce(&mut Array2<f32>)) -> Dataset {
    let mut values = dataset.rna.layers[layer].to_dense();
    edit(&mut values);
    dataset.set_layer(Omic::Rna, layer, Csr::from_dense(values.view())).unwrap();
    dataset
}

#[test]
fn refusals_name_their_cause() {
    let mut dataset = two_edges(60, 0);
    dataset.set_cell_column("flat", vec![2.0; 60].into()).unwrap();
    let chain = dataset.graphs["chain"].clone();
    dataset.set_graph("both_ways", chain.add(&chain.transpose())).unwrap();
    let cases: [(&str, &[&str]); 12] = [
        ("", &["`pseudotime`", "`root`", "unspliced", "`velocity_layer`", "`transition_graph`"]),
        ("graph=pseudotime", &["`pseudotime`", "`root`"]),
        ("graph=velocity", &["unspliced", "`velocity_model`"]),
        ("pseudotime=flat", &["\"flat\" is constant"]),
        ("pseudotime=age", &["no column \"age\""]),
        ("root=nobody", &["root cell \"nobody\""]),
        ("velocity_layer=absent", &["no rna layer \"absent\""]),
        ("transition_graph=both_ways", &["no direction", "symmetric"]),
        (
            "transition_graph=chain regulators=Sox2,Pax6",
            &["none of the 2 regulators", "Sox2", "G0"],
        ),
        ("transition_graph=chain regulators=G1 targets=G1", &["no pair"]),
        ("transition_graph=chain response=nascent", &["unspliced"]),
        ("transition_graph=chain shards=2 shard=3", &["`shard` is 3"]),
    ];
    for (settings, causes) in cases {
        assert_refused(&dataset, &format!("scale=normalized {settings}"), causes);
    }
    let wrong_size = dataset.set_graph("small", Csr::from_triplets(5, 5, vec![])).unwrap_err();
    assert!(wrong_size.to_string().contains("5 × 5, but the dataset has 60 cells"));
    let with_nan = edited(dataset.clone(), "X", |values| values[[7, 2]] = f32::NAN);
    assert_refused(&with_nan, ALONG_CHAIN, &["NaN", "\"c7\"", "\"G2\""]);
    assert_refused(
        &edited(dataset.clone(), "X", |values| values.fill(3.0)),
        ALONG_CHAIN,
        &["varies"],
    );
    assert_refused(&dataset.select_cells(&[0, 1, 2]), ALONG_CHAIN, &["only 3 usable cells"]);
}

#[test]
fn a_fit_that_cannot_fit_in_memory_is_refused() {
    let (dataset, context) =
        (two_edges(2000, 0), Context { memory: 1 << 20, ..Context::default() });
    let outcome = context.run(|job| network::fit(job, &dataset, &options(ALONG_CHAIN)));
    assert!(matches!(outcome, Err(Error::Limit(message)) if message.contains("12 regulators")));
}

#[test]
fn useless_genes_and_cells_are_set_aside_with_reasons() {
    let simulated = simulation("cell_count=200 gene_count=30 regulator_count=6");
    let mut times = numbers(&simulated.truth, "cells", "time");
    (times[4], times[5]) = (f64::NAN, f64::INFINITY);
    let clear = |values: &mut Array2<f32>| {
        values.row_mut(9).fill(0.0);
        values.column_mut(0).fill(0.0);
    };
    let dataset = edited(edited(simulated.dataset, "spliced", clear), "unspliced", clear);
    let mut dataset = edited(dataset, "unspliced", |values| values.column_mut(20).fill(0.0));
    dataset.set_cell_column("age", times.into()).unwrap();
    let (_, results) = fit(&dataset, "pseudotime=age network_steps=60 response=nascent");
    let statuses = texts(&results, "cells", "status");
    assert_eq!([3, 4, 5, 9].map(|cell| &statuses[cell]), ["ok", "no time", "no time", "no RNA"]);
    assert_eq!(texts(&results, "genes_set_aside", "role"), ["regulator", "target", "target"]);
    assert_eq!(
        texts(&results, "genes_set_aside", "reason"),
        ["constant", "constant", "constant unspliced RNA"]
    );
    assert!(numbers(&results, "edges", "score").iter().all(|score| score.is_finite()));
}

#[test]
fn two_rare_genes_that_meet_in_one_cell_make_no_edge() {
    let dataset = edited(two_edges(1500, 0), "X", |values| {
        values.slice_mut(s![.., 8..10]).fill(0.0);
        values.slice_mut(s![700..702, 8..10]).assign(&ndarray::array![[9.0, 0.0], [0.0, 9.0]]);
    });
    let (_, results) = fit(&dataset, &format!("{ALONG_CHAIN} targets=G9,G12,G13"));
    let scores = numbers(&results, "edges", "score");
    assert!(scores[place(&results, "G8", "G9")] < 0.05 * scores[place(&results, "G0", "G12")]);
}

#[test]
fn a_disconnected_graph_works_and_is_reported() {
    // Two populations far apart in the genes that regulate nothing.
    let mut dataset = edited(two_edges(600, 0), "X", |values| {
        values.slice_mut(s![300.., 2..12]).mapv_inplace(|value| value * 9.0);
    });
    let (_, results) = fit(&dataset, &format!("{ALONG_CHAIN} hidden_layers=0"));
    assert_eq!(numbers(&results, "summary", "components"), [2.0]);
    assert!(place(&results, "G0", "G12") < 5);
    dataset.root = Some(0);
    let times =
        numbers(&fit(&dataset, "scale=normalized hidden_layers=0").1, "cells", "pseudotime");
    assert!(times[0] < omikin::prep::stats::quantile(&times[..300], 0.1));
}

#[test]
fn tiny_and_repetitive_inputs_work() {
    let values = two_edges(50, 0).rna.layers["X"].to_dense();
    let copies = Array2::from_shape_fn((60, 14), |(cell, gene)| values[[cell % 3, gene]]);
    for values in [values.slice(s![..10, ..]), values.slice(s![.., ..2]), copies.view()] {
        let dataset = Dataset { root: Some(0), ..of_values(values) };
        for lags in [1, 10] {
            let (model, results) =
                fit(&dataset, &format!("scale=normalized network_steps=60 lags={lags}"));
            model.validate().unwrap();
            assert!(numbers(&results, "edges", "score").iter().all(|score| score.is_finite()));
        }
    }
}

#[test]
fn too_little_unspliced_rna_falls_back_on_a_root() {
    let dataset = simulation("cell_count=200 gene_count=30 regulator_count=6").dataset;
    let mut dataset =
        edited(dataset, "unspliced", |values| values.slice_mut(s![1.., ..]).fill(0.0));
    dataset.root = None;
    assert_refused(&dataset, "", &["% of the RNA is unspliced", "`root`"]);
    dataset.root = Some(0);
    assert_eq!(texts(&fit(&dataset, "hidden_layers=0").1, "summary", "response"), ["expression"]);
}
