//! Cells get a direction only where the data show one, and are told how sure it is.

use ndarray::Axis;
use omikin::data::{Dataset, Results, random};
use omikin::prep::stats;
use omikin::simulate::Simulation;
use rand::RngExt;
use rand_distr::Binomial;

use crate::common::simulation;
use crate::support::*;

/// Deals each count to u or s at random, at its gene's overall share.
pub fn deal(dataset: &mut Dataset) {
    let [u, s] = ["unspliced", "spliced"].map(|name| dataset.rna.layers[name].to_dense());
    let total = &u + &s;
    let shares = u.sum_axis(Axis(0)) / total.sum_axis(Axis(0)).mapv(|sum| sum.max(1.0));
    let mut rng = random::stream(0, "dealing", 0);
    let mut dealt = total.clone();
    for ((_, gene), count) in dealt.indexed_iter_mut() {
        *count = rng.sample(Binomial::new(*count as u64, shares[gene].into()).unwrap()) as f32;
    }
    edit(dataset, "unspliced", |cell, gene, _| dealt[[cell, gene]]);
    edit(dataset, "spliced", |cell, gene, _| total[[cell, gene]] - dealt[[cell, gene]]);
}

/// Whether each cell moves, having checked that every output agrees.
pub fn moving(results: &Results) -> Vec<bool> {
    let directed = results.table("cells").unwrap().flags("directed").unwrap();
    let [time, time_sd, confidence] = ["latent_time", "latent_time_sd", "direction_confidence"]
        .map(|name| numbers(results, "cells", name));
    let named = ["fate", "terminal_state", "root_state"].map(|name| texts(results, "cells", name));
    let velocities = ["velocity", "velocity_u", "velocity_c"].into_iter();
    let offered = velocities.filter(|name| results.contains(&format!("layers/{name}")));
    let velocities = Vec::from_iter(offered.map(|name| layer(results, name)));
    let (smoothed, moves) = (layer(results, "Ms"), results.sparse("graphs/transitions").unwrap());
    let status = texts(results, "cells", "status");
    for (cell, &directed) in directed.iter().enumerate() {
        assert_eq!([time[cell].is_finite(), time_sd[cell].is_finite()], [directed; 2]);
        assert!(velocities.iter().all(|all| all.row(cell).iter().any(|&v| v != 0.0) == directed));
        assert!((0.0..=f64::from(directed)).contains(&confidence[cell]));
        assert!(directed || named.iter().all(|names| names[cell].is_empty()));
        assert!(directed || moves.entries(cell).eq([(cell, 1.0)]));
        assert_eq!(smoothed.row(cell).sum() > 0.0, status[cell] == "ok");
    }
    directed
}

pub fn assert_nothing_moves(results: &Results) {
    assert!(!moving(results).contains(&true));
    assert_eq!(results.table("states").unwrap().nrows(), 0);
    let found = ["velocity_genes", "direction_source"].map(|name| summary(results, name));
    assert_eq!(found, ["0", "none"]);
    assert!(numbers(results, "genes", "gamma").iter().all(|rate| rate.is_nan()));
    assert!(summary(results, "warnings").contains("`root` or `capture_time`"));
}

fn share(flags: impl Iterator<Item = bool>) -> f64 {
    stats::mean(&Vec::from_iter(flags.map(f64::from)))
}

#[test]
fn counts_dealt_at_random_go_nowhere_unless_a_root_is_given() {
    let mut planted = small("");
    deal(&mut planted.dataset);
    assert_nothing_moves(&quick_fit(&planted.dataset, "rna_only=true"));
    planted.dataset.root = Some(stats::order(&numbers(&planted.truth, "cells", "time"))[0]);
    let rooted = quick_fit(&planted.dataset, "rna_only=true");
    assert!(!moving(&rooted).contains(&false) && time_agreement(&planted, &rooted) > 0.9);
}

