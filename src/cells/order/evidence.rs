//! What the phase portraits say about each path through an island.
//!
//! If one signal leads another, as u does s under ds/dt = β u − γ s, a gene's portrait turns one
//! way whether the gene rises or falls. So the area between the curve that a path traces and its
//! chord, Σ (u_i s_j − u_j s_i) over the steps i → j and the step back, is positive along the true
//! direction and negative against it. It needs no steady state, and no rate or offset changes it.
//! It is zero for mixtures of two types, and no term multiplies a node's noise by itself, so
//! nothing draws the arrows toward the middle of the data.
//!
//! Without a lead, exchanging a gene's two signals changes nothing but the sign of its areas. The
//! null is therefore drawn from the data, by giving each gene a random sign.

use multiversion::multiversion;
use ndarray::{Array1, Array2, Array3, ArrayView1, ArrayViewMut1, Axis, s};
use rand::RngExt;
use rayon::prelude::*;

use super::island::Island;
use super::paths::Paths;
use super::portraits::Portraits;
use crate::cells::FIXED_SEED;
use crate::compute::math::sum_pairs;
use crate::compute::{Job, gemm};
use crate::data::{Result, random};
use crate::prep::stats;

/// Draws of the null for whole flows, and the share of them that may pass.
const NULL_DRAWS: usize = 4000;
const FALSE_ALARMS: f64 = 0.001;
const DRAWS_A_BLOCK: usize = 500;
/// Draws for single paths. Added to the observed areas, they also resample the genes.
pub const RESAMPLES: usize = 100;

/// A flow through the whole island, as the genes judge it.
#[derive(Clone, Copy, Default)]
pub struct Support {
    /// In standard errors across the genes.
    pub z: f32,
    /// The share of the genes that prefer it to its reverse.
    pub agreement: f32,
    /// Whether chromatin gives more of `z` than splicing does.
    pub from_chromatin: bool,
}

pub struct Loop {
    pub nodes: Vec<usize>,
    pub area: f32,
    pub support: Support,
}

pub struct Evidence {
    /// From × to, summed over the genes: as observed, then under each draw of the null.
    areas: Array3<f32>,
    /// The observed areas in standard errors.
    pub z: Array2<f32>,
    /// No draw of the null gave any path a greater `z`.
    pub path_threshold: f32,
    /// For each node, the flow from it to all the others.
    pub rooted: Vec<Support>,
    /// The closed path that encloses most.
    pub best_loop: Loop,
    /// For each draw of the null, the best `z` of any of those flows and loops.
    null: Vec<f32>,
}

/// Genes × `draws`.
fn random_signs(genes: usize, draws: usize, stream: usize) -> Array2<f32> {
    let mut rng = random::stream(FIXED_SEED, "signs of the genes", stream as u64);
    let mut signs = vec![0.0; genes * draws];
    for chunk in signs.chunks_mut(64) {
        let bits: u64 = rng.random();
        (0..).zip(chunk).for_each(|(at, sign)| *sign = 1.0 - 2.0 * ((bits >> at) & 1) as f32);
    }
    Array2::from_shape_vec((genes, draws), signs).expect("genes × draws values")
}

fn row(all: &Array2<f32>, at: usize) -> &[f32] {
    all.row(at).to_slice().expect("standard layout")
}

fn norm(areas: ArrayView1<f32>) -> f32 {
    // The constant keeps rounding errors, on a path that encloses nothing, from counting.
    (areas.dot(&areas) + 1e-4).sqrt()
}

