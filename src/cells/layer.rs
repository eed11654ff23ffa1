//! Some genes' counts on one scale, which can be pooled over any group of cells.
//!
//! A layer reads the dataset's own counts, and scales them as it reads. Only one of few genes is a
//! copy, since each read would otherwise pass over all the others.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};
use rayon::prelude::*;

use super::Counts;
use crate::compute::smoothing::Scattered;
use crate::compute::{Backend, Cpu, Job, SparseTensor, Tensor, sparse};
use crate::data::{Csr, Result, RowView, blocks, cell_blocks};

/// Cells that a device sums in single precision, and such sums that are taken at once.
const SUMMED: usize = 256;

/// One of the matrices that a layer sums. All of them have the same `columns`.
#[derive(Clone)]
struct Part {
    counts: RowView,
    /// Each gene's column there.
    columns: Vec<Option<usize>>,
    /// Samples × its columns; None if all are 1.
    factors: Option<Array2<f32>>,
}

impl Part {
    #[inline]
    fn factors_in(&self, sample: usize) -> Option<&[f32]> {
        self.factors.as_ref().map(|all| all.row(sample).to_slice().expect("standard layout"))
    }

    fn whole(counts: Csr) -> Self {
        Self {
            columns: (0..counts.ncols()).map(Some).collect(),
            counts: counts.into(),
            factors: None,
        }
    }
}

/// A cell's value is its counts over its exposure.
#[derive(Clone)]
pub struct Layer {
    parts: Vec<Part>,
    samples: Arc<[usize]>,
    /// A factor on each cell's counts.
    sizes: Vec<f32>,
    /// 0 for a cell that was not assayed.
    pub exposure: Vec<f32>,
}

/// `operator · values`.
pub fn weighted_sums(operator: &Csr, values: &[f32]) -> Vec<f32> {
    let sum = |row| operator.entries(row).map(|(cell, weight)| weight * values[cell]).sum();
    sparse::by_rows(operator.nrows(), 1, |row, out| out[0] = sum(row)).into_raw_vec_and_offset().0
}

fn inverse(value: f32) -> f32 {
    if value > 0.0 { value.recip() } else { 0.0 }
}

impl Layer {
    /// Of cells × genes that are on one scale already.
    pub(super) fn new(counts: Csr, exposure: Vec<f32>) -> Self {
        let (samples, sizes) = (vec![0; exposure.len()].into(), vec![1.0; exposure.len()]);
        Self { parts: vec![Part::whole(counts)], samples, sizes, exposure }
    }

    /// These distinct genes of the sum of some counts of the same cells, on the reference sample's
    /// scale, with an empty column for each `None`.
    pub(super) fn of(parts: &[&Counts], genes: &[Option<usize>]) -> Self {
        let part = |counts: &&Counts| {
            let factors = &aview1(&counts.weights) / &counts.capture;
            let factors = factors.iter().any(|&factor| factor != 1.0).then_some(factors);
            Part { counts: counts.raw.clone(), columns: genes.to_vec(), factors }
        };
        let (samples, exposure) = (Arc::clone(parts[0].samples()), parts[0].exposure.clone());
        let sizes = vec![1.0; exposure.len()];
        Self { parts: parts.iter().map(part).collect(), samples, sizes, exposure }.compacted()
    }

    /// These distinct ones of its genes, with no copy.
    pub fn select(&self, genes: &[usize]) -> Self {
        let mut few = self.clone();
        for part in &mut few.parts {
            part.columns = genes.iter().map(|&gene| part.columns[gene]).collect();
        }
        few
    }

    /// Whether so many genes are few among `all`.
    pub fn is_copied(genes: usize, all: usize) -> bool {
        4 * genes <= all
    }

    /// With a copy of its own genes, if they are few.
    pub fn compacted(self) -> Self {
        if !Self::is_copied(self.genes(), self.parts[0].counts.ncols()) {
            return self;
        }
        let counts = self.scaled(&Vec::from_iter(0..self.cells()), &|_| 1.0);
        Self { parts: vec![Part::whole(counts)], ..self }
    }

    pub fn cells(&self) -> usize {
        self.exposure.len()
    }

    pub fn genes(&self) -> usize {
        self.parts[0].columns.len()
    }

