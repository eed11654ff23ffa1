//! The scale that the caller declares, checked against the values. Methods read their layers
//! through here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::stats::median;
use crate::data::{Csr, Dataset, Omic, Options, Result, layer};
use crate::{bail, ensure};

/// log2 of a million: no logged expression is larger.
const LARGEST_LOG: f32 = 20.0;
/// Under this share of unspliced counts there is no velocity to find.
const LEAST_UNSPLICED_SHARE: f64 = 0.01;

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

/// An RNA layer, checked against `scale`, with any logarithm undone.
pub fn rna_layer(dataset: &Dataset, name: &str, scale: Scale) -> Result<Arc<Csr>> {
    let matrix = dataset.layer(Omic::Rna, name)?;
    if let Some(place) = dataset.first_offender(Omic::Rna, name, |value| value < 0.0) {
        bail!(Data, "{place}; `scale` takes counts, normalized or log1p values, none negative");
    }
    match scale {
        Scale::Counts if looks_logged(matrix) => bail!(
            Data,
            "rna layer {name:?} looks logged, but `scale` is counts: give raw counts, or set \
             `scale` to log (or normalized, if the values are not logged)"
        ),
        Scale::Log => match dataset.first_offender(Omic::Rna, name, |x| x > 1.5 * LARGEST_LOG) {
            Some(place) => bail!(Data, "{place}, too large for `scale` log: is it counts?"),
            None => Ok(Arc::new(matrix.map(|_, _, value| value.exp_m1()))),
        },
        _ => Ok(Arc::clone(matrix)),
    }
}

/// The layers that sum to total RNA: `counts` (where scanpy users keep them) or `X`, else
/// spliced plus unspliced.
pub fn expression_layers(dataset: &Dataset, scale: Scale) -> &'static [&'static str] {
    let has = |name| dataset.has_layer(Omic::Rna, name);
    if scale == Scale::Counts && has("counts") {
        &["counts"]
    } else if has(layer::X) || !has(layer::SPLICED) {
        &[layer::X]
    } else if has(layer::UNSPLICED) {
        &[layer::SPLICED, layer::UNSPLICED]
    } else {
        &[layer::SPLICED]
    }
}

/// Total RNA, unlogged.
pub fn expression(dataset: &Dataset, scale: Scale) -> Result<Arc<Csr>> {
    let names = expression_layers(dataset, scale);
    names[1..].iter().try_fold(rna_layer(dataset, names[0], scale)?, |sum, name| {
        Ok(Arc::new(sum.add(&*rna_layer(dataset, name, scale)?)))
    })
}

pub fn unspliced_share(spliced: &Csr, unspliced: &Csr) -> f64 {
    let [spliced, unspliced] = [spliced, unspliced].map(|x| x.row_sums().iter().sum::<f64>());
    unspliced / (spliced + unspliced).max(f64::MIN_POSITIVE)
}

/// The spliced and unspliced layers, unlogged, if there is enough of each for a velocity.
pub fn splicing(dataset: &Dataset, scale: Scale) -> Result<(Arc<Csr>, Arc<Csr>)> {
    let spliced = rna_layer(dataset, layer::SPLICED, scale)?;
    let unspliced = rna_layer(dataset, layer::UNSPLICED, scale)?;
    let share = unspliced_share(&spliced, &unspliced);
    ensure!(
        share >= LEAST_UNSPLICED_SHARE,
        Data,
        "only {:.2}% of the RNA is unspliced, and a velocity needs at least {}%; probe-based \
         libraries such as Flex hold almost none",
        100.0 * share,
        100.0 * LEAST_UNSPLICED_SHARE
    );
    ensure!(spliced.nnz() > 0, Data, "the spliced layer is all zeros");
    ensure!(spliced != unspliced, Data, "the spliced and unspliced layers are identical");
    Ok((spliced, unspliced))
}

/// As `splicing`, for a method that can do without. A fault in the values is the outer error, and
/// absent or too few unspliced counts the inner one.
pub fn splicing_if_usable(dataset: &Dataset, scale: Scale) -> Result<Result<(Arc<Csr>, Arc<Csr>)>> {
    if !dataset.has_splicing() {
        let absent = "the input has no layers \"spliced\" and \"unspliced\"";
        return Ok(Err(crate::data::Error::Data(absent.into())));
    }
    rna_layer(dataset, layer::SPLICED, scale)?;
    rna_layer(dataset, layer::UNSPLICED, scale)?;
    Ok(splicing(dataset, scale))
}

/// Peak counts: the ATAC layer `counts`, else `X`.
pub fn peak_counts(dataset: &Dataset) -> Result<Arc<Csr>> {
    let name = if dataset.has_layer(Omic::Atac, "counts") { "counts" } else { layer::X };
    let matrix = dataset.layer(Omic::Atac, name)?;
    match dataset.first_offender(Omic::Atac, name, |value| value < 0.0) {
        Some(place) => bail!(Data, "{place}; peaks need counts, none negative"),
        None => Ok(Arc::clone(matrix)),
    }
}

/// Logs are small and fractional, but so can alevin's counts be. Within a cell, counts lie on a
/// lattice of multiples of the least one. Logs do so only once undone, or else are hardly ever
/// whole and span little range.
fn looks_logged(matrix: &Csr) -> bool {
    if matrix.is_whole() {
        return false;
    }
    let values = matrix.values();
    let largest = values.iter().copied().fold(0.0, f32::max);
    let fractional = values.iter().filter(|value| value.fract() != 0.0).count();
    if largest > LARGEST_LOG || on_lattice(matrix, |x| x) {
        return false;
    }
    let hardly_whole = 10 * fractional > 9 * values.len();
    on_lattice(matrix, f32::exp_m1)
        || on_lattice(matrix, |x| x.exp2() - 1.0)
        || (hardly_whole && f64::from(largest) < 8.0 * median(values))
}

fn on_lattice(matrix: &Csr, undo: impl Fn(f32) -> f32) -> bool {
    let (mut tested, mut multiples) = (0, 0);
    for cell in (0..matrix.nrows()).step_by(matrix.nrows().div_ceil(200).max(1)) {
        let values = matrix.row(cell).1;
        let least = values.iter().copied().fold(f32::INFINITY, f32::min);
        for &value in values.iter().filter(|&&value| value > least && value.fract() != 0.0) {
            let ratio = undo(value) / undo(least);
            tested += 1;
            multiples += usize::from((ratio - ratio.round()).abs() < 0.02);
        }
    }
    multiples >= 5 && 2 * multiples > tested
}
