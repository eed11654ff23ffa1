//! Which cells lead to which (Singh et al. 2024, section 2.3).

use ndarray::{Array2, s};

use super::{Quantity, Rna, diffusion, quick_velocity};
use crate::compute::Job;
use crate::data::names::Lookup;
use crate::data::{Csr, Dataset, Omic, Options, Result};
use crate::prep::graph;
use crate::prep::neighbourhood::Neighbourhood;
use crate::prep::neighbours::Neighbours;
use crate::prep::transitions::{Similarity, cellrank_scale, cosines, softmax};
use crate::{bail, ensure};

/// The paper's neighbours in a pseudotime graph.
const TIME_NEIGHBOURS: usize = 15;

const VELOCITY_WAYS: &str = "layers \"spliced\" and \"unspliced\", a velocity layer \
    (`velocity_layer`), a fitted velocity model (`velocity_model`) or a transition matrix \
    (`transition_graph`)";
const TIME_WAYS: &str =
    "a cell column with a pseudotime (`pseudotime`) or a root cell (`root`, or uns[\"iroot\"])";

pub enum Direction {
    Transitions(String),
    VelocityLayer(String),
    QuickVelocity,
    /// A column's name, and its value for each input cell.
    Pseudotime(String, Vec<f64>),
    /// A position in the input.
    Root(usize),
}

pub struct Order {
    /// From each cell to later ones.
    pub transitions: Csr,
    pub pseudotime: Option<Vec<f64>>,
}

impl Order {
    pub fn of(transitions: Csr) -> Self {
        Self { transitions, pseudotime: None }
    }
}

