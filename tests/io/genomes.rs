//! Gene positions against peaks, and peaks pooled from separate calls.

use std::borrow::Cow;

use omikin::data::{Csr, Dataset, Omic};
use omikin::prep::genome::{Genome, gene_sites, merge_pooled_peaks};

use crate::common::{run, simulation};
use crate::support::*;

#[test]
fn positions_of_another_build_are_refused() {
    let true_build = simulation("cell_count=40 gene_count=100").dataset;
    let shifted = |shift: fn(usize) -> f64| {
        let mut dataset = true_build.clone();
        let sites = dataset.rna.columns.numbers("tss").unwrap().into_iter().enumerate();
        let sites = Vec::from_iter(sites.map(|(gene, site)| site + shift(gene)));
        dataset.set_feature_column(Omic::Rna, "tss", sites.into()).unwrap();
        Genome::of(&dataset).err().map(|error| error.to_string())
    };
    // Start sites move a little between releases, and most genes of a full list are closed.
    assert_eq!(shifted(|gene| gene as f64), None);
    assert_eq!(shifted(|gene| if gene % 3 == 0 { 0.0 } else { 3e5 }), None);
    let builds: [fn(usize) -> f64; 3] = [
        |gene| 8e3 + 150.0 * gene as f64,
        |gene| if gene < 3 { 0.0 } else { 3e4 + 3e3 * gene as f64 },
        |_| 2e9,
    ];
    for shift in builds {
        assert_mentions(&shifted(shift).expect("a refusal"), &["genome build"]);
    }
}

#[test]
fn a_gene_lies_on_its_chromosome_and_not_on_a_copy() {
    let mut dataset = bare_cells();
    dataset.set_features(Omic::Rna, ["A", "B", "C", "D"].map(String::from).into()).unwrap();
    let places = [
        ("chr6_GL000250v2_alt", "A"),
        ("chr6", "A"),
        ("HG1_PATCH", "B"),
        ("KI270713.1", "B"),
        ("2", "B"),
        ("chrY", "C"),
        ("chrX", "C"),
        ("chrUn_a", "D"),
    ];
    let bed = lines(places.map(|(contig, gene)| format!("{contig}\t100\t900\t{gene}\t0\t+")));
    let sites = gene_sites(&attached(dataset, "annotation", bed).unwrap()).unwrap();
    let found = Vec::from_iter(sites.into_iter().map(|site| site.unwrap().body.chromosome));
    assert_eq!(found, ["6", "2", "X", "UN_A"]);
}

/// Three samples' calls of two sites, and a site that only the last called.
fn three_calls(count: Formula) -> Dataset {
    let names =
        "chr1:100-600 chr2:100-500 1-150-700 chr2_100_500 chr1:50-400 chr2:300-900 chr3:1-90";
    let mut dataset = Dataset::new((0..300).map(|cell| cell.to_string()).collect()).unwrap();
    dataset.set_features(Omic::Atac, names.split(' ').map(String::from).collect()).unwrap();
    dataset.set_layer(Omic::Atac, "X", table(0..300, 7, count)).unwrap();
    dataset
}

#[test]
fn peaks_of_separate_calls_are_merged_and_others_that_overlap_are_not() {
    let apart = three_calls(|cell, peak| {
        usize::from(cell / 100 == (peak / 2).min(2)) * FRAGMENTS(cell, peak % 2)
    });
    let merged = run(|job| merge_pooled_peaks(job, &apart));
    assert_eq!(merged.atac.features, ["chr1:50-700", "chr2:100-900", "chr3:1-90"]);
    let expected = |cell, peak| usize::from(peak < 2 || cell >= 200) * FRAGMENTS(cell, peak % 2);
    assert_eq!(peaks(&merged), &table(0..300, 3, expected));
    let is_called = |cell: usize, peak: usize| cell / 100 == (peak / 2).min(2);
    let mut with_gaps = apart.clone();
    let gap =
        |(cell, peak)| if is_called(cell, peak) { peaks(&apart).get(cell, peak) } else { f32::NAN };
    let dense = ndarray::Array2::from_shape_fn((300, 7), gap);
    with_gaps.set_layer(Omic::Atac, "X", Csr::from_dense(dense.view())).unwrap();
    assert!(run(|job| merge_pooled_peaks(job, &with_gaps)) == merged);
    let together = three_calls(FRAGMENTS);
    assert!(matches!(run(|job| merge_pooled_peaks(job, &together)), Cow::Borrowed(_)));
}
