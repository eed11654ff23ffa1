//! Barcodes that do not belong leave the picture of the other cells as it is without them.

use std::sync::{Arc, LazyLock};

use omikin::cells::{Cells, KEPT, Settings};
use omikin::data::{Csr, Dataset};

use crate::common::{options, run, simulation};
use crate::support::*;

const COUNT: usize = 400;
static CLEAN: LazyLock<Dataset> = LazyLock::new(|| {
    let all = simulation("cell_count=400 gene_count=80").dataset;
    Dataset { rna: all.rna, ..Dataset::new(all.cells).unwrap() }
});

/// A count of a further barcode, from its layer, its gene and the count of a cell that it copies.
type Change = fn(&str, usize, f32) -> f32;

const FOREIGN: Change = |_, gene, count| if gene % 8 == 0 { 30.0 + count } else { count.min(1.0) };

fn with_others(others: usize, change: Change) -> Dataset {
    let mut dataset = CLEAN.clone();
    dataset.cells.extend((0..others).map(|at| format!("other{at}")));
    for (name, layer) in &mut dataset.rna.layers {
        let count = |at: usize, gene| change(name, gene, layer.get(at % COUNT, gene));
        let row = |at| Vec::from_iter((0..80).map(|gene| (gene as u32, count(at, gene))));
        let more = Csr::from_rows(80, (0..others).map(row));
        Arc::make_mut(layer).append(&more);
    }
    dataset
}

fn picture(dataset: &Dataset) -> (Cells, String) {
    warnings_of(|job| Cells::new(job, dataset, &Settings::of(&options(""))?))
}

#[test]
fn what_does_not_belong_changes_nothing_for_the_rest() {
    let (clean, warnings) = picture(&CLEAN);
    assert_eq!((clean.count(), warnings.as_str()), (COUNT, ""));
    let cases: [(usize, Change, &str); 5] = [
        (1, FOREIGN, "stray cell"),
        (8, FOREIGN, "stray cell"),
        (4, |_, _, count| 100.0 * count, "stray cell"),
        (900, |_, gene, _| f32::from(gene == 3), "empty droplet"),
        (
            50,
            |layer, _, count| 3.0 * count * f32::from(layer != "unspliced"),
            "no unspliced counts",
        ),
    ];
    for (others, change, reason) in cases {
        let dataset = with_others(others, change);
        let (cells, warnings) = picture(&dataset);
        assert_eq!(cells.status, [vec![KEPT; COUNT], vec![reason; others]].concat());
        assert!(cells.genes == clean.genes && cells.points == clean.points, "{reason}");
        let counted = if others == 1 { "1 cell is".into() } else { format!("{others} cells") };
        assert_mentions(&warnings, &[&counted, "set aside"]);
        let mapped =
            run(|job| Cells::mapped(job, &dataset, &Settings::of(&options(""))?, &cells.reference));
        assert_eq!(mapped.status, cells.status);
    }
}

#[test]
fn a_rare_cell_type_of_more_than_a_handful_is_kept() {
    assert_eq!(picture(&with_others(20, FOREIGN)).0.count(), COUNT + 20);
}
