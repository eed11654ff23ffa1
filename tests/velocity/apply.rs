//! A fitted model, saved, loaded and applied to other cells.

use std::sync::Arc;

use ndarray::Axis;
use omikin::data::{Dataset, Error, Results};
use omikin::io::model_file::{self, Saved};
use omikin::prep::stats;
use omikin::velocity::Model;

use crate::common::{assert_same_bits, refusal, simulation};
use crate::support::*;

fn with_genes(dataset: &Dataset, genes: &[usize]) -> Dataset {
    Dataset { rna: dataset.rna.select_features(genes), ..dataset.clone() }
}

fn reloaded(model: &Model) -> Model {
    Model::from_record(model_file::decode(&saved(model)).unwrap()).unwrap()
}

fn saved(model: &Model) -> Vec<u8> {
    model_file::encode(&model.to_record().unwrap()).unwrap()
}

#[test]
fn a_saved_model_holds_no_barcode() {
    let Fitted { planted, model, results } = &*MULTIOME;
    let text = String::from_utf8_lossy(&saved(model)).into_owned();
    assert!(planted.dataset.cells.contains(&summary(results, "root")));
    assert!(text.contains("Tf1") && !planted.dataset.cells.iter().any(|cell| text.contains(cell)));
}

#[test]
fn a_loaded_model_repeats_its_fit() {
    let Fitted { planted, model, results } = &*MULTIOME;
    let loaded = Arc::new(reloaded(model));
    loaded.validate().unwrap();
    let again = apply(&loaded, &planted.dataset, "");
    let mut fitted = Results::new();
    for (name, entry) in again.iter() {
        // The fit's own version of these names cells.
        let names_cells = ["summary", "origins"].contains(&name);
        fitted.insert(name, if names_cells { entry } else { results.entry(name).unwrap() }.clone());
    }
    assert_same_bits(&again, &fitted);
}

#[test]
fn a_model_whose_parts_disagree_is_refused() {
    let faults: [fn(&mut Model); 4] = [
        |model| drop(model.genes.pop()),
        |model| model.batches.push("another".into()),
        |model| model.reference_batch = 7,
        |model| model.peaks = None,
    ];
    for fault in faults {
        let mut model = reloaded(&MULTIOME.model);
        fault(&mut model);
        assert!(matches!(model.validate(), Err(Error::Format(_))));
    }
}

#[test]
fn new_cells_get_their_time_and_velocity() {
    let planted = simulation("cell_count=2000 gene_count=120");
    let unseen: Vec<usize> = (1200..2000).collect();
    let results = apply(&MULTIOME.model, &planted.dataset.select_cells(&unseen), "");
    assert!(
        stats::spearman(&times(&results), &numbers(&planted.truth, "cells", "time")[1200..]) > 0.94
    );
    let truth = planted_layer(&planted, &results, "velocity").select(Axis(0), &unseen);
    assert!(velocity_cosine(&results, truth.view()) > 0.55);
}

#[test]
fn genes_may_come_in_another_order_or_be_partly_missing() {
    let Fitted { planted, model, results } = &*MULTIOME;
    let reversed =
        apply(model, &with_genes(&planted.dataset, &(0..120).rev().collect::<Vec<_>>()), "");
    assert!(
        texts(&reversed, "genes", "gene").into_iter().rev().eq(texts(results, "genes", "gene"))
    );
    let turned = layer(&reversed, "velocity").slice_move(ndarray::s![.., ..;-1]);
    assert!(mean_cosine(turned.view(), layer(results, "velocity").view()) > 0.999);

    let partial = apply(
        model,
        &with_genes(&planted.dataset, &(0..120).filter(|gene| gene % 4 > 0).collect::<Vec<_>>()),
        "",
    );
    assert!(summary(&partial, "warnings").contains("lacks 30 of the model's"));
    assert_eq!(layer(&partial, "velocity").ncols(), model.genes.len() - 30);
    let gaps: Vec<f64> =
        times(&partial).iter().zip(times(results)).map(|(a, b)| (a - b).abs()).collect();
    assert!(stats::mean(&gaps) < 0.04, "{}", stats::mean(&gaps));
}

#[test]
fn a_multiome_model_serves_cells_without_atac() {
    let Fitted { planted, model, .. } = &*MULTIOME;
    let results =
        apply(model, &Dataset { atac: Default::default(), ..planted.dataset.clone() }, "");
    assert!(time_agreement(planted, &results) > 0.94);
    assert!(
        median_correlation(
            layer(&results, "Mc").view(),
            planted_layer(planted, &results, "chromatin").view()
        ) > 0.6
    );
}

#[test]
fn an_unseen_sample_is_scaled_to_the_reference() {
    let Fitted { planted, model, results } = &*MULTIOME;
    let mut dataset = planted.dataset.clone();
    edit_both(&mut dataset, |_, gene, count| if gene % 3 == 0 { 3.0 * count } else { count });
    let scaled = apply(model, &dataset, "batch=sample");
    assert!(summary(&scaled, "warnings").contains("has not seen the samples \"sample1\""));
    let ratios = layer(&scaled, "Ms").sum_axis(Axis(0)) / layer(results, "Ms").sum_axis(Axis(0));
    assert!(stats::quantile(&ratios.mapv(|ratio| ratio.ln().abs()).to_vec(), 0.9) < 0.3);
    assert!(time_agreement(planted, &scaled) > 0.94);
}

#[test]
fn a_model_of_other_genes_is_refused_with_names_from_both_sides() {
    let Fitted { planted, model, .. } = &*MULTIOME;
    let mut dataset = planted.dataset.clone();
    dataset.rna.features = (0..120).map(|gene| format!("ENSG{gene}")).collect();
    let message = refusal(|job| model.apply(job, &dataset, &model.options));
    assert!(
        ["only 0 of", "\"Tf1\"", "\"ENSG0\""].iter().all(|part| message.contains(part)),
        "{message}"
    );
}

#[test]
fn shards_of_cells_are_the_rows_of_the_whole() {
    let Fitted { planted, model, results } = &*MULTIOME;
    let shards =
        [1, 2, 3].map(|shard| apply(model, &planted.dataset, &format!("shards=3 shard={shard}")));
    assert_eq!(shards.each_ref().map(times).concat(), times(results));
    let parts = shards.each_ref().map(|shard| layer(shard, "velocity"));
    assert_eq!(
        ndarray::concatenate(Axis(0), &parts.each_ref().map(|part| part.view())).unwrap(),
        layer(results, "velocity")
    );
}

#[test]
fn a_fit_on_a_sample_of_the_cells_covers_them_all() {
    let planted = simulation("cell_count=2500 gene_count=60");
    let results = quick_fit(&planted.dataset, "training_cells=500");
    assert_eq!(summary(&results, "training_cells"), "500");
    assert!(time_agreement(&planted, &results) > 0.9);
}
