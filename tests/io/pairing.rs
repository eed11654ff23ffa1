//! Two tools' spellings of one cell or gene meet, and two different ones do not.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use omikin::data::{Dataset, Omic, Result, Results};
use omikin::io;

use crate::common::{attempt, run, simulation};
use crate::support::*;

static CELLS: LazyLock<Dataset> = LazyLock::new(|| {
    let all = simulation("cell_count=300 gene_count=80").dataset;
    let rna = omikin::data::Modality { columns: Default::default(), ..all.rna };
    Dataset { rna, ..Dataset::new(all.cells).unwrap() }
});

fn barcode(number: usize) -> String {
    (0..10).map(|digit| ['A', 'C', 'G', 'T'][number >> (2 * digit) & 3]).collect()
}

/// Some cells under new names, with either `X` or the layers of a loom.
fn part(cells: Range<usize>, is_loom: bool, name: impl Fn(usize) -> String) -> Dataset {
    let mut dataset = CELLS.select_cells(&Vec::from_iter(cells.clone()));
    dataset.cells = cells.map(name).collect();
    dataset.rna.layers.retain(|layer, _| (layer == "X") != is_loom);
    dataset
}

fn joined(first: &Dataset, second: &Dataset) -> Result<(Dataset, String)> {
    let scratch = Scratch::new();
    let paths = ["a.h5ad", "b.h5ad"].map(|name| scratch.path(name));
    for (dataset, path) in [first, second].into_iter().zip(&paths) {
        run(|job| io::write_dataset(job, dataset, &Results::new(), path));
    }
    attempt(|job| io::read_sample(job, &paths))?;
    Ok(warnings_of(|job| io::read_sample(job, &paths)))
}

#[track_caller]
fn assert_own_counts(dataset: &Dataset, cells: usize) {
    assert_eq!(dataset.cells.len(), cells);
    assert!(rna(dataset, "spliced").add(rna(dataset, "unspliced")) == *rna(dataset, "X"));
}

/// Two samples of 150 cells that share `shared` barcodes, of cells that the first then lost.
fn of_two_samples(cell: usize, shared: usize) -> (usize, String) {
    (cell / 150, barcode(if cell < 150 + shared { cell % 150 } else { cell }))
}

#[test]
fn a_barcode_of_two_samples_takes_its_own_samples_counts() {
    let spellings: [fn(usize, &str) -> String; 3] = [
        |sample, bases| format!("{bases}-1_{}", sample + 1),
        |sample, bases| format!("{bases}-{}", sample + 1),
        |sample, bases| format!("day{sample}_{bases}-1"),
    ];
    for (spell, shared) in spellings.into_iter().flat_map(|it| [(it, 6), (it, 40)]) {
        let name = |cell| of_two_samples(cell, shared);
        let merged = part(shared..300, false, |cell| spell(name(cell).0, &name(cell).1));
        let loom = |cells| {
            part(cells, true, |cell| format!("{}:{}x", ["ctrl", "drug"][cell / 150], name(cell).1))
        };
        for (cells, expected) in [(0..150, 150 - shared), (150..300, 150), (0..300, 300 - shared)] {
            assert_own_counts(&joined(&merged, &loom(cells)).unwrap().0, expected);
        }
        let as_tenx = part(150..300, true, |cell| name(cell).1 + "-1");
        assert_own_counts(&joined(&merged, &as_tenx).unwrap().0, 150);
    }
}

#[test]
fn where_names_cannot_tell_the_samples_apart_the_counts_do() {
    let name = |cell| of_two_samples(cell, 6).1;
    let merged = part(6..300, false, name);
    let [first, second] =
        [0..150, 150..300].map(|cells| joined(&merged, &part(cells, true, name)).unwrap().0);
    let samples = [("a".to_owned(), &first), ("b".to_owned(), &second)];
    let (all, warnings) = warnings_of(|job| io::join_samples(job, &samples));
    assert_own_counts(&all, 294);
    assert_mentions(&warnings, &["6 cells are left out of sample \"a\""]);
}

#[test]
fn two_plates_with_the_same_barcodes_are_refused() {
    let well = |cell| barcode(cell % 150);
    let outcome = joined(&part(0..150, false, well), &part(150..300, true, well));
    assert_mentions(&outcome.unwrap_err().to_string(), &["share barcodes but not cells"]);
}

/// Joins files whose first genes have these names, each with any ID after a colon. The loom has its
/// genes in reverse order. Gives which of those genes got their own counts, and the warnings.
fn genes_that_meet(own: &str, loom: &str) -> (Vec<Option<bool>>, String) {
    let named = |names: &str, is_loom| {
        let mut dataset = part(0..300, is_loom, barcode);
        let mut ids = Vec::from_iter((0..80).map(|gene| format!("ENSG{gene}")));
        for (gene, name) in names.split(' ').enumerate() {
            let (symbol, id) = name.split_once(':').unwrap_or((name, ""));
            (dataset.rna.features[gene], ids[gene]) = (symbol.into(), id.into());
        }
        if names.contains(':') {
            dataset.set_feature_column(Omic::Rna, "gene_ids", ids.into()).unwrap();
        }
        dataset
    };
    let mut reversed = named(loom, true);
    reversed.rna = reversed.rna.select_features(&Vec::from_iter((0..80).rev()));
    let (dataset, warnings) = joined(&named(own, false), &reversed).unwrap();
    let column =
        |dataset: &Dataset, gene| Arc::new(rna(dataset, "spliced").select_columns(&[gene]));
    let meets = |gene| {
        Some(column(&dataset, gene)).filter(|it| it.nnz() > 0).map(|it| it == column(&CELLS, gene))
    };
    ((0..own.split(' ').count()).map(meets).collect(), warnings)
}

#[test]
fn spellings_of_one_gene_meet() {
    for (own, loom) in [
        ("Metazoa-SRP mt.Co1", "Metazoa_SRP mt-Co1"),
        ("7SK 7SK-1 7SK-2 NKX2 NKX2-1", "7SK 7SK 7SK NKX2 NKX2-1"),
        ("TBCE TBCE", "TBCE TBCE.1"),
        ("Marchf1:ENSG100.2 Gfp:", "March1:ENSG100.7 Gfp:"),
    ] {
        let (meet, warnings) = genes_that_meet(own, loom);
        assert!(meet.iter().all(|&it| it == Some(true)) && warnings.is_empty(), "{own}: {meet:?}");
    }
}

#[test]
fn different_genes_do_not_meet_and_the_loss_is_a_warning() {
    for (own, loom) in [("Dl", "dl"), ("TBCE:ENSG100", "TBCE:ENSG101"), ("NKX2-1", "NKX2")] {
        let (meet, warnings) = genes_that_meet(own, loom);
        assert_eq!(meet, [None], "{own}");
        assert_mentions(&warnings, &["get no counts from it", "are left out"]);
    }
}
