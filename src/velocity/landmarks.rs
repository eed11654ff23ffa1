//! What the order knew of the training cells, kept at pooled points of the latent space, so that
//! the model can say of any cell whether it is directed and how well its time is known.

use std::f32::consts::TAU;

use ndarray::{Array2, ArrayView2, Axis};

use super::ancestry::places;
use super::{Model, Posterior};
use crate::cells::order::Clock;
use crate::cells::{FIXED_SEED, Order};
use crate::compute::Job;
use crate::data::Result;
use crate::prep::groups::{centres, groups};
use crate::prep::kmeans::{self, LEAST_POOL};
use crate::prep::{neighbours, stats};

const CELLS_A_LANDMARK: usize = 8;
/// For each of resting cells, lineages and cycles.
const MOST_LANDMARKS: usize = 300;
/// A cell draws on this many.
const NEAR: usize = 4;

/// For each of some cells or landmarks. One that is not directed has 0, NaN and NaN.
#[derive(Debug, Clone, Default)]
pub struct Certainty {
    pub directed: Vec<bool>,
    pub confidence: Vec<f32>,
    pub time_sd: Vec<f32>,
    /// NaN off a cycle.
    pub phase: Vec<f32>,
}

#[derive(Debug, Clone)]
pub(super) struct Landmarks {
    pub places: Array2<f32>,
    /// Times are the model's.
    pub certainty: Certainty,
}

/// The mean of some weighted phases, from 0 to 1.
fn mean_phase(phases: impl Iterator<Item = (f32, f32)>) -> f32 {
    let (sine, cosine) = phases.fold((0.0, 0.0), |(sine, cosine): (f32, f32), (phase, weight)| {
        (sine + weight * (TAU * phase).sin(), cosine + weight * (TAU * phase).cos())
    });
    (sine.atan2(cosine) / TAU).rem_euclid(1.0)
}

fn places_of(posterior: &Posterior, clock: Clock) -> Array2<f32> {
    places(posterior.z.view(), &Vec::from_iter(posterior.time.iter().map(|&at| clock.to_model(at))))
}

impl Certainty {
    fn push(&mut self, directed: bool, [confidence, time_sd, phase]: [f32; 3]) {
        self.directed.push(directed);
        self.confidence.push(confidence);
        self.time_sd.push(time_sd);
        self.phase.push(phase);
    }

    pub fn cycles(&self, at: usize) -> bool {
        !self.phase[at].is_nan()
    }
}

impl Landmarks {
    /// From these `rows` of the cells that the `order` and the `posterior` have.
    pub fn pool(job: &Job, order: &Order, posterior: &Posterior, rows: &[usize]) -> Result<Self> {
        let all = places_of(posterior, order.clock);
        let phase = |row: usize| order.phase.as_ref().map_or(f32::NAN, |phases| phases[row]);
        let (mut pools, mut certainty) = (Vec::new(), Certainty::default());
        for alike in groups(&Vec::from_iter(rows.iter().map(|&row| order.motion(row)))) {
            let own = Vec::from_iter(alike.into_iter().map(|at| rows[at]));
            if own.len() >= LEAST_POOL {
                let count = (own.len() / CELLS_A_LANDMARK).clamp(1, MOST_LANDMARKS);
                let found =
                    kmeans::clusters(job, all.select(Axis(0), &own).view(), count, FIXED_SEED)?;
                pools.extend(
                    found.iter().map(|pool| Vec::from_iter(pool.iter().map(|&at| own[at]))),
                );
            }
        }
        for pool in &pools {
            let mean = |value: &dyn Fn(usize) -> f32| {
                stats::mean(&Vec::from_iter(pool.iter().map(|&row| value(row)))) as f32
            };
            // The encoder's time strays from the order's, which adds to the order's own doubt.
            let variance = |row: usize| {
                let encoded = order.clock.to_model(posterior.time[row]);
                order.time_sd[row].powi(2) + (encoded - order.time[row]).powi(2)
            };
            let phase = mean_phase(pool.iter().map(|&row| (phase(row), 1.0)));
            let values = [mean(&|row| order.confidence[row]), mean(&variance).sqrt(), phase];
            certainty.push(order.directed[pool[0]], values);
        }
        Ok(Self { places: centres(all.view(), &pools), certainty })
    }

    /// The rows whose nearest landmark is on a cycle. Times are the model's.
    pub fn cycling(&self, z: ArrayView2<f32>, times: &[f32]) -> Vec<usize> {
        let own = places(z, times);
        let cycles = |&row: &usize| {
            let gaps =
                self.places.outer_iter().map(|at| neighbours::squared_distance(at, own.row(row)));
            gaps.enumerate()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .is_some_and(|(at, _)| self.certainty.cycles(at))
        };
        (0..times.len()).filter(cycles).collect()
    }

    pub fn fits(&self, latent: usize) -> bool {
        let (Certainty { directed, confidence, time_sd, phase }, count) =
            (&self.certainty, self.places.nrows());
        count > 0
            && self.places.ncols() == latent + 1
            && self.places.iter().all(|value| value.is_finite())
            && [directed.len(), confidence.len(), time_sd.len(), phase.len()] == [count; 4]
    }
}

impl Model {
    /// Whether any of its training cells was directed.
    pub fn has_direction(&self) -> bool {
        self.landmarks.as_ref().is_none_or(|own| own.certainty.directed.contains(&true))
    }

    /// A cell is of its nearest landmark's kind. Times are the user's.
    pub(super) fn certainty(&self, job: &Job, posterior: &Posterior) -> Result<Certainty> {
        let mut cells = Certainty::default();
        let Some(Landmarks { places, certainty: known }) = &self.landmarks else {
            posterior.time_sd.iter().for_each(|&sd| cells.push(true, [f32::NAN, sd, f32::NAN]));
            return Ok(cells);
        };
        let (own, count) = (places_of(posterior, self.clock), NEAR.min(places.nrows()));
        let near = neighbours::exact_query(job, places.view(), own.view(), count)?;
        let kind = |landmark: usize| (known.directed[landmark], known.cycles(landmark));
        for (cell, distances) in near.distances.outer_iter().enumerate() {
            let nearest = near.indices[[cell, 0]] as usize;
            let alike = near.of(cell).zip(distances).filter(|(at, _)| kind(*at) == kind(nearest));
            let weighted = alike.map(|(at, distance)| (at, (distance * distance + 1e-6).recip()));
            let total: f32 = weighted.clone().map(|(_, weight)| weight).sum();
            let mean = |values: &[f32]| {
                weighted.clone().map(|(at, weight)| weight * values[at]).sum::<f32>() / total
            };
            let phase = mean_phase(weighted.clone().map(|(at, weight)| (known.phase[at], weight)));
            let time_sd = mean(&known.time_sd) * self.clock.span as f32;
            cells.push(known.directed[nearest], [mean(&known.confidence).min(1.0), time_sd, phase]);
        }
        Ok(cells)
    }
}
