//! The neighbour graph in outline: small clusters of cells, and the islands that they form.

use ndarray::{Array2, ArrayView2, Axis};

use crate::cells::FIXED_SEED;
use crate::compute::Job;
use crate::data::{Csr, Result};
use crate::prep::groups::{centres, edge_counts, groups, homes};
use crate::prep::{graph, kmeans, stats};

const CELLS_A_NODE: usize = 30;
const NODES: (usize, usize) = (10, 150);
/// A smaller group of cells is no island of its own...
const LEAST_ISLAND: usize = 20;
/// ...nor is one that has this share of its neighbours elsewhere.
const MOST_LEAK: f64 = 0.2;

pub struct Coarse {
    /// Each cell's node.
    pub home: Vec<usize>,
    /// Each node's cells.
    pub members: Vec<Vec<usize>>,
    pub centres: Array2<f32>,
    /// The edges between two nodes' cells, both ways together.
    pub links: Array2<f64>,
    /// The nodes of each island, from the one with most cells.
    pub islands: Vec<Vec<usize>>,
}

/// The connected groups among `count` nodes, for a symmetric `linked`.
pub fn connected(count: usize, linked: &dyn Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let row = |a| (0..count).filter(move |&b| linked(a, b)).map(|b| (b as u32, 1.0));
    groups(&graph::components(&Csr::from_rows(count, (0..count).map(row))).1)
}

impl Coarse {
    /// `nearest` leads from each cell to its own neighbours, and `graph` is it made symmetric.
    pub fn build(job: &Job, points: ArrayView2<f32>, graph: &Csr, nearest: &Csr) -> Result<Self> {
        let components = groups(&graph::components(graph).1);
        let (mut regions, small): (Vec<_>, Vec<_>) =
            components.into_iter().partition(|cells| cells.len() >= LEAST_ISLAND);
        regions.extend(Some(small.concat()).filter(|cells| !cells.is_empty()));
        let first = Self::within(job, points, nearest, &regions)?;
        if first.islands.len() == regions.len() {
            return Ok(first);
        }
        // Again, so that a small island has enough nodes to show its direction.
        let cells = |nodes: &Vec<usize>| {
            nodes.iter().flat_map(|&node| first.members[node].clone()).collect()
        };
        Self::within(job, points, nearest, &first.islands.iter().map(cells).collect::<Vec<_>>())
    }

    /// Clusters each region of cells on its own.
    fn within(
        job: &Job,
        points: ArrayView2<f32>,
        nearest: &Csr,
        regions: &[Vec<usize>],
    ) -> Result<Self> {
        let mut members: Vec<Vec<usize>> = Vec::new();
        for cells in regions {
            let count =
                (cells.len() / CELLS_A_NODE).clamp(NODES.0, NODES.1).min(cells.len().div_ceil(5));
            let own = points.select(Axis(0), cells);
            let clusters = kmeans::assign(
                job,
                kmeans::centres(job, own.view(), count, FIXED_SEED)?.view(),
                own.view(),
            )?;
            members.extend(
                groups(&clusters).iter().map(|rows| rows.iter().map(|&row| cells[row]).collect()),
            );
        }
        let home = homes(&members);
        let directed = edge_counts(nearest, &home, members.len());
        let mut links = &directed + &directed.t();
        links.diag_mut().fill(0.0);
        let islands = islands(&directed, &members);
        Ok(Self { home, centres: centres(points, &members), members, links, islands })
    }
}

/// A few stray cells reach from one cell type into an unrelated one, but nothing reaches back. So
/// nodes are joined only by edges both ways.
fn islands(directed: &Array2<f64>, members: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let cells = |nodes: &[usize]| nodes.iter().map(|&node| members[node].len()).sum::<usize>();
    let mut islands =
        connected(members.len(), &|a, b| directed[[a, b]].min(directed[[b, a]]) > 0.0);
    islands.sort_by_key(|nodes| cells(nodes));
    let mut at = 0;
    while at < islands.len() {
        let edges = |to: &Vec<usize>| {
            islands[at].iter().flat_map(|&a| to.iter().map(move |&b| directed[[a, b]])).sum()
        };
        let mut outward: Vec<f64> = islands.iter().map(edges).collect();
        let inward = std::mem::take(&mut outward[at]);
        let leak: f64 = outward.iter().sum();
        if leak > 0.0 && (cells(&islands[at]) < LEAST_ISLAND || leak > MOST_LEAK * (leak + inward))
        {
            let stray = std::mem::take(&mut islands[at]);
            islands[stats::top(&outward, 1)[0]].extend(stray);
            islands.remove(at);
        } else {
            at += 1;
        }
    }
    islands.sort_by_key(|nodes| std::cmp::Reverse(cells(nodes)));
    islands
}
