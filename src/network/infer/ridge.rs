//! Ridge regression of many responses on all the regulators at once.

use ndarray::{Array2, ArrayView2};

use crate::compute::gemm::product;
use crate::compute::linalg::solve_positive;
use crate::data::{Error, Result};

pub struct Ridge {
    /// H = (G + λ I)⁻¹, for the Gram matrix G.
    pub inverse: Array2<f32>,
    /// Cells × regulators: a response's coefficients are its products with these.
    pub filters: Array2<f32>,
}

impl Ridge {
    /// `weighed` is Q X, of which `gram` is Xᵀ Q X / N.
    pub fn new(gram: ArrayView2<f32>, weighed: ArrayView2<f32>, penalty: f32) -> Result<Self> {
        let identity = Array2::<f64>::eye(gram.nrows());
        let penalised = gram.mapv(f64::from) + f64::from(penalty) * &identity;
        let inverse = solve_positive(penalised.view(), identity.view())
            .ok_or_else(|| Error::Internal("a ridge regression is not positive definite".into()))?
            .mapv(|value| value as f32);
        Ok(Self { filters: product(weighed, inverse.view()) / weighed.nrows() as f32, inverse })
    }

    /// Targets × regulators. A target that is `itself` a regulator is fitted without it.
    pub fn coefficients(
        &self,
        responses: ArrayView2<f32>,
        itself: &[Option<usize>],
    ) -> Array2<f32> {
        let mut coefficients = product(responses.t(), self.filters.view());
        for (mut row, &own) in coefficients.outer_iter_mut().zip(itself) {
            let Some(own) = own else { continue };
            let part = row[own] / self.inverse[[own, own]];
            row.scaled_add(-part, &self.inverse.row(own));
            row[own] = 0.0;
        }
        coefficients
    }
}
