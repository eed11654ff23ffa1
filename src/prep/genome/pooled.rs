//! Peaks that were called for each sample apart and then pooled. One open site is then several
//! overlapping features, each of them zero outside its own sample, or NaN if the matrix was dense.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Range, peak_ranges};
use crate::compute::Job;
use crate::data::{Csr, Dataset, Result};
use crate::prep::scale::peak_layer;

/// Overlapping peaks are of separate calls if they are open together in under this share of the
/// cells that chance would give...
const MOST_TOGETHER: f64 = 0.1;
/// ...and chance would give at least so many.
const LEAST_EXPECTED: f64 = 20.0;

/// Each range's position in the union of those that overlap, and that union, ascending.
pub fn overlapping_runs(ranges: &[&Range]) -> (Vec<usize>, Vec<Range>) {
    let mut order = Vec::from_iter(0..ranges.len());
    order.sort_by_key(|&at| (&ranges[at].chromosome, ranges[at].start, ranges[at].end));
    let (mut places, mut union) = (vec![0; ranges.len()], Vec::<Range>::new());
    for at in order {
        let range = ranges[at];
        let joins = |last: &&mut Range| {
            last.chromosome == range.chromosome && (range.start < last.end || **last == *range)
        };
        match union.last_mut().filter(joins) {
            Some(last) => last.end = last.end.max(range.end),
            None => union.push(range.clone()),
        }
        places[at] = union.len() - 1;
    }
    (places, union)
}

/// The dataset with the peaks of separate calls merged and their counts summed, if it has any.
pub fn merge_pooled_peaks<'a>(job: &Job, dataset: &'a Dataset) -> Result<Cow<'a, Dataset>> {
    let counts = dataset.atac.layers.get(peak_layer(dataset));
    let (Some(counts), Ok(ranges)) = (counts, peak_ranges(dataset)) else {
        return Ok(Cow::Borrowed(dataset));
    };
    let placed: Vec<usize> = (0..ranges.len()).filter(|&peak| ranges[peak].is_some()).collect();
    let (runs, union) = overlapping_runs(&Vec::from_iter(ranges.iter().flatten()));
    // Each peak stands for the first of its run.
    let (mut firsts, mut leaders) = (vec![None; union.len()], Vec::from_iter(0..ranges.len()));
    for (&peak, &run) in placed.iter().zip(&runs) {
        leaders[peak] = *firsts[run].get_or_insert(peak);
    }
    if union.len() == placed.len() || !are_separate_calls(job, counts, &ranges, &leaders)? {
        return Ok(Cow::Borrowed(dataset));
    }
    let kept: Vec<usize> = (0..ranges.len()).filter(|&peak| leaders[peak] == peak).collect();
    let places: Vec<u32> =
        leaders.iter().map(|it| kept.partition_point(|peak| peak < it) as u32).collect();
    let mut merged = dataset.clone();
    let mut names = dataset.atac.features.clone();
    for (range, first) in union.iter().zip(firsts.into_iter().flatten()) {
        if ranges[first].as_ref() != Some(range) {
            names[first] = range.name(names[first].starts_with("chr"));
        }
    }
    merged.atac.features = kept.iter().map(|&peak| std::mem::take(&mut names[peak])).collect();
    // Any columns of positions are those of single calls, so the names must speak.
    merged.atac.columns = Default::default();
    for layer in merged.atac.layers.values_mut() {
        job.require_memory(8.0 * layer.nnz() as f64, "merging peaks")?;
        let called = |cell| layer.entries(cell).filter(|(_, count)| !count.is_nan());
        let row = |cell| called(cell).map(|(peak, count)| (places[peak], count));
        *layer = Arc::new(Csr::from_rows(kept.len(), (0..layer.nrows()).map(row)));
        job.check()?;
    }
    job.warn(format!(
        "the {} peaks are pooled from separate calls, as those that overlap are never open in one \
         cell; they are merged into {}",
        ranges.len(),
        kept.len()
    ));
    Ok(Cow::Owned(merged))
}

/// Compares each peak with the first of its run, if the two overlap.
fn are_separate_calls(
    job: &Job,
    counts: &Csr,
    ranges: &[Option<Range>],
    leaders: &[usize],
) -> Result<bool> {
    let overlaps_leader = |peak: usize| match (&ranges[peak], &ranges[leaders[peak]]) {
        (Some(own), Some(first)) => {
            leaders[peak] != peak && own.start.max(first.start) < own.end.min(first.end)
        }
        _ => false,
    };
    let is_paired: Vec<bool> = (0..ranges.len()).map(overlaps_leader).collect();
    let open = counts.column_totals(|count| f64::from(count > 0.0));
    let pairs = (0..ranges.len()).filter(|&peak| is_paired[peak]);
    let expected =
        pairs.map(|peak| open[peak] * open[leaders[peak]]).sum::<f64>() / counts.nrows() as f64;
    let mut together = 0;
    for cell in 0..counts.nrows() {
        job.check()?;
        let paired = counts.entries(cell).filter(|&(peak, count)| is_paired[peak] && count > 0.0);
        together += paired.filter(|&(peak, _)| counts.get(cell, leaders[peak]) > 0.0).count();
    }
    Ok(expected >= LEAST_EXPECTED && (together as f64) < MOST_TOGETHER * expected)
}
