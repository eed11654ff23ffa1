//! Embeddings by variational autoencoders: scVI (Lopez et al. 2018) beside PeakVI (Ashuach et al.
//! 2022), or MultiVI (Ashuach et al. 2023). Only the encoders are kept.

mod side;
mod training;

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use self::training::{BATCH, train};
use super::genes::Genes;
use super::{CellCounts, Settings, side_by_side};
use crate::compute::Job;
use crate::data::{Csr, Omic, Result};
use crate::ensure;
use crate::nn::{Adam, BlockSpec, LinearWeights, Norm, StackWeights};
use crate::prep::scale::Scale;
use crate::prep::stats::{quantile, top};

/// The rarest peaks, up to this share of all, are left out.
const RARE_SHARE: f64 = 0.05;
/// Departure: PeakVI's layers have no upper limit, and neither model's have a lower one.
const WIDTHS: (usize, usize) = (32, 128);
const DROPOUT: f32 = 0.1;

#[derive(Clone, Copy)]
struct Design {
    name: &'static str,
    block: BlockSpec,
    layers: usize,
    width: usize,
    latent: usize,
    adam: Adam,
    rate: f32,
    kl_weight: f32,
    /// The share of the steps over which the KL weight rises from zero.
    warm_up: f32,
    stops_early: bool,
    steps: usize,
    seed: u64,
}

impl Design {
    fn scvi(settings: &Settings) -> Self {
        Self {
            name: "scVI",
            block: BlockSpec { epsilon: 1e-3, ..BlockSpec::new(Norm::Batch, 0.0, DROPOUT) },
            layers: 1,
            width: WIDTHS.1,
            latent: settings.components,
            adam: Adam { epsilon: 0.01, penalty: 1e-6, ..Adam::default() },
            rate: 3e-3,
            kl_weight: 1.0,
            warm_up: 0.8,
            stops_early: false,
            steps: settings.steps,
            seed: settings.seed,
        }
    }

    fn multivi(peaks: usize, settings: &Settings) -> Self {
        Self {
            name: "MultiVI",
            block: BlockSpec::new(Norm::Layer, 0.01, DROPOUT),
            layers: 2,
            width: peaks.isqrt().clamp(WIDTHS.0, WIDTHS.1),
            adam: Adam { decay: 1e-3, ..Adam::default() },
            rate: 2e-3,
            stops_early: true,
            ..Self::scvi(settings)
        }
    }

    /// scvi-tools 1.4 in effect divides PeakVI's KL divergence by the size of a mini-batch.
    fn peakvi(peaks: usize, settings: &Settings) -> Self {
        Self {
            name: "PeakVI",
            kl_weight: 1.0 / BATCH as f32,
            warm_up: 0.1,
            ..Self::multivi(peaks, settings)
        }
    }
}

#[derive(Debug, Clone)]
pub struct Encoder {
    pub(in crate::predict) hidden: StackWeights,
    pub(in crate::predict) mean: LinearWeights,
}

impl Encoder {
    /// The posterior means. Only a mini-batch is ever dense.
    fn apply(&self, job: &Job, input: &Csr) -> Result<Array2<f32>> {
        let mut means = Array2::zeros((input.nrows(), self.mean.bias.len()));
        let batches = means.axis_chunks_iter_mut(Axis(0), BATCH).into_par_iter().enumerate();
        batches.try_for_each(|(batch, mut out)| {
            let rows: Vec<usize> = (batch * BATCH..).take(out.nrows()).collect();
            let hidden = self.hidden.apply(input.select_rows(&rows).to_dense().view());
            out.assign(&self.mean.apply(hidden.view()));
            job.check()
        })?;
        Ok(means)
    }

    fn fits(&self, features: usize, latent: usize) -> bool {
        let through = |inputs: usize, linear: &LinearWeights| {
            let width = linear.bias.len();
            (linear.weight.dim() == (inputs, width) && linear.bias.nrows() == 1).then_some(width)
        };
        let hidden = self.hidden.blocks.iter().try_fold(features, |inputs, block| {
            let shapes = [block.affine.dim(), block.running.dim()];
            through(inputs, &block.linear).filter(|&width| shapes == [(2, width); 2])
        });
        !self.hidden.blocks.is_empty()
            && hidden.and_then(|width| through(width, &self.mean)) == Some(latent)
    }
}

#[derive(Debug, Clone)]
pub struct Latent {
    pub(in crate::predict) rna: Option<(Genes, Encoder)>,
    /// With the peaks that it reads, ascending.
    pub(in crate::predict) atac: Option<(Vec<usize>, Encoder)>,
    /// All the peaks, read or not.
    pub(in crate::predict) peaks: usize,
    /// Whether the two encoders share one space, as MultiVI's do.
    pub(in crate::predict) shared: bool,
    /// Of the training cells' posterior means.
    pub(in crate::predict) centre: Array1<f32>,
    pub(in crate::predict) spread: Array1<f32>,
}

