//! Joining the files of one sample, and joining samples.

mod files;
mod genes;
mod likeness;
mod peaks;
mod samples;
mod twins;

pub use files::{add_rna, join_files};
pub use samples::join_samples;