    /// The counts of these cells on the reference sample's scale, each cell's times its `weight`.
    fn scaled(&self, cells: &[usize], weight: &(dyn Fn(usize) -> f32 + Sync)) -> Csr {
        let mut places = vec![self.genes(); self.parts[0].counts.ncols()];
        for (gene, column) in self.parts[0].columns.iter().enumerate() {
            column.iter().for_each(|&column| places[column] = gene);
        }
        Csr::from_spread(cells.len(), self.genes(), &|at, dense| {
            let (cell, weight) = (cells[at], weight(cells[at]));
            for part in &self.parts {
                let factors = part.factors_in(self.samples[cell]);
                for (column, count) in part.counts.entries(cell) {
                    dense[places[column]] +=
                        factors.map_or(count, |own| count * own[column]) * weight;
                }
            }
        })
    }

    pub fn counts_of(&self, cells: &[usize]) -> Csr {
        self.scaled(cells, &|cell| self.sizes[cell])
    }

    pub fn values_of(&self, cells: &[usize]) -> Csr {
        self.scaled(cells, &|cell| self.sizes[cell] * inverse(self.exposure[cell]))
    }

    /// As `values_of`, dense and on the backend.
    pub fn values_on(&self, backend: &dyn Backend, cells: &[usize]) -> Result<Tensor> {
        let alone = |&cell: &usize| [(cell as u32, 1.0)];
        self.pool_on(backend, &Csr::from_rows(self.cells(), cells.iter().map(alone)))
    }

    pub fn values(&self) -> Csr {
        self.values_of(&Vec::from_iter(0..self.cells()))
    }

    /// For each gene, the sum of these cells' counts, and how many of those are stored.
    pub fn totals(&self, job: &Job, cells: &[usize]) -> Result<Vec<[f64; 2]>> {
        let mut totals = vec![[0.0; 2]; self.genes()];
        for (part, block) in self
            .parts
            .iter()
            .flat_map(|part| cell_blocks(cells.len()).map(move |block| (part, block)))
        {
            job.check()?;
            let weight = |cell: usize, column: usize| {
                let factors = part.factors.as_ref();
                self.sizes[cell] * factors.map_or(1.0, |all| all[[self.samples[cell], column]])
            };
            let own = part.counts.weighted_columns(&cells[block[0]..][..block.len()], weight);
            for (total, column) in totals.iter_mut().zip(&part.columns) {
                column
                    .iter()
                    .for_each(|&at| *total = [total[0] + own[at][0], total[1] + own[at][1]]);
            }
        }
        Ok(totals)
    }

    /// Each gene's counts, summed over all cells.
    pub fn sums(&self, job: &Job) -> Result<Array1<f64>> {
        if !job.backend().is_device() {
            let totals = self.totals(job, &Vec::from_iter(0..self.cells()))?;
            return Ok(totals.iter().map(|own| own[0]).collect());
        }
        let mut sums = Array1::zeros(self.genes());
        for cells in blocks(self.cells(), SUMMED * SUMMED) {
            job.check()?;
            let group = |cells: &[usize]| Vec::from_iter(cells.iter().map(|&at| (at as u32, 1.0)));
            let groups = Csr::from_rows(self.cells(), cells.chunks(SUMMED).map(group));
            let (pools, exposures) =
                (self.pool_on(job.backend(), &groups)?, weighted_sums(&groups, &self.exposure));
            sums += &job.backend().summarise(&pools, None, &exposures)?.sums;
        }
        Ok(sums)
    }

    /// Cells × the columns of `weights`: each cell's counts times those.
    fn products(&self, job: &Job, weights: ArrayView2<f32>) -> Result<Array2<f32>> {
        let (backend, mut products) = (job.backend(), Array2::zeros((0, weights.ncols())));
        let (weights, mut out) = (Tensor::from_array(backend, weights)?, Tensor::default());
        for cells in cell_blocks(self.cells()) {
            job.progress("reading cells", cells[0] + cells.len(), self.cells())?;
            // A device makes dense rows from its copy of the counts sooner than it is sent sparse ones.
            let own = if backend.is_device() {
                let values = self.values_on(backend, &cells)?;
                backend.gemm(1.0, values.plain(), weights.plain(), 0.0, &mut out)?;
                out.to_array()?
                    * aview1(&self.exposure[cells[0]..][..cells.len()]).insert_axis(Axis(1))
            } else {
                let counts = self.counts_of(&cells);
                backend.sparse_gemm(&SparseTensor::of(backend, &counts)?, &weights, &mut out)?;
                out.to_array()?
            };
            products.append(Axis(0), own.view()).expect("products of one width");
        }
        Ok(products)
    }

