//! The space in which cells are compared, and the graphs drawn in it.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::logged::{self, Logged};
use super::{FIXED_SEED, Layer, Samples};
use crate::compute::Job;
use crate::data::{Csr, Result, cell_blocks, random};
use crate::prep::pca::Pca;
use crate::prep::svd::{Linear, Sparse};
use crate::prep::{depth, graph, neighbours};

/// A sample is smoothed on its own if it has this many cells for each neighbour.
const CELLS_A_NEIGHBOUR: usize = 10;
/// The components are fitted on a random sample of this many cells, and then place all.
pub const MOST_FITTED_CELLS: usize = 50_000;

/// Principal components of logged values, each shrunk to its share of signal.
#[derive(Debug, Clone)]
pub struct Space {
    pub pca: Pca,
    pub weights: Array1<f32>,
    /// What a gene that new cells lack is taken to hold.
    pub log_means: Vec<f32>,
}

/// The cells that a space is fitted on.
fn sample(layer: &Layer) -> Vec<usize> {
    let mut rng = random::stream(FIXED_SEED, "cells of the space", 0);
    random::subset(&mut rng, layer.cells(), MOST_FITTED_CELLS)
}

impl Space {
    pub fn fit(job: &Job, layer: &Layer, components: usize) -> Result<Self> {
        Self::of_logged(job, &*logged::of(job, layer, &sample(layer))?, components)
    }

    /// `fit` and then `place`, with the values made only once if all cells are fitted.
    pub fn with_cells(
        job: &Job,
        layer: &Layer,
        genes: &[Option<usize>],
        components: usize,
    ) -> Result<(Self, Array2<f32>)> {
        let cells = sample(layer);
        let values = logged::of(job, layer, &cells)?;
        let space = Self::of_logged(job, &*values, components)?;
        let points = match Some(values).filter(|_| cells.len() == layer.cells()) {
            Some(all) => space.scores(&*all, genes),
            None => space.place(job, layer, genes),
        };
        Ok((space, points?))
    }

    fn of_logged(job: &Job, values: &dyn Logged, components: usize) -> Result<Self> {
        let moments = values.moments()?;
        let pca = Pca::with_moments(job, values, &moments, components, FIXED_SEED)?;
        // Pure noise reaches this variance (Marchenko and Pastur 1967).
        let edge = (1.0 + (moments.0.len() as f32 / values.rows() as f32).sqrt()).powi(2);
        let noise = pca.variances.iter().copied().fold(edge, f32::min);
        let weights = pca.variances.iter().map(|variance| (1.0 - noise / variance).max(0.1));
        let log_means = moments.0.iter().map(|&mean| mean as f32).collect();
        Ok(Self { weights: weights.collect(), pca, log_means })
    }

    /// The components of every cell of a layer of these `genes`.
    pub fn place(&self, job: &Job, layer: &Layer, genes: &[Option<usize>]) -> Result<Array2<f32>> {
        let (count, mut points) = (layer.cells(), Array2::zeros((layer.cells(), self.size())));
        for cells in cell_blocks(count) {
            job.progress("placing cells", cells[0], count)?;
            let own = self.scores(&*logged::of(job, layer, &cells)?, genes)?;
            points.slice_mut(s![cells[0]..cells[0] + cells.len(), ..]).assign(&own);
        }
        job.progress("placing cells", count, count).map(|()| points)
    }

    pub fn project(&self, job: &Job, values: Csr, genes: &[Option<usize>]) -> Result<Array2<f32>> {
        self.scores(&Sparse::new(job.backend(), &depth::logged(values))?, genes)
    }

    fn scores(&self, logged: &dyn Linear, genes: &[Option<usize>]) -> Result<Array2<f32>> {
        let missing = (0..).zip(&self.log_means).zip(genes).filter(|(_, gene)| gene.is_none());
        let filled = missing.map(|((gene, &mean), _)| (gene, mean)).collect();
        let ends = self.pca.project(&Csr::from_rows(genes.len(), [filled, Vec::new()]));
        Ok((self.pca.scores(logged)? + (&ends.row(0) - &ends.row(1))) * &self.weights)
    }

    pub fn size(&self) -> usize {
        self.weights.len()
    }

    pub fn fits(&self, genes: usize) -> bool {
        self.pca.fits(genes)
            && self.log_means.len() == genes
            && self.size() == self.pca.loadings.ncols()
    }
}

/// Averages each cell with its neighbours in its own sample, so that samples can still be
/// compared. A small sample borrows from the others, through `joint`. None if no sample is on its
/// own.
pub fn smoothing_within(
    job: &Job,
    points: ArrayView2<f32>,
    joint: &Csr,
    samples: &Samples,
    count: usize,
) -> Result<Option<Csr>> {
    let mut rows: Vec<Option<Vec<(u32, f32)>>> = vec![None; points.nrows()];
    let apart =
        |cells: &&Vec<usize>| (CELLS_A_NEIGHBOUR * count..points.nrows()).contains(&cells.len());
    for cells in samples.members().iter().filter(apart) {
        let nearest = neighbours::nearest(job, points.select(Axis(0), cells).view(), count)?;
        let own = graph::symmetrised(&graph::distances(&nearest));
        for (row, &cell) in cells.iter().enumerate() {
            rows[cell] =
                Some(own.entries(row).map(|(other, _)| (cells[other] as u32, 1.0)).collect());
        }
    }
    if rows.iter().all(Option::is_none) {
        return Ok(None);
    }
    let shared = |cell| joint.entries(cell).map(|(other, weight)| (other as u32, weight)).collect();
    let rows = rows.into_iter().enumerate().map(|(cell, own)| own.unwrap_or_else(|| shared(cell)));
    Ok(Some(graph::smoothing(&Csr::from_rows(points.nrows(), rows))))
}

/// In row-major order, which ndarray's `concatenate` does not keep.
pub fn side_by_side(parts: &[ArrayView2<f32>]) -> Array2<f32> {
    let mut joined = Array2::zeros((parts[0].nrows(), parts.iter().map(|part| part.ncols()).sum()));
    let mut rest = joined.view_mut();
    for part in parts {
        let (mut own, later) = rest.split_at(Axis(1), part.ncols());
        own.assign(part);
        rest = later;
    }
    joined
}
