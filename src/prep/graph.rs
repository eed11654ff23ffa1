//! Cells × cells graphs made from neighbours, and smoothing over them.

use multiversion::multiversion;

use super::neighbours::Neighbours;
use crate::compute::math::{exp, sum_pairs};
use crate::data::Csr;

/// An edge from each cell to each of its neighbours, weighted by `weights(distances)`.
fn directed(neighbours: &Neighbours, weights: impl Fn(&[f32]) -> Vec<f32> + Sync) -> Csr {
    let cells = neighbours.indices.nrows();
    let row = |cell| {
        let weights = weights(&neighbours.distances.row(cell).to_vec());
        let others = neighbours.indices.row(cell).to_vec();
        let mut edges = Vec::from_iter(others.into_iter().zip(weights));
        edges.sort_unstable_by_key(|edge| edge.0);
        edges
    };
    Csr::from_fn(cells, cells, row)
}

/// The distance to each neighbour. Identical cells get a tiny one, so that the edge is stored.
pub fn distances(neighbours: &Neighbours) -> Csr {
    directed(neighbours, |distances| distances.iter().map(|distance| distance.max(1e-6)).collect())
}

/// Weight 1 wherever either of two cells has an edge to the other; no self edges.
pub fn symmetrised(graph: &Csr) -> Csr {
    graph.add(&graph.transpose()).map(|from, to, _| f32::from(from != to))
}

/// UMAP's symmetric fuzzy weights (McInnes et al. 2018), which scanpy calls connectivities.
pub fn fuzzy(neighbours: &Neighbours) -> Csr {
    // The union a + b − a b is 1 − (1 − a)(1 − b), which is a sum in logs.
    let apart = directed(neighbours, fuzzy_weights).map(|_, _, weight| (-weight).ln_1p());
    apart.add(&apart.transpose()).map(|_, _, sum| -sum.exp_m1())
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn total_weight(gaps: &[f32], rate: f32) -> f32 {
    sum_pairs(gaps, gaps, |gap, _| exp(-rate * gap))
}

/// exp(−(d − nearest)/σ), with σ such that the weights sum to log2 of the neighbourhood's size.
fn fuzzy_weights(distances: &[f32]) -> Vec<f32> {
    let nearest = distances.iter().copied().find(|&distance| distance > 0.0).unwrap_or(0.0);
    let mut gaps = Vec::from_iter(distances.iter().map(|distance| (distance - nearest).max(0.0)));
    // Whole vectors are summed fastest, and these add nothing.
    gaps.resize(distances.len().next_multiple_of(16), f32::INFINITY);
    let target = (distances.len() as f32 + 1.0).log2();
    let farthest = distances.last().map_or(1.0, |distance| distance.max(1e-12));
    let (mut narrow, mut wide) = (1e-3 * farthest, 4.0 * farthest);
    for _ in 0..16 {
        let middle = (narrow * wide).sqrt();
        if total_weight(&gaps, middle.recip()) > target { wide = middle } else { narrow = middle }
    }
    gaps[..distances.len()].iter().map(|gap| (-gap / wide).exp().max(1e-8)).collect()
}

/// The operator that averages a cell, at weight 1, with its neighbours, at their weights. Apply
/// it with `compute::sparse`.
pub fn smoothing(graph: &Csr) -> Csr {
    let itself = Csr::from_rows(graph.ncols(), (0..graph.nrows() as u32).map(|cell| [(cell, 1.0)]));
    graph
        .add(&itself)
        .map(|from, to, weight| if from == to { 1.0 } else { weight })
        .normalize_rows()
}

/// The number of connected components of a symmetric graph, and each cell's, numbered by their
/// first cells.
pub fn components(graph: &Csr) -> (usize, Vec<usize>) {
    let (mut labels, mut count) = (vec![usize::MAX; graph.nrows()], 0);
    for first in 0..graph.nrows() {
        if labels[first] != usize::MAX {
            continue;
        }
        labels[first] = count;
        let mut open = vec![first];
        while let Some(cell) = open.pop() {
            for (other, _) in graph.entries(cell) {
                if labels[other] == usize::MAX {
                    labels[other] = count;
                    open.push(other);
                }
            }
        }
        count += 1;
    }
    (count, labels)
}