    /// Each cell's counts, summed with these weights on the genes.
    pub fn weighted_totals(&self, job: &Job, weights: &[f32]) -> Result<Vec<f32>> {
        job.check()?;
        if job.backend().is_device() {
            let totals = self.products(job, aview1(weights).insert_axis(Axis(1)))?;
            return Ok(totals.into_raw_vec_and_offset().0);
        }
        let mut spread = vec![0.0; self.parts[0].counts.ncols()];
        for (column, &weight) in self.parts[0].columns.iter().zip(weights) {
            column.iter().for_each(|&column| spread[column] = weight);
        }
        let total = |cell: usize, part: &Part| {
            let factors = part.factors_in(self.samples[cell]);
            let term = |(at, count): (usize, f32)| {
                factors.map_or(count, |own| count * own[at]) * spread[at]
            };
            part.counts.entries(cell).map(term).sum::<f32>()
        };
        let of_cell =
            |cell| self.sizes[cell] * self.parts.iter().map(|part| total(cell, part)).sum::<f32>();
        Ok((0..self.cells()).into_par_iter().map(of_cell).collect())
    }

    /// For each row of `groups` (weights on cells), its counts over its exposure.
    /// Departure: the paper averages the cells' values, which lets the shallowest add most noise.
    pub fn pool(&self, groups: &Csr) -> Array2<f32> {
        self.pool_on(&Cpu, groups).and_then(Tensor::into_array).expect("the CPU's ops do not fail")
    }

    pub fn pool_on(&self, backend: &dyn Backend, groups: &Csr) -> Result<Tensor> {
        let mut out = Tensor::zeros(backend, groups.nrows(), self.genes())?;
        self.add_pools(backend, groups, 0, &mut out).map(|()| out)
    }

    /// Adds them to the rows of `out` from `first` on.
    pub fn add_pools(
        &self,
        backend: &dyn Backend,
        groups: &Csr,
        first: usize,
        out: &mut Tensor,
    ) -> Result<()> {
        let (exposures, samples) = (weighted_sums(groups, &self.exposure), &*self.samples);
        let weights =
            groups.map(|group, cell, weight| weight * self.sizes[cell] * inverse(exposures[group]));
        self.parts.iter().try_for_each(|Part { counts, columns, factors }| {
            let counts = Scattered { counts, columns, factors: factors.as_ref(), samples };
            backend.pool(&weights, counts, first, out)
        })
    }

    /// `pool(groups) · weights`. Each cell's counts are multiplied first, which leaves few columns
    /// to pool.
    pub fn pool_products(
        &self,
        job: &Job,
        groups: &Csr,
        weights: ArrayView2<f32>,
    ) -> Result<Array2<f32>> {
        let products = self.products(job, weights)?;
        let exposures = Array1::from(weighted_sums(groups, &self.exposure)).mapv(inverse);
        Ok(sparse::times_dense(groups, products.view()) * exposures.insert_axis(Axis(1)))
    }

    /// Multiplies each cell's counts by its factor.
    pub fn scale_cells(&mut self, factors: &[f32]) {
        self.sizes.iter_mut().zip(factors).for_each(|(size, factor)| *size *= factor);
    }

    /// Divides each gene's counts by its factor in the cell's sample: `ratios` are samples × genes.
    pub fn correct(&mut self, ratios: ArrayView2<f32>) {
        for Part { counts, columns, factors } in &mut self.parts {
            let all = factors.get_or_insert_with(|| Array2::ones((ratios.nrows(), counts.ncols())));
            for (column, ratios) in columns.iter().zip(ratios.columns()) {
                column
                    .iter()
                    .for_each(|&at| all.column_mut(at).zip_mut_with(&ratios, |x, by| *x /= by));
            }
        }
    }
}
