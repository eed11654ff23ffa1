//! HDF5, as far as single-cell files use it. Nothing outside this module names `hdf5_pure`.

mod array;
mod copy;
mod decode;
mod item;
mod node;
mod structure;
mod write;

pub use array::Field;
pub use item::{Attribute, Item};
pub use node::{Node, Reader, has_signature};
pub use write::write;
