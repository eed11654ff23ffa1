//! Files that the real tools wrote. Totals are those that h5py and SciPy give.

use omikin::data::Results;
use omikin::io;

use crate::common::{run, test_data};
use crate::support::*;

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn one_table_stored_eleven_ways_is_one_dataset() {
    let folder = test_data("formats/same_60_cells");
    let all: Vec<_> =
        folder.read_dir().unwrap().map(|entry| read(&entry.unwrap().path())).collect();
    assert_eq!(all.len(), 11);
    for dataset in &all {
        assert!(dataset.has_splicing());
        // The loom spells its barcodes as velocyto does.
        let [own, first] =
            [dataset, &all[0]].map(|it| it.cells.iter().map(|cell| io::barcodes::bases(cell)));
        assert!(own.eq(first));
        assert_eq!(dataset.rna.features, all[0].rna.features);
        assert!(dataset.rna.layers == all[0].rna.layers);
    }
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn cell_rangers_folders_equal_its_hdf5() {
    let folder = test_data("formats/10x");
    for names in [
        ["1.2.0/filtered_gene_bc_matrices", "1.2.0/filtered_gene_bc_matrices_h5.h5"],
        ["3.0.0/filtered_feature_bc_matrix", "3.0.0/filtered_feature_bc_matrix.h5"],
    ] {
        let [text, binary] = names.map(|name| read(&folder.join(name)));
        assert_eq!((&text.cells, &text.rna.features), (&binary.cells, &binary.rna.features));
        assert!(text.rna.layers == binary.rna.layers);
    }
}

/// Each file's cells, genes and the sum of its `X`.
const FILES: &[(&str, usize, usize, f64)] = &[
    ("h5ad/anndataR_example.h5ad", 100, 200, 19452.263),
    ("h5ad/anndata_archive_v0.11.4.h5ad", 10, 20, 0.0),
    ("h5ad/anndata_archive_v0.5.0.h5ad", 700, 765, -243.681),
    ("h5ad/anndata_archive_v0.7.0.h5ad", 30, 20, 285.0),
    ("h5ad/bpcells_mini_int64_v0.12.6.h5ad", 5, 6, 1498.0),
    ("h5ad/bpcells_mini_v0.6.22.h5ad", 3, 5, 15.0),
    ("h5ad/bpcells_mini_v0.7.h5ad", 3, 5, 15.0),
    ("h5ad/kb_genes.h5ad", 29, 17, 2.0),
    ("h5mu/scconvert_citeseq.h5mu", 500, 2000, 122755.687),
    ("loom/gfcp_simulated_spliced_unspliced.loom", 2000, 100, 2082845.0),
    ("loom/kb_genes.loom", 29, 17, 2.0),
    ("10x/1.2.0/multiple_genomes.h5", 12, 686, 25.0),
    ("alevin_fry_usa_small", 378, 100, 1557.526),
    ("kb_lamanno", 278, 17, 180.0),
    ("starsolo_velocyto", 200, 100, 7725.0),
];

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn every_tools_file_is_read_and_written_again() {
    let folder = test_data("formats");
    let scratch = Scratch::new();
    for &(name, cells, genes, total) in FILES {
        let dataset = read(&folder.join(name));
        assert_eq!((dataset.cells.len(), dataset.rna.features.len()), (cells, genes), "{name}");
        let sum: f64 = dataset.rna.layers.get("X").map_or(0.0, |main| main.row_sums().iter().sum());
        assert!((sum - total).abs() < 0.01, "{name} sums to {sum}");
        run(|job| io::write_dataset(job, &dataset, &Results::new(), &scratch.path("a.h5ad")));
        assert!(read(&scratch.path("a.h5ad")).rna.layers == dataset.rna.layers, "{name}");
    }
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn real_annotations_are_read() {
    let folder = test_data("formats");
    let side = |kind, name| {
        attached(bare_cells(), kind, std::fs::read(folder.join(name)).unwrap())
            .unwrap()
            .tables
            .remove(kind)
            .unwrap()
    };
    let genes = side("annotation", "gtf/mouse_truncated.gtf");
    // Xkr4 lies on the reverse strand, and ends at base 3,671,498.
    assert_eq!(
        ["gene", "strand", "tss"].map(|name| genes.texts(name).unwrap().remove(2)),
        ["Xkr4", "-", "3671497"]
    );
    assert_eq!(side("annotation", "gtf/human_truncated.gtf").texts("gene").unwrap()[0], "DDX11L1");
    assert_eq!(side("peak_annotation", "cellranger_arc/peak_annotation.tsv").nrows(), 31_528);
    assert_eq!(side("feature_linkage", "cellranger_arc/feature_linkage.bedpe").nrows(), 25_581);
}
