//! Refuses a loaded model whose parts do not fit together.

use ndarray::Array2;

use super::Model;
use super::decoder::conditions;
use crate::data::Result;
use crate::ensure;
use crate::nn::{GaussianWeights, LinearWeights, StackWeights};

fn finite(values: &Array2<f32>, shape: (usize, usize)) -> bool {
    values.dim() == shape && values.iter().all(|value| value.is_finite())
}

fn linear(layer: &LinearWeights, inputs: usize, outputs: usize) -> bool {
    finite(&layer.weight, (inputs, outputs)) && finite(&layer.bias, (1, outputs))
}

fn gaussian(head: &GaussianWeights, inputs: usize, outputs: usize) -> bool {
    linear(&head.mean, inputs, outputs) && linear(&head.sd, inputs, outputs)
}

/// The width of a sound stack of one block.
fn width(stack: &StackWeights, inputs: usize) -> Option<usize> {
    let [block] = &stack.blocks[..] else { return None };
    let width = block.linear.bias.ncols();
    let sound = linear(&block.linear, inputs, width)
        && finite(&block.affine, (2, width))
        && finite(&block.running, (2, width));
    sound.then_some(width)
}

impl Model {
    fn networks_fit(&self) -> bool {
        let (encoder, decoder, genes) = (&self.encoder, &self.decoder, self.genes.len());
        let (columns, latent, read) =
            (self.parts() * genes, encoder.state.mean.bias.ncols(), encoder.means.len());
        let covariates = Array2::zeros((0, self.preparation.covariate_count()));
        let conditions = conditions(&[], self.batches.len(), covariates.view()).ncols();
        let heads =
            |width| gaussian(&encoder.state, width, latent) && gaussian(&encoder.time, width, 1);
        latent > 0
            && [2 * genes, columns].contains(&read)
            && encoder.noise.len() == read
            && encoder.noise.iter().all(|&noise| noise > 0.0)
            && width(&encoder.hidden, read + conditions).is_some_and(heads)
            && width(&decoder.network.hidden, latent + conditions)
                .is_some_and(|width| linear(&decoder.network.head, width, columns - genes))
            && finite(&decoder.gates, (1, columns - genes))
            && finite(&decoder.parameters, (3 * self.batches.len(), columns))
            && finite(&decoder.states, (decoder.states.nrows(), columns))
            && decoder.ancestry.fits(latent, decoder.states.nrows())
            && self.drift.as_ref().is_none_or(|drift| finite(drift, (2, columns)))
            && self.landmarks.as_ref().is_none_or(|own| own.fits(latent))
    }

    pub fn validate(&self) -> Result<()> {
        let (genes, batches) = (self.genes.len(), self.batches.len());
        let rows = |table: &crate::data::Table, rows: usize| {
            table.iter().all(|(_, column)| column.len() == rows)
        };
        let sound = genes > 0
            && self.velocity_genes.len() == genes
            && self.reference_batch < batches
            && self.clock.span > 0.0
            && (self.clock.origin + self.clock.span).is_finite()
            && self.preparation.reference.samples.len() == batches
            && self.networks_fit()
            && self.diagnostics.masked.len() == batches * genes
            && rows(&self.diagnostics.genes, genes)
            && rows(&self.diagnostics.summary, 1);
        ensure!(sound, Format, "the parts of the velocity model do not fit together");
        Ok(())
    }
}
