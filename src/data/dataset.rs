//! The dataset: cells, their RNA and chromatin, and what the caller knows about them.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::names::examples;
use super::{Column, Csr, Element, Error, Origin, Result, Table};
use crate::{bail, ensure};

/// Limits on shapes, far above any atlas, so that a false claim is refused before it allocates.
pub const MAX_CELLS: usize = 200_000_000;
pub const MAX_FEATURES: usize = 20_000_000;

/// The layers that the methods read.
pub mod layer {
    /// A modality's main matrix: total RNA, or ATAC fragments in peaks.
    pub const X: &str = "X";
    pub const SPLICED: &str = "spliced";
    pub const UNSPLICED: &str = "unspliced";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Omic {
    Rna,
    Atac,
}

impl Omic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rna => "rna",
            Self::Atac => "atac",
        }
    }
}

/// Genes or peaks. Names may repeat: everything works by position.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Modality {
    pub features: Vec<String>,
    pub columns: Table,
    /// Cells × features.
    pub layers: BTreeMap<String, Arc<Csr>>,
}

impl Modality {
    pub fn select_features(&self, features: &[usize]) -> Self {
        Self {
            features: features.iter().map(|&at| self.features[at].clone()).collect(),
            columns: self.columns.select(features),
            layers: map_values(&self.layers, |layer| Arc::new(layer.select_columns(features))),
        }
    }

    fn select_cells(&self, cells: &[usize]) -> Self {
        let layers = map_values(&self.layers, |layer| Arc::new(layer.select_rows(cells)));
        Self { layers, ..self.clone() }
    }
}

fn map_values<V>(map: &BTreeMap<String, V>, change: impl Fn(&V) -> V) -> BTreeMap<String, V> {
    map.iter().map(|(name, value)| (name.clone(), change(value))).collect()
}

/// Cloning is cheap: matrices are shared.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dataset {
    pub cells: Vec<String>,
    pub cell_columns: Table,
    pub rna: Modality,
    /// No features without chromatin. A cell that was not assayed has an empty row.
    pub atac: Modality,
    /// Cells × dimensions.
    pub embeddings: BTreeMap<String, Arc<Array2<f32>>>,
    /// Cells × cells.
    pub graphs: BTreeMap<String, Arc<Csr>>,
    /// Side tables, such as "annotation"; docs/data.md lists their columns.
    pub tables: BTreeMap<String, Table>,
    /// The cell that the input marks as the root.
    pub root: Option<usize>,
    /// Further tables with a row per cell, from anndata's `obsm`. Kept for the output only.
    pub cell_frames: BTreeMap<String, Table>,
    /// anndata's `uns`, such as the colours of clusters. Kept for the output only.
    pub unstructured: Arc<BTreeMap<String, Element>>,
    /// The file from which an output copies what the dataset does not hold.
    pub origin: Origin,
}

impl Dataset {
    pub fn new(cells: Vec<String>) -> Result<Self> {
        let count = cells.len();
        ensure!(count > 0, Data, "a dataset needs at least one cell");
        ensure!(count <= MAX_CELLS, Limit, "{count} cells are past the limit of {MAX_CELLS}");
        Ok(Self { cells, ..Self::default() })
    }

    pub fn modality(&self, omic: Omic) -> &Modality {
        match omic {
            Omic::Rna => &self.rna,
            Omic::Atac => &self.atac,
        }
    }

    pub fn modality_mut(&mut self, omic: Omic) -> &mut Modality {
        match omic {
            Omic::Rna => &mut self.rna,
            Omic::Atac => &mut self.atac,
        }
    }

    /// Names a modality's features, which comes before its layers and columns.
    pub fn set_features(&mut self, omic: Omic, features: Vec<String>) -> Result<()> {
        let (count, name, modality) = (features.len(), omic.name(), self.modality_mut(omic));
        ensure!(count > 0, Data, "the {name} modality needs at least one feature");
        ensure!(
            count <= MAX_FEATURES,
            Limit,
            "{count} features are past the limit of {MAX_FEATURES}"
        );
        let known = modality.features.len();
        ensure!(known == 0 || known == count, Data, "{count} names for {known} {name} features");
        modality.features = features;
        Ok(())
    }

    pub fn check_layer_shape(&self, omic: Omic, name: &str, given: (usize, usize)) -> Result<()> {
        let wanted = (self.cells.len(), self.modality(omic).features.len());
        let hint = if given == (wanted.1, wanted.0) { "; it looks transposed" } else { "" };
        ensure!(
            given == wanted,
            Data,
            "{} layer {name:?} has {} cells × {} features, but the dataset has {} × {}{hint}",
            omic.name(),
            given.0,
            given.1,
            wanted.0,
            wanted.1
        );
        Ok(())
    }

    /// Values are checked when a method reads the layer, so an unused one may hold NaN.
    pub fn set_layer(&mut self, omic: Omic, name: &str, matrix: Csr) -> Result<()> {
        self.check_layer_shape(omic, name, (matrix.nrows(), matrix.ncols()))?;
        self.modality_mut(omic).layers.insert(name.to_owned(), Arc::new(matrix));
        Ok(())
    }

    pub fn set_cell_column(&mut self, name: &str, column: Column) -> Result<()> {
        let (given, cells) = (column.len(), self.cells.len());
        ensure!(given == cells, Data, "column {name:?} has {given} values for {cells} cells");
        self.cell_columns.insert(name, column)
    }

    pub fn set_feature_column(&mut self, omic: Omic, name: &str, column: Column) -> Result<()> {
        let modality = self.modality_mut(omic);
        let (given, features) = (column.len(), modality.features.len());
        ensure!(
            given == features,
            Data,
            "column {name:?} has {given} values for {features} features"
        );
        modality.columns.insert(name, column)
    }

