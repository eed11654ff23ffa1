//! From a model to its scores, tables and exports.

pub mod effects;
pub mod evaluate;
mod fdr;
mod graphml;
mod mechanism;
mod prior;
pub mod ranking;
mod summary;
mod tables;
