//! The cells on an embedding: their time and arrows, and their fates.

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::chart::{Chart, Colour, GREY, INK, Mark, PALE, PALETTE, Point, WHITE, blend, viridis};
use super::page::{Legend, Page, Width};
use crate::cells::KEPT;
use crate::compute::Job;
use crate::data::names::Lookup;
use crate::data::{Dataset, Result, Results, random};
use crate::prep::{layout, stats, transitions};

const MOST_DOTS: usize = 3000;
/// Arrows are averaged over squares, this many along the longer side.
const GRID: f64 = 22.0;
const LAYOUT: &str = "embeddings/X_layout";

/// The input's UMAP, else its t-SNE, else any embedding that can be drawn.
fn own_embedding(dataset: &Dataset) -> Option<(&String, &Arc<Array2<f32>>)> {
    let drawable =
        dataset.embeddings.iter().filter(|(name, x)| transitions::is_picture(name, x.view()));
    drawable
        .min_by_key(|(name, _)| ["umap", "tsne"].map(|kind| !name.to_lowercase().contains(kind)))
}

fn computed_layout(job: &Job, velocity: &Results, seed: u64) -> Result<Array2<f32>> {
    layout::embed(job, velocity.dense("embeddings/X_latent")?.view(), seed)
}

/// If the input has nothing to draw cells on, adds a layout of their latent states, with arrows, to
/// the `velocity/` part of `results`.
pub fn add_layout(job: &Job, dataset: &Dataset, results: &mut Results, seed: u64) -> Result<()> {
    let velocity = results.under("velocity/");
    if velocity.contains("cells") && own_embedding(dataset).is_none() {
        let places = computed_layout(job, &velocity, seed)?;
        let arrows = transitions::arrows(velocity.sparse("graphs/transitions")?, places.view());
        results.nest(
            "velocity/",
            &Results::new().with(LAYOUT, places).with("embeddings/velocity_layout", arrows),
        );
    }
    Ok(())
}

pub struct Picture {
    name: String,
    places: Arc<Array2<f32>>,
    /// The cells that have a time.
    timed: Vec<usize>,
    /// A shuffled sample of the cells that were not set aside.
    pub shown: Vec<usize>,
    /// Each cell's time as a share of `span`.
    ages: Vec<f64>,
    span: [f64; 2],
}

impl Picture {
    pub fn of(job: &Job, dataset: &Dataset, velocity: &Results, seed: u64) -> Result<Self> {
        let computed = || "a layout of the latent states".to_owned();
        let (name, places) = match own_embedding(dataset) {
            Some((name, places)) => (name.clone(), Arc::clone(places)),
            None if velocity.contains(LAYOUT) => (computed(), velocity.dense(LAYOUT)?),
            None => (computed(), Arc::new(computed_layout(job, velocity, seed)?)),
        };
        let time = velocity.table("cells")?.numbers("latent_time")?;
        let timed: Vec<usize> = (0..time.len()).filter(|&cell| time[cell].is_finite()).collect();
        let status = velocity.table("cells")?.texts("status")?;
        let order = random::permutation(&mut random::stream(seed, "report", 0), time.len());
        let shown =
            order.into_iter().filter(|&cell| status[cell] == KEPT).take(MOST_DOTS).collect();
        let span = [0.0, 1.0].map(|share| stats::quantile(&time, share));
        let ages = time.iter().map(|time| (time - span[0]) / (span[1] - span[0])).collect();
        Ok(Self { name, places, timed, shown, ages, span })
    }

    fn place(&self, cell: usize) -> Point {
        (self.places[[cell, 0]].into(), self.places[[cell, 1]].into())
    }

    /// Grey for a cell that is not directed.
    pub fn time_colour(&self, cell: usize) -> Colour {
        let age = self.ages[cell];
        if age.is_nan() { blend(GREY, WHITE, 0.5) } else { blend(viridis(age), WHITE, 0.25) }
    }

    fn dot(&self, cell: usize, colour: Colour) -> Mark {
        let radius = (110.0 / (self.shown.len() as f64).sqrt()).clamp(2.0, 4.0);
        Mark::Dot { at: self.place(cell), radius, colour }
    }

