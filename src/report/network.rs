//! The section on the gene network.

use std::f64::consts::TAU;

use super::chart::{Chart, GREY, INK, Mark, PALETTE, Point, WHITE, blend};
use super::page::{Legend, Page, Width};
use super::{columns, summarise};
use crate::data::names::factorize;
use crate::data::{Result, Results, Table};

const DRAWN_EDGES: usize = 50;
const LISTED: usize = 15;
const ROUNDS: usize = 400;
/// The drawing is this many times as wide as it is tall.
const ASPECT: f64 = 2.0;

pub fn section(page: &mut Page, network: &Results) -> Result<()> {
    page.section("Network", "Which regulators' past predicts which targets' present.");
    let facts = [
        ("Regulators", "regulators"),
        ("Targets", "targets"),
        ("Edges that pass", "reported_edges"),
        ("Largest fdr", "max_fdr"),
        ("Stable edges", "stable_edges"),
        ("Cell graph", "graph"),
        ("Response", "response"),
    ];
    summarise(page, network, &facts)?;
    let edges = network.table("edges")?;
    let (scores, rates) = (edges.numbers("score")?, edges.numbers("fdr")?);
    let largest = network.table("summary")?.numbers("max_fdr")?[0];
    let passes = |&row: &usize| scores[row] > 0.0 && rates[row] <= largest;
    let strongest: Vec<usize> = (0..edges.nrows()).filter(passes).take(DRAWN_EDGES).collect();
    if strongest.is_empty() {
        page.text("No edge passes the test, so none is drawn. The best scores may all be chance.");
    } else {
        drawing(page, &edges.select(&strongest))?;
    }
    let listed = [
        "regulator",
        "target",
        "score",
        "fdr",
        "sign",
        "mechanism",
        "lag",
        "speed",
        "stability",
        "motif",
    ];
    page.table("Edges", &columns(edges, &listed), LISTED, false);
    let listed =
        ["regulator", "total_score", "reported_targets", "stable_targets", "lag", "speed", "pace"];
    page.table("Regulators", &columns(network.table("regulators")?, &listed), LISTED, false);
    Ok(())
}

/// Fruchterman and Reingold's forces, in units of an edge's natural length, with a pull to the
/// middle that keeps separate modules together.
fn arrange(nodes: usize, edges: &[(usize, usize)]) -> Vec<Point> {
    let on_circle = |node: usize| (TAU * node as f64 / nodes as f64).sin_cos();
    let mut places: Vec<Point> =
        (0..nodes).map(on_circle).map(|(x, y)| (5.0 * x, 5.0 * y)).collect();
    for round in 0..ROUNDS {
        let heat = 1.0 - round as f64 / ROUNDS as f64;
        for node in 0..nodes {
            let here = places[node];
            let mut force = (-here.0 / ASPECT, -here.1);
            let mut push = |other: usize, strength: fn(f64) -> f64| {
                let gap = (here.0 - places[other].0, here.1 - places[other].1);
                let strength = strength(gap.0.hypot(gap.1).max(1e-3));
                force = (force.0 + strength * gap.0, force.1 + strength * gap.1);
            };
            (0..nodes)
                .for_each(|other| push(other, |distance| distance.powi(-2) + distance.powi(-4)));
            let ends = edges.iter().filter(|edge| edge.0 == node || edge.1 == node);
            ends.for_each(|edge| push(edge.0 + edge.1 - node, |distance| -0.6 * distance));
            let step = (heat / force.0.hypot(force.1)).min(0.1);
            places[node] = (here.0 + step * force.0, here.1 + step * force.1);
        }
    }
    places
}

fn drawing(page: &mut Page, edges: &Table) -> Result<()> {
    let (names, codes) = factorize(&[edges.texts("regulator")?, edges.texts("target")?].concat());
    let (regulators, targets) = codes.split_at(edges.nrows());
    let ends: Vec<(usize, usize)> =
        regulators.iter().copied().zip(targets.iter().copied()).collect();
    let (places, signs, scores) =
        (arrange(names.len(), &ends), edges.numbers("sign")?, edges.numbers("score")?);
    // Gaps and arrowheads keep their size on the page, however far the nodes spread.
    let unit =
        places.iter().map(|place| (place.0.abs() / ASPECT).max(place.1.abs())).fold(0.0, f64::max)
            / 240.0;
    let [activates, represses] = [PALETTE[0], PALETTE[3]];
    let mut marks = Vec::new();
    for ((&(from, to), sign), score) in ends.iter().zip(signs).zip(&scores) {
        let (from, to) = (places[from], places[to]);
        let short = 7.0 * unit / (to.0 - from.0).hypot(to.1 - from.1);
        let tip = (to.0 + short * (from.0 - to.0), to.1 + short * (from.1 - to.1));
        let colour = blend(if sign < 0.0 { represses } else { activates }, WHITE, 0.25);
        marks.extend(Mark::arrow(from, tip, 9.0 * unit, 0.6 + 2.0 * score / scores[0], colour));
    }
    for (node, &at) in places.iter().enumerate() {
        let (radius, colour) = if regulators.contains(&node) { (6.5, INK) } else { (4.5, GREY) };
        marks.push(Mark::Dot { at, radius, colour });
    }
    for (node, (&(x, y), text)) in places.iter().zip(names).enumerate() {
        // On the side that has fewer edges, so that the name hides no arrowhead.
        let own = ends.iter().filter(|edge| edge.0 == node || edge.1 == node);
        let side: f64 = own.map(|edge| (y - places[edge.0 + edge.1 - node].1).signum()).sum();
        marks.push(Mark::Label { at: (x, y + (15.0 * unit).copysign(side)), text });
    }
    let keys =
        [("activates", activates), ("represses", represses), ("regulator", INK), ("target", GREY)];
    let legend = Legend::Keys(keys.map(|(name, colour)| (name.to_owned(), colour)).into());
    page.figure(
        Width::Whole,
        &format!("The {} strongest edges that pass", ends.len()),
        "",
        Chart::map(marks),
        legend,
    )
}
