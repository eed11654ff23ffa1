use omikin::compute::Context;
use omikin::data::{Csr, Dataset, Omic, Table, random};
use omikin::io;
use omikin::links::links;
use omikin::prep::gene_peaks::links::local_fdr;
use rand::RngExt;

use crate::common::{assert_same_bits, options, refusal, run, simulation, test_data};
use crate::{pairs, rows_where, share};

pub fn table(dataset: &Dataset, settings: &str) -> Table {
    run(|job| links(job, dataset, &options(settings))).table("links").unwrap().clone()
}

fn under(table: &Table, column: &str, level: f64) -> f64 {
    share(table.numbers(column).unwrap().into_iter().map(|value| value < level))
}

/// Each peak's counts take the place of another's.
fn with_peaks_moved(mut dataset: Dataset) -> Dataset {
    let order =
        random::permutation(&mut random::stream(0, "moved", 0), dataset.atac.features.len());
    dataset.atac.layers = dataset.atac.select_features(&order).layers;
    dataset
}

#[test]
fn planted_links_are_found_across_samples() {
    let simulated = simulation("cell_count=1500 sample_count=3 rna_only_samples=1");
    let truth = pairs(simulated.truth.table("links").unwrap());
    let tested = table(&simulated.dataset, "");
    assert_eq!(tested.nrows(), simulated.dataset.atac.features.len());
    let found = pairs(&rows_where(&tested, "linked"));
    let right = found.intersection(&truth).count() as f64;
    let (precision, recall) = (right / found.len() as f64, right / truth.len() as f64);
    assert!(precision > 0.9 && recall > 0.6, "{precision} {recall}");
}

#[test]
fn moved_peaks_have_uniform_p_values_and_no_links() {
    let tested = table(&with_peaks_moved(simulation("gene_count=400").dataset), "");
    for level in [0.01, 0.05, 0.5_f64] {
        let error = (level * (1.0 - level) / tested.nrows() as f64).sqrt();
        assert!((under(&tested, "p_value", level) - level).abs() < 4.0 * error, "{level}");
    }
    assert!(under(&tested, "fdr", 0.1) < 0.002);
}

#[test]
fn what_a_sample_shifts_in_a_whole_locus_is_no_link() {
    // As a gain of copies would: in one sample, every twentieth gene and its peaks are tripled.
    let mut dataset = with_peaks_moved(simulation("sample_count=2").dataset);
    for (omic, features_a_gene) in [(Omic::Rna, 1), (Omic::Atac, 8)] {
        let gained =
            |cell: usize, feature: usize| cell % 2 == 1 && feature / features_a_gene % 20 == 2;
        let counts = dataset.layer(omic, "X").unwrap();
        let counts = counts.map(|cell, at, x| if gained(cell, at) { 3.0 * x } else { x });
        dataset.set_layer(omic, "X", counts).unwrap();
    }
    dataset.set_cell_column("all", vec!["one"; dataset.cells.len()].into()).unwrap();
    let [within, pooled] = ["", "batch=all"].map(|settings| {
        let tested = table(&dataset, settings);
        tested.select(&Vec::from_iter((0..tested.nrows()).filter(|row| row / 8 % 20 == 2)))
    });
    let [own, control] = [&within, &pooled].map(|gained| under(gained, "p_value", 0.1));
    assert!(own < 0.2 && control > 0.6, "{own} {control}");
    assert_eq!(under(&within, "fdr", 0.1), 0.0);
}

#[test]
fn false_discovery_rates_hold_in_strata_of_unequal_promise() {
    let rng = &mut random::stream(0, "fdr", 0);
    let linked: Vec<bool> =
        (0..30_000).map(|at| rng.random_bool([0.0, 0.1, 0.8][at % 3])).collect();
    let draw = |&linked: &bool| rng.random::<f64>().powi(if linked { 30 } else { 1 });
    let p_values: Vec<f64> = linked.iter().map(draw).collect();
    let strata = [0, 1, 2].map(|first| (first..linked.len()).step_by(3).collect());
    let rates = local_fdr::rates(&p_values, &strata);
    for level in [0.05, 0.2] {
        let called = (0..linked.len()).filter(|&at| rates[at] < level);
        let wrong = share(called.map(|at| !linked[at]));
        assert!(wrong > 0.5 * level && wrong < 1.1 * level, "{wrong} at {level}");
    }
}

