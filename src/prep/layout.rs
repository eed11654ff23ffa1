//! A picture of the cells in two dimensions, by UMAP's forces (McInnes et al. 2018).
//!
//! A sample of landmarks is laid out, and every other cell is placed among its nearest landmarks,
//! so the cost is linear in cells.

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;

use super::{graph, neighbours};
use crate::compute::Job;
use crate::compute::gemm::product;
use crate::compute::linalg::symmetric_eigen;
use crate::data::{Csr, Result, random};

const LANDMARKS: usize = 5000;
const NEIGHBOURS: usize = 15;
const ANCHORS: usize = 3;
const EPOCHS: usize = 150;
const REPULSIONS: usize = 4;
/// Similarity on the page is 1 / (1 + SPREAD · distance²), near UMAP's curve for scanpy's defaults.
const SPREAD: f32 = 0.7;
const LARGEST_MOVE: f32 = 4.0;

type Place = [f32; 2];

/// Cells × 2, from cells × any dimensions.
pub fn embed(job: &Job, points: ArrayView2<f32>, seed: u64) -> Result<Array2<f32>> {
    let mut rng = random::stream(seed, "layout", 0);
    let chosen = random::subset(&mut rng, points.nrows(), LANDMARKS);
    let landmarks = points.select(Axis(0), &chosen);
    let edges = graph::fuzzy(&neighbours::nearest(job, landmarks.view(), NEIGHBOURS)?);
    let mut places = start(landmarks.view(), &mut rng)?;
    for epoch in 0..EPOCHS {
        job.progress("layout", epoch + 1, EPOCHS)?;
        relax(&edges, &mut places, 1.0 - epoch as f32 / EPOCHS as f32, &mut rng);
    }
    let anchors = neighbours::query(job, landmarks.view(), points, ANCHORS)?;
    Ok(Array2::from_shape_fn((points.nrows(), 2), |(cell, axis)| {
        // A landmark is at no distance from itself, and so keeps its place.
        let weights = anchors.distances.row(cell).into_iter().map(|d| (d * d + 1e-12).recip());
        let total: f32 = weights.clone().sum();
        anchors.of(cell).zip(weights).map(|(at, weight)| weight / total * places[at][axis]).sum()
    }))
}

/// The two leading principal components, which fix the layout's overall shape, with a jitter that
/// parts identical cells.
fn start(points: ArrayView2<f32>, rng: &mut random::Rng) -> Result<Vec<Place>> {
    let points = points.mapv(f64::from);
    let centred = &points - &(points.sum_axis(Axis(0)) / points.nrows() as f64);
    let (squares, axes) = symmetric_eigen(product(centred.t(), centred.view()).view())?;
    let scale = 4.0 / (squares[0] / points.nrows() as f64).sqrt().max(1e-12);
    let scores = product(centred.view(), axes.view()) * scale;
    let place = |cell: ndarray::ArrayView1<f64>| {
        [0, 1].map(|axis| cell.get(axis).map_or(0.0, |&x| x as f32) + 0.01 * random::normal(rng))
    };
    Ok(scores.outer_iter().map(place).collect())
}

/// One pass of stochastic descent: each edge, as often as its weight says, draws its ends together
/// and pushes its start from some random cells.
fn relax(edges: &Csr, places: &mut [Place], rate: f32, rng: &mut random::Rng) {
    let push = |here: Place, there: Place, force: fn(f32) -> f32| {
        let gap = [here[0] - there[0], here[1] - there[1]];
        let strength = force(gap[0] * gap[0] + gap[1] * gap[1]);
        gap.map(|side| rate * (strength * side).clamp(-LARGEST_MOVE, LARGEST_MOVE))
    };
    let shift = |place: &mut Place, by: Place| *place = [place[0] + by[0], place[1] + by[1]];
    for (from, to, weight) in edges.triplets() {
        if rng.random::<f32>() >= weight {
            continue;
        }
        let attraction = push(places[from], places[to], |d2| -2.0 * SPREAD / (1.0 + SPREAD * d2));
        shift(&mut places[from], attraction);
        shift(&mut places[to], attraction.map(|side| -side));
        for _ in 0..REPULSIONS {
            let other = places[rng.random_range(0..places.len())];
            let away = push(places[from], other, |d2| 2.0 / ((1e-3 + d2) * (1.0 + SPREAD * d2)));
            shift(&mut places[from], away);
        }
    }
}
