//! The kinetics, one gene and one row at a time.

use super::Reference;
use crate::compute::Tensor;
use crate::compute::kinetics::{C, Fit, Kinetics, OFFSET, Observed, RATE, SCALE, System};
use crate::data::Result;

/// e⁻ˣ, E, F and so on, for ascending `nodes`. The derivative by a node is minus the value with
/// that node repeated.
fn sorted_decay(nodes: &[f64]) -> f64 {
    let (first, last) = (nodes[0], nodes.len() - 1);
    if last == 0 {
        return (-first).exp();
    }
    let span = nodes[last] - first;
    if span > 0.1 {
        return (sorted_decay(&nodes[..last]) - sorted_decay(&nodes[1..])) / span;
    }
    // The complete symmetric polynomials of the gaps, over factorials.
    let mut sums = [0.0; 12];
    sums[0] = 1.0;
    for node in nodes {
        (1..sums.len()).for_each(|degree| sums[degree] += (first - node) * sums[degree - 1]);
    }
    let factorial = |n: usize| (1..=n).map(|k| k as f64).product::<f64>();
    (-first).exp() * sums.iter().zip(last..).map(|(sum, n)| sum / factorial(n)).sum::<f64>()
}

fn decay<const N: usize>(mut nodes: [f64; N]) -> f64 {
    nodes.sort_by(f64::total_cmp);
    sorted_decay(&nodes)
}

/// One gene over one stretch of time. Arrays are in the order u, s, c.
#[derive(Debug, Clone, Copy, Default)]
pub struct Step {
    pub start: [f64; 3],
    pub rates: [f64; 3],
    pub rho: f64,
    pub kc: f64,
    pub duration: f64,
}

impl Step {
    pub fn end(&self) -> [f64; 3] {
        let Self { start: [u0, s0, c0], rho, kc, .. } = *self;
        let [q, r, p] = self.rates.map(|rate| rate * self.duration);
        let (m, h) = (rho * kc, rho * (c0 - kc));
        [
            m + (u0 - m) * decay([q]) + h * q * decay([p, q]),
            m + (s0 - m) * decay([r]) + (u0 - m) * r * decay([q, r]) + h * q * r * decay([p, q, r]),
            kc + (c0 - kc) * decay([p]),
        ]
    }

    /// The gradient for each field, given that for the end state.
    pub fn gradient(&self, [gu, gs, gc]: [f64; 3]) -> Self {
        let Self { start: [u0, s0, c0], rates, rho, kc, duration } = *self;
        let [q, r, p] = rates.map(|rate| rate * duration);
        let (a, b, d) = (u0 - rho * kc, s0 - rho * kc, c0 - kc);
        let (h, epq, eqr, f) = (rho * d, decay([p, q]), decay([q, r]), decay([p, q, r]));
        let by_q = gu * (h * (epq - q * decay([p, q, q])) - a * decay([q]))
            + gs * r * (h * (f - q * decay([p, q, q, r])) - a * decay([q, q, r]));
        let by_r = gs * (a * (eqr - r * decay([q, r, r])) - b * decay([r]))
            + gs * h * q * (f - r * decay([p, q, r, r]));
        let by_p =
            -gc * d * decay([p]) - h * q * (gu * decay([p, p, q]) + gs * r * decay([p, p, q, r]));
        let (by_u0, by_s0) = (gu * decay([q]) + gs * r * eqr, gs * decay([r]));
        let (by_m, by_h) = (gu + gs - by_u0 - by_s0, q * (gu * epq + gs * r * f));
        let by_c0 = gc * decay([p]) + rho * by_h;
        Self {
            start: [by_u0, by_s0, by_c0],
            rates: [by_q, by_r, by_p].map(|gradient| gradient * duration),
            rho: kc * by_m + d * by_h,
            kc: gc - by_c0 + rho * by_m,
            duration: by_q * rates[0] + by_r * rates[1] + by_p * rates[2],
        }
    }
}

/// One gene of a system.
struct Gene<'a> {
    system: &'a System<'a>,
    gene: usize,
}

