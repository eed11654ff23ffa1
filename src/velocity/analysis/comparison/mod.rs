//! Two groups of cells, and what the tests between them share.

pub mod cells;
pub mod groups;
pub mod matching;
pub mod measurements;
pub mod samples;
mod shifts;

use cells::Stratum;
use groups::Groups;
use measurements::Measurements;
use samples::SampleReplicates;

use super::flow;
use super::quantity::Quantity::{self, Velocity};
use crate::compute::Job;
use crate::data::{Dataset, Options, Result, Results, Table, random};
use crate::ensure;
use crate::prep::moderated::Design;
use crate::prep::stats;
use crate::velocity::Fit;

/// Of a group, and of a sample.
pub const LEAST_CELLS: usize = 10;

pub struct Settings {
    pub groups: Option<String>,
    pub labels: [Vec<String>; 2],
    pub replicate: Option<String>,
    pub match_states: bool,
    pub cell_types: Option<String>,
    pub quantities: Vec<Quantity>,
    pub genes: Vec<String>,
    pub most_cells: usize,
    pub fdr: f64,
    pub least_effect: f64,
    pub time_windows: usize,
    pub curve_genes: usize,
    pub seed: u64,
    cells: crate::cells::Settings,
    flow: flow::Settings,
}

impl Settings {
    pub fn of(options: &Options) -> Result<Self> {
        let wanted = options.list("quantities");
        let is_wanted = |quantity: &Quantity| wanted.iter().any(|name| name == quantity.name());
        Ok(Self {
            groups: options.text("groups"),
            labels: ["group_1", "group_2"].map(|name| options.list(name)),
            replicate: options.text("replicate"),
            match_states: options.flag("match_states"),
            cell_types: options.text("cell_types"),
            quantities: Quantity::ALL.into_iter().filter(is_wanted).collect(),
            genes: options.list("test_genes"),
            most_cells: options.count("test_cells"),
            fdr: options.number("fdr"),
            least_effect: options.number("least_effect"),
            time_windows: options.count("time_bins"),
            curve_genes: options.count("curve_genes"),
            seed: options.seed(),
            cells: crate::cells::Settings::of(options)?,
            flow: flow::Settings::of(options),
        })
    }
}

pub enum Replicates {
    /// The groups within each batch that holds both or, if none does, all together.
    Cells {
        strata: Vec<Stratum>,
        within_batches: bool,
    },
    Samples(SampleReplicates),
}

impl Replicates {
    fn of_cells(
        job: &Job,
        groups: &Groups,
        batches: &[usize],
        settings: &Settings,
        rng: &mut random::Rng,
    ) -> Self {
        let drawn = groups.rows().map(|rows| {
            Vec::from_iter(
                random::subset(rng, rows.len(), settings.most_cells).iter().map(|&at| rows[at]),
            )
        });
        let strata = cells::strata(&drawn, batches);
        if strata.is_empty() {
            job.warn("no batch holds both groups, so their difference cannot be told from a batch effect");
            return Self::Cells { strata: vec![drawn], within_batches: false };
        }
        Self::Cells { strata, within_batches: true }
    }

    /// Each group's cells that are measured.
    pub fn rows(&self) -> [Vec<usize>; 2] {
        [0, 1].map(|group| match self {
            Self::Cells { strata, .. } => {
                strata.iter().flat_map(|own| own[group].clone()).collect()
            }
            Self::Samples(samples) => samples
                .members
                .iter()
                .filter(|cell| cell.group == group)
                .map(|cell| cell.row)
                .collect(),
        })
    }
}

pub struct Comparison<'a> {
    pub fit: &'a Fit,
    pub settings: &'a Settings,
    pub replicates: Replicates,
    pub measurements: Measurements<'a>,
    /// The tests that were asked for, quantity by quantity. Samples are measured on more, which
    /// set their depths and the prior of the variances.
    pub reported: Vec<Vec<usize>>,
    groups: Groups,
}

/// The wanted quantities that these rows have.
fn available(job: &Job, fit: &Fit, rows: &[usize], wanted: &[Quantity]) -> Result<Vec<Quantity>> {
    let mut quantities = wanted.to_vec();
    quantities.retain(|quantity| quantity.is_measured(fit));
    let names = Vec::from_iter(wanted.iter().map(|quantity| quantity.name())).join(", ");
    let lacking = if fit.model.has_chromatin() { "unspliced RNA" } else { "chromatin" };
    ensure!(!quantities.is_empty(), Data, "{names} cannot be tested: the model has no {lacking}");
    let is_velocity = |quantity: &Quantity| matches!(quantity, Velocity(_));
    if quantities.iter().any(is_velocity) && !rows.iter().any(|&row| fit.is_directed(row)) {
        quantities.retain(|quantity| !is_velocity(quantity));
        let cause = "no cell of the groups is directed, so velocities cannot be tested";
        ensure!(!quantities.is_empty(), Data, "{cause}");
        job.warn(cause);
    }
    Ok(quantities)
}

