//! Whether genes and peaks are placed on one build of the genome.
//!
//! Promoters are open, so a true start site lies in a peak far more often than a place some tens
//! of kilobases away. On another build it is just such a place.

use statrs::distribution::{Binomial, DiscreteCDF};

use super::{GeneSite, Genome, PROMOTER, Range};
use crate::data::Result;
use crate::ensure;

/// Distances from a start site, on either side, at which the chance of a peak is measured.
const DECOYS: [i64; 4] = [10_000, 20_000, 40_000, 80_000];
/// Fewer genes or peaks cannot tell.
const LEAST_FEATURES: usize = 20;
/// Start sites must beat twice the odds of chance, at this level. Between builds a few per cent of
/// the genes stay in place, which beats chance itself.
const LEAST_ODDS_RATIO: f64 = 2.0;
const LEVEL: f64 = 0.01;
/// Peaks on this share of the promoters need no test, which tiles of the genome would fail.
const AMPLE_SHARE: f64 = 0.5;

pub fn check(genome: &Genome) -> Result<()> {
    let is_near_peaks = |site: &&GeneSite| genome.sorted.contains_key(&site.body.chromosome);
    let sites: Vec<&GeneSite> = genome.genes.iter().flatten().filter(is_near_peaks).collect();
    if sites.len().min(genome.peaks.len()) < LEAST_FEATURES {
        return Ok(());
    }
    let on_peaks = |shift: i64| {
        let is_on_peak = |site: &&&GeneSite| {
            let own = site.window(PROMOTER.0, PROMOTER.1);
            let shifted = Range { start: own.start + shift, end: own.end + shift, ..own };
            !genome.overlapping(&shifted).is_empty()
        };
        sites.iter().filter(is_on_peak).count()
    };
    let (found, genes) = (on_peaks(0), sites.len() as f64);
    let decoys: usize = DECOYS.iter().map(|&shift| on_peaks(shift) + on_peaks(-shift)).sum();
    let chance = (decoys + 1) as f64 / (2.0 * DECOYS.len() as f64 * genes + 2.0);
    let to_beat = LEAST_ODDS_RATIO * chance / (1.0 + (LEAST_ODDS_RATIO - 1.0) * chance);
    let null = Binomial::new(to_beat, sites.len() as u64).expect("a probability");
    let share = found as f64 / genes;
    ensure!(
        share >= AMPLE_SHARE || (found > 0 && null.sf(found as u64 - 1) < LEVEL),
        Data,
        "the gene positions are likely of another genome build than the peaks: {:.0}% of {genes} \
         genes have a peak on their promoter, and {:.0}% would by chance; give the `annotation` of \
         the build that the reads were aligned to",
        100.0 * share,
        100.0 * chance
    );
    Ok(())
}
