//! On public data, where `OMIKIN_TEST_DATA` has it.

use std::collections::BTreeSet;

use ndarray::Array2;
use omikin::data::{Csr, Dataset, Omic};
use omikin::prep::gene_peaks::{Cells, GenePeaks};
use omikin::{io, velocity};

use crate::common::{options, run, test_data};

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_pancreas_starts_in_the_duct_and_ends_in_endocrine_cells() {
    let path = test_data("velocity/pancreas.h5ad");
    let dataset = run(|job| io::read_sample(job, &[path]));
    let results = run(|job| velocity::fit(job, &dataset, &options(""))).1;
    let (types, cells) =
        (dataset.cell_columns.texts("cell_type").unwrap(), results.table("cells").unwrap());
    let [roots, terminals] = ["root_state", "terminal_state"].map(|column| {
        let states = cells.texts(column).unwrap();
        Vec::from_iter(
            (0..types.len()).filter(|&cell| !states[cell].is_empty()).map(|cell| &*types[cell]),
        )
    });
    let count =
        |cells: &[&str], kinds: &[&str]| cells.iter().filter(|kind| kinds.contains(kind)).count();
    let endocrine = ["Alpha", "Beta", "Delta", "Epsilon"];
    println!(
        "terminal cells of {endocrine:?}: {:?}",
        endocrine.map(|kind| count(&terminals, &[kind]))
    );
    assert!(10 * count(&roots, &["Ductal", "Ngn3 low EP"]) >= 9 * roots.len());
    assert!(10 * count(&terminals, &endocrine) >= 9 * terminals.len());
    assert!(count(&terminals, &["Alpha"]) >= 10 && count(&terminals, &["Beta"]) >= 10);
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn cell_ranger_arcs_own_tables_give_promoters_and_strong_links() {
    let folder = test_data("formats/cellranger_arc");
    let mut dataset = Dataset::new(vec!["cell".into()]).unwrap();
    for (kind, file) in
        [("peak_annotation", "peak_annotation.tsv"), ("feature_linkage", "feature_linkage.bedpe")]
    {
        run(|job| io::attach(job, &mut dataset, kind, &folder.join(file)));
    }
    let [genes, chromosomes, starts, ends] = ["gene", "chrom", "start", "end"]
        .map(|name| dataset.tables["peak_annotation"].texts(name).unwrap());
    let peaks = BTreeSet::from_iter(
        (0..genes.len()).map(|row| format!("{}:{}-{}", chromosomes[row], starts[row], ends[row])),
    );
    let genes =
        Vec::from_iter(BTreeSet::from_iter(genes.into_iter().filter(|gene| !gene.is_empty())));
    let counts = Csr::from_dense(Array2::ones((1, peaks.len())).view());
    dataset.set_features(Omic::Rna, genes.clone()).unwrap();
    dataset.set_features(Omic::Atac, Vec::from_iter(peaks)).unwrap();
    dataset.set_layer(Omic::Atac, "X", counts).unwrap();
    let (points, all) = (Array2::zeros((1, 1)), Vec::from_iter(0..genes.len()));
    let cells = Cells { points: points.view(), batches: &[0] };
    let map = run(|job| GenePeaks::fit(job, &dataset, &cells, &all, &options("")));
    let evidence = Vec::from_iter(map.links().filter_map(|link| link.1.evidence));
    assert!(evidence.len() > 50 && evidence.iter().all(|link| link.correlation > 0.5));
    // The second peak is strongly linked, but lies in a gene body.
    let own = |name: &str| {
        Vec::from_iter(map.links().filter(|link| genes[link.0] == name).map(|link| &*link.1.name))
    };
    assert!(
        own("Xkr4").contains(&"chr1:3669432-3672890")
            && !own("Xkr4").contains(&"chr1:3406113-3406524")
    );
}
