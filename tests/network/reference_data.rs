//! Accuracy on SERGIO's simulations (Dibaeinia and Sinha 2020), with the default options.

use omikin::io;

use crate::common::{run, test_data};
use crate::planted::{fit, numbers};

fn auprc(set: char, settings: &str) -> f64 {
    let counts = test_data(&format!("network/sergio_{set}.h5ad"));
    let dataset = run(|job| {
        let truth = counts.with_extension("truth.csv");
        let mut dataset = io::read_sample(job, &[counts])?;
        io::attach(job, &mut dataset, "reference", &truth).map(|()| dataset)
    });
    let (_, results) = fit(&dataset, &format!("scale=normalized subsamples=0 {settings}"));
    numbers(&results, "evaluation", "auprc")[0]
}

fn assert_accuracy(settings: &str, least_mean: f64, least_on_d: f64) {
    let scores: Vec<f64> = "ABCD".chars().map(|set| auprc(set, settings)).collect();
    assert!(
        scores.iter().sum::<f64>() / 4.0 >= least_mean && scores[3] >= least_on_d,
        "{scores:?}"
    );
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_velocity_graph_beats_the_paper() {
    assert_accuracy("graph=velocity response=expression", 0.56, 0.656);
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_pseudotime_graph_finds_the_network() {
    assert_accuracy("graph=pseudotime response=expression", 0.45, 0.45);
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn nascent_rna_is_better_still() {
    assert_accuracy("", 0.78, 0.78);
}
