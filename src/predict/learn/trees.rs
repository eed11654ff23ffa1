//! Regression trees on binned features.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::compute::Job;
use crate::compute::splits::{Draw, LANES, MOST_SCREENED, Node, RUN, Screen, Split, best_split};
use crate::data::Result;
use crate::data::random::Rng;

/// So many rows go down the trees together, their codes staying in the cache.
const TRAVELLERS: usize = 256;

/// A feature's place among the inputs, and its code in every row.
pub type Column<'a> = (usize, &'a [u8]);

#[derive(Clone, Copy, Default)]
struct Fork {
    /// The left child, with the right one next to it; 0 for a leaf.
    child: u32,
    /// `feature << 8 | code`, or the bits of a leaf's mean.
    content: u32,
}

pub struct Tree(Vec<Fork>);

/// How a node finds its candidates.
enum Search {
    /// A stretch of the shuffled features, which is read in one sweep.
    Shortlist(Screen),
    /// So many, drawn from this list.
    Full(usize, Vec<usize>),
}

pub struct Grower<'a> {
    /// Shuffled. Trees number their features in this order.
    pub columns: Vec<Column<'a>>,
    /// The training rows, laid out as `Node` wants them.
    codes: Vec<u8>,
    y: &'a [f32],
    /// A node of no more draws than this is a leaf.
    leaf: f32,
    search: Search,
}

impl<'a> Grower<'a> {
    /// The training rows are the first, one for each `y`.
    pub fn new(
        mut columns: Vec<Column<'a>>,
        y: &'a [f32],
        leaf: f32,
        shortlist: bool,
        rng: &mut Rng,
    ) -> Self {
        columns.shuffle(rng);
        let candidates = (columns.len() / 3).max(1);
        let search = if shortlist && (LANES + 1..=MOST_SCREENED).contains(&candidates) {
            Search::Shortlist(Screen::new(candidates))
        } else {
            Search::Full(candidates, (0..columns.len()).collect())
        };
        Self { codes: by_rows(&columns, y.len()), columns, y, leaf, search }
    }

    fn bootstrap(&self, rng: &mut Rng) -> Vec<Draw> {
        let draw = |(row, &y): (u32, &f32)| Draw { row, weight: 0.0, y };
        let mut draws: Vec<Draw> = (0..).zip(self.y).map(draw).collect();
        for _ in self.y {
            draws[rng.random_range(0..self.y.len() as u32) as usize].weight += 1.0;
        }
        partition(&mut draws, |draw| draw.weight > 0.0).0.to_vec()
    }

    /// Adds each split's drop in squared error to its feature's `gains`.
    pub fn grow(&mut self, rng: &mut Rng, gains: &mut [f64]) -> Tree {
        let mut draws = self.bootstrap(rng);
        let mut forks = vec![Fork::default()];
        let mut open = vec![(0, draws.as_mut_slice())];
        while let Some((at, draws)) = open.pop() {
            let (weight, mean, varies) = summarise(draws);
            let node =
                Node { codes: &self.codes, features: self.columns.len(), draws, weight, mean };
            let divides = weight > self.leaf && varies;
            let split = if divides { self.search.best(&node, rng) } else { Split::default() };
            if split.gain <= 0.0 {
                forks[at].content = mean.to_bits();
                continue;
            }
            gains[self.columns[split.feature].0] += f64::from(split.gain);
            let (codes, stride) = (&self.codes[split.feature..], node.features + RUN);
            // How far past the cut the nearest code on the right is; codes on the left wrap round.
            let mut gap = u8::MAX;
            let (left, right) = partition(draws, |draw| {
                let code = codes[draw.row as usize * stride];
                gap = gap.min(code.wrapping_sub(split.code + 1));
                code <= split.code
            });
            let (child, middle) = (forks.len(), split.code + gap.div_ceil(2));
            let content = (split.feature as u32) << 8 | u32::from(middle);
            forks[at] = Fork { child: child as u32, content };
            forks.extend([Fork::default(); 2]);
            open.extend([(child + 1, right), (child, left)]);
        }
        Tree(forks)
    }
}

