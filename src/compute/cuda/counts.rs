//! Launches of `cuda/counts.cu`.

use super::Cuda;
use super::launch::{Argument, COUNTS, Grid, push_fields};
use crate::compute::Tensor;
use crate::compute::counts::{
    Counts, LEAST_CHANCE, LEAST_TOTAL, LEAST_VARIANCE, LOG_DISPERSION_REACH, Likelihood, Normal,
};
use crate::data::Result;

impl Argument for Normal<'_> {
    fn push(&self, words: &mut Vec<u64>) {
        push_fields(words, &[self.mean, self.sd]);
    }
}

impl Cuda {
    /// Shapes the outputs like the inputs, and returns their length.
    fn size_joined(&self, inputs: &[Normal], outputs: [&mut Tensor; 2]) -> Result<usize> {
        let (rows, width) = inputs[0].mean.shape();
        let agrees =
            |normal: &Normal| [normal.mean.shape(), normal.sd.shape()] == [(rows, width); 2];
        assert!(inputs.iter().all(agrees), "shapes of posteriors");
        outputs.into_iter().try_for_each(|out| out.resize(self, rows, width))?;
        Ok(rows * width)
    }
}

impl Counts for Cuda {
    fn negative_binomial(
        &self,
        counts: &Tensor,
        decoded: &Tensor,
        log_dispersion: &Tensor,
        weight: f32,
        out: &mut Likelihood,
    ) -> Result<()> {
        out.size(self, [counts, decoded, log_dispersion], 2)?;
        let (rows, width) = counts.shape();
        #[rustfmt::skip]
        return self.launch(&COUNTS, "negative_binomial", Grid(rows, width.min(1)), &[
            counts, decoded, log_dispersion, &width, &weight, &LOG_DISPERSION_REACH, &LEAST_TOTAL,
            &out.loss, &out.gradient, &out.feature_terms,
        ]);
    }

    fn bernoulli(
        &self,
        counts: &Tensor,
        decoded: &Tensor,
        depth: &Tensor,
        region: &Tensor,
        weight: f32,
        out: &mut Likelihood,
    ) -> Result<()> {
        out.size(self, [counts, decoded, region], 1)?;
        assert_eq!(depth.len(), counts.rows(), "a depth for each row");
        #[rustfmt::skip]
        return self.launch(&COUNTS, "bernoulli", Grid(counts.rows(), 1), &[
            counts, decoded, depth, region, &counts.columns(), &weight, &LEAST_CHANCE,
            &out.loss, &out.gradient, &out.feature_terms, &out.depth_gradient,
        ]);
    }

    fn join_posteriors(
        &self,
        parts: [Normal; 2],
        mean: &mut Tensor,
        sd: &mut Tensor,
    ) -> Result<()> {
        let count = self.size_joined(&parts, [mean, sd])?;
        let arguments: [&dyn Argument; 6] =
            [&parts[0], &parts[1], &LEAST_VARIANCE, &count, mean, sd];
        self.launch(&COUNTS, "join_posteriors", Grid::threads(count), &arguments)
    }

    fn join_backward(
        &self,
        [first, second]: [Normal; 2],
        joint: Normal,
        weight: f32,
        by_mean: &mut Tensor,
        by_sd: &mut Tensor,
    ) -> Result<()> {
        let count = self.size_joined(&[first, second, joint], [by_mean, by_sd])?;
        let arguments: [&dyn Argument; 8] =
            [&first, &second, &joint, &weight, &LEAST_VARIANCE, &count, by_mean, by_sd];
        self.launch(&COUNTS, "join_backward", Grid::threads(count), &arguments)
    }
}
