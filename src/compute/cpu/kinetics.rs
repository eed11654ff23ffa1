//! The kinetics on the CPU. Genes do not interact, so each task takes a tile of them through all
//! rows: forward over the anchors, then backward over everything.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;
use ndarray::ArrayViewMut3;

use super::Cpu;
use super::solution::{Inputs, Solution, decay};
use super::tile::{LANES, Parts, Tile, ZEROS, store_row};
use crate::compute::Tensor;
use crate::compute::kinetics::{C, Fit, Kinetics, OFFSET, Observed, RATE, SCALE, System};
use crate::compute::math;
use crate::compute::math::{mul_add, sum_pairs};
use crate::data::Result;

/// Rows are prefetched this far ahead.
const AHEAD: usize = 2;

#[inline(always)]
fn add_scaled<const CHROMATIN: bool, const FUSED: bool>(weight: f32, from: &Parts, to: &mut Parts) {
    for part in 0..2 + usize::from(CHROMATIN) {
        for lane in 0..LANES {
            to[part][lane] = mul_add::<FUSED>(weight, from[part][lane], to[part][lane]);
        }
    }
}

#[inline(always)]
fn parents<'a>(system: &'a System, row: usize) -> impl Iterator<Item = (usize, f32)> + 'a {
    let entries = row * system.parents.columns()..(row + 1) * system.parents.columns();
    let pairs = system.parents.host()[entries.clone()].iter().zip(&system.shares.host()[entries]);
    pairs.map(|(&parent, &share)| (parent as usize, share)).filter(|pair| pair.1 != 0.0)
}

/// What one row of a tile starts from.
struct Row {
    start: Parts,
    /// The sigmoids of the logits.
    open: Parts,
    decays: Parts,
    gates: Parts,
    duration: f32,
}

impl Row {
    fn new(system: &System, tile: Tile) -> Self {
        let gates = tile.load(system.gates)[0];
        Self { start: ZEROS, open: ZEROS, decays: ZEROS, gates, duration: 0.0 }
    }

    /// The exponentials have loops of their own: within one long loop, the processor could not
    /// overlap their latencies.
    #[inline(always)]
    fn read<const CHROMATIN: bool, const FUSED: bool>(
        &mut self,
        system: &System,
        tile: Tile,
        at: usize,
        known: &[Parts],
        rates: &Parts,
    ) {
        tile.load_into(system.logits, at, &mut self.open);
        self.duration = system.durations.host()[at].max(0.0);
        for part in 0..2 + usize::from(CHROMATIN) {
            let mut sums = [0.0; LANES];
            for (parent, share) in parents(system, at) {
                for (sum, &value) in sums.iter_mut().zip(&known[parent][part]) {
                    *sum = mul_add::<FUSED>(share, value, *sum);
                }
            }
            self.start[part] = sums;
            for (decayed, rate) in self.decays[part].iter_mut().zip(&rates[part]) {
                *decayed = decay::<FUSED>(rate * self.duration);
            }
        }
        for open in self.open[..1 + usize::from(CHROMATIN)].as_flattened_mut() {
            *open = math::logistic::<FUSED>(*open);
        }
    }

    #[inline(always)]
    fn solve<const CHROMATIN: bool, const FUSED: bool>(
        &self,
        rates: &Parts,
        lane: usize,
    ) -> Solution<CHROMATIN> {
        let (Self { start, open, decays, gates, .. }, time) = (self, self.duration);
        let inputs = Inputs {
            start: [start[0][lane], start[1][lane], start[2][lane]],
            exponents: [rates[0][lane] * time, rates[1][lane] * time, rates[2][lane] * time],
            rho: gates[0][lane] * open[0][lane],
            kc: if CHROMATIN { gates[1][lane] * open[1][lane] } else { 1.0 },
        };
        Solution::new::<FUSED>(inputs, [decays[0][lane], decays[1][lane], decays[2][lane]])
    }
}

/// The starts, followed by the states that the first `rows` reach.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn solve<const CHROMATIN: bool>(system: &System, tile: Tile, rows: usize) -> Vec<Parts> {
    const FUSED: bool = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    let (mut known, parameters) = (tile.load(system.starts), tile.load(system.parameters));
    known.reserve(rows);
    let (mut row, mut end) = (Row::new(system, tile), ZEROS);
    for at in 0..rows {
        tile.prefetch_row(system.logits, at + AHEAD, 1 + usize::from(CHROMATIN));
        let rates = &parameters[3 * system.batches.host()[at] as usize + RATE];
        row.read::<CHROMATIN, FUSED>(system, tile, at, &known, rates);
        let [u, s, c] = &mut end;
        for lane in 0..LANES {
            [u[lane], s[lane], c[lane]] = row.solve::<CHROMATIN, FUSED>(rates, lane).end();
        }
        known.push(end);
    }
    known
}

/// What one row's end state is judged by: its target, or for an anchor the rows that start from it.
struct Feedback {
    target: Parts,
    weights: [f32; 3],
    upstream: Parts,
    responsibilities: Parts,
}

