"""anndata, mudata and pandas read what omikin writes, and find the input's content in it."""

from collections.abc import Callable
from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd


def test_a_simulation_opens_in_mudata(multiome: mudata.MuData) -> None:
    assert list(multiome.mod) == ["rna", "atac"]
    assert multiome["rna"].shape == (400, 60)
    assert multiome.n_vars == 60 + multiome["atac"].n_vars
    assert multiome[10:20]["atac"].obs_names.equals(multiome.obs_names[10:20])


def test_annotations_are_kept(annotated: anndata.AnnData, velocity: anndata.AnnData) -> None:
    pd.testing.assert_frame_equal(velocity.obs[annotated.obs.columns], annotated.obs)
    genes = annotated.var.loc[velocity.var_names]
    pd.testing.assert_frame_equal(velocity.var[genes.columns], genes)
    pd.testing.assert_frame_equal(velocity.obsm["protein"], annotated.obsm["protein"])
    np.testing.assert_array_equal(velocity.obsm["X_umap"], annotated.obsm["X_umap"])
    assert list(velocity.uns["stage_colors"]) == ["#ff0000", "#0000ff"]
    assert velocity.uns["markers"]["params"] == {"method": "t-test", "raw": False}
    assert velocity.uns["markers"]["names"].tolist() == [("Sox2", 1.5), ("Tgfb", 2.5)]
    assert velocity.uns["greek"]["a"][0] == "Tgfβ"


def test_counts_are_kept(annotated: anndata.AnnData, velocity: anndata.AnnData) -> None:
    assert velocity.var_names.equals(annotated.var_names)
    assert (velocity.X != annotated.X).nnz == 0
    for name in ("spliced", "unspliced"):
        assert (velocity.layers[name] != annotated.layers[name]).nnz == 0


def test_anndata_can_write_it_again(velocity: anndata.AnnData, tmp_path: Path) -> None:
    velocity.write_h5ad(tmp_path / "again.h5ad")
    again = anndata.read_h5ad(tmp_path / "again.h5ad")
    pd.testing.assert_frame_equal(again.uns["omikin"]["summary"], velocity.uns["omikin"]["summary"])


def test_results_open_in_mudata(
    omikin: Callable[[str], None], multiome: mudata.MuData, folder: Path
) -> None:
    omikin("velocity multiome.h5mu -o velocity.h5mu --velocity-steps 20")
    both = mudata.read_h5mu(folder / "velocity.h5mu")
    assert {"Mc", "velocity_c", "velocity"} <= set(both["rna"].layers)
    assert (both["atac"].X != multiome["atac"].X).nnz == 0


def test_pandas_reads_awkward_names_as_text(
    omikin: Callable[[str], None], multiome: mudata.MuData, folder: Path
) -> None:
    rna = multiome["rna"][:, :6].copy()
    rna.var = pd.DataFrame(index=["=SUM(A1)", "a\tb", 'say "hi"', "two\nlines", "@é", "Sox2"])
    rna.write_h5ad(folder / "awkward.h5ad")
    omikin("network awkward.h5ad -o edges.tsv")
    edges = pd.read_csv(folder / "edges.tsv", sep="\t")
    assert set(edges["target"]) == {"'=SUM(A1)", "a\tb", 'say "hi"', "two\nlines", "'@é", "Sox2"}
    assert edges["score"].dtype == np.float64
