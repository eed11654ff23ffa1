//! The counts by which two files are compared, and repeated symbols told apart by them.

use std::sync::Arc;

use super::genes::Alignment;
use crate::data::{Csr, Dataset, layer};
use crate::prep::likeness::of_rows;

/// Comparing all genes of a symbol with all takes too long past this.
const MOST_REPEATS: usize = 50;

/// A dataset's RNA, unless it is centred.
pub fn main_layer(dataset: &Dataset) -> Option<&Arc<Csr>> {
    let layers = ["counts", layer::X, layer::SPLICED].into_iter();
    let mut layers = layers.filter_map(|name| dataset.rna.layers.get(name));
    layers.find(|it| it.nnz() > 0 && it.values().iter().all(|&value| value >= 0.0))
}

/// Pairs the genes of each repeated symbol anew, the most alike first. The rows are the same cells.
pub fn settle_repeats(alignment: &mut Alignment, own: &Csr, other: &Csr) {
    alignment.repeats.retain(|sides| sides.iter().all(|genes| genes.len() <= MOST_REPEATS));
    if alignment.repeats.is_empty() {
        return;
    }
    let by_gene = |matrix: &Csr, side: usize| {
        let mut wanted = vec![None; matrix.ncols()];
        alignment
            .repeats
            .iter()
            .flat_map(|it| &it[side])
            .for_each(|&gene| wanted[gene] = Some(gene));
        matrix.gather_columns(&wanted).transpose()
    };
    let (own, other) = (by_gene(own, 0), by_gene(other, 1));
    for [genes, others] in &alignment.repeats {
        let scored =
            |(&gene, &at): (&usize, &usize)| (of_rows((&own, gene), (&other, at)), gene, at);
        let mut pairs: Vec<_> = genes
            .iter()
            .flat_map(|gene| others.iter().map(move |at| (gene, at)))
            .map(scored)
            .collect();
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        genes.iter().for_each(|&gene| alignment.places[gene] = None);
        for (_, gene, at) in pairs {
            if alignment.places[gene].is_none()
                && genes.iter().all(|&it| alignment.places[it] != Some(at))
            {
                alignment.places[gene] = Some(at);
            }
        }
    }
}
