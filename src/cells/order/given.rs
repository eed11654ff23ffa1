//! Orders that come with the input.

use super::{Clock, Order, Source};
use crate::cells::{Cells, Transcripts};
use crate::compute::{Job, sparse};
use crate::data::{Dataset, Omic, Result};
use crate::ensure;
use crate::prep::{stats, transitions};

pub fn transitions(cells: &Cells, name: &str) -> Result<Order> {
    Ok(Order::of_transitions(Source::Transitions, cells.metadata.graph(name)?.clone()))
}

/// A column's times from 0 to 1, and its units. NaN stands for a time that is missing or, as
/// Monocle marks it, infinite.
fn times(cells: &Cells, name: &str) -> Result<(Vec<f64>, Clock)> {
    let finite = |time: f64| if time.is_finite() { time } else { f64::NAN };
    let times: Vec<f64> =
        cells.metadata.cell_columns.numbers(name)?.into_iter().map(finite).collect();
    let [first, last] = [0.0, 1.0].map(|share| stats::quantile(&times, share));
    let clock =
        if last > first { Clock { origin: first, span: last - first } } else { Clock::PLAIN };
    Ok((times.iter().map(|time| (time - clock.origin) / clock.span).collect(), clock))
}

pub fn pseudotime(cells: &Cells, name: &str) -> Result<Order> {
    let (times, clock) = times(cells, name)?;
    let [first, last] = [0.0, 1.0].map(|share| stats::quantile(&times, share));
    ensure!(
        last > first,
        Data,
        "the pseudotime {name:?} is constant ({first}), so it orders no cells"
    );
    Ok(Order { clock, ..Order::of_times(Source::Pseudotime, &cells.graph, &times) })
}

/// Whether the dataset is the output of a velocity fit. No other tool writes these three names.
pub fn holds_fit(dataset: &Dataset) -> bool {
    let has = |name| dataset.cell_columns.get(name).is_some();
    dataset.graphs.contains_key("transitions") && has("latent_time") && has("latent_time_sd")
}

pub fn stored_fit(cells: &Cells) -> Result<Order> {
    let (columns, (times, clock)) = (&cells.metadata.cell_columns, times(cells, "latent_time")?);
    let stored = cells.metadata.graph("transitions")?.clone();
    let mut order =
        Order { clock, ..Order::of_transitions(Source::VelocityFit, stored).timed(&times) };
    let spreads = columns.numbers("latent_time_sd")?;
    order.time_sd = spreads.iter().map(|sd| (sd / clock.span) as f32).collect();
    if columns.get("direction_confidence").is_some() {
        let confidence = columns.numbers("direction_confidence")?;
        order.confidence = confidence.iter().map(|own| own.max(0.0) as f32).collect();
    }
    Ok(order)
}

/// scVelo marks a gene that has no velocity with NaN in every cell.
pub fn velocity_layer(job: &Job, dataset: &Dataset, cells: &Cells, name: &str) -> Result<Order> {
    let mut checked = dataset.clone();
    if let Some(layer) = dataset.rna.layers.get(name) {
        let missing = layer.column_totals(|value| f64::from(value.is_nan()));
        let known =
            |_, gene: usize, value| if missing[gene] < layer.nrows() as f64 { value } else { 0.0 };
        checked.set_layer(Omic::Rna, name, layer.map(known))?;
    }
    let layer = checked.layer(Omic::Rna, name)?;
    let stored = layer.column_totals(|_| 1.0);
    let moving: Vec<usize> =
        cells.genes.iter().copied().filter(|&gene| stored[gene] > 0.0).collect();
    ensure!(
        !moving.is_empty(),
        Data,
        "the velocity layer {name:?} is 0 or NaN for every variable gene"
    );
    job.require_memory(12.0 * cells.count() as f64 * moving.len() as f64, "the cell graph")?;
    let mature = cells.rna.normalized(Transcripts::Mature, &moving);
    let state = sparse::times_dense(&cells.smoothing, mature.view());
    let velocity = layer.select_columns(&moving).select_rows(&cells.kept).to_dense();
    let cosines = transitions::kernel(state.view()).rows(job, &cells.graph, 0, velocity.view())?;
    Ok(Order::of_transitions(Source::VelocityLayer, transitions::transitions(&cosines)))
}
