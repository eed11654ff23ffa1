//! The network on a velocity model.
//!
//! Unspliced RNA is made at the rate ρ · c, so a regulator can raise it by opening the chromatin c
//! or by raising the transcription ρ of what is open. Beside the network on unspliced RNA itself,
//! each factor is explained alone: as measured in each cell, and as the model's denoised rate.

use ndarray::{Array2, Axis, Zip};

use super::mechanism::{self, Evidence, Route};
use super::states::States;
use crate::cells::{Order, Transcripts, order};
use crate::compute::Job;
use crate::data::names::factorize;
use crate::data::{Dataset, Options, Result, Results};
use crate::network::{Channel, Study, positions};

/// The weight of a denoised rate against a measurement. It has no counting noise, but has also lost
/// each cell's own fluctuations, which tell a regulator from its fellow travellers.
const RATE_WEIGHT: f32 = 0.25;
/// The share of `local_contrast` in these fits: between neighbours, peak counts differ mostly by
/// noise, and denoised rates hardly at all.
const CONTRAST_SHARE: f32 = 0.4;
/// Added to u and c, as a share of their means, so that closed chromatin gives a ratio near 1 and
/// so says nothing of transcription.
const PSEUDOCOUNT: f32 = 0.2;

/// With `follow`, the model's transitions are the cell graph.
pub fn infer(
    job: &Job,
    input: &Dataset,
    states: &States,
    follow: bool,
    options: &Options,
) -> Result<(crate::network::Model, Results)> {
    let (dataset, cells) = (input, states.fit.cells());
    let order = match follow {
        true => states.fit.order(job)?,
        false => Order::find(job, dataset, cells, &order::Settings::for_network(options))?,
    };
    let mut study = Study::new(job, dataset, cells, &order, options)?;
    let entries =
        (study.cells.count() * study.genes.targets.len().max(states.model.genes.len())) as f64;
    job.require_memory(16.0 * entries, "the network on the velocity model")?;
    let mut model = study.fit(job)?;
    study.cells.contrast =
        study.cells.contrast.with_strength(CONTRAST_SHARE * study.cells.contrast.strength);
    let mut evidence = measured(job, &study, dataset, states, options)?;
    evidence.extend(denoised(job, &study, states)?);
    let routes = mechanism::by_route(&evidence, model.fits.len());
    mechanism::combine(&mut model, &routes);
    let results = study.results(job, &model)?;
    let edges = mechanism::label(results.table("edges")?, &model, &routes)?;
    Ok((model, results.with("edges", edges)))
}

/// Chromatin, and unspliced RNA for each unit of it, from the regulators' counts.
fn measured(
    job: &Job,
    study: &Study,
    dataset: &Dataset,
    states: &States,
    options: &Options,
) -> Result<Vec<Evidence>> {
    if !states.model.has_chromatin() {
        return Ok(Vec::new());
    }
    let (cells, targets) = (&study.cells.usable, positions(&study.genes.targets));
    let labels = options.text("batch").map(|name| dataset.cell_columns.texts(&name)).transpose()?;
    let batch = |codes: Vec<usize>| cells.iter().map(|&cell| codes[cell]).collect();
    let batches: Vec<usize> =
        labels.map_or(vec![0; cells.len()], |labels| batch(factorize(&labels).1));
    let fit = |stage, route, responses: Array2<f32>| {
        let responses = responses.mapv_into(f32::sqrt);
        let fits = study
            .fit_channel(job, Channel { stage, responses: responses.view(), denoised: None })?;
        Ok(Evidence { route, weight: 1.0, fits })
    };
    let open = relative(states.layer("Mc", cells, &targets)?);
    let counted = states.chromatin(dataset, cells, &targets, &open)?;
    let chromatin = fit("chromatin", Route::Chromatin, calibrated(counted, &open, &batches));
    let nascent = study.cells.rna.normalized(Transcripts::Nascent, &targets);
    let mut ratios = calibrated(nascent, &relative(states.layer("Mu", cells, &targets)?), &batches);
    let known = open.std_axis(Axis(0), 0.0).mapv(|spread| f32::from(spread > 1e-4));
    Zip::from(&mut ratios).and(&open).and_broadcast(&known).for_each(|u, c, known| {
        *u = known * (*u + PSEUDOCOUNT) / (c + PSEUDOCOUNT);
    });
    [chromatin, fit("transcription", Route::Transcription, ratios)].into_iter().collect()
}

/// The model's rates kc and ρ, from its denoised regulators.
fn denoised(job: &Job, study: &Study, states: &States) -> Result<Vec<Evidence>> {
    let (cells, targets) = (&study.cells.usable, positions(&study.genes.targets));
    let (genes, mut regulators) = (positions(&study.genes.regulators), study.regulators());
    let smooth = states.layer("shat", cells, &genes)?.mapv_into(|value| value.max(0.0).sqrt());
    for (at, _) in states.places(&genes).iter().enumerate().filter(|(_, place)| place.is_some()) {
        regulators.column_mut(at).assign(&smooth.column(at));
    }
    let rates = [
        ("rho", "transcription rates", Route::Transcription),
        ("kc", "opening rates", Route::Chromatin),
    ];
    let fit = |(layer, stage, route)| {
        let responses = states.layer(layer, cells, &targets)?;
        let channel =
            Channel { stage, responses: responses.view(), denoised: Some(regulators.clone()) };
        Ok(Evidence { route, weight: RATE_WEIGHT, fits: study.fit_channel(job, channel)? })
    };
    rates.into_iter().take(1 + usize::from(states.model.has_chromatin())).map(fit).collect()
}

/// Each column over its mean.
fn relative(mut values: Array2<f32>) -> Array2<f32> {
    values.mapv_inplace(|value| value.max(0.0));
    let means = values.sum_axis(Axis(0)) / values.nrows() as f32;
    values / means.mapv(|mean| mean.max(f32::MIN_POSITIVE))
}

/// Scales each gene in each batch to the mean of `smooth`, which is free of the batches' capture.
fn calibrated(mut raw: Array2<f32>, smooth: &Array2<f32>, batches: &[usize]) -> Array2<f32> {
    let shape = (batches.iter().max().map_or(0, |last| last + 1), raw.ncols());
    let [have, want] = [&raw, smooth].map(|values| {
        let mut sums = Array2::<f32>::zeros(shape);
        values
            .outer_iter()
            .zip(batches)
            .for_each(|(row, &batch)| sums.row_mut(batch).scaled_add(1.0, &row));
        sums
    });
    let factors = Zip::from(&want)
        .and(&have)
        .map_collect(|&want, &have| if have > 0.0 { want / have } else { 0.0 });
    raw.outer_iter_mut().zip(batches).for_each(|(mut row, &batch)| row *= &factors.row(batch));
    raw
}