impl Direction {
    pub fn choose(dataset: &Dataset, rna: &Rna, options: &Options) -> Result<Self> {
        let wanted = options.choice("graph");
        let given =
            |names: [&'static str; 2]| names.into_iter().find(|n| options.text(n).is_some());
        let velocity = given(["transition_graph", "velocity_layer"]);
        let time = given(["pseudotime", "root"]);
        let by_velocity = match wanted.as_str() {
            "auto" => velocity.is_some() || (time.is_none() && rna.require_nascent().is_ok()),
            kind => kind == "velocity",
        };
        if by_velocity {
            return Self::by_velocity(rna, options);
        }
        if let Some(name) = options.text("pseudotime") {
            let times = dataset.cell_columns.numbers(&name)?;
            return Ok(Self::Pseudotime(name, times));
        }
        let named = options.text("root");
        let named = named.map(|name| Lookup::new(&dataset.cells).one(&name, "root cell"));
        match (named.transpose()?.or(dataset.root), rna.require_nascent()) {
            (Some(root), _) => Ok(Self::Root(root)),
            (None, Err(cause)) if wanted == "auto" => bail!(
                Data,
                "nothing says which way the cells move ({cause}): give {TIME_WAYS}, or \
                 {VELOCITY_WAYS}"
            ),
            (None, _) => bail!(Data, "`graph` pseudotime needs {TIME_WAYS}"),
        }
    }

    fn by_velocity(rna: &Rna, options: &Options) -> Result<Self> {
        match (options.text("transition_graph"), options.text("velocity_layer")) {
            (Some(_), Some(_)) => {
                bail!(Option, "give `transition_graph` or `velocity_layer`, not both")
            }
            (Some(name), None) => Ok(Self::Transitions(name)),
            (None, Some(name)) => Ok(Self::VelocityLayer(name)),
            (None, None) => match rna.require_nascent() {
                Ok(()) => Ok(Self::QuickVelocity),
                Err(cause) => bail!(
                    Data,
                    "`graph` velocity needs {VELOCITY_WAYS}, but {cause}; `graph` pseudotime \
                     needs only {TIME_WAYS}"
                ),
            },
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Transitions(_) => "transition matrix",
            Self::VelocityLayer(_) => "velocity layer",
            Self::QuickVelocity => "stochastic velocity",
            Self::Pseudotime(..) => "given pseudotime",
            Self::Root(_) => "diffusion pseudotime",
        }
    }

    /// The input cells whose pseudotime is missing or, as Monocle marks them, infinite.
    pub fn unplaced(&self) -> Vec<usize> {
        let Self::Pseudotime(_, times) = self else { return Vec::new() };
        (0..times.len()).filter(|&cell| !times[cell].is_finite()).collect()
    }

    /// `dataset` holds the usable cells alone.
    pub fn orient(
        &self,
        job: &Job,
        dataset: &Dataset,
        rna: &Rna,
        genes: &[usize],
        near: &Neighbourhood,
        options: &Options,
    ) -> Result<Order> {
        job.progress("cell graph", 0, 1)?;
        let along = |(state, velocity): (Array2<f32>, Array2<f32>)| -> Result<Csr> {
            // Two genes always correlate perfectly.
            let kind = if state.ncols() > 2 { Similarity::Correlation } else { Similarity::Cosine };
            let agreement = cosines(job, &near.graph, state.view(), velocity.view(), kind)?;
            Ok(softmax(&agreement, cellrank_scale(&agreement)))
        };
        let transitions = match self {
            Self::Transitions(name) => dataset.graph(name)?.clone(),
            Self::QuickVelocity => along(quick_velocity::estimate(job, rna, genes, &near.graph)?)?,
            Self::VelocityLayer(name) => along(given_velocity(dataset, name, rna, genes, near)?)?,
            Self::Pseudotime(name, all) => {
                let times: Vec<f64> = rna.usable.iter().map(|&cell| all[cell]).collect();
                let first = times[0];
                ensure!(
                    times.iter().any(|&time| time != first),
                    Data,
                    "the pseudotime {name:?} is constant ({first}), so it orders no cells"
                );
                return Ok(forward_in_time(&time_graph(near, options), times));
            }
            Self::Root(root) => {
                let Ok(root) = rna.usable.binary_search(root) else {
                    bail!(Data, "the root cell has no RNA; name another with `root`")
                };
                let graph = time_graph(near, options);
                let times = diffusion::pseudotime(job, &graph, near.points.view(), root)?;
                return Ok(forward_in_time(&graph, times));
            }
        };
        Ok(Order::of(transitions))
    }
}

fn time_graph(near: &Neighbourhood, options: &Options) -> Csr {
    if options.text("neighbour_graph").is_some() {
        return near.graph.clone();
    }
    let nearest = s![.., ..TIME_NEIGHBOURS.min(near.neighbours.indices.ncols())];
    let indices = near.neighbours.indices.slice(nearest).to_owned();
    let distances = near.neighbours.distances.slice(nearest).to_owned();
    graph::symmetrised(&graph::distances(&Neighbours { indices, distances }))
}

/// Each edge points to the later cell; a tie gives none.
fn forward_in_time(graph: &Csr, times: Vec<f64>) -> Order {
    let transitions = graph.map(|from, to, _| f32::from(times[from] < times[to]));
    Order { transitions, pseudotime: Some(times) }
}

/// The smoothed state and the caller's velocity, on those of `genes` that have one. scVelo marks a
/// gene that has none with NaN in every cell.
fn given_velocity(
    dataset: &Dataset,
    name: &str,
    rna: &Rna,
    genes: &[usize],
    near: &Neighbourhood,
) -> Result<(Array2<f32>, Array2<f32>)> {
    let mut checked = dataset.clone();
    if let Some(layer) = dataset.rna.layers.get(name) {
        let missing = layer.column_totals(|value| f64::from(value.is_nan()));
        let known =
            |_, gene: usize, value| if missing[gene] < layer.nrows() as f64 { value } else { 0.0 };
        checked.set_layer(Omic::Rna, name, layer.map(known))?;
    }
    let layer = checked.layer(Omic::Rna, name)?;
    let stored = layer.column_totals(|_| 1.0);
    let moving: Vec<usize> = genes.iter().copied().filter(|&gene| stored[gene] > 0.0).collect();
    ensure!(
        !moving.is_empty(),
        Data,
        "the velocity layer {name:?} is 0 or NaN for every variable gene"
    );
    let mature = rna.normalized(Quantity::Mature, &moving);
    let state = crate::compute::sparse::times_dense(&graph::smoothing(&near.graph), mature.view());
    Ok((state, layer.select_columns(&moving).to_dense()))
}
