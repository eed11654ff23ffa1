//! What one layer's values are, told from the values alone.
//!
//! Normalising multiplies a cell's counts by one factor, so its values are whole multiples of one
//! unit, and they are so again once a logarithm is undone. Dividing by the unit gives the counts
//! back exactly.

use rayon::prelude::*;

use crate::data::Csr;
use crate::prep::stats::median;

/// log2 of a million: no logged expression is larger.
pub const LARGEST_LOG: f32 = 20.0;
const SAMPLED_CELLS: usize = 200;
/// A cell's least count is sought up to this.
const LARGEST_LEAST_COUNT: u8 = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transform {
    None,
    /// ln(1 + x), as in scanpy and Seurat.
    Ln,
    /// log2(1 + x), as in Bioconductor.
    Log2,
    Log10,
}

impl Transform {
    pub fn undo(self, value: f32) -> f32 {
        match self {
            Self::None => value,
            Self::Ln => value.exp_m1(),
            Self::Log2 => (value * std::f32::consts::LN_2).exp_m1(),
            Self::Log10 => (value * std::f32::consts::LN_10).exp_m1(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stored {
    /// Whole numbers.
    Counts,
    /// Counts times a factor for each cell, and then transformed.
    Normalized(Transform),
    /// Logs of something else, or logs that were rounded.
    LikeLogs,
    /// Any other values from zero up, such as alevin's fractional counts.
    Fractional,
    /// Centred or regressed values.
    Signed,
}

impl Stored {
    /// Judged from a sample of the cells, in which the fuller ones are likelier.
    pub fn of(matrix: &Csr) -> Self {
        let entries = (0..matrix.nnz()).step_by(matrix.nnz().div_ceil(SAMPLED_CELLS).max(1));
        let mut cells: Vec<usize> =
            entries.map(|at| matrix.starts().partition_point(|&start| start <= at) - 1).collect();
        cells.dedup();
        let cells: Vec<&[f32]> = cells.into_iter().map(|cell| matrix.row(cell).1).collect();
        let values = cells.concat();
        let fractional = values.iter().filter(|value| value.fract() != 0.0).count();
        if values.iter().any(|&value| value < 0.0) {
            return Self::Signed;
        } else if fractional == 0 {
            return Self::Counts;
        } else if let Some(transform) = transform_of(&cells) {
            return Self::Normalized(transform);
        }
        let largest = values.iter().copied().fold(0.0, f32::max);
        let is_narrow =
            10 * fractional > 9 * values.len() && f64::from(largest) < 8.0 * median(&values);
        let is_rounded = |transform| are_nearly_multiples(&cells, transform);
        let are_logs = || is_narrow || is_rounded(Transform::Ln) || is_rounded(Transform::Log2);
        match largest <= LARGEST_LOG && !is_rounded(Transform::None) && are_logs() {
            true => Self::LikeLogs,
            false => Self::Fractional,
        }
    }

    /// Whether the counts can be had exactly.
    pub fn holds_counts(self) -> bool {
        matches!(self, Self::Counts | Self::Normalized(_))
    }

    pub fn is_logged(self) -> bool {
        matches!(
            self,
            Self::LikeLogs | Self::Normalized(Transform::Ln | Transform::Log2 | Transform::Log10)
        )
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Counts => "whole",
            Self::Normalized(Transform::None) => "normalized counts",
            Self::Normalized(_) => "logged counts",
            Self::LikeLogs | Self::Fractional => "fractional",
            Self::Signed => "some negative",
        }
    }
}

/// The transform whose undoing shows a unit in most of the cells that could tell.
fn transform_of(cells: &[&[f32]]) -> Option<Transform> {
    let telling = |values: &[f32]| {
        let mut distinct = values.to_vec();
        distinct.sort_by(f32::total_cmp);
        distinct.dedup();
        (distinct.len() > 1 && distinct.iter().any(|x| x.fract() != 0.0)).then_some(distinct)
    };
    let cells: Vec<Vec<f32>> = cells.iter().filter_map(|values| telling(values)).collect();
    let votes = |transform: Transform| {
        // Among few values, some fraction of the least fits by chance.
        let most = |values: &[f32]| if values.len() < 5 { 1 } else { LARGEST_LEAST_COUNT };
        cells.iter().filter(|values| unit(values, transform, most(values)).is_some()).count()
    };
    let all = [Transform::Log10, Transform::Log2, Transform::Ln, Transform::None];
    let (transform, votes) = all.map(|it| (it, votes(it))).into_iter().max_by_key(|it| it.1)?;
    (votes >= 3 && 4 * votes >= 3 * cells.len()).then_some(transform)
}

/// Whether most fractional values are near a multiple of their cell's least.
fn are_nearly_multiples(cells: &[&[f32]], transform: Transform) -> bool {
    let (mut tested, mut multiples) = (0, 0);
    for values in cells {
        let unit = least(values, transform);
        let fractional = values.iter().filter(|value| value.fract() != 0.0);
        for count in fractional.map(|&value| transform.undo(value) / unit).filter(|&it| it > 1.0) {
            tested += 1;
            multiples += usize::from((count - count.round()).abs() < 0.02);
        }
    }
    multiples >= 5 && 2 * multiples > tested
}

fn least(values: &[f32], transform: Transform) -> f32 {
    transform.undo(values.iter().copied().fold(f32::INFINITY, f32::min))
}

/// The largest value of which all of a cell's are multiples, if its least is at most `most` of it.
fn unit(values: &[f32], transform: Transform, most: u8) -> Option<f32> {
    let fits = |unit: &f32| {
        values.iter().all(|&value| {
            let count = transform.undo(value) / unit;
            count < 1e6 && (count - count.round()).abs() < 0.01 + 1e-5 * count
        })
    };
    let least = least(values, transform);
    (1..=most).map(|count| least / f32::from(count)).find(fits)
}

/// The counts behind a layer that is `Stored::Normalized`. A cell whose values are whole is of a
/// sample that was never normalised, and one with no unit counts its least value as 1.
pub fn counts_behind(matrix: &Csr, transform: Transform) -> Csr {
    let unit_of = |cell| {
        let values = matrix.row(cell).1;
        let found = unit(values, transform, LARGEST_LEAST_COUNT);
        let is_raw = transform != Transform::None && values.iter().all(|x| x.fract() == 0.0);
        (!is_raw).then(|| found.unwrap_or_else(|| least(values, transform)))
    };
    let units: Vec<Option<f32>> = (0..matrix.nrows()).into_par_iter().map(unit_of).collect();
    matrix.map(|cell, _, value| {
        units[cell].map_or(value, |unit| (transform.undo(value) / unit).round())
    })
}
