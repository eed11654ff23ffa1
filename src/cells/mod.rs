//! The one picture of the cells that the methods share: which cells and genes are kept, their
//! counts on one scale for all samples, which cells are alike, and which come before which.

mod align;
mod chromatin;
mod counts;
mod draft;
mod fit;
mod genes;
mod input;
mod layer;
mod logged;
pub mod order;
mod reference;
mod rna;
mod samples;
mod settings;
mod space;
mod strays;

pub use align::{capture_ratio, count_units};
pub use counts::Counts;
pub use genes::least_detections;
pub use input::{finite_column, usable};
pub use layer::{Layer, weighted_sums};
use ndarray::Array2;
pub use order::Order;
pub use reference::{ChromatinReference, Reference};
pub use rna::{Rna, Transcripts};
pub use samples::Samples;
pub use settings::Settings;
pub use space::{MOST_FITTED_CELLS, Space, side_by_side};

use crate::data::{Csr, Dataset};
use crate::prep::neighbours::Neighbours;

/// Smoothing needs this many cells.
pub const LEAST_CELLS: usize = 10;
/// The picture of the cells, and so their direction, does not depend on the caller's seed.
pub const FIXED_SEED: u64 = 0;
/// The status of a cell that is kept.
pub const KEPT: &str = "ok";

/// Rows are the kept cells, and a gene is its position in the dataset.
pub struct Cells {
    /// Each row's position in the dataset, ascending.
    pub kept: Vec<usize>,
    /// For each of the dataset's cells, `KEPT` or why it is set aside.
    pub status: Vec<&'static str>,
    /// The kept cells, with all that is known of them but their counts.
    pub metadata: Dataset,
    pub samples: Samples,
    pub rna: Rna,
    /// Peak counts summed by gene. A gene with no promoter peak, or not among `genes`, has none.
    pub chromatin: Option<Counts>,
    /// The expressed variable genes, which place the cells. Ascending.
    pub genes: Vec<usize>,
    /// For each gene, its dispersion among genes of like mean; NaN if it is constant.
    pub variability: Vec<f64>,
    /// For each gene, why its kinetics cannot be fitted, or "" if they can. Empty for cells that
    /// were mapped onto a reference, which has made that choice.
    pub gene_status: Vec<&'static str>,
    /// Principal components of the RNA.
    pub components: Array2<f32>,
    /// Where neighbours are sought: those components and the chromatin's with the samples brought
    /// together, or the caller's representation.
    pub points: Array2<f32>,
    pub neighbours: Neighbours,
    /// Symmetric, with weights of 1, and across samples: those neighbours, or the caller's graph.
    pub graph: Csr,
    pub graph_is_given: bool,
    /// Averages each cell with its neighbours, within its sample if that is large enough.
    pub smoothing: Csr,
    /// Averages across samples, if `smoothing` does not.
    pub blending: Option<Csr>,
    pub reference: Reference,
    pub warnings: Vec<String>,
}

impl Cells {
    pub fn count(&self) -> usize {
        self.kept.len()
    }

    /// Those of `genes` that have the counts, and any chromatin, that the kinetics need.
    pub fn kinetic_genes(&self) -> Vec<usize> {
        (0..self.gene_status.len()).filter(|&gene| self.gene_status[gene].is_empty()).collect()
    }

    /// Whether each cell has chromatin.
    pub fn has_atac(&self) -> Vec<bool> {
        self.chromatin.as_ref().map_or_else(|| vec![false; self.count()], Counts::assayed)
    }
}
