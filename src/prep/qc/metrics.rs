//! What quality control measures in each cell, and the limits that it may hold each measure to.

use super::settings::{Candidates, Settings};
use crate::data::names::{Lookup, examples};
use crate::data::{Csr, Dataset, Result};
use crate::ensure;
use crate::prep::stats::median;

/// Makes a median absolute deviation estimate a normal distribution's SD.
const MAD_TO_SD: f64 = 1.4826;
/// Spreads are taken to be at least this large, or cells that are nearly alike would be outliers
/// for trifles. At four deviations they allow a factor of two, and five percentage points.
const LEAST_LOG_SPREAD: f64 = 0.175;
const LEAST_PERCENT_SPREAD: f64 = 1.25;

const NO_LIMIT: f64 = f64::INFINITY;

pub struct Metric {
    pub name: &'static str,
    /// The paper's low and high limit. The data's limits apply on the same sides.
    pub paper: [f64; 2],
    logged: bool,
}

pub const RNA_COUNTS: Metric = Metric { name: "rna_counts", paper: [1e3, 4e4], logged: true };
pub const GENES_DETECTED: Metric =
    Metric { name: "genes_detected", paper: [1e3, 6e3], logged: true };
const MITO_PERCENT: Metric =
    Metric { name: "mito_percent", paper: [-NO_LIMIT, 35.0], logged: false };
pub const ATAC_COUNTS: Metric = Metric { name: "atac_counts", paper: [1e3, 1e5], logged: true };
pub const NUCLEOSOME_SIGNAL: Metric =
    Metric { name: "nucleosome_signal", paper: [-NO_LIMIT, 1.7], logged: true };
pub const TSS_ENRICHMENT: Metric =
    Metric { name: "tss_enrichment", paper: [3.0, NO_LIMIT], logged: true };

impl Metric {
    /// The median, less and plus `deviations` scaled median absolute deviations.
    pub fn limits_from(&self, values: &[f64], deviations: f64) -> [f64; 2] {
        let on_scale = |&value: &f64| if self.logged { value.ln() } else { value };
        let scaled: Vec<f64> = values.iter().map(on_scale).filter(|x| x.is_finite()).collect();
        let centre = median(&scaled);
        let gaps: Vec<f64> = scaled.iter().map(|value| (value - centre).abs()).collect();
        let least = if self.logged { LEAST_LOG_SPREAD } else { LEAST_PERCENT_SPREAD };
        let reach = deviations * (MAD_TO_SD * median(&gaps)).max(least);
        [(-1.0, self.paper[0]), (1.0, self.paper[1])].map(|(side, paper): (f64, f64)| {
            let limit = centre + side * reach;
            match paper.is_finite() && limit.is_finite() {
                true if self.logged => limit.exp(),
                true => limit,
                false => side * NO_LIMIT,
            }
        })
    }
}

/// Each metric that the input allows, with a value a cell; NaN where it is unknown.
pub fn measure(
    dataset: &Dataset,
    rna: &Csr,
    atac: Option<&Csr>,
    settings: &Settings,
) -> Result<Vec<(Metric, Vec<f64>)>> {
    let totals = rna.row_sums();
    let detected = (0..rna.nrows()).map(|cell| rna.row(cell).0.len() as f64).collect();
    let measured = [
        (RNA_COUNTS, Some(totals.clone())),
        (GENES_DETECTED, Some(detected)),
        (MITO_PERCENT, mito_percent(dataset, rna, &totals)),
        (ATAC_COUNTS, atac.map(Csr::row_sums)),
        (NUCLEOSOME_SIGNAL, column(dataset, &settings.nucleosome)?),
        (TSS_ENRICHMENT, column(dataset, &settings.tss)?),
    ];
    Ok(measured.into_iter().filter_map(|(metric, values)| Some((metric, values?))).collect())
}

/// None if no gene's name or symbol starts with `mt-`, in either case.
fn mito_percent(dataset: &Dataset, rna: &Csr, totals: &[f64]) -> Option<Vec<f64>> {
    let aliases = Lookup::alias_columns(&dataset.rna);
    let is_mito = |gene: usize| {
        let mut names = aliases.iter().chain([&dataset.rna.features]).map(|names| &names[gene]);
        names.any(|name| name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("mt-")))
    };
    let genes: Vec<usize> = (0..rna.ncols()).filter(|&gene| is_mito(gene)).collect();
    (!genes.is_empty()).then(|| {
        let sums = rna.select_columns(&genes).row_sums();
        sums.iter().zip(totals).map(|(sum, total)| 100.0 * sum / total).collect()
    })
}

/// The first that exists of the columns that an option names. Only the default may find none.
fn column(dataset: &Dataset, candidates: &Candidates) -> Result<Option<Vec<f64>>> {
    let (Candidates { option, names, required }, columns) = (candidates, &dataset.cell_columns);
    let found = names.iter().find(|name| columns.get(name).is_some());
    ensure!(
        found.is_some() || !required,
        Data,
        "option `{option}` names {}, but the cell columns are: {}",
        examples(names, 5),
        examples(columns.iter().map(|(name, _)| name), 20)
    );
    found.map(|name| columns.numbers(name)).transpose()
}