#[test]
fn distances_follow_the_strand_and_bedpe_keeps_the_inputs_spelling() {
    let mut dataset = simulation("cell_count=600 gene_count=80").dataset;
    dataset.set_feature_column(Omic::Rna, "strand", vec!["-"; 80].into()).unwrap();
    let results = run(|job| links(job, &dataset, &options("link_reach=50000")));
    let tested = results.table("links").unwrap();
    assert_eq!(tested.numbers("distance").unwrap()[..3], [40_000.0, 0.0, -8000.0]);
    assert_eq!(tested.flags("promoter").unwrap()[..3], [false, true, false]);
    let (linked, bedpe) = (rows_where(tested, "linked"), results.text("bedpe").unwrap());
    assert_eq!(bedpe.lines().count(), linked.nrows());
    let fields: Vec<&str> = bedpe.lines().next().unwrap().split('\t').collect();
    let first = |column| linked.texts(column).unwrap().remove(0);
    assert_eq!(fields[..5], ["chr1", &first("start"), &first("end"), "chr1", &first("tss")]);
    assert_eq!(fields[6], format!("<{}><{}>", first("peak"), first("gene")));
}

#[test]
fn a_silent_gene_or_peak_is_listed_but_not_tested() {
    let mut dataset = simulation("cell_count=300 gene_count=30").dataset;
    for (omic, silent) in [(Omic::Rna, 0), (Omic::Atac, 8)] {
        let mut counts = dataset.layer(omic, "X").unwrap().to_dense();
        counts.column_mut(silent).fill(0.0);
        dataset.set_layer(omic, "X", Csr::from_dense(counts.view())).unwrap();
    }
    let tested = table(&dataset, "");
    for (column, value) in [("correlation", 0.0), ("p_value", 1.0), ("fdr", 1.0)] {
        assert_eq!(tested.numbers(column).unwrap()[..9], [value; 9]);
    }
    assert_ne!(tested.numbers("correlation").unwrap()[9], 0.0);
}

#[test]
fn threads_change_no_bit() {
    let dataset = simulation("cell_count=400 gene_count=300").dataset;
    let on = |threads| Context::with_threads(threads).run(|job| links(job, &dataset, &options("")));
    assert_same_bits(&on(1).unwrap(), &on(3).unwrap());
}

#[test]
fn what_cannot_be_linked_is_refused() {
    let dataset = simulation("cell_count=100 gene_count=30").dataset;
    let refused = |dataset: Dataset| refusal(|job| links(job, &dataset, &options("")));
    assert!(refused(dataset.select_cells(&[0, 1, 2])).contains("only 3 usable cells"));
    assert!(refused(Dataset { atac: Default::default(), ..dataset.clone() }).contains("ATAC"));
    let mut unplaced = dataset;
    unplaced.rna.columns = Table::new();
    assert!(refused(unplaced).contains("gene positions"));
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_cortexs_links_gather_at_start_sites() {
    let mut dataset = run(|job| io::read_sample(job, &[test_data("prediction/cortex.h5mu")]));
    run(|job| io::attach(job, &mut dataset, "annotation", &test_data("prediction/mm10_tss.bed")));
    let tested = table(&dataset, "batch=batch");
    // The p-values know nothing of distance.
    let (distances, p_values) =
        (tested.numbers("distance").unwrap(), tested.numbers("p_value").unwrap());
    let low = |within: std::ops::Range<f64>| {
        let rows = (0..tested.nrows()).filter(|&row| within.contains(&distances[row].abs()));
        share(rows.map(|row| p_values[row] < 0.01))
    };
    assert!(low(0.0..1e4) > 2.0 * low(1e5..3e5));
}
