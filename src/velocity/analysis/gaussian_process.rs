//! A zero-mean Gaussian process on fixed times, for many series with unit white noise.
//!
//! The covariance is amplitude · RBF + I. Each length scale's kernel is diagonalised once, after
//! which the likelihood of a series at any amplitude is a short sum, and a grid replaces restarts.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::compute::gemm::product;
use crate::compute::linalg::symmetric_eigen;
use crate::data::Result;

/// As shares of the range of time. The last stands for a constant difference.
pub const LENGTHS: [f64; 5] = [0.05, 0.1, 0.25, 0.6, 10.0];
pub const AMPLITUDES: [f64; 10] = [0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1e3, 1e4];
const LEAST_EIGENVALUE: f64 = 1e-6;

/// The best of the grid for one series.
#[derive(Debug, Clone, Copy)]
pub struct Optimum {
    /// Against noise alone, which is the zero line.
    pub log_likelihood_ratio: f64,
    length: usize,
    pub amplitude: f64,
}

impl Optimum {
    pub fn length_scale(&self) -> f64 {
        LENGTHS[self.length]
    }
}

/// For each length scale, the kernel's eigenvalues and its vectors as columns.
pub struct Process(Vec<(Array1<f64>, Array2<f64>)>);

impl Process {
    /// `times` ascend.
    pub fn new(times: &[f64]) -> Result<Self> {
        let (count, range) = (times.len(), (times[times.len() - 1] - times[0]).max(1e-30));
        let diagonalise = |length: &f64| {
            let rbf = |(i, j): (usize, usize)| {
                (-0.5 * ((times[i] - times[j]) / (range * length)).powi(2)).exp()
            };
            let (values, vectors) =
                symmetric_eigen(Array2::from_shape_fn((count, count), rbf).view())?;
            let values: Array1<f64> =
                values.into_iter().filter(|&v| v > LEAST_EIGENVALUE).collect();
            let vectors = vectors.slice(s![.., ..values.len()]).to_owned();
            Ok((values, vectors))
        };
        LENGTHS.iter().map(diagonalise).collect::<Result<_>>().map(Self)
    }

    /// Fits each column of times × series. With projections p on eigenvectors of value λ, the log
    /// likelihood ratio is ½ Σ [p² aλ / (1 + aλ) − ln(1 + aλ)].
    pub fn fit(&self, series: ArrayView2<f64>) -> Vec<Optimum> {
        let none = Optimum { log_likelihood_ratio: f64::NEG_INFINITY, length: 0, amplitude: 0.0 };
        let mut fits = vec![none; series.ncols()];
        for (length, (values, vectors)) in self.0.iter().enumerate() {
            let signal = Array2::from_shape_fn((AMPLITUDES.len(), values.len()), |(a, k)| {
                AMPLITUDES[a] * values[k]
            });
            let squares = product(vectors.t(), series).mapv_into(|p| p * p);
            let gains = product(signal.mapv(|x| x / (1.0 + x)).view(), squares.view());
            let costs = signal.mapv(f64::ln_1p).sum_axis(Axis(1));
            for ((gains, cost), amplitude) in gains.outer_iter().zip(costs).zip(AMPLITUDES) {
                for (fit, gain) in fits.iter_mut().zip(gains) {
                    let log_likelihood_ratio = 0.5 * (gain - cost);
                    if log_likelihood_ratio > fit.log_likelihood_ratio {
                        *fit = Optimum { log_likelihood_ratio, length, amplitude };
                    }
                }
            }
        }
        fits
    }

    /// The posterior mean and SD of the curve behind a series.
    pub fn smooth(&self, series: ArrayView1<f64>) -> (Array1<f64>, Array1<f64>) {
        let fit = self.fit(series.insert_axis(Axis(1)))[0];
        let (values, vectors) = &self.0[fit.length];
        let kept = values.mapv(|value| fit.amplitude * value / (1.0 + fit.amplitude * value));
        (
            vectors.dot(&(vectors.t().dot(&series) * &kept)),
            (vectors * vectors).dot(&kept).mapv(f64::sqrt),
        )
    }
}
