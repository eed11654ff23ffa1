//! Metacells: each cell averaged with its neighbours in its own split, as ln(1 + counts per
//! million). The paper omits the logarithm, which its code takes.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Zip};

use super::counts::{Counts, totals};
use super::integration::{CellCounts, Embedding, Integration, Settings};
use super::plan::{Part, Plan};
use crate::compute::sparse::{times_dense, times_sparse};
use crate::compute::{Job, math};
use crate::data::{Csr, Result};
use crate::prep::depth::factors_to;

const MILLION: f32 = 1e6;

/// The embeddings of one part, learnt from the training cells.
#[derive(Clone)]
pub struct Embeddings {
    pub main: Integration,
    /// If peaks are smoothed over a graph of their own.
    pub peaks: Option<Integration>,
}

impl Embeddings {
    pub fn fit(
        job: &Job,
        part: &Part,
        counts: &Counts,
        training: &[usize],
        settings: &Settings,
    ) -> Result<Self> {
        counts.lend(training, |cells| {
            let alone = |embedding| {
                let own = Settings { embedding, ..settings.clone() };
                Integration::fit(job, CellCounts { embedding: None, ..cells }, &part.left_out, &own)
            };
            if !part.unimodal {
                let main = Integration::fit(job, cells, &part.left_out, settings)?;
                return Ok(Self { main, peaks: None });
            }
            let wants_peaks = part.sets.iter().any(|set| set.has_peaks());
            Ok(Self {
                main: alone(Embedding::Pca)?,
                peaks: wants_peaks.then(|| alone(Embedding::Lsi)).transpose()?,
            })
        })
    }
}

/// Some cells, in splits that must not mix.
pub struct Rows<'a> {
    pub cells: &'a [usize],
    pub splits: &'a [Range<usize>],
    pub metacell_size: usize,
}

impl Rows<'_> {
    /// These rows × all the dataset's cells.
    fn averaging(&self, job: &Job, integration: &Integration, counts: &Counts) -> Result<Csr> {
        let mut operator = Csr::new(counts.rna.nrows());
        for split in self.splits {
            let cells = &self.cells[split.clone()];
            let within = counts
                .lend(cells, |cells| integration.neighbours(job, cells, self.metacell_size))?;
            for row in 0..cells.len() {
                operator.push_row(within.entries(row).map(|(at, share)| (cells[at] as u32, share)));
            }
        }
        Ok(operator)
    }
}

/// Averages cells into rows, and brings each row to a million.
pub struct Smoother {
    operator: Csr,
    factors: Vec<f32>,
}

impl Smoother {
    /// Without `depths`, values are only averaged and logged.
    fn new(operator: Csr, depths: Option<&[f32]>) -> Self {
        let factors = depths.map_or(vec![1.0; operator.nrows()], |depths| {
            let depth = |row| operator.entries(row).map(|(cell, share)| share * depths[cell]).sum();
            factors_to(MILLION, &(0..operator.nrows()).map(depth).collect::<Vec<f32>>())
        });
        Self { operator, factors }
    }

    /// `counts` has a row for each of the dataset's cells.
    pub fn sparse(&self, counts: &Csr) -> Array2<f32> {
        self.logged(times_sparse(&self.operator, counts))
    }

    pub fn dense(&self, counts: ArrayView2<f32>) -> Array2<f32> {
        self.logged(times_dense(&self.operator, counts))
    }

    /// For a matrix of one column.
    pub fn column(&self, counts: &Csr) -> Vec<f32> {
        self.dense(counts.to_dense().view()).into_iter().collect()
    }

    fn logged(&self, mut values: Array2<f32>) -> Array2<f32> {
        let factors = Array1::from(self.factors.clone());
        Zip::from(values.rows_mut())
            .and(&factors)
            .par_for_each(|mut row, factor| row.mapv_inplace(|value| math::ln_1p(value * factor)));
        values
    }
}

pub struct Metacells {
    /// For gene features, whose depth omits the genes that are left out.
    pub genes: Smoother,
    pub targets: Smoother,
    /// For targets in single cells.
    pub unsmoothed: Smoother,
    pub peaks: Option<Smoother>,
}

impl Metacells {
    pub fn form(
        job: &Job,
        plan: &Plan,
        part: &Part,
        embeddings: &Embeddings,
        counts: &Counts,
        rows: &Rows,
    ) -> Result<Self> {
        let operator = rows.averaging(job, &embeddings.main, counts)?;
        let peaks = |atac: &Csr| {
            let own = embeddings.peaks.as_ref().map(|own| rows.averaging(job, own, counts));
            let operator = own.transpose()?.unwrap_or_else(|| operator.clone());
            Ok(Smoother::new(operator, Some(&totals(atac))))
        };
        let mut counted = vec![1.0; plan.genes.len()];
        part.left_out.iter().for_each(|&gene| counted[gene] = 0.0);
        let depth =
            |cell| counts.rna.entries(cell).map(|(gene, value)| counted[gene] * value).sum();
        let feature_depths: Vec<f32> = (0..counts.rna.nrows()).map(depth).collect();
        let depths = plan.normalise.then_some(&counts.depths[..]);
        let alone = rows.cells.iter().map(|&cell| [(cell as u32, 1.0)]);
        Ok(Self {
            peaks: counts.atac.as_deref().map(peaks).transpose()?,
            genes: Smoother::new(operator.clone(), depths.and(Some(&feature_depths))),
            targets: Smoother::new(operator, depths),
            unsmoothed: Smoother::new(Csr::from_rows(counts.rna.nrows(), alone), depths),
        })
    }
}
