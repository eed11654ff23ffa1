//! Which way time runs, from the data alone and before any training.
//!
//! Departure: the paper starts cell time at random, so its direction changes with the seed. Here
//! nothing depends on the seed.

mod clock;
pub(super) mod coarse;
mod distance;
mod evidence;
mod search;

use std::collections::BTreeSet;

pub use clock::Clock;
use coarse::Coarse;
use evidence::{Flow, Island};
use ndarray::{Array2, Axis};
use search::Search;

use super::Prepared;
use super::sample::Sample;
use crate::compute::Job;
use crate::compute::kinetics::{S, U};
use crate::data::{Csr, Result, Table};
use crate::prep::stats;

/// The SD of the prior on a cell's time, which runs from 0 to 1.
pub const TIME_SD: f32 = 0.03;
/// Support, in standard errors, from which a direction is called weak, and strong.
const VERDICTS: (f64, f64) = (3.0, 6.0);

/// The sample's cells in order of time.
pub struct Direction {
    pub times: Vec<f32>,
    pub clock: Clock,
    /// The sample's graph, without the edges between islands or across the seam of a cycle.
    pub graph: Csr,
    pub findings: Vec<Finding>,
    /// Every node's score as a root.
    pub candidates: Table,
}

/// How one island is directed. Cells are rows of the sample.
pub struct Finding {
    pub cells: usize,
    /// Each with its share of the inflow.
    pub origins: Vec<(usize, f64)>,
    pub cycle: bool,
    /// "data", "root" or "capture_time".
    pub source: &'static str,
    pub score: f64,
    pub support: f64,
    /// The share of the testifying genes that agree with the flow.
    pub agreement: f64,
    /// Where the genes alone would start, if they speak against the root or the capture times.
    pub dissent: Option<usize>,
}

impl Finding {
    pub fn verdict(&self) -> &'static str {
        match self.support {
            support if support >= VERDICTS.1 => "strong",
            support if support >= VERDICTS.0 => "weak",
            _ => "none",
        }
    }
}

/// Nodes × genes, as shares of each node's RNA, so that technical depth has no say.
fn node_means(prepared: &Prepared, sample: &Sample, coarse: &Coarse) -> [Array2<f32>; 2] {
    let row = |cells: &Vec<usize>| {
        cells.iter().map(|&cell| (sample.rows[cell] as u32, 1.0)).collect::<Vec<_>>()
    };
    let groups = Csr::from_rows(prepared.cells.len(), coarse.members.iter().map(row));
    let unsized_groups = groups.map(|_, cell, _| prepared.sizes[cell].recip());
    let shrink =
        |node| unsized_groups.row(node).1.iter().sum::<f32>() / groups.row(node).1.len() as f32;
    let shrink: ndarray::Array1<f32> = (0..groups.nrows()).map(shrink).collect();
    [U, S].map(|part| prepared.layers[part].pool(&groups) * shrink.view().insert_axis(Axis(1)))
}

/// One island's nodes within the whole.
struct Part<'a> {
    sample: &'a Sample,
    coarse: &'a Coarse,
    nodes: &'a [usize],
}

impl Part<'_> {
    fn members(&self, node: usize) -> &[usize] {
        &self.coarse.members[self.nodes[node]]
    }

    fn central_cell(&self, node: usize) -> usize {
        let centre = self.coarse.centres.row(self.nodes[node]);
        let gap = |&cell: &usize| {
            f64::from(crate::prep::neighbours::squared_distance(
                self.sample.points.row(cell),
                centre,
            ))
        };
        self.members(node)[stats::order(&self.members(node).iter().map(gap).collect::<Vec<_>>())[0]]
    }

    /// The given root, if it lies here, and its node.
    fn root(&self) -> Option<(usize, usize)> {
        let root = self.sample.root?;
        Some((root, self.nodes.iter().position(|&node| node == self.coarse.home[root])?))
    }

    fn guided(&self, search: &Search, unguided: &Flow) -> Result<Option<(Flow, &'static str)>> {
        if let Some((_, node)) = self.root() {
            return Ok(Some((search.rooted_at(node)?, "root")));
        }
        let Some(captured) = &self.sample.captured else { return Ok(None) };
        let mean = |node| {
            stats::mean(&self.members(node).iter().map(|&cell| captured[cell]).collect::<Vec<_>>())
        };
        let means: Vec<f64> = (0..self.nodes.len()).map(mean).collect();
        Ok(search.following(&means, unguided).map(|flow| (flow, "capture_time")))
    }

    fn direct(&self, search: &Search) -> Result<(Flow, Finding)> {
        let unguided = search.unguided()?;
        let (flow, source) = self.guided(search, &unguided)?.unwrap_or((unguided.clone(), "data"));
        let opposed =
            unguided.lead_over(&flow) > VERDICTS.0 && flow.score() < unguided.score() / 2.0;
        let origin = |&(node, share): &(usize, f64)| {
            (self.root().map_or_else(|| self.central_cell(node), |root| root.0), share)
        };
        let agreeing = flow.scores.iter().filter(|&&score| score > 0.0).count();
        let finding = Finding {
            cells: (0..self.nodes.len()).map(|node| self.members(node).len()).sum(),
            origins: flow.sources.iter().map(origin).collect(),
            cycle: !flow.cuts.is_empty(),
            source,
            score: flow.score(),
            support: search.support(&flow),
            agreement: agreeing as f64 / flow.scores.len() as f64,
            dissent: opposed.then(|| self.central_cell(unguided.sources[0].0)),
        };
        Ok((flow, finding))
    }
}

