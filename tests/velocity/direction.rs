//! Which way time runs, on shapes that one root does not explain.

use omikin::prep::stats;

use crate::support::*;
use crate::tissue::{line, moment, pulse, tissue};

#[test]
fn the_seed_changes_neither_the_root_nor_its_support() {
    let planted = small("");
    let fits = [1, 2, 3].map(|seed| quick_fit(&planted.dataset, &format!("seed={seed}")));
    for results in &fits {
        assert!(time_agreement(&planted, results) > 0.9);
        assert_eq!(results.table("origins").unwrap(), fits[0].table("origins").unwrap());
    }
    assert_ne!(times(&fits[0]), times(&fits[1]));
}

#[test]
fn cells_and_nuclei_run_forward() {
    for unspliced in [0.1, 3.0] {
        let tissue = line(unspliced);
        let results = quick_fit(&tissue.dataset, "");
        assert!(tissue.order_of_lane(&results, 0) > 0.97);
        assert_eq!(summary(&results, "direction_verdict"), "strong");
        assert_eq!(results.table("origins").unwrap().nrows(), 1);
    }
}

#[test]
fn a_cycle_turns_one_way_all_round() {
    let round = |_, gene, time: f64| pulse((time - moment(gene) / 1.2).rem_euclid(1.0), 0.5);
    let tissue = tissue(1, 0.5, &round);
    let results = quick_fit(&tissue.dataset, "");
    assert_eq!(texts(&results, "origins", "cycle"), ["true"]);
    let cosine = tissue.cosine(&results);
    assert!(cosine > 0.7, "{cosine}");
}

#[test]
fn two_origins_may_converge() {
    let drive = |lane, gene, time| {
        f64::from(moment(gene) > 0.45 || gene % 2 == lane) * pulse(time, moment(gene))
    };
    let tissue = tissue(2, 0.5, &drive);
    let results = quick_fit(&tissue.dataset, "");
    assert_eq!(numbers(&results, "origins", "island"), [1.0, 1.0]);
    assert!((0..2).all(|lane| tissue.order_of_lane(&results, lane) > 0.9));
}

#[test]
fn a_root_in_the_middle_feeds_both_arms() {
    let drive = |lane, gene, time| {
        f64::from(moment(gene) < 0.05 || gene % 2 == lane) * pulse(time, moment(gene))
    };
    let tissue = tissue(2, 0.5, &drive);
    let results = quick_fit(&tissue.dataset, "");
    assert!((0..2).all(|lane| tissue.order_of_lane(&results, lane) > 0.9));
}

#[test]
fn each_island_gets_its_own_direction() {
    let drive = |lane, gene, time| f64::from(gene % 2 == lane) * (0.5 + pulse(time, moment(gene)));
    let tissue = tissue(2, 0.5, &drive);
    let results = quick_fit(&tissue.dataset, "");
    assert_eq!(summary(&results, "islands"), "2");
    assert!(summary(&results, "warnings").contains("2 unconnected islands"));
    assert!((0..2).all(|lane| tissue.order_of_lane(&results, lane) > 0.9));
}

#[test]
fn late_boosts_of_most_genes_do_not_reverse_time() {
    let boost = |gene: usize, time: f64| {
        0.15 + 1.5 / (1.0 + (-(time - 0.6 - moment(gene) / 4.0) * 25.0).exp())
    };
    let drive =
        |_, gene, time| if gene % 3 == 0 { pulse(time, moment(gene)) } else { boost(gene, time) };
    let tissue = tissue(1, 0.5, &drive);
    assert!(tissue.order_of_lane(&quick_fit(&tissue.dataset, ""), 0) > 0.9);
}

#[test]
fn without_a_lead_the_result_admits_it() {
    let mut tissue = line(0.5);
    // Each cell has a twin at its time, whose spliced counts are an independent draw with no lead.
    let spliced = tissue.dataset.rna.layers["spliced"].to_dense();
    edit(&mut tissue.dataset, "unspliced", |cell, gene, _| {
        if cell % 2 == 0 { spliced[[cell + 1, gene]] } else { 0.0 }
    });
    let cells: Vec<usize> = (0..spliced.nrows()).step_by(2).collect();
    let results = quick_fit(&tissue.dataset.select_cells(&cells), "");
    assert_eq!(summary(&results, "direction_verdict"), "none");
    crate::resting::assert_nothing_moves(&results);
}

#[test]
fn a_given_root_is_followed_and_a_wrong_one_is_called_out() {
    let mut tissue = line(0.5);
    let agreed = quick_fit(&tissue.dataset, "root=cell3");
    assert!(tissue.order_of_lane(&agreed, 0) > 0.97);
    assert_eq!(
        [summary(&agreed, "root"), summary(&agreed, "direction_conflict")],
        ["cell3", "false"]
    );

    tissue.dataset.root = Some(599);
    let opposed = quick_fit(&tissue.dataset, "");
    assert!(tissue.order_of_lane(&opposed, 0) < -0.97);
    assert!(numbers(&opposed, "summary", "direction_support")[0] < -3.0);
    assert!(summary(&opposed, "warnings").contains("disagrees with the given root"));
}

#[test]
fn capture_times_set_the_units_and_wrong_ones_are_called_out() {
    let mut tissue = line(0.5);
    let hours: Vec<f64> =
        tissue.times.iter().map(|time| 24.0 + 24.0 * (4.0 * time).floor()).collect();
    tissue.dataset.set_cell_column("hours", hours.clone().into()).unwrap();
    tissue
        .dataset
        .set_cell_column("left", hours.iter().map(|x| 200.0 - x).collect::<Vec<_>>().into())
        .unwrap();
    let timed = quick_fit(&tissue.dataset, "capture_time=hours");
    let errors: Vec<f64> = times(&timed)
        .iter()
        .zip(&tissue.times)
        .map(|(own, true_time)| (own - 12.0 - 96.0 * true_time).abs())
        .collect();
    assert!(stats::mean(&errors) < 4.0, "{}", stats::mean(&errors));
    let half_life = 2_f64.ln() / stats::median(&numbers(&timed, "genes", "gamma"));
    assert!((4.0..11.0).contains(&half_life), "{half_life} hours against 6.7");
    assert_eq!(summary(&timed, "direction_conflict"), "false");

    let reversed = quick_fit(&tissue.dataset, "capture_time=left");
    assert!(tissue.order_of_lane(&reversed, 0) < -0.95);
    assert!(summary(&reversed, "warnings").contains("disagrees with the given capture times"));
}
