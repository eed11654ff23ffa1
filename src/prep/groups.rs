//! Groups of cells, each as a list of their positions.

use ndarray::{Array2, ArrayView2, Axis};

use super::stats;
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

/// Disjoint pools of like points, each of at least `size` unless there are fewer in all. A set is
/// cut across its principal axis, where the two sides differ most, until no cut is left.
pub fn pools(points: ArrayView2<f32>, size: usize) -> Vec<Vec<usize>> {
    let (mut open, mut pools) = (vec![Vec::from_iter(0..points.nrows())], Vec::new());
    while let Some(rows) = open.pop() {
        if rows.len() < 2 * size {
            pools.push(rows);
            continue;
        }
        let along = along_principal_axis(points.select(Axis(0), &rows));
        let order = stats::order(&along);
        let mut sum = 0.0;
        let between = |(at, run): (usize, &[usize])| {
            sum += run.iter().map(|&place| along[place]).sum::<f64>();
            let left = (at + 1) * size;
            sum * sum / (left * (rows.len() - left)) as f64
        };
        let cuts: Vec<f64> =
            order[..rows.len() - size].chunks_exact(size).enumerate().map(between).collect();
        let (left, right) = order.split_at((stats::top(&cuts, 1)[0] + 1) * size);
        open.extend([right, left].map(|side| side.iter().map(|&place| rows[place]).collect()));
    }
    pools
}

/// Each point's centred coordinate on that axis, found roughly by power iteration.
fn along_principal_axis(mut points: Array2<f32>) -> Vec<f64> {
    points -= &(points.sum_axis(Axis(0)) / points.nrows() as f32);
    let start = points.std_axis(Axis(0), 0.0);
    let axis = (0..8).fold(start, |axis, _| {
        let next = points.t().dot(&points.dot(&axis));
        &next / next.dot(&next).sqrt().max(f32::MIN_POSITIVE)
    });
    points.dot(&axis).iter().map(|&place| f64::from(place)).collect()
}
