//! Accuracy against a reference network, with the measures of BEELINE (Pratapa et al. 2020).

use std::collections::HashSet;

use super::ranking::rank;
use crate::compute::Job;
use crate::data::names::{Lookup, examples};
use crate::data::{Dataset, Options, Result, Results, Table};
use crate::network::Model;
use crate::network::genes::{Gene, Genes, names};
use crate::{bail, ensure};

/// The known edges, as places among a model's regulators and targets.
pub struct Reference {
    edges: HashSet<(usize, usize)>,
    /// Its rows that name a pair that was not tested.
    untested: usize,
}

impl Reference {
    /// A reference may name genes in any way that `dataset` does.
    pub fn new(table: &Table, genes: &Genes, dataset: &Dataset) -> Result<Self> {
        let (from, to) = (table.texts("regulator")?, table.texts("target")?);
        let (regulators, targets) = (names(&genes.regulators), names(&genes.targets));
        let sources = lookup(&regulators, &genes.regulators, dataset);
        let (sinks, selves) = (lookup(&targets, &genes.targets, dataset), genes.selves());
        let (mut edges, mut untested) = (HashSet::new(), 0);
        for (from, to) in from.iter().zip(&to) {
            let pairs =
                sources.all(from).iter().flat_map(|&r| sinks.all(to).iter().map(move |&t| (r, t)));
            let tested: Vec<_> = pairs.filter(|&(r, t)| selves[t] != Some(r)).collect();
            untested += usize::from(tested.is_empty());
            edges.extend(tested);
        }
        ensure!(
            !edges.is_empty(),
            Data,
            "none of the {} reference edges joins a tested pair: its regulators are {} and its \
             targets {}, but the network's are {} and {}",
            from.len(),
            examples(&from, 3),
            examples(&to, 3),
            examples(&regulators, 3),
            examples(&targets, 3)
        );
        Ok(Self { edges, untested })
    }
}

fn lookup<'a>(names: &'a [String], genes: &[Gene], dataset: &Dataset) -> Lookup<'a> {
    let present = |gene: &Gene| dataset.rna.features.get(gene.index) == Some(&gene.name);
    Lookup::alias_columns(&dataset.rna).iter().fold(Lookup::new(names), |lookup, aliases| {
        let alias =
            |gene: &Gene| if present(gene) { aliases[gene.index].clone() } else { String::new() };
        lookup.with_aliases(&genes.iter().map(alias).collect::<Vec<_>>())
    })
}

/// Tied scores count as one threshold, so their order is of no account.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Accuracy {
    pub pairs: usize,
    pub true_pairs: usize,
    /// Average precision.
    pub auprc: f64,
    pub auroc: f64,
    /// The precision among as many best pairs as there are true ones.
    pub early_precision: f64,
}

impl Accuracy {
    /// `ranked` holds each pair's score and whether it is true, best first.
    pub fn of(ranked: &[(f32, bool)]) -> Self {
        let true_pairs = ranked.iter().filter(|pair| pair.1).count();
        let (positives, negatives) = (true_pairs as f64, (ranked.len() - true_pairs) as f64);
        let [mut seen, mut found, mut precisions, mut wins, mut early] = [0.0; 5];
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let (size, hits) =
                (tied.len() as f64, tied.iter().filter(|pair| pair.1).count() as f64);
            early += hits / size * (positives - seen).clamp(0.0, size);
            wins += (size - hits) * (found + hits / 2.0);
            (seen, found) = (seen + size, found + hits);
            precisions += hits * found / seen;
        }
        Self {
            pairs: ranked.len(),
            true_pairs,
            auprc: precisions / positives,
            auroc: wins / (positives * negatives),
            early_precision: early / positives,
        }
    }
}

/// One row over all tested pairs, and one over those of the reference's own regulators: a ChIP
/// study says nothing of the factors that it did not assay.
pub fn table(model: &Model, reference: &Reference) -> Result<Table> {
    let (ranked, assayed) =
        (rank(model)?, reference.edges.iter().map(|edge| edge.0).collect::<HashSet<_>>());
    let rows = [false, true].map(|only_assayed| {
        let pairs = ranked.iter().filter(|pair| !only_assayed || assayed.contains(&pair.regulator));
        let judged = pairs
            .map(|pair| (pair.score, reference.edges.contains(&(pair.regulator, pair.target))));
        Accuracy::of(&judged.collect::<Vec<_>>())
    });
    let chance = |row: Accuracy| row.true_pairs as f64 / row.pairs as f64;
    Ok(Table::new()
        .with("regulators", vec!["all", "in the reference"])
        .with("pairs", rows.map(|row| row.pairs).to_vec())
        .with("true_pairs", rows.map(|row| row.true_pairs).to_vec())
        .with("untested_reference_edges", vec![reference.untested; 2])
        .with("chance", rows.map(chance).to_vec())
        .with("auprc", rows.map(|row| row.auprc).to_vec())
        .with("auroc", rows.map(|row| row.auroc).to_vec())
        .with("early_precision", rows.map(|row| row.early_precision).to_vec())
        .with("early_precision_ratio", rows.map(|row| row.early_precision / chance(row)).to_vec()))
}

/// The table `evaluation`, against the dataset's table `reference`.
pub fn evaluate(job: &Job, model: &Model, dataset: &Dataset, _: &Options) -> Result<Results> {
    let Some(known) = dataset.tables.get("reference") else {
        bail!(
            Data,
            "there is no reference network: give `reference`, with columns regulator and target"
        )
    };
    job.check()?;
    let evaluation = table(model, &Reference::new(known, &model.run.genes, dataset)?)?;
    Ok(Results::new().with("summary", evaluation.select(&[0])).with("evaluation", evaluation))
}
