//! Layers of one object on different scales, and layers that disagree with each other.

use std::sync::{Arc, LazyLock};

use omikin::data::{Csr, Dataset};
use omikin::prep::scale::{self, NoSplicing, Scale};

use crate::common::{run, simulation};
use crate::support::*;

static RAW: LazyLock<Dataset> =
    LazyLock::new(|| simulation("cell_count=200 gene_count=60").dataset);

type Change = fn(&Csr) -> Csr;

fn per_cell(counts: &Csr, total: f64, transform: fn(f64) -> f64) -> Csr {
    let sums = counts.row_sums();
    counts.map(|cell, _, count| transform(f64::from(count) * total / sums[cell]) as f32)
}

const NORMALIZED: Change = |counts| per_cell(counts, 317.0, |x| x);
const SEURAT: Change = |counts| per_cell(counts, 1e4, f64::ln_1p);
const SCRAN: Change = |counts| per_cell(counts, 250.0, |x| (1.0 + x).log2());
const LOG1P: Change = |counts| counts.map(|_, _, count| count.ln_1p());
const CENTRED: Change = |counts| counts.map(|_, _, count| count.ln_1p() - 1.0);

fn changed(changes: &[(&str, Change)]) -> Dataset {
    let mut dataset = RAW.clone();
    for (name, change) in changes {
        dataset.rna.layers.insert((*name).into(), Arc::new(change(rna(&RAW, name))));
    }
    dataset
}

/// Total, spliced and unspliced.
fn as_read(dataset: &Dataset, scale: Scale) -> [Arc<Csr>; 3] {
    let (spliced, unspliced) = run(|_| scale::splicing(dataset, scale));
    [run(|_| scale::expression(dataset, scale)), spliced, unspliced]
}

#[test]
fn counts_are_recovered_from_any_mixture_of_scales() {
    let mixtures: [&[(&str, Change)]; 6] = [
        &[("X", SEURAT)],
        &[("X", SCRAN)],
        &[("X", LOG1P)],
        &[("X", CENTRED)],
        &[("X", SEURAT), ("spliced", NORMALIZED), ("unspliced", NORMALIZED)],
        &[("spliced", SEURAT), ("unspliced", SCRAN)],
    ];
    let expected = as_read(&RAW, Scale::Counts);
    for (case, changes) in mixtures.iter().enumerate() {
        assert!(as_read(&changed(changes), Scale::Counts) == expected, "case {case}");
    }
}

#[test]
fn a_declared_log_leaves_raw_layers_unlogged_and_evens_their_depth() {
    let [total, spliced, unspliced] = as_read(&changed(&[("X", SEURAT)]), Scale::Log);
    assert!(total.row_sums().iter().all(|sum| (sum - 1e4).abs() < 1.0));
    let spread = |matrix: &Csr| omikin::prep::stats::sd(&matrix.row_sums());
    assert!(spread(&spliced.add(&unspliced)) < 0.5 * spread(rna(&RAW, "X")));
    let factor = |layer: &Csr, name| layer.row_sums()[7] / rna(&RAW, name).row_sums()[7];
    assert!((factor(&spliced, "spliced") / factor(&unspliced, "unspliced") - 1.0).abs() < 1e-5);
}

#[test]
fn a_scale_that_no_layer_has_is_refused() {
    let message = |dataset, scale| scale::expression(dataset, scale).unwrap_err().to_string();
    let rounded: Change = |counts| SEURAT(counts).map(|_, _, x| (1e3 * x).round() / 1e3);
    let logged =
        [SEURAT, rounded].map(|it| changed(&[("X", it), ("spliced", it), ("unspliced", it)]));
    for dataset in &logged {
        assert_mentions(&message(dataset, Scale::Counts), &["looks logged", "`scale`"]);
    }
    let few: Change = |counts| counts.map(|_, _, count| count.min(9.0));
    let shallow = changed(&[("X", few), ("spliced", few), ("unspliced", few)]);
    assert_mentions(&message(&shallow, Scale::Log), &["holds counts"]);
}

#[test]
fn logged_peaks_give_their_counts() {
    let mut dataset = RAW.clone();
    dataset.atac.layers.insert("X".into(), Arc::new(SEURAT(peaks(&RAW))));
    assert!(*run(|_| scale::peak_counts(&dataset)) == *peaks(&RAW));
}

#[test]
fn unusable_splicing_says_why() {
    let trace: Change = |counts| counts.map(|cell, gene, _| f32::from((cell + gene) % 97 == 0));
    let cause = |changes: &[(&str, Change)]| {
        run(|_| scale::splicing_if_usable(&changed(changes), Scale::Counts)).err()
    };
    assert_eq!(cause(&[]), None);
    for main in [Csr::clone as Change, SEURAT] {
        let found = cause(&[("X", main), ("spliced", trace), ("unspliced", trace)]);
        assert!(matches!(found, Some(NoSplicing::NearlyEmpty { share }) if share < 0.02));
    }
    assert!(matches!(cause(&[("unspliced", trace)]), Some(NoSplicing::FewUnspliced { .. })));
    assert_eq!(cause(&[("spliced", trace)]), Some(NoSplicing::NoSpliced));
    let other_cells: Change =
        |counts| counts.select_rows(&Vec::from_iter((0..200).map(|at| (at + 7) % 200)));
    let other_genes: Change =
        |counts| counts.select_columns(&Vec::from_iter((0..60).map(|at| (at + 7) % 60)));
    for (moved, axis) in [(other_cells, "cells"), (other_genes, "genes")] {
        let found = cause(&[("spliced", moved), ("unspliced", moved)]);
        assert_eq!(found, Some(NoSplicing::Misaligned(axis)));
    }
}
