//! Layers on the scale that the caller declares. Methods read their layers through here.
//!
//! One object often holds several scales, such as a logged `X` beside raw layers. So each layer's
//! own is found from its values, and the declared scale must be that of at least one.

mod splicing;
mod stored;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub use splicing::{NoSplicing, Splicing, splicing, splicing_if_usable, unspliced_share};
pub use stored::Stored;
use stored::{LARGEST_LOG, Transform, counts_behind};

use super::depth::size_factors;
use crate::data::{Csr, Dataset, Omic, Options, Result, layer};
use crate::{bail, ensure};

/// Where users keep the counts when they normalise `X`.
pub const COUNT_LAYERS: [&str; 4] = ["counts", "raw_counts", "count", "raw"];
const SPLICING_LAYERS: [&str; 2] = [layer::SPLICED, layer::UNSPLICED];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scale {
    Counts,
    Normalized,
    Log,
}

impl Scale {
    pub fn of(options: &Options) -> Self {
        match options.choice("scale").as_str() {
            "counts" => Self::Counts,
            "normalized" => Self::Normalized,
            _ => Self::Log,
        }
    }
}

/// None for an RNA layer that is absent or all zeros.
fn stored(dataset: &Dataset, name: &str) -> Option<Stored> {
    dataset.rna.layers.get(name).filter(|matrix| matrix.nnz() > 0).map(|matrix| Stored::of(matrix))
}

/// Whether any RNA layer that a method may read is stored in this way.
fn any_layer(dataset: &Dataset, is: impl Fn(Stored) -> bool) -> bool {
    let names = [layer::X].into_iter().chain(SPLICING_LAYERS).chain(COUNT_LAYERS);
    names.filter_map(|name| stored(dataset, name)).any(is)
}

/// An RNA layer with any logarithm undone: as counts if `scale` is counts, and else normalised.
pub fn rna_layer(dataset: &Dataset, name: &str, scale: Scale) -> Result<Arc<Csr>> {
    let matrix = dataset.layer(Omic::Rna, name)?;
    if let Some(place) = dataset.first_negative(Omic::Rna, name) {
        bail!(Data, "{place}; `scale` takes counts, normalized or log1p values, none negative");
    }
    let Some(own) = stored(dataset, name) else { return Ok(Arc::clone(matrix)) };
    let beside_unlogged =
        || any_layer(dataset, |other| !other.is_logged() && other != Stored::Signed);
    let beside_logged = || any_layer(dataset, Stored::is_logged);
    let undone = |transform: Transform| Arc::new(matrix.map(|_, _, value| transform.undo(value)));
    Ok(match (scale, own) {
        (Scale::Counts, Stored::Normalized(transform)) if beside_unlogged() => {
            Arc::new(counts_behind(matrix, transform))
        }
        (Scale::Counts, _) if own.is_logged() => bail!(
            Data,
            "rna layer {name:?} looks logged, but `scale` is counts: give raw counts, or set \
             `scale` to log (or normalized, if the values are not logged)"
        ),
        (Scale::Counts, _) => Arc::clone(matrix),
        (_, Stored::Counts) if any_layer(dataset, |other| other != Stored::Counts) => {
            normalized(dataset, name, matrix)
        }
        (Scale::Normalized, Stored::Normalized(transform))
            if own.is_logged() && beside_unlogged() =>
        {
            undone(transform)
        }
        (Scale::Normalized, _) => Arc::clone(matrix),
        (Scale::Log, Stored::Normalized(transform)) if own.is_logged() => undone(transform),
        (Scale::Log, Stored::Normalized(_)) if beside_logged() => Arc::clone(matrix),
        (Scale::Log, _) => match dataset.first_offender(Omic::Rna, name, |x| x > 1.5 * LARGEST_LOG)
        {
            Some(_) if beside_logged() => Arc::clone(matrix),
            Some(place) => bail!(Data, "{place}, too large for `scale` log: is it counts?"),
            None => {
                ensure!(
                    !own.holds_counts(),
                    Data,
                    "rna layer {name:?} holds counts or multiples of them, so `scale` cannot be log"
                );
                undone(Transform::Ln)
            }
        },
    })
}

/// Raw counts beside normalised layers. Spliced and unspliced share their size factors.
fn normalized(dataset: &Dataset, name: &str, counts: &Csr) -> Arc<Csr> {
    let other =
        SPLICING_LAYERS.iter().position(|&own| own == name).map(|at| SPLICING_LAYERS[1 - at]);
    let other = other.and_then(|name| dataset.rna.layers.get(name)).filter(|it| it.is_whole());
    let total = other.map(|other| counts.add(other));
    Arc::new(counts.scale_rows(&size_factors(total.as_ref().unwrap_or(counts), Scale::Counts)))
}

/// The layers that sum to total RNA: one of counts or `X`, else spliced plus unspliced. These
/// also stand in for an `X` that has been processed beyond undoing.
pub fn expression_layers(dataset: &Dataset, scale: Scale) -> &'static [&'static str] {
    let has = |name| dataset.has_layer(Omic::Rna, name);
    let is_usable = |name: &str| match stored(dataset, name) {
        None | Some(Stored::Signed) => false,
        Some(own) => own != Stored::LikeLogs || scale != Scale::Counts,
    };
    let counts = COUNT_LAYERS.iter().find(|name| is_usable(name));
    match counts.filter(|_| scale == Scale::Counts || !is_usable(layer::X)) {
        Some(name) => std::slice::from_ref(name),
        None if !has(layer::SPLICED) => &[layer::X],
        None if has(layer::X) && (!is_usable(layer::SPLICED) || is_usable(layer::X)) => &[layer::X],
        None if has(layer::UNSPLICED) => &SPLICING_LAYERS,
        None => &[layer::SPLICED],
    }
}

/// Total RNA, unlogged.
pub fn expression(dataset: &Dataset, scale: Scale) -> Result<Arc<Csr>> {
    let names = expression_layers(dataset, scale);
    names[1..].iter().try_fold(rna_layer(dataset, names[0], scale)?, |sum, name| {
        Ok(Arc::new(sum.add(&*rna_layer(dataset, name, scale)?)))
    })
}

/// The ATAC layer that holds the counts.
pub fn peak_layer(dataset: &Dataset) -> &'static str {
    let is_filled = |name: &&str| dataset.atac.layers.get(*name).is_some_and(|it| it.nnz() > 0);
    COUNT_LAYERS.into_iter().find(is_filled).unwrap_or(layer::X)
}

/// Peak counts, recovered if they were normalised or logged.
pub fn peak_counts(dataset: &Dataset) -> Result<Arc<Csr>> {
    let name = peak_layer(dataset);
    let matrix = dataset.layer(Omic::Atac, name)?;
    if let Some(place) = dataset.first_negative(Omic::Atac, name) {
        bail!(Data, "{place}; peaks need counts, none negative");
    }
    Ok(match Stored::of(matrix) {
        Stored::Normalized(transform) => Arc::new(counts_behind(matrix, transform)),
        _ => Arc::clone(matrix),
    })
}
