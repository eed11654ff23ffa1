//! The default options on files that omikin's own simulation did not make.

use std::collections::BTreeSet;

use omikin::data::Dataset;
use omikin::{io, predict};

use crate::common::{options, run, test_data};
use crate::support::{numbers, texts};

fn read(name: &str) -> Dataset {
    run(|job| io::read_sample(job, &[test_data(name)]))
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn variable_genes_of_the_branching_simulation_are_predicted_from_rna() {
    let dataset = read("simulated/branching.h5mu");
    let options = options(
        "variable_targets=30 random_targets=0 feature_sets=rna models=ridge,forest,mlp trees=100",
    );
    let (_, results) = run(|job| predict::fit(job, &dataset, &options));
    let medians = numbers(&results, "scores", "split=test", "median_spearman");
    assert!(medians.len() == 3 && medians.iter().all(|&median| median >= 0.85), "{medians:?}");
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_shallow_cortex_gives_test_rows_for_every_feature_set() {
    let mut dataset = read("prediction/cortex.h5mu");
    let sites = test_data("prediction/mm10_tss.bed");
    let options = options("variable_targets=8 random_targets=0 models=ridge,lasso");
    let (_, results) = run(|job| {
        io::attach(job, &mut dataset, "annotation", &sites)?;
        predict::fit(job, &dataset, &options)
    });
    let sets = BTreeSet::from_iter(texts(&results, "metrics", "split=test", "features"));
    assert_eq!(Vec::from_iter(sets), ["atac", "both", "rna"]);
    let ridge =
        numbers(&results, "scores", "split=test features=rna model=ridge", "median_spearman");
    assert!(ridge[0] > numbers(&results, "summary", "", "null_95")[0]);
}
