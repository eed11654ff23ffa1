//! Each cell's distance from the origins, by the heat method (Crane et al. 2013): take the way
//! that a flow from the origins runs at each cell, and find the heights that rise by one for each
//! unit of length that way. All paths count, so a few false edges do not shorten it.

use ndarray::{Array2, ArrayView2};

use crate::compute::{Job, sparse};
use crate::data::{Csr, Result};
use crate::prep::graph;

const TOLERANCE: f64 = 1e-5;
const MOST_ROUNDS: usize = 3000;

/// Solves `Laplacian · x = right` by conjugate gradients, up to a constant in each component. The
/// `edges` have weights of 1. Hubs would slow it, so each residual is divided by its cell's degree.
fn poisson(
    job: &Job,
    edges: &Csr,
    components: &[Vec<usize>],
    mut residual: Vec<f64>,
) -> Result<Vec<f64>> {
    for cells in components {
        let mean = cells.iter().map(|&cell| residual[cell]).sum::<f64>() / cells.len() as f64;
        cells.iter().for_each(|&cell| residual[cell] -= mean);
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let degrees = Vec::from_iter((0..residual.len()).map(|cell| edges.row(cell).0.len() as f64));
    let eased = |residual: &[f64]| {
        Vec::from_iter(residual.iter().zip(&degrees).map(|(own, degree)| own / degree.max(1.0)))
    };
    let (mut solution, mut heading) = (vec![0.0; residual.len()], eased(&residual));
    let mut size = dot(&residual, &heading);
    let enough = TOLERANCE * TOLERANCE * size;
    for _ in 0..MOST_ROUNDS {
        job.check()?;
        let mut image = sparse::times_vector(edges, &heading);
        for ((own, degree), heading) in image.iter_mut().zip(&degrees).zip(&heading) {
            *own = degree * heading - *own;
        }
        let step = size / dot(&heading, &image);
        if size <= enough || !step.is_finite() {
            break;
        }
        solution.iter_mut().zip(&heading).for_each(|(x, heading)| *x += step * heading);
        residual.iter_mut().zip(&image).for_each(|(x, image)| *x -= step * image);
        let next = eased(&residual);
        let before = std::mem::replace(&mut size, dot(&residual, &next));
        heading.iter_mut().zip(next).for_each(|(x, next)| *x = next + size / before * *x);
    }
    Ok(solution)
}

/// At each cell, the unit vector along which `potential` rises.
fn headings(edges: &Csr, points: ArrayView2<f32>, potential: &[f64]) -> Array2<f32> {
    let rises = edges.map(|from, to, _| (potential[to] - potential[from]) as f32);
    let mut slopes = sparse::times_dense(&rises, points);
    for ((mut slope, point), total) in
        slopes.outer_iter_mut().zip(points.outer_iter()).zip(rises.row_sums())
    {
        slope.scaled_add(-total as f32, &point);
    }
    let mut headings = sparse::times_dense(&graph::smoothing(edges), slopes.view());
    for mut heading in headings.outer_iter_mut() {
        heading /= heading.dot(&heading).sqrt().max(1e-30);
    }
    headings
}

/// Distances up to a constant in each of the `components`. `inflow` is what enters at each cell.
pub fn from_origins(
    job: &Job,
    edges: &Csr,
    components: &[Vec<usize>],
    points: ArrayView2<f32>,
    inflow: &[f64],
) -> Result<Vec<f64>> {
    let potential = poisson(job, edges, components, inflow.iter().map(|inflow| -inflow).collect())?;
    let headings = headings(edges, points, &potential);
    let rises = edges.map(|from, to, _| {
        let [to, from, heading] = [points.row(to), points.row(from), headings.row(from)]
            .map(|own| own.to_slice().expect("standard layout"));
        to.iter().zip(from).zip(heading).map(|((to, from), heading)| (to - from) * heading).sum()
    });
    let flows = rises.column_sums().into_iter().zip(rises.row_sums());
    poisson(
        job,
        edges,
        components,
        flows.map(|(inward, outward)| (inward - outward) / 2.0).collect(),
    )
}
