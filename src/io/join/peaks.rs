//! One set of peaks for samples that each had their own called.

use indexmap::IndexSet;

use crate::data::{Dataset, Result, Table};
use crate::prep::genome::{Range, overlapping_runs, peak_ranges};

pub struct Union {
    pub names: Vec<String>,
    pub columns: Table,
    /// For each sample, the position of each of its peaks in the union.
    pub places: Vec<Vec<usize>>,
}

/// Samples without ATAC get no places.
pub fn union(samples: &[&Dataset]) -> Result<Union> {
    let assayed = || samples.iter().filter(|sample| sample.has_atac());
    let first = assayed().next().map(|sample| sample.atac.clone()).unwrap_or_default();
    if assayed().all(|sample| sample.atac.features == first.features) {
        let places = samples.iter().map(|sample| (0..sample.atac.features.len()).collect());
        return Ok(Union {
            names: first.features,
            columns: first.columns,
            places: places.collect(),
        });
    }
    let mut placed: Vec<(Range, usize, usize)> = Vec::new();
    let mut places: Vec<Vec<usize>> =
        samples.iter().map(|sample| vec![0; sample.atac.features.len()]).collect();
    let mut unplaced = Vec::new();
    for (sample, dataset) in samples.iter().enumerate().filter(|(_, dataset)| dataset.has_atac()) {
        for (peak, range) in peak_ranges(dataset)?.into_iter().enumerate() {
            match range {
                Some(range) => placed.push((range, sample, peak)),
                None => unplaced.push((sample, peak)),
            }
        }
    }
    let (runs, merged) = overlapping_runs(&Vec::from_iter(placed.iter().map(|(range, ..)| range)));
    placed.iter().zip(runs).for_each(|(&(_, sample, peak), run)| places[sample][peak] = run);
    let with_chr = first.features.iter().any(|name| name.starts_with("chr"));
    let mut names: IndexSet<String> = merged.iter().map(|range| range.name(with_chr)).collect();
    for (sample, peak) in unplaced {
        places[sample][peak] = names.insert_full(samples[sample].atac.features[peak].clone()).0;
    }
    let mut called_in = vec![0_usize; names.len()];
    for own in &places {
        own.iter().collect::<IndexSet<_>>().into_iter().for_each(|&peak| called_in[peak] += 1);
    }
    Ok(Union {
        names: names.into_iter().collect(),
        columns: Table::new().with("samples", called_in),
        places,
    })
}
