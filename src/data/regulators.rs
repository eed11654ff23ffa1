//! The genes that an input marks as regulators.

use super::{Dataset, Result};
use crate::ensure;

const REGULATOR_COLUMNS: [&str; 2] = ["is_reg", "is_tf"];

impl Dataset {
    /// Their positions, if it has such a column.
    pub fn marked_regulators(&self) -> Result<Option<Vec<usize>>> {
        let columns = &self.rna.columns;
        let Some(name) = REGULATOR_COLUMNS.into_iter().find(|name| columns.get(name).is_some())
        else {
            return Ok(None);
        };
        let flags = columns.flags(name)?;
        let genes: Vec<usize> = (0..flags.len()).filter(|&gene| flags[gene]).collect();
        ensure!(
            !genes.is_empty(),
            Data,
            "the column {name:?} marks no gene; list them in `regulators`"
        );
        Ok(Some(genes))
    }
}
