//! Genes whose kinetics cannot be fitted.

use ndarray::Axis;
use omikin::prep::stats;

use crate::common::simulation;
use crate::support::*;

#[test]
fn a_gene_without_unspliced_counts_keeps_its_level_and_gets_its_trend() {
    let mut planted = simulation("cell_count=800 gene_count=100");
    edit(
        &mut planted.dataset,
        "unspliced",
        |_, gene, count| if gene % 5 == 0 { 0.0 } else { count },
    );
    let (model, results) = fit(&planted.dataset, QUICK);
    let kinds = texts(&results, "genes", "kinetics");
    let trended = Vec::from_iter((0..kinds.len()).filter(|&gene| kinds[gene] == "trend"));
    assert_eq!((kinds.len(), &trended), (100, &Vec::from_iter((0..100).step_by(5))));
    for (own, truth, least) in [("Ms", "spliced", 0.75), ("velocity", "velocity", 0.45)] {
        let [own, truth] = [layer(&results, own), planted_layer(&planted, &results, truth)]
            .map(|all| all.select(Axis(1), &trended));
        let found = median_correlation(own.view(), truth.view());
        assert!(found > least, "{found}");
    }
    let (used, rates) =
        (numbers(&results, "genes", "velocity_genes"), numbers(&results, "genes", "gamma"));
    assert!(trended.iter().all(|&gene| used[gene] == 0.0 && rates[gene].is_nan()));

    let names = &planted.dataset.rna.features;
    let asked = apply(
        &model,
        &planted.dataset,
        &format!("output_genes={},{} shards=2 shard=2", names[41], names[40]),
    );
    assert_eq!(texts(&asked, "genes", "kinetics"), ["trend", "fitted"]);
    let whole = layer(&results, "velocity").slice_move(ndarray::s![400.., 40..42]);
    let gaps = (layer(&asked, "velocity") - &whole).mapv(f32::abs);
    assert!(stats::quantile(&Vec::from_iter(gaps), 1.0) < 1e-3 * f64::from(whole.std(0.0)));
}

#[test]
fn a_wide_input_gets_layers_for_its_variable_genes_alone() {
    let results = quick_fit(&small("gene_count=150").dataset, "genes=40");
    assert_eq!(layer(&results, "Ms").ncols(), 40);
    let (names, written) =
        (texts(&results, "layers", "layer"), numbers(&results, "layers", "always_written"));
    let always = names.iter().zip(written).filter(|layer| layer.1 == 1.0).map(|layer| layer.0);
    assert_eq!(Vec::from_iter(always), ["Ms", "Mu", "velocity"]);
}
