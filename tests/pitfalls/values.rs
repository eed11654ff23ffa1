//! Values on the wrong scale, and values that are no numbers.

use omikin::data::Omic;
use omikin::data::options::Scope;
use omikin::operations::METHODS;

use crate::common::simulation;
use crate::{fitted, refused, with_layers};

#[test]
fn logged_values_are_refused_as_counts_and_work_when_declared() {
    let plain = with_layers(Omic::Rna, |_, counts| counts.mapv_inplace(f32::ln_1p));
    let normalized = with_layers(Omic::Rna, |_, counts| {
        for mut cell in counts.rows_mut() {
            let total = cell.sum();
            cell.mapv_inplace(|count| (1e4 * count / total).ln_1p());
        }
    });
    for method in METHODS {
        for logged in [&plain, &normalized] {
            assert!(refused(method, logged, "").contains("`scale`"), "{method:?}");
        }
        fitted(method, &normalized, "scale=log");
    }
}

#[test]
fn negative_values_and_counts_declared_as_logs_are_refused() {
    let centred = with_layers(Omic::Rna, |_, counts| *counts -= 1.0);
    let deep = with_layers(Omic::Rna, |_, counts| *counts *= 10.0);
    for method in METHODS {
        assert!(refused(method, &centred, "").contains("`scale`"), "{method:?}");
        assert!(refused(method, &deep, "scale=log").contains("`scale` log"), "{method:?}");
    }
}

#[test]
fn fractional_counts_work() {
    let shared_reads = with_layers(Omic::Rna, |_, counts| {
        counts
            .indexed_iter_mut()
            .for_each(|((i, j), count)| *count *= 0.6 + 0.1 * ((i + j) % 7) as f32);
    });
    for method in METHODS {
        fitted(method, &shared_reads, "");
    }
}

#[test]
fn a_value_that_is_no_number_is_reported_by_layer_cell_and_feature() {
    for (bad, shown) in [(f32::NAN, "NaN"), (f32::INFINITY, "inf")] {
        let rna = with_layers(Omic::Rna, |_, counts| counts[[6, 10]] = bad);
        for method in METHODS {
            let message = refused(method, &rna, "");
            let place = format!("holds {shown} at cell \"cell7\", gene \"Gene11\"");
            assert!(message.contains("layer") && message.contains(&place), "{message}");
        }
    }
    let atac = with_layers(Omic::Atac, |_, counts| counts[[6, 0]] = f32::NAN);
    for method in [Scope::Velocity, Scope::Predict] {
        assert!(refused(method, &atac, "").contains("\"cell7\", peak \"chr1:"), "{method:?}");
    }
}

#[test]
fn nuclei_work_and_probe_libraries_are_refused_with_their_share() {
    let nuclei = with_layers(Omic::Rna, |name, counts| {
        *counts *= if name == "unspliced" { 7.0 } else { 1.0 };
    });
    let mut probes = with_layers(Omic::Rna, |name, counts| {
        if name == "unspliced" {
            counts.slice_mut(ndarray::s![2.., ..]).fill(0.0);
        }
    });
    // Chromatin would give a direction in its place.
    probes.atac = Default::default();
    for method in [Scope::Velocity, Scope::Network] {
        fitted(method, &nuclei, "");
        let message = refused(method, &probes, "");
        assert!(
            message.contains("only 0.") && message.contains("% of the RNA is unspliced"),
            "{message}"
        );
    }
}

#[test]
fn shallow_cells_are_kept() {
    let shallow = simulation("cell_count=400 gene_count=60 gene_depth=1").dataset;
    for method in METHODS {
        let results = fitted(method, &shallow, "");
        if method == Scope::Predict {
            let splits = results.table("cells").unwrap().texts("split").unwrap();
            assert!(splits.iter().filter(|split| *split == "train").count() > 250);
        }
    }
}
