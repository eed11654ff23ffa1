"""The user's object comes back whole: anndata and mudata find each entry of it in the output."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

QUICK = "--velocity-steps 20"
SLOTS = ("layers", "obsm", "varm", "obsp", "varp", "uns")
Omikin = Callable[[str], None]


def assert_same(found: Any, given: Any, place: str) -> None:
    """Equal in type, element type and value. A mapping or a data frame may have gained entries."""
    if isinstance(given, Mapping):
        for name, entry in given.items():
            assert name in found, f"{place}/{name}"
            assert_same(found[name], entry, f"{place}/{name}")
        return
    assert type(found) is type(given), place
    if isinstance(given, pd.DataFrame):
        own = found.loc[:, found.columns.isin(given.columns)]
        pd.testing.assert_frame_equal(own, given, obj=place)
    elif isinstance(given, pd.api.extensions.ExtensionArray):
        pd.testing.assert_extension_array_equal(found, given, obj=place)
    elif sparse.issparse(given):
        assert_same(found.toarray(), given.toarray(), place)
    else:
        np.testing.assert_array_equal(found, given, place, strict=True)


def assert_whole(found: anndata.AnnData, given: anndata.AnnData) -> None:
    for slot in ("X", "obs", "var", *SLOTS):
        assert_same(getattr(found, slot), getattr(given, slot), slot)
    for slot in ("X", "var", "varm") if given.raw else ():
        assert_same(getattr(found.raw, slot), getattr(given.raw, slot), f"raw/{slot}")


def furnish(data: anndata.AnnData) -> anndata.AnnData:
    """Gives an object an entry of every kind, in types that omikin does not compute in."""
    rng, (cells, features) = np.random.default_rng(0), data.shape
    data.obs_names.name, data.var_names.name = "barcode", "feature"
    data.obs["lane"] = rng.integers(9, size=cells, dtype=np.uint8)
    data.obs["big"] = pd.array([None, *range(2**60, 2**60 + cells - 1)], dtype="Int64")
    data.obs["kind"] = pd.Categorical(rng.choice(["b", "", "é"], cells), ["é", "b", ""], True)
    data.var["share"] = rng.random(features, dtype=np.float32)
    data.raw = anndata.AnnData(
        sparse.random(cells, 7, 0.5, "csr", random_state=1), varm={"loadings": np.eye(7)}
    )
    data.layers["scaled"] = rng.normal(size=data.shape)
    data.obsm["X_lsi"] = rng.random((cells, 3))
    data.obsm["stack"] = rng.integers(5, size=(cells, 2, 2), dtype=np.int16)
    data.obsm["names"] = np.array([["a", "β"]] * cells, dtype=object)
    data.obsm["guides"] = sparse.random(cells, 1500, 0.01, "csr", np.float32, random_state=2)
    data.obsm["table"] = pd.DataFrame({"x": rng.random(cells)}, index=data.obs_names)
    data.varm["PCs"] = rng.random((features, 2))
    data.varp["alike"] = sparse.eye(features, format="csc")
    ring = sparse.csr_matrix(np.roll(np.eye(cells), 1, axis=1), dtype=np.float32)
    data.obsp["connectivities"] = data.obsp["distances"] = ring + ring.T
    data.uns["neighbors"] = {"params": {"n_neighbors": 3, "method": "umap"}}
    data.uns["markers"] = np.rec.fromarrays([["Tgfβ"], [1.5]], dtype=[("a", "O"), ("b", "f4")])
    data.uns["odd"] = {"none": None, "complex": np.array([1j]), "empty": [], "text": "", "no": {}}
    return data


@pytest.fixture
def rna(multiome: mudata.MuData) -> anndata.AnnData:
    return furnish(multiome["rna"].copy())


def fitted(omikin: Omikin, folder: Path, inputs: str) -> anndata.AnnData:
    omikin(f"velocity {inputs} -o whole.h5ad {QUICK}")
    found = anndata.read_h5ad(folder / "whole.h5ad")
    assert found.layers["velocity"].shape == found.shape
    return found


@pytest.mark.parametrize("is_ordered", [False, True])
def test_an_h5ad_with_links(
    omikin: Omikin, rna: anndata.AnnData, folder: Path, is_ordered: bool
) -> None:
    """h5py stores a group in one of three ways, by its size and whether it keeps its order."""
    rna.X = sparse.csc_matrix(rna.X, dtype=np.int32)
    h5py.get_config().track_order = is_ordered
    rna.write_h5ad(folder / "rich.h5ad", compression="gzip")
    h5py.get_config().track_order = False
    with h5py.File(folder / "rich.h5ad", "a") as file:
        file.move("layers/spliced", "uns/elsewhere")
        file["layers/spliced"] = h5py.SoftLink("/uns/elsewhere")
        for number in range(40):
            file[f"uns/soft{number}"] = h5py.SoftLink("/varm/PCs")
        file["layers/hard"] = file["X"]
    assert_whole(fitted(omikin, folder, "rich.h5ad"), anndata.read_h5ad(folder / "rich.h5ad"))


def test_an_h5mu(
    omikin: Omikin, multiome: mudata.MuData, rna: anndata.AnnData, folder: Path
) -> None:
    atac, protein = furnish(multiome["atac"][:5:-1].copy()), furnish(multiome["rna"][9:, :4].copy())
    protein.var_names = ["CD3", "CD4", "CD8", "CD19"]
    both = mudata.MuData({"scATAC": atac, "ADT": protein, "scRNA": rna})
    both.obs["donor"] = np.arange(both.n_obs)
    both.obsm["X_wnn"] = np.ones((both.n_obs, 2))
    both.uns["note"] = "shared"
    both.write(folder / "rich.h5mu")
    omikin(f"velocity rich.h5mu -o whole.h5mu {QUICK}")
    given, found = (mudata.read_h5mu(folder / f"{name}.h5mu") for name in ("rich", "whole"))
    assert list(found.mod) == list(given.mod)
    for name in given.mod:
        assert_whole(found[name], given[name])
    for slot in ("obs", "var", "obsm", "obsp", "uns"):
        assert_same(getattr(found, slot), getattr(given, slot), slot)
    assert set(found["scRNA"].uns) - set(given["scRNA"].uns) >= {"omikin"}
    assert "X_wnn" not in found["scRNA"].obsm and "Mc" in found["scRNA"].layers
    alone = fitted(omikin, folder, "rich.h5mu")
    assert_whole(alone, given["scRNA"])
    assert "X_wnn" in alone.obsm and "donor" in alone.obs


def test_the_cells_that_a_second_file_has(
    omikin: Omikin, rna: anndata.AnnData, folder: Path
) -> None:
    layers = {name: rna.layers.pop(name) for name in ("spliced", "unspliced")}
    names = {"obs": rna.obs[[]], "var": rna.var[[]]}
    anndata.AnnData(layers=layers, **names)[:29:-1].copy().write_h5ad(folder / "splicing.h5ad")
    rna.uns["iroot"], rna.X = 40, sparse.csc_matrix(rna.X, dtype=np.int32)
    rna.write_h5ad(folder / "rich.h5ad")
    found, given = fitted(omikin, folder, "splicing.h5ad rich.h5ad"), rna[30:].copy()
    given.uns["iroot"] = np.int64(10)
    given.write_h5ad(folder / "cut.h5ad")
    given = anndata.read_h5ad(folder / "cut.h5ad")
    assert_whole(found, given)


def test_features_that_are_no_genes(omikin: Omikin, rna: anndata.AnnData, folder: Path) -> None:
    rna.var["feature_types"] = ["Antibody Capture"] * 3 + ["Gene Expression"] * (rna.n_vars - 3)
    rna.write_h5ad(folder / "rich.h5ad")
    found = fitted(omikin, folder, "rich.h5ad")
    assert_whole(found, anndata.read_h5ad(folder / "rich.h5ad"))
    assert not found.layers["Ms"][:, :3].any() and found.layers["Ms"][:, 3].any()


def test_results_replace_earlier_ones_but_not_the_users(
    omikin: Omikin, rna: anndata.AnnData, folder: Path
) -> None:
    rna.obs["latent_time"], rna.obsm["velocity_umap"] = 0.5, np.ones((rna.n_obs, 2))
    rna.write_h5ad(folder / "rich.h5ad")
    first = fitted(omikin, folder, "rich.h5ad")
    assert (first.obs["input_latent_time"] == 0.5).all() and "input_velocity_umap" in first.obsm
    assert "velocity_umap" not in first.obsm
    (folder / "whole.h5ad").rename(folder / "first.h5ad")
    second = fitted(omikin, folder, "first.h5ad")
    for slot in ("obs", "var", *SLOTS):
        assert set(getattr(second, slot)) == set(getattr(first, slot)), slot


def test_few_genes_of_many_are_written_sparse(
    omikin: Omikin, rna: anndata.AnnData, folder: Path
) -> None:
    silent = anndata.AnnData(sparse.csr_matrix((rna.n_obs, 200), dtype=np.float32), obs=rna.obs[[]])
    silent.layers = {"spliced": silent.X, "unspliced": silent.X}
    wide = anndata.concat([silent, rna], axis=1)
    wide.write_h5ad(folder / "wide.h5ad")
    found = fitted(omikin, folder, "wide.h5ad")
    assert_whole(found, anndata.read_h5ad(folder / "wide.h5ad"))
    smoothed = found.layers["Ms"]
    assert sparse.issparse(smoothed) and smoothed.has_canonical_format and smoothed.data.all()
    means = [np.ravel(layer.mean(axis=0)) for layer in (smoothed, wide.layers["spliced"])]
    assert not means[0][:200].any() and np.corrcoef(*means)[0, 1] > 0.95
