//! Runs a stage for a fixed number of steps, whatever the number of cells.

use crate::compute::{Backend, Job};
use crate::data::{Result, Table, random};
use crate::ensure;
use crate::nn::Pass;

const MINI_BATCH: usize = 256;
const CHECKS: usize = 10;
/// The share of the steps over which the learning rates rise.
const WARM_UP: f32 = 0.05;
/// A stage has converged if its last third of the checks gained less than this share of the loss.
const SETTLED: f64 = 0.05;

pub trait Stage {
    /// Finds the mean loss of these cells. In training, `learn` follows.
    fn run(&mut self, backend: &dyn Backend, rows: &[usize], pass: &mut Pass) -> Result<()>;

    /// The sum of the losses found since it was last called. It waits for the backend.
    fn take_loss(&mut self, backend: &dyn Backend) -> Result<f64>;

    /// `pace` is the share of the peak learning rates, and `progress` that of the steps.
    fn learn(&mut self, backend: &dyn Backend, pace: f32, progress: f32) -> Result<()>;

    /// Remembers the present values or, if `back`, returns to those remembered.
    fn checkpoint(&mut self, backend: &dyn Backend, back: bool) -> Result<()>;
}

struct Check {
    stage: usize,
    step: usize,
    training: f64,
    validation: f64,
}

/// The checks of one stage, from before its first step.
#[derive(Default)]
pub struct History(Vec<Check>);

impl History {
    pub fn best(&self) -> f64 {
        self.0.iter().map(|check| check.validation).fold(f64::INFINITY, f64::min)
    }

    pub fn converged(&self) -> bool {
        self.0[2 * self.0.len() / 3].validation - self.best() <= SETTLED * self.best()
    }

    pub fn table(stages: &[Self]) -> Table {
        let checks = || stages.iter().flat_map(|stage| &stage.0);
        Table::new()
            .with("stage", checks().map(|check| check.stage).collect::<Vec<_>>())
            .with("step", checks().map(|check| check.step).collect::<Vec<_>>())
            .with("training_loss", checks().map(|check| check.training).collect::<Vec<_>>())
            .with("validation_loss", checks().map(|check| check.validation).collect::<Vec<_>>())
    }
}

pub struct Schedule<'a> {
    pub job: &'a Job,
    pub training: &'a [usize],
    pub validation: &'a [usize],
    pub seed: u64,
}

impl Schedule<'_> {
    /// Leaves the stage at its best check. `number` is 1 or 2.
    pub fn run(&self, number: usize, steps: usize, stage: &mut dyn Stage) -> Result<History> {
        let (backend, name) = (self.job.backend(), format!("velocity stage {number}"));
        let (size, mut queue) = (MINI_BATCH.min(self.training.len()), Vec::new());
        let (mut history, mut unchecked) = (History::default(), 0.0);
        for step in 0..=steps {
            self.job.progress(&name, step, steps)?;
            if step % steps.div_ceil(CHECKS) == 0 || step == steps {
                let training = stage.take_loss(backend)? / std::mem::take(&mut unchecked);
                stage.run(backend, self.validation, &mut Pass::Evaluate)?;
                let validation = stage.take_loss(backend)?;
                ensure!(
                    validation.is_finite(),
                    Internal,
                    "the loss of {name} is {validation} at step {step}"
                );
                if validation < history.best() {
                    stage.checkpoint(backend, false)?;
                }
                history.0.push(Check { stage: number, step, training, validation });
            }
            if step == steps {
                break;
            }
            let mut rng = random::stream(self.seed, &name, step as u64);
            if queue.len() < size {
                queue = random::permutation(&mut rng, self.training.len());
            }
            let rows: Vec<usize> =
                queue.drain(queue.len() - size..).map(|at| self.training[at]).collect();
            stage.run(backend, &rows, &mut Pass::Train(rng))?;
            unchecked += 1.0;
            let progress = (step + 1) as f32 / steps as f32;
            let pace =
                (progress / WARM_UP).min(0.5 + 0.5 * (std::f32::consts::PI * progress).cos());
            stage.learn(backend, pace, progress)?;
        }
        stage.checkpoint(backend, true).map(|()| history)
    }
}
