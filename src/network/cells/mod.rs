//! The cells as the network sees them: their RNA, their ancestors and their neighbours.

mod contrast;
pub mod lags;

pub use contrast::Contrast;
use lags::Ancestry;

use super::LEAST_CELLS;
use crate::cells::order::{self, Source};
use crate::cells::{self, Order, Rna};
use crate::compute::Job;
use crate::data::{Csr, Dataset, Options, Result, Table};
use crate::ensure;
use crate::prep::graph::components;
use crate::prep::stats;

/// Rows are the usable cells.
pub struct Cells {
    pub rna: Rna,
    /// Each row's position in the input.
    pub usable: Vec<usize>,
    /// For each input cell, "ok" or why it is set aside.
    statuses: Vec<&'static str>,
    /// The most variable genes, ascending.
    pub variable: Vec<usize>,
    pub ancestry: Ancestry,
    pub contrast: Contrast,
    /// What ordered the cells.
    pub source: &'static str,
    pub components: usize,
    pseudotime: Option<Vec<f64>>,
}

/// The shared picture of the cells and their order, for a network on its own. `fitted` are the
/// options of a model that is being applied.
pub fn ordered(
    job: &Job,
    dataset: &Dataset,
    options: &Options,
    fitted: Option<&Options>,
) -> Result<(cells::Cells, Order)> {
    let mut settings = cells::Settings::of(options)?;
    settings.chromatin = false;
    if let Some(fitted) = fitted {
        settings = settings.for_new_cells(&cells::Settings::of(fitted)?, dataset);
    }
    let cells = cells::Cells::new(job, dataset, &settings)?;
    let order = Order::find(job, dataset, &cells, &order::Settings::for_network(options))?;
    Ok((cells, order))
}

impl Cells {
    /// A cell that a given pseudotime leaves out is set aside.
    pub fn new(job: &Job, cells: &cells::Cells, order: &Order, options: &Options) -> Result<Self> {
        let (rows, untimed): (Vec<usize>, Vec<usize>) = (0..cells.count())
            .partition(|&row| order.directed[row] || order.source != Source::Pseudotime);
        ensure!(
            rows.len() >= LEAST_CELLS,
            Data,
            "there are only {} usable cells; at least {LEAST_CELLS} are needed",
            rows.len()
        );
        let mut statuses = cells.status.clone();
        untimed.iter().for_each(|&row| statuses[cells.kept[row]] = "no time");
        let among = |graph: &Csr| graph.select_rows(&rows).select_columns(&rows);
        let (graph, transitions) = (among(&cells.graph), among(&order.transitions));
        let mut variable = stats::top(&cells.variability, options.count("genes"));
        variable.sort_unstable();
        let binary = options.choice("graph_weights") == "binary";
        let time = |&row: &usize| f64::from(order.clock.to_user(order.time[row]));
        let timed = order.time.iter().any(|time| !time.is_nan());
        Ok(Self {
            rna: if untimed.is_empty() { cells.rna.clone() } else { cells.rna.select_cells(&rows) },
            usable: rows.iter().map(|&row| cells.kept[row]).collect(),
            statuses,
            variable,
            ancestry: Ancestry::new(job, &transitions, binary, options.count("lags"))?,
            contrast: Contrast::new(&graph, options.number("local_contrast") as f32),
            source: order.source.name(),
            components: components(&graph).0,
            pseudotime: timed.then(|| rows.iter().map(time).collect()),
        })
    }

    pub fn count(&self) -> usize {
        self.usable.len()
    }

    /// A value for each input cell, NaN where it is set aside.
    pub fn spread(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut all = vec![f64::NAN; self.statuses.len()];
        self.usable.iter().zip(values).for_each(|(&cell, value)| all[cell] = value);
        all
    }

    /// A row for each input cell.
    pub fn table(&self, dataset: &Dataset) -> Table {
        let parents = (0..self.count()).map(|cell| self.ancestry.parents.row(cell).0.len() as f64);
        let table = Table::new()
            .with("cell", dataset.cells.clone())
            .with("status", self.statuses.clone())
            .with("parents", self.spread(parents));
        match &self.pseudotime {
            Some(times) => table.with("pseudotime", self.spread(times.iter().copied())),
            None => table,
        }
    }
}
