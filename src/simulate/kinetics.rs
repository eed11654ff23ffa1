//! One cell's history under the planted system.
//!
//! Time runs from 0 to 1. Each state is a share of its fully-on level:
//! dc/dt = α_c(kc − c), du/dt = β(ρc − u), ds/dt = γ(u − s).

use super::system::{Drive, Gene, Mechanism, Place, System};
use crate::data::random;

const STEP: f32 = 0.02;
/// Histories begin this long before time 0, so that the first cells have fluctuated too.
const LEAD_IN: f32 = 0.2;
/// A regulator's drive fluctuates in each cell with this memory.
const FLUCTUATION_TIME: f32 = 0.15;
/// Before its boost, a boosted gene is transcribed at this share of its later rate.
const UNBOOSTED: f32 = 0.25;
const BOOST_TIME: f32 = 0.65;

#[derive(Debug, Clone, Copy, Default)]
pub struct State {
    pub kc: f32,
    pub rho: f32,
    pub c: f32,
    pub u: f32,
    pub s: f32,
}

/// A sigmoid with the logistic's slope at 0, cheap enough for an atlas.
fn switch(logit: f32) -> f32 {
    0.5 + 0.5 * logit / (4.0 + logit * logit).sqrt()
}

impl System {
    /// Every gene's state when the cell was captured.
    pub fn history(&self, cell: usize) -> Vec<State> {
        self.history_without(cell, None)
    }

    /// The same cell with the same fluctuations, had one more gene never been transcribed.
    pub fn history_without(&self, cell: usize, lost: Option<usize>) -> Vec<State> {
        let (settings, place) = (&self.settings, self.place(cell));
        let rng = &mut random::stream(settings.seed, "simulated history", cell as u64);
        // Where there is no beginning, a whole unit of time forgets the starting state.
        let is_endless = settings.cycle || place.resting.is_some();
        let lead_in = if is_endless { 1.0 - place.time } else { LEAD_IN };
        let steps = ((place.time + lead_in) / STEP).ceil();
        let step = (place.time + lead_in) / steps;
        let memory = (-step / FLUCTUATION_TIME).exp();
        let mut noise: Vec<f32> = (0..settings.regulators).map(|_| random::normal(rng)).collect();
        let mut states = vec![State::default(); self.genes.len()];
        for index in 0..=steps as usize {
            let now = Place { time: index as f32 * step - lead_in, ..place };
            for value in &mut noise {
                *value = memory * *value + (1.0 - memory * memory).sqrt() * random::normal(rng);
            }
            for (at, gene) in self.genes.iter().enumerate() {
                let noise = noise.get(at).map_or(0.0, |noise| settings.fluctuation * noise);
                let (kc, rho) = gene.rates(now, noise, &states);
                let is_lost = [lost, settings.lost_regulator].contains(&Some(at));
                let rho = if is_lost { 0.0 } else { rho };
                let steady = State { kc, rho, c: kc, u: kc * rho, s: kc * rho };
                states[at] =
                    if index == 0 { steady } else { gene.advance(states[at], kc, rho, step) };
            }
        }
        if settings.is_treated(cell) {
            for (state, gene) in states.iter_mut().zip(&self.genes) {
                (state.u, state.s) = (gene.treatment * state.u, gene.treatment * state.s);
            }
        }
        states
    }
}

impl Gene {
    /// kc and ρ.
    fn rates(
        &self,
        Place { time, fate, resting }: Place,
        noise: f32,
        states: &[State],
    ) -> (f32, f32) {
        // `inside` is the time to the nearer end of a programme, negative outside it.
        let programmed = |inside: f32| {
            let logit = (40.0 * inside).clamp(-2.5, 2.0) + noise;
            (switch(logit + 1.0), switch(logit + 0.5))
        };
        match (&self.drive, resting) {
            (Drive::Regulated(edges), _) => {
                let logit = |unaffected: Mechanism| {
                    let edges = edges.iter().filter(|edge| edge.mechanism != unaffected);
                    let terms = edges.map(|edge| edge.weight * (states[edge.regulator].s - 0.3));
                    terms.reduce(|a, b| a + b).map_or(2.5, |sum| sum + 0.5)
                };
                (switch(logit(Mechanism::Transcription)), switch(logit(Mechanism::Chromatin)))
            }
            (_, Some(kind)) => programmed(if self.on_at_rest[kind] { 1.0 } else { -1.0 }),
            (Drive::Program { onset, end, fate: own }, None) => {
                let active = own.is_none_or(|own| own == fate);
                programmed(if active { (time - onset).min(end - time) } else { -1.0 })
            }
            (Drive::Periodic { onset, lasts }, None) => {
                let from_middle = (time - onset - 0.5 * lasts + 0.5).rem_euclid(1.0) - 0.5;
                programmed(0.5 * lasts - from_middle.abs())
            }
            (Drive::Boosted, None) => {
                let boost = UNBOOSTED + (1.0 - UNBOOSTED) * switch(60.0 * (time - BOOST_TIME));
                (0.9, boost * switch(40.0 * time))
            }
        }
    }

    /// One step of the trapezoid rule.
    fn advance(&self, from: State, kc: f32, rho: f32, step: f32) -> State {
        let relax = |value: f32, goals: f32, rate: f32| {
            let half = 0.5 * rate * step;
            (value * (1.0 - half) + half * goals) / (1.0 + half)
        };
        let c = relax(from.c, from.kc + kc, self.alpha_c);
        let u = relax(from.u, from.rho * from.c + rho * c, self.beta);
        State { kc, rho, c, u, s: relax(from.s, from.u + u, self.gamma) }
    }

    pub fn spliced(&self, state: &State) -> f32 {
        self.level * state.s
    }

    pub fn unspliced(&self, state: &State) -> f32 {
        self.level * self.gamma / self.beta * state.u
    }

    pub fn velocity(&self, state: &State) -> f32 {
        self.level * self.gamma * (state.u - state.s)
    }
}
