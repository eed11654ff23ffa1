//! The decoder under training, which both stages share: from z to the loss, and back.
//! A step reads nothing back from the backend.

use ndarray::{Array2, ArrayView2, Axis};

use super::basis::{Basis, Mixture};
use super::data::{Data, MiniBatch};
use super::rates::Rates;
use crate::compute::kinetics::{Fit, OFFSET, Observed, SCALE, System};
use crate::compute::{Backend, Indices, Tensor};
use crate::data::Result;
use crate::nn::{self, Adam, Mlp, Parameter, Pass};
use crate::velocity::ancestry::{Ancestry, MOST_PARENTS, Routes};
use crate::velocity::decoder::Decoder;

/// Peak learning rates.
const NETWORK_RATE: f32 = 0.02;
const KINETICS_RATE: f32 = 0.02;
const START_RATE: f32 = 0.005;
/// The prior SD of the network's weights: in its hidden layer, and in its head.
const WEIGHT_SD: (f32, f32) = (0.1, 0.3);

/// A step's routes on the backend.
#[derive(Default)]
pub struct Paths {
    pub anchors: usize,
    parents: Indices,
    shares: Tensor,
    batches: Indices,
    pub durations: Tensor,
}

impl Paths {
    pub fn load(&mut self, backend: &dyn Backend, routes: &Routes, batch: &[usize]) -> Result<()> {
        let batch: Vec<u32> = batch.iter().map(|&own| own as u32).collect();
        self.parents.set(backend, batch.len(), MOST_PARENTS, &routes.parents)?;
        self.shares.set(backend, batch.len(), MOST_PARENTS, &routes.shares)?;
        self.batches.set(backend, batch.len(), 1, &batch)?;
        self.durations.set(backend, batch.len(), 1, &routes.durations)
    }
}

/// The gates, and the mask on the start, with each gene in the basis that `choose` gives it.
fn switches(data: &Data, choose: &dyn Fn(usize) -> Option<Basis>) -> [Array2<f32>; 2] {
    let (genes, width) = (data.genes, data.means.len());
    let row = |width: usize, value: fn(Basis, usize, usize) -> f32| {
        Array2::from_shape_fn((1, width), |(_, at)| {
            choose(at % genes).map_or(1.0, |basis| value(basis, at, genes))
        })
    };
    [row(width - genes, Basis::gate), row(width, Basis::start)]
}

#[derive(Default)]
struct Workspace {
    starts: Tensor,
    responsibilities: Tensor,
    fit: Fit,
}

/// Each gene's loss since the last `take_loss`, and the gradients of the last `run`, all summed over
/// the bases.
#[derive(Default)]
pub struct Sums {
    loss: Tensor,
    logits: Tensor,
    pub durations: Tensor,
    parameters: Tensor,
}

pub struct Objective<'a> {
    pub data: &'a Data,
    pub network: Mlp,
    pub rates: Rates,
    pub starts: Parameter,
    pub mixture: Option<Mixture>,
    /// Those of each basis.
    switches: Vec<[Tensor; 2]>,
    pub sums: Sums,
    masks: Tensor,
    work: Workspace,
}

impl<'a> Objective<'a> {
    pub fn new(
        backend: &dyn Backend,
        data: &'a Data,
        network: Mlp,
        rates: Rates,
        starts: ArrayView2<f32>,
        mixture: Option<Mixture>,
    ) -> Result<Self> {
        let mut objective = Self {
            data,
            network,
            rates,
            starts: Parameter::new(backend, starts)?,
            mixture: None,
            switches: Vec::new(),
            sums: Sums { loss: Tensor::zeros(backend, 1, data.genes)?, ..Sums::default() },
            masks: Tensor::from_array(backend, data.precisions().view())?,
            work: Workspace::default(),
        };
        objective.set_mixture(backend, mixture).map(|()| objective)
    }

    pub fn set_mixture(&mut self, backend: &dyn Backend, mixture: Option<Mixture>) -> Result<()> {
        let of_basis = |at: usize| {
            let [gates, mask] = switches(self.data, &|_| mixture.as_ref().map(|all| all.bases[at]));
            Ok([Tensor::from_owned(backend, gates)?, Tensor::from_owned(backend, mask)?])
        };
        let count = mixture.as_ref().map_or(1, |mixture| mixture.bases.len());
        self.switches = (0..count).map(of_basis).collect::<Result<_>>()?;
        self.work.responsibilities = Tensor::from_slice(backend, &vec![1.0; self.data.genes])?;
        self.mixture = mixture;
        Ok(())
    }

    /// Adds the mean loss of the cells, whose z and conditions are `inputs`, after any anchors'.
    pub fn run(
        &mut self,
        backend: &dyn Backend,
        inputs: &Tensor,
        paths: &Paths,
        cells: &MiniBatch,
        pass: &mut Pass,
    ) -> Result<()> {
        self.network.forward(backend, inputs, pass)?;
        self.rates.draw(backend, pass)?;
        (0..self.switches.len()).try_for_each(|basis| self.fit_basis(backend, paths, cells, basis))
    }

