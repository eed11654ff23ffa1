//! A dataset and its results as the entries of an AnnData.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::overlay::Overlaid;
use super::{GRAPHS_IN_UNS, encode};
use crate::data::{Column, Dataset, Element, Entry, Omic, Result, Table};
use crate::io::combine::{Rows, gather_column, gather_columns};
use crate::io::hdf5::Item;

/// The group of an AnnData that holds an entry. `X` counts as a layer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Obs,
    Var,
    Layers,
    Obsm,
    Obsp,
    Uns,
}

impl Slot {
    pub const ALL: [Self; 6] =
        [Self::Obs, Self::Var, Self::Layers, Self::Obsm, Self::Obsp, Self::Uns];

    pub fn name(self) -> &'static str {
        match self {
            Self::Obs => "obs",
            Self::Var => "var",
            Self::Layers => "layers",
            Self::Obsm => "obsm",
            Self::Obsp => "obsp",
            Self::Uns => "uns",
        }
    }

    pub fn of_graph(name: &str) -> Self {
        if GRAPHS_IN_UNS.contains(&name) { Self::Uns } else { Self::Obsp }
    }

    /// The names of a dataset's entries here.
    pub fn names(self, dataset: &Dataset, omic: Omic) -> Vec<String> {
        let columns = |table: &Table| table.iter().map(|(name, _)| name.to_owned()).collect();
        let graphs = dataset.graphs.keys().filter(|name| Self::of_graph(name) == self).cloned();
        match self {
            Self::Obs => columns(&dataset.cell_columns),
            Self::Var => columns(&dataset.modality(omic).columns),
            Self::Layers => dataset.modality(omic).layers.keys().cloned().collect(),
            Self::Obsm => {
                let frames =
                    dataset.cell_frames.keys().filter(|it| !dataset.embeddings.contains_key(*it));
                dataset.embeddings.keys().chain(frames).cloned().collect()
            }
            Self::Obsp => graphs.collect(),
            Self::Uns => {
                let root = dataset.root.map(|_| ROOT.to_owned());
                let all = graphs.chain(dataset.unstructured.keys().cloned()).chain(root);
                Vec::from_iter(BTreeSet::from_iter(all))
            }
        }
    }
}

pub const ROOT: &str = "iroot";

pub fn column<'a>(table: &'a Table, name: &str) -> Option<&'a Column> {
    table.iter().find(|(own, _)| *own == name).map(|(_, column)| column)
}

/// One modality of a dataset with results, and for each feature to write its place among theirs.
pub struct Entries<'a> {
    pub overlaid: &'a Overlaid,
    pub omic: Omic,
    pub features: &'a Rows,
}

impl Entries<'_> {
    pub fn names(&self, slot: Slot) -> Vec<String> {
        let mut names = slot.names(&self.overlaid.dataset, self.omic);
        names.extend(self.overlaid.layers.keys().filter(|_| slot == Slot::Layers).cloned());
        names
    }

    /// `name` is one of `names`.
    pub fn item(&self, slot: Slot, name: &str) -> Result<Item<'static>> {
        let dataset = &self.overlaid.dataset;
        let listed = |table| column(table, name).expect("a listed column");
        let graph = dataset.graphs.get(name).filter(|_| Slot::of_graph(name) == slot);
        Ok(match (slot, graph, dataset.root.filter(|_| name == ROOT)) {
            (_, Some(graph), _) => encode::sparse(Arc::clone(graph)),
            (Slot::Obs, ..) => {
                let table = &dataset.cell_columns;
                encode::column(listed(table), table.style(name))
            }
            (Slot::Var, ..) => {
                let table = &dataset.modality(self.omic).columns;
                let (values, style) =
                    gather_column(listed(table), table.style(name), self.features);
                encode::column(&values, style.as_ref())
            }
            (Slot::Layers, ..) => self.layer(name),
            (Slot::Obsm, ..) => match dataset.embeddings.get(name) {
                Some(values) => encode::embedding(Arc::clone(values)),
                None => encode::frame(&dataset.cells, &dataset.cell_frames[name]),
            },
            (_, _, Some(root)) => encode::element(&Element::integer(root))?,
            _ => encode::element(&dataset.unstructured[name])?,
        })
    }

    /// Counts are written sparse, and smoothed values dense, as scVelo needs them.
    fn layer(&self, name: &str) -> Item<'static> {
        let Overlaid { dataset, genes, layers, is_wide, .. } = self.overlaid;
        let in_results = Vec::from_iter(self.features.iter().map(|&feature| genes[feature?]));
        match layers.get(name) {
            Some(Entry::Dense(matrix)) if *is_wide => {
                encode::compressed(matrix.clone(), &in_results)
            }
            Some(Entry::Dense(matrix)) => encode::dense(matrix.clone(), in_results),
            Some(Entry::Sparse(matrix)) => encode::sparse(gather_columns(matrix, &in_results)),
            _ => {
                let stored = &dataset.modality(self.omic).layers[name];
                let matrix = gather_columns(stored, self.features);
                match 2 * stored.nnz() > stored.nrows() * stored.ncols() && !stored.is_whole() {
                    true => encode::filled(matrix),
                    false => encode::sparse(matrix),
                }
            }
        }
    }
}
