//! A few adjacent genes through all rows: what one task of the kinetics reads and writes.

use ndarray::{ArrayViewMut2, ArrayViewMut3, Axis};
use rayon::prelude::*;

use crate::compute::Tensor;
use crate::compute::prefetch::prefetch;

pub const LANES: usize = 64;
/// A tile's share of one row: up to three parts. Lanes past the last gene hold zeros.
pub type Parts = [[f32; LANES]; 3];
pub const ZEROS: Parts = [[0.0; LANES]; 3];

#[derive(Clone, Copy)]
pub struct Tile {
    first: usize,
    genes: usize,
}

impl Tile {
    /// Runs `work` on each tile, with its share of `out` as rows × parts × genes.
    pub fn each<T: Send>(
        genes: usize,
        out: &mut Tensor,
        work: &(dyn Fn(Self, ArrayViewMut3<f32>) -> T + Sync),
    ) -> Vec<(Self, T)> {
        let shape = (out.rows(), out.columns() / genes, genes);
        let mut all = ArrayViewMut3::from_shape(shape, out.host_mut()).expect("whole parts");
        let tiles = (0..genes).into_par_iter().step_by(LANES).map(|first| Self { first, genes });
        let shares = tiles.zip(all.axis_chunks_iter_mut(Axis(2), LANES)).with_max_len(1);
        shares.map(|(tile, share)| (tile, work(tile, share))).collect()
    }

    /// A tile's rows lie too far apart for the processor to see the next one coming.
    #[inline(always)]
    pub fn prefetch(self, first: *const f32, parts: usize) {
        (0..parts).for_each(|part| prefetch(first.wrapping_add(part * self.genes), LANES + 15));
    }

    #[inline(always)]
    pub fn prefetch_row(self, tensor: &Tensor, row: usize, parts: usize) {
        let start = row.wrapping_mul(tensor.columns()).wrapping_add(self.first);
        self.prefetch(tensor.host().as_ptr().wrapping_add(start), parts);
    }

    #[inline(always)]
    pub fn load_into(self, tensor: &Tensor, row: usize, out: &mut Parts) {
        let values = &tensor.host()[row * tensor.columns()..][..tensor.columns()];
        for (lanes, part) in out.iter_mut().zip(values.chunks(self.genes)) {
            match part[self.first..].first_chunk() {
                Some(whole) => *lanes = *whole,
                None => lanes[..self.genes - self.first].copy_from_slice(&part[self.first..]),
            }
        }
    }

    pub fn load(self, tensor: &Tensor) -> Vec<Parts> {
        let mut rows = vec![ZEROS; tensor.rows()];
        rows.iter_mut().enumerate().for_each(|(row, out)| self.load_into(tensor, row, out));
        rows
    }

    pub fn store(self, rows: &[Parts], tensor: &mut Tensor) {
        let (width, columns) = (LANES.min(self.genes - self.first), tensor.columns());
        for (parts, row) in rows.iter().zip(tensor.host_mut().chunks_mut(columns)) {
            for (lanes, part) in parts.iter().zip(row.chunks_mut(self.genes)) {
                part[self.first..][..width].copy_from_slice(&lanes[..width]);
            }
        }
    }
}

#[inline(always)]
pub fn store_row(parts: &Parts, mut out: ArrayViewMut2<f32>) {
    for (lanes, row) in parts.iter().zip(out.outer_iter_mut()) {
        let row = row.into_slice().expect("adjacent genes");
        match row.first_chunk_mut() {
            Some(whole) => *whole = *lanes,
            None => row.copy_from_slice(&lanes[..row.len()]),
        }
    }
}
