//! The network, and the ops that it runs on.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod cell_graphs;
mod error_rates;
mod models;
mod ops;
mod ordinary;
mod outputs;
mod planted;
mod priors;
mod recovery;
mod reference_data;
mod tissue;
