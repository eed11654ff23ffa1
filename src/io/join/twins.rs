//! One cell of a merged object that two samples' files both claim, as each has its barcode.

use std::borrow::Cow;
use std::collections::HashMap;

use super::likeness::main_layer;
use crate::compute::Job;
use crate::data::names::examples;
use crate::data::{Dataset, layer};
use crate::prep::likeness::of_rows;

/// The samples, with each such cell only where its spliced counts are most like its own.
pub fn without_twins<'a>(job: &Job, samples: &[(String, &'a Dataset)]) -> Vec<Cow<'a, Dataset>> {
    let layers = Vec::from_iter(
        samples.iter().map(|(_, it)| main_layer(it).zip(it.rna.layers.get(layer::SPLICED))),
    );
    let mut claims: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    let mut is_kept = Vec::from_iter(samples.iter().map(|(_, it)| vec![true; it.cells.len()]));
    for (sample, own) in layers.iter().enumerate() {
        let Some((main, spliced)) = *own else { continue };
        for (cell, name) in samples[sample].1.cells.iter().enumerate() {
            let rivals = claims.entry(name).or_default();
            for &(rival, row) in rivals.iter().filter(|(rival, _)| *rival != sample) {
                let (its_main, its_spliced) = layers[rival].expect("a sample with both layers");
                let is_twin = !main.row(cell).0.is_empty() && main.row(cell) == its_main.row(row);
                if is_twin && spliced.row(cell) != its_spliced.row(row) {
                    match of_rows((main, cell), (spliced, cell))
                        > of_rows((its_main, row), (its_spliced, row))
                    {
                        true => is_kept[rival][row] = false,
                        false => is_kept[sample][cell] = false,
                    }
                }
            }
            if rivals.last().is_none_or(|&(rival, _)| rival != sample) {
                rivals.push((sample, cell));
            }
        }
    }
    let narrowed = |(&(ref name, dataset), is_kept): (&(String, &'a Dataset), Vec<bool>)| {
        let (kept, lost): (Vec<usize>, Vec<usize>) =
            (0..is_kept.len()).partition(|&cell| is_kept[cell]);
        if lost.is_empty() {
            return Cow::Borrowed(dataset);
        }
        job.warn(format!(
            "{} cells are left out of sample {name:?}, as another sample has their barcodes too, \
             with counts that are more like theirs: {}",
            lost.len(),
            examples(lost.iter().map(|&cell| &dataset.cells[cell]), 3)
        ));
        Cow::Owned(dataset.select_cells(&kept))
    };
    samples.iter().zip(is_kept).map(narrowed).collect()
}
