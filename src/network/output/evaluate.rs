//! Accuracy against a reference network, with the measures of BEELINE (Pratapa et al. 2020).

use std::collections::HashSet;

use crate::bail;
use crate::compute::Job;
use crate::data::{Dataset, Options, Result, Results, Table};
use crate::network::known::KnownEdges;
use crate::network::{Edge, Model};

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
pub fn table(ranked: &[Edge], reference: &KnownEdges) -> Table {
    let assayed: HashSet<usize> = reference.weights.keys().map(|pair| pair.0 as usize).collect();
    let is_known =
        |edge: &Edge| reference.weights.contains_key(&(edge.regulator as u32, edge.target as u32));
    let rows = [false, true].map(|only_assayed| {
        let edges = ranked.iter().filter(|edge| !only_assayed || assayed.contains(&edge.regulator));
        Accuracy::of(&edges.map(|edge| (edge.score, is_known(edge))).collect::<Vec<_>>())
    });
    let chance = |row: Accuracy| row.true_pairs as f64 / row.pairs as f64;
    Table::new()
        .with("regulators", vec!["all", "in the reference"])
        .with("pairs", rows.map(|row| row.pairs).to_vec())
        .with("true_pairs", rows.map(|row| row.true_pairs).to_vec())
        .with("untested_reference_edges", vec![reference.untested; 2])
        .with("chance", rows.map(chance).to_vec())
        .with("auprc", rows.map(|row| row.auprc).to_vec())
        .with("auroc", rows.map(|row| row.auroc).to_vec())
        .with("early_precision", rows.map(|row| row.early_precision).to_vec())
        .with("early_precision_ratio", rows.map(|row| row.early_precision / chance(row)).to_vec())
}

/// The table `evaluation`, against the dataset's table `reference`.
pub fn evaluate(job: &Job, model: &Model, dataset: &Dataset, _: &Options) -> Result<Results> {
    let Some(known) = KnownEdges::read(dataset, "reference", &model.run.genes)? else {
        bail!(
            Data,
            "there is no reference network: give `reference`, with columns regulator and target"
        )
    };
    job.check()?;
    let evaluation = table(&model.rank().edges, &known);
    Ok(Results::new().with("summary", evaluation.select(&[0])).with("evaluation", evaluation))
}
