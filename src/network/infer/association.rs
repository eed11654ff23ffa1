//! How closely a target follows each regulator, once the others have had their part.
//!
//! In real tissue a target has dozens of correlated regulators, among which a lasso picks a few by
//! chance. A ridge regression gives each one its due. Its coefficient over that one's standard
//! error, over √N, reads like a partial correlation.

use half::f16;
use ndarray::{Array2, Axis, Zip};

use super::design::{CLIP, lagged, z_scores};
use super::ridge::Ridge;
use super::{Columns, Targets};
use crate::compute::Job;
use crate::compute::gemm::product;
use crate::compute::sparse::times_dense;
use crate::data::Result;
use crate::network::cells::{GENES_AT_ONCE, OrderedCells};

/// The penalty for each regulator: the more there are, the smaller each one's effect must be.
const PENALTY: f32 = 0.01;
/// Below this a coefficient's standard error is that of a constant.
const LEAST_ERROR: f32 = 1e-4;

/// For each of the shard's targets and each regulator: the root of the summed squares over the
/// `responses`, whose counting noise is independent, with the sign of their sum.
pub fn measure(
    job: &Job,
    cells: &OrderedCells,
    regulators: Array2<f32>,
    responses: &[Columns],
    targets: &Targets,
) -> Result<Vec<Vec<f16>>> {
    let (loss, count) = (&cells.loss, cells.count() as f32);
    let scaled = |values| lagged(job, cells, loss, values, 0..=0, None).map(|scaled| scaled.0);
    // The neighbours' mean takes much of the counting noise out of a regulator.
    let own = z_scores(regulators, CLIP);
    let inputs = scaled(times_dense(&loss.neighbours, own.view()) + own)?;
    let weighed = loss.weigh(inputs.view());
    let gram = product(inputs.t(), weighed.view()) / count;
    let ridge = Ridge::new(gram.view(), weighed.view(), PENALTY * gram.nrows() as f32)?;
    let variances = (product(ridge.inverse.view(), gram.view()) * &ridge.inverse).sum_axis(Axis(1));
    let errors = variances.mapv(|variance| variance.max(0.0).sqrt().max(LEAST_ERROR));
    targets.in_batches(job, "associations", GENES_AT_ONCE, |batch| {
        let [mut sums, mut squares] = [(); 2].map(|()| Array2::zeros((batch.len(), errors.len())));
        for response in responses {
            let values = scaled(response(batch.clone()))?;
            let one = ridge.coefficients(values.view(), &targets.itself[batch.clone()]) / &errors;
            squares += &one.pow2();
            sums += &one;
        }
        let joined = Zip::from(&squares)
            .and(&sums)
            .map_collect(|square: &f32, &sum: &f32| f16::from_f32(square.sqrt().copysign(sum)));
        Ok(batch.zip(joined.outer_iter().map(|row| row.to_vec())).collect())
    })
}
