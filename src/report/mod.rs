//! `report.html`: one offline page on the results of `run`. Charts show samples of the cells, so
//! its size does not grow with them.

mod chart;
mod network;
mod page;
mod picture;
mod prediction;
mod quality;
mod velocity;

use page::{Page, readable};
pub use picture::add_layout;

use crate::compute::Job;
use crate::data::options::Scope;
use crate::data::{Dataset, Options, Result, Results, Table};

const TOP_GENES: usize = 20;

/// The page. Any of the parts `velocity/`, `network/` and `predict/` may be absent from `results`.
pub fn html(job: &Job, dataset: &Dataset, results: &Results, options: &Options) -> Result<String> {
    let (mut page, seed) = (Page::default(), options.seed());
    page.facts(&[
        ("Cells", dataset.cells.len().to_string()),
        ("Genes", dataset.rna.features.len().to_string()),
        ("Peaks", dataset.atac.features.len().to_string()),
        ("Seed", seed.to_string()),
        ("Version", env!("CARGO_PKG_VERSION").into()),
    ]);
    if let Ok(steps) = results.table("steps") {
        page.table("What was run", steps, usize::MAX, true);
    }
    let [velocity, network, predict] =
        ["velocity/", "network/", "predict/"].map(|part| results.under(part));
    if velocity.contains("cells") {
        velocity::section(job, &mut page, dataset, &velocity, seed)?;
    }
    if network.contains("edges") {
        network::section(&mut page, &network)?;
    }
    if predict.contains("metrics") {
        prediction::section(&mut page, &predict)?;
    }
    if let Ok(genes) = results.table("genes") {
        page.section("Genes", "What the three methods say of each gene.");
        let listed = [
            "gene",
            "beta",
            "gamma",
            "coupling",
            "top_regulators",
            "mechanisms",
            "spearman_rna",
            "spearman_atac",
            "spearman_both",
            "explained_by",
        ];
        page.table("From genes.tsv", &columns(genes, &listed), TOP_GENES, true);
    }
    job.check()?;
    quality::section(&mut page, dataset, results)?;
    options_section(&mut page, options)?;
    Ok(page.finish())
}

fn options_section(page: &mut Page, options: &Options) -> Result<()> {
    page.section("Options", "With the input, the seed and the version, these repeat the run.");
    let all = options.to_table(&[Scope::Run, Scope::Velocity, Scope::Network, Scope::Predict]);
    // Where finished steps were kept changes no result.
    let names = all.texts("name")?;
    let all = rows_where(&all, |row| names[row] != "checkpoint");
    let (values, defaults) = (all.texts("value")?, all.texts("default")?);
    let all = columns(&all, &["name", "value", "help"]);
    let changed = rows_where(&all, |row| values[row] != defaults[row]);
    if changed.nrows() > 0 {
        page.table("Options that differ from their defaults", &changed, usize::MAX, true);
    }
    page.table("All options", &all, usize::MAX, false);
    Ok(())
}

/// Those of the named columns that the table has.
fn columns(table: &Table, names: &[&str]) -> Table {
    let present = names.iter().filter_map(|name| Some((name, table.get(name)?.clone())));
    present.fold(Table::new(), |chosen, (name, column)| chosen.with(name, column))
}

fn rows_where(table: &Table, keep: impl Fn(usize) -> bool) -> Table {
    table.select(&(0..table.nrows()).filter(|&row| keep(row)).collect::<Vec<_>>())
}

/// Shows some (name, column) values of a part's `summary`, and its warnings.
fn summarise(page: &mut Page, part: &Results, facts: &[(&str, &str)]) -> Result<()> {
    let summary = part.table("summary")?;
    let value = |column: &str| readable(summary.get(column)?).pop().filter(|text| !text.is_empty());
    page.facts(
        &facts
            .iter()
            .filter_map(|&(name, column)| Some((name, value(column)?)))
            .collect::<Vec<_>>(),
    );
    ["warnings", "note"].into_iter().filter_map(value).for_each(|warning| page.warning(&warning));
    Ok(())
}
