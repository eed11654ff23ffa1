//! A motif as whole-number scores, and the exact p-value of each score.

use crate::data::{Result, Table};
use crate::ensure;

/// Scores are in thousandths of a natural logarithm.
const UNITS_A_NAT: f64 = 1000.0;
/// Added to each position's counts, shared out as the background's bases are.
const PSEUDOCOUNT: f64 = 1.0;
pub const MOST_POSITIONS: usize = 100;
/// The code of a letter that is not A, C, G or T. No site holds one.
pub const UNKNOWN: u8 = 4;
const UNKNOWN_PENALTY: u32 = 1 << 24;

/// A, C, G and T are 0 to 3, in either case.
pub fn code(letter: u8) -> u8 {
    match letter | 0x20 {
        b'a' => 0,
        b'c' => 1,
        b'g' => 2,
        b't' => 3,
        _ => UNKNOWN,
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Motif {
    pub id: String,
    /// The factor or factors that bind it.
    pub name: String,
    /// Of A, C, G and T at each position.
    pub counts: Vec<[f64; 4]>,
}

impl Motif {
    /// From a table with a row for each position: `motif`, `name`, `position` (from 1), and the
    /// counts `A`, `C`, `G` and `T`.
    pub fn from_table(table: &Table) -> Result<Vec<Self>> {
        let (ids, names) = (table.texts("motif")?, table.texts("name")?);
        let positions = table.numbers("position")?;
        let bases = ["A", "C", "G", "T"].iter().map(|base| table.numbers(base));
        let bases: Vec<Vec<f64>> = bases.collect::<Result<_>>()?;
        let rows: Vec<usize> = (0..table.nrows()).collect();
        let motif = |rows: &[usize]| {
            let id = ids[rows[0]].clone();
            let counts: Vec<[f64; 4]> =
                rows.iter().map(|&row| std::array::from_fn(|base| bases[base][row])).collect();
            ensure!(
                counts.len() <= MOST_POSITIONS,
                Limit,
                "motif {id:?} has {} positions, past the limit of {MOST_POSITIONS}",
                counts.len()
            );
            ensure!(
                counts.iter().flatten().all(|count| (0.0..1e15).contains(count)),
                Data,
                "motif {id:?} must hold counts or probabilities, none negative; log-odds weights \
                 cannot be used"
            );
            Ok(Self { id, name: names[rows[0]].clone(), counts })
        };
        rows.chunk_by(|_, &next| positions[next] != 1.0).map(motif).collect()
    }
}

/// A word's penalty is how far its log-odds fall short of the best word's.
#[derive(Debug, Clone)]
pub struct Pattern {
    /// For each position and letter code.
    pub penalties: Vec<[u32; 5]>,
    /// The chance that a random word has at most this penalty, up to the threshold.
    p_values: Vec<f32>,
}

impl Pattern {
    /// A site is a word with a p-value of at most `largest_p`, among independent bases of which
    /// the share `gc` is G or C. A motif too short for any such word keeps its best one.
    pub fn new(counts: &[[f64; 4]], gc: f64, largest_p: f64) -> Self {
        let background = [1.0 - gc, gc, gc, 1.0 - gc].map(|share| share / 2.0);
        let position = |counts: &[f64; 4]| {
            let odds: [f64; 4] =
                std::array::from_fn(|at| counts[at] / background[at] + PSEUDOCOUNT);
            let best = odds.into_iter().fold(0.0, f64::max);
            let [a, c, g, t] = odds.map(|odds| ((best / odds).ln() * UNITS_A_NAT).round() as u32);
            [a, c, g, t, UNKNOWN_PENALTY]
        };
        let penalties: Vec<[u32; 5]> = counts.iter().map(position).collect();
        let worst: u32 = penalties.iter().filter_map(|position| position[..4].iter().max()).sum();
        // Only the head of the distribution is needed, so its length is doubled until it suffices.
        let mut length = 4096;
        loop {
            let mut p_values = chances(&penalties, background, length);
            (1..length).for_each(|at| p_values[at] += p_values[at - 1]);
            let within = p_values.partition_point(|&p| p <= largest_p);
            if within < length || length > worst as usize {
                let p_values = p_values[..within.max(1)].iter().map(|&p| p as f32).collect();
                return Self { penalties, p_values };
            }
            length *= 2;
        }
    }

    /// The largest penalty of a site.
    pub fn threshold(&self) -> u32 {
        self.p_values.len() as u32 - 1
    }

    /// None past the threshold. It holds for both strands, as the background is symmetric.
    pub fn p_value(&self, penalty: u32) -> Option<f32> {
        self.p_values.get(penalty as usize).copied()
    }
}

/// The chance of each penalty under `length`, by convolving the positions.
fn chances(penalties: &[[u32; 5]], background: [f64; 4], length: usize) -> Vec<f64> {
    let (mut before, mut after) = (vec![0.0; length], vec![0.0; length]);
    before[0] = 1.0;
    for position in penalties {
        after.fill(0.0);
        for (&penalty, share) in position.iter().zip(background) {
            let shifted = after[length.min(penalty as usize)..].iter_mut();
            shifted.zip(&before).for_each(|(sum, chance)| *sum += share * chance);
        }
        std::mem::swap(&mut before, &mut after);
    }
    before
}
