//! Degenerate datasets.

use ndarray::s;
use omikin::data::options::Scope;
use omikin::data::{Csr, Dataset, Entry, Omic, Results};
use omikin::operations::METHODS;

use crate::common::{assert_same_bits, attempt};
use crate::{CELLS, GENES, PLANTED, baseline, fit, fitted, headline, refused, with_layers};

/// Whether some table gives a reason in the row of `name`.
fn has_reason(results: &Results, name: &str) -> bool {
    results.iter().any(|(_, entry)| {
        let Entry::Table(table) = entry else { return false };
        let Some(reasons) = table.get("reason").or(table.get("status")) else { return false };
        let mut rows = table.iter().next().unwrap().1.texts().into_iter().zip(reasons.texts());
        rows.any(|(own, reason)| own == name && !["", "ok"].contains(&reason.as_str()))
    })
}

#[test]
fn empty_cells_and_flat_genes_are_set_aside_with_a_reason() {
    let dataset = with_layers(Omic::Rna, |name, counts| {
        counts.column_mut(20).fill(0.0);
        counts.column_mut(21).fill(3.0);
        if name == "unspliced" {
            counts.column_mut(22).fill(0.0);
        }
        counts.row_mut(4).fill(0.0);
    });
    for method in METHODS {
        let targets =
            if method == Scope::Predict { "targets=Gene21,Gene22,Gene23,Gene24" } else { "" };
        let results = fitted(method, &dataset, targets);
        for name in ["cell5", "Gene21", "Gene22"] {
            assert!(has_reason(&results, name), "{method:?} gives no reason for {name}");
        }
    }
}

#[test]
fn a_gene_without_peaks_does_not_stop_the_run() {
    let mut dataset = PLANTED.clone();
    dataset.atac = dataset.atac.select_features(&(8..8 * GENES).collect::<Vec<_>>());
    fitted(Scope::Velocity, &dataset, "");
    assert!(has_reason(&fitted(Scope::Predict, &dataset, "targets=Tf1,Tf2"), "Tf1"));
}

#[test]
fn nothing_left_to_fit_is_an_error() {
    let zeros = with_layers(Omic::Rna, |_, counts| counts.fill(0.0));
    let flat = with_layers(Omic::Rna, |name, counts| counts.fill(name.len() as f32));
    for method in METHODS {
        for dataset in [&zeros, &flat, &PLANTED.select_cells(&[0, 1])] {
            assert!(!refused(method, dataset, "").is_empty());
        }
    }
}

#[test]
fn identical_cells_tie_the_same_way_each_time() {
    let dataset = with_layers(Omic::Rna, |_, counts| {
        let first = counts.row(0).to_owned();
        counts.slice_mut(s![..80, ..]).assign(&first);
    });
    for method in METHODS {
        assert_same_bits(&fitted(method, &dataset, ""), &fitted(method, &dataset, ""));
    }
}

#[test]
fn a_disconnected_graph_works_and_its_components_are_reported() {
    let islands = with_layers(Omic::Rna, |_, counts| {
        counts.slice_mut(s![..CELLS / 2, ..;2]).fill(0.0);
        counts.slice_mut(s![CELLS / 2.., 1..;2]).fill(0.0);
        counts.slice_mut(s![..CELLS / 2, 1..;2]).mapv_inplace(|count| count + 30.0);
        counts.slice_mut(s![CELLS / 2.., ..;2]).mapv_inplace(|count| count + 30.0);
    });
    fitted(Scope::Predict, &islands, "");
    let count = |method, column| {
        fitted(method, &islands, "").table("summary").unwrap().numbers(column).unwrap()[0]
    };
    assert_eq!(count(Scope::Network, "components"), 2.0);
    // The order also parts groups that are only thinly joined.
    assert!(count(Scope::Velocity, "islands") >= 2.0);
}

#[test]
fn fifty_cells_work() {
    let few = PLANTED.select_cells(&(0..50).collect::<Vec<_>>());
    for method in METHODS {
        fitted(method, &few, "");
    }
}

#[test]
fn one_gene_has_a_velocity_and_chromatin_but_no_network() {
    let dataset = Dataset { rna: PLANTED.rna.select_features(&[1]), ..PLANTED.clone() };
    fitted(Scope::Velocity, &dataset, "");
    fitted(Scope::Predict, &dataset, "");
    assert!(refused(Scope::Network, &dataset, "").contains("no pair to test"));
}

#[test]
fn a_batch_with_one_level_is_no_batch() {
    let results = fitted(Scope::Velocity, &PLANTED, "batch=sample");
    crate::assert_as_baseline(Scope::Velocity, &results);
}

#[test]
fn the_callers_graph_is_used_even_with_uneven_degrees() {
    let mut dataset = PLANTED.clone();
    let row = |cell: usize| (1..=cell % 12).map(move |step| (((cell + step) % CELLS) as u32, 1.0));
    dataset.set_graph("own", Csr::from_rows(CELLS, (0..CELLS).map(row))).unwrap();
    for method in [Scope::Velocity, Scope::Network] {
        let results = fitted(method, &dataset, "neighbour_graph=own");
        assert_ne!(headline(method, &results), headline(method, &baseline(method).1));
        let absent = attempt(|job| fit(job, method, &dataset, "neighbour_graph=other"));
        assert!(absent.is_err_and(|error| error.to_string().contains("\"own\"")));
    }
}
