//! What a fit says of each gene in each cell, computed when it is asked for.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, Zip, s};

use super::{CHUNK, Fit, Model, Posterior, Prepared, Solved, chunks};
use crate::compute::kinetics::{C, S, U};
use crate::data::Result;

/// The `State` of a cell that is not directed, or of a gene that is not fitted.
pub const NO_STATE: f32 = -1.0;
/// Genes that are not fitted are smoothed this many at a time.
const TREND_BLOCK: usize = 256;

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

    pub fn is_offered_by(self, model: &Model) -> bool {
        match self {
            Self::Smoothed(part) | Self::Level(part) | Self::Velocity(part) => {
                [model.has_unspliced(), true, model.has_chromatin()][part]
            }
            other => other == Self::Rho || model.has_chromatin(),
        }
    }

    /// What a cell that is not directed has in place of the prediction, if that needs a direction.
    fn at_rest(self) -> Option<f32> {
        match self {
            Self::Velocity(_) | Self::Decoupling | Self::Coupling => Some(0.0),
            Self::State => Some(NO_STATE),
            _ => None,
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
            let mut values = output.read(&solved);
            for (mut own, &row) in values.outer_iter_mut().zip(rows) {
                output.at_rest().filter(|_| !self.is_directed(row)).inspect(|&rest| own.fill(rest));
            }
            Ok(values)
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

    /// The kept cells × these distinct genes of the dataset. One that is not fitted has its
    /// smoothed level, its trend along the flow as its velocity, and no ρ or kc.
    pub fn values(&self, output: Output, genes: &[usize]) -> Result<Array2<f32>> {
        self.layer(output, 0..self.cells().count(), genes)
    }

    /// As `values`, for some of the rows.
    pub(super) fn layer(
        &self,
        output: Output,
        rows: Range<usize>,
        genes: &[usize],
    ) -> Result<Array2<f32>> {
        let places = self.places(genes);
        let (columns, unfitted): (Vec<usize>, Vec<usize>) =
            (0..genes.len()).partition(|&at| places[at].is_some());
        let fitted = Vec::from_iter(places.into_iter().flatten());
        // Chunks begin at the same rows in every shard, which keeps the bits the same.
        let skipped = rows.start % CHUNK;
        let padded =
            rows.start - skipped..rows.end.next_multiple_of(CHUNK).min(self.cells().count());
        let mut values = chunks::stack(&Vec::from_iter(padded), genes.len(), &|rows| {
            if unfitted.is_empty() {
                return self.modelled(output, rows, &fitted);
            }
            let mut values = Array2::zeros((rows.len(), genes.len()));
            if !fitted.is_empty() {
                scatter(self.modelled(output, rows, &fitted)?.view(), &columns, &mut values);
            }
            Ok(values)
        })?;
        if values.nrows() > rows.len() {
            values = values.slice(s![skipped..skipped + rows.len(), ..]).to_owned();
        }
        for columns in unfitted.chunks(TREND_BLOCK) {
            let trends = self.trends(output, &Vec::from_iter(columns.iter().map(|&at| genes[at])));
            scatter(trends.slice(s![rows.clone(), ..]), columns, &mut values);
        }
        Ok(values)
    }
}

fn scatter(part: ArrayView2<f32>, columns: &[usize], all: &mut Array2<f32>) {
    Zip::from(all.rows_mut()).and(part.rows()).par_for_each(|mut all, part| {
        columns.iter().zip(part).for_each(|(&at, &value)| all[at] = value);
    });
}
