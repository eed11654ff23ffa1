//! Edges that are known beforehand: a reference to score against, or a prior to lean on.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;

use super::genes::{Gene, Genes, names, positions};
use crate::compute::Job;
use crate::data::names::{Lookup, examples};
use crate::data::{Column, Dataset, Result, Table};
use crate::{ensure, motifs};

/// A regulator and a target, as places among a model's.
pub type Pair = (u32, u32);

/// A table's edges among the tested pairs.
pub struct KnownEdges {
    /// Above 0. A pair that is listed twice has its larger weight.
    pub weights: BTreeMap<Pair, f32>,
    /// Its edges that name a pair that is not tested.
    pub untested: usize,
}

impl KnownEdges {
    /// From the dataset's table `kind`, if it has one. It may name genes in any way that the
    /// dataset does.
    pub fn read(dataset: &Dataset, kind: &str, genes: &Genes) -> Result<Option<Self>> {
        let Some(table) = dataset.tables.get(kind) else { return Ok(None) };
        let (from, to, sizes) = (table.texts("regulator")?, table.texts("target")?, sizes(table)?);
        let (regulators, targets) = (names(&genes.regulators), names(&genes.targets));
        let sources = lookup(&regulators, &genes.regulators, dataset);
        let (sinks, selves) = (lookup(&targets, &genes.targets, dataset), genes.selves());
        let rows: Vec<usize> = (0..from.len()).filter(|&row| sizes[row] > 0.0).collect();
        ensure!(!rows.is_empty(), Data, "`{kind}` has no edge: every row's weight is 0");
        let mut known = Self { weights: BTreeMap::new(), untested: 0 };
        for &row in &rows {
            let (sources, sinks) = (sources.all(&from[row]), sinks.all(&to[row]));
            let pairs = sources.iter().flat_map(|&r| sinks.iter().map(move |&t| (r, t)));
            let tested: Vec<_> = pairs.filter(|&(r, t)| selves[t] != Some(r)).collect();
            known.untested += usize::from(tested.is_empty());
            for (regulator, target) in tested {
                let weight = known.weights.entry((regulator as u32, target as u32)).or_default();
                *weight = weight.max(sizes[row]);
            }
        }
        ensure!(
            !known.weights.is_empty(),
            Data,
            "none of the {} edges in `{kind}` joins a tested pair: its regulators are {} and its \
             targets {}, but the network's are {} and {}",
            rows.len(),
            examples(&from, 3),
            examples(&to, 3),
            examples(&regulators, 3),
            examples(&targets, 3)
        );
        Ok(Some(known))
    }
}

/// The size of each row's weight: the column `weight`, or else a third and last column of numbers.
/// A row with 0 is no edge, as in DREAM's lists of all pairs; one with no weight has 1.
fn sizes(table: &Table) -> Result<Vec<f32>> {
    let is_weight = |(name, column): &(&str, &Column)| {
        let is_lone = table.ncols() == 3 && !["regulator", "target"].contains(name);
        name.eq_ignore_ascii_case("weight") || (is_lone && !matches!(column, Column::Text(_)))
    };
    let Some((name, _)) = table.iter().find(is_weight) else { return Ok(vec![1.0; table.nrows()]) };
    let size =
        |weight: f64| if weight.is_nan() { 1.0 } else { (weight.abs() as f32).min(f32::MAX) };
    Ok(table.numbers(name)?.into_iter().map(size).collect())
}

fn lookup<'a>(names: &'a [String], genes: &[Gene], dataset: &Dataset) -> Lookup<'a> {
    let present = |gene: &Gene| dataset.rna.features.get(gene.index) == Some(&gene.name);
    Lookup::alias_columns(&dataset.rna).iter().fold(Lookup::new(names), |lookup, aliases| {
        let alias =
            |gene: &Gene| if present(gene) { aliases[gene.index].clone() } else { String::new() };
        lookup.with_aliases(&genes.iter().map(alias).collect::<Vec<_>>())
    })
}

/// What was likely before the fit.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Priors {
    /// The caller's edges, with their weights.
    pub listed: BTreeMap<Pair, f32>,
    /// The pairs where the regulator's motif lies near the target.
    pub sites: BTreeMap<Pair, Site>,
    /// The names of those sites' peaks and motifs.
    pub site_names: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Site {
    pub weight: f32,
    /// Places among the `site_names`.
    pub peak: u32,
    pub motif: u32,
}

impl Priors {
    /// Peaks are linked to genes in these `cells` of the dataset.
    pub fn read(
        job: &Job,
        dataset: &Dataset,
        cells: &[usize],
        genes: &Genes,
        settings: &motifs::Settings,
    ) -> Result<Self> {
        let listed = KnownEdges::read(dataset, "prior", genes)?.map(|known| known.weights);
        let [regulators, targets] = [&genes.regulators, &genes.targets].map(|all| positions(all));
        let edges = motifs::prior(job, dataset, cells, &regulators, &targets, settings)?;
        let places = |all: &[usize]| HashMap::<usize, u32>::from_iter(all.iter().copied().zip(0..));
        let (regulators, targets) = (places(&regulators), places(&targets));
        let (mut sites, mut site_names) = (BTreeMap::new(), IndexSet::new());
        for edge in edges.into_iter().flatten().filter(|edge| edge.regulator != edge.target) {
            let [peak, motif] =
                [edge.peak, edge.motif].map(|name| site_names.insert_full(name).0 as u32);
            let pair = (regulators[&edge.regulator], targets[&edge.target]);
            sites.insert(pair, Site { weight: edge.weight, peak, motif });
        }
        Ok(Self {
            listed: listed.unwrap_or_default(),
            sites,
            site_names: Vec::from_iter(site_names),
        })
    }
}
