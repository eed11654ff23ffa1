//! The file that a dataset was read from, so that an output can hold all that the file did.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::Dataset;

/// An `.h5ad` or `.h5mu`. It is held open, so it may be moved or deleted meanwhile.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub file: Arc<File>,
    /// The file's size and time when it was read.
    pub stamp: Option<(u64, SystemTime)>,
    /// The modality of the RNA, in an `.h5mu`.
    pub modality: Option<String>,
    /// The file's row of each cell, ascending, if some were left out.
    pub rows: Option<Vec<usize>>,
    /// For each of the file's features, its position among the genes.
    pub genes: Vec<Option<usize>>,
    /// What differs from this is new.
    pub as_read: Dataset,
    /// What only the file holds.
    pub unread: Vec<String>,
}

impl Source {
    pub fn stamp_of(file: &File) -> Option<(u64, SystemTime)> {
        file.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok()
    }
}

#[derive(Clone, Default)]
pub struct Origin {
    pub source: Option<Arc<Source>>,
    /// Entries of the inputs that no output can hold.
    pub lost: Vec<String>,
}

impl Origin {
    /// For a dataset that no longer matches its file.
    pub fn detached(&self) -> Self {
        let unread = self.source.iter().flat_map(|source| &source.unread);
        Self { source: None, lost: self.lost.iter().chain(unread).cloned().collect() }
    }
}

/// Datasets are equal by their content, wherever it came from.
impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Origin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Origin").finish_non_exhaustive()
    }
}
