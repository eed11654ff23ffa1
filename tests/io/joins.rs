//! Files joined by barcode, and samples joined by gene and peak.

use omikin::data::{Dataset, Omic, Result};
use omikin::io::{self, barcodes::Side};

use crate::common::{attempt, refusal, run};
use crate::support::*;

#[test]
fn a_multiome_and_its_loom_join_in_either_order() {
    let paths = [fixture("multiome.h5"), fixture("velocyto.loom")];
    let (joined, warnings) = warnings_of(|job| io::read_sample(job, &paths));
    assert_eq!(joined.cells, barcodes(1..12));
    // The loom's genes are in reverse order, so only their IDs tell the two 7SK apart.
    for (layer, formula) in [("X", TOTAL), ("spliced", SPLICED), ("unspliced", UNSPLICED)] {
        assert_eq!(rna(&joined, layer), &table(1..12, 6, formula), "{layer}");
    }
    assert_eq!(peaks(&joined), &table(1..12, 4, FRAGMENTS));
    assert_eq!(joined.rna.columns.numbers("tss").unwrap()[..2], [100.0, 1399.0]);
    assert_mentions(&warnings, &["11 cells match", "1 are only in", &bases(0)]);
    assert_eq!(run(|job| io::read_sample(job, &[paths[1].clone(), paths[0].clone()])), joined);
}

/// Pairs names in which `#n` stands for the bases of cell n.
fn pair(left: &str, right: &str) -> Result<Vec<Option<usize>>> {
    let spell = |name: &str| {
        (0..4).fold(name.to_owned(), |name, cell| name.replace(&format!("#{cell}"), &bases(cell)))
    };
    let [left, right] = [left, right].map(|names| names.split(' ').map(spell).collect::<Vec<_>>());
    attempt(|job| io::barcodes::pair(job, Side::new("RNA", &left), Side::new("ATAC", &right)))
}

#[test]
fn barcodes_match_on_sample_and_bases() {
    for (left, right) in [
        ("#0-1 #1-1", "run:#1x run:#0x"),
        ("wt_#0-1 wt_#1-1", "#1 #0"),
        ("#0-1_2 #1-1_2", "#1-1 #0-1"),
        ("a_#0-1 b_#0-1", "b:#0x a:#0x"),
        ("#0-1-a #0-1-b", "b_#0-1 a_#0-1"),
        ("#0-1 #0-2", "s_#0-2 s_#0-1"),
    ] {
        assert_eq!(pair(left, right), Ok(vec![Some(1), Some(0)]), "{left} and {right}");
    }
    assert_eq!(pair("a_#0-1 b_#0-1 b_#1-1", "b:#1x b:#0x"), Ok(vec![None, Some(1), Some(0)]));
}

#[test]
fn colliding_or_foreign_barcodes_are_refused_with_examples() {
    let message = |left, right| pair(left, right).unwrap_err().to_string();
    assert_mentions(&message("a_#0-1 b_#0-1", "#0 #1"), &["collide", "a_AAAC", "b_AAAC"]);
    assert_mentions(
        &message("#0-1 #1-1", "#2-1 #3-1"),
        &["different cells", &bases(0), &bases(2), "gex_barcode"],
    );
    assert_mentions(&message("a_#0 b_#1", "c:#0x d:#1x"), &["different cells"]);
}

fn sample(genes: &[&str], peak_names: &[&str]) -> Dataset {
    let mut dataset = Dataset::new(barcodes(0..3)).unwrap();
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    dataset.set_features(Omic::Rna, owned(genes)).unwrap();
    dataset
        .set_layer(Omic::Rna, "X", table(0..3, genes.len(), |_, gene| genes[gene].len()))
        .unwrap();
    if !peak_names.is_empty() {
        dataset.set_features(Omic::Atac, owned(peak_names)).unwrap();
        dataset
            .set_layer(Omic::Atac, "X", table(0..3, peak_names.len(), |_, peak| peak + 1))
            .unwrap();
    }
    dataset
}

fn join(samples: &[(&str, &Dataset)]) -> Result<Dataset> {
    let named: Vec<_> = samples.iter().map(|&(name, dataset)| (name.to_owned(), dataset)).collect();
    attempt(|job| io::join_samples(job, &named))
}

#[test]
fn samples_share_genes_and_merge_overlapping_peaks() {
    let first = sample(&["a", "bb", "ccc"], &["chr1:100-200", "chr1:250-300", "chr2:100-200"]);
    let second = sample(&["ccc", "dddd", "a"], &["1-150-260", "1-300-400"]);
    let joined =
        join(&[("x", &first), ("y", &second), ("z", &sample(&["ccc", "a"], &[]))]).unwrap();
    assert_eq!(joined.rna.features, ["a", "ccc"]);
    assert_eq!(rna(&joined, "X"), &table(0..9, 2, |_, gene| [1, 3][gene]));
    assert_eq!(joined.atac.features, ["chr1:100-300", "chr1:300-400", "chr2:100-200"]);
    assert_eq!(
        peaks(&joined),
        &table(0..9, 3, |cell, peak| [[3, 0, 3], [1, 2, 0], [0; 3]][cell / 3][peak])
    );
    assert_eq!(joined.cells[3], format!("y_{}-1", bases(0)));
    assert_eq!(joined.cell_columns.texts("sample").unwrap().concat(), "xxxyyyzzz");
}

#[test]
fn samples_keep_their_columns_with_gaps_where_one_lacks_them() {
    let (mut first, mut second) = (sample(&["a"], &[]), sample(&["a"], &[]));
    first.set_cell_column("day", vec![1_i64, 2, 3].into()).unwrap();
    first.set_cell_column("sample", vec!["old"; 3].into()).unwrap();
    second.set_cell_column("kind", vec!["p", "q", "r"].into()).unwrap();
    second.root = Some(1);
    let joined = join(&[("x", &first), ("y", &second)]).unwrap();
    assert_eq!(joined.cell_columns.texts("day").unwrap(), ["1", "2", "3", "", "", ""]);
    assert_eq!(joined.cell_columns.texts("kind").unwrap(), ["", "", "", "p", "q", "r"]);
    assert_eq!(joined.cell_columns.texts("original_sample").unwrap()[0], "old");
    assert_eq!(joined.root, Some(4));
    assert!(!joined.has_atac());
}

#[test]
fn samples_that_cannot_join_say_why() {
    let (first, second) = (sample(&["Sox2"], &[]), sample(&["ENSG01"], &[]));
    let message = |samples: &[(&str, &Dataset)]| join(samples).unwrap_err().to_string();
    assert_mentions(&message(&[("x", &first), ("y", &second)]), &["Sox2", "ENSG01"]);
    assert_mentions(&message(&[("x", &first), ("x", &first)]), &["name of its own"]);
    assert_mentions(&message(&[]), &["no sample"]);
    assert_mentions(&refusal(|job| io::read_sample(job, &[])), &["no input"]);
}

#[test]
fn a_cell_table_tells_samples_apart_by_its_sample_column() {
    let one = sample(&["a"], &[]);
    let joined = join(&[("x", &one), ("y", &one)]).unwrap();
    let rows = lines(
        (0..6).rev().map(|row| format!("{}-1,{},{row}", bases(row % 3), ["x", "y"][row / 3])),
    );
    let with_table = attached(joined, "cell_table", format!("barcode,sample,row\n{rows}")).unwrap();
    assert_eq!(with_table.cell_columns.texts("row").unwrap().concat(), "012345");
}
