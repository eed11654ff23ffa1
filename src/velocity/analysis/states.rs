//! Root and terminal states: where the flow's potential is lowest, and where its branches end.

use ndarray::{ArrayView2, Axis};

use super::branches::Routes;
use super::flow::Settings;
use super::labels;
use crate::compute::{Job, sparse};
use crate::data::names::{examples, factorize};
use crate::data::{Csr, Dataset, Result};
use crate::ensure;
use crate::prep::groups::groups;
use crate::prep::{graph, stats};

/// A summit must rise above its saddle by this share of the potential's range...
const LEAST_PROMINENCE: f64 = 0.03;
/// ...and hold this share of the cells there.
const LEAST_SHARE: f64 = 0.003;
const LEAST_CELLS: usize = 5;
const MOST_STATES: usize = 30;
/// A state is its summit's highest cells: 30 as in CellRank, more in a large dataset.
const STATE_CELLS: usize = 30;
const STATE_SHARE: f64 = 0.005;

pub struct State {
    pub name: String,
    /// The most extreme first.
    pub cells: Vec<usize>,
    /// Where a walk counts as having reached it: its `cells`, and all that are on its own branch.
    pub committed: Vec<usize>,
    /// A summit's rise as a share of the potential's range, or a branch's length as a share of the
    /// longest journey; NaN for a state that the caller gave.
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

fn state_size(cells: usize) -> usize {
    STATE_CELLS.max((STATE_SHARE * cells as f64) as usize).min(cells.div_ceil(20))
}

/// Lowers a water line over the heights. An island that meets a higher one ends there, and its
/// rise above that saddle is its prominence.
fn summits(graph: &Csr, heights: &[f64]) -> Vec<Summit> {
    let descending = stats::top(heights, usize::MAX);
    let state_size = state_size(descending.len());
    // Cells go by rank, so an island's name, its least member, is its summit.
    let mut ranks = vec![usize::MAX; heights.len()];
    descending.iter().enumerate().for_each(|(rank, &cell)| ranks[cell] = rank);
    let mut parents: Vec<usize> = (0..descending.len()).collect();
    let mut islands: Vec<(Vec<usize>, usize, f64)> = Vec::new();
    let (mut found, least) =
        (Vec::new(), LEAST_CELLS.max((LEAST_SHARE * descending.len() as f64) as usize));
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

impl State {
    fn new(cells: Vec<usize>, prominence: f64) -> Self {
        Self { name: String::new(), committed: cells.clone(), cells, prominence }
    }
}

fn numbered(mut states: Vec<State>, kind: &str) -> Vec<State> {
    (1..).zip(&mut states).for_each(|(number, state)| state.name = format!("{kind}_{number}"));
    states
}

/// The prominent summits, the most prominent first.
fn standing_out(graph: &Csr, heights: &[f64]) -> Vec<State> {
    let (summits, range) = ranked_summits(graph, heights);
    let prominent = summits.into_iter().filter(|summit| summit.stands_out(range)).take(MOST_STATES);
    prominent.map(|summit| State::new(summit.cells, summit.rise / range)).collect()
}

/// The prominent pits of the potential.
pub fn roots(graph: &Csr, potential: &[f64]) -> Vec<State> {
    numbered(standing_out(graph, &Vec::from_iter(potential.iter().map(|own| -own))), "root")
}

/// The flow that states are sought in. A cell with no edge has a NaN potential, and no state.
pub struct Landscape<'a> {
    pub edges: &'a Csr,
    pub potential: &'a [f64],
    pub points: ArrayView2<'a, f32>,
    pub roots: &'a [State],
}

/// A connected flow, whose own rows are places among its `cells`.
struct Basin {
    cells: Vec<usize>,
    routes: Routes,
}

impl Basin {
    /// The rows of the first cells of those `states` that lie in it, each with its state's place.
    fn tips(cells: &[usize], states: &[State]) -> (Vec<usize>, Vec<usize>) {
        let row =
            |(at, state): (usize, &State)| Some((cells.binary_search(&state.cells[0]).ok()?, at));
        states.iter().enumerate().filter_map(row).unzip()
    }

    /// The states at the ends of its branches, each with whether it stands out.
    fn branch_ends(&self, job: &Job, sinks: &[State], wanted: usize) -> Result<Vec<(bool, State)>> {
        let mut tips = Self::tips(&self.cells, sinks).0;
        let branches = self.routes.branches(job, &tips, wanted, MOST_STATES)?;
        if branches.is_empty() {
            return Ok(Vec::new());
        }
        let first = tips.len();
        tips.extend(branches.iter().map(|branch| branch.tip));
        let progress = self.routes.progress(job, &tips)?;
        let end = |(branch, at): (&super::branches::Branch, usize)| {
            let furthest = stats::top(
                &progress.column(at).mapv(f64::from).to_vec(),
                state_size(self.cells.len()),
            );
            let others =
                furthest.into_iter().filter(|&row| row != branch.tip && progress[[row, at]] > 0.5);
            let cells = std::iter::once(branch.tip).chain(others).map(|row| self.cells[row]);
            (branch.stands_out, State::new(cells.collect(), branch.length))
        };
        Ok(branches.iter().zip(first..).map(end).collect())
    }

