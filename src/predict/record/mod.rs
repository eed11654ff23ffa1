//! The model as its file holds it. The names declared here are the format, and nothing under them
//! names or describes a single cell.

mod embeddings;
mod fits;
mod format1;

use std::sync::Arc;

use super::Model;
use super::plan::{Part, Plan};
use super::settings::{FeatureSet, Sizes};
use super::targets::Target;
use super::training::{Preparation, TargetFit};
use crate::data::{Options, Result, Table};
use crate::io::model_file::{Saved, stored};

stored!(Model {
    options: Options,
    fingerprint: u64,
    plan: Arc<Plan>,
    preparations: Vec<Option<Arc<Preparation>>>,
    fits: Vec<Arc<TargetFit>>,
});

stored!(Plan {
    cell_count: usize,
    sizes: Sizes,
    genes: Vec<String>,
    passed: usize,
    peaks: Vec<String>,
    features: Vec<usize>,
    normalise: bool,
    sets: Vec<FeatureSet>,
    targets: Vec<Target>,
    parts: Vec<Part>,
    gene_quality: Table,
    limits: Table,
    note: String,
});

stored!(Sizes { train: usize, validation: usize, test: usize });

stored!(Target {
    name: String,
    kind: String,
    index: Option<usize>,
    gene: Option<usize>,
    peaks: Vec<usize>,
    distances: Vec<i64>,
    reason: String,
});

stored!(Part { targets: Vec<usize>, sets: Vec<FeatureSet>, left_out: Vec<usize>, unimodal: bool });

impl Saved for Model {
    type Record = Self;
    type Format1 = format1::Format1;

    fn to_record(&self) -> Result<Self> {
        Ok(self.clone())
    }

    fn from_record(record: Self) -> Result<Self> {
        record.options.validate()?;
        record.validate().map(|()| record)
    }

    fn from_format1(old: Self::Format1) -> Result<Self> {
        Self::from_record(old.into())
    }
}
