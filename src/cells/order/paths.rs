//! The path between each two nodes of an island.

use ndarray::Array2;

use super::island::Island;
use crate::prep::stats;

/// A step costs its squared length, so a path keeps to the cells and does not cut corners.
pub struct Paths {
    pub length: Array2<f32>,
    /// On the path from a row to a column, the last node but one.
    pub before: Array2<usize>,
    cost: Array2<f64>,
}

impl Paths {
    /// By Floyd and Warshall's method.
    pub fn of(island: &Island) -> Self {
        let count = island.nodes();
        let mut length = Array2::from_shape_fn((count, count), |(a, b)| island.distance(a, b));
        let mut before = Array2::from_shape_fn((count, count), |(from, _)| from);
        let mut cost = Array2::from_shape_fn((count, count), |(a, b)| match () {
            () if a == b => 0.0,
            () if island.linked[[a, b]] => f64::from(length[[a, b]]).powi(2) + 1e-6,
            () => f64::INFINITY,
        });
        for via in 0..count {
            for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
                let through = cost[[from, via]] + cost[[via, to]];
                if through < cost[[from, to]] {
                    cost[[from, to]] = through;
                    length[[from, to]] = length[[from, via]] + length[[via, to]];
                    before[[from, to]] = before[[via, to]];
                }
            }
        }
        Self { length, before, cost }
    }

    /// The other nodes, each after all that lie on its path.
    pub fn outward_from(&self, start: usize) -> Vec<usize> {
        stats::order(&self.cost.row(start).to_vec()).split_off(1)
    }

    fn between(&self, from: usize, to: usize) -> Vec<usize> {
        let earlier = |&node: &usize| (node != from).then(|| self.before[[from, node]]);
        let mut nodes: Vec<usize> = std::iter::successors(Some(to), earlier).collect();
        nodes.reverse();
        nodes
    }

    /// The nodes of the loop that a `link` closes between the paths from `start` to its two ends.
    pub fn closed_by(&self, start: usize, link: (usize, usize)) -> Vec<usize> {
        let (out, back) = (self.between(start, link.0), self.between(start, link.1));
        let shared = out.iter().zip(&back).take_while(|(a, b)| a == b).count();
        out[shared - 1..].iter().chain(back[shared..].iter().rev()).copied().collect()
    }
}
