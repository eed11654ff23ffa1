//! The options that shape the picture of the cells.

use crate::data::{Dataset, Options, Result};
use crate::prep::gene_peaks::links;
use crate::prep::scale::Scale;

#[derive(Debug, Clone)]
pub struct Settings {
    pub scale: Scale,
    pub genes: usize,
    /// If there are any, the variable genes are chosen among them.
    pub candidates: Vec<String>,
    pub components: usize,
    pub neighbours: usize,
    pub batch: Option<String>,
    pub reference_batch: Option<String>,
    pub representation: Option<String>,
    pub neighbour_graph: Option<String>,
    /// Whether to link peaks to genes, if the dataset has both.
    pub chromatin: bool,
    pub links: links::Settings,
}

impl Settings {
    pub fn of(options: &Options) -> Result<Self> {
        Ok(Self {
            scale: Scale::of(options),
            genes: options.count("genes"),
            candidates: options.list("velocity_candidates"),
            components: options.count("components"),
            neighbours: options.count("neighbours"),
            batch: options.text("batch"),
            reference_batch: options.text("reference_batch"),
            representation: options.text("representation"),
            neighbour_graph: options.text("neighbour_graph"),
            chromatin: !options.flag("rna_only"),
            links: links::Settings::of(options),
        })
    }

    /// For new cells, which may lack a column, embedding or graph that a model was `fitted` with.
    pub fn for_new_cells(mut self, fitted: &Self, dataset: &Dataset) -> Self {
        let columns = &dataset.cell_columns;
        let inherited = |name: &String, own: &Option<String>| own.as_ref() == Some(name);
        self.batch.take_if(|name| inherited(name, &fitted.batch) && columns.get(name).is_none());
        self.reference_batch.take_if(|name| inherited(name, &fitted.reference_batch));
        self.representation.take_if(|name| {
            inherited(name, &fitted.representation) && !dataset.embeddings.contains_key(name)
        });
        self.neighbour_graph.take_if(|name| {
            inherited(name, &fitted.neighbour_graph) && !dataset.graphs.contains_key(name)
        });
        self
    }

    /// Smoothing over much of a small sample would flatten it.
    pub fn neighbours_among(&self, cells: usize) -> usize {
        self.neighbours.min((cells / 5).max(2))
    }
}
