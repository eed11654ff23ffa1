//! A motif for each regulator, and a genome that holds its sites in its targets' linked peaks.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::counts::{PEAK_WIDTH, PEAKS, site};
use super::system::{Drive, System};
use crate::data::Table;
use crate::data::random::{self, Rng};

const BASES: [u8; 4] = *b"ACGT";
const MOTIF_WIDTH: usize = 12;
/// Of the 100 sites behind a motif, this many have the consensus base at a position.
const CONSENSUS_COUNT: u32 = 94;
/// The share of edges that have a site, as some regulation is indirect.
const BOUND_SHARE: f64 = 0.8;
/// The sequence around a start site reaches this far on each side, to hold the whole promoter.
const PROMOTER_RADIUS: i64 = 2000;

/// Each regulator's consensus, as places in `BASES`.
fn consensus(system: &System, regulator: usize) -> [usize; MOTIF_WIDTH] {
    let rng = &mut random::stream(system.settings.seed, "simulated motif", regulator as u64);
    std::array::from_fn(|_| rng.random_range(0..4))
}

fn count(base: usize, consensus: usize) -> u32 {
    if base == consensus { CONSENSUS_COUNT } else { (100 - CONSENSUS_COUNT) / 3 }
}

/// In JASPAR's format.
pub fn motifs(system: &System, names: &[String]) -> String {
    let motif = |regulator: usize| {
        let row = |base: usize| {
            let counts = consensus(system, regulator).map(|own| format!("{:3}", count(base, own)));
            format!("{} [ {} ]\n", char::from(BASES[base]), counts.join(" "))
        };
        let rows: String = (0..4).map(row).collect();
        format!(">SM{:04}.1\t{}\n{rows}", regulator + 1, names[regulator])
    };
    (0..system.settings.regulators).map(motif).collect()
}

/// Draws a site from a regulator's motif, on either strand.
fn draw_site(rng: &mut Rng, system: &System, regulator: usize) -> [u8; MOTIF_WIDTH] {
    let draw = |own| *[0, 1, 2, 3].choose_weighted(rng, |&base| count(base, own)).expect("counts");
    let mut bases = consensus(system, regulator).map(draw);
    if rng.random() {
        bases.reverse();
        bases = bases.map(|base| 3 - base);
    }
    bases.map(|base| BASES[base])
}

/// The stretches that are not N: `chrom`, `start` and `sequence`, one for each peak. Each unlinked
/// peak holds the site of a regulator drawn at random.
pub fn stretches(system: &System) -> Table {
    let (mut chromosomes, mut starts, mut sequences) = (vec![], vec![], vec![]);
    let linked: Vec<usize> = (0..PEAKS.len()).filter(|&peak| PEAKS[peak].1).collect();
    for (at, gene) in system.genes.iter().enumerate() {
        let rng = &mut random::stream(system.settings.seed, "simulated sequence", at as u64);
        let mut bound = PEAKS.map(|(_, linked)| {
            Vec::from_iter((!linked).then(|| rng.random_range(0..system.settings.regulators)))
        });
        if let Drive::Regulated(edges) = &gene.drive {
            for edge in edges {
                if rng.random_bool(BOUND_SHARE) {
                    bound[*linked.choose(rng).expect("linked peaks")].push(edge.regulator);
                }
            }
        }
        let (chromosome, tss) = site(at);
        for ((distance, _), regulators) in PEAKS.into_iter().zip(bound) {
            let radius = if distance == 0 { PROMOTER_RADIUS } else { PEAK_WIDTH / 2 };
            let mut bases: Vec<u8> =
                (0..2 * radius).map(|_| BASES[rng.random_range(0..4)]).collect();
            for (nth, regulator) in regulators.into_iter().enumerate() {
                let planted = draw_site(rng, system, regulator);
                let offset = (radius - PEAK_WIDTH / 2) as usize + (2 * nth + 1) * MOTIF_WIDTH;
                bases[offset..][..MOTIF_WIDTH].copy_from_slice(&planted);
            }
            chromosomes.push(chromosome.clone());
            starts.push(tss + distance - radius);
            sequences.push(String::from_utf8(bases).expect("bases are ASCII"));
        }
    }
    Table::new().with("chrom", chromosomes).with("start", starts).with("sequence", sequences)
}
