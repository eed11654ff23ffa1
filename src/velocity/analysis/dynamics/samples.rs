//! The test over time with samples as the replicates.
//!
//! Each sample's course is reduced to its level, slope and curvature, and each of the three gets a
//! moderated test of its own. A sample that captures a gene well is off by one factor at all times,
//! which blurs its level but leaves its slope and curvature sharp.

use ndarray::{Array1, Array2, ArrayView1, Axis, Zip};

use super::{Point, Series, Windows};
use crate::compute::Job;
use crate::data::{Result, random};
use crate::prep::moderated::Estimate;
use crate::velocity::analysis::comparison::Comparison;
use crate::velocity::analysis::comparison::matching::Deviations;
use crate::velocity::analysis::comparison::samples::{Difference, SampleReplicates};

/// Of each sample in a window, on average: with fewer, most genes would have no counts.
const CELLS_A_WINDOW: usize = 50;
/// Bonferroni's weights for the level, the slope and the curvature.
const WEIGHTS: [f64; 3] = [0.5, 0.25, 0.25];

/// Polynomials of degree 0, 1 and 2 over the windows, orthogonal under `weights`, as the rows that
/// give each one's coefficient. That of degree 0 is the weighted mean.
fn polynomials(weights: ArrayView1<f64>) -> [Array1<f64>; 3] {
    let place = Array1::linspace(-1.0, 1.0, weights.len());
    let mut found: Vec<(Array1<f64>, Array1<f64>)> = Vec::new();
    [0, 1, 2].map(|degree| {
        let mut curve = place.powi(degree);
        for (lower, reading) in &found {
            curve = &curve - lower * reading.dot(&curve);
        }
        let norm = (&curve * &weights).dot(&curve);
        let reading =
            &curve * &weights * if norm > 1e-9 * weights.sum() { norm.recip() } else { 0.0 };
        found.push((curve, reading.clone()));
        reading
    })
}

/// Each sample's level, slope and curvature, from one block's deviations in every window.
fn shapes(windows: &[&Deviations]) -> [Deviations; 3] {
    let (samples, tests) = windows[0].values.dim();
    let seen = |sample: usize| windows.iter().filter(|window| window.present[sample]).count();
    let mut shapes = [0, 1, 2].map(|degree| Deviations {
        values: Array2::zeros((samples, tests)),
        sampling: Array2::zeros((samples, tests)),
        overall: Array1::zeros(tests),
        present: (0..samples).map(|sample| seen(sample) > degree).collect(),
    });
    for test in 0..tests {
        // One set of weights for all samples, so that each is asked the same of its course.
        let precision = |window: &&Deviations| {
            window
                .sampling
                .column(test)
                .iter()
                .filter(|&&variance| variance > 0.0)
                .map(|variance| variance.recip())
                .sum::<f64>()
        };
        let shared = Array1::from_iter(windows.iter().map(precision));
        let readings = polynomials(shared.view());
        for sample in 0..samples {
            let of = |read: fn(&Deviations) -> &Array2<f64>| {
                Array1::from_iter(windows.iter().map(|own| read(own)[[sample, test]]))
            };
            let (values, sampling) = (of(|own| &own.values), of(|own| &own.sampling));
            let known = || {
                Zip::from(&shared)
                    .and(windows)
                    .map_collect(|weight, own| weight * f64::from(own.present[sample]))
            };
            let own = (seen(sample) < windows.len()).then(|| polynomials(known().view()));
            for (shape, reading) in shapes.iter_mut().zip(own.as_ref().unwrap_or(&readings)) {
                shape.values[[sample, test]] = reading.dot(&values);
                shape.sampling[[sample, test]] = reading.pow2().dot(&sampling);
            }
        }
    }
    shapes
}

pub fn series(job: &Job, comparison: &Comparison, samples: &SampleReplicates) -> Result<Series> {
    let (measurements, [first, second]) = (&comparison.measurements, samples.design.sizes());
    let time = samples.time(comparison.fit);
    let windows = Windows::new(comparison, time, CELLS_A_WINDOW * first.min(second))?;
    let cells = (windows.count() * measurements.tests.len()) as f64;
    job.require_memory((16 * samples.all.len() + 64) as f64 * cells, "the test over time")?;
    let (mut times, mut measured) = (Vec::new(), Vec::new());
    for window in 0..windows.count() {
        let members = Vec::from_iter(
            samples.members.iter().copied().filter(|cell| windows.of(cell.row) == Some(window)),
        );
        let mut rng = random::stream(comparison.settings.seed, "dynamics", window as u64);
        let blocks = samples.measure(job, measurements, &members, &mut rng)?;
        if blocks.iter().any(|block| samples.design.among(&block.present).is_some()) {
            times.push(windows.mean_time(members.iter().map(|cell| cell.row)));
            measured.push(blocks);
        }
        job.progress("time windows", window + 1, windows.count())?;
    }
    windows.require(times.len())?;
    let points = Array2::default((times.len(), measurements.tests.len()));
    let mut series = Series { times, points, shared_errors: Vec::new(), p_values: Vec::new() };
    for (at, block) in measurements.blocks.iter().enumerate() {
        job.check()?;
        let (tests, windows) = (
            &measurements.tests[block.tests.clone()],
            Vec::from_iter(measured.iter().map(|blocks| &blocks[at])),
        );
        let shapes = shapes(&windows).map(|shape| samples.compare(&shape));
        for (place, test) in tests.iter().enumerate() {
            let weighted = shapes
                .iter()
                .zip(WEIGHTS)
                .map(|(shape, weight)| shape[place].p_value(0.0) / weight);
            series.p_values.push(weighted.fold(f64::NAN, f64::min).clamp(0.0, 1.0));
            series.shared_errors.push(Difference::of(test, test.level, &shapes[0][place]).error);
        }
        for (deviations, mut points) in windows.iter().zip(series.points.axis_iter_mut(Axis(0))) {
            for (place, estimate) in samples.compare(deviations).iter().enumerate() {
                // The curve's noise is that of the window's own cells; the rest is shared.
                let own = Estimate { error: estimate.sampling_error, ..*estimate };
                let Difference { means, effect, error } =
                    Difference::of(&tests[place], deviations.overall[place], &own);
                let score = own.difference
                    / if estimate.error.is_nan() { own.error } else { estimate.error };
                points[block.tests.start + place] = if score.is_finite() {
                    Point { means, effect, error, score }
                } else {
                    Point { means, ..Point::default() }
                };
            }
        }
    }
    Ok(series)
}
