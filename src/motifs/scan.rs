//! Finds the sites of many motifs, on both strands.
//!
//! Each motif and strand is one byte lane of a vector. A table gives all lanes' penalties for four
//! bases at once, scaled and rounded down so that a site never saturates its byte. A few loads thus
//! rule out 64 lanes at a position, and the rare survivor is scored exactly.

use multiversion::multiversion;
use rayon::prelude::*;

use super::pattern::{Pattern, code};
use crate::compute::Job;
use crate::data::Result;

const LANES: usize = 64;
/// Bases to a look-up.
const WORD: usize = 4;
/// Sequences are joined into texts of about this length, over which a block stays in cache.
const BATCH: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// A place in the scanner's patterns.
    pub motif: u32,
    /// Of the site's first base on the forward strand, from 0.
    pub start: u32,
    pub reverse: bool,
    pub p_value: f32,
}

struct Lane {
    motif: usize,
    reverse: bool,
    penalties: Vec<[u32; 5]>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([u8; LANES]);

/// Lanes of like width.
struct Block {
    lanes: Vec<Lane>,
    /// For every four positions, a row for each word.
    tables: Vec<[Row; 256]>,
}

pub struct Scanner {
    patterns: Vec<Pattern>,
    blocks: Vec<Block>,
}

impl Scanner {
    pub fn new(patterns: Vec<Pattern>) -> Self {
        let mut strands: Vec<(usize, bool)> =
            (0..patterns.len()).flat_map(|motif| [(motif, false), (motif, true)]).collect();
        strands.sort_by_key(|&(motif, _)| patterns[motif].penalties.len());
        let blocks = strands.par_chunks(LANES).map(|own| Block::new(&patterns, own)).collect();
        Self { patterns, blocks }
    }

    /// Each sequence's sites, by motif, position and strand.
    pub fn scan(&self, job: &Job, sequences: &[Vec<u8>]) -> Result<Vec<Vec<Hit>>> {
        let mut filled = 0;
        let same_batch = |before: &Vec<u8>, _: &Vec<u8>| {
            filled = if filled + before.len() < BATCH { filled + before.len() + 1 } else { 0 };
            filled > 0
        };
        let batches: Vec<&[Vec<u8>]> = sequences.chunk_by(same_batch).collect();
        let scanned = batches.par_iter().map(|batch| job.check().map(|()| self.scan_batch(batch)));
        Ok(scanned.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn scan_batch(&self, sequences: &[Vec<u8>]) -> Vec<Vec<Hit>> {
        // An unknown base parts the sequences, and a run of them lets the last window be read.
        let (mut codes, mut starts, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for (owner, sequence) in sequences.iter().enumerate() {
            starts.push(codes.len());
            codes.extend(sequence.iter().chain(b"N").map(|&letter| code(letter)));
            owners.resize(codes.len(), owner as u32);
        }
        let length = codes.len();
        let reach = self.blocks.last().map_or(0, |widest| widest.tables.len() * WORD);
        codes.resize(length + reach + WORD, code(b'N'));
        let word = |bases: &[u8]| bases.iter().rev().fold(0, |word, base| word << 2 | base & 3);
        let words: Vec<u8> = codes.windows(WORD).map(word).collect();
        let (mut hits, mut survivors) = (vec![Vec::new(); sequences.len()], Vec::new());
        for block in &self.blocks {
            survivors.clear();
            filter(&block.tables, &words, length, &mut survivors);
            for &(at, lane) in &survivors {
                let Lane { motif, reverse, penalties } = &block.lanes[lane];
                let terms = penalties.iter().zip(&codes[at..]);
                let penalty = terms.map(|(position, &base)| position[usize::from(base)]).sum();
                if let Some(p_value) = self.patterns[*motif].p_value(penalty) {
                    let owner = owners[at] as usize;
                    let (motif, start) = (*motif as u32, (at - starts[owner]) as u32);
                    hits[owner].push(Hit { motif, start, reverse: *reverse, p_value });
                }
            }
        }
        for own in &mut hits {
            own.sort_unstable_by_key(|hit| (hit.motif, hit.start, hit.reverse));
        }
        hits
    }
}

impl Block {
    fn new(patterns: &[Pattern], strands: &[(usize, bool)]) -> Self {
        let lane = |&(motif, reverse): &(usize, bool)| {
            let mut penalties = patterns[motif].penalties.clone();
            if reverse {
                penalties.reverse();
                penalties.iter_mut().for_each(|position| position[..4].reverse());
            }
            Lane { motif, reverse, penalties }
        };
        let lanes: Vec<Lane> = strands.iter().map(lane).collect();
        let widest = lanes.iter().map(|lane| lane.penalties.len()).max().unwrap_or(0);
        let mut tables = vec![[Row([0; LANES]); 256]; widest.div_ceil(WORD)];
        // Spare lanes never survive.
        tables[0].iter_mut().for_each(|row| row.0[lanes.len()..].fill(u8::MAX));
        for (at, lane) in lanes.iter().enumerate() {
            let threshold = patterns[lane.motif].threshold().max(1);
            for (table, positions) in tables.iter_mut().zip(lane.penalties.chunks(WORD)) {
                for (word, row) in table.iter_mut().enumerate() {
                    let term = |(k, position): (usize, &[u32; 5])| position[word >> (2 * k) & 3];
                    let penalty: u32 = positions.iter().enumerate().map(term).sum();
                    row.0[at] = (penalty * 254 / threshold).min(255) as u8;
                }
            }
        }
        Self { lanes, tables }
    }
}

/// Lists each (position, lane) whose scaled penalties leave their byte unsaturated.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn filter(tables: &[[Row; 256]], words: &[u8], length: usize, survivors: &mut Vec<(usize, usize)>) {
    for (at, window) in words.windows(tables.len() * WORD).take(length).enumerate() {
        let mut sums = [0_u8; LANES];
        for (table, word) in tables.iter().zip(window.as_chunks::<WORD>().0) {
            let row = &table[usize::from(word[0])].0;
            sums = std::array::from_fn(|lane| sums[lane].saturating_add(row[lane]));
        }
        if sums.iter().fold(false, |any, &sum| any | (sum != u8::MAX)) {
            list_lanes(at, sums, survivors);
        }
    }
}

/// Kept out of line, so that the loop above stays in registers.
#[inline(never)]
fn list_lanes(at: usize, sums: [u8; LANES], survivors: &mut Vec<(usize, usize)>) {
    for (eighth, bytes) in sums.as_chunks::<8>().0.iter().enumerate() {
        let mut open = !u64::from_le_bytes(*bytes);
        while open != 0 {
            let byte = open.trailing_zeros() / 8;
            survivors.push((at, 8 * eighth + byte as usize));
            open &= !(0xff << (8 * byte));
        }
    }
}
