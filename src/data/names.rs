//! Finding features by the names that users type, and quoting names in messages.

use std::collections::HashMap;

use super::Modality;
use crate::{bail, ensure};

/// Up to `most` names, quoted and escaped, for a message.
pub fn examples<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<String> =
        names.by_ref().take(most).map(|name| format!("{:?}", name.as_ref())).collect();
    if names.next().is_some() {
        shown.push("…".into());
    }
    if shown.is_empty() { "(none)".into() } else { shown.join(", ") }
}

/// The sorted distinct labels, and each label's position among them.
pub fn factorize(labels: &[String]) -> (Vec<String>, Vec<usize>) {
    let mut levels = labels.to_vec();
    levels.sort_unstable();
    levels.dedup();
    let codes = labels.iter().map(|label| levels.partition_point(|level| level < label)).collect();
    (levels, codes)
}

/// Feature columns that hold another name for each feature.
const ALIAS_COLUMNS: [&str; 9] = [
    "gene_ids",
    "gene_id",
    "Accession",
    "ensembl_id",
    "gene_symbols",
    "gene_symbol",
    "gene_name",
    "feature_name",
    "symbol",
];

/// Upper case, without the version of an Ensembl ID, and with one sign for the three that tools
/// exchange: Seurat writes `-` for `_`, and R `.` for `-`.
fn folded(name: &str) -> String {
    let name = name.trim().to_uppercase();
    match name.split_once('.') {
        Some((id, version)) if id.starts_with("ENS") && version.parse::<u32>().is_ok() => id.into(),
        _ => name.replace(['_', '.'], "-"),
    }
}

/// Matches a name exactly or, failing that, by its other spellings and by alias.
pub struct Lookup<'a> {
    names: &'a [String],
    exact: HashMap<&'a str, Vec<usize>>,
    loose: HashMap<String, Vec<usize>>,
}

impl<'a> Lookup<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let mut exact: HashMap<&str, Vec<usize>> = HashMap::new();
        names.iter().enumerate().for_each(|(at, name)| exact.entry(name).or_default().push(at));
        Self { names, exact, loose: HashMap::new() }.with_aliases(names)
    }

    /// Over a modality's features, by name or by the IDs and symbols in its columns.
    pub fn of(modality: &'a Modality) -> Self {
        let aliases = Self::alias_columns(modality);
        aliases.iter().fold(Self::new(&modality.features), |all, more| all.with_aliases(more))
    }

    /// The columns in which a modality names its features in another way.
    pub fn alias_columns(modality: &Modality) -> Vec<Vec<String>> {
        ALIAS_COLUMNS.iter().filter_map(|name| Some(modality.columns.get(name)?.texts())).collect()
    }

    /// Lets `aliases[i]` find name `i` too.
    pub fn with_aliases(mut self, aliases: &[String]) -> Self {
        for (at, alias) in aliases.iter().enumerate().filter(|(_, alias)| !alias.is_empty()) {
            let positions = self.loose.entry(folded(alias)).or_default();
            if positions.last() != Some(&at) && !positions.contains(&at) {
                positions.push(at);
            }
        }
        self
    }

    /// Every position that answers to the name.
    pub fn all(&self, name: &str) -> &[usize] {
        self.exact.get(name).or_else(|| self.loose.get(&folded(name))).map_or(&[], Vec::as_slice)
    }

    /// The one position of a name; `role` says what it was given as ("root cell", "gene").
    pub fn one(&self, name: &str, role: &str) -> super::Result<usize> {
        match self.all(name) {
            [at] => Ok(*at),
            [] => {
                let known = examples(self.names, 5);
                bail!(Data, "the {role} {name:?} is not in the data, whose names look like {known}")
            }
            several => {
                let (count, found) = (several.len(), several.iter().map(|&at| &self.names[at]));
                let found = examples(found, 5);
                bail!(Data, "the {role} {name:?} is ambiguous: it matches {count} names ({found})")
            }
        }
    }

    /// The ascending positions of all that a list names, and the names that found nothing.
    /// A repeated symbol selects all its positions. Finding nothing at all is an error.
    pub fn list(&self, wanted: &[String], role: &str) -> super::Result<(Vec<usize>, Vec<String>)> {
        let mut found: Vec<usize> =
            wanted.iter().flat_map(|name| self.all(name)).copied().collect();
        found.sort_unstable();
        found.dedup();
        ensure!(
            !found.is_empty(),
            Data,
            "none of the {} {role} is in the data: the list has {}, the data has {}",
            wanted.len(),
            examples(wanted, 5),
            examples(self.names, 5)
        );
        let missing = wanted.iter().filter(|name| self.all(name).is_empty()).cloned().collect();
        Ok((found, missing))
    }

    /// For each of a model's features, its position here. No position is used twice: the n-th
    /// repeat of a name takes that name's n-th position.
    pub fn align(&self, wanted: &[String]) -> Vec<Option<usize>> {
        let mut taken = vec![false; self.names.len()];
        let mut claim = |positions: &[usize]| {
            let at = positions.iter().copied().find(|&at| !taken[at])?;
            taken[at] = true;
            Some(at)
        };
        let exact: Vec<Option<usize>> =
            wanted.iter().map(|name| claim(self.exact.get(name.as_str())?)).collect();
        exact.iter().zip(wanted).map(|(at, name)| at.or_else(|| claim(self.all(name)))).collect()
    }
}
