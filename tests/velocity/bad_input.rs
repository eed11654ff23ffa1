//! Odd input gives a result where one makes sense, and else an error that names the cause.

use omikin::compute::Context;
use omikin::data::{Csr, Dataset, Error, Omic, Results};
use omikin::prep::stats;
use omikin::velocity;

use crate::common::{options, refusal, simulation};
use crate::support::*;

fn assert_refused(dataset: &Dataset, settings: &str, cause: &str) {
    let message = refusal(|job| velocity::fit(job, dataset, &options(settings)));
    assert!(message.contains(cause), "{message}");
}

fn assert_finite(results: &Results) {
    crate::resting::moving(results);
    assert!(layer(results, "velocity").iter().all(|value| value.is_finite()));
}

#[test]
fn empty_cells_and_useless_genes_are_set_aside_with_reasons() {
    let mut dataset = small("").dataset;
    edit_both(&mut dataset, |cell, gene, count| {
        if cell == 7 || gene == 30 {
            0.0
        } else if gene == 31 {
            2.0
        } else {
            count
        }
    });
    edit(&mut dataset, "unspliced", |_, gene, count| if gene == 32 { 0.0 } else { count });
    let peaks =
        dataset.atac.layers["X"].map(|_, peak, count| if peak / 8 == 33 { 0.0 } else { count });
    dataset.set_layer(Omic::Atac, "X", peaks).unwrap();
    let results = quick_fit(&dataset, "");
    assert_eq!(numbers(&results, "genes_set_aside", "index"), [30.0, 31.0, 32.0, 33.0]);
    let reasons =
        ["too few spliced counts", "constant", "too few unspliced counts", "no promoter peak"];
    assert_eq!(texts(&results, "genes_set_aside", "reason"), reasons);
    assert_eq!(texts(&results, "cells", "cell"), dataset.cells);
    assert_eq!(texts(&results, "cells", "status")[6..8], ["ok", "no RNA"]);
    assert!(
        times(&results)[7].is_nan()
            && layer(&results, "velocity").row(7).iter().all(|&value| value == 0.0)
    );
    assert!(
        results
            .sparse("graphs/transitions")
            .unwrap()
            .row_sums()
            .iter()
            .all(|sum| (sum - 1.0).abs() < 1e-4)
    );
    assert_refused(&dataset, "root=cell8", "is set aside (no RNA)");
}

#[test]
fn fifty_cells_one_gene_and_identical_cells_all_work() {
    assert_finite(&quick_fit(&simulation("cell_count=50 gene_count=40").dataset, ""));
    let dataset = simulation("cell_count=200 gene_count=40").dataset;
    assert_finite(&quick_fit(&dataset, "genes=1"));
    let mut twins = dataset.clone();
    for (omic, name) in [(Omic::Rna, "spliced"), (Omic::Rna, "unspliced"), (Omic::Atac, "X")] {
        let copies: Vec<usize> = (0..200).map(|cell| cell % 4).collect();
        twins
            .set_layer(omic, name, dataset.modality(omic).layers[name].select_rows(&copies))
            .unwrap();
    }
    assert_finite(&quick_fit(&twins, ""));
}

#[test]
fn only_the_listed_genes_are_modelled() {
    let dataset = small("").dataset;
    let results = quick_fit(&dataset, "velocity_candidates=Tf1,tf2,Gene40,Nonesuch");
    assert_eq!(texts(&results, "genes", "gene"), ["Tf1", "Tf2", "Gene40"]);
    assert_eq!(texts(&results, "genes", "kinetics"), ["fitted"; 3]);
    assert!(summary(&results, "warnings").contains("\"Nonesuch\""));
    assert_refused(&dataset, "velocity_candidates=Nonesuch", "Nonesuch");
}

#[test]
fn the_callers_graph_is_used_as_given() {
    let mut planted = small("");
    let by_time = stats::order(&numbers(&planted.truth, "cells", "time"));
    let (mut edges, lone) = (Vec::new(), by_time[0]);
    for (rank, &cell) in by_time.iter().enumerate().skip(1) {
        edges.extend(
            by_time[rank + 1..]
                .iter()
                .take(5 + cell % 20)
                .map(|&other| (cell as u32, other as u32, 1.0)),
        );
    }
    planted.dataset.set_graph("own", Csr::from_triplets(500, 500, edges)).unwrap();
    planted.dataset.root = Some(by_time[1]);
    let results = quick_fit(&planted.dataset, "neighbour_graph=own scale=normalized");
    assert!(time_agreement(&planted, &results) > 0.9);
    let counts =
        planted.dataset.rna.layers["spliced"].select_columns(&positions(&results)).to_dense();
    assert_eq!(layer(&results, "Ms").row(lone), counts.row(lone));
}

#[test]
fn what_cannot_be_fitted_is_refused_by_name() {
    let mut dataset = small("sample_count=2 rna_only_samples=1").dataset;
    let gap: Vec<f64> = (0..500).map(|cell| if cell == 4 { f64::NAN } else { 1.0 }).collect();
    dataset.set_cell_column("gap", gap.into()).unwrap();
    dataset.set_cell_column("day", vec![3.0_f64; 500].into()).unwrap();
    dataset.set_cell_column("barcode", dataset.cells.clone().into()).unwrap();
    for (settings, cause) in [
        ("batch=donor", "no column \"donor\""),
        ("batch=gap", "no value for cell \"cell5\""),
        ("batch=barcode", "500 values for 500 cells"),
        ("batch=sample reference_batch=sample3", "no batch \"sample3\""),
        ("batch=sample reference_batch=sample2", "must have chromatin"),
        ("reference_batch=sample1", "needs `batch`"),
        ("covariates=gap", "is NaN for cell \"cell5\""),
        ("capture_time=sample", "must hold numbers"),
        ("capture_time=day", "needs two time points"),
        ("root=nobody", "nobody"),
        ("shards=2", "a fitted model"),
    ] {
        assert_refused(&dataset, settings, cause);
    }
    assert_refused(&dataset.select_cells(&[0, 1, 2, 3, 4]), "", "only 5 usable cells");
    edit(&mut dataset, "unspliced", |cell, _, count| if cell < 2 { 100.0 * count } else { 0.0 });
    assert_refused(&dataset, "", "no gene is left to fit");
}

#[test]
fn a_fit_that_cannot_have_its_memory_is_refused() {
    let (dataset, context) =
        (small("").dataset, Context { memory: 1 << 20, ..Context::with_threads(1) });
    assert!(matches!(
        context.run(|job| velocity::fit(job, &dataset, &options(""))),
        Err(Error::Limit(_))
    ));
}
