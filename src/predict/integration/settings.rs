//! The options of the embedding, read once.

use crate::data::{Dataset, Options, Result};
use crate::prep::scale::Scale;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Embedding {
    PcaLsi,
    Wnn,
    ScviPeakvi,
    Multivi,
    Pca,
    Lsi,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub embedding: Embedding,
    /// The dataset's own embedding, which takes the place of that.
    pub representation: Option<String>,
    pub scale: Scale,
    pub components: usize,
    pub genes: usize,
    pub peaks: usize,
    pub steps: usize,
    pub seed: u64,
}

impl Settings {
    pub fn of(options: &Options) -> Self {
        Self {
            embedding: match options.choice("integration").as_str() {
                "wnn" => Embedding::Wnn,
                "scvi_peakvi" => Embedding::ScviPeakvi,
                "multivi" => Embedding::Multivi,
                "pca" => Embedding::Pca,
                "lsi" => Embedding::Lsi,
                _ => Embedding::PcaLsi,
            },
            representation: options.text("representation"),
            scale: Scale::of(options),
            components: options.count("components"),
            genes: options.count("embedding_genes"),
            peaks: options.count("embedding_peaks"),
            steps: options.count("embedding_steps"),
            seed: options.seed(),
        }
    }

    /// The dataset's own embedding, if one is named.
    pub fn given(&self, dataset: &Dataset) -> Result<Option<ndarray::Array2<f32>>> {
        self.representation.as_ref().map(|name| dataset.embedding(name).cloned()).transpose()
    }
}
