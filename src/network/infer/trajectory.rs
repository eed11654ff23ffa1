//! What is left of a gene once a cell's place on the trajectory, and the nuisance, are taken away.
//!
//! Two independent genes become dependent once anything that both feed is held fixed. A cell's depth
//! is such a thing, so it is measured without the regulators. Its nearest neighbours are another,
//! since its own counts chose them, so its place is a mean over a far wider neighbourhood.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, concatenate, s};

use super::design::z_scores;
use crate::cells::FIXED_SEED;
use crate::compute::Job;
use crate::compute::gemm::{gemm, product};
use crate::compute::linalg::symmetric_eigen;
use crate::compute::sparse::{by_rows, times_dense};
use crate::data::Result;
use crate::network::cells::columns::column_means;
use crate::network::cells::{Depths, OrderedCells, covariates};
use crate::prep::kmeans;
use crate::prep::neighbours::{nearest, squared_distance};
use crate::prep::stats::{mean, median};

/// Counts are skewed, so their z-scores are clipped far out.
const CLIP: f32 = 9.0;
/// Each component of a cell's place needs this many cells.
const CELLS_PER_COMPONENT: usize = 10;
/// Steps along the neighbour graph over which a cell's place is averaged.
const PLACE_STEPS: usize = 4;
const CELLS_PER_REGION: usize = 75;
const MOST_REGIONS: usize = 40;
/// The other genes measure a cell's depth if they hold at least this share of it.
const LEAST_DEPTH_SHARE: f64 = 1.0 / 3.0;
/// A z-score of which less than this is left is all trajectory.
const LEAST_SPREAD: f32 = 0.05;

/// An orthonormal basis of what a cell's place and the nuisance explain, under the cells' weights.
pub struct Trajectory {
    basis: Array2<f32>,
    weights: Array2<f32>,
    /// For each cell, what turns a share of its whole depth into one of the depth that is used.
    gains: Array2<f32>,
}

/// Cells × regions of the trajectory: shares that sum to 1, and pass smoothly from one to the next.
/// Two genes that switch at one point are not linear in the components, and would share a residual.
fn regions(job: &Job, places: ArrayView2<f32>) -> Result<Array2<f32>> {
    let count = (places.nrows() / CELLS_PER_REGION).clamp(1, MOST_REGIONS);
    let centres = kmeans::centres(job, places, count, FIXED_SEED)?;
    let spacings = nearest(job, centres.view(), 1)?.distances;
    let width = (median(&Vec::from_iter(spacings)) as f32).powi(2).max(f32::MIN_POSITIVE);
    Ok(by_rows(places.nrows(), centres.nrows(), |cell, shares| {
        let gap = |centre| squared_distance(places.row(cell), centre);
        shares.iter_mut().zip(centres.outer_iter()).for_each(|(own, centre)| *own = gap(centre));
        let least = shares.iter().copied().fold(f32::INFINITY, f32::min);
        shares.iter_mut().for_each(|own| *own = ((least - *own) / width).exp());
        let total: f32 = shares.iter().sum();
        shares.iter_mut().for_each(|own| *own /= total);
    }))
}

impl Trajectory {
    pub fn new(job: &Job, cells: &OrderedCells, regulators: &[usize]) -> Result<Self> {
        let used = cells.components.ncols().min(cells.count() / CELLS_PER_COMPONENT);
        let mut place = cells.components.slice(s![.., ..used]).to_owned();
        for _ in 0..PLACE_STEPS {
            place = times_dense(&cells.loss.neighbours, place.view());
        }
        let (regions, place) = (regions(job, place.view())?, z_scores(place, CLIP));
        let depths = Some(Depths::without(&cells.rna, regulators))
            .filter(|own| own.is_measured && mean(&own.shares) >= LEAST_DEPTH_SHARE)
            .unwrap_or_else(|| Depths::without(&cells.rna, &[]));
        let inverses = |values: &[f32]| aview1(values).recip().insert_axis(Axis(1));
        // Counts that do not grow with depth, such as ambient RNA, are inflated in shallow cells.
        let shallowness = z_scores(inverses(&depths.exposures), f32::INFINITY);
        let nuisance = covariates(&depths, &cells.samples).0;
        let mut parts = vec![regions.view(), place.view(), shallowness.view()];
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
    pub fn deviations(&self, values: Array2<f32>) -> Array2<f32> {
        let mut values = z_scores(values * &self.gains, CLIP) * &self.weights;
        let explained = product(self.basis.t(), values.view());
        gemm(-1.0, self.basis.view(), explained.view(), 1.0, values.view_mut());
        let squares = column_means([values.view(); 2], |x, y| x * y);
        values / squares.mapv(|square| (square.sqrt() as f32).max(LEAST_SPREAD))
    }
}
