//! What splicing says about a proposed flow through one island.
//!
//! Whatever transcription does, ds/dt = β u − γ s. So the part of u that s does not explain must
//! correlate with the slope of s along the true flow, and against it along the reverse. No steady
//! state is assumed, so a boost of transcription does not mislead the test.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::coarse::{Coarse, connected};
use crate::compute::{linalg, sparse};
use crate::data::Csr;
use crate::prep::neighbours::squared_distance;
use crate::prep::stats;

/// A gene testifies if its u and s correlate this well across the nodes.
const LEAST_CORRELATION: f32 = 0.3;
/// With fewer nodes, u and s are fitted too well to leave a lead.
const LEAST_NODES: usize = 5;

pub struct Island {
    pub links: Array2<f64>,
    /// Each node's share of the cells.
    pub mass: Array1<f64>,
    squared_gaps: Array2<f64>,
    /// Nodes × genes, standardised: s, and the part of u that s does not explain.
    spliced: Array2<f32>,
    lead: Array2<f32>,
}

/// A proposed flow: cells enter at the sources and spread until every node has its share.
#[derive(Clone)]
pub struct Flow {
    /// Nodes, each with its share of the inflow.
    pub sources: Vec<(usize, f64)>,
    /// Pairs of nodes between which nothing flows: where a cycle ends and begins again.
    pub cuts: Vec<(usize, usize)>,
    /// Rises along the flow.
    pub potential: Vec<f64>,
    /// One correlation for each gene.
    pub scores: Vec<f64>,
}

/// The mean in standard errors; 0 if there are too few values to tell.
fn z_score(values: &[f64]) -> f64 {
    let z = stats::mean(values) / stats::sd(values) * (values.len() as f64 - 1.0).sqrt();
    if z.is_finite() && values.len() > 2 { z } else { 0.0 }
}

impl Flow {
    pub fn score(&self) -> f64 {
        if self.scores.is_empty() { 0.0 } else { stats::mean(&self.scores) }
    }

    /// How surely the genes prefer this flow to its reverse.
    pub fn significance(&self) -> f64 {
        z_score(&self.scores)
    }

    /// How surely they prefer it to another.
    pub fn lead_over(&self, other: &Self) -> f64 {
        z_score(&self.scores.iter().zip(&other.scores).map(|(a, b)| a - b).collect::<Vec<_>>())
    }
}

fn standardised(values: Array2<f32>, mass: &Array1<f32>) -> Array2<f32> {
    let centred = &values - &mass.dot(&values);
    let spreads = mass.dot(&centred.mapv(|x| x * x));
    centred * &spreads.mapv(|variance| if variance > 1e-10 { variance.sqrt().recip() } else { 0.0 })
}

impl Island {
    /// `u` and `s` are all the coarse graph's nodes × genes.
    pub fn new(coarse: &Coarse, nodes: &[usize], u: ArrayView2<f32>, s: ArrayView2<f32>) -> Self {
        let mut mass: Array1<f64> =
            nodes.iter().map(|&node| coarse.members[node].len() as f64).collect();
        mass /= mass.sum();
        let weights = mass.mapv(|share| share as f32);
        let [u, s] = [u, s].map(|all| standardised(all.select(Axis(0), nodes), &weights));
        let correlations = weights.dot(&(&u * &s));
        let testifies =
            |&gene: &usize| nodes.len() >= LEAST_NODES && correlations[gene] > LEAST_CORRELATION;
        let genes: Vec<usize> = (0..s.ncols()).filter(testifies).collect();
        let lead = standardised(u - &s * &correlations, &weights);
        let gap = |(a, b): (usize, usize)| {
            f64::from(squared_distance(coarse.centres.row(nodes[a]), coarse.centres.row(nodes[b])))
        };
        let columns =
            |all: Array2<f32>| all.select(Axis(1), &genes).as_standard_layout().into_owned();
        Self {
            links: coarse.links.select(Axis(0), nodes).select(Axis(1), nodes),
            mass,
            squared_gaps: Array2::from_shape_fn((nodes.len(), nodes.len()), gap),
            spliced: columns(s),
            lead: columns(lead),
        }
    }

    pub fn size(&self) -> usize {
        self.mass.len()
    }

