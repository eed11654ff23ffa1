//! From origins and cycles to each cell's time, and how well it is known.

use ndarray::ArrayView2;

use super::cycle::Cycle;
use super::island::Island;
use super::lineage::Lineage;
use super::paths::Paths;
use super::{Clock, Order, Source, TIME_SD, distance};
use crate::cells::Cells;
use crate::compute::Job;
use crate::data::{Csr, Result};
use crate::prep::groups::groups;
use crate::prep::{graph, stats};

/// The weight of a cell's rank beside its distance. Cells gather where time passes slowly.
const RANK_SHARE: f64 = 0.5;

/// What has been settled about each cell.
pub struct Movement {
    /// The same number for the directed cells of one island.
    island: Vec<Option<usize>>,
    islands: usize,
    confidence: Vec<f32>,
    /// The cells that a lineage's flow enters at.
    inflow: Vec<f64>,
    root_doubt: Vec<f32>,
    /// NaN unless the cell cycles.
    phase: Vec<f64>,
}

/// From `earlier` to `later`, the short way round if they are phases.
pub fn rise(earlier: f64, later: f64, cycles: bool) -> f64 {
    if cycles { (later - earlier + 0.5).rem_euclid(1.0) - 0.5 } else { later - earlier }
}

/// Each of `distances`, from 0, blended with its rank on the same scale.
fn blended(distances: &[f64]) -> Vec<f64> {
    let [least, most] = [0.0, 1.0].map(|share| stats::quantile(distances, share));
    let blend = |(distance, rank): (&f64, f64)| {
        let by_rank = (most - least) * (rank - 1.0) / distances.len() as f64;
        (1.0 - RANK_SHARE) * (distance - least) + RANK_SHARE * by_rank
    };
    distances.iter().zip(stats::ranks(distances)).map(blend).collect()
}

impl Movement {
    pub fn at_rest(cells: usize) -> Self {
        Self {
            island: vec![None; cells],
            islands: 0,
            confidence: vec![0.0; cells],
            inflow: vec![0.0; cells],
            root_doubt: vec![0.0; cells],
            phase: vec![f64::NAN; cells],
        }
    }

    /// Returns the cell at phase 0.
    pub fn add_cycle(&mut self, cycle: &Cycle, confidence: f32) -> usize {
        let phases = blended(&cycle.phase);
        for ((&cell, phase), amplitude) in cycle.cells.iter().zip(phases).zip(&cycle.amplitude) {
            (self.island[cell], self.phase[cell]) = (Some(self.islands), phase);
            self.confidence[cell] = confidence * (1.0 - (-2.0 * amplitude.powi(2)).exp()) as f32;
        }
        self.islands += 1;
        cycle.cells[stats::order(&cycle.phase)[0]]
    }

    /// The flow enters at the `given` cell, or else at every node that may be a root. Returns the
    /// share of the island's cells that each lineage directs.
    pub fn add_lineages(
        &mut self,
        island: &Island,
        paths: &Paths,
        lineages: &[Lineage],
        given: Option<usize>,
    ) -> Vec<f64> {
        let add = |lineage: &Lineage| {
            let mut directed = Vec::new();
            for (at, &node) in lineage.nodes.iter().enumerate() {
                if lineage.confidence[at] > 0.0 {
                    directed.push(node);
                    for &cell in &island.members[node] {
                        self.island[cell] = Some(self.islands);
                        self.confidence[cell] = self.confidence[cell].max(lineage.confidence[at]);
                        self.root_doubt[cell] = lineage.root_doubt[at];
                    }
                }
            }
            let fed: f64 = directed.iter().map(|&node| f64::from(island.mass[node])).sum();
            for (&root, &chance) in lineage.nodes.iter().zip(&lineage.root_chances) {
                let gap = |&node: &usize| paths.length[[root, node]];
                let nearest = directed.iter().copied().min_by(|a, b| gap(a).total_cmp(&gap(b)));
                let cells = nearest.map_or(&[][..], |node| &island.members[node]);
                let cells = if given.is_some() { given.as_slice() } else { cells };
                let each = fed * f64::from(chance) / cells.len() as f64;
                cells.iter().for_each(|&cell| self.inflow[cell] += each);
            }
            fed
        };
        let shares = lineages.iter().map(add).collect();
        self.islands += 1;
        shares
    }

    /// Times from 0 to 1, by the distance from the origins or by the phase; NaN for a cell that no
    /// flow reaches.
    fn times(&self, job: &Job, edges: &Csr, points: ArrayView2<f32>) -> Result<Vec<f64>> {
        let open = edges.map(|from, _, weight| weight * f32::from(self.phase[from].is_nan()));
        let components = groups(&graph::components(&open).1);
        let distances = distance::from_origins(job, &open, &components, points, &self.inflow)?;
        let mut times = vec![f64::NAN; distances.len()];
        for cells in components.iter().filter(|own| own.iter().any(|&at| self.inflow[at] > 0.0)) {
            let own = blended(&Vec::from_iter(cells.iter().map(|&cell| distances[cell])));
            cells.iter().zip(own).for_each(|(&cell, time)| times[cell] = time);
        }
        let longest = times.iter().copied().fold(1e-30, f64::max);
        let either =
            |(time, phase): (&f64, &f64)| if phase.is_nan() { time / longest } else { *phase };
        Ok(times.iter().zip(&self.phase).map(either).collect())
    }

    /// A cell could be as old as any of its neighbours, and the root is itself in doubt.
    fn time_sds(&self, edges: &Csr, times: &[f64]) -> Vec<f32> {
        let sd = |cell: usize| {
            let cycles = !self.phase[cell].is_nan();
            let rises = edges.entries(cell).map(|(to, _)| rise(times[cell], times[to], cycles));
            let local = stats::mean(&Vec::from_iter(rises.map(|rise| rise * rise))) as f32;
            let variance = local.max(0.0) + self.root_doubt[cell].powi(2) + TIME_SD.powi(2);
            if times[cell].is_nan() { f32::NAN } else { variance.sqrt() }
        };
        (0..times.len()).map(sd).collect()
    }

    /// `points` are smoothed over the graph.
    pub fn into_order(
        self,
        job: &Job,
        cells: &Cells,
        points: ArrayView2<f32>,
        source: Source,
        captured: Option<&[f64]>,
    ) -> Result<Order> {
        let together =
            |a: usize, b: usize| self.island[a].is_some() && self.island[a] == self.island[b];
        let edges = cells.graph.map(|from, to, _| f32::from(together(from, to)));
        let mut times = self.times(job, &edges, points)?;
        let clock = captured.map_or(Clock::PLAIN, |captured| {
            let mut islands = groups(&self.island);
            islands.iter_mut().for_each(|own| own.retain(|&cell| !times[cell].is_nan()));
            Clock::calibrate(&mut times, TIME_SD.into(), captured, &islands)
        });
        let forward = |from: usize, to: usize, _| match self.phase[from] {
            phase if phase.is_nan() => f32::from(times[from] < times[to]),
            phase => f32::from(rise(phase, self.phase[to], true) > 0.0),
        };
        let timed = |(own, time): (&f32, &f64)| if time.is_nan() { 0.0 } else { *own };
        let phase: Vec<f32> = self.phase.iter().map(|&phase| phase as f32).collect();
        Ok(Order {
            time_sd: self.time_sds(&edges, &times),
            clock,
            confidence: self.confidence.iter().zip(&times).map(timed).collect(),
            phase: phase.iter().any(|own| !own.is_nan()).then_some(phase),
            ..Order::of_transitions(source, edges.map(forward)).timed(&times)
        })
    }
}