    pub fn check_embedding_rows(&self, name: &str, given: usize) -> Result<()> {
        let cells = self.cells.len();
        ensure!(given == cells, Data, "embedding {name:?} has {given} rows for {cells} cells");
        Ok(())
    }

    pub fn set_embedding(&mut self, name: &str, embedding: Array2<f32>) -> Result<()> {
        self.check_embedding_rows(name, embedding.nrows())?;
        self.embeddings.insert(name.to_owned(), Arc::new(embedding));
        Ok(())
    }

    pub fn check_graph_shape(&self, name: &str, (rows, columns): (usize, usize)) -> Result<()> {
        let cells = self.cells.len();
        ensure!(
            (rows, columns) == (cells, cells),
            Data,
            "graph {name:?} is {rows} × {columns}, but the dataset has {cells} cells"
        );
        Ok(())
    }

    pub fn set_graph(&mut self, name: &str, graph: Csr) -> Result<()> {
        self.check_graph_shape(name, (graph.nrows(), graph.ncols()))?;
        self.graphs.insert(name.to_owned(), Arc::new(graph));
        Ok(())
    }

    pub fn has_layer(&self, omic: Omic, name: &str) -> bool {
        self.modality(omic).layers.contains_key(name)
    }

    pub fn has_splicing(&self) -> bool {
        self.has_layer(Omic::Rna, layer::SPLICED) && self.has_layer(Omic::Rna, layer::UNSPLICED)
    }

    pub fn has_atac(&self) -> bool {
        !self.atac.layers.is_empty()
    }

    /// A layer whose values are all finite.
    pub fn layer(&self, omic: Omic, name: &str) -> Result<&Arc<Csr>> {
        let modality = self.modality(omic);
        let Some(matrix) = modality.layers.get(name) else {
            let present = examples(modality.layers.keys(), 20);
            bail!(Data, "there is no {} layer {name:?}; the layers are: {present}", omic.name());
        };
        let offender = || self.first_offender(omic, name, |value| !value.is_finite());
        match (!matrix.survey().is_finite).then(offender).flatten() {
            Some(place) => Err(Error::Data(format!("{place}; values must be finite"))),
            None => Ok(matrix),
        }
    }

    /// Describes a layer's first negative value.
    pub fn first_negative(&self, omic: Omic, name: &str) -> Option<String> {
        self.modality(omic).layers.get(name).filter(|all| all.survey().has_negative)?;
        self.first_offender(omic, name, |value| value < 0.0)
    }

    /// Describes a layer's first stored value that `offends`, by cell and feature name.
    pub fn first_offender(
        &self,
        omic: Omic,
        name: &str,
        offends: impl Fn(f32) -> bool + Sync,
    ) -> Option<String> {
        let modality = self.modality(omic);
        let matrix = modality.layers.get(name)?;
        let at = matrix.position(offends)?;
        let cell = &self.cells[matrix.starts().partition_point(|&start| start <= at) - 1];
        let feature = &modality.features[matrix.indices()[at] as usize];
        let kind = if omic == Omic::Rna { "gene" } else { "peak" };
        let (omic, value) = (omic.name(), matrix.values()[at]);
        Some(format!("{omic} layer {name:?} holds {value} at cell {cell:?}, {kind} {feature:?}"))
    }

    /// An embedding whose values are all finite.
    pub fn embedding(&self, name: &str) -> Result<&Array2<f32>> {
        let Some(embedding) = self.embeddings.get(name) else {
            let present = examples(self.embeddings.keys(), 20);
            bail!(Data, "there is no embedding {name:?}; the embeddings are: {present}");
        };
        ensure!(embedding.ncols() > 0, Data, "embedding {name:?} has no dimensions");
        if let Some(((cell, _), value)) = embedding.indexed_iter().find(|(_, x)| !x.is_finite()) {
            bail!(Data, "embedding {name:?} holds {value} at cell {:?}", self.cells[cell]);
        }
        Ok(embedding)
    }

    /// A graph whose weights are all finite and positive.
    pub fn graph(&self, name: &str) -> Result<&Csr> {
        let Some(graph) = self.graphs.get(name) else {
            let present = examples(self.graphs.keys(), 20);
            bail!(Data, "there is no graph {name:?}; the graphs are: {present}");
        };
        if let Some((from, to, weight)) = graph.triplets().find(|t| !t.2.is_finite() || t.2 < 0.0) {
            let (from, to) = (&self.cells[from], &self.cells[to]);
            bail!(Data, "graph {name:?} has weight {weight} from cell {from:?} to cell {to:?}");
        }
        Ok(graph)
    }

    /// All that is known of the cells but their counts.
    pub fn without_layers(&self) -> Self {
        let mut rest = self.clone();
        rest.rna.layers.clear();
        rest.atac.layers.clear();
        rest
    }

    /// The given distinct cells, in the given order.
    pub fn select_cells(&self, cells: &[usize]) -> Self {
        let subgraph = |graph: &Arc<Csr>| Arc::new(graph.select_rows(cells).select_columns(cells));
        Self {
            cells: cells.iter().map(|&cell| self.cells[cell].clone()).collect(),
            cell_columns: self.cell_columns.select(cells),
            rna: self.rna.select_cells(cells),
            atac: self.atac.select_cells(cells),
            embeddings: map_values(&self.embeddings, |all| Arc::new(all.select(Axis(0), cells))),
            graphs: map_values(&self.graphs, subgraph),
            tables: self.tables.clone(),
            cell_frames: map_values(&self.cell_frames, |frame| frame.select(cells)),
            unstructured: Arc::clone(&self.unstructured),
            origin: self.origin.detached(),
            root: self.root.and_then(|root| cells.iter().position(|&cell| cell == root)),
        }
    }
}