    /// Adds to each of the `states` in it the cells that are committed to that one.
    fn commit(&self, job: &Job, states: &mut [State]) -> Result<()> {
        let (tips, places) = Self::tips(&self.cells, states);
        if tips.len() < 2 {
            return Ok(());
        }
        let mut fates = self.routes.commitments(&self.routes.progress(job, &tips)?);
        for cell in states.iter().flat_map(|state| &state.cells) {
            self.cells.binary_search(cell).into_iter().for_each(|row| fates[row] = None);
        }
        for (&cell, fate) in self.cells.iter().zip(fates) {
            fate.into_iter().for_each(|fate| states[places[fate]].committed.push(cell));
        }
        Ok(())
    }
}

impl Landscape<'_> {
    /// Those that have a root.
    fn basins(&self) -> Vec<Basin> {
        let points = sparse::times_dense(&graph::smoothing(self.edges), self.points);
        let basin = |cells: Vec<usize>| {
            let roots =
                Some(Basin::tips(&cells, self.roots).0).filter(|roots| !roots.is_empty())?;
            let edges = self.edges.select_rows(&cells).select_columns(&cells);
            let potential = Vec::from_iter(cells.iter().map(|&cell| self.potential[cell]));
            let routes = Routes::new(&edges, points.select(Axis(0), &cells), &potential, roots);
            Some(Basin { cells, routes })
        };
        groups(&graph::components(self.edges).1).into_iter().filter_map(basin).collect()
    }

    /// The sinks, then the ends of other branches. `count` 0 keeps all that stand out.
    fn terminals(&self, job: &Job, count: usize) -> Result<Vec<State>> {
        let (mut states, basins) = (standing_out(self.edges, self.potential), self.basins());
        let mut ends = Vec::new();
        for basin in &basins {
            ends.extend(basin.branch_ends(job, &states, count.saturating_sub(states.len()))?);
        }
        ends.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.prominence.total_cmp(&a.1.prominence)));
        let mut taken = vec![false; self.potential.len()];
        states.extend(ends.into_iter().map(|end| end.1));
        states.retain_mut(|state| {
            let tip = state.cells[0];
            state.cells.retain(|&cell| !std::mem::replace(&mut taken[cell], true));
            state.committed.clone_from(&state.cells);
            state.cells.first() == Some(&tip)
        });
        states.truncate(if count > 0 { count } else { MOST_STATES });
        basins.iter().try_for_each(|basin| basin.commit(job, &mut states))?;
        Ok(numbered(states, "terminal"))
    }
}

/// The caller's terminal states, else those of the flow.
pub fn terminal(
    job: &Job,
    dataset: &Dataset,
    flow: &Landscape,
    settings: &Settings,
) -> Result<Vec<State>> {
    let Some(column) = &settings.terminal_column else {
        let mut states = flow.terminals(job, settings.terminal_count)?;
        if let Some(column) = labels::column(dataset, settings.label_column.as_deref()) {
            labels::name_after(&mut states, dataset, column)?;
        }
        return Ok(states);
    };
    let (names, codes) = factorize(&dataset.cell_columns.texts(column)?);
    let count = names.iter().filter(|name| !name.is_empty()).count();
    ensure!(
        (1..=100).contains(&count),
        Data,
        "column {column:?} names {count} terminal states, but 1 to 100 are needed"
    );
    let descending = stats::top(flow.potential, usize::MAX);
    let state = |(code, name): (usize, String)| {
        let cells = descending.iter().copied().filter(|&cell| codes[cell] == code).collect();
        State { name, ..State::new(cells, f64::NAN) }
    };
    let named = names.into_iter().enumerate().filter(|level| !level.1.is_empty());
    let (states, resting): (Vec<_>, Vec<_>) =
        named.map(state).partition(|own| !own.cells.is_empty());
    if !resting.is_empty() {
        let names = examples(resting.iter().map(|state| &state.name), 5);
        job.warn(format!("no flow reaches the terminal states {names}, so they are left out"));
    }
    Ok(states)
}

/// Each cell's state by name, or nothing.
pub fn labels(states: &[State], cells: usize) -> Vec<String> {
    let mut labels = vec![String::new(); cells];
    for state in states {
        state.cells.iter().for_each(|&cell| labels[cell].clone_from(&state.name));
    }
    labels
}