#[test]
fn types_at_rest_go_nowhere() {
    let planted = small("resting_types=4 resting_share=1");
    assert_nothing_moves(&quick_fit(&planted.dataset, ""));
}

#[test]
fn a_lineage_moves_beside_types_at_rest_and_a_saved_model_knows_which() {
    let planted = simulation("cell_count=1600 gene_count=120 resting_types=3");
    let resting = planted.truth.table("cells").unwrap().flags("resting").unwrap();
    let (model, fitted) = fit(&planted.dataset.select_cells(&Vec::from_iter(0..1100)), QUICK);
    for results in [fitted, apply(&model, &planted.dataset, "")] {
        let moving = moving(&results);
        let among = |kind| {
            share(moving.iter().zip(&resting).filter(|own| *own.1 == kind).map(|own| *own.0))
        };
        assert!(among(true) < 0.1 && among(false) > 0.8, "{} {}", among(true), among(false));
        assert!(summary(&results, "warnings").contains("of the cells show no direction"));
    }
}

#[test]
fn chromatin_alone_gives_a_direction_and_says_so() {
    for depth in [0.0, 0.005] {
        let planted =
            simulation(&format!("cell_count=1200 gene_count=200 unspliced_depth={depth}"));
        let (model, results) = fit(&planted.dataset, QUICK);
        assert_eq!(summary(&results, "direction_source"), "chromatin");
        assert!(share(moving(&results).into_iter()) > 0.8);
        assert!(time_agreement(&planted, &results) > 0.9);
        assert!(
            !results.contains("layers/Mu") && results.table("genes").unwrap().get("beta").is_none()
        );
        assert_eq!(
            layer(&apply(&model, &planted.dataset, ""), "velocity"),
            layer(&results, "velocity")
        );
    }
}

#[test]
fn a_cycle_has_a_phase_and_no_end() {
    let planted = simulation("cell_count=600 gene_count=100 topology=cycle");
    let results = quick_fit(&planted.dataset, "");
    let phases = numbers(&results, "cells", "cycle_phase").into_iter();
    let turns = phases.zip(numbers(&planted.truth, "cells", "phase"));
    let turns = Vec::from_iter(turns.map(|(own, truth)| std::f64::consts::TAU * (own - truth)));
    let [sine, cosine] = [f64::sin, f64::cos]
        .map(|part| stats::mean(&Vec::from_iter(turns.iter().copied().map(part))));
    assert!(sine.hypot(cosine) > 0.9, "{}", sine.hypot(cosine));
    assert_eq!(results.table("states").unwrap().nrows(), 0);
    let (levels, velocities) = (layer(&results, "Ms"), layer(&results, "velocity"));
    assert!(median_correlation(levels.view(), velocities.view()).abs() < 0.01);
    assert!(planted_cosine(&planted, &results) > 0.5);
}

/// The share of the cells within two SDs of their true time, once that is given the spread of the
/// latent time, which is one monotone mapping.
fn coverage(planted: &Simulation, results: &Results) -> f64 {
    let (time, sd) = (times(results), numbers(results, "cells", "latent_time_sd"));
    let pairs = stats::order(&numbers(&planted.truth, "cells", "time"))
        .into_iter()
        .zip(stats::order(&time));
    share(pairs.map(|(cell, alike)| (time[cell] - time[alike]).abs() < 2.0 * sd[cell]))
}

#[test]
fn two_sds_cover_the_true_time() {
    let covered = coverage(&MULTIOME.planted, &MULTIOME.results);
    assert!((0.9..0.995).contains(&covered), "{covered}");
}

#[test]
fn confidence_falls_with_the_unspliced_counts() {
    let [deep, shallow] = [1.0, 0.03].map(|depth| {
        let results =
            quick_fit(&small(&format!("unspliced_depth={depth}")).dataset, "rna_only=true");
        stats::mean(&numbers(&results, "cells", "direction_confidence"))
    });
    assert!(deep > shallow + 0.05, "{deep} {shallow}");
}
