//! The cells' walk between states, and how a change in velocity bends it.
//!
//! Fate probabilities sum to 1, so they cannot show cells that no longer mature. The walk therefore
//! has a deadline, which half of the unperturbed cells meet.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::states::{Course, States};
use crate::compute::Job;
use crate::data::{Csr, Result};
use crate::prep::transitions::SHARPNESS;
use crate::prep::{groups, stats};
use crate::velocity::Fit;
use crate::velocity::analysis::chain;
use crate::velocity::analysis::flow::Flow;

/// The walk starts from this share of each lineage, the earliest.
const EARLY_SHARE: f32 = 0.2;
/// The share of the unperturbed cells that meet the deadline.
const IN_TIME: f64 = 0.5;
/// The least and the greatest chance that a walk's time runs out at a step.
const HAZARDS: [f64; 2] = [1e-4, 0.9];

pub struct Walk {
    /// The dataset's positions of the genes whose velocities move the cells.
    pub genes: Vec<usize>,
    /// States × those genes: spliced RNA, in SDs over the cells. Velocities are in the same units.
    pub levels: Array2<f32>,
    /// That of the median moving state.
    speed: f32,
    /// Between states; one that rests or has arrived has no row.
    steps: Csr,
    /// The distance that each of them covers.
    lengths: Vec<f32>,
    start: Array1<f64>,
    /// The chance that there is time for another step.
    survival: f32,
    courses: Vec<Course>,
    fates: usize,
}

/// Each state's share of the early cells.
fn start(fit: &Fit, flow: &Flow, homes: &[usize], states: usize) -> Array1<f64> {
    let time = Vec::from_iter(fit.known_time().into_iter().map(|time| -f64::from(time)));
    let (ascending, mut start) = (stats::top(&time, usize::MAX), Array1::zeros(states));
    for lineage in flow.fates.columns() {
        let mut wanted = EARLY_SHARE * lineage.sum();
        for &row in &ascending {
            let taken = lineage[row].min(wanted);
            start[homes[row]] += f64::from(taken);
            wanted -= taken;
        }
    }
    start
}

impl Walk {
    pub fn new(job: &Job, fit: &Fit, flow: &Flow, states: &States) -> Result<Self> {
        let (spliced, homes) = (fit.spliced(job)?, groups::homes(&states.members));
        let units =
            spliced.std_axis(Axis(0), 0.0).mapv(|sd| if sd > 0.0 { sd.recip() } else { 0.0 });
        let levels = groups::centres(spliced.view(), &states.members) * &units;
        let (genes, velocities) = fit.mean_velocities(job, &states.members)?;
        let speeds = (&velocities.t() * &units).pow2().sum_axis(Axis(1)).sqrt();
        let is = |state: usize, course| states.courses[state] == course;
        let moving = speeds.indexed_iter().filter(|own| is(own.0, Course::Moving));
        let speed = stats::median(&Vec::from_iter(moving.map(|own| *own.1))) as f32;
        let mut flux = Array2::zeros((states.count(), states.count()));
        for (from, to, probability) in chain::diffused(&flow.transitions).triplets() {
            if is(homes[from], Course::Moving) && !is(homes[to], Course::Resting) {
                flux[[homes[from], homes[to]]] += probability;
            }
        }
        let steps = Csr::from_dense(flux.view()).normalize_rows();
        let length = |(from, to, _)| (&levels.row(to) - &levels.row(from)).pow2().sum().sqrt();
        let mut walk = Self {
            genes,
            lengths: steps.triplets().map(length).collect(),
            levels,
            speed: speed.max(1e-6),
            steps,
            start: start(fit, flow, &homes, states.count()),
            survival: 1.0,
            courses: states.courses.clone(),
            fates: flow.terminals.len(),
        };
        walk.set_deadline(job)?;
        Ok(walk)
    }