    fn links_without(&self, cuts: &[(usize, usize)]) -> Array2<f64> {
        let mut links = self.links.clone();
        cuts.iter().for_each(|&(a, b)| (links[[a, b]], links[[b, a]]) = (0.0, 0.0));
        links
    }

    /// Row r is the potential with r as the only source: the mean time that a random walk takes
    /// to reach r. Unlike a shortest path, it is not misled by a few doublets. None if the cuts
    /// split the island.
    pub fn potentials(&self, cuts: &[(usize, usize)]) -> Option<Array2<f64>> {
        let (links, size) = (self.links_without(cuts), self.size());
        if connected(size, &|a, b| links[[a, b]] > 0.0).len() > 1 {
            return None;
        }
        // The constant makes the Laplacian invertible, and drops out of every difference.
        let laplacian = Array2::from_diag(&links.sum_axis(Axis(1))) - &links + 1.0;
        let inverse = linalg::solve_positive(laplacian.view(), Array2::eye(size).view())?;
        let spread = inverse.dot(&self.mass);
        Some(Array2::from_shape_fn((size, size), |(root, node)| {
            spread[node] - inverse[[root, node]] - (spread[root] - inverse[[root, root]])
        }))
    }

    /// `potentials` are those under the same `cuts`.
    pub fn flow(
        &self,
        sources: Vec<(usize, f64)>,
        cuts: &[(usize, usize)],
        potentials: &Array2<f64>,
    ) -> Flow {
        let height =
            |node| sources.iter().map(|&(root, share)| share * potentials[[root, node]]).sum();
        let potential: Vec<f64> = (0..self.size()).map(height).collect();
        let links = self.links_without(cuts);
        let rows = (0..self.size()).map(|node| self.slope_weights(&links, &potential, node));
        let slopes = sparse::times_dense(&Csr::from_rows(self.size(), rows), self.spliced.view());
        let [mut products, mut squares] = [(); 2].map(|()| vec![0.0; slopes.ncols()]);
        for ((slopes, lead), &mass) in
            slopes.outer_iter().zip(self.lead.outer_iter()).zip(&self.mass)
        {
            for (gene, (&slope, &lead)) in slopes.iter().zip(&lead).enumerate() {
                products[gene] += mass * f64::from(slope * lead);
                squares[gene] += mass * f64::from(slope * slope);
            }
        }
        let scores =
            products.iter().zip(squares).map(|(sum, square)| sum / (square + 1e-30).sqrt());
        Flow { scores: scores.collect(), sources, cuts: cuts.to_vec(), potential }
    }

    /// The share of the cells at which two flows run against each other.
    pub fn turned(&self, one: &Flow, other: &Flow) -> f64 {
        let along = |node: usize| -> f64 {
            let rise = |flow: &Flow, to: usize| flow.potential[to] - flow.potential[node];
            (0..self.size())
                .map(|to| self.links[[node, to]] * rise(one, to) * rise(other, to))
                .sum()
        };
        (0..self.size()).filter(|&node| along(node) < 0.0).map(|node| self.mass[node]).sum()
    }

    /// The weights on a node's neighbours that give a slope along the flow, per unit of distance.
    fn slope_weights(
        &self,
        links: &Array2<f64>,
        potential: &[f64],
        node: usize,
    ) -> Vec<(u32, f32)> {
        let others = || (0..self.size()).filter(|&other| links[[node, other]] > 0.0);
        let mut near: Vec<(usize, f64)> =
            others().map(|other| (other, links[[node, other]].sqrt())).collect();
        // The node itself, so that a tip with one neighbour has a slope.
        near.push((node, near.iter().map(|entry| entry.1).fold(1.0, f64::max)));
        let sum = |term: &dyn Fn(usize) -> f64| {
            near.iter().map(|&(at, weight)| weight * term(at)).sum::<f64>()
        };
        let level = sum(&|at| potential[at]) / sum(&|_| 1.0);
        let norm = (sum(&|at| (potential[at] - level).powi(2))
            * sum(&|at| self.squared_gaps[[node, at]]))
        .sqrt();
        let weight = |&(at, weight): &(usize, f64)| {
            (at as u32, (weight * (potential[at] - level) / norm) as f32)
        };
        if norm > 0.0 { near.iter().map(weight).collect() } else { Vec::new() }
    }
}
