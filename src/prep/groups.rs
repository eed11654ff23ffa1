//! Groups of cells, each as a list of their positions.

use ndarray::{Array2, ArrayView2, Axis};

use crate::data::Csr;

/// The positions that share each key, in the order of the keys.
pub fn groups<K: Ord + Copy>(keys: &[K]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by_key(|&at| keys[at]);
    order.chunk_by(|&a, &b| keys[a] == keys[b]).map(<[usize]>::to_vec).collect()
}

/// The inverse of `groups`.
pub fn homes(groups: &[Vec<usize>]) -> Vec<usize> {
    let mut home = vec![0; groups.iter().map(Vec::len).sum()];
    groups.iter().enumerate().for_each(|(group, all)| all.iter().for_each(|&at| home[at] = group));
    home
}

/// The mean row of each group.
pub fn centres(points: ArrayView2<f32>, groups: &[Vec<usize>]) -> Array2<f32> {
    let mut centres = Array2::zeros((groups.len(), points.ncols()));
    for (mut centre, rows) in centres.outer_iter_mut().zip(groups) {
        centre.assign(&(points.select(Axis(0), rows).sum_axis(Axis(0)) / rows.len() as f32));
    }
    centres
}

/// How many edges lead from each group to each.
pub fn edge_counts(edges: &Csr, home: &[usize], groups: usize) -> Array2<f64> {
    let mut counts = Array2::zeros((groups, groups));
    edges.triplets().for_each(|(from, to, _)| counts[[home[from], home[to]]] += 1.0);
    counts
}

/// At most `most` of the items, at even steps.
pub fn spread_evenly(items: &[usize], most: usize) -> Vec<usize> {
    let count = items.len().min(most);
    (0..count).map(|at| items[at * items.len() / count]).collect()
}
