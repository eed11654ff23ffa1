//! What one pass over a matrix's values finds. It is kept, since a layer is checked many times.

use std::sync::OnceLock;

use multiversion::multiversion;

use super::Csr;

#[derive(Debug, Clone)]
pub struct Survey {
    pub row_sums: Vec<f64>,
    pub is_finite: bool,
    pub has_negative: bool,
    /// Whether every value is a whole number.
    pub is_whole: bool,
}

/// Whatever changes the values empties this.
#[derive(Debug, Clone, Default)]
pub(super) struct Kept(OnceLock<Box<Survey>>);

/// It follows from the values, so it never tells two matrices apart.
impl PartialEq for Kept {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Their sum, whether any is negative, and whether all are whole.
#[multiversion(targets("x86_64+avx2+fma"))]
fn of_values(values: &[f32]) -> (f64, bool, bool) {
    // Past 2²³ every f32 is whole; below it, this rounds without a library call.
    const WHOLE: f32 = (1 << 23) as f32;
    let is_whole = |size: f32| (size >= WHOLE) | (size + WHOLE - WHOLE == size);
    let ((chunks, rest), mut lanes) = (values.as_chunks::<16>(), [0.0; 16]);
    for chunk in chunks {
        for lane in 0..16 {
            lanes[lane] += f64::from(chunk[lane]);
        }
    }
    (
        lanes.into_iter().chain(rest.iter().map(|&value| value.into())).sum(),
        values.iter().fold(false, |any, &value| any | (value < 0.0)),
        values.iter().fold(true, |all, &value| all & is_whole(value.abs())),
    )
}

impl Csr {
    pub fn survey(&self) -> &Survey {
        if let Some(known) = self.survey.0.get() {
            return known;
        }
        // Outside the lock, since a thread that waits for its parts may take up another's call.
        let rows = self.for_rows(&|row| of_values(self.row(row).1));
        let survey = Survey {
            row_sums: rows.iter().map(|row| row.0).collect(),
            is_finite: rows.iter().all(|row| row.0.is_finite()),
            has_negative: rows.iter().any(|row| row.1),
            is_whole: rows.iter().all(|row| row.2),
        };
        self.survey.0.get_or_init(|| survey.into())
    }
}
