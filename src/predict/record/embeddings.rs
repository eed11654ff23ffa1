//! The embeddings in which metacells are formed.

use ndarray::Array1;

use crate::io::model_file::stored;
use crate::nn::{LinearWeights, StackWeights};
use crate::predict::integration::Integration;
use crate::predict::integration::genes::Genes;
use crate::predict::integration::latent::{Encoder, Latent};
use crate::predict::integration::linear::Linear;
use crate::predict::learn::Scaling;
use crate::predict::metacells::Embeddings;
use crate::predict::training::Preparation;
use crate::prep::lsi::Lsi;
use crate::prep::pca::Pca;
use crate::prep::scale::Scale;

stored!(Preparation { embeddings: Embeddings, scaling: Scaling });

stored!(Embeddings { main: Integration, peaks: Option<Integration> });

stored!(enum Integration = "Integration" {
    Given,
    Linear(Linear),
    Wnn { linear: Linear, seed: u64 },
    Latent(Latent),
});

stored!(Genes { variable: Vec<usize>, counted: Vec<bool>, scale: Scale });

stored!(Linear { rna: Option<(Genes, Pca)>, atac: Option<Lsi> });

stored!(Latent {
    rna: Option<(Genes, Encoder)>,
    atac: Option<(Vec<usize>, Encoder)>,
    peaks: usize,
    shared: bool,
    centre: Array1<f32>,
    spread: Array1<f32>,
});

stored!(Encoder { hidden: StackWeights, mean: LinearWeights });
