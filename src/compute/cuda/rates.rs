//! Launches of `cuda/rates.cu`.

use super::Cuda;
use super::launch::{Argument, BLOCK, Grid, RATES, push_fields};
use crate::compute::Tensor;
use crate::compute::rates::{Evidence, Free, Prior, Rates};
use crate::data::Result;

impl Argument for Free<'_> {
    fn push(&self, words: &mut Vec<u64>) {
        let (Self { values, reference, log_sd, noise_key }, (rows, width)) =
            (self, self.values.shape());
        let fits = 3 * reference + 3 <= rows && log_sd.is_none_or(|sd| sd.len() == width);
        assert!(fits, "shapes of the rates");
        let (noisy, key) = (noise_key.is_some(), noise_key.unwrap_or(0));
        push_fields(words, &[*values, &rows, &width, reference, log_sd, &noisy, &key]);
    }
}

impl Argument for Prior {
    fn push(&self, words: &mut Vec<u64>) {
        push_fields(words, &[&self.genes, &self.weight, &self.gene_sd]);
        self.centres.iter().chain(&self.batch_sd).for_each(|number| number.push(words));
        self.rates_move.push(words);
    }
}

impl Rates for Cuda {
    fn rate_values(&self, free: Free, out: &mut Tensor) -> Result<()> {
        out.resize(self, free.values.rows(), free.values.columns())?;
        self.launch(&RATES, "rate_values", Grid::threads(out.len()), &[&free, out])
    }

    fn rate_gradients(
        &self,
        free: Free,
        prior: Prior,
        of_loss: &Tensor,
        by_values: &mut Tensor,
        by_log_sd: &mut Tensor,
    ) -> Result<()> {
        let (rows, width) = free.values.shape();
        assert_eq!(of_loss.shape(), (rows, width), "the shape of a gradient");
        by_values.resize(self, rows, width)?;
        if free.log_sd.is_some() {
            by_log_sd.resize(self, 1, width)?;
        }
        let grid = Grid(prior.genes.div_ceil(BLOCK), width / prior.genes);
        self.launch(&RATES, "rate_gradients", grid, &[&free, &prior, of_loss, by_values, by_log_sd])
    }

    fn weigh_bases(&self, evidence: Evidence, weights: &mut Tensor) -> Result<()> {
        let (Evidence { genes, first, losses, concentration, cells }, count) =
            (evidence, weights.len());
        assert_eq!([first.len(), losses.len()], [count; 2], "sizes of a mixture");
        let arguments: [&dyn Argument; 7] =
            [&genes, &count, first, losses, &concentration, &cells, weights];
        self.launch(&RATES, "weigh_bases", Grid(1, 1), &arguments)
    }
}
