//! How closely a target follows each regulator, where a lasso cannot choose among them.
//!
//! In real tissue a target has dozens of correlated regulators, among which a lasso picks a few by
//! chance. Two measures give each one its due, and both read like a correlation.
//!
//! - The *direct* one is a ridge regression's coefficient over its standard error, over √N.
//! - The *shared* one is the genes' covariance within the principal components. Each component is
//!   measured by hundreds of genes, so it has far less of the counting noise. Each is weighted by
//!   the inverse of its SD, or the first few would say everything.
//!
//! To share a programme speaks for an edge. To lie in opposite ones does not, since the markers of
//! any two cell types do that without ever meeting. A repressor must fall just where its target
//! rises, so its second measure is the *local* one: the covariance of the two genes' gradients on
//! the graph of cells. Depth and mixtures of types also set genes against each other, so a repressor
//! gets the mean of its two measures where an activator gets the sum.

use half::f16;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, Zip};

use super::blocks::by_genes;
use super::design::{CLIP, lagged, z_scores};
use super::ridge::Ridge;
use super::{Columns, Targets};
use crate::compute::Job;
use crate::compute::gemm::product;
use crate::compute::sparse::times_dense;
use crate::data::Result;
use crate::network::cells::columns::column_means;
use crate::network::cells::{GENES_AT_ONCE, OrderedCells};

/// The penalty for each regulator: the more there are, the smaller each one's effect must be.
const PENALTY: f32 = 0.1;
/// Below this a coefficient's standard error is that of a constant, and so is a component's SD.
const LEAST_ERROR: f32 = 1e-4;
/// A target that is all noise keeps this much of its associations, and so their order.
const LEAST_SIGNAL: f32 = 0.05;

/// The regulators as the principal components hold them.
struct Programmes {
    /// Cells × components, as z-scores.
    components: Array2<f32>,
    /// Components × regulators: what turns a target's products with them into the measure.
    loadings: Array2<f32>,
}

impl Programmes {
    fn new(cells: &OrderedCells, regulators: ArrayView2<f32>) -> Self {
        let components = z_scores(cells.nuisance.remove(cells.components.clone()), f32::INFINITY);
        let spreads = cells.component_spreads.mapv(|spread| spread.max(LEAST_ERROR));
        let scale = spreads.mean().unwrap_or(0.0) / (cells.count() as f32).powi(2);
        let weights = (scale / spreads).insert_axis(Axis(1));
        Self { loadings: product(components.t(), regulators) * weights, components }
    }

    /// Targets × regulators.
    fn shared(&self, targets: ArrayView2<f32>) -> Array2<f32> {
        product(product(targets.t(), self.components.view()).view(), self.loadings.view())
    }
}

/// Cells × regulators: a target's products with these are the local measures. With W the neighbours'
/// mean and x̃ = W² x, that is x̃ᵀ (I − W) ỹ / N, over the regulators' mean x̃ᵀ (I − W) x̃ / x̃ᵀ x̃, which
/// makes it as large as a covariance. `nearby` is W x.
fn gradient_filters(cells: &OrderedCells, nearby: Array2<f32>) -> Result<Array2<f32>> {
    let step = |values: &Array2<f32>| times_dense(&cells.loss.neighbours, values.view());
    let (filters, sums) = by_genes(nearby, 1, |_, nearby| {
        let smooth = step(&nearby);
        let local = smooth.clone() - step(&smooth);
        let sum = |other: &Array2<f32>| column_means([smooth.view(), other.view()], |x, y| x * y);
        Ok((step(&step(&local)), vec![[sum(&local).sum(), sum(&smooth).sum()]]))
    })?;
    let [rough, whole] = [0, 1].map(|at| sums.iter().map(|own| own[at]).sum::<f64>() as f32);
    let scale = if rough > LEAST_ERROR * whole { whole / rough } else { 0.0 };
    Ok(filters * (scale / cells.count() as f32))
}

/// The share of a target's `direct` measures that is not their `noise`, a variance (James and Stein
/// 1961). A scarce gene's chance associations would otherwise outrank a weak true one.
fn signal_share(direct: ArrayView1<f32>, noise: f32) -> f32 {
    (1.0 - noise * direct.len() as f32 / direct.dot(&direct)).max(LEAST_SIGNAL)
}

/// For each of the shard's targets and each regulator, the mean over the `responses`. Negative for
/// a repressor.
pub fn measure(
    job: &Job,
    cells: &OrderedCells,
    regulators: Array2<f32>,
    responses: &[Columns],
    targets: &Targets,
) -> Result<Vec<Vec<f16>>> {
    let (loss, count) = (&cells.loss, cells.count() as f32);
    let scaled = |values| lagged(job, cells, loss, values, 0..=0, None).map(|scaled| scaled.0);
    let own = z_scores(regulators, CLIP);
    let programmes = Programmes::new(cells, own.view());
    // The neighbours' mean takes much of the counting noise out of a regulator.
    let nearby = times_dense(&loss.neighbours, own.view());
    let inputs = scaled(own + &nearby)?;
    let gradients = gradient_filters(cells, nearby)?;
    let weighed = loss.weigh(inputs.view());
    let gram = product(inputs.t(), weighed.view()) / count;
    let ridge = Ridge::new(gram.view(), weighed.view(), PENALTY * gram.nrows() as f32)?;
    drop((inputs, weighed));
    let variances = (product(ridge.inverse.view(), gram.view()) * &ridge.inverse).sum_axis(Axis(1));
    // The penalty shrinks a coefficient and its error alike.
    let least = LEAST_ERROR / (1.0 + PENALTY * gram.nrows() as f32);
    let errors = variances.mapv(|variance| variance.max(0.0).sqrt().max(least));
    targets.in_batches(job, "associations", GENES_AT_ONCE, |batch| {
        let mut sums = Array2::zeros((cells.count(), batch.len()));
        for response in responses {
            sums += &scaled(response(batch.clone()))?;
        }
        let direct = ridge.coefficients(sums.view(), &targets.itself[batch.clone()])
            / &errors
            / responses.len() as f32;
        let values = z_scores(sums, CLIP);
        let (shared, local) =
            (programmes.shared(values.view()), product(values.t(), gradients.view()));
        let joined =
            Zip::from(&direct).and(&shared).and(&local).map_collect(|&direct, shared, local| {
                let activating = direct + shared;
                if activating > -direct { activating } else { (direct + local.min(0.0)) / 2.0 }
            });
        let noise = (count * responses.len() as f32).recip();
        let shrunk = joined.outer_iter().zip(direct.outer_iter()).map(|(joined, direct)| {
            let share = signal_share(direct, noise);
            joined.iter().map(|value| f16::from_f32(share * value)).collect()
        });
        Ok(batch.zip(shrunk).collect())
    })
}
