//! The test of a difference between two groups over latent time.
//!
//! Departure: the null hypothesis is the zero line itself, not a constant kernel, which would
//! absorb a constant difference.

mod cells;
mod samples;

use std::sync::Arc;

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::comparison::{Comparison, Replicates, Settings};
use super::gaussian_process::Process;
use crate::compute::Job;
use crate::data::{Dataset, Options, Result, Results, Table};
use crate::ensure;
use crate::prep::stats;
use crate::velocity::{Fit, Model};

const LEAST_WINDOWS: usize = 3;

/// Quantiles of time, over the span that both groups cover.
struct Windows {
    /// Each row's; NaN for a cell that is not directed.
    time: Vec<f32>,
    /// Each group's first and last time.
    spans: [[f64; 2]; 2],
    edges: Vec<f64>,
}

impl Windows {
    /// With about `size` cells of the smaller group in each.
    fn new(comparison: &Comparison, time: Vec<f32>, size: usize) -> Result<Self> {
        let times = comparison
            .replicates
            .rows()
            .map(|rows| Vec::from_iter(rows.iter().map(|&row| f64::from(time[row]))));
        let spans =
            times.each_ref().map(|times| [0.0, 1.0].map(|share| stats::quantile(times, share)));
        for (number, span) in (1..).zip(spans) {
            ensure!(
                !span[0].is_nan(),
                Data,
                "no cell of group {number} is directed, so it has no latent time; use differential instead"
            );
        }
        let mut windows = Self { time, spans, edges: Vec::new() };
        let times = times
            .map(|times| Vec::from_iter(times.into_iter().filter(|&time| windows.covers(time))));
        let count = (times[0].len().min(times[1].len()) / size)
            .clamp(LEAST_WINDOWS, comparison.settings.time_windows);
        let pooled = times.concat();
        windows.edges =
            (1..count).map(|edge| stats::quantile(&pooled, edge as f64 / count as f64)).collect();
        Ok(windows)
    }

    fn covers(&self, time: f64) -> bool {
        self.spans.iter().all(|[from, to]| (*from..=*to).contains(&time))
    }

    fn count(&self) -> usize {
        self.edges.len() + 1
    }

    fn of(&self, row: usize) -> Option<usize> {
        let time = f64::from(self.time[row]);
        self.covers(time).then(|| self.edges.partition_point(|&edge| edge < time))
    }

    fn mean_time(&self, rows: impl Iterator<Item = usize>) -> f64 {
        stats::mean(&Vec::from_iter(rows.map(|row| self.time[row])))
    }

    /// `usable` of them hold enough cells of both groups.
    fn require(&self, usable: usize) -> Result<()> {
        let [[from_1, to_1], [from_2, to_2]] = self.spans;
        ensure!(
            usable >= LEAST_WINDOWS,
            Data,
            "the groups share {usable} windows of latent time, and {LEAST_WINDOWS} are needed: group 1 spans \
             {from_1:.2} to {to_1:.2}, group 2 {from_2:.2} to {to_2:.2}; use differential instead"
        );
        Ok(())
    }
}

/// The groups' difference in one window of one test.
#[derive(Clone, Copy, Default)]
struct Point {
    means: [f64; 2],
    effect: f64,
    /// Of the effect, apart from what it shares with the other windows.
    error: f64,
    /// The difference over its error; 0 where the values are constant.
    score: f64,
}

struct Series {
    times: Vec<f64>,
    /// Windows × tests.
    points: Array2<Point>,
    /// For each test, the error that all its windows share, as each sample is off by one factor.
    shared_errors: Vec<f64>,
    p_values: Vec<f64>,
}

/// The Gaussian process's mean through a test's effects, with its 95% margin.
struct Curve {
    fitted: Array1<f64>,
    margins: Array1<f64>,
}

impl Series {
    fn curve(&self, process: &Process, test: usize) -> Curve {
        let points = self.points.column(test);
        let noise = points.mapv(|point| point.error.powi(2)).mean().unwrap_or(0.0).sqrt().max(1e-6);
        let (fitted, sds) = process.smooth(points.mapv(|point| point.effect / noise).view());
        Curve {
            fitted: fitted * noise,
            margins: sds.mapv(|sd| 1.96 * (sd * noise).hypot(self.shared_errors[test])),
        }
    }
}

