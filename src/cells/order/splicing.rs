//! Which way time runs, from the data alone and before any training.
//!
//! Departure: the paper starts cell time at random, so its direction changes with the seed. Here
//! nothing depends on the seed.

use std::collections::BTreeSet;

use ndarray::{Array1, Array2, Axis};

use super::coarse::Coarse;
use super::evidence::{Flow, Island};
use super::search::Search;
use super::{Clock, Findings, Order, Source, TIME_SD, distance};
use crate::cells::{Cells, Counts};
use crate::compute::{Job, sparse};
use crate::data::{Csr, Result, Table};
use crate::prep::groups::{groups, homes};
use crate::prep::{graph, stats};

/// Support, in standard errors, from which a direction is called weak, and strong.
const VERDICTS: (f64, f64) = (3.0, 6.0);

/// What the caller knows of the direction.
pub struct Hints {
    pub root: Option<usize>,
    pub captured: Option<Vec<f64>>,
}

/// How one island is directed.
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

/// u and s, nodes × genes, as shares of each node's RNA, so that technical depth has no say. The
/// share of reads that are unspliced differs between cell types in all genes at once, so it is
/// levelled.
fn node_means(cells: &Cells, nascent: Option<&Counts>, coarse: &Coarse) -> [Array2<f32>; 2] {
    let Some(nascent) = nascent else {
        return [(); 2].map(|()| Array2::zeros((coarse.members.len(), 0)));
    };
    let row = |cells: &Vec<usize>| cells.iter().map(|&cell| (cell as u32, 1.0)).collect::<Vec<_>>();
    let groups = Csr::from_rows(cells.count(), coarse.members.iter().map(row));
    let genes: Vec<_> = cells.kinetic_genes().into_iter().map(Some).collect();
    let [u, s] = [nascent, &cells.rna.mature].map(|counts| counts.layer(&genes).pool(&groups));
    let [mean_u, mean_s] = [&u, &s].map(|all| all.sum_axis(Axis(0)) / all.nrows() as f32);
    let weights: Array1<f32> = mean_u.mapv(|mean| (mean + 0.05).recip());
    let ratios = s.dot(&(&weights * &mean_u / &mean_s)) / u.dot(&weights);
    let power = genes.len() as f32 / (genes.len() as f32 + 50.0);
    let level = |ratio: f32| if ratio.is_nan() { 1.0 } else { ratio.powf(power).clamp(0.25, 4.0) };
    [u * ratios.mapv(level).insert_axis(Axis(1)), s]
}

/// One island's nodes within the whole.
struct Part<'a> {
    hints: &'a Hints,
    points: &'a Array2<f32>,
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
            f64::from(crate::prep::neighbours::squared_distance(self.points.row(cell), centre))
        };
        self.members(node)[stats::order(&self.members(node).iter().map(gap).collect::<Vec<_>>())[0]]
    }

    /// The given root, if it lies here, and its node.
    fn root(&self) -> Option<(usize, usize)> {
        let root = self.hints.root?;
        Some((root, self.nodes.iter().position(|&node| node == self.coarse.home[root])?))
    }

    fn guided(&self, search: &Search, unguided: &Flow) -> Result<Option<(Flow, &'static str)>> {
        if let Some((_, node)) = self.root() {
            return Ok(Some((search.rooted_at(node)?, "root")));
        }
        let Some(captured) = &self.hints.captured else { return Ok(None) };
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

/// Without `nascent` counts the hints alone decide.
pub fn find(job: &Job, cells: &Cells, nascent: Option<&Counts>, hints: &Hints) -> Result<Order> {
    let names: Vec<&str> = cells.metadata.cells.iter().map(String::as_str).collect();
    let points = sparse::times_dense(&graph::smoothing(&cells.graph), cells.points.view());
    let nearest = if cells.graph_is_given {
        cells.graph.clone()
    } else {
        graph::distances(&cells.neighbours)
    };
    let coarse = Coarse::build(job, points.view(), &cells.graph, &nearest)?;
    let [u, s] = node_means(cells, nascent, &coarse);
    let (mut inflow, mut cuts) = (vec![0.0; cells.count()], BTreeSet::new());
    let (mut findings, mut candidates) = (Vec::new(), Vec::new());
    for (number, nodes) in coarse.islands.iter().enumerate() {
        job.progress("finding the direction", number, coarse.islands.len() + 1)?;
        let (island, part) = (
            Island::new(&coarse, nodes, u.view(), s.view()),
            Part { hints, points: &points, coarse: &coarse, nodes },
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
    let island_of = homes(&coarse.islands);
    let graph = cells.graph.map(|from, to, _| {
        let (a, b) = (coarse.home[from], coarse.home[to]);
        f32::from(island_of[a] == island_of[b] && !cuts.contains(&(a, b)))
    });
    let mut times = distance::from_origins(job, &graph, points.view(), &inflow)?;
    let clock = hints.captured.as_ref().map_or(Clock::PLAIN, |captured| {
        let islands: Vec<usize> = coarse.home.iter().map(|&node| island_of[node]).collect();
        Clock::calibrate(&mut times, TIME_SD.into(), captured, &groups(&islands))
    });
    job.progress("finding the direction", 1, 1)?;
    let candidates = Table::new()
        .with("island", candidates.iter().map(|row| row.0).collect::<Vec<_>>())
        .with("cell", candidates.iter().map(|row| names[row.1]).collect::<Vec<_>>())
        .with(
            "time",
            candidates.iter().map(|row| clock.to_user(times[row.1] as f32)).collect::<Vec<_>>(),
        )
        .with("score", candidates.iter().map(|row| row.2).collect::<Vec<_>>());
    let source = match hints {
        Hints { root: Some(_), .. } => Source::Root,
        Hints { captured: Some(_), .. } => Source::CaptureTimes,
        _ => Source::Splicing,
    };
    let islands = Islands { findings };
    let findings = Findings {
        summary: islands.summary(&names),
        origins: islands.origins(&names),
        root_candidates: candidates,
        warnings: islands.warnings(hints, &names),
    };
    Ok(Order { clock, findings, ..Order::of_times(source, &graph, &times) })
}

struct Islands {
    findings: Vec<Finding>,
}

impl Islands {
    fn summary(&self, names: &[&str]) -> Table {
        let main = &self.findings[0];
        Table::new()
            .with("root", vec![names[main.origins[0].0]])
            .with("direction_source", vec![main.source])
            .with("direction_support", vec![main.support])
            .with("direction_verdict", vec![main.verdict()])
            .with("direction_agreement", vec![main.agreement])
            .with("direction_conflict", vec![self.findings.iter().any(|own| own.dissent.is_some())])
            .with("islands", vec![self.findings.len()])
    }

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

    pub fn warnings(&self, hints: &Hints, names: &[&str]) -> Vec<String> {
        let (main, mut warnings) = (&self.findings[0], Vec::new());
        if self.findings.len() > 1 {
            warnings.push(format!(
                "the cells form {} unconnected islands, each directed on its own; see the table origins",
                self.findings.len()
            ));
        }
        if main.source == "data" && main.verdict() == "none" && hints.captured.is_none() {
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
