"""Sets omikin's drivers beside CellRank's on the pancreas: peer_drivers.py VELOCITY DRIVERS.

Both get the velocities and the terminal states of the file VELOCITY. The fates' factors and
hormones below are model-labelled, from general knowledge of the pancreas.
"""

import sys

import anndata as ad
import cellrank as cr
import pandas as pd
import scanpy as sc

KNOWN = {
    "Alpha": ["Arx", "Gcg"],
    "Beta": ["Pax4", "Pdx1", "Nkx6-1", "Ins1"],
    "Delta": ["Hhex", "Sst"],
    "Epsilon": ["Arx", "Ghrl"],
}
TOP = 50


def cellrank_drivers(data: ad.AnnData, ends: pd.Series) -> pd.DataFrame:
    data.X = data.layers["spliced"] + data.layers["unspliced"]
    sc.pp.normalize_total(data)
    sc.pp.log1p(data)
    velocity = cr.kernels.VelocityKernel(data).compute_transition_matrix(show_progress_bar=False)
    similarity = cr.kernels.ConnectivityKernel(data).compute_transition_matrix()
    estimator = cr.estimators.GPCCA(0.8 * velocity + 0.2 * similarity)
    estimator.set_terminal_states(ends)
    estimator.compute_fate_probabilities(solver="direct", use_petsc=False, show_progress_bar=False)
    return estimator.compute_lineage_drivers()


def main(velocity: str, drivers: str) -> None:
    data, ours = ad.read_h5ad(velocity), pd.read_csv(drivers, sep="\t")
    # No walk from a cell without a fate ends, and CellRank cannot solve for such cells.
    data = data[data.obsm["fate_probabilities"].sum(axis=1) > 0].copy()
    ends = data.obs["terminal_state"].astype(object).where(lambda own: own != "").astype("category")
    theirs = cellrank_drivers(data, ends)
    for fate, rows in ours.groupby("fate"):
        label = data.obs["cell_type"][ends == fate].mode()[0]
        own = rows.set_index("gene")
        scores = {"omikin": own["score"], "CellRank": theirs[f"{fate}_corr"]}
        ranks = pd.DataFrame(scores).dropna().rank(ascending=False).astype(int)
        shared = (ranks <= TOP).all(axis=1).sum()
        print(
            f"\n{label}: {shared} of the best {TOP} shared, Spearman {ranks.corr().iloc[0, 1]:.2f}"
        )
        for tool in ranks:
            best = ranks[tool].nsmallest(TOP).index
            onset, factors = own["onset"][best].median(), own["is_regulator"][best].sum()
            print(f"{tool}: median onset {onset:.2f}, {factors} regulators; {', '.join(best[:8])}")
        print(ranks.reindex(KNOWN.get(label, [])).T.to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
