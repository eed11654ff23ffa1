//! Calling cells against empty droplets.
//!
//! As in EmptyDrops (Lun et al. 2019), an empty droplet is a small multinomial sample of one
//! ambient profile, whereas cells differ from each other. Departures: EmptyDrops takes all barcodes
//! under 100 counts to be ambient, which in a shallow library are cells, and tests each barcode on
//! its own, which a shallow cell fails. Here the barcodes of one depth are judged together, by a
//! divergence that does not depend on depth.

use crate::data::Sum;
use crate::prep::groups::spread_evenly;
use crate::prep::stats::{mean, order};

/// Why such a barcode is set aside.
pub const EMPTY_DROPLET: &str = "empty droplet";

/// With fewer genes a total is their expression, not a depth, and any cell may look odd.
pub const LEAST_GENES_TO_JUDGE: usize = 30;
/// A barcode under both this share of a typical cell and this many counts is empty in any case.
const TRACE: (f64, f64) = (0.05, 100.0);
/// A barcode with this share of a deep cell's counts is a cell in any case.
const SURELY_A_CELL: f64 = 1.0 / 3.0;
/// Barcodes are ambient if they diverge by less than this share of what cells do...
const AMBIENT_DIVERGENCE: f64 = 0.25;
/// ...by this many standard errors.
const LEAST_Z: f64 = 2.5;
/// This many of the sure cells show the tissue's profile and their divergence from it.
const MOST_CELLS: usize = 4000;

/// For each barcode of total RNA, whether it holds no cell.
pub fn empty_droplets(rna: &Sum) -> Vec<bool> {
    if rna.ncols() < LEAST_GENES_TO_JUDGE {
        return vec![false; rna.nrows()];
    }
    // Normalising hides a barcode's total, but not how few genes it has.
    let are_counts = rna.is_whole();
    let detected =
        || rna.of_rows(&Vec::from_iter(0..rna.nrows()), &|_, genes, _| genes.len() as f64);
    let totals: Vec<f64> = if are_counts { rna.row_sums() } else { detected() };
    let ascending: Vec<usize> = order(&totals).into_iter().filter(|&at| totals[at] > 0.0).collect();
    let trace = (TRACE.0 * total_at(0.5, &totals, &ascending)).min(TRACE.1);
    let mut is_empty = Vec::from_iter(totals.iter().map(|&total| total < trace));
    if are_counts {
        // Droplets can hold most of a library's counts, so the median count may lie in one.
        let deep = total_at(0.75, &totals, &ascending);
        let barcodes = Barcodes { counts: rna, totals: &totals };
        barcodes.ambient(&ascending, deep, trace).into_iter().for_each(|at| is_empty[at] = true);
    }
    is_empty
}

/// The most cells that count as a handful among so many.
pub fn handful(cells: usize) -> usize {
    (cells / 30).min(12)
}

/// The total of the barcode up to which this share of all counts lies, which is a cell however many
/// are nearly empty. The deepest handful have no say, as they may be clumps.
fn total_at(share: f64, totals: &[f64], ascending: &[usize]) -> f64 {
    let ascending = &ascending[..ascending.len() - handful(ascending.len())];
    let mut rest = ascending.iter().map(|&at| totals[at]).sum::<f64>() * share;
    let reaches_share = |total: &f64| {
        rest -= total;
        rest <= 0.0
    };
    ascending.iter().map(|&at| totals[at]).find(reaches_share).unwrap_or(0.0)
}

struct Barcodes<'a> {
    counts: &'a Sum<'a>,
    totals: &'a [f64],
}

/// The pooled counts of some barcodes, as each gene's share of `total`.
struct Profile {
    shares: Vec<f64>,
    total: f64,
}