    fn fit_basis(
        &mut self,
        backend: &dyn Backend,
        paths: &Paths,
        cells: &MiniBatch,
        basis: usize,
    ) -> Result<()> {
        let Workspace { starts, responsibilities, fit } = &mut self.work;
        let (Paths { anchors, parents, shares, batches, durations }, [gates, mask]) =
            (paths, &self.switches[basis]);
        backend.scale_columns(&self.starts.value, mask, 0.0, starts)?;
        if let Some(mixture) = &self.mixture {
            mixture.weights_on(backend, basis, responsibilities)?;
        }
        let system = System {
            starts,
            anchors: *anchors,
            parents,
            shares,
            durations,
            batches,
            logits: &self.network.output,
            gates,
            parameters: &self.rates.values,
        };
        let observed = Observed {
            targets: &cells.targets,
            weights: &cells.weights,
            precisions: &self.masks,
            responsibilities,
        };
        backend.kinetics_fit(&system, &observed, fit)?;
        if let Some(mixture) = &mut self.mixture {
            mixture.observe(backend, basis, &fit.loss)?;
        }
        let sums = &mut self.sums;
        backend.scale_columns(&fit.loss, responsibilities, 1.0, &mut sums.loss)?;
        backend.scale_columns(
            &fit.starts,
            mask,
            f32::from(basis > 0),
            &mut self.starts.gradient,
        )?;
        for (own, sum) in [
            (&mut fit.logits, &mut sums.logits),
            (&mut fit.durations, &mut sums.durations),
            (&mut fit.parameters, &mut sums.parameters),
        ] {
            if basis == 0 {
                std::mem::swap(own, sum)
            } else {
                backend.combine(1.0, own, 1.0, sum)?
            }
        }
        Ok(())
    }

    /// The sum of the losses since it was last called.
    pub fn take_loss(&mut self, backend: &dyn Backend) -> Result<f64> {
        std::mem::replace(&mut self.sums.loss, Tensor::zeros(backend, 1, self.data.genes)?).total()
    }

    /// After a training `run`. The network's `input_gradient` may follow.
    pub fn backward(
        &mut self,
        backend: &dyn Backend,
        inputs: &Tensor,
        rates_move: bool,
    ) -> Result<()> {
        self.rates.backward(backend, &self.sums.parameters, rates_move)?;
        self.network.backward(backend, inputs, &self.sums.logits)
    }

    /// `pace` is the share of the peak learning rates.
    pub fn step(&mut self, backend: &dyn Backend, pace: f32) -> Result<()> {
        let adam = Adam { beta2: 0.99, ..Adam::default() };
        let penalty =
            |sd: f32| Adam { penalty: (self.data.training.len() as f32 * sd * sd).recip(), ..adam };
        let rate = pace * NETWORK_RATE;
        penalty(WEIGHT_SD.1).step(backend, rate, [&mut self.network.head.weight])?;
        adam.step(backend, rate, [&mut self.network.head.bias])?;
        penalty(WEIGHT_SD.0).step(backend, rate, self.network.hidden.parameters())?;
        adam.step(backend, pace * KINETICS_RATE, self.rates.parameters())?;
        Adam { bounds: [0.0, 1.0], ..adam }.step(backend, pace * START_RATE, [&mut self.starts])
    }

    /// Remembers the present values or, if `back`, returns to those remembered.
    pub fn checkpoint(&mut self, backend: &dyn Backend, back: bool) -> Result<()> {
        let mut all = self.network.parameters();
        all.extend(self.rates.parameters().chain([&mut self.starts]));
        checkpoint(backend, all, back)
    }

    /// The decoder as it stands, with the origins as its only known states and each gene in its
    /// `likeliest` basis, if it has bases.
    pub fn decoder(
        &mut self,
        backend: &dyn Backend,
        ancestry: Ancestry,
        likeliest: Option<&[(Basis, f64)]>,
    ) -> Result<Decoder> {
        self.rates.draw(backend, &mut Pass::Evaluate)?;
        let mut parameters = self.rates.values.to_array()?;
        for mut batch in parameters.axis_chunks_iter_mut(Axis(0), 3) {
            [SCALE, OFFSET].into_iter().for_each(|kind| {
                batch.row_mut(kind).zip_mut_with(&self.data.noise, |x, noise| *x *= noise)
            });
            batch.row_mut(OFFSET).scaled_add(1.0, &self.data.means);
        }
        let [gates, mask] = switches(self.data, &|gene| likeliest.map(|all| all[gene].0));
        let states = self.starts.value.to_array()? * &mask;
        Ok(Decoder { network: self.network.weights()?, gates, parameters, ancestry, states })
    }
}

pub fn checkpoint(
    backend: &dyn Backend,
    parameters: Vec<&mut Parameter>,
    back: bool,
) -> Result<()> {
    if back { nn::restore(backend, parameters) } else { nn::snapshot(backend, parameters) }
}
