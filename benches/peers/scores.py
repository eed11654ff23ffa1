"""Scores a result against the truth, as JSON: scores.py METHOD RESULT TRUTH."""

import json
import sys
from typing import TypeAlias

import anndata as ad
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.metrics import average_precision_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

Matrix: TypeAlias = NDArray[np.float64]
NEIGHBOURS = 30
SHARPNESS = 10


def boundary_scores(state: Matrix, velocity: Matrix, truth: ad.AnnData) -> list[float]:
    """CBDir (Qiao and Huang 2021) of each known transition, on the truth's own graph and layout.

    A cell's arrow is its expected step under scVelo's transition kernel, less the step under a
    uniform one. Its score is the arrow's mean cosine with the steps to cells of the next type.
    """
    search = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(truth.obsm["X_pca"])
    layout, types = truth.obsm["X_umap"], truth.obs["cell_type"].astype(str).to_numpy()
    headings = normalize(velocity)
    steps = []
    for cell, near in enumerate(search.kneighbors(return_distance=False)):
        chances = softmax(SHARPNESS * normalize(state[near] - state[cell]) @ headings[cell])
        directions = normalize(layout[near] - layout[cell])
        arrow = normalize([(chances - chances.mean()) @ directions])[0]
        steps += [(types[cell], kind, cell, x) for kind, x in zip(types[near], directions @ arrow)]
    table = pd.DataFrame(steps, columns=["source", "target", "cell", "cosine"])
    by_cell = table.groupby(["source", "target", "cell"])["cosine"].mean()
    by_pair = by_cell.groupby(["source", "target"]).mean()
    known = pd.MultiIndex.from_frame(truth.uns["transitions"].astype(str))
    return list(by_pair.reindex(known).dropna())


def velocity_scores(result: ad.AnnData, truth: ad.AnnData) -> dict[str, float]:
    """Over the result's velocity genes, each in units of its own spread."""
    truth = truth[result.obs_names]
    state, velocity = (result.to_df(layer).astype(float) for layer in ("Ms", "velocity"))
    spread = state.std(ddof=0)
    genes = state.columns[result.var["velocity_genes"] & velocity.notna().all() & (spread > 0)]

    def scaled(table: pd.DataFrame) -> Matrix:
        return np.asarray(table[genes] / spread[genes])

    boundaries = boundary_scores(scaled(state), scaled(velocity), truth)
    scores = {
        "cbdir": float(np.mean(boundaries)),
        "worst_edge": min(boundaries),
        "time_spearman": result.obs["latent_time"].corr(truth.obs["time"], method="spearman"),
    }
    if "velocity" in truth.layers:
        products = normalize(scaled(velocity)) * normalize(scaled(truth.to_df("velocity")))
        scores["velocity_cosine"] = products.sum() / len(products)
    return scores


def network_scores(edges: pd.DataFrame, known: pd.DataFrame) -> dict[str, float]:
    """Over all pairs of a candidate regulator and another gene; an unlisted pair scores 0."""
    keys = ["regulator", "target"]
    targets = pd.concat([edges["target"], known["target"]]).unique()
    pairs = pd.MultiIndex.from_product([edges["regulator"].unique(), targets])
    pairs = pairs[pairs.get_level_values(0) != pairs.get_level_values(1)]
    true = pairs.isin(pd.MultiIndex.from_frame(known[keys]))
    scores = edges.set_index(keys)["score"].reindex(pairs).fillna(0)
    return {"auprc": average_precision_score(true, scores), "chance": true.mean()}


def knockout_scores(effects: pd.DataFrame, known: pd.DataFrame) -> dict[str, float]:
    """Over the genes other than the one that is lost; an unlisted pair has no change."""
    keys = ["regulator", "gene"]
    known = known.astype(dict.fromkeys(keys, str)).query("regulator != gene")
    true = known.set_index(keys)["log2_change"]
    found = effects.set_index(keys)["log2_change"].reindex(true.index).fillna(0)
    correlations = found.unstack().corrwith(true.unstack(), axis=1).fillna(0)
    return {
        "pearson": correlations.mean(),
        "sign_accuracy": (found * true > 0)[true.abs() > 0.5].mean(),
        "false_effects": (found.abs() > 0.5)[true.abs() < 0.01].mean(),
    }


def predict_scores(metrics: pd.DataFrame, scored: pd.DataFrame) -> dict[str, float]:
    tested = metrics[metrics["split"] == "test"].set_index("gene")["spearman"]
    return {"test_spearman": tested[scored["gene"]].mean()}


def main(kind: str, result: str, truth: str) -> None:
    if kind == "velocity":
        scores = velocity_scores(ad.read_h5ad(result), ad.read_h5ad(truth))
    elif kind == "knockout":
        effects = pd.read_csv(f"{result}/effects.tsv", sep="\t")
        scores = knockout_scores(effects, ad.read_h5ad(truth).uns["knockouts"])
    elif kind == "predict":
        tables = (pd.read_csv(path, sep="\t") for path in (f"{result}/metrics.tsv", truth))
        scores = predict_scores(*tables)
    else:
        scores = network_scores(pd.read_csv(result, sep="\t"), pd.read_csv(truth))
    print(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
