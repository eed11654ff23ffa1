//! Work on many cells, a chunk to a thread, so that few cells or few genes are dense at a time.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::compute::Job;
use crate::data::Result;

pub const CHUNK: usize = 256;
/// Chunks between reports of progress.
const WAVE: usize = 64;
/// Work that reads cells' neighbours needs all cells at once, and holds this many of their values.
pub const BAND_VALUES: usize = 1 << 28;

type Work<'a, T> = dyn Fn(&[usize]) -> Result<T> + Sync + 'a;

/// Hands the `work` of each chunk of the `rows` to `take`, in order. `report` hears how many rows
/// are done.
pub fn each<T: Send>(
    job: &Job,
    rows: &[usize],
    report: &dyn Fn(usize) -> Result<()>,
    work: &Work<T>,
    take: &mut dyn FnMut(T),
) -> Result<()> {
    for (waves, wave) in rows.chunks(WAVE * CHUNK).enumerate() {
        report(waves * WAVE * CHUNK)?;
        let chunks = wave.par_chunks(CHUNK).with_max_len(1);
        let done = chunks.map(|rows| job.check().and_then(|()| work(rows)));
        done.collect::<Result<Vec<_>>>()?.into_iter().for_each(&mut *take);
    }
    report(rows.len())
}

/// The `work` of each chunk of the `rows`, in order.
pub fn map<T: Send>(job: &Job, stage: &str, rows: &[usize], work: &Work<T>) -> Result<Vec<T>> {
    let (report, mut parts) = (|done| job.progress(stage, done, rows.len()), Vec::new());
    each(job, rows, &report, work, &mut |part| parts.push(part)).map(|()| parts)
}

/// The `genes` in equal bands, each small enough to be dense for so many `rows`.
pub fn bands(genes: &[usize], rows: usize) -> std::slice::Chunks<'_, usize> {
    let count = (genes.len() * rows).div_ceil(BAND_VALUES).max(1);
    genes.chunks(genes.len().div_ceil(count).max(1))
}

/// The `work` of each chunk of the `rows`, one under another.
pub fn stack(rows: &[usize], width: usize, work: &Work<Array2<f32>>) -> Result<Array2<f32>> {
    let mut all = Array2::zeros((rows.len(), width));
    let parts = all.axis_chunks_iter_mut(Axis(0), CHUNK).into_par_iter();
    let parts = parts.zip(rows.par_chunks(CHUNK)).with_max_len(1);
    parts.try_for_each(|(mut part, rows)| work(rows).map(|values| part.assign(&values)))?;
    Ok(all)
}
