//! Where format 1 differs. Its barcodes and its predictions of single cells are not read. Its
//! forests keep the training metacells as their reference points, and so predict as they did.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::data::{Options, Table};
use crate::predict::Model;
use crate::predict::plan::{Part, Plan};
use crate::predict::settings::{FeatureSet, Sizes};
use crate::predict::targets::Target;
use crate::predict::training::{Preparation, TargetFit};

#[derive(Deserialize)]
pub struct Format1 {
    options: Options,
    fingerprint: u64,
    plan: OldPlan,
    views: Vec<Option<Arc<Preparation>>>,
    fits: Vec<Arc<TargetFit>>,
}

#[derive(Deserialize)]
struct OldPlan {
    cells: Vec<IgnoredAny>,
    sizes: Sizes,
    genes: Vec<String>,
    passed: usize,
    peaks: Vec<String>,
    features: Vec<usize>,
    normalise: bool,
    sets: Vec<FeatureSet>,
    targets: Vec<Target>,
    parts: Vec<Part>,
    /// Of the cells, of the genes, and the limits.
    quality: (IgnoredAny, Table, Table),
    note: String,
}

impl From<Format1> for Model {
    fn from(Format1 { options, fingerprint, plan: old, views, fits }: Format1) -> Self {
        let plan = Plan {
            cell_count: old.cells.len(),
            sizes: old.sizes,
            genes: old.genes,
            passed: old.passed,
            peaks: old.peaks,
            features: old.features,
            normalise: old.normalise,
            sets: old.sets,
            targets: old.targets,
            parts: old.parts,
            gene_quality: old.quality.1,
            limits: old.quality.2,
            note: old.note,
        };
        Self { options, fingerprint, plan: Arc::new(plan), preparations: views, fits }
    }
}
