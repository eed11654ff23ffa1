//! Which cells are compared, and what counts as a replicate.

use crate::data::names::{Lookup, examples, factorize};
use crate::data::{Dataset, Result};
use crate::{bail, ensure};

use super::Settings;

/// The column that holds the samples unless the caller or the model names another.
const SAMPLE_COLUMN: &str = "sample";

/// A cell column's distinct labels, and each cell's.
pub fn labels(dataset: &Dataset, column: Option<&str>) -> Result<(Vec<String>, Vec<usize>)> {
    let Some(column) = column else {
        let columns = examples(dataset.cell_columns.iter().map(|column| column.0), 20);
        bail!(Option, "`groups` must name the cell column that holds the groups: one of {columns}");
    };
    Ok(factorize(&dataset.cell_columns.texts(column)?))
}

pub struct Groups {
    pub names: [String; 2],
    /// For each cell, 0 or 1 if it is in a group.
    pub of_cell: Vec<Option<usize>>,
}

/// The cell columns that say which samples the groups came from.
pub struct SampleColumns {
    pub replicate: String,
    /// One whose every value lies within a group. Without it the groups are kinds of cell within
    /// each replicate, and matching their states would remove the very difference that is sought.
    pub whole: Option<String>,
}

impl Groups {
    pub fn read(dataset: &Dataset, settings: &Settings) -> Result<Self> {
        let (levels, codes) = labels(dataset, settings.groups.as_deref())?;
        let named = Vec::from_iter((0..levels.len()).filter(|&level| !levels[level].is_empty()));
        let lookup = Lookup::new(&levels);
        let [first, second] = settings.labels.each_ref().map(|labels| {
            labels.iter().map(|label| lookup.one(label, "group")).collect::<Result<Vec<_>>>()
        });
        let (mut first, mut second) = (first?, second?);
        if first.is_empty() {
            ensure!(
                named.len() == 2,
                Option,
                "`group_1` must name the first group, as the labels are not two: {}",
                examples(&levels, 20)
            );
            first.extend(named.iter().find(|level| !second.contains(level)));
        }
        if second.is_empty() {
            second.extend(named.iter().filter(|level| !first.contains(level)));
        }
        if let Some(&both) = first.iter().find(|level| second.contains(level)) {
            bail!(Option, "the label {:?} is in both groups", levels[both]);
        }
        let chosen = [first, second];
        let name = |own: &Vec<usize>| Vec::from_iter(own.iter().map(|&at| &*levels[at])).join(",");
        let group_of = |code| chosen.iter().position(|own| own.contains(code));
        Ok(Self {
            names: chosen.each_ref().map(name),
            of_cell: codes.iter().map(group_of).collect(),
        })
    }

    /// The rows of each group.
    pub fn rows(&self) -> [Vec<usize>; 2] {
        let cells = || 0..self.of_cell.len();
        [0, 1].map(|group| cells().filter(|&row| self.of_cell[row] == Some(group)).collect())
    }

    /// How many of a column's values each group holds, or None if the groups share one.
    fn whole_samples(&self, dataset: &Dataset, column: &str) -> Option<[usize; 2]> {
        let (names, codes) = factorize(&dataset.cell_columns.texts(column).ok()?);
        let mut held = vec![[false; 2]; names.len()];
        for (&code, group) in codes.iter().zip(&self.of_cell) {
            if let Some(group) = group.filter(|_| !names[code].is_empty()) {
                held[code][group] = true;
            }
        }
        let counts = [0, 1].map(|group| held.iter().filter(|own| own[group]).count());
        (!held.contains(&[true; 2]) && !counts.contains(&0)).then_some(counts)
    }

    /// None if the cells themselves are the replicates.
    pub fn sample_columns(
        &self,
        dataset: &Dataset,
        settings: &Settings,
    ) -> Result<Option<SampleColumns>> {
        let given = settings.replicate.as_deref();
        given.map(|column| dataset.cell_columns.require(column)).transpose()?;
        let candidates = [given, Some(SAMPLE_COLUMN), settings.cells.batch.as_deref()];
        let counted = |column| Some((column, self.whole_samples(dataset, column)?));
        let whole = Vec::from_iter(candidates.into_iter().flatten().filter_map(counted));
        let replicated = whole.iter().find(|(_, counts)| *counts != [1, 1]);
        let whole = replicated.or(whole.first()).map(|(column, _)| *column);
        let columns = |replicate: &str| SampleColumns {
            replicate: replicate.to_owned(),
            whole: whole.map(String::from),
        };
        Ok(given.or(whole).map(columns))
    }
}
