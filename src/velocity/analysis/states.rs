//! Root and terminal states: where the flow's potential is lowest, and where it stops rising.

use super::flow::Settings;
use crate::data::names::factorize;
use crate::data::{Csr, Dataset, Result};
use crate::ensure;
use crate::prep::stats;

/// A summit must rise above its saddle by this share of the potential's range...
const LEAST_PROMINENCE: f64 = 0.03;
/// ...and hold this share of the cells there.
const LEAST_SHARE: f64 = 0.003;
const LEAST_CELLS: usize = 5;
/// A walk has stalled where it climbs at under this share of its usual rate...
const STALLED: f64 = 0.25;
/// ...and slower than all around by this share of it.
const LEAST_DIP: f64 = 0.1;
const MOST_STATES: usize = 30;
/// A state is its summit's highest cells: 30 as in CellRank, more in a large dataset.
const STATE_CELLS: usize = 30;
const STATE_SHARE: f64 = 0.005;

pub struct State {
    pub name: String,
    /// The most extreme first.
    pub cells: Vec<usize>,
    /// As a share of the potential's range; NaN for a state that the caller gave.
    pub prominence: f64,
}

struct Summit {
    cells: Vec<usize>,
    rise: f64,
    /// Whether it is the highest of its component, which must have a state.
    highest: bool,
}

impl Summit {
    fn stands_out(&self, range: f64) -> bool {
        self.highest || self.rise >= LEAST_PROMINENCE * range
    }
}

/// Lowers a water line over the heights. An island that meets a higher one ends there, and its
/// rise above that saddle is its prominence.
fn summits(graph: &Csr, heights: &[f64]) -> Vec<Summit> {
    let cells = heights.len();
    let state_size = STATE_CELLS.max((STATE_SHARE * cells as f64) as usize).min(cells.div_ceil(20));
    let descending = stats::top(heights, usize::MAX);
    // Cells go by rank, so an island's name, its least member, is its summit.
    let mut ranks = vec![usize::MAX; heights.len()];
    descending.iter().enumerate().for_each(|(rank, &cell)| ranks[cell] = rank);
    let mut parents: Vec<usize> = (0..descending.len()).collect();
    let mut islands: Vec<(Vec<usize>, usize, f64)> = Vec::new();
    let (mut found, least) =
        (Vec::new(), LEAST_CELLS.max((LEAST_SHARE * heights.len() as f64) as usize));
    for (rank, &cell) in descending.iter().enumerate() {
        let above = graph.entries(cell).map(|edge| ranks[edge.0]).filter(|&other| other < rank);
        let mut met: Vec<usize> = above.map(|other| island_of(&mut parents, other)).collect();
        met.sort_unstable();
        met.dedup();
        islands.push((Vec::new(), 0, 0.0));
        let home = met.first().copied().unwrap_or(rank);
        for &lower in met.iter().skip(1) {
            let (cells, size, _) = std::mem::take(&mut islands[lower]);
            (parents[lower], islands[home].1) = (home, islands[home].1 + size);
            if size >= least {
                found.push(Summit {
                    rise: heights[cells[0]] - heights[cell],
                    cells,
                    highest: false,
                });
            }
        }
        let (top, size, shore) = &mut islands[home];
        (parents[rank], *size, *shore) = (home, *size + 1, heights[cell]);
        if top.len() < state_size {
            top.push(cell);
        }
    }
    for (cells, _, shore) in islands.into_iter().filter(|island| island.1 >= least) {
        found.push(Summit { rise: heights[cells[0]] - shore, cells, highest: true });
    }
    found
}

fn island_of(parents: &mut [usize], mut member: usize) -> usize {
    while parents[member] != member {
        parents[member] = parents[parents[member]];
        member = parents[member];
    }
    member
}

/// The summits of `heights` on a symmetric graph, the most prominent first, and the greatest rise.
fn ranked_summits(graph: &Csr, heights: &[f64]) -> (Vec<Summit>, f64) {
    let mut summits = summits(graph, heights);
    summits.sort_by(|a, b| b.highest.cmp(&a.highest).then(b.rise.total_cmp(&a.rise)));
    let range = summits.first().map_or(1.0, |summit| summit.rise.max(f64::MIN_POSITIVE));
    (summits, range)
}

