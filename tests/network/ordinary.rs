//! Everyday inputs, each beside its clean twin.

use omikin::data::{Dataset, Results};
use omikin::io;

use crate::common::{run, test_data};
use crate::planted::{SCORES_ALONE, fit, numbers, pairs, pairs_where};

fn read(path: &str) -> Dataset {
    run(|job| io::read_sample(job, &[test_data(&format!("ordinary/{path}"))]))
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn genes_that_shift_together_between_samples_make_no_edges() {
    let network =
        |path: &str, settings| fit(&read(&format!("batch_confounded/{path}")), settings).1;
    let best = |results: &Results, count| pairs(results.table("edges").unwrap())[..count].to_vec();
    let noise = |edges: Vec<(String, String)>| {
        edges
            .iter()
            .filter(|(from, to)| from.starts_with("Noise") && to.starts_with("Noise"))
            .count()
    };
    let [shifted, clean] =
        ["cells.h5ad", "clean/cells.h5ad"].map(|path| network(path, "batch=sample"));
    assert!(noise(best(&shifted, 100)) <= 3);
    assert!(noise(pairs_where(&shifted, "stability", |share| share >= 0.75)) <= 3);
    let kept = best(&clean, 30).iter().filter(|pair| best(&shifted, 100).contains(pair)).count();
    assert!(kept >= 24, "{kept}");
    assert!(noise(best(&network("cells.h5ad", SCORES_ALONE), 100)) > 3, "the trouble is real");
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn a_reference_row_with_0_is_no_edge() {
    let [all_pairs, clean] = ["gold.tsv", "clean/gold.tsv"].map(|file| {
        let (mut dataset, path) =
            (read("zero_one_reference/cells.h5ad"), format!("ordinary/zero_one_reference/{file}"));
        run(|job| io::attach(job, &mut dataset, "reference", &test_data(&path)));
        fit(&dataset, SCORES_ALONE).1
    });
    assert_eq!(numbers(&all_pairs, "evaluation", "true_pairs")[0], 65.0);
    assert_eq!(all_pairs.table("evaluation").unwrap(), clean.table("evaluation").unwrap());
}
