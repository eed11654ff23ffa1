//! Whether the groups' samples hold other mixtures of cells: by fate, along time, and by the
//! caller's cell types. Shares are compared on the arcsine scale, as in propeller (Phipson et al.
//! 2022), on which a rare type and a common one vary alike.

use ndarray::Array2;

use super::Settings;
use super::groups::{Groups, labels};
use super::samples::SampleReplicates;
use crate::compute::Job;
use crate::data::{Result, Table};
use crate::prep::stats;
use crate::velocity::Fit;

const TIME_WINDOWS: usize = 5;

/// Each row's membership of one class, from 0 to 1; NaN for a cell that it does not apply to.
struct Class {
    kind: &'static str,
    name: String,
    members: Vec<f32>,
    /// A difference in the arcsine root of its share that proves nothing.
    tolerance: f64,
}

/// A treatment that changes genes can bias the cells' times by as much as their error, which moves
/// the cells that are so near to an edge of a window across it.
fn window_tolerance(time: &[f32], time_sd: &[f32], span: &[f64], share: f64) -> f64 {
    let cells = || time.iter().zip(time_sd).filter(|(time, _)| !time.is_nan());
    let near =
        |edge: f64| cells().filter(|(time, sd)| (**time - edge as f32).abs() < **sd / 2.0).count();
    let moved = near(span[0]).max(near(span[1])) as f64 / cells().count() as f64;
    (share + moved).min(1.0).sqrt().asin() - share.sqrt().asin()
}

fn classes(job: &Job, fit: &Fit, time: &[f32], settings: &Settings) -> Result<Vec<Class>> {
    let mut classes = Vec::new();
    let if_directed = |value: &dyn Fn(usize) -> f32| {
        Vec::from_iter(
            (0..time.len()).map(|row| if time[row].is_nan() { f32::NAN } else { value(row) }),
        )
    };
    if time.iter().any(|time| !time.is_nan()) {
        let flow = fit.flow(job, &settings.flow)?;
        for (at, state) in flow.terminals.iter().enumerate().filter(|_| flow.terminals.len() > 1) {
            let members = if_directed(&|row| flow.fates[[row, at]]);
            classes.push(Class { kind: "fate", name: state.name.clone(), members, tolerance: 0.0 });
        }
        let mut edges = Vec::from_iter(
            (0..=TIME_WINDOWS).map(|at| stats::quantile(time, at as f64 / TIME_WINDOWS as f64)),
        );
        edges.dedup();
        let inner = edges.get(1..edges.len() - 1).unwrap_or_default();
        let window_of = |row: usize| inner.partition_point(|&edge| edge < time[row].into());
        for (window, span) in edges.windows(2).enumerate() {
            let members = if_directed(&|row| f32::from(window_of(row) == window));
            classes.push(Class {
                kind: "time",
                name: format!("from {:.2} to {:.2}", span[0], span[1]),
                members,
                tolerance: window_tolerance(
                    time,
                    &fit.certainty.time_sd,
                    span,
                    1.0 / (edges.len() - 1) as f64,
                ),
            });
        }
        if time.iter().any(|time| time.is_nan()) {
            let members = time.iter().map(|time| f32::from(time.is_nan())).collect();
            classes.push(Class {
                kind: "time",
                name: "not directed".into(),
                members,
                tolerance: 0.0,
            });
        }
    }
    if let Some(column) = settings.cell_types.as_deref() {
        let (names, codes) = labels(&fit.cells().metadata, Some(column))?;
        for (code, name) in names.into_iter().enumerate().filter(|own| !own.1.is_empty()) {
            let members = codes.iter().map(|&own| f32::from(own == code)).collect();
            classes.push(Class { kind: "cell type", name, members, tolerance: 0.0 });
        }
    }
    Ok(classes)
}

/// A sample's share in a class, and the sampling variance of its arcsine root.
fn share(class: &Class, rows: &[usize]) -> (f64, f64) {
    let known = Vec::from_iter(rows.iter().map(|&row| class.members[row]).filter(|x| !x.is_nan()));
    let (share, cells) = (stats::mean(&known), known.len() as f64);
    // Probabilities vary less than the labels that they stand for; labels give 1.
    let spread = (stats::sd(&known).powi(2) + 1e-6) / (share * (1.0 - share) + 1e-6);
    (share, spread / (4.0 * cells))
}

/// The tests, and each sample's shares.
pub fn tables(
    job: &Job,
    fit: &Fit,
    samples: &SampleReplicates,
    groups: &Groups,
    settings: &Settings,
) -> Result<[Table; 2]> {
    let classes = classes(job, fit, &fit.known_time(), settings)?;
    let shares = Array2::from_shape_fn((samples.all.len(), classes.len()), |(sample, class)| {
        share(&classes[class], &samples.all[sample].rows)
    });
    // A sample with no directed cell has no fates, and is given no weight there.
    let values =
        shares.mapv(|(share, _)| if share.is_nan() { 0.0 } else { share.min(1.0).sqrt().asin() });
    let sampling = shares.mapv(|(share, variance)| if share.is_nan() { 1e6 } else { variance });
    let estimates = samples.design.compare(values.view(), sampling.view());
    let p_values = Vec::from_iter(
        estimates.iter().zip(&classes).map(|(own, class)| own.p_value(class.tolerance)),
    );
    let [first, second] = [0, 1].map(|group| {
        let mean = |column: ndarray::ArrayView1<(f64, f64)>| {
            let own = column
                .iter()
                .zip(&samples.all)
                .filter(|(x, own)| own.group == group && !x.0.is_nan());
            stats::mean(&Vec::from_iter(own.map(|(x, _)| x.0)))
        };
        Vec::from_iter(shares.columns().into_iter().map(mean))
    });
    // Within each kind, or a clear shift in fates would lower the bar for the times.
    let mut fdr = Vec::new();
    for kind in classes.chunk_by(|a, b| a.kind == b.kind) {
        fdr.extend(stats::adjust_fdr(&p_values[fdr.len()..][..kind.len()]));
    }
    let ratios = first.iter().zip(&second).map(|(a, b)| (a / b).log2());
    let named = Table::new()
        .with("kind", Vec::from_iter(classes.iter().map(|class| class.kind)))
        .with("name", Vec::from_iter(classes.iter().map(|class| &*class.name)));
    let (of_sample, of_class): (Vec<usize>, Vec<usize>) =
        shares.indexed_iter().map(|own| own.0).unzip();
    let sample = |at: &usize| &samples.all[*at];
    let by_sample = named
        .select(&of_class)
        .with("sample", Vec::from_iter(of_sample.iter().map(|at| &*sample(at).name)))
        .with("group", Vec::from_iter(of_sample.iter().map(|at| &*groups.names[sample(at).group])))
        .with("share", Vec::from_iter(shares.iter().map(|own| own.0)));
    let tests = named
        .with("share_1", first.clone())
        .with("share_2", second.clone())
        .with("effect", Vec::from_iter(ratios))
        .with("p_value", p_values)
        .with("fdr", fdr.clone())
        .with("significant", Vec::from_iter(fdr.iter().map(|&fdr| fdr <= settings.fdr)));
    Ok([tests, by_sample])
}
