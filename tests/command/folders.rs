//! An output folder that is used again.

use crate::{Folder, QUICK_PREDICT};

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