impl Gene<'_> {
    fn column(&self, part: usize) -> usize {
        part * self.system.genes() + self.gene
    }

    /// A part that the system lacks reads as 1.
    fn read(&self, tensor: &Tensor, row: usize, part: usize) -> f64 {
        tensor.view().get([row, self.column(part)]).map_or(1.0, |&value| value.into())
    }

    fn parameter_row(&self, row: usize, kind: usize) -> usize {
        3 * self.system.batches.host()[row] as usize + kind
    }

    fn parameter(&self, row: usize, kind: usize, part: usize) -> f64 {
        self.read(self.system.parameters, self.parameter_row(row, kind), part)
    }

    /// ρ (0) or kc (1), and its derivative by the logit.
    fn switch(&self, row: usize, which: usize) -> (f64, f64) {
        if which + 1 == self.system.parts() {
            return (1.0, 0.0);
        }
        let open = 1.0 / (1.0 + (-self.read(self.system.logits, row, which)).exp());
        let value = self.read(self.system.gates, 0, which) * open;
        (value, value * (1.0 - open))
    }

    fn parents(&self, row: usize) -> Vec<(usize, f64)> {
        let (parents, shares) = (self.system.parents.view(), self.system.shares.view());
        let pairs = parents.row(row).into_iter().zip(shares.row(row));
        pairs.map(|(&parent, &share)| (parent as usize, share.into())).collect()
    }

    fn steps(&self) -> Vec<Step> {
        let system = self.system;
        let given = |row| [0, 1, 2].map(|part| self.read(system.starts, row, part));
        let mut known: Vec<[f64; 3]> = (0..system.starts.rows()).map(given).collect();
        let step = |row| {
            let parents = self.parents(row);
            let mixed = |part: usize| parents.iter().map(|&(at, w)| w * known[at][part]).sum();
            let step = Step {
                start: [0, 1, 2].map(|part| if part < system.parts() { mixed(part) } else { 1.0 }),
                rates: [0, 1, 2].map(|part| self.parameter(row, RATE, part)),
                rho: self.switch(row, 0).0,
                kc: self.switch(row, 1).0,
                duration: system.durations.host()[row].max(0.0).into(),
            };
            known.push(step.end());
            step
        };
        (0..system.rows()).map(step).collect()
    }

    fn fit(&self, observed: &Observed, fit: &mut Fit) {
        let (system, given) = (self.system, self.system.starts.rows());
        let add = |tensor: &mut Tensor, row: usize, part: usize, value: f64| {
            tensor.view_mut()[[row, self.column(part)]] += value as f32;
        };
        let responsibility = self.read(observed.responsibilities, 0, 0);
        let mut upstream = vec![[0.0; 3]; given + system.rows()];
        for (row, step) in self.steps().iter().enumerate().rev() {
            let (end, batch) = (step.end(), system.batches.host()[row] as usize);
            for part in (0..system.parts()).filter(|_| row >= system.anchors) {
                let (cell, scale) = (row - system.anchors, self.parameter(row, SCALE, part));
                let residual = scale * end[part] + self.parameter(row, OFFSET, part)
                    - self.read(observed.targets, cell, part);
                let weight = f64::from(observed.weights.view()[[cell, usize::from(part == C)]])
                    * self.read(observed.precisions, batch, part);
                add(&mut fit.loss, 0, 0, 0.5 * weight * residual * residual);
                let by_prediction = responsibility * weight * residual;
                upstream[given + row][part] = by_prediction * scale;
                add(
                    &mut fit.parameters,
                    3 * batch + SCALE,
                    part,
                    by_prediction * scale * end[part],
                );
                add(&mut fit.parameters, 3 * batch + OFFSET, part, by_prediction);
            }
            let by = step.gradient(upstream[given + row]);
            for (part, rate) in (0..system.parts()).zip(step.rates) {
                add(&mut fit.parameters, 3 * batch + RATE, part, by.rates[part] * rate);
                for (parent, share) in self.parents(row) {
                    upstream[parent][part] += share * by.start[part];
                }
            }
            for (which, gradient) in (0..system.parts() - 1).zip([by.rho, by.kc]) {
                add(&mut fit.logits, row, which, gradient * self.switch(row, which).1);
            }
            if system.durations.host()[row] >= 0.0 {
                fit.durations.host_mut()[row] += by.duration as f32;
            }
        }
        for (row, gradient) in upstream[..given].iter().enumerate() {
            (0..system.parts()).for_each(|part| add(&mut fit.starts, row, part, gradient[part]));
        }
    }
}

impl Kinetics for Reference {
    fn kinetics_solve(&self, system: &System, states: &mut Tensor) -> Result<()> {
        states.resize(self, system.rows(), system.starts.columns())?;
        for gene in (0..system.genes()).map(|gene| Gene { system, gene }) {
            for (row, step) in gene.steps().iter().enumerate() {
                for (part, value) in (0..system.parts()).zip(step.end()) {
                    states.view_mut()[[row, gene.column(part)]] = value as f32;
                }
            }
        }
        Ok(())
    }

    fn kinetics_fit(&self, system: &System, observed: &Observed, fit: &mut Fit) -> Result<()> {
        fit.resize(self, system)?;
        fit.tensors().into_iter().for_each(|tensor| tensor.host_mut().fill(0.0));
        (0..system.genes()).for_each(|gene| Gene { system, gene }.fit(observed, fit));
        Ok(())
    }
}
