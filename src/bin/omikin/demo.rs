//! `omikin demo`: the joined analysis of a small simulation, scored against what was planted.

use std::collections::HashSet;

use omikin::compute::Job;
use omikin::data::options::Scope;
use omikin::data::{Options, Result, Results, Table};
use omikin::operations;
use omikin::prep::stats::{median, spearman};

use crate::layout::RUN_REPORT;
use crate::outputs::Outputs;

/// Few enough genes to predict, and trees, that all six models finish within the minute.
const SMALL: [(&str, usize); 3] = [("variable_targets", 8), ("random_targets", 0), ("trees", 100)];

pub fn run(job: &Job, mut outputs: Outputs, options: &Options) -> Result<String> {
    let simulation = operations::simulate(job, options)?;
    let options =
        SMALL.iter().try_fold(options.clone(), |all, (name, value)| all.with(name, value))?;
    let (model, results) = operations::fit(job, Scope::Run, &simulation.dataset, &options)?;
    let report = outputs.main.join(RUN_REPORT);
    outputs.model(&model)?;
    outputs.results(job, &simulation.dataset, &results)?;
    outputs.commit(job)?;
    Ok(format!(
        "{}Open {} to look at it.\n",
        scores(&results, &simulation.truth)?,
        report.display()
    ))
}

fn pairs(edges: &Table) -> Result<impl Iterator<Item = (String, String)>> {
    Ok(edges.texts("regulator")?.into_iter().zip(edges.texts("target")?))
}

fn scores(results: &Results, truth: &Results) -> Result<String> {
    let inferred = results.table("velocity/cells")?.numbers("latent_time")?;
    let times = inferred.into_iter().zip(truth.table("cells")?.numbers("time")?);
    let (inferred, planted): (Vec<f64>, Vec<f64>) = times.filter(|pair| !pair.0.is_nan()).unzip();
    let time = spearman(&inferred, &planted);

    let planted: HashSet<_> = pairs(truth.table("edges")?)?.collect();
    let (edges, count) = (results.table("network/edges")?, planted.len());
    let found = pairs(edges)?.take(count).filter(|pair| planted.contains(pair)).count();
    let chance = count * count / edges.nrows();

    let metrics = results.table("predict/metrics")?;
    let (splits, sets) = (metrics.texts("split")?, metrics.texts("features")?);
    let correlations = metrics.numbers("spearman")?;
    let [rna, atac, both] = ["rna", "atac", "both"].map(|set| {
        let rows = (0..metrics.nrows()).filter(|&row| splits[row] == "test" && sets[row] == set);
        median(&rows.map(|row| correlations[row]).collect::<Vec<_>>())
    });
    Ok(format!(
        "velocity  latent time against the planted time: Spearman {time:.2}\n\
         network   {found} of the best {count} edges were planted; chance would give {chance}\n\
         predict   median test Spearman: {rna:.2} from RNA, {atac:.2} from ATAC, {both:.2} from both\n"
    ))
}
