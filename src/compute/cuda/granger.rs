//! Launches of `cuda/granger.cu`.

use super::Cuda;
use super::launch::{Argument, GRANGER, Grid, push_fields};
use crate::compute::Tensor;
use crate::compute::granger::{Granger, Lassos, MOMENTUM, NetworkShape, Shrinkage, Training};
use crate::data::Result;

/// The cells that a block evaluates at a time.
const EVALUATED: usize = 128;

impl Argument for Shrinkage<'_> {
    fn push(&self, words: &mut Vec<u64>) {
        push_fields(
            words,
            &[&(self.penalty as u32), &self.thresholds.columns(), self.thresholds, self.ridges],
        );
    }
}

impl Argument for NetworkShape {
    fn push(&self, words: &mut Vec<u64>) {
        push_fields(words, &[&self.inputs(), &self.width, &self.hidden]);
    }
}

impl Cuda {
    /// For the struct `Pass` of the kernels.
    fn pass_scratch(
        &self,
        shape: &NetworkShape,
        parameters: &Tensor,
        rows: usize,
    ) -> Result<Tensor> {
        assert_eq!(parameters.columns(), shape.parameters(), "parameters of a network");
        let row = shape.inputs() + 2 * (shape.hidden + 1) * shape.width;
        Tensor::zeros(self, parameters.rows(), rows * row)
    }
}

impl Granger for Cuda {
    fn descend_lassos(
        &self,
        lassos: Lassos,
        shrinkage: Shrinkage,
        weights: &mut Tensor,
    ) -> Result<()> {
        let (Lassos { grams, cross, most_steps, tolerance }, (fits, inputs)) =
            (lassos, weights.shape());
        assert_eq!(
            [grams.len(), cross.len()],
            [fits * inputs * inputs, fits * inputs],
            "sizes of lassos"
        );
        let scratch = Tensor::zeros(self, fits, 4 * inputs)?;
        let arguments: [&dyn Argument; 8] =
            [grams, cross, &inputs, &most_steps, &tolerance, &shrinkage, &scratch, weights];
        self.launch(&GRANGER, "descend_lassos", Grid(fits, 1), &arguments)
    }

    fn train_networks(
        &self,
        training: Training,
        shrinkage: Shrinkage,
        momentum: &mut Tensor,
        parameters: &mut Tensor,
    ) -> Result<()> {
        let Training { shape, panels, responses, cells, contrast, rates } = training;
        let (fits, (steps, batch)) = (parameters.rows(), cells.shape());
        assert_eq!(panels.shape(), (responses.len(), shape.inputs()), "the shape of panels");
        assert!(batch % 2 == 0 && momentum.shape() == parameters.shape(), "shapes in training");
        let scratch = self.pass_scratch(shape, parameters, batch)?;
        let norms = Tensor::zeros(self, fits, shape.inputs())?;
        #[rustfmt::skip]
        return self.launch(&GRANGER, "train_networks", Grid(fits, 1), &[
            shape, panels, responses, &responses.columns(), cells, &steps, &batch, &contrast,
            &MOMENTUM, rates, &shrinkage, &scratch, &norms, momentum, parameters,
        ]);
    }

    fn evaluate_networks(
        &self,
        shape: &NetworkShape,
        panels: &Tensor,
        parameters: &Tensor,
        predictions: &mut Tensor,
        slopes: &mut Tensor,
    ) -> Result<()> {
        let (fits, scratch) = (parameters.rows(), self.pass_scratch(shape, parameters, EVALUATED)?);
        let cells = panels.rows() / fits.max(1);
        slopes.resize(self, fits * cells, shape.width)?;
        predictions.resize(self, fits, cells)?;
        let arguments: [&dyn Argument; 8] =
            [shape, panels, &cells, &EVALUATED, parameters, &scratch, predictions, slopes];
        self.launch(&GRANGER, "evaluate_networks", Grid(fits, 1), &arguments)
    }
}
