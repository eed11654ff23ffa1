//! Leading singular vectors of a sparse matrix by block Lanczos. Scaling and centring happen inside the
//! products, so the matrix stays sparse.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};

use crate::compute::gemm::{gemm, product};
use crate::compute::linalg::symmetric_eigen;
use crate::compute::{Backend, Job, SparseTensor, Tensor};
use crate::data::{Csr, Result, random};

const BLOCK: usize = 16;

pub struct Svd {
    /// Singular values, largest first. Those that are zero to rounding are left out.
    pub values: Vec<f32>,
    /// Right singular vectors: features × rank.
    pub vectors: Array2<f32>,
}

/// A matrix that is only ever multiplied, on the backend that holds it.
pub trait Linear {
    fn rows(&self) -> usize;
    fn times(&self, dense: Array2<f32>) -> Result<Array2<f32>>;
    fn transposed_times(&self, dense: Array2<f32>) -> Result<Array2<f32>>;
}

pub struct Sparse<'a> {
    backend: &'a dyn Backend,
    matrix: SparseTensor<'a>,
}

impl<'a> Sparse<'a> {
    pub fn new(backend: &'a dyn Backend, matrix: &'a Csr) -> Result<Self> {
        Ok(Self { backend, matrix: SparseTensor::if_room(backend, matrix)? })
    }
}

impl Linear for Sparse<'_> {
    fn rows(&self) -> usize {
        self.matrix.rows()
    }

    fn times(&self, dense: Array2<f32>) -> Result<Array2<f32>> {
        let (dense, mut out) = (Tensor::from_owned(self.backend, dense)?, Tensor::default());
        self.backend.project(&self.matrix, &dense, &mut out)?;
        out.into_array()
    }

    fn transposed_times(&self, dense: Array2<f32>) -> Result<Array2<f32>> {
        let (dense, mut out) = (Tensor::from_owned(self.backend, dense)?, Tensor::default());
        self.backend.project_back(&self.matrix, &dense, &mut out)?;
        out.into_array()
    }
}

/// `matrix · diag(weights) − 1·centreᵀ`, which is never formed.
pub struct Standardised<'a> {
    matrix: &'a dyn Linear,
    /// These two are columns.
    weights: ArrayView2<'a, f32>,
    centre: ArrayView2<'a, f32>,
}

impl<'a> Standardised<'a> {
    pub fn new(matrix: &'a dyn Linear, weights: &'a [f32], centre: &'a Array1<f32>) -> Self {
        let [weights, centre] =
            [aview1(weights), centre.view()].map(|all| all.insert_axis(Axis(1)));
        Self { matrix, weights, centre }
    }

    pub fn times(&self, dense: ArrayView2<f32>) -> Result<Array2<f32>> {
        Ok(self.matrix.times(&dense * &self.weights)? - product(self.centre.t(), dense))
    }

    fn transposed_times(&self, dense: Array2<f32>) -> Result<Array2<f32>> {
        let shift = product(self.centre, dense.sum_axis(Axis(0)).view().insert_axis(Axis(0)));
        Ok(self.matrix.transposed_times(dense)? * self.weights - shift)
    }
}

/// The SVD of `matrix − 1·centreᵀ`, where `centre` is the column means or zero.
pub fn leading(
    job: &Job,
    matrix: &Csr,
    centre: &Array1<f32>,
    rank: usize,
    seed: u64,
) -> Result<Svd> {
    let (ones, matrix) = (vec![1.0; matrix.ncols()], Sparse::new(job.backend(), matrix)?);
    lanczos(job, &Standardised::new(&matrix, &ones, centre), rank, seed)
}

pub fn lanczos(job: &Job, matrix: &Standardised, rank: usize, seed: u64) -> Result<Svd> {
    let features = matrix.weights.len();
    let width = (8 * rank + 4 * BLOCK).min(features);
    let mut rng = random::stream(seed, "svd", 0);
    // Rows of `basis` span the Krylov space of AᵀA; `projected` is AᵀA within it.
    let mut basis = Array2::<f32>::zeros((width, features));
    let mut projected = Array2::<f64>::zeros((width, width));
    let (mut filled, mut block) = (0, Array2::zeros((0, features)));
    while filled < width {
        job.check()?;
        block = orthonormalize(block, basis.slice(s![..filled, ..]))?;
        if block.nrows() == 0 {
            // At the start, and whenever the space is exhausted, go on from random directions.
            block = Array2::from_shape_simple_fn((BLOCK, features), || random::normal(&mut rng));
            continue;
        }
        let end = width.min(filled + block.nrows());
        basis.slice_mut(s![filled..end, ..]).assign(&block.slice(s![..end - filled, ..]));
        let scores = matrix.times(basis.slice(s![filled..end, ..]).t())?;
        block = matrix.transposed_times(scores)?.reversed_axes();
        let overlap = product(block.view(), basis.slice(s![..end, ..]).t());
        projected.slice_mut(s![filled..end, ..end]).assign(&overlap.mapv(f64::from));
        filled = end;
    }
    let (squares, rotation) = symmetric_eigen(projected.view())?;
    let kept = squares.iter().take(rank).take_while(|&&square| square > 1e-6 * squares[0].abs());
    let values: Vec<f32> = kept.map(|square| square.sqrt() as f32).collect();
    let rotation = rotation.slice(s![.., ..values.len()]).mapv(|value| value as f32);
    let mut vectors = product(basis.t(), rotation.view());
    for mut vector in vectors.columns_mut() {
        // A sign that does not depend on the seed.
        let largest = vector.fold(0.0_f32, |a, &b| if b.abs() > a.abs() { b } else { a });
        vector *= largest.signum();
    }
    Ok(Svd { values, vectors })
}

/// Orthonormal rows that span what `block` adds to `basis`. The second pass removes rounding.
fn orthonormalize(mut block: Array2<f32>, basis: ArrayView2<f32>) -> Result<Array2<f32>> {
    for least_share in [1e-11, 1e-3] {
        if block.nrows() == 0 {
            break;
        }
        let floor = least_share * block.fold(0.0, |sum, &x| sum + f64::from(x).powi(2));
        let overlap = product(block.view(), basis.t());
        gemm(-1.0, overlap.view(), basis, 1.0, block.view_mut());
        let wide = block.mapv(f64::from);
        let (squares, axes) = symmetric_eigen(product(wide.view(), wide.t()).view())?;
        let kept = squares.iter().take_while(|&&square| square > floor).count();
        let whitening = Array2::from_shape_fn((kept, block.nrows()), |(new, old)| {
            axes[[old, new]] / squares[new].sqrt()
        });
        block = product(whitening.view(), wide.view()).mapv(|value| value as f32);
    }
    Ok(block)
}
