//! From a cell's state and time to its ρ and kc, its chromatin and RNA, and their velocities.

use ndarray::{Array2, ArrayView2};

use super::ancestry::{Ancestry, MOST_PARENTS, Routes};
use super::{Decoded, Model, Solved};
use crate::cells::side_by_side;
use crate::compute::kinetics::{Kinetics, System};
use crate::compute::layers::{Function, Layers};
use crate::compute::{Cpu, Indices, Tensor};
use crate::data::Result;
use crate::ensure;
use crate::nn::{LinearWeights, MlpWeights};

/// Columns are laid out as in `compute::kinetics`.
#[derive(Debug, Clone)]
pub(super) struct Decoder {
    /// From z and the conditions to the logits.
    /// Departure: ρ and kc share their hidden layer, where the paper has two nets.
    pub network: MlpWeights,
    /// One row.
    pub gates: Array2<f32>,
    /// Scales and offsets are in the units of the moments, and rates in those of the model's time.
    pub parameters: Array2<f32>,
    pub ancestry: Ancestry,
    /// The known states that the ancestry refers to.
    pub states: Array2<f32>,
}

/// What the networks are told besides a cell's data: its batch, one-hot, and its covariates.
pub(super) fn conditions(
    batch: &[usize],
    batches: usize,
    covariates: ArrayView2<f32>,
) -> Array2<f32> {
    let width = if batches > 1 { batches } else { 0 };
    let one_hot =
        Array2::from_shape_fn((batch.len(), width), |(row, own)| f32::from(batch[row] == own));
    side_by_side(&[one_hot.view(), covariates])
}

impl Decoder {
    pub fn genes(&self) -> usize {
        self.states.ncols() - self.gates.ncols()
    }

    /// These genes' columns in each part of a state.
    fn columns(&self, all: &Array2<f32>, genes: &[usize]) -> Array2<f32> {
        let parts = (0..all.ncols()).step_by(self.genes());
        let columns =
            Vec::from_iter(parts.flat_map(|first| genes.iter().map(move |gene| first + gene)));
        Array2::from_shape_fn((all.nrows(), columns.len()), |(row, at)| all[[row, columns[at]]])
    }

    fn select(&self, genes: &[usize]) -> Self {
        let pick = |all: &Array2<f32>| self.columns(all, genes);
        let head = LinearWeights {
            weight: pick(&self.network.head.weight),
            bias: pick(&self.network.head.bias),
        };
        Self {
            network: MlpWeights { hidden: self.network.hidden.clone(), head },
            gates: pick(&self.gates),
            parameters: pick(&self.parameters),
            ancestry: self.ancestry.clone(),
            states: pick(&self.states),
        }
    }

    /// The logits for these `inputs`, and the states that they reach, in the kinetics' own units.
    /// The first `anchors` rows may be the parents of later ones.
    pub fn solve(
        &self,
        inputs: ArrayView2<f32>,
        routes: &Routes,
        batch: &[usize],
        anchors: usize,
    ) -> Result<(Tensor, Array2<f32>)> {
        let logits = Tensor::from_owned(&Cpu, self.network.apply(inputs))?;
        let (rows, tensor) =
            (batch.len(), |values: ArrayView2<f32>| Tensor::from_array(&Cpu, values));
        let system = System {
            starts: &tensor(self.states.view())?,
            anchors,
            parents: &Indices::upload(&Cpu, rows, MOST_PARENTS, routes.parents.clone())?,
            shares: &Tensor::upload(&Cpu, rows, MOST_PARENTS, routes.shares.clone())?,
            durations: &Tensor::from_slice(&Cpu, &routes.durations)?,
            batches: &Indices::upload(
                &Cpu,
                rows,
                1,
                batch.iter().map(|&own| own as u32).collect(),
            )?,
            logits: &logits,
            gates: &tensor(self.gates.view())?,
            parameters: &tensor(self.parameters.view())?,
        };
        let mut states = Tensor::default();
        Cpu.kinetics_solve(&system, &mut states)?;
        Ok((logits, states.into_array()?))
    }

    /// `time` is the model's; velocities are per `span` of it.
    pub fn decode(
        &self,
        z: ArrayView2<f32>,
        time: &[f32],
        batch: &[usize],
        conditions: ArrayView2<f32>,
        span: f32,
    ) -> Result<Solved> {
        let (inputs, routes) = (side_by_side(&[z, conditions]), self.ancestry.routes(z, time));
        let ((logits, states), mut open) =
            (self.solve(inputs.view(), &routes, batch, 0)?, Tensor::default());
        Cpu.map(Function::Sigmoid, &logits, &mut open)?;
        let (switches, parameters) = (open.into_array()? * &self.gates, self.parameters.clone());
        Ok(Solved {
            genes: self.genes(),
            switches,
            states,
            parameters,
            batch: batch.to_vec(),
            span,
            drift: None,
        })
    }
}

impl Model {
    /// The prediction at each row's `z` and `time`, which is in the user's units. `batch` None is
    /// the reference batch; covariates are at their means. `genes` None is all of them.
    pub fn decode(
        &self,
        z: ArrayView2<f32>,
        time: &[f32],
        batch: Option<&[usize]>,
        genes: Option<&[usize]>,
    ) -> Result<Decoded> {
        Ok(self.solve(z, time, batch, genes)?.all())
    }

    /// As `decode`, for a caller that wants only some of the quantities.
    pub(super) fn solve(
        &self,
        z: ArrayView2<f32>,
        time: &[f32],
        batch: Option<&[usize]>,
        genes: Option<&[usize]>,
    ) -> Result<Solved> {
        let reference = vec![self.reference_batch; time.len()];
        let covariates = Array2::zeros((time.len(), self.preparation.covariate_count()));
        self.solve_as(z, time, batch.unwrap_or(&reference), covariates.view(), genes)
    }

    pub(super) fn solve_as(
        &self,
        z: ArrayView2<f32>,
        time: &[f32],
        batch: &[usize],
        covariates: ArrayView2<f32>,
        genes: Option<&[usize]>,
    ) -> Result<Solved> {
        ensure!(genes.is_none_or(|genes| !genes.is_empty()), Data, "there is no gene to decode");
        let time: Vec<f32> = time.iter().map(|&time| self.clock.to_model(time)).collect();
        let conditions = conditions(batch, self.batches.len(), covariates);
        let genes = genes.filter(|genes| !genes.iter().copied().eq(0..self.genes.len()));
        let selected = genes.map(|genes| self.decoder.select(genes));
        let decoder = selected.as_ref().unwrap_or(&self.decoder);
        let drift = self.drift.as_ref().zip(self.landmarks.as_ref()).map(|(all, landmarks)| {
            let own = genes.map_or_else(|| all.clone(), |genes| self.decoder.columns(all, genes));
            (own, landmarks.cycling(z, &time))
        });
        Ok(Solved {
            drift,
            ..decoder.decode(z, &time, batch, conditions.view(), self.clock.span as f32)?
        })
    }
}