/// `names` are those of the sample's cells.
pub fn find(job: &Job, prepared: &Prepared, sample: &Sample, names: &[&str]) -> Result<Direction> {
    let coarse = Coarse::build(job, sample.points.view(), &sample.graph, &sample.nearest)?;
    let [u, s] = node_means(prepared, sample, &coarse);
    let (mut inflow, mut cuts) = (vec![0.0; sample.rows.len()], BTreeSet::new());
    let (mut findings, mut candidates) = (Vec::new(), Vec::new());
    for (number, nodes) in coarse.islands.iter().enumerate() {
        job.progress("finding the direction", number, coarse.islands.len() + 1)?;
        let (island, part) = (
            Island::new(&coarse, nodes, u.view(), s.view()),
            Part { sample, coarse: &coarse, nodes },
        );
        let search = Search::new(job, &island)?;
        let (flow, finding) = part.direct(&search)?;
        for &(node, share) in &flow.sources {
            let cells =
                part.root().map_or_else(|| part.members(node).to_vec(), |root| vec![root.0]);
            cells.iter().for_each(|&cell| inflow[cell] += share / cells.len() as f64);
        }
        cuts.extend(
            flow.cuts.iter().flat_map(|&(a, b)| [(nodes[a], nodes[b]), (nodes[b], nodes[a])]),
        );
        let rooted = search.simple.iter().enumerate();
        candidates
            .extend(rooted.map(|(node, flow)| (number + 1, part.central_cell(node), flow.score())));
        findings.push(finding);
    }
    let island_of = coarse::homes(&coarse.islands);
    let graph = sample.graph.map(|from, to, _| {
        let (a, b) = (coarse.home[from], coarse.home[to]);
        f32::from(island_of[a] == island_of[b] && !cuts.contains(&(a, b)))
    });
    let mut times = distance::from_origins(job, &graph, sample.points.view(), &inflow)?;
    let clock = sample.captured.as_ref().map_or(Clock::PLAIN, |captured| {
        let islands: Vec<usize> = coarse.home.iter().map(|&node| island_of[node]).collect();
        Clock::calibrate(&mut times, TIME_SD.into(), captured, &coarse::groups(&islands))
    });
    job.progress("finding the direction", 1, 1)?;
    let times: Vec<f32> = times.iter().map(|&time| time as f32).collect();
    let candidates = Table::new()
        .with("island", candidates.iter().map(|row| row.0).collect::<Vec<_>>())
        .with("cell", candidates.iter().map(|row| names[row.1]).collect::<Vec<_>>())
        .with("time", candidates.iter().map(|row| clock.to_user(times[row.1])).collect::<Vec<_>>())
        .with("score", candidates.iter().map(|row| row.2).collect::<Vec<_>>());
    Ok(Direction { times, clock, graph, findings, candidates })
}

impl Direction {
    /// A row for each origin of each island.
    pub fn origins(&self, names: &[&str]) -> Table {
        let numbered = (1_usize..).zip(&self.findings);
        let rows: Vec<_> = numbered
            .flat_map(|(island, own)| own.origins.iter().map(move |origin| (island, own, origin)))
            .collect();
        let numbers =
            |read: fn(&Finding) -> f64| rows.iter().map(|row| read(row.1)).collect::<Vec<_>>();
        Table::new()
            .with("island", rows.iter().map(|row| row.0).collect::<Vec<_>>())
            .with("cells", rows.iter().map(|row| row.1.cells).collect::<Vec<_>>())
            .with("cell", rows.iter().map(|row| names[row.2.0]).collect::<Vec<_>>())
            .with("share", rows.iter().map(|row| row.2.1).collect::<Vec<_>>())
            .with("cycle", rows.iter().map(|row| row.1.cycle).collect::<Vec<_>>())
            .with("source", rows.iter().map(|row| row.1.source).collect::<Vec<_>>())
            .with("score", numbers(|own| own.score))
            .with("support", numbers(|own| own.support))
            .with("agreement", numbers(|own| own.agreement))
            .with("verdict", rows.iter().map(|row| row.1.verdict()).collect::<Vec<_>>())
    }

    pub fn warnings(&self, sample: &Sample, names: &[&str]) -> Vec<String> {
        let (main, mut warnings) = (&self.findings[0], Vec::new());
        if self.findings.len() > 1 {
            warnings.push(format!(
                "the cells form {} unconnected islands, each directed on its own; see the table origins",
                self.findings.len()
            ));
        }
        if main.source == "data" && main.verdict() == "none" && sample.captured.is_none() {
            warnings.push(format!(
                "splicing does not show which way time runs (support {:.1} standard errors), so the \
                 arrows may be reversed; give `root` or `capture_time`",
                main.support
            ));
        }
        for (own, cell) in self.findings.iter().filter_map(|own| Some((own, own.dissent?))) {
            let given = if own.source == "root" { "root" } else { "capture times" };
            warnings.push(format!(
                "splicing disagrees with the given {given}, which the fit follows: it points to a \
                 start near cell {:?}",
                names[cell]
            ));
        }
        warnings
    }
}
