"""Scores which cells move and which way, each beside its control: direction.py [CASE ...].

It needs OMIKIN_TEST_DATA and a built command: OMIKIN, or else target/release/omikin.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse
from scores import Matrix, boundary_scores, velocity_scores
from sklearn.isotonic import IsotonicRegression
from sklearn.preprocessing import normalize

DATA = Path(os.environ["OMIKIN_TEST_DATA"])
OMIKIN = os.environ.get("OMIKIN", Path(__file__).parents[2] / "target/release/omikin")
PANCREAS, BRANCHING = "velocity/pancreas.h5ad", "simulated/branching.h5mu"


def thinned(counts: sparse.csr_matrix, shares: Matrix | float) -> sparse.csr_matrix:
    """Keeps each count with its gene's chance."""
    kept = sparse.csr_matrix(counts, dtype=np.float32, copy=True)
    chances = np.broadcast_to(shares, kept.shape[1])[kept.indices]
    kept.data[:] = np.random.default_rng(0).binomial(kept.data.astype(int), chances)
    return kept


def dealt(rna: ad.AnnData) -> ad.AnnData:
    total = rna.layers["spliced"] + rna.layers["unspliced"]
    shares = np.ravel(rna.layers["unspliced"].sum(0) / np.maximum(total.sum(0), 1))
    rna.layers["unspliced"] = thinned(total, shares)
    rna.layers["spliced"] = total - rna.layers["unspliced"]
    return rna


def shallow(rna: ad.AnnData) -> ad.AnnData:
    """About 30 unspliced counts a cell, and three tenths of the spliced ones."""
    share = 30 * rna.n_obs / rna.layers["unspliced"].sum()
    rna.layers["unspliced"] = thinned(rna.layers["unspliced"], share)
    rna.layers["spliced"] = thinned(rna.layers["spliced"], 0.3)
    return rna


def few(rna: ad.AnnData) -> ad.AnnData:
    return rna[np.sort(np.random.default_rng(0).choice(rna.n_obs, 200, replace=False))].copy()


def without_splicing(rna: ad.AnnData) -> ad.AnnData:
    rna.layers.clear()
    return rna


@dataclass
class Case:
    file: str
    edit: Callable[[ad.AnnData], ad.AnnData] | None = None
    flags: tuple[str, ...] = ()
    rooted: bool = False


CASES = {
    "pancreas": Case(PANCREAS),
    "dealt": Case(PANCREAS, dealt),
    "neurons": Case("velocity/null_cortex_gabaergic.h5ad"),
    "cortex": Case("prediction/cortex.h5mu", flags=("--annotation", "prediction/mm10_tss.bed")),
    "thinned": Case(PANCREAS, shallow),
    "thinned+root": Case(PANCREAS, shallow, rooted=True),
    "few": Case(PANCREAS, few),
    "few+root": Case(PANCREAS, few, rooted=True),
    "u2os": Case("velocity/u2os_cycle.h5ad"),
    "branching": Case(BRANCHING),
    "chromatin": Case(BRANCHING, without_splicing),
    "two_samples": Case("simulated/two_samples.h5mu", flags=("--batch", "sample")),
} | {name: Case(f"simulated/{name}.h5mu") for name in ("tissue", "cycle", "shallow")}


def prepared(case: Case, folder: Path) -> Path:
    source = DATA / case.file
    if case.edit is None:
        return source
    data = md.read(source)
    if isinstance(data, md.MuData):
        data.mod["rna"] = case.edit(data["rna"])
    else:
        data = case.edit(data)
    data.write(folder / source.name)
    return folder / source.name


def middle_of_first_type(truth: ad.AnnData) -> str:
    first = truth[truth.obs["cell_type"] == truth.uns["transitions"].iloc[0, 0]]
    points = first.obsm["X_pca"]
    return str(first.obs_names[np.square(points - np.median(points, 0)).sum(1).argmin()])


def pseudotime(result: ad.AnnData, root: str) -> Matrix:
    """scanpy's diffusion pseudotime, on its own graph."""
    counts = result.layers["spliced"] + result.layers["unspliced"]
    cells = ad.AnnData(counts, uns={"iroot": result.obs_names.get_loc(root)})
    for step in (sc.pp.normalize_total, sc.pp.log1p, sc.pp.pca, sc.pp.neighbors, sc.tl.diffmap):
        step(cells)
    sc.tl.dpt(cells)
    return np.asarray(cells.obs["dpt_pseudotime"])


