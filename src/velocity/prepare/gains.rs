//! Two corrections to plain size factors, both smooth functions of the cell state.
//!
//! The kinetics hold for numbers of molecules, not for shares of a cell's total. So the part of
//! the depth that follows the cell state is put back. And the share of reads that are unspliced
//! differs between cell types in all genes at once, which would read as every gene rising or
//! falling. So it is levelled.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::cells::{Layer, Samples, weighted_sums};
use crate::compute::kinetics::{S, U};
use crate::compute::{Job, gemm, linalg};
use crate::data::{Csr, Result};
use crate::prep::stats;

/// Neither correction passes this factor.
const LARGEST_GAIN: f32 = 4.0;
/// A ridge of this share of the leading variance: minor components mostly follow technical depth.
const RIDGE: f64 = 0.02;
/// With this many genes the unspliced share is levelled by half. With few, it is their kinetics.
const HALFWAY_GENES: f32 = 50.0;
/// Counts a cell that are added to a gene's mean before it is weighted by its inverse.
const LEAST_MEAN: f64 = 0.05;

#[derive(Debug, Clone)]
pub struct Gains {
    /// The log of a cell's size is linear in its smoothed components.
    pub size_slopes: Array1<f32>,
    /// Per gene, the weight of an unspliced count and that of the spliced counts that predict it.
    pub unspliced_weights: Vec<f32>,
    pub spliced_weights: Vec<f32>,
}

fn size_slopes(points: ArrayView2<f32>, exposure: &[f32], samples: &Samples) -> Array1<f32> {
    let mut centred = points.mapv(f64::from);
    for cells in samples.members() {
        let mean = centred.select(Axis(0), &cells).sum_axis(Axis(0)) / cells.len() as f64;
        cells.iter().for_each(|&cell| centred.row_mut(cell).scaled_add(-1.0, &mean));
    }
    let logs =
        Array2::from_shape_fn((exposure.len(), 1), |(cell, _)| f64::from(exposure[cell]).ln());
    let mut normal = gemm::product(centred.t(), centred.view());
    let ridge = RIDGE * normal.diag().fold(1e-9, |most: f64, &sum| most.max(sum));
    normal.diag_mut().mapv_inplace(|sum| sum + ridge);
    let slopes =
        linalg::solve_positive(normal.view(), gemm::product(centred.t(), logs.view()).view());
    slopes.map_or_else(|| Array1::zeros(points.ncols()), |x| x.iter().map(|&x| x as f32).collect())
}

impl Gains {
    /// `points` are smoothed components of the RNA.
    pub fn fit(
        job: &Job,
        layers: &[Layer],
        points: ArrayView2<f32>,
        samples: &Samples,
    ) -> Result<Self> {
        let exposure = stats::mean(&layers[U].exposure) * points.nrows() as f64;
        let (u, s) = (layers[U].sums(job)?, layers[S].sums(job)?);
        let weight = |gene: usize| (u[gene] / exposure + LEAST_MEAN).recip();
        Ok(Self {
            size_slopes: size_slopes(points, &layers[S].exposure, samples),
            unspliced_weights: (0..u.len()).map(|gene| weight(gene) as f32).collect(),
            spliced_weights: (0..u.len()).map(|g| (weight(g) * u[g] / s[g]) as f32).collect(),
        })
    }

    /// Scales the RNA counts, and returns each cell's size.
    pub fn apply(
        &self,
        job: &Job,
        layers: &mut [Layer],
        points: ArrayView2<f32>,
        smoothing: &Csr,
    ) -> Result<Vec<f32>> {
        let bounded = |gain: f32| {
            if gain.is_nan() { 1.0 } else { gain.clamp(LARGEST_GAIN.recip(), LARGEST_GAIN) }
        };
        let sizes: Vec<f32> =
            points.dot(&self.size_slopes).iter().map(|log| bounded(log.exp())).collect();
        let around = |part: usize, weights: &[f32]| {
            layers[part].weighted_totals(job, weights).map(|own| weighted_sums(smoothing, &own))
        };
        let (observed, expected) =
            (around(U, &self.unspliced_weights)?, around(S, &self.spliced_weights)?);
        let genes = self.spliced_weights.len() as f32;
        let power = genes / (genes + HALFWAY_GENES);
        let level = |cell: usize| bounded((expected[cell] / observed[cell]).powf(power));
        let levelled: Vec<f32> = (0..sizes.len()).map(|cell| sizes[cell] * level(cell)).collect();
        layers[U].scale_cells(&levelled);
        layers[S].scale_cells(&sizes);
        Ok(sizes)
    }

    pub fn fits(&self, genes: usize, components: usize) -> bool {
        [self.unspliced_weights.len(), self.spliced_weights.len()] == [genes; 2]
            && self.size_slopes.len() == components
    }
}
