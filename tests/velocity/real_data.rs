//! The scored data sets, with default options.

use omikin::data::Dataset;
use omikin::prep::stats;

use crate::common::{run, test_data};
use crate::support::*;

fn read(relative: &str) -> Dataset {
    run(|job| omikin::io::read_sample(job, &[test_data(relative)]))
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_pancreas_runs_from_ducts_to_hormones() {
    let mut dataset = read("velocity/pancreas.h5ad");
    let kinds = std::mem::take(&mut dataset.cell_columns).texts("cell_type").unwrap();
    let results = fit(&dataset, "").1;
    let stages = ["Ductal", "Ngn3 low EP", "Ngn3 high EP", "Pre-endocrine"];
    let stage = |kind: &String| stages.iter().position(|own| own == kind).unwrap_or(4) as f64;
    let order = stats::spearman(&times(&results), &kinds.iter().map(stage).collect::<Vec<_>>());
    assert!(order >= 0.9, "{order}");
    assert_ne!(summary(&results, "direction_verdict"), "none");
    // More flows across each known boundary than flows back.
    let transitions = results.sparse("graphs/transitions").unwrap();
    let flow = |from: &str, to: &str| {
        transitions
            .triplets()
            .filter(|edge| kinds[edge.0] == from && kinds[edge.1] == to)
            .map(|edge| edge.2)
            .sum::<f32>()
    };
    let fates = ["Alpha", "Beta", "Delta", "Epsilon"].map(|fate| (stages[3], fate));
    for (from, to) in stages.windows(2).map(|pair| (pair[0], pair[1])).chain(fates) {
        assert!(flow(from, to) > flow(to, from), "{from} to {to}");
    }
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_branching_multiome_gives_back_its_velocity() {
    let dataset = read("simulated/branching.h5mu");
    let truth = read("simulated/branching.truth.h5ad");
    let results = fit(&dataset, "").1;
    assert!(
        stats::spearman(&times(&results), &truth.cell_columns.numbers("time").unwrap()) >= 0.97
    );
    assert!(numbers(&results, "summary", "velocity_genes")[0] >= 200.0);
    let cosine = velocity_cosine(
        &results,
        truth.rna.layers["velocity"].select_columns(&positions(&results)).to_dense().view(),
    );
    assert!(cosine >= 0.7, "{cosine}");
}
