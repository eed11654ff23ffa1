//! Planted edges are found, with their signs and lags.

use omikin::data::Results;

use crate::common::simulation;
use crate::planted::{ALONG_CHAIN, Formula, auprc, chain, fit, numbers, place, texts, two_edges};

fn edge(results: &Results, regulator: &str, target: &str, column: &str) -> f64 {
    numbers(results, "edges", column)[place(results, regulator, target)]
}

#[test]
fn each_penalty_finds_signs_and_lags() {
    let dataset = two_edges(800, 0);
    for penalty in ["hierarchical", "lag_selection", "group"] {
        for layers in [0, 1] {
            let settings = format!("{ALONG_CHAIN} lag_penalty={penalty} hidden_layers={layers}");
            let (_, results) = fit(&dataset, &settings);
            assert!(
                place(&results, "G0", "G12") < 2 && place(&results, "G1", "G13") < 2,
                "{settings}"
            );
            let read =
                |column| [edge(&results, "G0", "G12", column), edge(&results, "G1", "G13", column)];
            assert_eq!((read("sign"), read("stability")), ([1.0, -1.0], [1.0, 1.0]), "{settings}");
            let [near, far] = read("lag");
            assert!(
                (near - 1.0).abs() < 0.4 && (far - 3.0).abs() < 0.4,
                "{settings}: {near} {far}"
            );
        }
    }
}

#[test]
fn a_prompt_regulator_is_faster_than_a_slow_one() {
    let (_, results) = fit(&chain(800, 1, &[|x| x(0, 1), |x| x(1, 5)]), ALONG_CHAIN);
    assert!(edge(&results, "G0", "G12", "speed") > edge(&results, "G1", "G13", "speed") + 0.05);
    let speeds = numbers(&results, "regulators", "speed");
    assert!(speeds[0] > speeds[1] + 0.05);
}

/// In each target, no regulator alone correlates with the response.
#[test]
fn networks_find_what_no_linear_model_can_see() {
    let formulas: [Formula; 3] =
        [|x| x(0, 1) * x(1, 1), |x| (x(2, 1) * x(3, 2)).signum(), |x| 1.5 * x(4, 1).abs()];
    let planted = [("G0", "G12"), ("G1", "G12"), ("G2", "G13"), ("G3", "G13"), ("G4", "G14")];
    let dataset = chain(1500, 2, &formulas);
    // With four slots for twelve regulators, only the screen can bring the right ones in.
    for layers in [1, 2, 3] {
        let (_, results) =
            fit(&dataset, &format!("{ALONG_CHAIN} active_regulators=4 hidden_layers={layers}"));
        let places = planted.map(|(regulator, target)| place(&results, regulator, target));
        assert!(places.iter().all(|&at| at < planted.len()), "{layers} layers: {places:?}");
        assert!(numbers(&results, "edges", "stability")[..5].iter().all(|&share| share > 0.9));
        let [linear, bent] =
            ["linear_r2", "network_r2"].map(|r2| numbers(&results, "targets", r2)[12..].to_vec());
        assert!(
            linear.iter().all(|&r2| r2 < 0.05) && bent.iter().all(|&r2| r2 > 0.2),
            "{linear:?} {bent:?}"
        );
        assert!(texts(&results, "targets", "interactions")[12].starts_with("G1 × G0"));
    }
    let (_, results) = fit(&dataset, &format!("{ALONG_CHAIN} hidden_layers=0"));
    let found = planted.iter().filter(|(regulator, target)| place(&results, regulator, target) < 5);
    assert!(found.count() <= 2);
}

#[test]
fn noise_gets_low_scores_and_no_stable_edge() {
    let (_, results) = fit(&two_edges(1500, 3), ALONG_CHAIN);
    let (scores, stability) =
        (numbers(&results, "edges", "score"), numbers(&results, "edges", "stability"));
    assert!(scores[2] < 0.2 * scores[1], "{:?}", &scores[..4]);
    assert!(stability[2..].iter().all(|&share| share < 0.75));
    assert_eq!(numbers(&results, "summary", "stable_edges"), [2.0]);
}

#[test]
fn either_response_finds_the_network_and_one_cell_changes_little() {
    let simulated = simulation("cell_count=1000 gene_count=70 regulator_count=12");
    let truth = simulated.truth.table("edges").unwrap();
    let (_, nascent) = fit(&simulated.dataset, "hidden_layers=0");
    let (_, expression) = fit(&simulated.dataset, "hidden_layers=0 response=expression");
    assert_eq!(texts(&nascent, "summary", "response"), ["nascent and spliced"]);
    let accuracies = [&nascent, &expression].map(|r| auprc(r.table("edges").unwrap(), truth));
    assert!(accuracies.iter().all(|&own| own > 0.6), "{accuracies:?}");

    let fewer = simulated.dataset.select_cells(&(1..1000).collect::<Vec<_>>());
    let (_, again) = fit(&fewer, "hidden_layers=0");
    let best = nascent.table("edges").unwrap().select(&(0..60).collect::<Vec<_>>());
    assert!(auprc(again.table("edges").unwrap(), &best) > 0.95);
}
