//! HDF5 files as h5py and anndata wrote them.

use omikin::data::{Column, Element, Style};

use crate::support::*;

#[test]
fn an_h5ad_gives_its_layers_however_each_is_stored() {
    let dataset = read(&fixture("annotated.h5ad"));
    assert_eq!(dataset.cells, barcodes(0..12));
    assert_eq!(dataset.rna.features, GENES);
    for (layer, formula) in [("X", TOTAL), ("spliced", SPLICED), ("unspliced", UNSPLICED)] {
        assert_eq!(rna(&dataset, layer), &table(0..12, 6, formula), "{layer}");
    }
    assert_eq!(dataset.embedding("X_umap").unwrap()[[3, 1]], 7.0);
    assert_eq!(dataset.graph("connectivities").unwrap().get(4, 5), 1.0);
    assert_eq!(dataset.root, Some(5));
}

#[test]
fn an_h5ad_gives_its_categories_and_missing_values() {
    let dataset = read(&fixture("annotated.h5ad"));
    let cells = &dataset.cell_columns;
    assert_eq!(cells.texts("stage").unwrap()[..3], ["late", "early", ""]);
    let levels = Column::from(vec!["late", "unseen", "early"]).into();
    assert_eq!(cells.style("stage"), Some(&Style::Categorical { levels, ordered: true }));
    assert_eq!(cells.numbers("day").unwrap()[..2], [12.0, 3.0]);
    assert_eq!(cells.texts("depth").unwrap()[..3], ["1", "", "3"]);
    assert_eq!(cells.texts("kept").unwrap()[..3], ["1", "", "0"]);
    assert_eq!(cells.numbers("score").unwrap()[5], 1.25);
    let Element::Dict(markers) = &dataset.unstructured["markers"] else { panic!("no dict") };
    let Element::Records(names) = &markers["names"] else { panic!("no records") };
    assert_eq!(names.texts("a").unwrap(), ["Sox2"]);
}

#[test]
fn an_old_h5ad_is_read_with_the_counts_in_raw() {
    let dataset = read(&fixture("legacy.h5ad"));
    assert_eq!(dataset.cells, barcodes(0..12));
    assert_eq!(dataset.cell_columns.texts("stage").unwrap()[..2], ["late", "early"]);
    assert_eq!(dataset.embedding("X_umap").unwrap()[[7, 1]], -7.0);
    assert_eq!(rna(&dataset, "counts"), &table(0..12, 6, TOTAL));
    assert_eq!(rna(&dataset, "X").get(0, 1), 9.0_f64.ln() as f32);
}

#[test]
fn an_h5mu_aligns_its_modalities_by_cell() {
    let dataset = read(&fixture("partial.h5mu"));
    assert_eq!(rna(&dataset, "X"), &table(0..12, 6, TOTAL));
    let assayed = |cell, peak| if cell == 0 { 0 } else { FRAGMENTS(cell, peak) };
    assert_eq!(peaks(&dataset), &table(0..12, 4, assayed));
    assert_eq!(dataset.cell_columns.numbers("donor").unwrap()[9], 9.0);
    assert!(dataset.embeddings.is_empty());
}

#[test]
fn modalities_are_told_by_content_and_shuffled_text_is_read() {
    let dataset = read(&fixture("bioconductor.h5mu"));
    assert_eq!(dataset.cells, barcodes(0..12));
    for (layer, formula) in [("X", TOTAL), ("spliced", SPLICED), ("unspliced", UNSPLICED)] {
        assert_eq!(rna(&dataset, layer), &table(0..12, 6, formula), "{layer}");
    }
    assert_eq!(peaks(&dataset), &table(0..12, 4, FRAGMENTS));
}

#[test]
fn soft_links_are_followed_and_a_stale_root_is_not() {
    let dataset = read(&fixture("linked.h5ad"));
    assert_eq!(rna(&dataset, "spliced"), &table(0..12, 6, SPLICED));
    assert_eq!(dataset.root, Some(8));
}

#[test]
fn a_10x_multiome_is_split_into_genes_and_peaks() {
    let dataset = read(&fixture("multiome.h5"));
    assert_eq!(dataset.rna.features, GENES);
    assert_eq!(rna(&dataset, "X"), &table(0..12, 6, TOTAL));
    assert_eq!(peaks(&dataset), &table(0..12, 4, FRAGMENTS));
    assert_eq!(dataset.atac.features[1], "chr1:1000-1500");
    assert_eq!(dataset.rna.columns.numbers("tss").unwrap()[2], 1400.0);
}

#[test]
fn a_loom_is_turned_to_cells_by_genes() {
    let dataset = read(&fixture("velocyto.loom"));
    assert_eq!(dataset.cells[0], format!("run7:{}x", bases(11)));
    let reversed = |cell, gene| UNSPLICED(cell, 5 - gene);
    assert_eq!(rna(&dataset, "unspliced"), &table((1..12).rev(), 6, reversed));
}

#[test]
fn the_format_is_told_by_content() {
    let scratch = Scratch::new();
    let renamed = scratch.file("COUNTS.H5AD", std::fs::read(fixture("multiome.h5")).unwrap());
    assert_eq!(read(&renamed), read(&fixture("multiome.h5")));
}
