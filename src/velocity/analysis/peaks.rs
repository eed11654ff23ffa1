//! How each linked peak follows its gene's kc, ρ, δ and κ.

use std::sync::Arc;

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use super::quantity::Quantity::{self, *};
use crate::compute::{Job, sparse};
use crate::data::{Csr, Dataset, Options, Result, Results, Table, random};
use crate::prep::{depth, graph, scale, stats};
use crate::velocity::{CHUNK, Fit, Model};
use crate::{bail, ensure};

const QUANTITIES: [Quantity; 4] = [Kc, Rho, Decoupling, Coupling];
const MOST_BINS: usize = 10;
/// Links are smoothed this many at a time.
const BLOCK: usize = 512;

struct Settings {
    genes: Vec<String>,
    most_cells: usize,
    seed: u64,
}

impl Settings {
    fn of(options: &Options) -> Self {
        Self {
            genes: options.list("test_genes"),
            most_cells: options.count("test_cells"),
            seed: options.seed(),
        }
    }
}

/// Values over cells, with their ranks.
struct Profile {
    values: Vec<f32>,
    ranks: Vec<f64>,
}

impl Profile {
    fn of(values: ndarray::ArrayView1<f32>) -> Self {
        let values = values.to_vec();
        Self { ranks: stats::ranks(&values), values }
    }
}

/// In nats, between quantile bins of two rankings, less Miller and Madow's estimate of its bias.
pub fn mutual_information(x: &[f64], y: &[f64]) -> f64 {
    let cells = x.len() as f64;
    let bins = ((cells / 20.0).sqrt() as usize).clamp(2, MOST_BINS);
    let bin = |rank: f64| ((rank - 0.5) / cells * bins as f64) as usize;
    let mut joint = Array2::<f64>::zeros((bins, bins));
    x.iter().zip(y).for_each(|(&x, &y)| joint[[bin(x), bin(y)]] += 1.0);
    let entropy = |counts: &mut dyn Iterator<Item = &f64>| {
        let shares = counts.filter(|&&count| count > 0.0).map(|count| count / cells);
        shares.map(|share| 0.5 / cells - share * share.ln()).sum::<f64>() - 0.5 / cells
    };
    let margins: f64 = (0..2).map(|axis| entropy(&mut joint.sum_axis(Axis(axis)).iter())).sum();
    (margins - entropy(&mut joint.iter())).max(0.0)
}

/// For each of `QUANTITIES`, genes × rows.
fn rates(job: &Job, fit: &Fit, rows: &[usize], genes: &[usize]) -> Result<[Array2<f32>; 4]> {
    job.require_memory(16.0 * rows.len() as f64 * genes.len() as f64, "the analysis of peaks")?;
    let mut rates = QUANTITIES.map(|_| Array2::zeros((genes.len(), rows.len())));
    for (at, rows) in rows.chunks(CHUNK).enumerate() {
        job.check()?;
        let decoded = fit.decode_means(&fit.posterior, rows, genes)?;
        for (all, quantity) in rates.iter_mut().zip(QUANTITIES) {
            all.slice_mut(s![.., at * CHUNK..at * CHUNK + rows.len()])
                .assign(&quantity.of(&decoded).t());
        }
    }
    Ok(rates)
}

/// Usable cells × links: the counts of each link's `peaks`, at one depth.
fn accessibility(fit: &Fit, dataset: &Dataset, peaks: &[&[usize]]) -> Result<Csr> {
    let counts = scale::peak_counts(dataset)?.select_rows(&fit.cells().kept);
    let ones = |peaks: &&[usize]| peaks.iter().map(|&peak| (peak as u32, 1.0)).collect::<Vec<_>>();
    let membership = Csr::from_rows(counts.ncols(), peaks.iter().map(ones)).transpose();
    let depths: Vec<f32> = counts.row_sums().iter().map(|&depth| depth as f32).collect();
    Ok(sparse::sparse_product(&counts, &membership).scale_rows(&depth::factors_to(1e4, &depths)))
}

