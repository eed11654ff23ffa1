//! ln(1 + x) of some cells' values in a layer, in the form that the backend multiplies fastest.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::Layer;
use crate::compute::layers::Function;
use crate::compute::smoothing::Summary;
use crate::compute::{Job, Tensor, sparse};
use crate::data::{Csr, Result};
use crate::prep::depth::logged;
use crate::prep::svd::Linear;

/// Slabs follow the shape alone, since they set the order of the sums.
const SLAB_VALUES: usize = 1 << 24;

pub(super) trait Logged: Linear {
    /// Each gene's mean and population variance.
    fn moments(&self) -> Result<(Vec<f64>, Vec<f64>)>;
}

pub(super) fn of<'a>(
    job: &'a Job,
    layer: &'a Layer,
    cells: &'a [usize],
) -> Result<Box<dyn Logged + 'a>> {
    Ok(match job.backend().is_device() {
        true => Box::new(Slabs::new(job, layer, cells)?),
        false => Box::new(OnHost(logged(layer.values_of(cells)))),
    })
}

struct OnHost(Csr);

impl Linear for OnHost {
    fn rows(&self) -> usize {
        self.0.nrows()
    }

    fn times(&self, dense: Array2<f32>) -> Result<Array2<f32>> {
        Ok(sparse::times_dense(&self.0, dense.view()))
    }

    fn transposed_times(&self, dense: Array2<f32>) -> Result<Array2<f32>> {
        Ok(sparse::transposed_times_dense(&self.0, dense.as_standard_layout().view()))
    }
}

impl Logged for OnHost {
    fn moments(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        Ok(self.0.column_moments())
    }
}

/// Dense rows, which a device makes from its own copy of the counts.
struct Slabs<'a> {
    job: &'a Job,
    layer: &'a Layer,
    cells: &'a [usize],
    /// Empty if the device has no room, and must make them again for each product.
    kept: Vec<Tensor>,
}

impl<'a> Slabs<'a> {
    fn new(job: &'a Job, layer: &'a Layer, cells: &'a [usize]) -> Result<Self> {
        let mut slabs = Self { job, layer, cells, kept: Vec::new() };
        if job.backend().holds(4 * cells.len() * layer.genes())? {
            slabs.kept = slabs.ranges().map(|rows| slabs.make(rows)).collect::<Result<_>>()?;
        }
        Ok(slabs)
    }

    fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let (height, count) = (SLAB_VALUES.div_ceil(self.layer.genes().max(1)), self.cells.len());
        (0..count).step_by(height).map(move |first| first..count.min(first + height))
    }

    fn make(&self, rows: Range<usize>) -> Result<Tensor> {
        let (backend, mut logs) = (self.job.backend(), Tensor::default());
        self.job.check()?;
        let values = self.layer.values_on(backend, &self.cells[rows])?;
        backend.map(Function::Log1p, &values, &mut logs).map(|()| logs)
    }

    fn each(&self, work: &mut dyn FnMut(Range<usize>, &Tensor) -> Result<()>) -> Result<()> {
        self.ranges().enumerate().try_for_each(|(at, rows)| match self.kept.get(at) {
            Some(slab) => work(rows, slab),
            None => work(rows.clone(), &self.make(rows)?),
        })
    }
}

impl Linear for Slabs<'_> {
    fn rows(&self) -> usize {
        self.cells.len()
    }

    fn times(&self, dense: Array2<f32>) -> Result<Array2<f32>> {
        let (backend, mut all) = (self.job.backend(), Array2::zeros((0, dense.ncols())));
        let (dense, mut part) = (Tensor::from_owned(backend, dense)?, Tensor::default());
        self.each(&mut |_, slab| {
            backend.gemm(1.0, slab.plain(), dense.plain(), 0.0, &mut part)?;
            all.append(Axis(0), part.to_array()?.view()).expect("products of one width");
            Ok(())
        })?;
        Ok(all)
    }

    fn transposed_times(&self, dense: Array2<f32>) -> Result<Array2<f32>> {
        let backend = self.job.backend();
        let mut sums = Tensor::zeros(backend, self.layer.genes(), dense.ncols())?;
        let dense = Tensor::from_owned(backend, dense)?;
        self.each(&mut |rows, slab| {
            backend.gemm(1.0, slab.transposed(), dense.some_rows(rows), 1.0, &mut sums)
        })?;
        sums.into_array()
    }
}

impl Logged for Slabs<'_> {
    fn moments(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let (backend, mut all) = (self.job.backend(), Summary::empty(self.layer.genes()));
        self.each(&mut |rows, slab| {
            all = backend.summarise(slab, None, &vec![1.0; rows.len()])?.join(&all);
            Ok(())
        })?;
        Ok(all.moments(self.cells.len() as f64).unzip())
    }
}
