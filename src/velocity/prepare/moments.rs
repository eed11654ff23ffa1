//! The prepared cells' counts, averaged over neighbours on the backend of the running call.

use ndarray::{Array2, Axis};

use super::Prepared;
use crate::cells::Layer;
use crate::compute::kinetics::{C, S, U};
use crate::compute::{Backend, Job, Tensor, backend};
use crate::data::{Result, pick};
use crate::velocity::chunks;

/// Moments are kept if they take no more bytes than this.
pub const REMEMBERED_BYTES: usize = 512 << 20;
/// Rows pooled between checks for cancellation.
const POOLED_AT_ONCE: usize = 4096;

type Check<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// Smoothed values, on the scale of the reference batch.
#[derive(Debug, Clone)]
pub struct Moments {
    pub c: Option<Array2<f32>>,
    pub u: Array2<f32>,
    pub s: Array2<f32>,
}

impl Moments {
    /// u, s and any c, as the kinetics order them.
    pub(in crate::velocity) fn parts(&self) -> impl Iterator<Item = &Array2<f32>> {
        [&self.u, &self.s].into_iter().chain(&self.c)
    }
}

/// The cells that a cell's counts are pooled over.
#[derive(Clone, Copy, PartialEq)]
pub enum Over {
    Itself,
    /// Its neighbours, in its own sample if that is large enough.
    Sample,
    /// Its neighbours in any sample, which the encoder reads. Those of one sample share their
    /// noise, by which the latent state would tell the samples apart.
    AllSamples,
}

impl Prepared {
    /// As `moments`, but each cell's own values, unsmoothed.
    pub fn counts(&self, rows: &[usize]) -> Result<Moments> {
        self.each_layer(Over::Itself, rows)
    }

    pub fn moments(&self, rows: &[usize]) -> Result<Moments> {
        self.each_layer(Over::Sample, rows)
    }

    pub fn blended_moments(&self, rows: &[usize]) -> Result<Moments> {
        self.each_layer(Over::AllSamples, rows)
    }

    pub(in crate::velocity) fn blends(&self) -> bool {
        self.cells.blending.is_some()
    }

    fn each_layer(&self, over: Over, rows: &[usize]) -> Result<Moments> {
        let values = |part| self.pooled(&*backend(), over, part, rows)?.into_array();
        let c = (self.layers.len() > C).then(|| values(C)).transpose()?;
        Ok(Moments { c, u: values(U)?, s: values(S)? })
    }

    pub(in crate::velocity) fn pooled(
        &self,
        backend: &dyn Backend,
        over: Over,
        part: usize,
        rows: &[usize],
    ) -> Result<Tensor> {
        let groups = match (over, &self.cells.blending, self.remembered.get(part)) {
            (Over::Itself, ..) => return self.layers[part].values_on(backend, rows),
            (Over::AllSamples, Some(across), _) => across.select_rows(rows),
            (.., Some(all)) => return Tensor::from_owned(backend, all.select(Axis(0), rows)),
            _ => self.cells.smoothing.select_rows(rows),
        };
        self.layers[part].pool_on(backend, &groups)
    }

    pub(in crate::velocity) fn smoothed(&self, part: usize, rows: &[usize]) -> Result<Array2<f32>> {
        self.pooled(&*backend(), Over::Sample, part, rows)?.into_array()
    }

    /// Taking the genes out of every cell's counts pays only if the host then reads most cells.
    fn some_genes(
        &self,
        backend: &dyn Backend,
        part: usize,
        rows: usize,
        genes: &[usize],
    ) -> Layer {
        let (layer, cells) = (self.layers[part].select(genes), &self.cells);
        let few = rows * cells.neighbours.indices.ncols() < cells.count();
        if few || backend.is_device() { layer } else { layer.compacted() }
    }

    /// As `smoothed`, for any number of rows and some distinct genes. `check` may end the work.
    pub(in crate::velocity) fn smoothed_genes(
        &self,
        part: usize,
        rows: &[usize],
        genes: &[usize],
        check: Check,
    ) -> Result<Array2<f32>> {
        if let Some(all) = self.remembered.get(part) {
            return chunks::stack(rows, genes.len(), &|rows| Ok(pick(all.view(), rows, genes)));
        }
        let backend = &*backend();
        let layer = self.some_genes(backend, part, rows.len(), genes);
        chunks::stack(rows, genes.len(), &|rows| {
            check()?;
            layer.pool_on(backend, &self.cells.smoothing.select_rows(rows))?.into_array()
        })
    }

    /// As `smoothed_genes` of s, left on the job's backend.
    pub(in crate::velocity) fn spliced_band(
        &self,
        job: &Job,
        rows: &[usize],
        genes: &[usize],
    ) -> Result<Tensor> {
        let backend = job.backend();
        if !self.remembered.is_empty() {
            return Tensor::from_owned(backend, self.smoothed_genes(S, rows, genes, &|| Ok(()))?);
        }
        let layer = self.some_genes(backend, S, rows.len(), genes);
        let mut band = Tensor::zeros(backend, rows.len(), genes.len())?;
        for (first, rows) in (0..).step_by(POOLED_AT_ONCE).zip(rows.chunks(POOLED_AT_ONCE)) {
            job.check()?;
            layer.add_pools(backend, &self.cells.smoothing.select_rows(rows), first, &mut band)?;
        }
        Ok(band)
    }

    /// A fit and its results read the moments several times, so it pays the host to smooth them
    /// just once. A device smooths them again faster than it could be sent them.
    pub(in crate::velocity) fn remember_moments(&mut self, job: &Job) -> Result<()> {
        let bytes = 4 * self.cells.count() * self.genes.len() * self.layers.len();
        if bytes > REMEMBERED_BYTES || job.backend().is_device() {
            return Ok(());
        }
        let rows = Vec::from_iter(0..self.cells.count());
        let genes = Vec::from_iter(0..self.genes.len());
        let layer = |part| self.smoothed_genes(part, &rows, &genes, &|| job.check());
        self.remembered = (0..self.layers.len()).map(layer).collect::<Result<_>>()?;
        Ok(())
    }
}