/// Each gene's say in a flow: the signed root of its area, so that a few genes cannot decide.
/// Their squares sum to 1, so their sum is a z-score.
fn votes(areas: ArrayView1<f32>) -> Array1<f32> {
    let total: f32 = areas.iter().map(|area| area.abs()).sum();
    areas.mapv(|area| (area.abs() / (total + 1e-2)).sqrt().copysign(area))
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn add_areas(leader: [&[f32]; 2], follower: [&[f32]; 2], areas: &mut [f32]) {
    let ([u0, u1], [s0, s1]) = (leader, follower);
    for (area, ((u0, s0), (u1, s1))) in
        areas.iter_mut().zip(u0.iter().zip(s0).zip(u1.iter().zip(s1)))
    {
        *area += u0 * s1 - u1 * s0;
    }
}

/// Writes the areas of the loop that goes `out`, takes a `step` and comes `back`, and gives the sum
/// of their squares.
#[multiversion(targets("x86_64+avx2+fma"))]
fn close_loop(out: &[f32], step: &[f32], back: &[f32], areas: &mut [f32]) -> f32 {
    for (area, ((out, step), back)) in areas.iter_mut().zip(out.iter().zip(step).zip(back)) {
        *area = out - back + step;
    }
    sum_pairs(areas, areas, |area, _| area * area)
}

/// Two linked nodes, and each gene's area under the step between them.
type Link = ((usize, usize), Array1<f32>);

impl Portraits {
    fn links(&self, island: &Island) -> Vec<Link> {
        let link = |((a, b), _)| {
            let mut areas = Array1::zeros(self.leader.ncols());
            self.add_step(a, b, areas.view_mut());
            ((a, b), areas)
        };
        island.linked.indexed_iter().filter(|((a, b), is)| **is && a < b).map(link).collect()
    }

    /// Adds each gene's area under one step.
    fn add_step(&self, from: usize, to: usize, areas: ArrayViewMut1<f32>) {
        let ends = |all| [from, to].map(|at| row(all, at));
        let areas = areas.into_slice().expect("standard layout");
        add_areas(ends(&self.leader), ends(&self.follower), areas);
    }

    fn support(&self, votes: &Array1<f32>) -> Support {
        let z = votes.sum();
        let chromatin = votes.iter().zip(&self.of_chromatin).filter(|(_, is)| **is);
        Support {
            z,
            agreement: votes.iter().filter(|&&vote| vote > 0.0).count() as f32 / votes.len() as f32,
            from_chromatin: chromatin.map(|(vote, _)| vote).sum::<f32>() > z.abs() / 2.0,
        }
    }
}

/// The paths from one node, and the largest loop that a single link makes of two of them.
struct Fan {
    areas: Array2<f32>,
    errors: Vec<f32>,
    rooted: Array1<f32>,
    closing_link: (usize, usize),
    loop_areas: Array1<f32>,
}

impl Fan {
    fn of(
        start: usize,
        island: &Island,
        paths: &Paths,
        portraits: &Portraits,
        links: &[Link],
        signs: &Array2<f32>,
    ) -> Self {
        let mut areas = Array2::zeros(portraits.leader.dim());
        for node in paths.outward_from(start) {
            let before = paths.before[[start, node]];
            let (known, mut own) = areas.multi_slice_mut((s![before, ..], s![node, ..]));
            own.assign(&known);
            portraits.add_step(before, node, own);
        }
        let (mut closing_link, mut largest) = ((start, start), 0.0);
        let [mut closed, mut loop_areas] = [(); 2].map(|()| vec![0.0; areas.ncols()]);
        let on_a_path = |a, b| paths.before[[start, b]] == a || paths.before[[start, a]] == b;
        for &((a, b), ref step) in links.iter().filter(|((a, b), _)| !on_a_path(*a, *b)) {
            let step = step.as_slice().expect("standard layout");
            // Chosen by size and not by sign, so the choice is the same under the null.
            let size = close_loop(row(&areas, a), step, row(&areas, b), &mut closed);
            if size > largest {
                (largest, closing_link) = (size, (a, b));
                std::mem::swap(&mut closed, &mut loop_areas);
            }
        }
        for (node, own) in areas.outer_iter_mut().enumerate() {
            portraits.add_step(node, start, own);
        }
        let mut sums = Array2::zeros((areas.nrows(), signs.ncols()));
        gemm::gemm_serial(1.0, areas.view(), signs.view(), 0.0, sums.view_mut());
        let mut rooted = Array1::zeros(areas.ncols());
        areas.outer_iter().zip(&island.mass).for_each(|(own, &mass)| rooted.scaled_add(mass, &own));
        let errors = areas.outer_iter().map(norm).collect();
        Self { areas: sums, errors, rooted, closing_link, loop_areas: loop_areas.into() }
    }
}

impl Evidence {
    pub fn new(job: &Job, island: &Island, paths: &Paths, portraits: &Portraits) -> Result<Self> {
        let (nodes, genes) = portraits.leader.dim();
        let mut signs = random_signs(genes, 1 + RESAMPLES, 0);
        signs.column_mut(0).fill(1.0);
        let links = portraits.links(island);
        let fan =
            |start| job.check().map(|()| Fan::of(start, island, paths, portraits, &links, &signs));
        let fans: Vec<Fan> = (0..nodes).into_par_iter().map(fan).collect::<Result<_>>()?;
        let areas = Array3::from_shape_fn((nodes, nodes, 1 + RESAMPLES), |(from, to, draw)| {
            fans[from].areas[[to, draw]]
        });
        let z =
            |from: usize, to: usize, draw: usize| areas[[from, to, draw]] / fans[from].errors[to];
        let by_chance = areas.indexed_iter().filter(|((_, _, draw), _)| *draw > 0);
        let path_threshold = by_chance.map(|((a, b, draw), _)| z(a, b, draw)).fold(0.0, f32::max);

        let mut flows = Array2::zeros((2 * nodes, genes));
        for (start, fan) in fans.iter().enumerate() {
            flows.row_mut(start).assign(&votes(fan.rooted.view()));
            flows.row_mut(nodes + start).assign(&votes(fan.loop_areas.view()));
        }
        let block = |stream: usize| {
            let scores =
                gemm::product(flows.view(), random_signs(genes, DRAWS_A_BLOCK, stream).view());
            // A loop may run either way.
            let score = |(at, z): (usize, &f32)| if at < nodes { *z } else { z.abs() };
            let best =
                |draw: ArrayView1<f32>| draw.iter().enumerate().map(score).fold(0.0, f32::max);
            scores.axis_iter(Axis(1)).map(best).collect::<Vec<_>>()
        };
        let null = (1..=NULL_DRAWS / DRAWS_A_BLOCK).into_par_iter().flat_map_iter(block).collect();

        let enclosed: Vec<f64> = fans.iter().map(|fan| fan.loop_areas.sum().abs().into()).collect();
        let start = stats::top(&enclosed, 1)[0];
        let forward = &fans[start].loop_areas * fans[start].loop_areas.sum().signum();
        Ok(Self {
            z: Array2::from_shape_fn((nodes, nodes), |(from, to)| z(from, to, 0)),
            path_threshold,
            rooted: fans.iter().map(|fan| portraits.support(&votes(fan.rooted.view()))).collect(),
            best_loop: Loop {
                nodes: paths.closed_by(start, fans[start].closing_link),
                area: enclosed[start] as f32,
                support: portraits.support(&votes(forward.view())),
            },
            null,
            areas,
        })
    }

    pub fn area(&self, from: usize, to: usize) -> f32 {
        self.areas[[from, to, 0]]
    }

    /// As if other genes had been measured.
    pub fn resampled_area(&self, from: usize, to: usize, draw: usize) -> f32 {
        self.area(from, to) + self.areas[[from, to, 1 + draw]]
    }

    pub fn largest_area(&self) -> f32 {
        self.areas.index_axis(Axis(2), 0).fold(0.0, |most, &area| area.max(most))
    }

    /// The `z` that a flow must pass, so that in none of these islands one passes by chance.
    pub fn threshold<'a>(islands: impl Iterator<Item = &'a Self>) -> f32 {
        let mut best = vec![0.0_f32; NULL_DRAWS];
        for island in islands {
            best.iter_mut().zip(&island.null).for_each(|(best, z)| *best = best.max(*z));
        }
        // With very few genes the best draws equal the observed value, up to rounding.
        stats::quantile(&best, 1.0 - FALSE_ALARMS) as f32 + 1e-3
    }
}
