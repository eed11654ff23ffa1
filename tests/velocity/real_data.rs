//! The scored data sets, with default options.

use omikin::data::Dataset;
use omikin::prep::stats;

use crate::common::{run, test_data};
use crate::resting::{assert_nothing_moves, deal, moving};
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
    let (states, fate) =
        (texts(&results, "cells", "terminal_state"), texts(&results, "cells", "fate"));
    assert_eq!(
        texts(&results, "states", "kind").iter().filter(|kind| *kind == "terminal").count(),
        4
    );
    for (_, mature) in fates {
        let own = || (0..kinds.len()).filter(|&cell| kinds[cell] == mature);
        let state = own().map(|cell| &states[cell]).find(|state| !state.is_empty()).unwrap();
        let right = own().filter(|&cell| fate[cell] == *state).count();
        assert!(100 * right >= 85 * own().count(), "{mature}: {right} of {}", own().count());
    }
    let genes = texts(&results, "genes", "gene");
    assert!(
        ["Neurog3", "Fev", "Mafb", "Ins1"].iter().all(|gene| genes.iter().any(|own| own == gene))
    );
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn adult_neurons_and_a_pancreas_dealt_at_random_go_nowhere() {
    assert_nothing_moves(&quick_fit(&read("velocity/null_cortex_gabaergic.h5ad"), ""));
    let mut dealt = read("velocity/pancreas.h5ad");
    deal(&mut dealt);
    assert_nothing_moves(&quick_fit(&dealt, ""));
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn cultured_cells_cycle() {
    let results = quick_fit(&read("velocity/u2os_cycle.h5ad"), "");
    assert_eq!(texts(&results, "origins", "cycle"), ["true"]);
    assert!(moving(&results).iter().filter(|&&moves| moves).count() > 200);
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
