//! The test over time with cells as the replicates.
//!
//! Departures: each window's difference is standardised by its exact variance under shuffled
//! labels. And p-values come from such shuffles, pooled over genes, not from χ².

use std::ops::Range;

use ndarray::{Array1, Array2, Array3, Axis, s};

use super::{Point, Series, Windows};
use crate::compute::Job;
use crate::data::{Result, random};
use crate::velocity::analysis::comparison::cells::{Pooled, Stratum};
use crate::velocity::analysis::comparison::{Comparison, LEAST_CELLS};
use crate::velocity::analysis::gaussian_process::Process;

/// Of each group, within a window and batch.
const LEAST_IN_WINDOW: usize = 3;
/// Shuffles × genes, within the bounds on shuffles.
const NULL_SIZE: usize = 40_000;
const SHUFFLES: (usize, usize) = (10, 2000);

/// The strata of each window that has any.
fn split(windows: &Windows, strata: &[Stratum]) -> Vec<Vec<Stratum>> {
    let mut split = vec![vec![Stratum::default(); strata.len()]; windows.count()];
    for (stratum, groups) in strata.iter().enumerate() {
        for (group, rows) in groups.iter().enumerate() {
            let placed = rows.iter().filter_map(|&row| Some((windows.of(row)?, row)));
            placed.for_each(|(window, row)| split[window][stratum][group].push(row));
        }
    }
    for strata in &mut split {
        strata.retain(|groups| groups.iter().all(|rows| rows.len() >= LEAST_IN_WINDOW));
    }
    split.retain(|strata| !strata.is_empty());
    split
}

pub fn series(job: &Job, comparison: &Comparison, strata: &[Stratum]) -> Result<Series> {
    let (windows, measurements) = (
        Windows::new(comparison, comparison.fit.known_time(), LEAST_CELLS)?,
        &comparison.measurements,
    );
    let split = split(&windows, strata);
    windows.require(split.len())?;
    let genes = measurements.blocks.iter().map(|block| block.tests.len().max(1)).min().unwrap_or(1);
    let (shuffles, tests) =
        (NULL_SIZE.div_ceil(genes).clamp(SHUFFLES.0, SHUFFLES.1), measurements.tests.len());
    job.require_memory(
        (4 * shuffles + 64) as f64 * (split.len() * tests) as f64,
        "the test over time",
    )?;
    let (mut times, mut points) = (Vec::new(), Array2::default((split.len(), tests)));
    let mut shuffled = Array3::zeros((shuffles, split.len(), tests));
    for (window, strata) in split.iter().enumerate() {
        let mut rng = random::stream(comparison.settings.seed, "dynamics", window as u64);
        let pooled = Pooled::measure(job, measurements, strata, shuffles, &mut rng)?;
        let mut scales = Array1::zeros(tests);
        for (at, test) in measurements.tests.iter().enumerate() {
            let (means, variance) = (pooled.means(at), pooled.shuffled_variance(at));
            let (mut error, mut score) = (0.0, 0.0);
            if !test.is_constant(variance * pooled.size) {
                error = (variance + test.floor / pooled.size).sqrt();
                (score, scales[at]) =
                    ((means[0] - means[1]) / error, variance.sqrt().recip() as f32);
            }
            let (effect, error) = test.effect(means, error);
            points[[window, at]] = Point { means, effect, error, score };
        }
        shuffled.index_axis_mut(Axis(1), window).assign(&(pooled.shuffled * scales));
        times.push(windows.mean_time(strata.iter().flatten().flatten().copied()));
        job.progress("time windows", window + 1, split.len())?;
    }
    let (process, mut p_values) = (Process::new(&times)?, Vec::new());
    for block in &measurements.blocks {
        p_values.extend(against_shuffles(job, &process, &points, &shuffled, block.tests.clone())?);
    }
    Ok(Series { times, points, shared_errors: vec![0.0; tests], p_values })
}

/// The p-values of one quantity's `tests`, against the shuffles of all that vary; NaN for the rest.
fn against_shuffles(
    job: &Job,
    process: &Process,
    points: &Array2<Point>,
    shuffled: &Array3<f32>,
    tests: Range<usize>,
) -> Result<Vec<f64>> {
    let points = points.slice(s![.., tests.clone()]);
    let varies = points.map_axis(Axis(0), |own| own.iter().any(|point| point.error > 0.0));
    let mut null = Vec::new();
    for shuffle in shuffled.slice(s![.., .., tests]).outer_iter() {
        job.check()?;
        let fits = process.fit(shuffle.mapv(f64::from).view()).into_iter().zip(&varies);
        null.extend(fits.filter(|fit| *fit.1).map(|fit| fit.0.log_likelihood_ratio));
    }
    null.sort_unstable_by(|a, b| b.total_cmp(a));
    let fits = process.fit(points.mapv(|point| point.score).view());
    let p_values = fits.iter().zip(varies).map(|(fit, varies)| {
        let as_high = null.partition_point(|&other| other >= fit.log_likelihood_ratio);
        if varies { (as_high + 1) as f64 / (null.len() + 1) as f64 } else { f64::NAN }
    });
    Ok(p_values.collect())
}
