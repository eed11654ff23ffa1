//! The tables, the exports and the evaluation.

use approx::assert_abs_diff_eq;
use omikin::data::Table;
use omikin::network::{self, Accuracy};
use quick_xml::events::Event;

use crate::common::{options, refusal, run};
use crate::planted::{ALONG_CHAIN, auprc, fit, numbers, pairs, texts, two_edges};

const LINEAR: &str = "scale=normalized transition_graph=chain hidden_layers=0";

#[test]
fn edges_hold_every_pair_of_distinct_genes_best_first() {
    let (_, results) = fit(&two_edges(300, 0), &format!("{LINEAR} max_fdr=1"));
    let edges = results.table("edges").unwrap();
    let columns: Vec<&str> = edges.iter().map(|column| column.0).take(6).collect();
    assert_eq!(columns, ["regulator", "target", "score", "sign", "lag", "speed"]);
    assert_eq!(edges.nrows(), 12 * 13);
    assert!(pairs(edges).iter().all(|pair| pair.0 != pair.1));
    assert!(numbers(&results, "edges", "score").is_sorted_by(|a, b| a >= b));
    assert_eq!(texts(&results, "scenic", "TF")[..2], texts(&results, "edges", "regulator")[..2]);
}

#[test]
fn lists_choose_regulators_and_targets_in_any_case() {
    let (_, results) =
        fit(&two_edges(300, 0), &format!("{LINEAR} regulators=g0,G5,Absent targets=G12,G5"));
    assert_eq!(results.table("edges").unwrap().nrows(), 3);
    assert_eq!(pairs(results.table("edges").unwrap())[0], ("G0".into(), "G12".into()));
    assert_eq!(texts(&results, "genes_set_aside", "gene"), ["Absent"]);
}

#[test]
fn graphml_is_well_formed_and_names_stay_text() {
    let (mut dataset, odd) = (two_edges(300, 0), "<b>&\"x\"");
    dataset.rna.features[0] = odd.into();
    dataset.rna.features[13] = "G12".into();
    let (_, results) = fit(&dataset, &format!("{LINEAR} exported_edges=2 max_fdr=1"));
    let mut reader = quick_xml::Reader::from_str(results.text("graphml").unwrap());
    let events =
        std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|e| *e != Event::Eof));
    let starts: Vec<_> =
        events.filter_map(|e| if let Event::Start(tag) = e { Some(tag) } else { None }).collect();
    let count = |name: &str| starts.iter().filter(|tag| tag.name().as_ref() == name).count();
    assert_eq!([count("node"), count("edge"), count("b")], [4, 2, 0]);
    assert!(quick_xml::escape::unescape(results.text("graphml").unwrap()).unwrap().contains(odd));
}

#[test]
fn accuracy_matches_a_worked_example_with_a_tie() {
    let ranked = [(0.9, true), (0.8, false), (0.5, true), (0.5, false), (0.2, true), (0.1, false)];
    let accuracy = Accuracy::of(&ranked);
    assert_abs_diff_eq!(accuracy.auprc, (1.0 + 2.0 / 4.0 + 3.0 / 5.0) / 3.0, epsilon = 1e-12);
    assert_abs_diff_eq!(accuracy.auroc, (3.0 + 1.5 + 1.0) / 9.0, epsilon = 1e-12);
    assert_abs_diff_eq!(accuracy.early_precision, 1.5 / 3.0, epsilon = 1e-12);
}

#[test]
fn a_reference_is_scored_by_the_fit_and_afterwards() {
    let reference =
        |from: Vec<&str>, to: Vec<&str>| Table::new().with("regulator", from).with("target", to);
    let mut dataset = two_edges(300, 0);
    let known = reference(vec!["G0", "G1", "G1"], vec!["G12", "G13", "G7"]);
    let typed =
        reference(vec!["g0", "G1", "G1", "G1", "Other"], vec!["G12", "G13", "G7", "G1", "G2"]);
    dataset.tables.insert("reference".into(), typed);
    let (model, results) = fit(&dataset, LINEAR);
    let expected = auprc(results.table("edges").unwrap(), &known);
    assert_abs_diff_eq!(numbers(&results, "evaluation", "auprc")[0], expected, epsilon = 1e-3);
    assert_eq!(numbers(&results, "evaluation", "pairs"), [156.0, 26.0]);
    assert_eq!(numbers(&results, "evaluation", "untested_reference_edges"), [2.0, 2.0]);
    let later = run(|job| network::evaluate(job, &model, &dataset, &options("")));
    assert_eq!(later.table("evaluation").unwrap(), results.table("evaluation").unwrap());

    dataset.tables.insert("reference".into(), reference(vec!["Sox2"], vec!["Nanog"]));
    let message = refusal(|job| network::fit(job, &dataset, &options(ALONG_CHAIN)));
    assert!(message.contains("\"Sox2\"") && message.contains("\"G0\""), "{message}");
}
