//! What `inspect` says.

use omikin::data::{Dataset, Results};
use omikin::operations::{self, METHODS};

use crate::common::{attempt, options, run, simulation};
use crate::support::*;

fn inspect(dataset: &Dataset, settings: &str) -> Results {
    run(|job| operations::inspect(job, dataset, &options(settings)))
}

#[test]
fn it_counts_what_it_found() {
    let found = inspect(&read(&fixture("annotated.h5ad")), "");
    let sum = |formula: Formula| (0..72).map(|at| formula(at / 6, at % 6)).sum::<usize>() as f64;
    let overview = found.table("dataset").unwrap();
    assert_eq!(
        ["cells", "genes", "peaks"].map(|name| overview.numbers(name).unwrap()[0]),
        [12.0, 6.0, 0.0]
    );
    assert!(
        (overview.numbers("unspliced_share").unwrap()[0] - sum(UNSPLICED) / sum(TOTAL)).abs()
            < 1e-3
    );
    assert_eq!(
        found.table("layers").unwrap().texts("layer").unwrap(),
        ["X", "spliced", "unspliced"]
    );
    let columns = found.table("columns").unwrap();
    assert_eq!(
        ["column", "distinct", "missing"].map(|name| columns.texts(name).unwrap().remove(0)),
        ["stage", "2", "4"]
    );
    assert_mentions(
        &found.table("inputs").unwrap().texts("used").unwrap().concat(),
        &["layer X", &bases(5)],
    );
}

#[test]
fn it_says_why_a_method_cannot_run() {
    let details = inspect(&read(&fixture("multiome.h5")), "")
        .table("methods")
        .unwrap()
        .texts("detail")
        .unwrap();
    for (detail, cause) in details.iter().zip(["at least 20", "`root`", "at least 30"]) {
        assert_mentions(detail, &[cause]);
    }
}

#[test]
fn a_method_runs_just_when_it_says_so() {
    let whole = simulation("cell_count=80 gene_count=8 regulator_count=3").dataset;
    let changed = |change: fn(&mut Dataset)| {
        let mut dataset = whole.clone();
        change(&mut dataset);
        dataset
    };
    let first = |count| whole.select_cells(&Vec::from_iter(0..count));
    let cases = [
        (whole.clone(), [true; 3]),
        (first(20), [true, true, false]),
        (first(19), [false, true, false]),
        (first(10), [false, true, false]),
        (first(9), [false; 3]),
        (changed(|it| it.rna.columns = Default::default()), [true, true, false]),
        (
            changed(|it| (it.root, _) = (None, it.rna.layers.remove("unspliced"))),
            [true, false, true],
        ),
        (changed(|it| (it.root, _) = (Some(0), it.rna.layers.remove("unspliced"))), [true; 3]),
        (
            changed(|it| {
                (it.root, it.atac, _) =
                    (None, Default::default(), it.rna.layers.remove("unspliced"))
            }),
            [false, false, true],
        ),
    ];
    let quick = [
        "velocity_steps=20",
        "hidden_layers=0 subsamples=2",
        "variable_targets=1 random_targets=0 models=ridge",
    ];
    for (case, (dataset, expected)) in cases.iter().enumerate() {
        let said = inspect(dataset, "").table("methods").unwrap().flags("can_run").unwrap();
        assert_eq!(said, expected, "case {case}");
        for ((method, settings), can_run) in METHODS.into_iter().zip(quick).zip(said) {
            let outcome = attempt(|job| operations::fit(job, method, dataset, &options(settings)));
            assert_eq!(outcome.is_ok(), can_run, "case {case}, {method:?}: {:?}", outcome.err());
        }
    }
}