    /// One arrow for each square that holds enough cells: their mean, at their mean place.
    fn arrows(&self, arrows: &Array2<f32>) -> Vec<Mark> {
        let shown = self.places.select(Axis(0), &self.shown);
        let extent = |axis| {
            stats::quantile(&shown.column(axis).to_vec(), 1.0)
                - stats::quantile(&shown.column(axis).to_vec(), 0.0)
        };
        let side = extent(0).max(extent(1)) / GRID;
        let mut squares: BTreeMap<(i64, i64), [f64; 5]> = BTreeMap::new();
        for &cell in &self.timed {
            let (x, y) = self.place(cell);
            let sums =
                squares.entry(((x / side).floor() as i64, (y / side).floor() as i64)).or_default();
            let terms = [1.0, x, y, arrows[[cell, 0]].into(), arrows[[cell, 1]].into()];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        let least = 0.2 * self.timed.len() as f64 / squares.len() as f64;
        let full = squares.values().filter(|sums| sums[0] >= least);
        let means: Vec<[f64; 5]> = full.map(|sums| sums.map(|sum| sum / sums[0])).collect();
        let long =
            stats::quantile(&means.iter().map(|m| m[3].hypot(m[4])).collect::<Vec<_>>(), 0.7);
        let arrow = |&[_, x, y, dx, dy]: &[f64; 5]| {
            let length = side * (dx.hypot(dy) / long).sqrt().min(1.0);
            let (dx, dy) = (0.5 * length * dx / dx.hypot(dy), 0.5 * length * dy / dx.hypot(dy));
            Mark::arrow((x - dx, y - dy), (x + dx, y + dy), 0.45 * length, 1.3, INK)
        };
        means.iter().flat_map(arrow).collect()
    }

    pub fn time_figure(&self, page: &mut Page, velocity: &Results) -> Result<()> {
        let arrows =
            transitions::arrows(velocity.sparse("graphs/transitions")?, self.places.view());
        let dots = self.shown.iter().map(|&cell| self.dot(cell, self.time_colour(cell)));
        let chart = Chart::map(dots.chain(self.arrows(&arrows)).collect());
        let (shown, all) = (self.shown.len(), self.ages.len());
        let note =
            format!("{shown} of {all} cells, on {}. Grey ones show no direction.", self.name);
        let [first, last] = self.span;
        let legend = if self.timed.is_empty() { Legend::None } else { Legend::Scale(first, last) };
        page.figure(Width::Half, "Latent time and velocity", &note, chart, legend)
    }

    pub fn fate_figure(
        &self,
        page: &mut Page,
        dataset: &Dataset,
        velocity: &Results,
    ) -> Result<()> {
        let (fates, states) =
            (velocity.dense("embeddings/fate_probabilities")?, velocity.table("states")?);
        let (names, cells, count) = (states.texts("state")?, states.texts("cell")?, fates.ncols());
        if count == 0 {
            return Ok(());
        }
        let hue = |fate: usize| PALETTE[fate % PALETTE.len()];
        let dot = |&cell: &usize| {
            let own = fates.row(cell).mapv(f64::from).to_vec();
            let commitment = |fate: usize| {
                if count > 1 {
                    (count as f64 * own[fate] - 1.0) / (count - 1) as f64
                } else {
                    own[fate]
                }
            };
            let colour = stats::top(&own, 1)
                .first()
                .filter(|&&fate| own[fate] > 0.0)
                .map(|&fate| blend(hue(fate), blend(GREY, WHITE, 0.5), 1.0 - commitment(fate)));
            self.dot(cell, colour.unwrap_or(PALE))
        };
        let lookup = Lookup::new(&dataset.cells);
        let label = |(name, cell): (&String, &String)| {
            Some(Mark::Label { at: self.place(*lookup.all(cell).first()?), text: name.clone() })
        };
        let marks = self.shown.iter().map(dot).chain(names.iter().zip(&cells).filter_map(label));
        let keys = names[names.len() - count..].iter().cloned().zip((0..).map(hue)).collect();
        let note = "Each cell has the colour of its likeliest terminal state, greyer where it is undecided.";
        page.figure(Width::Half, "Fates", note, Chart::map(marks.collect()), Legend::Keys(keys))
    }
}
