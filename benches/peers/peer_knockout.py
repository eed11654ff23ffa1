"""Runs CellOracle on every regulator: peer_knockout.py PEER FOLDER INPUT.

`celloracle` follows its tutorial, with a network for each of the input's cell types.
`celloracle-whole` fits one network to all cells. Every regulator is a candidate for every gene, as
it is for omikin. Only the genes' changes are computed, not those of the transitions.
"""

import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import mudata
import numpy as np
import pandas as pd
import scanpy as sc

# CellOracle imports these to scan a genome for motifs, which the benchmark does not ask of it.
UNUSED = ("celloracle.motif_analysis", "celloracle.motif_analysis.tfinfo_core", "ipyvuetify")
ALPHA = 10


def fitted_oracle(path: str, by_type: bool) -> tuple[Any, list[str]]:
    sys.modules.update({module: MagicMock() for module in UNUSED})
    import celloracle

    data = mudata.read_h5mu(path)["rna"].copy()
    data.X = (data.layers["spliced"] + data.layers["unspliced"]).astype(np.float64)
    sc.pp.normalize_total(data)
    data.obsm["X_picture"] = sc.pp.pca(sc.pp.log1p(data.X, copy=True), n_comps=2)
    data.obs["unit"] = pd.Categorical(data.obs["cell_type"] if by_type else ["all"] * data.n_obs)
    regulators = list(data.var_names[data.var["is_tf"]])

    oracle = celloracle.Oracle()
    oracle.import_anndata_as_raw_count(data, "unit", "X_picture")
    oracle.import_TF_data(TFdict={gene: regulators for gene in data.var_names})
    oracle.perform_PCA()
    gains = np.diff(np.cumsum(oracle.pca.explained_variance_ratio_))
    components, k = min(np.where(np.diff(gains > 0.002))[0][0], 50), int(0.025 * data.n_obs)
    oracle.knn_imputation(
        n_pca_dims=components, k=k, balanced=True, b_sight=8 * k, b_maxl=4 * k, n_jobs=1
    )
    links = oracle.get_links("unit", alpha=ALPHA, verbose_level=0, n_jobs=1)
    links.filter_links(p=0.001, weight="coef_abs", threshold_number=2000)
    oracle.get_cluster_specific_TFdict_from_Links(links)
    oracle.fit_GRN_for_simulation(alpha=ALPHA, use_cluster_specific_TFdict=True)
    return oracle, regulators


def main(peer: str, folder: str, path: str) -> None:
    oracle, regulators = fitted_oracle(path, by_type=peer == "celloracle")

    def mean(layer: str) -> pd.Series:
        return np.expm1(oracle.adata.to_df(layer)).mean().clip(lower=1e-6)

    changes = {}
    for regulator in set(regulators) & set(oracle.active_regulatory_genes):
        oracle.simulate_shift({regulator: 0.0}, n_propagation=3)
        changes[regulator] = np.log2(mean("simulated_count") / mean("imputed_count"))
    effects = pd.concat(changes, names=["regulator", "gene"]).rename("log2_change")
    (Path(folder) / "knockout").mkdir()
    effects.to_csv(Path(folder) / "knockout/effects.tsv", sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
