//! Reading and writing files.

#[path = "../common/mod.rs"]
mod common;

mod annotations;
mod droplets;
mod faults;
mod folders;
mod formats;
mod fuzz;
mod fuzz_models;
mod genomes;
mod inspect;
mod joins;
mod outputs;
mod pairing;
mod real_files;
mod scales;
mod sheets;
mod strays;
mod support;
