//! An output folder that is used again: by another run, or by the same one after a failure.

use crate::{Folder, QUICK_PREDICT, QUICK_VELOCITY};

#[test]
fn a_reused_folder_holds_one_runs_files_and_the_users_own() {
    let folder = Folder::new();
    folder.succeeds("simulate -o rna.h5ad --cell-count 150 --gene-count 20 --regulator-count 4");
    folder.succeeds(&format!("predict in.h5mu -o out {QUICK_PREDICT}"));
    assert!(folder.has("out/gain.tsv") && folder.has("out/selection.tsv"));
    folder.write("out/notes.tsv", "mine");
    folder.write("out/selection.tsv", "edited");

    folder.succeeds(&format!("predict rna.h5ad -o out {QUICK_PREDICT}"));
    assert!(!folder.has("out/gain.tsv") && !folder.has("out/selection_summary.tsv"));
    assert_eq!(folder.text("out/cells.tsv").lines().count(), 1 + 150);
    assert_eq!(
        [folder.text("out/notes.tsv"), folder.text("out/selection.tsv")],
        ["mine", "edited"]
    );
}

#[test]
fn a_run_that_fails_late_keeps_the_earlier_outputs_and_resumes_to_the_same_bits() {
    let folder = Folder::new();
    let run = |more: &str| {
        let line =
            format!("run in.h5mu -o out --root cell1 {QUICK_VELOCITY} {QUICK_PREDICT} {more}");
        let output = folder.command(&line).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let outputs = || {
        ["velocity.h5ad", "edges.tsv", "genes.tsv", "model.omikin", "report.html"]
            .map(|name| folder.bytes(&format!("out/{name}")))
    };
    assert_eq!(run("").0, Some(0));
    let unbroken = outputs();
    assert!(!folder.has("out/.omikin-checkpoint"));
    assert!(!unbroken[3].windows(5).any(|bytes| bytes == b"cell1"));

    // Only the prediction finds that there are no mitochondrial genes.
    let (code, said) = run("--qc-limits mito_percent=:5");
    assert!(code == Some(2) && said.contains("the same command resumes"), "{said}");
    assert!(outputs() == unbroken);
    let (code, said) = run("--seed 1 --qc-limits mito_percent=:5");
    assert!(code == Some(2) && !said.contains("resuming"), "{said}");

    let (code, said) = run("");
    assert!(code == Some(0) && said.matches("resuming").count() == 2, "{said}");
    assert!(outputs() == unbroken && !folder.has("out/.omikin-checkpoint"));

    folder.succeeds("peaks in.h5mu --model out/model.omikin -o out");
    assert!(folder.has("out/peaks.tsv") && outputs() == unbroken);
    folder.succeeds("apply in.h5mu --model out/model.omikin -o applied");
    for file in ["velocity.h5ad", "transfer.tsv", "predict/predictions.tsv"] {
        assert!(folder.has(&format!("applied/{file}")), "{file}");
    }
    folder.fails("apply in.h5mu --model out/model.omikin -o a --latent-size 3", 2, "--latent-size");
}