/// The curves of every quantity, for the genes with the greatest `evidence` in any.
fn curve_table(
    comparison: &Comparison,
    series: &Series,
    curves: &[Curve],
    evidence: &[f64],
) -> Table {
    let tests = &comparison.measurements.tests;
    let mut of_gene = vec![Vec::new(); comparison.fit.cells().metadata.rna.features.len()];
    comparison.reported.iter().flatten().for_each(|&test| of_gene[tests[test].gene].push(test));
    let best = |own: &Vec<usize>| own.iter().map(|&test| evidence[test]).fold(f64::NAN, f64::max);
    let genes =
        stats::top(&Vec::from_iter(of_gene.iter().map(best)), comparison.settings.curve_genes);
    let in_windows = |&test: &usize| (0..series.times.len()).map(move |window| (test, window));
    let rows =
        Vec::from_iter(genes.into_iter().flat_map(|gene| &of_gene[gene]).flat_map(in_windows));
    let column = |read: &dyn Fn(usize, usize) -> f64| {
        Vec::from_iter(rows.iter().map(|&(test, at)| read(test, at)))
    };
    let mean = |group: usize| {
        column(&|test, at| tests[test].quantity.bounded(series.points[[at, test]].means[group]))
    };
    let band =
        |side: f64| column(&|test, at| curves[test].fitted[at] + side * curves[test].margins[at]);
    comparison
        .test_table(&Vec::from_iter(rows.iter().map(|row| row.0)))
        .with("time", column(&|_, at| series.times[at]))
        .with("mean_1", mean(0))
        .with("mean_2", mean(1))
        .with("effect", column(&|test, at| series.points[[at, test]].effect))
        .with("fitted", column(&|test, at| curves[test].fitted[at]))
        .with("low", band(-1.0))
        .with("high", band(1.0))
}

pub fn dynamics(
    job: &Job,
    model: &Arc<Model>,
    dataset: &Dataset,
    options: &Options,
) -> Result<Results> {
    let (settings, fit) = (Settings::of(options)?, Fit::of_model(job, model, dataset, options)?);
    fit.require_direction("dynamics")?;
    let comparison = Comparison::new(job, &fit, dataset, &settings)?;
    let series = match &comparison.replicates {
        Replicates::Cells { strata, .. } => cells::series(job, &comparison, strata)?,
        Replicates::Samples(samples) => samples::series(job, &comparison, samples)?,
    };
    let (process, tests) = (Process::new(&series.times)?, Vec::from_iter(0..series.p_values.len()));
    let fits = process.fit(series.points.mapv(|point| point.score).view());
    let curve = |&test: &usize| job.check().map(|()| series.curve(&process, test));
    let curves: Vec<Curve> = tests.par_iter().map(curve).collect::<Result<_>>()?;
    let peak_time = |curve: &Curve| {
        stats::top(&curve.fitted.abs().to_vec(), 1).first().map_or(f64::NAN, |&at| series.times[at])
    };
    let range = series.times[series.times.len() - 1] - series.times[0];
    let ratios = Vec::from_iter(fits.iter().map(|fit| fit.log_likelihood_ratio));
    let effects = series.points.mapv(|point| point.effect).sum_axis(ndarray::Axis(0))
        / series.times.len() as f64;
    let evidence = match &comparison.replicates {
        Replicates::Samples(own) if own.design.freedom() > 0 => {
            series.p_values.iter().map(|p| -p).collect()
        }
        _ => ratios.clone(),
    };
    let table = comparison
        .test_table(&tests)
        .with("mean_effect", effects.to_vec())
        .with("peak_time", Vec::from_iter(curves.iter().map(peak_time)))
        .with("length_scale", Vec::from_iter(fits.iter().map(|fit| range * fit.length_scale())))
        .with("log_likelihood_ratio", ratios)
        .with("p_value", series.p_values.clone());
    let fdr = |tests: &[usize]| {
        stats::adjust_fdr(&Vec::from_iter(tests.iter().map(|&test| series.p_values[test])))
    };
    let results = comparison.results(job, "dynamics", table, &evidence, &fdr)?;
    let summary = results.table("summary")?.clone().with("windows", vec![series.times.len()]);
    Ok(results
        .with("summary", summary)
        .with("curves", curve_table(&comparison, &series, &curves, &evidence)))
}
