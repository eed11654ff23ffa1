//! How well each gene follows the kinetics, and so which genes make the arrows.

use ndarray::{ArrayView1, azip};
use rayon::prelude::*;

use super::prepare::Over;
use super::{Model, Posterior, Prepared, chunks};
use crate::compute::kinetics::{C, S, U};
use crate::compute::outputs::Reading;
use crate::compute::smoothing::Summary;
use crate::compute::{Job, linalg};
use crate::data::Result;
use crate::prep::groups::spread_evenly;

/// Genes are judged on this many cells.
const MOST_CELLS: usize = 3000;
/// Cells needed on each side of an ellipse's minor axis.
const LEAST_SIDE: usize = 10;

const LEAST_EXPLAINED: f64 = 0.5;

pub struct Quality {
    pub ellipse: Vec<bool>,
    pub likelihood: Vec<f64>,
    /// For each of u, s and c that is measured, the share of the variance of its moments that the
    /// model explains.
    pub explained: [Option<Vec<f64>>; 3],
    /// Whether any cell is directed.
    pub moves: bool,
}

/// The paper's test of a phase portrait (eq. 11): the conic through the cells that have both u and
/// s is an ellipse, its major axis rises, and cells lie on both sides of its minor axis.
pub fn is_ellipse(u: ArrayView1<f32>, s: ArrayView1<f32>) -> bool {
    let mut points = Vec::with_capacity(s.len());
    azip!((&s in s, &u in u) if s > 0.0 && u > 0.0 { points.push([s, u].map(f64::from)) });
    let mean = |term: &dyn Fn([f64; 2]) -> [f64; 2]| {
        let add = |sums: [f64; 2], own: [f64; 2]| [sums[0] + own[0], sums[1] + own[1]];
        points.iter().copied().map(term).fold([0.0; 2], add).map(|sum| sum / points.len() as f64)
    };
    let middle = mean(&|point| point);
    let scales = mean(&|[s, u]| [(s - middle[0]).powi(2), (u - middle[1]).powi(2)])
        .map(|variance| variance.sqrt().recip());
    let (mut normal, mut right) = ([[0.0; 5]; 5], [[0.0]; 5]);
    for [x, y] in &mut points {
        (*x, *y) = ((*x - middle[0]) * scales[0], (*y - middle[1]) * scales[1]);
        let terms = [*x * *x, *x * *y, *y * *y, *x, *y];
        for row in 0..5 {
            right[row][0] += terms[row];
            // The solver reads the lower triangle alone.
            (0..row + 1).for_each(|column| normal[row][column] += terms[row] * terms[column]);
        }
    }
    let Some(conic) = linalg::solve_positive(ndarray::aview2(&normal), ndarray::aview2(&right))
    else {
        return false;
    };
    let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|term| conic[[term, 0]]);
    let determinant = 4.0 * a * c - b * b;
    let centre = [(b * e - 2.0 * c * d) / determinant, (b * d - 2.0 * a * e) / determinant];
    let (sin, cos) = (0.5 * (-b * a.signum()).atan2((c - a) * a.signum())).sin_cos();
    let is_ahead = |[x, y]: &&[f64; 2]| (x - centre[0]) * cos + (y - centre[1]) * sin > 0.0;
    let (ahead, count) = (points.iter().filter(is_ahead).count(), points.len());
    determinant > 0.0 && a * b < 0.0 && ahead.min(count - ahead) >= LEAST_SIDE.min(count / 5).max(2)
}

/// For each gene, the mean squared residual over the variance of the data of so many `cells`.
fn unexplained(summary: &Summary, cells: f64) -> Vec<f64> {
    let share = |((mean, variance), misfit): ((f64, f64), &f64)| {
        let share = misfit / cells / variance;
        if variance > 1e-12 * mean * mean && share.is_finite() { share.max(1e-12) } else { 1.0 }
    };
    summary.moments(cells).zip(&summary.misfits).map(share).collect()
}

impl Quality {
    /// On the cells that are `directed`, or on all if none is.
    pub fn measure(
        job: &Job,
        model: &Model,
        prepared: &Prepared,
        posterior: &Posterior,
        directed: &[bool],
    ) -> Result<Self> {
        let moves = directed.contains(&true);
        let rows = Vec::from_iter((0..directed.len()).filter(|&row| directed[row] == moves));
        let rows = spread_evenly(&rows, MOST_CELLS);
        let assayed = Vec::from_iter(rows.iter().copied().filter(|&row| prepared.has_atac[row]));
        let seen = [if model.has_unspliced() { &rows[..] } else { &[] }, &rows, &assayed];
        let (backend, decoding) = (job.backend(), model.decoding(None)?);
        let summaries = |own: &[usize]| {
            let solved = decoding.rows(prepared, posterior, own, false)?;
            let summary = |part: usize| {
                let is_seen = |row| f32::from(seen[part].binary_search(row).is_ok());
                let observed = prepared.pooled(backend, Over::Sample, part, own)?;
                let predicted = solved.tensor(Reading::Level(part))?;
                backend.summarise(
                    &observed,
                    Some(&predicted),
                    &Vec::from_iter(own.iter().map(is_seen)),
                )
            };
            let if_seen = |part: usize| (!seen[part].is_empty()).then(|| summary(part)).transpose();
            Ok([if_seen(U)?, if_seen(S)?, if_seen(C)?])
        };
        let summaries = chunks::map(job, "judging genes", &rows, &summaries)?;
        let shares = [U, S, C].map(|part| {
            let own = summaries.iter().flat_map(|chunk| chunk[part].clone());
            Some(unexplained(&own.reduce(|all, more| all.join(&more))?, seen[part].len() as f64))
        });
        // The geometric mean density of the residuals, in SDs of the data, under their own SD.
        let density =
            |share: f64| (std::f64::consts::TAU * std::f64::consts::E * share).sqrt().recip();
        // Without u, chromatin is what leads s round the ellipse.
        let part = if model.has_unspliced() { U } else { C };
        let (leader, follower) =
            (prepared.smoothed(part, seen[part])?, prepared.smoothed(S, seen[part])?);
        let ellipse = |gene| is_ellipse(leader.column(gene), follower.column(gene));
        Ok(Self {
            ellipse: (0..model.genes.len()).into_par_iter().map(ellipse).collect(),
            likelihood: (0..model.genes.len())
                .map(|gene| shares.iter().flatten().map(|all| density(all[gene])).product())
                .collect(),
            explained: shares.map(|all| Some(all?.iter().map(|share| 1.0 - share).collect())),
            moves,
        })
    }

    /// Departure: the paper's limits on the likelihood pass nearly every gene under these residuals,
    /// so the limit is on the share of s that is explained.
    pub fn velocity_genes(&self) -> Vec<bool> {
        let genes = self.ellipse.iter().zip(self.explained[S].iter().flatten());
        genes.map(|(&ellipse, &share)| self.moves && ellipse && share > LEAST_EXPLAINED).collect()
    }
}
