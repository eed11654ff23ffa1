//! Chooses the flow through one island: the simplest that the genes do not speak against.

use ndarray::{Array2, aview1};
use rayon::prelude::*;

use super::coarse::connected;
use super::evidence::{Flow, Island};
use crate::compute::Job;
use crate::data::{Error, Result};
use crate::prep::groups::spread_evenly;
use crate::prep::stats;

/// A tip of the graph is as good a root as the best if it loses at most this share of the score.
const TIP_LOSS: f64 = 0.15;
/// Any other root may lose this share for each share of the cells that it turns round. Turning
/// cells that carry average evidence loses twice their share.
const TURN_LOSS: f64 = 0.75;
/// A rival turns round at least this share of the cells.
const RIVAL_TURN: f64 = 0.5;
/// A further origin or a cycle must lead by this many standard errors, and add this share.
const CLEARLY_BETTER: (f64, f64) = (5.0, 0.35);
const MOST_ORIGINS: usize = 4;
/// Nodes that are tried as a further origin, and as the start of a cycle.
const TRIED: usize = 12;
const TRIED_SHARES: [f64; 5] = [0.2, 0.35, 0.5, 0.65, 0.8];
/// Capture times overrule the genes if another root follows them better by this correlation.
const CAPTURE_MARGIN: f64 = 0.15;

pub struct Search<'a> {
    job: &'a Job,
    island: &'a Island,
    potentials: Array2<f64>,
    /// With each node as the only root.
    pub simple: Vec<Flow>,
}

fn clearly_better(richer: &Flow, plain: &Flow) -> bool {
    richer.lead_over(plain).min(richer.significance()) > CLEARLY_BETTER.0
        && richer.score() - plain.score() > CLEARLY_BETTER.1 * plain.score().abs()
}

fn best(flows: &[Flow]) -> Option<&Flow> {
    stats::top(&flows.iter().map(Flow::score).collect::<Vec<_>>(), 1).first().map(|&at| &flows[at])
}

/// Rank correlation; 0 if either side is constant.
fn likeness(a: &[f64], b: &[f64]) -> f64 {
    Some(stats::spearman(a, b)).filter(|value| value.is_finite()).unwrap_or(0.0)
}

impl<'a> Search<'a> {
    pub fn new(job: &'a Job, island: &'a Island) -> Result<Self> {
        let potentials = island
            .potentials(&[])
            .ok_or_else(|| Error::Internal("an island is not connected".into()))?;
        let mut search = Self { job, island, potentials, simple: Vec::new() };
        search.simple = search.every_root(&[], &search.potentials)?;
        Ok(search)
    }

    fn every_root(&self, cuts: &[(usize, usize)], potentials: &Array2<f64>) -> Result<Vec<Flow>> {
        let flow =
            |root| self.job.check().map(|()| self.island.flow(vec![(root, 1.0)], cuts, potentials));
        (0..self.island.size()).into_par_iter().map(flow).collect()
    }

    /// Of the roots that are as good as the best, the most remote. A root further in would claim
    /// that the cells behind it run the other way, which the genes do not ask for. `flows` has one
    /// for each node.
    fn outermost(&self, flows: &[Flow]) -> Flow {
        let (top, island) = (best(flows).unwrap_or(&flows[0]), self.island);
        let remoteness: Vec<f64> =
            flows.iter().map(|flow| island.mass.dot(&aview1(&flow.potential))).collect();
        let if_as_good = |(root, flow): (usize, &Flow)| {
            let beside = |other: &usize| island.links[[root, *other]] > 0.0;
            let tip = (0..island.size())
                .filter(beside)
                .all(|other| remoteness[other] <= remoteness[root]);
            let allowed =
                (TURN_LOSS * island.turned(flow, top)).max(if tip { TIP_LOSS } else { 0.0 });
            if top.score() - flow.score() <= allowed * top.score().abs() {
                remoteness[root]
            } else {
                f64::NAN
            }
        };
        let chosen = stats::top(&flows.iter().enumerate().map(if_as_good).collect::<Vec<_>>(), 1);
        chosen.first().map_or(top, |&at| &flows[at]).clone()
    }

