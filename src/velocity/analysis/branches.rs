//! The fates of one connected flow, in the space of the cells: where each ends, and which cells are
//! committed to it.
//!
//! A fate need not be a sink. Its cells may border a larger fate and leak into it, as epsilon cells
//! do into alpha cells. What sets it apart is that no route to another fate passes near it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ndarray::{Array1, Array2, Axis};

use crate::compute::{Job, gemm, linalg};
use crate::data::{Csr, Result};
use crate::prep::groups::spread_evenly;
use crate::prep::neighbours::{exact_query, squared_distance};
use crate::prep::stats;

/// A branch is a fate if it leaves the other routes by this share of the longest journey...
const LEAST_BRANCH: f64 = 0.2;
/// ...and by this many times as much as the median cell does.
const LEAST_EXCESS: f64 = 2.5;
/// Cells that are this share of the way along a branch seed its committed cells.
const SEED_SHARE: f32 = 1.0 / 3.0;
const REFINEMENTS: usize = 4;
const MOST_ROUTE_CELLS: usize = 200;

/// A late cell that lies off the routes.
pub struct Branch {
    pub tip: usize,
    /// As a share of the longest journey.
    pub length: f64,
    pub stands_out: bool,
}

pub struct Routes {
    /// Smoothed over the graph.
    points: Array2<f32>,
    roots: Vec<usize>,
    /// The cell before each on its route from a root.
    before: Vec<Option<usize>>,
    late: Vec<bool>,
}

/// By Dijkstra's method. A step costs its squared length, so a route keeps to the cells.
fn predecessors(edges: &Csr, points: &Array2<f32>, roots: &[usize]) -> Vec<Option<usize>> {
    let (mut costs, mut before) = (vec![f32::INFINITY; edges.nrows()], vec![None; edges.nrows()]);
    roots.iter().for_each(|&root| costs[root] = 0.0);
    // The bits of numbers that are not negative sort as the numbers do.
    let mut open = BinaryHeap::from_iter(roots.iter().map(|&root| Reverse((0_u32, root))));
    while let Some(Reverse((bits, cell))) = open.pop() {
        if bits > costs[cell].to_bits() {
            continue;
        }
        for (next, _) in edges.entries(cell) {
            let cost = costs[cell] + squared_distance(points.row(cell), points.row(next));
            if cost < costs[next] {
                (costs[next], before[next]) = (cost, Some(cell));
                open.push(Reverse((cost.to_bits(), next)));
            }
        }
    }
    before
}

/// From the nearest of the cells `from` to each cell.
fn offsets(job: &Job, points: &Array2<f32>, from: &[usize]) -> Result<Array2<f32>> {
    let nearest = exact_query(job, points.select(Axis(0), from).view(), points.view(), 1)?;
    let nearest = Vec::from_iter(nearest.indices.iter().map(|&at| from[at as usize]));
    Ok(points - &points.select(Axis(0), &nearest))
}

fn lengths(offsets: &Array2<f32>) -> Vec<f64> {
    offsets.outer_iter().map(|own| f64::from(own.dot(&own).sqrt())).collect()
}

/// Each row's greatest column, if that is over `least`.
fn classes(scores: &Array2<f32>, least: f32) -> Vec<Option<usize>> {
    let best = |row: ndarray::ArrayView1<f32>| {
        (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).filter(|&at| row[at] > least)
    };
    scores.outer_iter().map(best).collect()
}

impl Routes {
    pub fn new(edges: &Csr, points: Array2<f32>, potential: &[f64], roots: Vec<usize>) -> Self {
        let middle = stats::median(potential);
        let late = potential.iter().map(|&height| height > middle).collect();
        Self { before: predecessors(edges, &points, &roots), points, roots, late }
    }

    /// The roots, and the cells on the way from them to these `tips`.
    fn leading_to(&self, tips: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let route = |tip| Vec::from_iter(std::iter::successors(Some(tip), |&at| self.before[at]));
        let routes = tips.into_iter().flat_map(|tip| spread_evenly(&route(tip), MOST_ROUTE_CELLS));
        routes.chain(self.roots.iter().copied()).collect()
    }

