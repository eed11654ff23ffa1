//! What a fit says of each gene in each cell, computed when it is asked for.

use ndarray::{Array2, Axis, Zip};

use super::{Fit, Model, Posterior, Prepared, Solved, chunks};
use crate::compute::kinetics::{C, S, U};
use crate::data::Result;

/// A part is `U`, `S` or `C` of `compute::kinetics`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// The data, averaged over neighbours.
    Smoothed(usize),
    /// The model's prediction of it.
    Level(usize),
    Velocity(usize),
    Rho,
    Kc,
    /// δ and κ of eq. 21.
    Decoupling,
    Coupling,
    State,
}

impl Output {
    /// Each with the name of its layer.
    pub const ALL: [(&str, Self); 14] = [
        ("Ms", Self::Smoothed(S)),
        ("Mu", Self::Smoothed(U)),
        ("Mc", Self::Smoothed(C)),
        ("velocity", Self::Velocity(S)),
        ("velocity_u", Self::Velocity(U)),
        ("shat", Self::Level(S)),
        ("uhat", Self::Level(U)),
        ("rho", Self::Rho),
        ("velocity_c", Self::Velocity(C)),
        ("chat", Self::Level(C)),
        ("kc", Self::Kc),
        ("decoupling", Self::Decoupling),
        ("coupling", Self::Coupling),
        ("state", Self::State),
    ];

    pub fn needs_chromatin(self) -> bool {
        match self {
            Self::Smoothed(part) | Self::Level(part) | Self::Velocity(part) => part == C,
            other => other != Self::Rho,
        }
    }

    fn read(self, solved: &Solved) -> Array2<f32> {
        match self {
            Self::Smoothed(part) | Self::Level(part) => solved.level(part),
            Self::Velocity(part) => solved.velocity(part),
            Self::Rho => solved.rho(),
            Self::Kc => solved.kc(),
            Self::Decoupling => solved.kc() - solved.rho(),
            Self::Coupling => solved.kc() + solved.rho() - 1.0,
            Self::State => {
                Zip::from(&solved.kc()).and(&solved.rho()).map_collect(|&kc, &rho| state(kc, rho))
            }
        }
    }
}

/// Whichever of δ and κ is further from zero decides: 0 is coupled off, 1 chromatin open ahead of
/// transcription, 2 coupled on, and 3 transcription on with chromatin closing.
fn state(kc: f32, rho: f32) -> f32 {
    match (kc > 0.5, rho > 0.5) {
        (false, false) => 0.0,
        (true, false) => 1.0,
        (true, true) => 2.0,
        (false, true) => 3.0,
    }
}

impl Model {
    /// The prediction for some prepared cells: if `corrected`, as the reference batch with mean
    /// covariates, and else as what they are.
    pub(super) fn decode_rows(
        &self,
        prepared: &Prepared,
        posterior: &Posterior,
        rows: &[usize],
        corrected: bool,
        genes: Option<&[usize]>,
    ) -> Result<Solved> {
        let z = posterior.z.select(Axis(0), rows);
        let time: Vec<f32> = rows.iter().map(|&row| posterior.time[row]).collect();
        if corrected {
            return self.solve(z.view(), &time, None, genes);
        }
        let batch: Vec<usize> = rows.iter().map(|&row| prepared.batch[row]).collect();
        self.solve_as(
            z.view(),
            &time,
            &batch,
            prepared.covariates.select(Axis(0), rows).view(),
            genes,
        )
    }
}

impl Fit {
    /// Some rows × `genes`, which are places among the model's.
    pub(super) fn modelled(
        &self,
        output: Output,
        rows: &[usize],
        genes: &[usize],
    ) -> Result<Array2<f32>> {
        let Self { model, prepared, posterior, corrected, .. } = self;
        let predicted = || {
            let solved = model.decode_rows(prepared, posterior, rows, *corrected, Some(genes))?;
            Ok(output.read(&solved))
        };
        let Output::Smoothed(part) = output else { return predicted() };
        let mut values = prepared.smoothed(part, rows);
        if !genes.iter().copied().eq(0..values.ncols()) {
            values = values.select(Axis(1), genes);
        }
        // A cell without ATAC gets the chromatin that the model predicts for it.
        if part == C && rows.iter().any(|&row| !prepared.has_atac[row]) {
            let predicted: Array2<f32> = predicted()?;
            for at in (0..rows.len()).filter(|&at| !prepared.has_atac[rows[at]]) {
                values.row_mut(at).assign(&predicted.row(at));
            }
        }
        Ok(values)
    }

    /// For each of the dataset's `genes`, its place among the model's.
    pub fn places(&self, genes: &[usize]) -> Vec<Option<usize>> {
        let mut places = vec![None; self.cells().metadata.rna.features.len()];
        for (place, gene) in self.prepared.genes.iter().enumerate() {
            gene.iter().for_each(|&gene| places[gene] = Some(place));
        }
        genes.iter().map(|&gene| places[gene]).collect()
    }

    /// The kept cells × these genes of the dataset, with zeros for a gene that is not modelled.
    pub fn values(&self, output: Output, genes: &[usize]) -> Result<Array2<f32>> {
        let places = self.places(genes).into_iter().enumerate();
        let (columns, modelled): (Vec<usize>, Vec<usize>) =
            places.filter_map(|(at, place)| Some((at, place?))).unzip();
        chunks::stack(&Vec::from_iter(0..self.cells().count()), genes.len(), &|rows| {
            let mut values = Array2::zeros((rows.len(), genes.len()));
            if !modelled.is_empty() {
                let known = self.modelled(output, rows, &modelled)?;
                for (mut all, known) in values.outer_iter_mut().zip(known.outer_iter()) {
                    columns.iter().zip(known).for_each(|(&at, &value)| all[at] = value);
                }
            }
            Ok(values)
        })
    }
}