/// Adds each tree's prediction to `sums`, which are of the rows from `first` on.
pub fn add_predictions(
    job: &Job,
    trees: &[Tree],
    columns: &[Column],
    first: usize,
    sums: &mut [f64],
) -> Result<()> {
    let mut codes = vec![0; columns.len() * TRAVELLERS];
    for (start, sums) in (first..).step_by(TRAVELLERS).zip(sums.chunks_mut(TRAVELLERS)) {
        job.check()?;
        for (codes, (_, column)) in codes.chunks_exact_mut(TRAVELLERS).zip(columns) {
            codes[..sums.len()].copy_from_slice(&column[start..][..sums.len()]);
        }
        trees.iter().for_each(|tree| tree.add_to(&codes, sums));
    }
    Ok(())
}

impl Tree {
    /// All rows step down a level together, so that none waits for another's memory. `codes` is
    /// features × `TRAVELLERS`.
    fn add_to(&self, codes: &[u8], sums: &mut [f64]) {
        let mut places = [self.0[0]; TRAVELLERS];
        let mut moving: [u8; TRAVELLERS] = std::array::from_fn(|row| row as u8);
        let mut count = if self.0[0].child == 0 { 0 } else { sums.len() };
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                let row = moving[at % TRAVELLERS];
                let Fork { child, content } = places[usize::from(row)];
                let code = codes[(content >> 8) as usize * TRAVELLERS + usize::from(row)];
                let next = self.0[child as usize + usize::from(code > content as u8)];
                (places[usize::from(row)], moving[count % TRAVELLERS]) = (next, row);
                count += usize::from(next.child != 0);
            }
        }
        let leaves = places.iter().map(|leaf| f64::from(f32::from_bits(leaf.content)));
        sums.iter_mut().zip(leaves).for_each(|(sum, mean)| *sum += mean);
    }
}

impl Search {
    fn best(&mut self, node: &Node, rng: &mut Rng) -> Split {
        match self {
            Self::Shortlist(screen) => {
                let first = rng.random_range(0..node.features as u32) as usize;
                best_split(node, &screen.shortlist(node, first))
            }
            Self::Full(count, features) => {
                for at in 0..*count {
                    let other = rng.random_range(at as u32..features.len() as u32);
                    features.swap(at, other as usize);
                }
                let splits = features[..*count].chunks(LANES).map(|some| {
                    best_split(node, &std::array::from_fn(|lane| some[lane.min(some.len() - 1)]))
                });
                splits.fold(
                    Split::default(),
                    |best, new| if new.gain > best.gain { new } else { best },
                )
            }
        }
    }
}

/// The first `rows` rows, each followed by its own first `RUN` codes.
fn by_rows(columns: &[Column], rows: usize) -> Vec<u8> {
    const TILE: usize = 16;
    let stride = columns.len() + RUN;
    let mut codes = vec![0; rows * stride];
    for (tile, codes) in codes.chunks_mut(TILE * stride).enumerate() {
        for (j, (_, column)) in columns.iter().cycle().take(stride).enumerate() {
            for (row, &code) in codes.chunks_exact_mut(stride).zip(&column[tile * TILE..]) {
                row[j] = code;
            }
        }
    }
    codes
}

/// The total weight, the mean of y, and whether y varies.
fn summarise(draws: &[Draw]) -> (f32, f32, bool) {
    let (first, mut weight, mut sum, mut varies) = (draws[0].y, 0.0, 0.0, false);
    for draw in draws {
        weight += draw.weight;
        sum += draw.weight * (draw.y - first);
        varies |= draw.y != first;
    }
    (weight, first + sum / weight, varies)
}

/// Without a branch, which would be mispredicted half the time.
fn partition<T>(items: &mut [T], mut goes_left: impl FnMut(&T) -> bool) -> (&mut [T], &mut [T]) {
    let mut left = 0;
    for at in 0..items.len() {
        let goes = goes_left(&items[at]);
        items.swap(left, at);
        left += usize::from(goes);
    }
    items.split_at_mut(left)
}
