//! Features scaled, and binned for forests, by what the training rows show.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, s};
use rayon::prelude::*;

use crate::compute::Job;
use crate::compute::splits::BINS;
use crate::data::Result;
use crate::prep::groups::centres;

#[derive(Debug, Clone, Default)]
pub struct Columns {
    /// Rows × features.
    pub values: Array2<f32>,
    /// Features × rows, where new rows come after the reference points. Empty without forests.
    pub codes: Array2<u8>,
}

/// The paper's min–max scaling, unclipped, with constant features at zero. Features are also
/// centred, which every model absorbs in an intercept and which speeds the MLP's training.
#[derive(Debug, Clone)]
pub struct Scaling {
    pub(in crate::predict) means: Array1<f32>,
    /// 1 / range.
    pub(in crate::predict) weights: Array1<f32>,
    pub(in crate::predict) bins: Option<Bins>,
}

#[derive(Debug, Clone)]
pub struct Bins {
    /// Features × (`BINS` − 1). A value's code is how many of its feature's edges lie below it.
    pub(in crate::predict) edges: Array2<f32>,
    /// Features × reference points, from which a forest is grown for new rows.
    pub(in crate::predict) reference: Array2<u8>,
}

impl Scaling {
    /// Learns from the first `train` rows, and scales them all. Forests need `pools` of those rows,
    /// whose means are the reference points.
    pub fn fit(
        job: &Job,
        mut values: Array2<f32>,
        train: usize,
        pools: &[Vec<usize>],
    ) -> Result<(Self, Columns)> {
        let training = values.slice(s![..train, ..]);
        let sums = training.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value));
        let lows = training.fold_axis(Axis(0), f32::INFINITY, |low, &value| value.min(*low));
        let highs = training.fold_axis(Axis(0), f32::NEG_INFINITY, |high, &value| value.max(*high));
        let weight =
            |&low: &f32, &high: &f32| if spans(low, high) { 1.0 / (high - low) } else { 0.0 };
        let weights = Zip::from(&lows).and(&highs).map_collect(weight);
        let means = sums.mapv(|sum| (sum / train as f64) as f32);
        let mut scaling = Self { means, weights, bins: None };
        scaling.scale(&mut values);
        let mut codes = Array2::default((0, 0));
        if !pools.is_empty() {
            let mut edges = Array2::zeros((values.ncols(), BINS - 1));
            edges.outer_iter_mut().into_par_iter().enumerate().try_for_each(|(j, mut edges)| {
                job.check().map(|()| edges.assign(&edges_of(values.slice(s![..train, j]))))
            })?;
            codes = encode(job, &edges, values.view(), 0)?;
            let reference = encode(job, &edges, centres(values.view(), pools).view(), 0)?;
            scaling.bins = Some(Bins { edges, reference });
        }
        Ok((scaling, Columns { values, codes }))
    }

    /// Scales new rows. A feature that is not `present` stays at its training mean.
    pub fn apply(&self, job: &Job, mut values: Array2<f32>, present: &[bool]) -> Result<Columns> {
        self.scale(&mut values);
        for (mut column, _) in values.columns_mut().into_iter().zip(present).filter(|c| !c.1) {
            column.fill(0.0);
        }
        let mut codes = Array2::default((0, 0));
        if let Some(Bins { edges, reference }) = &self.bins {
            codes = encode(job, edges, values.view(), reference.ncols())?;
            codes.slice_mut(s![.., ..reference.ncols()]).assign(reference);
        }
        Ok(Columns { values, codes })
    }

    fn scale(&self, values: &mut Array2<f32>) {
        *values -= &self.means;
        *values *= &self.weights;
    }

    /// None without forests.
    pub fn reference_points(&self) -> Option<usize> {
        self.bins.as_ref().map(|bins| bins.reference.ncols())
    }

    /// Whether it takes so many features, and has so many reference points.
    pub fn fits(&self, width: usize, reference_points: Option<usize>) -> bool {
        let binned = |rows| {
            self.bins.as_ref().is_some_and(|Bins { edges, reference }| {
                edges.dim() == (width, BINS - 1)
                    && reference.dim() == (width, rows)
                    && reference.iter().all(|&code| usize::from(code) < BINS)
            })
        };
        [self.means.len(), self.weights.len()] == [width; 2]
            && reference_points.map_or(self.bins.is_none(), binned)
    }
}

/// Whether values from `low` to `high` differ by more than rounding.
pub fn spans(low: f32, high: f32) -> bool {
    high - low > 1e-5 * high.abs().max(low.abs()).max(1e-20)
}

/// A value's code is half its rank and half its place in the range. Quantiles alone would put the
/// few cells that express a marker into one bin; equal widths would waste most bins on a gap.
fn edges_of(column: ArrayView1<f32>) -> Array1<f32> {
    let mut sorted = column.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    let (low, range) = (sorted[0], sorted[sorted.len() - 1] - sorted[0]);
    let mut edges = Vec::with_capacity(BINS);
    let (mut below, mut previous) = (0, f32::NEG_INFINITY);
    for tied in sorted.chunk_by(|a, b| a == b).filter(|_| range > 0.0) {
        let rank = (below as f32 + tied.len() as f32 / 2.0) / sorted.len() as f32;
        let code = ((rank + (tied[0] - low) / range) / 2.0 * BINS as f32) as usize;
        edges.resize(code.clamp(edges.len(), BINS - 1), previous.midpoint(tied[0]));
        (below, previous) = (below + tied.len(), tied[0]);
    }
    edges.resize(BINS - 1, f32::INFINITY);
    edges.into()
}

/// Features × (`gap` unset rows, then those of `values`).
fn encode(
    job: &Job,
    edges: &Array2<f32>,
    values: ArrayView2<f32>,
    gap: usize,
) -> Result<Array2<u8>> {
    let mut codes = Array2::zeros((values.ncols(), gap + values.nrows()));
    codes.outer_iter_mut().into_par_iter().enumerate().try_for_each(|(j, mut codes)| {
        let edges = edges.row(j).to_vec();
        codes.slice_mut(s![gap..]).zip_mut_with(&values.column(j), |code, value| {
            *code = edges.partition_point(|edge| edge < value) as u8;
        });
        job.check()
    })?;
    Ok(codes)
}