fn common_peaks(counts: &Csr, most: usize) -> Vec<usize> {
    let totals = counts.column_sums();
    let least = quantile(&totals, RARE_SHARE);
    let mut peaks = top(&totals, most);
    peaks.retain(|&peak| totals[peak] >= least && totals[peak] > 0.0);
    peaks.sort_unstable();
    peaks
}

impl Latent {
    /// MultiVI if `shared` and both modalities are there; otherwise scVI and PeakVI.
    pub fn fit(
        job: &Job,
        training: CellCounts,
        genes: Option<Genes>,
        shared: bool,
        settings: &Settings,
    ) -> Result<Self> {
        ensure!(
            genes.is_none() || settings.scale == Scale::Counts,
            Option,
            "the autoencoders model raw counts, and `scale` says that these are none; use \
             `integration` pca_lsi or wnn"
        );
        let chosen = training.atac.map(|all| common_peaks(all, settings.peaks));
        let rna = genes.as_ref().map(|genes| genes.select(training.rna));
        let atac = training.atac.zip(chosen.as_ref()).map(|(all, peaks)| all.select_columns(peaks));
        let shared = shared && rna.is_some() && atac.is_some();
        let mut encoders =
            train_encoders(job, rna.as_ref(), atac.as_ref(), shared, settings)?.into_iter();
        let mut fitted = Self {
            rna: genes.and_then(|genes| Some((genes, encoders.next()?))),
            atac: chosen.zip(encoders.next()),
            peaks: training.atac.map_or(0, Csr::ncols),
            shared,
            centre: Array1::zeros(0),
            spread: Array1::zeros(0),
        };
        let means = fitted.means(job, training)?;
        ensure!(
            means.iter().all(|mean| mean.is_finite()),
            Data,
            "the autoencoder diverged on these counts; use `integration` pca_lsi or wnn"
        );
        fitted.centre = means.sum_axis(Axis(0)) / means.nrows() as f32;
        fitted.spread = means.std_axis(Axis(0), 0.0).mapv(|sd| sd.max(1e-6));
        Ok(fitted)
    }

    fn means(&self, job: &Job, cells: CellCounts) -> Result<Array2<f32>> {
        let mut parts = Vec::new();
        if let Some((genes, encoder)) = &self.rna {
            parts.push(encoder.apply(job, &genes.select(cells.rna).map(|_, _, x| x.ln_1p()))?);
        }
        if let Some(((peaks, encoder), counts)) = self.atac.as_ref().zip(cells.atac) {
            parts.push(encoder.apply(job, &counts.select_columns(peaks))?);
        }
        Ok(match parts.as_slice() {
            [rna, atac] if self.shared => (rna + atac) / 2.0,
            _ => side_by_side(&parts),
        })
    }

    /// Z-scored posterior means. Without ATAC they are the leading columns, which are RNA's.
    pub fn embed(&self, job: &Job, cells: CellCounts) -> Result<Array2<f32>> {
        let mut means = self.means(job, cells)?;
        for ((_, column), mean) in means.indexed_iter_mut() {
            *mean = (*mean - self.centre[column]) / self.spread[column];
        }
        Ok(means)
    }

    pub fn fits(&self, genes: usize, peaks: usize) -> bool {
        let apart = self.rna.is_some() && self.atac.is_some() && !self.shared;
        let latent = self.centre.len() / if apart { 2 } else { 1 };
        let fits_peaks = |(own, encoder): &(Vec<usize>, Encoder)| {
            self.peaks == peaks && super::are_columns(own, peaks) && encoder.fits(own.len(), latent)
        };
        self.spread.len() == self.centre.len()
            && self
                .rna
                .iter()
                .all(|(own, encoder)| own.fits(genes) && encoder.fits(own.count(), latent))
            && self.atac.iter().all(fits_peaks)
    }
}

/// RNA's encoder and then ATAC's, as far as they exist.
fn train_encoders(
    job: &Job,
    rna: Option<&Csr>,
    atac: Option<&Csr>,
    shared: bool,
    settings: &Settings,
) -> Result<Vec<Encoder>> {
    let [genes, peaks] = [rna, atac].map(|counts| counts.map_or(0, Csr::ncols));
    // Each weight has a gradient, two moments and two copies; each count of a mini-batch has up to
    // seven values.
    let floats = 6 * WIDTHS.1 * (3 * genes + 2 * peaks) + 7 * BATCH * (genes + peaks);
    let entries: usize = rna.iter().chain(&atac).map(|counts| counts.nnz()).sum();
    job.require_memory((4 * floats + 16 * entries) as f64, "the autoencoder")?;
    let inputs = [rna.map(|counts| (Omic::Rna, counts)), atac.map(|counts| (Omic::Atac, counts))];
    let inputs: Vec<(Omic, &Csr)> = inputs.into_iter().flatten().collect();
    if shared {
        return train(job, &inputs, &Design::multivi(peaks, settings));
    }
    let alone = |&input: &(Omic, &Csr)| match input.0 {
        Omic::Rna => train(job, &[input], &Design::scvi(settings)),
        Omic::Atac => train(job, &[input], &Design::peakvi(peaks, settings)),
    };
    Ok(inputs.iter().map(alone).collect::<Result<Vec<_>>>()?.concat())
}
