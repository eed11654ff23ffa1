//! Which cells move and which way, from the data and any hints, before any training.
//!
//! Departure: the paper starts cell time at random, so its direction changes with the seed and
//! every cell gets one. Here nothing depends on the seed, and a direction has to pass a test.

use ndarray::Array2;

use super::cycle::Cycle;
use super::evidence::Evidence;
use super::findings::{Basis, Finding, Origin};
use super::island::{Island, Joining, Outline};
use super::lineage::{Lineage, Search};
use super::paths::Paths;
use super::portraits::{Portraits, Signals};
use super::times::Movement;
use super::{Findings, Order};
use crate::cells::Cells;
use crate::compute::math::sigmoid;
use crate::compute::{Job, sparse};
use crate::data::Result;
use crate::prep::graph;

const STAGE: &str = "finding the direction";

/// What the caller knows of the direction.
pub struct Hints {
    pub root: Option<usize>,
    pub captured: Option<Vec<f64>>,
}

/// An island with all that the genes say of it.
struct Tested {
    island: Island,
    paths: Paths,
    portraits: Portraits,
    evidence: Evidence,
}

impl Tested {
    fn search(&self) -> Search<'_> {
        Search { island: &self.island, paths: &self.paths, evidence: &self.evidence }
    }

    fn best_flow(&self) -> f32 {
        self.evidence.rooted.iter().map(|support| support.z).fold(0.0, f32::max)
    }

    /// The node at which the hints say that the island begins.
    fn hinted_root(&self, hints: &Hints, threshold: f32) -> Option<(usize, Basis)> {
        let by_capture = || {
            let search = self.search();
            let found = search.likeliest_root(&search.all_nodes());
            let found = Some(found).filter(|_| self.best_flow() > threshold);
            Some((search.root_by_capture(hints.captured.as_ref()?, found)?, Basis::CaptureTimes))
        };
        let given = hints.root.and_then(|root| self.island.node_of(root));
        given.map(|node| (node, Basis::Root)).or_else(by_capture)
    }
}

struct Inference<'a> {
    job: &'a Job,
    hints: &'a Hints,
    signals: &'a Signals,
    outline: Outline<'a>,
    /// Smoothed over the graph.
    points: Array2<f32>,
    threshold: f32,
    movement: Movement,
    findings: Vec<Finding>,
}

impl Inference<'_> {
    /// The islands among these cells. The threshold rises to allow for them.
    fn test(&mut self, cells: &[usize], joining: Joining) -> Result<Vec<Tested>> {
        let (islands, mut tested) = (self.outline.islands(self.job, cells, joining)?, Vec::new());
        for island in islands {
            let paths = Paths::of(&island);
            let portraits = self.signals.portraits(self.job, &self.outline, &island)?;
            let evidence = Evidence::new(self.job, &island, &paths, &portraits)?;
            tested.push(Tested { island, paths, portraits, evidence });
        }
        let threshold = Evidence::threshold(tested.iter().map(|own| &own.evidence));
        self.threshold = self.threshold.max(threshold);
        Ok(tested)
    }

    /// Returns the cells that a cycle leaves out, which are still to be judged.
    fn direct(&mut self, tested: &Tested, hinted: Option<(usize, Basis)>) -> Result<Vec<usize>> {
        let Tested { island, portraits, evidence, .. } = tested;
        let ring = &evidence.best_loop;
        // Two routes of one lineage also close a loop, but its area is their difference.
        let cycles = ring.support.z > self.threshold
            && ring.area > evidence.largest_area()
            && hinted.is_none_or(|(_, basis)| basis == Basis::Root);
        let (points, root) = (self.points.view(), self.hints.root);
        if cycles && let Some(cycle) = Cycle::of(island, portraits, &ring.nodes, points, root)? {
            let first = self.movement.add_cycle(&cycle, sigmoid(ring.support.z));
            self.findings.push(Finding {
                cells: cycle.cells.len(),
                origins: vec![Origin { cell: first, share: 1.0 }],
                cycle: true,
                basis: Basis::of(ring.support),
                support: ring.support,
                dissent: None,
                candidates: Vec::new(),
            });
            return Ok(cycle.others);
        }
        let (search, passes) = (tested.search(), tested.best_flow() > self.threshold);
        let lineages = match hinted {
            Some((root, _)) => vec![search.lineage(search.all_nodes(), Some(root))],
            None if passes => search.lineages(),
            None => Vec::new(),
        };
        self.add_lineages(tested, &lineages, hinted);
        Ok(Vec::new())
    }

    fn add_lineages(
        &mut self,
        tested: &Tested,
        lineages: &[Lineage],
        hinted: Option<(usize, Basis)>,
    ) {
        let (Tested { island, paths, evidence, .. }, search) = (tested, tested.search());
        let central = |node: usize| self.outline.central_cell(island, node);
        let given = self.hints.root.filter(|_| hinted.is_some_and(|own| own.1 == Basis::Root));
        let fed = self.movement.add_lineages(island, paths, lineages, given);
        let origin = |(lineage, share): (&Lineage, f64)| Origin {
            cell: given.unwrap_or_else(|| central(lineage.root)),
            share,
        };
        let best = evidence.rooted.iter().max_by(|a, b| a.z.total_cmp(&b.z)).expect("a node");
        let support = hinted.map_or(*best, |(root, _)| evidence.rooted[root]);
        let contradicted =
            hinted.and_then(|(root, _)| search.contradiction(root, &search.all_nodes()));
        let candidate = |node: usize| (central(node), evidence.rooted[node].z);
        self.findings.push(Finding {
            cells: island.members.iter().map(Vec::len).sum(),
            origins: lineages.iter().zip(fed).map(origin).filter(|own| own.share > 0.0).collect(),
            cycle: false,
            basis: hinted.map_or(Basis::of(support), |(_, basis)| basis),
            support,
            dissent: contradicted.map(|(start, _)| central(start)),
            candidates: (0..island.nodes()).map(candidate).collect(),
        });
    }
}

pub fn find(job: &Job, cells: &Cells, signals: &Signals, hints: &Hints) -> Result<Order> {
    job.progress(STAGE, 0, 2)?;
    let mut inference = Inference {
        job,
        hints,
        signals,
        outline: Outline::new(cells),
        points: sparse::times_dense(&graph::smoothing(&cells.graph), cells.points.view()),
        threshold: 0.0,
        movement: Movement::at_rest(cells.count()),
        findings: Vec::new(),
    };
    let mut open: Vec<usize> = (0..cells.count()).collect();
    if hints.root.is_some() || hints.captured.is_some() {
        for tested in inference.test(&std::mem::take(&mut open), Joining::Reachable)? {
            open.extend(match tested.hinted_root(hints, inference.threshold) {
                None => tested.island.cells(),
                hinted => inference.direct(&tested, hinted)?,
            });
        }
    }
    while !open.is_empty() {
        open.sort_unstable();
        for tested in inference.test(&std::mem::take(&mut open), Joining::Continuous)? {
            open.extend(inference.direct(&tested, None)?);
        }
    }
    job.progress(STAGE, 1, 2)?;
    let Inference { points, threshold, movement, mut findings, .. } = inference;
    findings.sort_by_key(|own| (own.origins.is_empty(), std::cmp::Reverse(own.cells)));
    let source = findings[0].basis.source();
    let order =
        movement.into_order(job, cells, points.view(), source, hints.captured.as_deref())?;
    let findings = Findings::new(cells, &findings, threshold, &order);
    job.progress(STAGE, 2, 2).map(|()| Order { findings, ..order })
}
