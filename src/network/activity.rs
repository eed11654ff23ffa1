//! Regulon activity: how far each regulator's targets are, in each cell, where it would put them.
//!
//! Many targets together are far less noisy than the regulator's own few counts, and they follow its
//! protein, not its RNA.

use ndarray::{Array2, ArrayView1};

use super::cells::{GENES_AT_ONCE, OrderedCells};
use super::infer::design::{CLIP, z_scores};
use super::{Edge, Model};
use crate::cells::Transcripts;
use crate::compute::Job;
use crate::compute::gemm::gemm;
use crate::data::{Dataset, Result, Table};

/// A regulon is this many of a regulator's best targets.
const REGULON_SIZE: usize = 50;

/// The column `cell`, and for each regulator the sum of its regulon's z-scores, weighted by the
/// edges' signed squared scores, as a z-score over the cells. `edges` are the model's, best first,
/// and `targets` its targets' positions in the dataset. A shard's scores are not final, so it has none.
pub fn table(
    job: &Job,
    model: &Model,
    edges: &[Edge],
    dataset: &Dataset,
    cells: &OrderedCells,
    targets: &[Option<usize>],
) -> Result<Option<Table>> {
    if !model.settings.shard.is_whole() {
        return Ok(None);
    }
    let regulators = model.regulators();
    let mut weights = Array2::zeros((targets.len(), regulators.len()));
    let mut sizes = vec![0; regulators.len()];
    for edge in edges.iter().filter(|edge| targets[edge.target].is_some() && edge.score > 0.0) {
        if sizes[edge.regulator] < REGULON_SIZE {
            sizes[edge.regulator] += 1;
            weights[[edge.target, edge.regulator]] = f32::from(edge.sign) * edge.score.powi(2);
        }
    }
    let used = |(place, gene): (usize, &Option<usize>)| {
        gene.filter(|_| weights.row(place).iter().any(|&w| w != 0.0)).map(|gene| (place, gene))
    };
    let used: Vec<(usize, usize)> = targets.iter().enumerate().filter_map(used).collect();
    let mut sums = Array2::zeros((cells.count(), regulators.len()));
    for some in used.chunks(GENES_AT_ONCE) {
        job.check()?;
        let (places, genes): (Vec<usize>, Vec<usize>) = some.iter().copied().unzip();
        let values = z_scores(cells.values(Transcripts::Total, &genes), CLIP);
        let weights = weights.select(ndarray::Axis(0), &places);
        gemm(1.0, values.view(), weights.view(), 1.0, sums.view_mut());
    }
    let mut table = Table::new().with("cell", dataset.cells.clone());
    for (gene, sums) in regulators.iter().zip(sums.columns()) {
        // Symbols may repeat, and columns may not.
        let mut name = gene.name.clone();
        while table.get(&name).is_some() {
            name += &format!(".{}", gene.index);
        }
        table = table.with(&name, cells.spread(standardised(sums)));
    }
    Ok(Some(table))
}

/// NaN for a regulator that has no target.
fn standardised(sums: ArrayView1<f32>) -> Vec<f64> {
    let sums = sums.mapv(f64::from);
    let spread = sums.std(0.0);
    sums.mapv_into(|sum| f64::from((sum / spread) as f32)).to_vec()
}