    /// It also scales the start, so that the unperturbed arrivals sum to 1.
    fn set_deadline(&mut self, job: &Job) -> Result<()> {
        let mut arriving = |hazard: f64| {
            self.survival = 1.0 - hazard as f32;
            self.arrivals(job, &self.steps).map(|shares| shares.sum())
        };
        let [mut low, mut high] = HAZARDS;
        let (goal, mut arrived) = (IN_TIME * arriving(low)?, 0.0);
        for _ in 0..12 {
            let hazard = (low * high).sqrt();
            arrived = arriving(hazard)?;
            if arrived > goal { low = hazard } else { high = hazard }
        }
        self.start /= arrived.max(f64::MIN_POSITIVE);
        Ok(())
    }

    pub fn steps(&self) -> &Csr {
        &self.steps
    }

    /// Of a value for each state.
    pub fn mean_of_moving(&self, values: ArrayView1<f32>) -> f32 {
        let moving = values.iter().zip(&self.courses).filter(|own| *own.1 == Course::Moving);
        stats::mean(&Vec::from_iter(moving.map(|own| *own.0))) as f32
    }

    fn in_time(&self, steps: &Csr) -> Csr {
        steps.map(|_, _, probability| self.survival * probability)
    }

    /// How often the walk is in each state.
    fn visits(&self, job: &Job, steps: &Csr) -> Result<Array1<f64>> {
        chain::solve(job, &self.in_time(steps).transpose(), self.start.clone())
    }

    fn ends(&self, fate: usize) -> Array1<f64> {
        self.courses.iter().map(|&course| f64::from(course == Course::Arrived(fate))).collect()
    }

    /// The share of the early cells that reach each fate in time.
    pub fn arrivals(&self, job: &Job, steps: &Csr) -> Result<Array1<f64>> {
        let visits = self.visits(job, steps)?;
        Ok((0..self.fates).map(|fate| visits.dot(&self.ends(fate)).max(0.0)).collect())
    }

    /// From states × genes of a change in velocity to the change in a unit vector, so that a small
    /// one turns cells little and a great one no more than a cosine can.
    pub fn turn(&self, change: Array2<f32>) -> Array2<f32> {
        let sizes = change.pow2().sum_axis(Axis(1)).mapv(|sum| sum.sqrt().hypot(self.speed));
        change / sizes.insert_axis(Axis(1))
    }

    /// Each step becomes likelier by its cosine with the `turn`, as it does by that with a velocity.
    pub fn bent(&self, turn: ArrayView2<f32>) -> Csr {
        let mut lengths = self.lengths.iter();
        let row = |from: usize| {
            let along = |state: usize| self.levels.row(state).dot(&turn.row(from));
            let here = along(from);
            let weighed = |((to, probability), length): ((usize, f32), &f32)| {
                let cosine = (along(to) - here) / length.max(1e-6);
                (to as u32, probability * (SHARPNESS * cosine.clamp(-1.0, 1.0)).exp())
            };
            Vec::from_iter(self.steps.entries(from).zip(&mut lengths).map(weighed))
        };
        Csr::from_rows(self.steps.ncols(), (0..self.steps.nrows()).map(row)).normalize_rows()
    }

    /// For each fate, states × genes: the derivative of its arrivals by the turn.
    pub fn sensitivities(&self, job: &Job) -> Result<Vec<Array2<f32>>> {
        let (visits, in_time) = (self.visits(job, &self.steps)?, self.in_time(&self.steps));
        let of_fate = |fate: usize| {
            let chances = chain::solve(job, &in_time, self.ends(fate))?;
            let mut slopes = Array2::zeros(self.levels.dim());
            for ((from, to, probability), length) in self.steps.triplets().zip(&self.lengths) {
                let gain = visits[from] * (f64::from(self.survival) * chances[to] - chances[from]);
                let weight = gain as f32 * probability * SHARPNESS / length.max(1e-6);
                let step = &self.levels.row(to) - &self.levels.row(from);
                slopes.row_mut(from).scaled_add(weight, &step);
            }
            Ok(slopes)
        };
        (0..self.fates).map(of_fate).collect()
    }
}
