//! Fits the encoder and the decoder in two stages.

mod basis;
mod data;
mod first;
mod objective;
mod rates;
mod schedule;
mod second;
mod start;

use basis::{Basis, Mixture};
use data::Data;
use first::FirstStage;
use ndarray::{Array1, Axis};
use objective::Objective;
use rates::Rates;
use schedule::{History, Schedule};
use second::SecondStage;
use start::Levels;

use super::ancestry::Ancestry;
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::prepare::Preparation;
use super::{Prepared, Settings};
use crate::cells::Order;
use crate::compute::Job;
use crate::compute::kinetics::C;
use crate::data::{Result, Table, random};
use crate::nn::Mlp;
use crate::prep::graph;

/// Stage 2 is run again while it has not beaten stage 1, up to this many times in all.
const MOST_ROUNDS: usize = 3;

pub struct Trained {
    pub encoder: Encoder,
    pub decoder: Decoder,
    /// The posterior SD of each log rate, if it was asked for.
    pub rate_sd: Option<Array1<f32>>,
    /// Each gene's likeliest basis and its probability, if they were asked for.
    pub bases: Option<Vec<(&'static str, f64)>>,
    /// Batches × the columns of a state: 0 where a gene was masked.
    pub masks: ndarray::Array2<f32>,
    /// The stage that was kept, and its validation loss.
    pub stage: usize,
    pub loss: f64,
    pub converged: bool,
    /// Whether stage 2 was run and lost.
    pub fell_back: bool,
    pub history: Table,
}

/// Trains on these `rows` of the prepared cells, in this `order`.
pub fn run(
    job: &Job,
    preparation: &Preparation,
    prepared: &Prepared,
    rows: &[usize],
    order: &Order,
    settings: &Settings,
) -> Result<Trained> {
    let (backend, seed, reference) =
        (job.backend(), settings.seed, preparation.reference.reference_sample);
    let times: Vec<f32> = rows.iter().map(|&row| order.time[row]).collect();
    let (data, standardised) =
        Data::gather(job, prepared, rows, preparation.reference.samples.len(), seed)?;
    let levels = Levels::measure(&data, standardised.view(), &times);
    let (latent, rng) = (settings.latent_size, &mut random::stream(seed, "velocity weights", 0));
    let network = Mlp::new(backend, &start::decoder(&data, &levels, latent, rng))?;
    let uncertain = settings.rate_uncertainty;
    let rates = Rates::new(backend, &data, &levels.scales, reference, uncertain)?;
    let mixture = || Mixture::new(backend, &levels.rising(data.genes), data.has_chromatin());
    let mixture = settings.basis.then(mixture).transpose()?;
    let starts = levels.first.view().insert_axis(Axis(0));
    let mut objective = Objective::new(backend, &data, network, rates, starts, mixture)?;

    let steps = settings.steps;
    let schedule = Schedule { job, training: &data.training, validation: &data.validation, seed };
    let read = if preparation.places_by_chromatin() { data.means.len() } else { C * data.genes };
    let mut first =
        FirstStage::new(backend, &mut objective, start::encoder(&data, read, latent, rng), &times)?;
    let mut histories = vec![History::default()];
    schedule.run(1, steps * 3 / 5, &mut first, &mut histories[0])?;
    let encoder = first.finish()?;
    let mut decoder = objective.decoder(backend, Ancestry::single_origin(latent))?;
    let mut rate_sd = objective.rates.posterior_sd()?;
    let likeliest = objective.mixture.as_ref().map(Mixture::likeliest).transpose()?;
    let named = |(basis, weight): (Basis, f64)| (basis.name, weight);
    let (bases, mut stage) = (likeliest.map(|all| all.into_iter().map(named).collect()), 1);

    if settings.second_stage {
        let posterior = encoder.posterior(standardised.view(), data.conditions.view());
        let mut second = SecondStage::new(
            job,
            &mut objective,
            &decoder,
            &posterior,
            &graph::symmetrised(&order.transitions.select_rows(rows).select_columns(rows)),
            reference,
            seed,
        )?;
        let mut history = History::default();
        for _ in 0..MOST_ROUNDS {
            if history.best() >= histories[0].best() {
                schedule.run(2, steps, &mut second, &mut history)?;
            }
        }
        histories.push(history);
        if histories[1].best() < histories[0].best() {
            (decoder, stage) = (second.finish(backend)?, 2);
            rate_sd = objective.rates.posterior_sd()?;
        }
    }
    Ok(Trained {
        encoder,
        decoder,
        rate_sd,
        bases,
        masks: data.masks.clone(),
        stage,
        loss: histories[stage - 1].best(),
        converged: histories[..stage].iter().all(History::converged),
        fell_back: stage < histories.len(),
        history: History::table(&histories),
    })
}
