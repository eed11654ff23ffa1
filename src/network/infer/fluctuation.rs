//! The test of each edge, against a null that keeps the trajectory.
//!
//! Any regulator that rises with a target predicts it, so prediction is no test. Under this null a
//! regulator follows the trajectory just as observed, but what it has more or less of in one cell
//! says nothing of the target there. Both genes lose all that a cell's place explains, and what is
//! left of them is compared, given the other regulators: the generalised covariance measure of Shah
//! and Peters (2020). The values are not square roots, whose mean would depend on depth.

use half::f16;
use ndarray::{Array2, Zip};

use super::blocks::by_genes;
use super::ridge::Ridge;
use super::trajectory::Trajectory;
use super::{Columns, Targets};
use crate::cells::Transcripts;
use crate::compute::Job;
use crate::compute::gemm::{gemm, product};
use crate::compute::sparse::times_dense;
use crate::data::Result;
use crate::network::cells::columns::column_means;
use crate::network::cells::{GENES_AT_ONCE, OrderedCells};
use crate::prep::scale::Scale;
use crate::prep::stats::median;

/// The median of |z| under the standard normal.
const MEDIAN_Z: f64 = 0.6745;
/// A cell's own term gives this share of a test's variance, and its neighbours' the rest. For two
/// scarce genes that meet in k cells where λ are expected, z is then (k − λ) / √((k + 2λ) / 3), whose
/// tails are Poisson's. By its own terms alone, two genes that never meet would have no variance.
const OWN_VARIANCE_SHARE: f32 = 1.0 / 3.0;

/// For each of the shard's targets and each regulator, a z-score. `regulators` are positions in the
/// input. A target's `responses` are normalised RNA, and are summed with their weights.
pub fn test(
    job: &Job,
    cells: &OrderedCells,
    regulators: &[usize],
    responses: &[(f32, Columns)],
    targets: &Targets,
) -> Result<Vec<Vec<f16>>> {
    let (trajectory, count) = (Trajectory::new(job, cells, regulators)?, cells.count() as f32);
    let inputs = cells.rna.normalized(Transcripts::Mature, regulators);
    let (inputs, _) = by_genes::<()>(inputs, 1, |_, own| Ok((trajectory.deviations(own), vec![])))?;
    let gram = product(inputs.t(), inputs.view()) / count;
    let ridge = Ridge::new(gram.view(), inputs.view(), gram.nrows() as f32 / count)?;
    let mut squared_filters = ridge.filters.pow2();
    // Were an edge false, its part of the fit would be noise too.
    let own_variances = column_means([squared_filters.view(), inputs.view()], |f, x| f * x * x);
    let own_variances = own_variances.mapv(|mean| mean as f32 * count);
    let nearby = times_dense(&cells.loss.neighbours, squared_filters.view());
    squared_filters *= OWN_VARIANCE_SHARE;
    squared_filters.scaled_add(1.0 - OWN_VARIANCE_SHARE, &nearby);
    drop(nearby);
    targets.in_batches(job, "testing edges", GENES_AT_ONCE, |batch| {
        let mut values = Array2::zeros((cells.count(), batch.len()));
        for (weight, response) in responses {
            values.scaled_add(*weight, &trajectory.deviations(response(batch.clone())));
        }
        let coefficients = ridge.coefficients(values.view(), &targets.itself[batch.clone()]);
        // The variance is summed cell by cell, since the noise of counts is uneven. With many
        // regulators the fit takes up noise, which the plain values still hold.
        let kept = (inputs.ncols() as f32 / count).min(1.0);
        gemm(kept - 1.0, inputs.view(), coefficients.t(), 1.0, values.view_mut());
        let squares = values.mapv_into(|left| left * left);
        let variances = product(squares.t(), squared_filters.view());
        let each = Zip::from(&coefficients).and(&variances).and_broadcast(&own_variances);
        let scores = each.map_collect(|&coefficient, variance, own| {
            let variance = variance + own * coefficient * coefficient;
            f16::from_f32(if variance > 0.0 { coefficient / variance.sqrt() } else { 0.0 })
        });
        Ok(batch.zip(scores.outer_iter().map(|row| row.to_vec())).collect())
    })
}

/// The SD of z-scores under the null, from their `sizes`. Most pairs are false, so the bulk of the
/// scores shows it (Efron 2004).
pub fn null_spread(sizes: &[f64]) -> f64 {
    median(sizes) / MEDIAN_Z
}

/// Counts are read as shares of a cell's depth D, so each gene that rises dilutes the other. That
/// alone gives them a correlation of −(σ₁ μ₂ / σ₂ + σ₂ μ₁ / σ₁) / D, which a repressor must exceed.
/// That holds even where the test leaves the regulators out of the depth, as the place does not.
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