    /// The branches that no route to the `sinks` explains, longest first: `wanted` of them, or else
    /// those that stand out, up to `most`.
    pub fn branches(
        &self,
        job: &Job,
        sinks: &[usize],
        wanted: usize,
        most: usize,
    ) -> Result<Vec<Branch>> {
        let journey = stats::quantile(&lengths(&offsets(job, &self.points, &self.roots)?), 1.0);
        let (mut points, mut found) = (self.points.clone(), Vec::<Branch>::new());
        while found.len() < most.max(wanted) {
            let tips = sinks.iter().copied().chain(found.iter().map(|branch| branch.tip));
            let offsets = offsets(job, &points, &self.leading_to(tips))?;
            let gaps = lengths(&offsets);
            let late =
                (0..gaps.len()).filter(|&cell| self.late[cell] && gaps[cell] > 1e-3 * journey);
            let Some(tip) = late.max_by(|&a, &b| gaps[a].total_cmp(&gaps[b])) else { break };
            let stands_out =
                gaps[tip] > (LEAST_BRANCH * journey).max(LEAST_EXCESS * stats::median(&gaps));
            if !stands_out && found.len() >= wanted {
                break;
            }
            // Its direction is taken out, so that a second route to the same fate is not another.
            let axis = (&offsets.row(tip) / gaps[tip] as f32).insert_axis(Axis(0));
            points -= &(gemm::product(points.view(), axis.t()) * &axis);
            found.push(Branch { tip, length: gaps[tip] / journey, stands_out });
        }
        Ok(found)
    }

    /// Cells × `tips`: how far each cell has left the routes to the other tips for this one, from 0
    /// on them to 1 at the tip.
    pub fn progress(&self, job: &Job, tips: &[usize]) -> Result<Array2<f32>> {
        let mut progress = Array2::zeros((self.points.nrows(), tips.len()));
        for (mut own, &tip) in progress.columns_mut().into_iter().zip(tips) {
            let others = self.leading_to(tips.iter().copied().filter(|&other| other != tip));
            let offsets = offsets(job, &self.points, &others)?;
            let axis = offsets.row(tip);
            own.assign(&(offsets.dot(&axis) / axis.dot(&axis).max(f32::MIN_POSITIVE)));
        }
        Ok(progress)
    }

    /// The fate, if any, that each cell is committed to. Branches share some of their genes, so the
    /// cells that have made `progress` only seed a linear discriminant between the fates and the
    /// other late cells. Each class weighs the same, so that a rare fate is not swallowed.
    pub fn commitments(&self, progress: &Array2<f32>) -> Vec<Option<usize>> {
        let (fates, mut own) = (progress.ncols(), classes(progress, SEED_SHARE));
        let rows =
            Vec::from_iter((0..own.len()).filter(|&cell| self.late[cell] || own[cell].is_some()));
        let mut features = Array2::ones((rows.len(), self.points.ncols() + 1));
        features
            .slice_mut(ndarray::s![.., 1..])
            .assign(&self.points.select(Axis(0), &rows).mapv(f64::from));
        let mut class = Vec::from_iter(rows.iter().map(|&cell| own[cell].unwrap_or(fates)));
        for _ in 0..REFINEMENTS {
            let members = Array2::from_shape_fn((rows.len(), fates + 1), |(row, at)| {
                f64::from(class[row] == at)
            });
            let sizes = members.sum_axis(Axis(0));
            let weights: Array1<f64> = class.iter().map(|&at| sizes[at].recip()).collect();
            let weighted = &features * &weights.insert_axis(Axis(1));
            let mut normal = gemm::product(weighted.t(), features.view());
            normal.diag_mut().mapv_inplace(|sum| sum * (1.0 + 1e-6) + 1e-12);
            let right = gemm::product(weighted.t(), members.view());
            let Some(slopes) = linalg::solve_positive(normal.view(), right.view()) else { break };
            let scores = gemm::product(features.view(), slopes.view()).mapv(|score| score as f32);
            class = classes(&scores, f32::MIN).into_iter().map(|at| at.unwrap_or(fates)).collect();
            for (&cell, sure) in rows.iter().zip(classes(&scores, 0.5)) {
                own[cell] = sure.filter(|&at| at < fates);
            }
        }
        own
    }
}
