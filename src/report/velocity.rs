//! The section on velocity.

use ndarray::{Array2, Axis};

use super::chart::{Chart, GREY, INK, Mark, PALETTE};
use super::page::{Legend, Page, Width};
use super::picture::Picture;
use super::summarise;
use crate::compute::Job;
use crate::data::{Dataset, Result, Results, Table};
use crate::prep::stats;

const PORTRAITS: usize = 8;
const PORTRAIT_CELLS: usize = 400;

pub fn section(
    job: &Job,
    page: &mut Page,
    dataset: &Dataset,
    velocity: &Results,
    seed: u64,
) -> Result<()> {
    page.section("Velocity", "Where each cell is in time, and where it is going.");
    let facts = [
        ("Directed cells", "directed_cells"),
        ("Direction", "direction_verdict"),
        ("Support, in SEs", "direction_support"),
        ("Genes that agree", "direction_agreement"),
        ("Direction from", "direction_source"),
        ("Velocity genes", "velocity_genes"),
        ("Converged", "converged"),
    ];
    summarise(page, velocity, &facts)?;
    let picture = Picture::of(job, dataset, velocity, seed)?;
    picture.time_figure(page, velocity)?;
    picture.fate_figure(page, dataset, velocity)?;
    direction(page, velocity.table("root_candidates")?)?;
    training(page, velocity.table("training")?)?;
    portraits(job, page, velocity, &picture)?;
    page.table("Root and terminal states", velocity.table("states")?, usize::MAX, false);
    page.table("Origins of the flow", velocity.table("origins")?, 100, false);
    Ok(())
}

fn direction(page: &mut Page, candidates: &Table) -> Result<()> {
    let (islands, points) = (
        candidates.numbers("island")?,
        candidates.numbers("time")?.into_iter().zip(candidates.numbers("score")?),
    );
    let dot = |(at, island): (_, &f64)| Mark::Dot {
        at,
        radius: 3.0,
        colour: PALETTE[(*island as usize).saturating_sub(1) % PALETTE.len()],
    };
    let timed = points.zip(&islands).filter(|((time, _), _)| time.is_finite());
    let mut marks: Vec<Mark> = timed.map(dot).collect();
    if marks.is_empty() {
        return Ok(());
    }
    let ends = [0.0, 1.0]
        .map(|share| candidates.numbers("time").map(|times| (stats::quantile(&times, share), 0.0)));
    marks.insert(
        0,
        Mark::Line { through: ends.into_iter().collect::<Result<_>>()?, width: 1.0, colour: GREY },
    );
    let note = "Each dot is a group of cells tried as the root. Where the direction is well supported, \
                the early ones score high and the late ones do not.";
    let chart = Chart::plot("latent time of the candidate", "support, in standard errors", marks);
    page.figure(Width::Half, "Support for the direction", note, chart, Legend::None)
}

fn training(page: &mut Page, history: &Table) -> Result<()> {
    let (stages, steps) = (history.numbers("stage")?, history.numbers("step")?);
    let (rows, mut marks, mut keys) =
        ((0..history.nrows()).collect::<Vec<_>>(), Vec::new(), Vec::new());
    for (name, colour) in ["training", "validation"].into_iter().zip(PALETTE) {
        let (losses, mut before) = (history.numbers(&format!("{name}_loss"))?, 0.0);
        // Steps are counted afresh in each stage.
        for stage in rows.chunk_by(|&a, &b| stages[a] == stages[b] && steps[a] < steps[b]) {
            let points = stage.iter().map(|&row| (before + steps[row], losses[row]));
            let through: Vec<_> = points.filter(|point| point.1.is_finite()).collect();
            marks.extend(through.iter().map(|&at| Mark::Dot { at, radius: 2.0, colour }));
            marks.push(Mark::Line { through, width: 1.6, colour });
            before += steps[stage[stage.len() - 1]];
        }
        keys.push((name.to_owned(), colour));
    }
    let note = "A line for each stage.";
    page.figure(
        Width::Half,
        "Training",
        note,
        Chart::plot("step", "loss", marks),
        Legend::Keys(keys),
    )
}

/// Of the velocity genes that are fitted best.
fn portraits(job: &Job, page: &mut Page, velocity: &Results, picture: &Picture) -> Result<()> {
    let table = velocity.table("genes")?;
    let (names, used) = (table.texts("gene")?, table.flags("velocity_genes")?);
    let merit = |(likelihood, used): (f64, &bool)| likelihood - f64::from(!used);
    let genes = stats::top(
        &table.numbers("likelihood")?.into_iter().zip(&used).map(merit).collect::<Vec<_>>(),
        PORTRAITS,
    );
    let cells = &picture.shown[..picture.shown.len().min(PORTRAIT_CELLS)];
    let read = |layer: &str| -> Result<Array2<f32>> {
        job.check()?;
        Ok(velocity
            .dense(&format!("layers/{layer}"))?
            .select(Axis(0), cells)
            .select(Axis(1), &genes))
    };
    let ([measured, predicted], axes) = match velocity.contains("layers/Mu") {
        true => (["Mu", "uhat"], ["spliced", "unspliced"]),
        false => (["Mc", "chat"], ["RNA", "chromatin"]),
    };
    let (observed, fitted) = ([read("Ms")?, read(measured)?], [read("shat")?, read(predicted)?]);
    page.text("Phase portraits of the best-fitted genes: smoothed counts coloured by time, and the model's fit in black.");
    for (column, &gene) in genes.iter().enumerate() {
        let at = |[s, u]: &[Array2<f32>; 2], row: usize| {
            (s[[row, column]].into(), u[[row, column]].into())
        };
        let colour = |row: usize| picture.time_colour(cells[row]);
        let data = (0..cells.len()).map(|row| Mark::Dot {
            at: at(&observed, row),
            radius: 2.3,
            colour: colour(row),
        });
        let fit = (0..cells.len()).map(|row| Mark::Dot {
            at: at(&fitted, row),
            radius: 0.7,
            colour: INK,
        });
        let chart = Chart::plot(axes[0], axes[1], data.chain(fit).collect());
        page.figure(Width::Quarter, &names[gene], "", chart, Legend::None)?;
    }
    Ok(())
}
