//! Whether the spliced and unspliced layers can give a velocity.

use std::sync::Arc;

use super::{Scale, Stored, expression, expression_layers, rna_layer, stored};
use crate::data::{Csr, Dataset, Error, Result, layer};
use crate::prep::likeness::{are_different_cells, are_different_genes};

/// Under this share of unspliced counts there is no velocity to find, nor of spliced ones.
const LEAST_SHARE: f64 = 0.01;
/// Counters of spliced and unspliced reads assign well over half of an ordinary library.
const LEAST_SHARE_OF_COUNTS: f64 = 0.05;

/// Why a dataset's splicing cannot be used. Its total RNA still can.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum NoSplicing {
    #[error("the input has no layers \"spliced\" and \"unspliced\"")]
    Absent,
    #[error(
        "the spliced and unspliced layers hold almost none of the counts, only {:.2}%: probe-based \
         libraries such as Flex give this, as does counting with the wrong genome or strand",
        100.0 * share
    )]
    NearlyEmpty { share: f64 },
    #[error(
        "only {:.2}% of the RNA is unspliced, and a velocity needs at least {}%; probe-based \
         libraries such as Flex hold almost none",
        100.0 * share,
        100.0 * LEAST_SHARE
    )]
    FewUnspliced { share: f64 },
    #[error("the spliced layer is all zeros, or holds almost none of the counts")]
    NoSpliced,
    #[error("the spliced and unspliced layers are identical")]
    Identical,
    #[error(
        "the spliced layer does not hold the same {0} as the total counts, as happens when layers \
         are copied in by position: give the file of spliced and unspliced counts as a further \
         input, which is matched by name"
    )]
    Misaligned(&'static str),
}

impl NoSplicing {
    pub fn error(self) -> Error {
        Error::Data(self.to_string())
    }
}

/// The spliced and the unspliced layer.
pub type Splicing = (Arc<Csr>, Arc<Csr>);

fn total(matrix: &Csr) -> f64 {
    matrix.row_sums().iter().sum()
}

pub fn unspliced_share(spliced: &Csr, unspliced: &Csr) -> f64 {
    let [spliced, unspliced] = [spliced, unspliced].map(total);
    unspliced / (spliced + unspliced).max(f64::MIN_POSITIVE)
}

/// The spliced and unspliced layers, unlogged, if there is enough of each for a velocity.
pub fn splicing(dataset: &Dataset, scale: Scale) -> Result<Splicing> {
    splicing_if_usable(dataset, scale)?.map_err(NoSplicing::error)
}

/// As `splicing`, for a method that can do without. A fault in the values is the outer error.
pub fn splicing_if_usable(
    dataset: &Dataset,
    scale: Scale,
) -> Result<std::result::Result<Splicing, NoSplicing>> {
    if !dataset.has_splicing() {
        return Ok(Err(NoSplicing::Absent));
    }
    let spliced = rna_layer(dataset, layer::SPLICED, scale)?;
    let unspliced = rna_layer(dataset, layer::UNSPLICED, scale)?;
    let (share, of_counts) = (unspliced_share(&spliced, &unspliced), share_of_counts(dataset));
    Ok(match of_counts {
        Some(share) if share < LEAST_SHARE_OF_COUNTS => Err(NoSplicing::NearlyEmpty { share }),
        _ if share < LEAST_SHARE => Err(NoSplicing::FewUnspliced { share }),
        _ if share > 1.0 - LEAST_SHARE => Err(NoSplicing::NoSpliced),
        _ if spliced == unspliced => Err(NoSplicing::Identical),
        _ => misalignment(dataset, &spliced).map_or(Ok((spliced, unspliced)), Err),
    })
}

fn misalignment(dataset: &Dataset, spliced: &Csr) -> Option<NoSplicing> {
    let &[main] = expression_layers(dataset, Scale::Counts) else { return None };
    let total = dataset.rna.layers.get(main).filter(|_| stored(dataset, main).is_some())?;
    let axis = match () {
        () if are_different_genes(total, spliced) => "genes",
        () if are_different_cells(total, spliced) => "cells",
        () => return None,
    };
    Some(NoSplicing::Misaligned(axis))
}

/// The two layers' counts over those of total RNA, if all are known as counts.
fn share_of_counts(dataset: &Dataset) -> Option<f64> {
    let &[main] = expression_layers(dataset, Scale::Counts) else { return None };
    let is_unscaled = |name| {
        stored(dataset, name).is_some_and(|it| it.holds_counts() || it == Stored::Fractional)
    };
    if !(stored(dataset, main)?.holds_counts()
        && is_unscaled(layer::SPLICED)
        && is_unscaled(layer::UNSPLICED))
    {
        return None;
    }
    let sum = |name| Some(total(&*rna_layer(dataset, name, Scale::Counts).ok()?));
    let all = total(&*expression(dataset, Scale::Counts).ok()?);
    Some((sum(layer::SPLICED)? + sum(layer::UNSPLICED)?) / all)
}
