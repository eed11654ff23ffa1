//! A multiome in which the answers are planted: cells on a tree of fates, on a cycle or at rest,
//! whose genes follow the chromatin, splicing and decay equations under a known network.

mod counts;
mod genome;
mod kinetics;
mod settings;
mod system;
mod truth;

use std::sync::Arc;

use crate::compute::Job;
use crate::data::{Dataset, Options, Result, Results};
use settings::Settings;
use system::System;

pub struct Simulation {
    pub dataset: Dataset,
    /// The tables `cells`, `genes`, `edges`, `links`, `transitions` and, if asked for,
    /// `knockouts`; the noise-free layers; and the text `motifs` and the table `genome`, which are
    /// written as the JASPAR and FASTA files that the network reads.
    pub truth: Results,
}

pub fn simulate(job: &Job, options: &Options) -> Result<Simulation> {
    let settings = Settings::of(options)?;
    job.require_memory(
        (70.0 * settings.cells as f64 + 1e4) * settings.genes as f64,
        "the simulation",
    )?;
    let system = Arc::new(System::draw(settings));
    let dataset = counts::observe(job, &system)?;
    let truth = truth::describe(job, &system, &dataset)?;
    Ok(Simulation { dataset, truth })
}
