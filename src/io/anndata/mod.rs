//! `.h5ad` and `.h5mu`, after anndata's on-disk format, from version 0.5 on.

mod copy;
mod decode;
mod encode;
mod entries;
mod graft;
mod modalities;
mod neighbours;
mod overlay;
mod read;
mod write;

pub use modalities::read_h5mu;
pub use read::read_h5ad;
pub use write::write_dataset;

/// Graphs that scVelo keeps in `uns`, not in `obsp`.
const GRAPHS_IN_UNS: [&str; 2] = ["velocity_graph", "velocity_graph_neg"];
