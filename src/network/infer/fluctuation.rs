//! The test of each edge, against a null that keeps the trajectory.
//!
//! Any regulator that rises with a target predicts it, so prediction is no test. Under this null a
//! regulator follows the trajectory just as observed, but what it has more or less of in one cell
//! says nothing of the target there. Both genes lose all that a cell's place explains, and what is
//! left of them is compared, given the other regulators: the generalised covariance measure of Shah
//! and Peters (2020). The values are not square roots, whose mean would depend on depth.
//!
//! Two independent genes become dependent once anything that both feed is held fixed. A cell's depth
//! is such a thing, so it is measured without the regulators. Its nearest neighbours are another,
//! since its own counts chose them, so its place is a mean over a far wider neighbourhood.

use half::f16;
use ndarray::{Array1, Array2, Axis, Zip, aview1, concatenate, s};

use super::blocks::by_genes;
use super::design::z_scores;
use super::ridge::Ridge;
use super::{Columns, Targets};
use crate::cells::Transcripts;
use crate::compute::Job;
use crate::compute::gemm::{gemm, product};
use crate::compute::linalg::symmetric_eigen;
use crate::compute::sparse::times_dense;
use crate::data::Result;
use crate::network::cells::columns::column_means;
use crate::network::cells::{Depths, GENES_AT_ONCE, OrderedCells, covariates};
use crate::prep::scale::Scale;
use crate::prep::stats::{mean, median};

/// Counts are skewed, so their z-scores are clipped far out.
const CLIP: f32 = 9.0;
/// Each component of a cell's place needs this many cells.
const CELLS_PER_COMPONENT: usize = 10;
/// Steps along the neighbour graph over which a cell's place is averaged.
const PLACE_STEPS: usize = 4;
/// The other genes measure a cell's depth if they hold at least this share of it.
const LEAST_DEPTH_SHARE: f64 = 1.0 / 3.0;
/// The median of |z| under the standard normal.
const MEDIAN_Z: f64 = 0.6745;
/// A cell's own term gives this share of a test's variance, and its neighbours' the rest. For two
/// scarce genes that meet in k cells where λ are expected, z is then (k − λ) / √((k + 2λ) / 3), whose
/// tails are Poisson's. By its own terms alone, two genes that never meet would have no variance.
const OWN_VARIANCE_SHARE: f32 = 1.0 / 3.0;
/// A z-score of which less than this is left is all trajectory.
const LEAST_SPREAD: f32 = 0.05;

/// An orthonormal basis of what a cell's place and the nuisance explain, under the cells' weights.
struct Trajectory {
    basis: Array2<f32>,
    weights: Array2<f32>,
    /// For each cell, what turns a share of its whole depth into one of the depth that is used.
    gains: Array2<f32>,
}

impl Trajectory {
    fn new(cells: &OrderedCells, regulators: &[usize]) -> Result<Self> {
        let used = cells.components.ncols().min(cells.count() / CELLS_PER_COMPONENT);
        let mut place = cells.components.slice(s![.., ..used]).to_owned();
        for _ in 0..PLACE_STEPS {
            place = times_dense(&cells.loss.neighbours, place.view());
        }
        let place = z_scores(place, CLIP);
        let depths = Some(Depths::without(&cells.rna, regulators))
            .filter(|own| own.is_measured && mean(&own.shares) >= LEAST_DEPTH_SHARE)
            .unwrap_or_else(|| Depths::without(&cells.rna, &[]));
        let inverses = |values: &[f32]| aview1(values).recip().insert_axis(Axis(1));
        // Counts that do not grow with depth, such as ambient RNA, are inflated in shallow cells.
        let shallowness = z_scores(inverses(&depths.exposures), f32::INFINITY);
        let (ones, nuisance) =
            (Array2::ones((cells.count(), 1)), covariates(&depths, &cells.samples).0);
        let mut parts = vec![ones.view(), place.view(), shallowness.view()];
        parts.extend(nuisance.iter().map(|column| column.view().insert_axis(Axis(1))));
        let weights = aview1(&cells.weights).insert_axis(Axis(1)).to_owned();
        let columns =
            (concatenate(Axis(1), &parts).expect("equal rows") * &weights).mapv(f64::from);
        let (values, vectors) = symmetric_eigen(product(columns.t(), columns.view()).view())?;
        let lengths: Array1<f64> = values
            .iter()
            .take_while(|&&own| own > 1e-8 * values[0])
            .map(|own| own.sqrt())
            .collect();
        let rotation = &vectors.slice(s![.., ..lengths.len()]) / &lengths;
        let basis = product(columns.view(), rotation.view()).mapv(|x| x as f32);
        Ok(Self { basis, weights, gains: inverses(&depths.shares) })
    }

    /// What is left of each column, with a mean square of 1.
    fn deviations(&self, values: Array2<f32>) -> Array2<f32> {
        let mut values = z_scores(values * &self.gains, CLIP) * &self.weights;
        let explained = product(self.basis.t(), values.view());
        gemm(-1.0, self.basis.view(), explained.view(), 1.0, values.view_mut());
        let squares = column_means([values.view(); 2], |x, y| x * y);
        values / squares.mapv(|square| (square.sqrt() as f32).max(LEAST_SPREAD))
    }
}

/// For each of the shard's targets and each regulator, a z-score. `regulators` are positions in the
/// input. A target's `responses` are normalised RNA, and are summed with their weights.
pub fn test(
    job: &Job,
    cells: &OrderedCells,
    regulators: &[usize],
    responses: &[(f32, Columns)],
    targets: &Targets,
) -> Result<Vec<Vec<f16>>> {
    let (trajectory, count) = (Trajectory::new(cells, regulators)?, cells.count() as f32);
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