def gradient(result: ad.AnnData, state: Matrix, time: Matrix, cycles: bool = False) -> Matrix:
    """The steps to each cell's neighbours, each weighted by its rise in time."""
    rises = sparse.coo_matrix(result.obsp["connectivities"])
    rises.data = np.nan_to_num(time[rises.col] - time[rises.row])
    rises.data -= np.round(rises.data) * cycles
    return np.asarray(rises @ state - np.asarray(rises.sum(1)) * state)


def on_simulation(result: ad.AnnData, truth: ad.AnnData, accuracy: Matrix) -> dict[str, float]:
    cells = result.obs.assign(true_time=truth.obs["time"], accuracy=accuracy)
    cells = cells[cells["directed"] & cells["true_time"].notna()]
    if "cycle_phase" in cells:
        return {}
    mapped = IsotonicRegression().fit_transform(cells["true_time"], cells["latent_time"])
    thirds = pd.qcut(cells["direction_confidence"].rank(method="first"), 3, labels=False)
    means = cells["accuracy"].groupby(thirds).mean()
    covered = abs(mapped - cells["latent_time"]) < 2 * cells["latent_time_sd"]
    return {"covered": covered.mean(), "least_sure": means[0], "most_sure": means[2]}


def against_truth(result: ad.AnnData, truth: ad.AnnData, root: str | None) -> dict[str, float]:
    scores = velocity_scores(result, truth)
    used = result[:, result.var["velocity_genes"]]
    spread = used.layers["Ms"].std(0)
    state, velocity = (np.asarray(used.layers[name] / spread) for name in ("Ms", "velocity"))
    cycles = "cycle_phase" in result.obs
    time = result.obs["cycle_phase" if cycles else "latent_time"].to_numpy()
    trend, directed = normalize(gradient(result, state, time, cycles)), result.obs["directed"]
    scores["like_trend"] = (trend * normalize(velocity)).sum(1)[directed].mean()
    scores["shrinking_cbdir"] = fmean(boundary_scores(state, state.mean(0) - state, truth))
    if root:
        plain = gradient(result, state, pseudotime(result, root))
        scores["pseudotime_cbdir"] = fmean(boundary_scores(state, plain, truth))
    if "velocity" in truth.layers:
        real = normalize(truth[:, used.var_names].to_df("velocity") / spread)
        scores["trend_cosine"] = (trend * real).sum(1)[directed].mean()
        accuracy = (normalize(velocity) * real).sum(1)
        scores["velocity_cosine"] = accuracy[directed].mean()
        scores |= on_simulation(result, truth, accuracy)
    return scores


def measure(case: Case, folder: Path) -> dict[str, float]:
    source, output = prepared(case, folder), folder / "result.h5ad"
    known = (DATA / case.file).with_suffix(".truth.h5ad")
    truth, root = ad.read_h5ad(known) if known.exists() else None, None
    if truth is not None and case.rooted:
        root = middle_of_first_type(truth[md.read(source).obs_names])
    call = [OMIKIN, "velocity", source, "-o", output, "--quiet", "--threads", "1", *case.flags]
    before = os.times()
    subprocess.run(call + (["--root", root] if root else []), cwd=DATA, check=True)
    after, result = os.times(), ad.read_h5ad(output)
    directed = result.obs["directed"]
    scores = {
        "cpu_s": sum(after[2:4]) - sum(before[2:4]),
        "moving": directed.mean(),
        "confidence": result.obs["direction_confidence"][directed].mean(),
    }
    if truth is None or not directed.any():
        return scores
    truth = truth[result.obs_names]
    if "resting" in truth.obs and truth.obs["resting"].any():
        shares = directed.groupby(truth.obs["resting"]).mean()
        scores |= {"moving": shares[False], "moving_at_rest": shares[True]}
    return scores | against_truth(result, truth, root)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            found = measure(CASES[name], Path(scratch))
        print(name, *(f"{key}={value:.3f}" for key, value in found.items()), flush=True)