/// Pearson's and Spearman's correlation and the mutual information, link by link and then quantity
/// by quantity. `genes` gives each link's row of `rates`.
fn measures(
    job: &Job,
    smoothing: &Csr,
    counts: &Csr,
    genes: &[usize],
    rates: &[Array2<f32>; 4],
) -> Result<Vec<[f64; 3]>> {
    let (links, mut measures) = ((0..genes.len()).collect::<Vec<_>>(), Vec::new());
    for block in links.chunks(BLOCK) {
        let smoothed = sparse::times_sparse(smoothing, &counts.select_columns(block));
        let of_gene = |links: &[usize]| {
            job.check()?;
            let rates = rates.each_ref().map(|rates| Profile::of(rates.row(genes[links[0]])));
            let of_link = |link: &usize| {
                let peak = Profile::of(smoothed.column(link - block[0]));
                rates.each_ref().map(|rate| {
                    let information = mutual_information(&peak.ranks, &rate.ranks);
                    [
                        stats::pearson(&peak.values, &rate.values),
                        stats::pearson(&peak.ranks, &rate.ranks),
                        information,
                    ]
                })
            };
            Ok(links.iter().flat_map(of_link).collect::<Vec<_>>())
        };
        let by_gene = block.par_chunk_by(|&a, &b| genes[a] == genes[b]).map(of_gene);
        measures.extend(by_gene.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        job.progress("peaks", block[0] + block.len(), links.len())?;
    }
    Ok(measures)
}

pub fn peaks(
    job: &Job,
    model: &Arc<Model>,
    dataset: &Dataset,
    options: &Options,
) -> Result<Results> {
    let Some(map) = &model.peaks else {
        bail!(Data, "the model has no peaks: it was fitted without chromatin");
    };
    ensure!(dataset.has_atac(), Data, "the data has no ATAC modality, so no peaks to analyse");
    let (settings, fit) = (Settings::of(options), Fit::of_model(job, model, dataset, options)?);
    let mut genes =
        Vec::from_iter(fit.places(&fit.listed_genes(job, &settings.genes)?).into_iter().flatten());
    genes.sort_unstable();
    let found = map.locate(dataset)?.0;
    let chosen = |(link, (gene, _))| Some((link, genes.binary_search(&gene).ok()?));
    let (links, link_genes): (Vec<usize>, Vec<usize>) =
        map.links().enumerate().filter(|link| !found[link.0].is_empty()).filter_map(chosen).unzip();
    ensure!(!links.is_empty(), Data, "none of the genes to analyse has a peak in the data");
    let has_atac = &fit.prepared.has_atac;
    let assayed: Vec<usize> = (0..has_atac.len()).filter(|&row| has_atac[row]).collect();
    ensure!(
        assayed.len() >= 10,
        Data,
        "only {} usable cells have ATAC; at least 10 are needed",
        assayed.len()
    );
    let mut rng = random::stream(settings.seed, "peaks", 0);
    let sample = random::subset(&mut rng, assayed.len(), settings.most_cells);
    let rows: Vec<usize> = sample.into_iter().map(|at| assayed[at]).collect();
    let edges = fit.cells().graph.map(|_, to, _| f32::from(has_atac[to]));
    let peaks: Vec<&[usize]> = links.iter().map(|&link| &*found[link]).collect();
    let (counts, rates) = (accessibility(&fit, dataset, &peaks)?, rates(job, &fit, &rows, &genes)?);
    let measures =
        measures(job, &graph::smoothing(&edges).select_rows(&rows), &counts, &link_genes, &rates)?;
    let repeated: Vec<usize> = links.iter().flat_map(|&link| QUANTITIES.map(|_| link)).collect();
    let described = map.table(&model.genes).select(&repeated);
    let measure = |at: usize| measures.iter().map(|row| row[at]).collect::<Vec<_>>();
    let table = Table::new()
        .with("gene", described.texts("gene")?)
        .with("peak", described.texts("peak")?)
        .with("role", described.texts("role")?)
        .with("quantity", QUANTITIES.map(Quantity::name).repeat(links.len()))
        .with("pearson", measure(0))
        .with("spearman", measure(1))
        .with("mutual_information", measure(2));
    let summary = Table::new().with("cells", vec![rows.len()]).with("genes", vec![genes.len()]);
    Ok(Results::new()
        .with("summary", summary.with("links", vec![links.len()]))
        .with("peaks", table))
}
