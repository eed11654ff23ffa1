//! Which genes are regulators, and which are targets.

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use crate::cells::Transcripts;
use crate::compute::Job;
use crate::data::names::{Lookup, examples};
use crate::data::{Dataset, Options, Result};
use crate::ensure;

const REGULATOR_COLUMNS: [&str; 2] = ["is_reg", "is_tf"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gene {
    pub name: String,
    /// Its position in the input.
    pub index: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetAside {
    pub gene: String,
    /// "regulator" or "target".
    pub role: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Genes {
    /// Both ascend by position in the input.
    pub regulators: Vec<Gene>,
    pub targets: Vec<Gene>,
    pub set_aside: Vec<SetAside>,
}

pub fn positions(genes: &[Gene]) -> Vec<usize> {
    genes.iter().map(|gene| gene.index).collect()
}

pub fn names(genes: &[Gene]) -> Vec<String> {
    genes.iter().map(|gene| gene.name.clone()).collect()
}

impl Genes {
    pub fn choose(
        job: &Job,
        dataset: &Dataset,
        cells: &Cells,
        response: Transcripts,
        options: &Options,
    ) -> Result<Self> {
        let (names, varies) = (&dataset.rna.features, cells.rna.varies(Transcripts::Total));
        // Constant genes are never variable ones, but they too are owed a reason.
        let by_default =
            |gene: &usize| !varies[*gene] || cells.variable.binary_search(gene).is_ok();
        let by_default: Vec<usize> = (0..names.len()).filter(by_default).collect();
        let mut set_aside = Vec::new();
        let mut choose = |role: &str, marked: Option<Vec<usize>>, quantity| -> Result<Vec<Gene>> {
            let mut aside = |gene: &String, reason: &str| {
                set_aside.push(SetAside {
                    gene: gene.clone(),
                    role: role.into(),
                    reason: reason.into(),
                });
            };
            let (list, mut wanted) =
                (options.list(&format!("{role}s")), marked.unwrap_or(by_default.clone()));
            if !list.is_empty() {
                let missing;
                (wanted, missing) = Lookup::of(&dataset.rna).list(&list, &format!("{role}s"))?;
                missing.iter().for_each(|name| aside(name, "not in the data"));
                if !missing.is_empty() {
                    let (count, such) = (missing.len(), examples(&missing, 3));
                    job.info(format!("{count} listed {role}s are not in the data: {such}"));
                }
            }
            let usable = cells.rna.varies(quantity);
            let (kept, constant): (Vec<usize>, Vec<usize>) =
                wanted.iter().partition(|&&gene| usable[gene]);
            let layer = if quantity == Transcripts::Nascent {
                "constant unspliced RNA"
            } else {
                "constant spliced RNA"
            };
            constant.iter().for_each(|&gene| {
                aside(&names[gene], if varies[gene] { layer } else { "constant" })
            });
            let such = examples(constant.iter().map(|&gene| &names[gene]), 5);
            ensure!(!kept.is_empty(), Data, "every {role} is constant over the cells: {such}");
            Ok(kept.into_iter().map(|index| Gene { name: names[index].clone(), index }).collect())
        };
        let marked = if options.list("regulators").is_empty() { marked(dataset)? } else { None };
        let regulators = choose("regulator", marked, Transcripts::Mature)?;
        let targets = choose("target", None, response)?;
        let alone = regulators.len() == 1 && regulators == targets;
        ensure!(
            !alone,
            Data,
            "{:?} is the only regulator and the only target, so there is no pair to test",
            targets[0].name
        );
        Ok(Self { regulators, targets, set_aside })
    }

    /// For each target, its place among the regulators.
    pub fn selves(&self) -> Vec<Option<usize>> {
        let place =
            |target: &Gene| self.regulators.binary_search_by_key(&target.index, |r| r.index).ok();
        self.targets.iter().map(place).collect()
    }
}

/// The genes that the input marks as regulators, if it has such a column.
pub fn marked(dataset: &Dataset) -> Result<Option<Vec<usize>>> {
    let columns = &dataset.rna.columns;
    let Some(name) = REGULATOR_COLUMNS.into_iter().find(|name| columns.get(name).is_some()) else {
        return Ok(None);
    };
    let flags = columns.flags(name)?;
    let genes: Vec<usize> = (0..flags.len()).filter(|&gene| flags[gene]).collect();
    ensure!(
        !genes.is_empty(),
        Data,
        "the column {name:?} marks no gene; list them with `regulators`"
    );
    Ok(Some(genes))
}
