//! Likely edges of the network, from the regulators' motifs in each target's linked peaks or
//! promoter.

pub mod factors;
pub mod pattern;
mod regions;
pub mod scan;
mod sequences;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;

use crate::compute::Job;
use crate::data::names::{Lookup, examples};
use crate::data::{Dataset, Options, Result};
use crate::prep::gene_peaks::links;
use crate::{bail, ensure};
use pattern::{Motif, Pattern};
use regions::Regions;
use scan::{Hit, Scanner};

#[derive(Debug, Clone)]
pub struct Settings {
    /// Of a site.
    pub largest_p: f64,
    pub links: links::Settings,
}

impl Settings {
    pub fn of(options: &Options) -> Self {
        Self { largest_p: options.number("motif_p"), links: links::Settings::of(options) }
    }
}

/// A regulator with a site near a target. Both are positions among the dataset's genes.
#[derive(Debug, Clone, PartialEq)]
pub struct MotifEdge {
    pub regulator: usize,
    pub target: usize,
    /// −ln of the chance that as much other sequence holds as good a site; above 0.
    pub weight: f32,
    /// The peak that holds the best site, or the promoter's range.
    pub peak: String,
    pub motif: String,
}

/// At most one edge for each pair, target by target. None unless the dataset has the side files
/// `motifs` and `genome`. Peaks are linked in `cells`, which ascend.
pub fn prior(
    job: &Job,
    dataset: &Dataset,
    cells: &[usize],
    regulators: &[usize],
    targets: &[usize],
    settings: &Settings,
) -> Result<Option<Vec<MotifEdge>>> {
    let (motifs, path) = match (dataset.tables.get("motifs"), dataset.tables.get("genome")) {
        (None, None) => return Ok(None),
        (Some(motifs), Some(genome)) => (motifs, PathBuf::from(genome.texts("path")?.concat())),
        _ => bail!(Argument, "`motifs` and `genome` work only together: give both"),
    };
    let motifs = of_regulators(job, dataset, Motif::from_table(motifs)?, regulators)?;
    let regions = Regions::of(job, dataset, cells, targets, &settings.links)?;
    let sequences = regions.read(job, &path)?;

    job.progress("scanning for motifs", 0, 1)?;
    let (gc, largest_p) = (sequences.gc(), settings.largest_p);
    let bases: usize = sequences.bases.iter().map(Vec::len).sum();
    let sites = 2.0 * (bases * motifs.len()) as f64 * largest_p.max(2e-4);
    job.require_memory(50.0 * sites, "the motifs' sites")?;
    let pattern =
        |(motif, _): &(Motif, _)| job.check().map(|()| Pattern::new(&motif.counts, gc, largest_p));
    let patterns = motifs.par_iter().map(pattern).collect::<Result<_>>()?;
    let best = BestSites::of(Scanner::new(patterns).scan(job, &sequences.bases)?, motifs.len());
    job.progress("scanning for motifs", 1, 1)?;

    let mut motif_counts = vec![0.0; dataset.rna.features.len()];
    motifs.iter().flat_map(|motif| &motif.1).for_each(|&gene| motif_counts[gene] += 1.0);
    let mut edges = Vec::new();
    for (&target, own) in targets.iter().zip(&regions.of_targets) {
        let mut rarest: BTreeMap<usize, (f64, usize, usize)> = BTreeMap::new();
        for &region in own {
            for hit in &best.by_region[region] {
                let site = (best.rate(hit, bases), region, hit.motif as usize);
                for &regulator in &motifs[site.2].1 {
                    let known = rarest.entry(regulator).or_insert(site);
                    *known = if site.0 < known.0 { site } else { *known };
                }
            }
        }
        let length: usize = own.iter().map(|&region| sequences.bases[region].len()).sum();
        edges.extend(rarest.into_iter().map(|(regulator, (rate, region, motif))| {
            let expected = rate * length as f64 * motif_counts[regulator];
            let (range, peak) = regions.all.get_index(region).expect("a listed region");
            MotifEdge {
                regulator,
                target,
                weight: (-(-(-expected).exp_m1()).ln() as f32).max(f32::MIN_POSITIVE),
                peak: peak
                    .map_or_else(|| sequences.name(range), |at| dataset.atac.features[at].clone()),
                motif: motifs[motif].0.id.clone(),
            }
        }));
    }
    Ok(Some(edges))
}

/// The motifs that name any of the regulators, each with those regulators.
fn of_regulators(
    job: &Job,
    dataset: &Dataset,
    motifs: Vec<Motif>,
    regulators: &[usize],
) -> Result<Vec<(Motif, Vec<usize>)>> {
    let lookup = Lookup::of(&dataset.rna);
    let names = examples(motifs.iter().map(|motif| &motif.name), 5);
    let with_owners = |motif: Motif| {
        let mut owners = factors::named_by(&motif.name, &lookup);
        owners.retain(|gene| regulators.contains(gene));
        (!owners.is_empty()).then_some((motif, owners))
    };
    let matched: Vec<_> = motifs.into_iter().filter_map(with_owners).collect();
    ensure!(
        !matched.is_empty(),
        Data,
        "no motif is named after a regulator: the motifs have {names}, the regulators are {}",
        examples(regulators.iter().map(|&gene| &dataset.rna.features[gene]), 5)
    );
    let has_motif = |gene: &&usize| matched.iter().any(|(_, owners)| owners.contains(gene));
    let covered = regulators.iter().filter(has_motif).count();
    job.info(format!("{covered} of the {} regulators have a motif", regulators.len()));
    Ok(matched)
}

/// Each motif's best site in each region.
struct BestSites {
    by_region: Vec<Vec<Hit>>,
    /// For each motif, the p-values of those sites, ascending.
    p_values: Vec<Vec<f32>>,
}

impl BestSites {
    fn of(mut by_region: Vec<Vec<Hit>>, motifs: usize) -> Self {
        let mut p_values = vec![Vec::new(); motifs];
        for hits in &mut by_region {
            hits.sort_by(|a, b| a.motif.cmp(&b.motif).then(a.p_value.total_cmp(&b.p_value)));
            hits.dedup_by_key(|hit| hit.motif);
            hits.iter().for_each(|hit| p_values[hit.motif as usize].push(hit.p_value));
        }
        p_values.iter_mut().for_each(|own| own.sort_by(f32::total_cmp));
        Self { by_region, p_values }
    }

    /// Sites as good as this one to a base, on two strands. Repeats and CpG islands hold some
    /// words far more often than independent bases would, so the observed rate counts if higher.
    fn rate(&self, hit: &Hit, bases: usize) -> f64 {
        let as_good = self.p_values[hit.motif as usize].partition_point(|&p| p <= hit.p_value);
        (as_good as f64 / bases as f64).max(2.0 * f64::from(hit.p_value))
    }
}