impl<'a> Comparison<'a> {
    pub fn new(job: &Job, fit: &'a Fit, dataset: &Dataset, settings: &'a Settings) -> Result<Self> {
        let (cells, mut rng) = (fit.cells(), random::stream(settings.seed, "comparison", 0));
        let groups = Groups::read(&cells.metadata, settings)?;
        for ((number, rows), name) in (1..).zip(groups.rows()).zip(&groups.names) {
            ensure!(
                rows.len() >= LEAST_CELLS,
                Data,
                "group {number} ({name:?}) has {} usable cells; at least {LEAST_CELLS} are needed",
                rows.len()
            );
        }
        let replicates = match groups.sample_columns(&cells.metadata, settings)? {
            Some(columns) => Replicates::Samples(SampleReplicates::new(
                job, dataset, cells, &groups, columns, settings, &mut rng,
            )?),
            None => Replicates::of_cells(job, &groups, &cells.samples.codes, settings, &mut rng),
        };
        let rows = replicates.rows().concat();
        let wanted = available(job, fit, &rows, &settings.quantities)?;
        let listed = fit.listed_genes(job, &settings.genes)?;
        let (mut quantities, mut genes) = (wanted.clone(), listed.clone());
        if matches!(replicates, Replicates::Samples(_)) {
            let is_measured =
                |q: &Quantity| wanted.contains(q) || q.is_level() && q.is_measured(fit);
            quantities = Quantity::ALL.into_iter().filter(is_measured).collect();
            genes.extend(fit.expressed_genes());
            genes.sort_unstable();
            genes.dedup();
        }
        let measurements = Measurements::new(fit, &quantities, &genes, &rows, &mut rng)?;
        let is_listed =
            |&test: &usize| listed.binary_search(&measurements.tests[test].gene).is_ok();
        let blocks = measurements.blocks.iter().filter(|block| wanted.contains(&block.quantity));
        let reported = Vec::from_iter(
            blocks.map(|block| Vec::from_iter(block.tests.clone().filter(is_listed))),
        );
        ensure!(
            reported.iter().any(|tests| !tests.is_empty()),
            Data,
            "the kinetics were fitted for none of the genes to analyse, so only u and s can be tested"
        );
        Ok(Self { fit, settings, replicates, measurements, reported, groups })
    }

    /// A table with the `gene` and `quantity` of each of some tests.
    pub fn test_table(&self, tests: &[usize]) -> Table {
        let names = &self.fit.cells().metadata.rna.features;
        let tests = || tests.iter().map(|&test| &self.measurements.tests[test]);
        Table::new()
            .with("gene", Vec::from_iter(tests().map(|test| &*names[test.gene])))
            .with("quantity", Vec::from_iter(tests().map(|test| test.quantity.name())))
    }

    /// The results, from a table of all tests. Each quantity's reported rows are sorted by
    /// `evidence` and get their `fdr`, which `adjust` gives for some tests.
    pub fn results(
        &self,
        job: &Job,
        name: &str,
        table: Table,
        evidence: &[f64],
        adjust: &dyn Fn(&[usize]) -> Vec<f64>,
    ) -> Result<Results> {
        let (mut order, mut fdr) = (Vec::new(), Vec::new());
        for tests in &self.reported {
            let weakness = |&test: &usize| {
                if evidence[test].is_nan() { f64::INFINITY } else { -evidence[test] }
            };
            let sorted = stats::order(&Vec::from_iter(tests.iter().map(weakness)));
            let sorted = Vec::from_iter(sorted.into_iter().map(|at| tests[at]));
            fdr.extend(adjust(&sorted));
            order.extend(sorted);
        }
        let significant = Vec::from_iter(fdr.iter().map(|&fdr| fdr <= self.settings.fdr));
        let summary =
            self.summary().with("significant", vec![significant.iter().filter(|&&is| is).count()]);
        let table = table.select(&order).with("fdr", fdr).with("significant", significant);
        let results = Results::new().with("summary", summary).with(name, table);
        let Replicates::Samples(samples) = &self.replicates else { return Ok(results) };
        let [shifts, shares] = shifts::tables(job, self.fit, samples, &self.groups, self.settings)?;
        Ok(results
            .with("shifts", shifts)
            .with("shares", shares)
            .with("samples", samples.table(&self.groups)))
    }

    fn summary(&self) -> Table {
        let cells = self.replicates.rows().map(|rows| rows.len());
        let (replicates, counts, within_batches, matched, note) = match &self.replicates {
            Replicates::Cells { within_batches, .. } => {
                ("cells", cells, *within_batches, f64::NAN, BY_CELLS)
            }
            Replicates::Samples(SampleReplicates { column, design, matched, .. }) => {
                let paired = matches!(design, Design::Paired(_));
                (
                    &**column,
                    design.sizes(),
                    paired,
                    *matched,
                    if design.freedom() == 0 { UNREPLICATED } else { "" },
                )
            }
        };
        let mut genes = Vec::from_iter(
            self.reported.iter().flatten().map(|&test| self.measurements.tests[test].gene),
        );
        genes.sort_unstable();
        genes.dedup();
        Table::new()
            .with("group_1", vec![&*self.groups.names[0]])
            .with("group_2", vec![&*self.groups.names[1]])
            .with("cells_1", vec![cells[0]])
            .with("cells_2", vec![cells[1]])
            .with("within_batches", vec![within_batches])
            .with("replicates", vec![replicates])
            .with("replicates_1", vec![counts[0]])
            .with("replicates_2", vec![counts[1]])
            .with("matched_share", vec![matched])
            .with("genes", vec![genes.len()])
            .with("note", vec![note])
    }
}

const BY_CELLS: &str =
    "cells are the replicates, so the tests say nothing of other animals or donors";
const UNREPLICATED: &str =
    "one sample a side gives no p-values: the samples' own difference is unknown";
