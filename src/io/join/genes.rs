//! Finding one file's genes in another.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::data::names::{Lookup, examples};
use crate::data::{Modality, Result};
use crate::ensure;

const ID_COLUMNS: [&str; 4] = ["gene_ids", "gene_id", "Accession", "ensembl_id"];

pub struct Alignment {
    /// Each gene's position in the other file.
    pub places: Vec<Option<usize>>,
    /// The genes of each repeated symbol, in both files, that no ID tells apart. They are paired
    /// in order.
    pub repeats: Vec<[Vec<usize>; 2]>,
}

/// The pairs so far.
struct Pairing {
    places: Vec<Option<usize>>,
    taken: Vec<bool>,
    /// Which genes have an ID, if both files' IDs are of one system. Two that both have one meet
    /// by that alone.
    has_id: [Vec<bool>; 2],
}

impl Pairing {
    fn is_free(&self, gene: usize, at: usize) -> bool {
        self.places[gene].is_none()
            && !self.taken[at]
            && !(self.has_id[0][gene] && self.has_id[1][at])
    }

    fn pair(&mut self, gene: usize, at: usize) {
        (self.places[gene], self.taken[at]) = (Some(at), true);
    }

    /// Pairs each gene that has just one free candidate.
    fn pair_all<I: Iterator<Item = usize>>(&mut self, candidates: impl Fn(usize) -> I) {
        for gene in 0..self.places.len() {
            if let [at] = candidates(gene)
                .filter(|&at| self.is_free(gene, at))
                .take(2)
                .collect::<Vec<_>>()[..]
            {
                self.pair(gene, at);
            }
        }
    }

    fn count(&self) -> usize {
        self.places.iter().flatten().count()
    }
}

fn ids(modality: &Modality) -> Option<Vec<String>> {
    ID_COLUMNS.iter().find_map(|name| modality.columns.get(name)).map(|ids| ids.texts())
}

/// By ID, then by name, and then by any other spelling or alias.
pub fn align(
    (label, own): (&str, &Modality),
    (other_label, other): (&str, &Modality),
) -> Result<Alignment> {
    let [count, other_count] = [own, other].map(|it| it.features.len());
    let (own_ids, other_ids) = (ids(own), ids(other));
    if own.features == other.features
        && own_ids.as_ref().zip(other_ids.as_ref()).is_none_or(|(a, b)| a == b)
    {
        return Ok(Alignment { places: (0..count).map(Some).collect(), repeats: Vec::new() });
    }
    let has_id = [vec![false; count], vec![false; other_count]];
    let mut pairing =
        Pairing { places: vec![None; count], taken: vec![false; other_count], has_id };
    let is_most = |pairing: &Pairing| 2 * pairing.count() > count.min(other_count);
    if let Some((own_ids, other_ids)) = own_ids.zip(other_ids) {
        let lookup = Lookup::new(&other_ids);
        pairing.pair_all(|gene| {
            lookup.all(&own_ids[gene]).iter().copied().filter(|&at| !other_ids[at].is_empty())
        });
        if is_most(&pairing) {
            // Some tools give the symbol where they have no ID.
            let has = |ids: &[String], names: &[String]| {
                ids.iter().zip(names).map(|(id, name)| !id.is_empty() && id != name).collect()
            };
            pairing.has_id = [has(&own_ids, &own.features), has(&other_ids, &other.features)];
        }
    }
    let repeats = pair_repeats(&mut pairing, [&own.features, &other.features]);
    let lookup = Lookup::of(other);
    let answering = |name: &str| lookup.all(name).iter().copied();
    pairing.pair_all(|gene| {
        answering(&own.features[gene]).filter(move |&at| other.features[at] == own.features[gene])
    });
    // Where most names agree in case, those that do not are different genes, as are a fly's Dl and dl.
    let heeds_case = is_most(&pairing);
    for names in std::iter::once(own.features.clone()).chain(Lookup::alias_columns(own)) {
        let differs_in_case = |gene: usize, at: usize| {
            names[gene] != other.features[at]
                && names[gene].eq_ignore_ascii_case(&other.features[at])
        };
        pairing.pair_all(|gene| {
            answering(&names[gene]).filter(move |&at| !(heeds_case && differs_in_case(gene, at)))
        });
    }
    ensure!(
        pairing.count() > 0,
        Data,
        "{label} and {other_label} have no gene in common: the first has {}; the second has {}",
        examples(&own.features, 4),
        examples(&other.features, 4)
    );
    Ok(Alignment { places: pairing.places, repeats })
}

/// A symbol that one file repeats may be `7SK` and `7SK-1` (scanpy) or `7SK.1` (R) in the other.
fn pair_repeats(pairing: &mut Pairing, names: [&[String]; 2]) -> Vec<[Vec<usize>; 2]> {
    let mut seen = [HashSet::new(), HashSet::new()];
    let mut families: IndexMap<&str, [Vec<usize>; 2]> = IndexMap::new();
    for (seen, names) in seen.iter_mut().zip(names) {
        families.extend(
            names
                .iter()
                .filter(|name| !seen.insert(name.as_str()))
                .map(|name| (name.as_str(), Default::default())),
        );
    }
    for side in 0..2 {
        for (at, name) in names[side].iter().enumerate() {
            let numbered =
                name.rsplit_once(['-', '.']).filter(|(_, number)| number.parse::<u16>().is_ok());
            let stem =
                numbered.filter(|_| !seen[1 - side].contains(name.as_str())).map(|(stem, _)| stem);
            let is_free = if side == 0 { pairing.places[at].is_none() } else { !pairing.taken[at] };
            let family =
                families.get_index_of(name.as_str()).or_else(|| families.get_index_of(stem?));
            if let Some(family) = family.filter(|_| is_free) {
                families[family][side].push(at);
            }
        }
    }
    let mut repeats: Vec<_> = families.into_values().collect();
    repeats.retain(|[own, other]| {
        !other.is_empty() && own.first().is_some_and(|&gene| pairing.is_free(gene, other[0]))
    });
    for [own, other] in &repeats {
        own.iter().zip(other).for_each(|(&gene, &at)| pairing.pair(gene, at));
    }
    repeats
}