impl Barcodes<'_> {
    fn profile(&self, barcodes: &[usize]) -> Profile {
        let total: f64 = barcodes.iter().map(|&at| self.totals[at]).sum();
        let mut shares = vec![0.0; self.counts.ncols()];
        // In the order of the matrix, which reads it fastest.
        let mut barcodes = barcodes.to_vec();
        barcodes.sort_unstable();
        for part in &self.counts.0 {
            let sums = part.narrowed(&barcodes).column_sums();
            shares.iter_mut().zip(sums).for_each(|(share, sum)| *share += sum / total);
        }
        Profile { shares, total }
    }

    /// Σ w (q − p)² between each barcode's true shares q and the profile p, without bias from
    /// counting: of n counts, x (x − 1) / n (n − 1) estimates q².
    fn divergences(&self, barcodes: &[usize], profile: &Profile, weights: &[f64]) -> Vec<f64> {
        let shares = &profile.shares;
        let constant: f64 = weights.iter().zip(shares).map(|(w, p)| w * p * p).sum();
        self.counts.of_rows(barcodes, &|at, genes, counts| {
            let (n, pairs) = (self.totals[at], (self.totals[at] - 1.0).recip());
            let term = |(&gene, &count): (&u32, &f32)| {
                let (gene, x) = (gene as usize, f64::from(count));
                weights[gene] * x * ((x - 1.0) * pairs - 2.0 * shares[gene])
            };
            constant + genes.iter().zip(counts).map(term).sum::<f64>() / n
        })
    }

    /// The barcodes that are samples of one ambient profile, if there is one.
    fn ambient(&self, ascending: &[usize], deep: f64, trace: f64) -> Vec<usize> {
        let under = |total: f64| ascending.partition_point(|&at| self.totals[at] < total);
        let (shallow, cells) = ascending.split_at(under((SURELY_A_CELL * deep).max(2.0)));
        let first_judged = under(trace.max(2.0));
        if first_judged >= shallow.len() || cells.is_empty() {
            return Vec::new();
        }
        // The deepest of the shallow barcodes are the likeliest to be cells.
        let pooled = (3 * shallow.len()).div_ceil(4);
        let cells = &spread_evenly(cells, MOST_CELLS);
        let (ambient, tissue) = (self.profile(&shallow[..pooled]), self.profile(cells));
        // χ² weights, bounded so that no rare gene decides.
        let even = (tissue.shares.len() as f64).recip();
        let weights: Vec<f64> = tissue.shares.iter().map(|share| (share + even).recip()).collect();
        let weighted = || weights.iter().zip(&ambient.shares).map(|(w, p)| w * p);
        let of_cells = mean(&self.divergences(cells, &tissue, &weights));
        let bound = AMBIENT_DIVERGENCE * of_cells;
        let noise = weighted().sum::<f64>() / ambient.total;
        let spread = 2.0 * weighted().map(|term| term * term).sum::<f64>();

        // The change point at which the precision-weighted evidence for ambient RNA is greatest.
        let judged = self.divergences(&shallow[first_judged..], &ambient, &weights);
        let (mut evidence, mut precision, mut best) = (0.0, 0.0, None);
        let mut look_ambient = Vec::new();
        for (rank, divergence) in (first_judged..).zip(judged) {
            let n = self.totals[shallow[rank]];
            let variance = spread / (n * (n - 1.0)) + (of_cells / 3.0).powi(2);
            // A pool's own noise draws it towards its members, and away from the others.
            let divergence = divergence + if rank < pooled { noise } else { -noise };
            look_ambient.extend((divergence < bound).then_some(shallow[rank]));
            evidence += (bound - divergence.min(of_cells + 3.0 * variance.sqrt())) / variance;
            precision += variance.recip();
            if best.is_none_or(|(most, _, _)| evidence > most) {
                best = Some((evidence, precision, rank));
            }
        }
        let (evidence, precision, last) = best.expect("a judged barcode");
        // Evidence beyond what pure ambient RNA would give is chance.
        let z = evidence.min(bound * precision) / precision.sqrt();
        // One small cell type is uniform too, but it is a minority with a profile of its own.
        let gaps = ambient.shares.iter().zip(&tissue.shares).map(|(a, t)| (a - t).powi(2));
        let from_tissue = gaps.zip(&weights).map(|(gap, w)| w * gap).sum::<f64>() - noise;
        let is_ambient = from_tissue < bound / 2.0 || 2 * last >= ascending.len();
        if !(z > LEAST_Z && is_ambient) {
            return Vec::new();
        }
        // Past the change point droplets and cells mingle, and are deep enough to be judged singly.
        let below = shallow.iter().filter(|&&at| self.totals[at] <= self.totals[shallow[last]]);
        below.copied().chain(look_ambient).collect()
    }
}
