//! The cells on their way to one fate, and smooth curves along it.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::compute::gemm::product;
use crate::prep::stats;

/// A curve has this many points, evenly spread over the lineage's cells.
pub const POINTS: usize = 25;
/// The SD of the kernel, as a share of those cells.
const BANDWIDTH: f32 = 0.04;

/// Each cell's place in time from 0 to 1, among cells of these weights.
fn quantiles(time: &[f64], weights: ArrayView1<f32>) -> Array1<f32> {
    let (total, mut before) = (weights.mapv(f64::from).sum().max(f64::MIN_POSITIVE), 0.0);
    let mut places = Array1::zeros(time.len());
    for cell in stats::order(time) {
        places[cell] = ((before + f64::from(weights[cell]) / 2.0) / total) as f32;
        before += f64::from(weights[cell]);
    }
    places
}

/// Points × cells.
fn kernel(places: &Array1<f32>) -> Array2<f32> {
    Array2::from_shape_fn((POINTS, places.len()), |(point, cell)| {
        let distance = (places[cell] - point as f32 / (POINTS - 1) as f32) / BANDWIDTH;
        if distance.abs() < 5.0 { (-0.5 * distance * distance).exp() } else { 0.0 }
    })
}

/// Each row over its sum.
fn averaging(weights: Array2<f32>) -> Array2<f32> {
    let sums = weights.sum_axis(Axis(1)).mapv(|sum| sum.max(1e-20));
    weights / sums.insert_axis(Axis(1))
}

/// Takes from values what all the cells of their time share.
pub struct Detrending {
    to_points: Array2<f32>,
    to_cells: Array2<f32>,
}

impl Detrending {
    pub fn new(time: &[f64]) -> Self {
        let kernel = kernel(&quantiles(time, Array1::ones(time.len()).view()));
        Self { to_cells: averaging(kernel.t().to_owned()), to_points: averaging(kernel) }
    }

    /// Of cells × genes.
    pub fn apply(&self, values: ArrayView2<f32>) -> Array2<f32> {
        &values - product(self.to_cells.view(), product(self.to_points.view(), values).view())
    }
}

pub struct Lineage {
    pub name: String,
    /// The latent time of each point.
    pub times: Array1<f64>,
    /// For each cell, how much likelier the fate is than in others of its time. Its length is 1.
    pub bias: Array1<f32>,
    /// The share of the commitment to the fate that is made at each point.
    commitment: Array1<f32>,
    /// Points × cells: averages along the lineage, and those less the other cells' at that time.
    own: Array2<f32>,
    excess: Array2<f32>,
}

impl Lineage {
    /// `fate` is each cell's probability of it. Without `others`, it is the only fate: progress
    /// then stands for its probability, and its first cells for the other lineages.
    pub fn new(
        name: String,
        time: &[f64],
        fate: ArrayView1<f32>,
        others: Option<&Detrending>,
    ) -> Self {
        let places = quantiles(time, fate);
        let kernel = kernel(&places);
        let own = averaging(&kernel * &fate);
        let (excess, probability, bias) = match others {
            Some(detrending) => {
                let rest = averaging(kernel * fate.mapv(|p| (1.0 - p).max(1e-6)));
                (
                    &own - rest,
                    fate,
                    detrending.apply(fate.insert_axis(Axis(1))).remove_axis(Axis(1)),
                )
            }
            None => (&own - &own.row(0), places.view(), &places - 0.5),
        };
        let mut reached = 0.0_f32;
        let steps = excess.dot(&probability).mapv(|apart| {
            let step = (apart - reached).max(0.0);
            reached += step;
            step
        });
        let length = bias.dot(&bias).sqrt().max(1e-20);
        let times = own.mapv(f64::from).dot(&ArrayView1::from(time));
        Self {
            name,
            times,
            bias: bias / length,
            commitment: steps / reached.max(1e-20),
            own,
            excess,
        }
    }

    /// The mean latent time at which cells commit.
    pub fn commitment_time(&self) -> f64 {
        self.commitment.mapv(f64::from).dot(&self.times)
    }

    /// For each column of cells × genes, the share of its greatest excess over the other lineages
    /// that is already there as the cells commit.
    pub fn earliness(&self, values: ArrayView2<f32>) -> Array1<f32> {
        let excess = product(self.excess.view(), values).mapv_into(|x| x.max(0.0));
        self.commitment.dot(&excess)
            / excess.fold_axis(Axis(0), 1e-20, |most: &f32, &x| most.max(x))
    }

    /// Each column's trend. A deep cell weighs more, and one with no `exposure` nothing.
    pub fn trends(&self, values: ArrayView2<f32>, exposure: ArrayView1<f32>) -> Vec<Trend> {
        let weights = averaging(&self.own * &exposure);
        let (means, squared) = (product(weights.view(), values), weights.pow2());
        // Σ w²(x − mean)², the sandwich estimate.
        let variances = product(squared.view(), values.pow2().view())
            - product(squared.view(), values) * &means * 2.0
            + means.pow2() * squared.sum_axis(Axis(1)).insert_axis(Axis(1));
        let margins = variances.mapv(|variance| 1.96 * variance.max(0.0).sqrt());
        let columns = means.columns().into_iter().zip(margins.columns());
        columns
            .map(|(means, margins)| Trend { means: means.to_vec(), margins: margins.to_vec() })
            .collect()
    }
}

/// A mean at each point, with its 95% margin.
pub struct Trend {
    pub means: Vec<f32>,
    pub margins: Vec<f32>,
}

impl Trend {
    /// When it is halfway up its greatest rise; NaN if that is within the margins.
    pub fn onset(&self, times: &Array1<f64>) -> f64 {
        let Self { means, margins } = self;
        let (mut lowest, mut foot, mut peak) = (0, 0, 0);
        for point in 1..POINTS {
            if means[point] - means[lowest] > means[peak] - means[foot] {
                (foot, peak) = (lowest, point);
            }
            if means[point] < means[lowest] {
                lowest = point;
            }
        }
        if means[peak] - margins[peak] <= means[foot] + margins[foot] {
            return f64::NAN;
        }
        let half = (means[foot] + means[peak]) / 2.0;
        let above = (foot + 1..peak).find(|&point| means[point] >= half).unwrap_or(peak);
        let share = f64::from((half - means[above - 1]) / (means[above] - means[above - 1]));
        times[above - 1] + share * (times[above] - times[above - 1])
    }
}
