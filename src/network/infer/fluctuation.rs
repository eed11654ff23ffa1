//! The test of each edge, against a null that keeps the trajectory.
//!
//! Any regulator that rises with a target predicts it, so prediction is no test. Under this null a
//! regulator follows the trajectory just as observed, but what it has more or less of in one cell
//! says nothing of the target there. Both genes lose all that a cell's place explains, and what is
//! left of them is compared, given the other regulators: the generalised covariance measure of Shah
//! and Peters (2020). The values are not square roots, whose mean would depend on depth.

use half::f16;
use ndarray::{Array1, Array2, ArrayView1, Axis, Zip, concatenate, s};

use super::design::z_scores;
use super::ridge::Ridge;
use super::{Columns, Targets};
use crate::cells::Transcripts;
use crate::compute::Job;
use crate::compute::gemm::{gemm, product};
use crate::compute::linalg::symmetric_eigen;
use crate::compute::sparse::times_dense;
use crate::data::Result;
use crate::network::cells::{GENES_AT_ONCE, OrderedCells};
use crate::prep::scale::Scale;

/// Counts are skewed, so their z-scores are clipped far out.
const CLIP: f32 = 9.0;
/// Each component of a cell's place needs this many cells.
const CELLS_PER_COMPONENT: usize = 10;
/// A z-score of which less than this is left is all trajectory.
const LEAST_SPREAD: f32 = 0.05;

/// An orthonormal basis of what a cell's place and the nuisance explain, under the cells' weights.
struct Trajectory {
    basis: Array2<f32>,
    weights: Array2<f32>,
}

impl Trajectory {
    /// A cell's place is the mean of its neighbours' components, which its own noise hardly moves.
    fn new(cells: &OrderedCells) -> Result<Self> {
        let used = cells.components.ncols().min(cells.count() / CELLS_PER_COMPONENT);
        let components = cells.components.slice(s![.., ..used]).to_owned();
        let place = z_scores(times_dense(&cells.loss.neighbours, components.view()), CLIP);
        let (ones, nuisance) = (Array2::ones((cells.count(), 1)), &cells.nuisance.covariates);
        // Counts that do not grow with depth, such as ambient RNA, are inflated in shallow cells.
        let shallowness =
            Array2::from_shape_fn(ones.dim(), |(cell, _)| cells.rna.mature.exposure[cell].recip());
        let shallowness = z_scores(shallowness, f32::INFINITY);
        let mut parts = vec![ones.view(), place.view(), shallowness.view()];
        parts.extend((!nuisance.is_empty()).then(|| nuisance.view()));
        let weights = ArrayView1::from(&cells.weights).insert_axis(Axis(1)).to_owned();
        let columns =
            (concatenate(Axis(1), &parts).expect("equal rows") * &weights).mapv(f64::from);
        let (values, vectors) = symmetric_eigen(product(columns.t(), columns.view()).view())?;
        let lengths: Array1<f64> = values
            .iter()
            .take_while(|&&own| own > 1e-8 * values[0])
            .map(|own| own.sqrt())
            .collect();
        let rotation = &vectors.slice(s![.., ..lengths.len()]) / &lengths;
        Ok(Self { basis: product(columns.view(), rotation.view()).mapv(|x| x as f32), weights })
    }

    /// What is left of each column, with a mean square of 1.
    fn deviations(&self, values: Array2<f32>) -> Array2<f32> {
        let mut values = z_scores(values, CLIP) * &self.weights;
        let explained = product(self.basis.t(), values.view());
        gemm(-1.0, self.basis.view(), explained.view(), 1.0, values.view_mut());
        let squares = values.pow2().sum_axis(Axis(0)) / values.nrows() as f32;
        values / squares.mapv(|square| square.sqrt().max(LEAST_SPREAD))
    }
}

/// For each of the shard's targets and each regulator, a z-score. All values are normalised RNA, and
/// a target's `responses` are summed with their weights.
pub fn test(
    job: &Job,
    cells: &OrderedCells,
    regulators: Array2<f32>,
    responses: &[(f32, Columns)],
    targets: &Targets,
) -> Result<Vec<Vec<f16>>> {
    let (trajectory, count) = (Trajectory::new(cells)?, cells.count() as f32);
    let inputs = trajectory.deviations(regulators);
    let gram = product(inputs.t(), inputs.view()) / count;
    let ridge = Ridge::new(gram.view(), inputs.view(), gram.nrows() as f32 / count)?;
    let squared_filters = ridge.filters.pow2();
    // Were an edge false, its part of the fit would be noise too.
    let own_variances = (&squared_filters * &inputs.pow2()).sum_axis(Axis(0));
    targets.in_batches(job, "testing edges", GENES_AT_ONCE, |batch| {
        let mut values = Array2::zeros((cells.count(), batch.len()));
        for (weight, response) in responses {
            values.scaled_add(*weight, &trajectory.deviations(response(batch.clone())));
        }
        let coefficients = ridge.coefficients(values.view(), &targets.itself[batch.clone()]);
        let fitted = product(inputs.view(), coefficients.t());
        // Each cell's own term gives the variance, since the noise of counts is uneven. With many
        // regulators the fit takes up noise, which the plain values still hold.
        let kept = (inputs.ncols() as f32 / count).min(1.0);
        let squares = (&values - &(fitted * (1.0 - kept))).pow2();
        let variances = product(squares.t(), squared_filters.view());
        let each = Zip::from(&coefficients).and(&variances).and_broadcast(&own_variances);
        let scores = each.map_collect(|&coefficient, variance, own| {
            let variance = variance + own * coefficient * coefficient;
            f16::from_f32(if variance > 0.0 { coefficient / variance.sqrt() } else { 0.0 })
        });
        Ok(batch.zip(scores.outer_iter().map(|row| row.to_vec())).collect())
    })
}

/// Counts are read as shares of a cell's depth D, so each gene that rises dilutes the other. That
/// alone gives them a correlation of −(σ₁ μ₂ / σ₂ + σ₂ μ₁ / σ₁) / D, which a repressor must exceed.
pub fn discount_dilution(
    cells: &OrderedCells,
    regulators: &[usize],
    targets: &[usize],
    z_scores: &mut [Vec<f16>],
) {
    if cells.rna.scale != Scale::Counts {
        return;
    }
    let scale = (cells.count() as f32).sqrt() / cells.rna.depth;
    let regulators = cells.moments(Transcripts::Mature, regulators);
    for (row, (mean, sd)) in z_scores.iter_mut().zip(cells.moments(Transcripts::Total, targets)) {
        for (z, (own_mean, own_sd)) in row.iter_mut().zip(&regulators) {
            if z.is_sign_negative() {
                let dilution = scale * (own_sd * mean / sd + sd * own_mean / own_sd);
                *z = f16::from_f32((z.to_f32() + dilution).min(0.0));
            }
        }
    }
}