    /// What the genes alone say.
    pub fn unguided(&self) -> Result<Flow> {
        let plain = self.outermost(&self.simple);
        let nodes: Vec<usize> = stats::order(&plain.potential);
        let mut richer = vec![self.with_further_origins(plain.clone())?];
        if let Some(cycle) = best(&self.cycles(&spread_evenly(&nodes, TRIED))?)
            .filter(|flow| clearly_better(flow, &plain))
        {
            let potentials = self.island.potentials(&cycle.cuts);
            richer.extend(
                potentials
                    .map(|all| self.every_root(&cycle.cuts, &all))
                    .transpose()?
                    .map(|all| self.outermost(&all)),
            );
        }
        Ok(best(&richer).unwrap_or(&plain).clone())
    }

    pub fn rooted_at(&self, root: usize) -> Result<Flow> {
        let (plain, cycles) = (&self.simple[root], self.cycles(&[root])?);
        Ok(best(&cycles).filter(|cycle| clearly_better(cycle, plain)).unwrap_or(plain).clone())
    }

    /// The root that follows the nodes' capture times, if `unguided` does not.
    pub fn following(&self, captured: &[f64], unguided: &Flow) -> Option<Flow> {
        let fits: Vec<f64> =
            self.simple.iter().map(|flow| likeness(&flow.potential, captured)).collect();
        let root = stats::top(&fits, 1)[0];
        let needed = likeness(&unguided.potential, captured).max(0.0) + CAPTURE_MARGIN;
        (fits[root] > needed).then(|| self.simple[root].clone())
    }

    /// Nodes that are far from the sources and from each other.
    fn remote_nodes(&self, flow: &Flow) -> Vec<usize> {
        let apart = |a: usize, b: usize| self.potentials[[a, b]] + self.potentials[[b, a]];
        let mut chosen: Vec<usize> = flow.sources.iter().map(|source| source.0).collect();
        while chosen.len() < self.island.size().min(flow.sources.len() + TRIED) {
            let gap =
                |node| chosen.iter().map(|&other| apart(node, other)).fold(f64::INFINITY, f64::min);
            chosen.push(stats::top(&(0..self.island.size()).map(gap).collect::<Vec<_>>(), 1)[0]);
        }
        chosen.split_off(flow.sources.len())
    }

    fn with_further_origins(&self, mut flow: Flow) -> Result<Flow> {
        while flow.sources.len() < MOST_ORIGINS {
            let with = |(node, share): (usize, f64)| {
                let others = flow.sources.iter().map(|&(root, own)| (root, own * (1.0 - share)));
                let sources = others.chain([(node, share)]).collect();
                self.job.check().map(|()| self.island.flow(sources, &[], &self.potentials))
            };
            let nodes = self.remote_nodes(&flow).into_par_iter();
            let inflows = nodes.flat_map_iter(|node| TRIED_SHARES.map(|share| (node, share)));
            let tried: Vec<Flow> = inflows.map(with).collect::<Result<_>>()?;
            match best(&tried).filter(|richer| clearly_better(richer, &flow)) {
                Some(richer) => flow = richer.clone(),
                None => break,
            }
        }
        Ok(flow)
    }

    /// For each root, the flows that leave one side of it closed and still reach every node.
    fn cycles(&self, roots: &[usize]) -> Result<Vec<Flow>> {
        let (size, mut flows) = (self.island.size(), Vec::new());
        let linked = |a: usize, b: usize| self.island.links[[a, b]] > 0.0;
        for &root in roots {
            self.job.check()?;
            let (ball, rest): (Vec<usize>, Vec<usize>) =
                (0..size).partition(|&node| node == root || linked(root, node));
            let shell: Vec<usize> = rest
                .into_iter()
                .filter(|&node| ball.iter().any(|&inner| linked(inner, node)))
                .collect();
            let sides = connected(shell.len(), &|a, b| linked(shell[a], shell[b]));
            for side in sides.iter().filter(|_| sides.len() > 1) {
                let pairs = side.iter().flat_map(|&at| ball.iter().map(move |&inner| (inner, at)));
                let cuts: Vec<_> = pairs.map(|(inner, at)| (inner, shell[at])).collect();
                let potentials = self.island.potentials(&cuts);
                flows
                    .extend(potentials.map(|all| self.island.flow(vec![(root, 1.0)], &cuts, &all)));
            }
        }
        Ok(flows)
    }

    /// In standard errors, the flow's least lead over its reverse and over any rival root.
    pub fn support(&self, flow: &Flow) -> f64 {
        let rivals =
            self.simple.iter().filter(|other| self.island.turned(other, flow) >= RIVAL_TURN);
        rivals.map(|rival| flow.lead_over(rival)).fold(flow.significance(), f64::min)
    }
}
