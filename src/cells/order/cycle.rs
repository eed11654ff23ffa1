//! The phase of cells that cycle.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2, Axis, stack};

use super::island::Island;
use super::portraits::Portraits;
use crate::compute::{gemm, linalg};
use crate::data::Result;
use crate::prep::stats;

/// Without a root, phase 0 is in the widest arc that holds this share of the cells.
const SEAM_SHARE: f64 = 0.03;

/// Vectors have an entry for each of `cells`.
pub struct Cycle {
    pub cells: Vec<usize>,
    /// The cells of the island that lie off the cycle.
    pub others: Vec<usize>,
    /// From 0 to 1.
    pub phase: Vec<f64>,
    /// Each cell's distance from the axis, over the typical one. Near it, the phase is in doubt.
    pub amplitude: Vec<f64>,
}

/// The nodes that lie within the loop's own diameter of it, and the others.
fn near_loop(island: &Island, ring: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let across = |node: usize| ring.iter().map(move |&other| island.distance(node, other));
    let diameter = ring.iter().flat_map(|&node| across(node)).fold(0.0, f32::max);
    (0..island.nodes()).partition(|&node| across(node).any(|gap| gap <= diameter))
}

impl Cycle {
    /// Around a cycle the lead of node i over node j, Σ (u_i s_j − u_j s_i) over the genes, goes as
    /// sin(θ_j − θ_i). So the leading plane of that antisymmetric matrix holds cos θ and sin θ, even
    /// where noise fills in the hole of the `ring`. None if the cells span no plane.
    pub fn of(
        island: &Island,
        portraits: &Portraits,
        ring: &[usize],
        points: ArrayView2<f32>,
        root: Option<usize>,
    ) -> Result<Option<Self>> {
        let (nodes, others) = near_loop(island, ring);
        let mass = island.mass.select(Axis(0), &nodes).mapv(f64::from);
        let own = |all: &Array2<f32>| all.select(Axis(0), &nodes).mapv(f64::from);
        let middle = |all: &Array2<f32>| mass.dot(&own(all)) / mass.sum();
        let [leader, follower, centres] = [&portraits.leader, &portraits.follower, &island.centres]
            .map(|all| (own(all) - middle(all)) * mass.mapv(f64::sqrt).insert_axis(Axis(1)));
        let products = gemm::product(leader.view(), follower.t());
        let lead = &products - &products.t();
        let vectors = linalg::symmetric_eigen(gemm::product(lead.t(), lead.view()).view())?.1;
        let (cosine, sine) = (vectors.column(0), -lead.dot(&vectors.column(0)));
        let sine = &sine / sine.dot(&sine).sqrt();
        let axes = gemm::product(stack![Axis(0), cosine, sine].view(), centres.view());
        let Some(onto) =
            linalg::solve_positive(gemm::product(axes.view(), axes.t()).view(), axes.view())
        else {
            return Ok(None);
        };
        let cells = island.cells_of(nodes.iter().copied());
        let centred = points.select(Axis(0), &cells).mapv(f64::from) - middle(&island.centres);
        let plane = gemm::product(centred.view(), onto.t());
        let (turns, radii): (Vec<f64>, Vec<f64>) =
            plane.outer_iter().map(|at| (at[1].atan2(at[0]) / TAU, at[1].hypot(at[0]))).unzip();
        let root = root.and_then(|root| cells.binary_search(&root).ok());
        let (start, typical) =
            (root.map_or_else(|| seam(&turns), |at| turns[at]), stats::median(&radii));
        Ok(Some(Self {
            cells,
            others: island.cells_of(others),
            phase: turns.iter().map(|turn| (turn - start).rem_euclid(1.0)).collect(),
            amplitude: radii.iter().map(|radius| radius / typical).collect(),
        }))
    }
}

/// Where the cells are sparsest, so that fewest lie close to both ends of time.
fn seam(turns: &[f64]) -> f64 {
    let (order, span) = (stats::order(turns), (SEAM_SHARE * turns.len() as f64).ceil() as usize);
    let turn = |rank: usize| turns[order[rank % order.len()]];
    let width = |rank: usize| (turn(rank + span) - turn(rank)).rem_euclid(1.0);
    let widest = stats::top(&(0..order.len()).map(width).collect::<Vec<_>>(), 1)[0];
    turn(widest) + width(widest) / 2.0
}
