//! The two products of a network's first layer, which are nearly all of its work. They read each
//! cell's row where it lies, and pass over the inputs that the penalty has set to zero; a general
//! product would first copy the rows, and then pack them.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};

use crate::compute::prefetch::prefetch;

/// With a strip of two vectors, this many rows of sums fill the registers.
const ROWS: usize = 6;

type Strip<S> = [<S as Simd>::f32s; 2];

/// The first values of a row, padded with zeros.
#[inline(always)]
fn load<S: Simd>(simd: S, row: &[f32]) -> Strip<S> {
    match S::as_simd_f32s(row) {
        ([first, second, ..], _) => [*first, *second],
        ([first], rest) => [*first, simd.partial_load_f32s(rest)],
        ([], rest) => [simd.partial_load_f32s(rest), simd.splat_f32s(0.0)],
    }
}

#[inline(always)]
fn store<S: Simd>(simd: S, strip: Strip<S>, row: &mut [f32]) {
    match S::as_mut_simd_f32s(row) {
        ([first, second, ..], _) => [*first, *second] = strip,
        ([first], rest) => {
            *first = strip[0];
            simd.partial_store_f32s(rest, strip[1]);
        }
        ([], rest) => simd.partial_store_f32s(rest, strip[0]),
    }
}

/// `factor · strip + sum`.
#[inline(always)]
fn add_scaled<S: Simd>(simd: S, factor: f32, strip: Strip<S>, sum: Strip<S>) -> Strip<S> {
    let factor = simd.splat_f32s(factor);
    [simd.mul_add_e_f32s(factor, strip[0], sum[0]), simd.mul_add_e_f32s(factor, strip[1], sum[1])]
}

/// `units = relu(cells · weights + biases)`.
pub struct Forward<'a> {
    pub cells: &'a [&'a [f32]],
    pub weights: &'a [f32],
    pub biases: &'a [f32],
    pub units: &'a mut [f32],
}

impl WithSimd for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { cells, weights, biases, units } = self;
        let (width, inputs, zero) = (biases.len(), cells[0].len(), simd.splat_f32s(0.0));
        let mut live = Vec::with_capacity(inputs);
        for (input, row) in (0..inputs).zip(weights.chunks_exact(width)) {
            if row.iter().fold(false, |any, &weight| any | (weight != 0.0)) {
                live.push(([zero; 2], input));
            }
        }
        for first in (0..width).step_by(2 * S::F32_LANES) {
            for (strip, input) in &mut live {
                *strip = load(simd, &weights[*input * width..][first..width]);
            }
            for (tile, units) in units.chunks_mut(ROWS * width).enumerate() {
                let cell = |at: usize| &cells[(tile * ROWS + at).min(cells.len() - 1)][..inputs];
                if first == 0 {
                    (ROWS..2 * ROWS).for_each(|at| prefetch(cell(at).as_ptr(), inputs + 15));
                }
                let rows: [&[f32]; ROWS] = from_fn(cell);
                let mut sums = [load(simd, &biases[first..]); ROWS];
                for &(strip, input) in &live {
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        // SAFETY: each row was cut to `inputs`. Checks would cost a third more.
                        *sum = add_scaled(simd, unsafe { *row.get_unchecked(input) }, strip, *sum);
                    }
                }
                for (units, [a, b]) in units.chunks_exact_mut(width).zip(sums) {
                    let outputs = [simd.max_f32s(a, zero), simd.max_f32s(b, zero)];
                    store(simd, outputs, &mut units[first..]);
                }
            }
        }
    }
}

/// `gradient = cellsᵀ · slopes + keep · gradient`.
pub struct Backward<'a> {
    pub cells: &'a [&'a [f32]],
    pub slopes: &'a [f32],
    pub keep: f32,
    pub gradient: &'a mut [f32],
}

impl WithSimd for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { cells, slopes, keep, gradient } = self;
        let (width, inputs) = (slopes.len() / cells.len(), cells[0].len());
        let zeros = [simd.splat_f32s(0.0); 2];
        let mut terms: Vec<_> = cells.iter().map(|cell| (zeros, &cell[..inputs])).collect();
        for first in (0..width).step_by(2 * S::F32_LANES) {
            for ((strip, _), slopes) in terms.iter_mut().zip(slopes.chunks_exact(width)) {
                *strip = load(simd, &slopes[first..]);
            }
            for (tile, gradient) in gradient.chunks_mut(ROWS * width).enumerate() {
                let places: [usize; ROWS] = from_fn(|at| (tile * ROWS + at).min(inputs - 1));
                let mut sums = [zeros; ROWS];
                for &(strip, cell) in &terms {
                    for (sum, input) in sums.iter_mut().zip(places) {
                        // SAFETY: each cell was cut to `inputs`, which is above every place.
                        *sum = add_scaled(simd, unsafe { *cell.get_unchecked(input) }, strip, *sum);
                    }
                }
                for (row, sum) in gradient.chunks_exact_mut(width).zip(sums) {
                    let old = load(simd, &row[first..]);
                    store(simd, add_scaled(simd, keep, old, sum), &mut row[first..]);
                }
            }
        }
    }
}

/// With the widest vectors that the processor has.
pub fn run(product: impl WithSimd<Output = ()>) {
    Arch::new().dispatch(product);
}