fn named(summits: Vec<Summit>, range: f64, kind: &str) -> Vec<State> {
    let state = |(at, summit): (usize, Summit)| State {
        name: format!("{kind}_{}", at + 1),
        cells: summit.cells,
        prominence: summit.rise / range,
    };
    summits.into_iter().enumerate().map(state).collect()
}

fn negated(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| -value).collect()
}

/// The prominent pits of the potential.
pub fn roots(graph: &Csr, potential: &[f64]) -> Vec<State> {
    let (mut pits, range) = ranked_summits(graph, &negated(potential));
    pits.retain(|pit| pit.stands_out(range));
    pits.truncate(MOST_STATES);
    named(pits, range, "root")
}

/// The prominent summits of the potential, then the places high in it where the walk stalls. A
/// few edges to a higher fate are enough to keep one from being a summit, but not from stalling.
/// `count` 0 keeps all that stand out.
fn found_terminals(graph: &Csr, potential: &[f64], climbs: &[f64], count: usize) -> Vec<State> {
    let (summits, range) = ranked_summits(graph, potential);
    let (usual, middle) = (stats::median(climbs), stats::median(potential));
    let mut stalls = ranked_summits(graph, &negated(climbs)).0;
    stalls.retain(|stall| potential[stall.cells[0]] > middle);
    stalls.sort_by(|a, b| climbs[a.cells[0]].total_cmp(&climbs[b.cells[0]]));
    let is_clear =
        |stall: &Summit| climbs[stall.cells[0]] < STALLED * usual && stall.rise > LEAST_DIP * usual;
    let summits = summits.into_iter().map(|summit| (summit.stands_out(range), summit));
    let mut candidates: Vec<_> =
        summits.chain(stalls.into_iter().map(|stall| (is_clear(&stall), stall))).collect();
    candidates.sort_by_key(|(clear, _)| !clear);
    let (mut taken, mut kept) = (vec![false; potential.len()], Vec::new());
    for (_, state) in candidates.into_iter().filter(|(clear, _)| *clear || count > 0) {
        if !state.cells.iter().any(|&cell| taken[cell]) {
            // The same fate's stall may miss its summit by a step.
            let around = graph.entries(state.cells[0]).map(|edge| edge.0);
            state.cells.iter().copied().chain(around).for_each(|cell| taken[cell] = true);
            kept.push(state);
        }
    }
    kept.truncate(if count > 0 { count } else { MOST_STATES });
    named(kept, range, "terminal")
}

/// The caller's terminal states, else those of the flow. `climbs` are the rises in the potential
/// that a few steps bring.
pub fn terminal(
    dataset: &Dataset,
    graph: &Csr,
    potential: &[f64],
    climbs: &[f64],
    settings: &Settings,
) -> Result<Vec<State>> {
    let Some(column) = &settings.terminal_column else {
        return Ok(found_terminals(graph, potential, climbs, settings.terminal_count));
    };
    let (names, codes) = factorize(&dataset.cell_columns.texts(column)?);
    let count = names.iter().filter(|name| !name.is_empty()).count();
    ensure!(
        (1..=100).contains(&count),
        Data,
        "column {column:?} names {count} terminal states, but 1 to 100 are needed"
    );
    let descending = stats::top(potential, usize::MAX);
    let state = |(code, name): (usize, String)| {
        let cells = descending.iter().copied().filter(|&cell| codes[cell] == code).collect();
        State { name, cells, prominence: f64::NAN }
    };
    Ok(names.into_iter().enumerate().filter(|level| !level.1.is_empty()).map(state).collect())
}

/// Each cell's state by name, or nothing.
pub fn labels(states: &[State], cells: usize) -> Vec<String> {
    let mut labels = vec![String::new(); cells];
    for state in states {
        state.cells.iter().for_each(|&cell| labels[cell].clone_from(&state.name));
    }
    labels
}
