//! Which cells train the models, which tune them and which test them.

use super::settings::{Settings, Sizes};
use crate::data::{Dataset, Table, random};
use crate::prep::qc::Qc;

pub struct Split {
    /// The cells that pass quality control: training, validation, then test.
    pub rows: Vec<usize>,
    /// The rows that the predictions table lists, in the input's order.
    pub reported: Vec<usize>,
    /// Each of the input's cells, with its split and its quality.
    pub table: Table,
}

/// The cells in the order of the splits. Training cells stay shuffled, so any stretch is a fold.
pub fn shuffled(cells: &[usize], seed: u64, repeat: usize) -> Vec<usize> {
    let order = random::permutation(&mut random::stream(seed, "split", repeat as u64), cells.len());
    let mut rows: Vec<usize> = order.iter().map(|&at| cells[at]).collect();
    let [_, validation, test] = Sizes::of(cells.len()).ranges();
    rows[validation].sort_unstable();
    rows[test].sort_unstable();
    rows
}

impl Split {
    pub fn draw(dataset: &Dataset, qc: &Qc, settings: &Settings) -> Self {
        let (rows, sizes) = (shuffled(&qc.cells, settings.seed, 0), Sizes::of(qc.cells.len()));
        let listed = |&row: &usize| settings.reported.iter().any(|own| own == sizes.split_of(row));
        let mut reported: Vec<usize> = (0..rows.len()).filter(listed).collect();
        reported.sort_unstable_by_key(|&row| rows[row]);
        let mut splits = vec![""; dataset.cells.len()];
        rows.iter().enumerate().for_each(|(row, &cell)| splits[cell] = sizes.split_of(row));
        let cells = Table::new()
            .with("cell", dataset.cells.clone())
            .with("split", splits)
            .with("reason", qc.cell_reasons.clone());
        let table = qc.metrics.iter().fold(cells, |all, (name, own)| all.with(name, own.clone()));
        Self { rows, reported, table }
    }

    pub fn sizes(&self) -> Sizes {
        Sizes::of(self.rows.len())
    }

    pub fn training(&self) -> &[usize] {
        &self.rows[..self.sizes().train]
    }
}