/// One row's gradients, and the loss so far.
struct RowFit {
    start: Parts,
    logits: Parts,
    duration: [f32; LANES],
    loss: Parts,
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn fit_row<const CHROMATIN: bool>(
    row: &Row,
    feedback: &Feedback,
    parameters: &[Parts; 3],
    precisions: &Parts,
    by_parameters: &mut [Parts; 3],
    out: &mut RowFit,
) {
    const FUSED: bool = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    for lane in 0..LANES {
        let solution = row.solve::<CHROMATIN, FUSED>(&parameters[RATE], lane);
        let (inputs, end, mut upstream) = (solution.inputs, solution.end(), [0.0; 3]);
        for part in 0..2 + usize::from(CHROMATIN) {
            let scale = parameters[SCALE][part][lane];
            let residual =
                scale * end[part] + parameters[OFFSET][part][lane] - feedback.target[part][lane];
            let weighted = feedback.weights[part] * precisions[part][lane] * residual;
            out.loss[0][lane] += 0.5 * weighted * residual;
            let by_prediction = feedback.responsibilities[0][lane] * weighted;
            by_parameters[SCALE][part][lane] += by_prediction * scale * end[part];
            by_parameters[OFFSET][part][lane] += by_prediction;
            upstream[part] = feedback.upstream[part][lane] + by_prediction * scale;
        }
        let (by, mut by_duration) = (solution.gradient(upstream), 0.0);
        for part in 0..2 + usize::from(CHROMATIN) {
            out.start[part][lane] = by.start[part];
            by_parameters[RATE][part][lane] += by.exponents[part] * inputs.exponents[part];
            by_duration += by.exponents[part] * parameters[RATE][part][lane];
        }
        out.duration[lane] = by_duration;
        out.logits[0][lane] = by.rho * inputs.rho * (1.0 - row.open[0][lane]);
        if CHROMATIN {
            out.logits[1][lane] = by.kc * inputs.kc * (1.0 - row.open[1][lane]);
        }
    }
}

/// A tile's share of a `Fit`, but for the logits.
struct TileFit {
    loss: Parts,
    durations: Vec<f32>,
    /// For the starts and, until the tile is done, the anchors.
    known: Vec<Parts>,
    parameters: Vec<Parts>,
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn fit_tile<const CHROMATIN: bool>(
    system: &System,
    observed: &Observed,
    tile: Tile,
    mut by_logits: ArrayViewMut3<f32>,
) -> TileFit {
    const FUSED: bool = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    let known = solve::<CHROMATIN>(system, tile, system.anchors);
    let (parameters, precisions) = (tile.load(system.parameters), tile.load(observed.precisions));
    let mut fit = TileFit {
        loss: ZEROS,
        durations: vec![0.0; system.rows()],
        known: vec![ZEROS; known.len()],
        parameters: vec![ZEROS; parameters.len()],
    };
    let responsibilities = tile.load(observed.responsibilities)[0];
    let mut feedback =
        Feedback { target: ZEROS, weights: [0.0; 3], upstream: ZEROS, responsibilities };
    let mut out = RowFit { start: ZEROS, logits: ZEROS, duration: [0.0; LANES], loss: ZEROS };
    let mut row = Row::new(system, tile);
    let switches = 1 + usize::from(CHROMATIN);
    for (at, by_logits) in by_logits.outer_iter_mut().enumerate().rev() {
        tile.prefetch_row(system.logits, at.wrapping_sub(AHEAD), switches);
        tile.prefetch_row(observed.targets, at.wrapping_sub(system.anchors + AHEAD), switches + 1);
        tile.prefetch(by_logits.as_ptr().wrapping_sub(AHEAD * system.logits.columns()), switches);
        let batch = system.batches.host()[at] as usize;
        row.read::<CHROMATIN, FUSED>(system, tile, at, &known, &parameters[3 * batch + RATE]);
        if let Some(cell) = at.checked_sub(system.anchors) {
            tile.load_into(observed.targets, cell, &mut feedback.target);
            feedback.weights = [observed.weights.host()[2 * cell]; 3];
            feedback.weights[C] = observed.weights.host()[2 * cell + 1];
        } else {
            (feedback.weights, feedback.upstream) =
                ([0.0; 3], fit.known[system.starts.rows() + at]);
        }
        let (own, by_own) =
            (&parameters.as_chunks().0[batch], &mut fit.parameters.as_chunks_mut().0[batch]);
        fit_row::<CHROMATIN>(&row, &feedback, own, &precisions[batch], by_own, &mut out);
        for (parent, share) in parents(system, at) {
            add_scaled::<CHROMATIN, FUSED>(share, &out.start, &mut fit.known[parent]);
        }
        store_row(&out.logits, by_logits);
        if system.durations.host()[at] >= 0.0 {
            fit.durations[at] = sum_pairs(&out.duration, &out.duration, |value, _| value);
        }
    }
    TileFit { loss: out.loss, known: fit.known[..system.starts.rows()].to_vec(), ..fit }
}

impl Kinetics for Cpu {
    fn kinetics_solve(&self, system: &System, states: &mut Tensor) -> Result<()> {
        states.resize(self, system.rows(), system.starts.columns())?;
        let work = if system.parts() == 3 { solve::<true> } else { solve::<false> };
        Tile::each(system.genes(), states, &|tile, mut states| {
            let ends = &work(system, tile, system.rows())[system.starts.rows()..];
            ends.iter().zip(states.outer_iter_mut()).for_each(|(end, row)| store_row(end, row));
        });
        Ok(())
    }

    fn kinetics_fit(&self, system: &System, observed: &Observed, fit: &mut Fit) -> Result<()> {
        fit.resize(self, system)?;
        fit.durations.host_mut().fill(0.0);
        let work = if system.parts() == 3 { fit_tile::<true> } else { fit_tile::<false> };
        let work = |tile, by_logits: ArrayViewMut3<f32>| work(system, observed, tile, by_logits);
        for (tile, own) in Tile::each(system.genes(), &mut fit.logits, &work) {
            tile.store(&[own.loss], &mut fit.loss);
            tile.store(&own.known, &mut fit.starts);
            tile.store(&own.parameters, &mut fit.parameters);
            let sums = fit.durations.host_mut().iter_mut();
            sums.zip(own.durations).for_each(|(sum, part)| *sum += part);
        }
        Ok(())
    }
}
