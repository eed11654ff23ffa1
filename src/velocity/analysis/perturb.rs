//! In-silico perturbation: some genes' chromatin and RNA are scaled, the cells are encoded again,
//! and what is decoded is compared with what was.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, s};

use super::flow::{self, Flow};
use super::quantity::Quantity;
use super::subject::{Subject, decode_means, with_subject};
use super::{chain, states};
use crate::compute::Job;
use crate::data::names::Lookup;
use crate::data::{Csr, Dataset, Entry, Options, Result, Results, Table};
use crate::ensure;
use crate::prep::{neighbours, transitions};
use crate::velocity::{CHUNK, Model, Posterior};

fn perturbed_genes(subject: Subject, dataset: &Dataset, options: &Options) -> Result<Vec<usize>> {
    let (names, lookup) = (options.list("perturb_genes"), subject.lookup(dataset));
    ensure!(!names.is_empty(), Option, "option \"perturb_genes\" must name a gene to perturb");
    let find = |name: &String| {
        let in_data = !Lookup::of(&dataset.rna).all(name).is_empty();
        ensure!(
            !in_data || !lookup.all(name).is_empty(),
            Data,
            "the gene {name:?} is in the data but not in the model, so it cannot be perturbed"
        );
        let gene = lookup.one(name, "gene to perturb")?;
        ensure!(
            subject.prepared.genes[gene].is_some(),
            Data,
            "the gene {name:?} is in the model but not in the data"
        );
        Ok(gene)
    };
    let mut genes: Vec<usize> = names.iter().map(find).collect::<Result<_>>()?;
    genes.sort_unstable();
    genes.dedup();
    Ok(genes)
}

/// The posterior means of the perturbed cells.
fn encode_perturbed(
    job: &Job,
    subject: Subject,
    genes: &[usize],
    factor: f32,
) -> Result<Posterior> {
    let mut posterior = subject.posterior.clone();
    subject.in_chunks(job, "perturbing", &mut |rows| {
        let mut moments = subject.prepared.blended_moments(rows);
        for layer in moments.c.iter_mut().chain([&mut moments.u, &mut moments.s]) {
            genes.iter().for_each(|&gene| layer.column_mut(gene).mapv_inplace(|x| x * factor));
        }
        let moved = subject.model.encode_moments(subject.prepared, rows, &moments)?;
        let span = rows[0]..rows[0] + rows.len();
        posterior.z.slice_mut(s![span.clone(), ..]).assign(&moved.z);
        posterior.time[span].copy_from_slice(&moved.time);
        Ok(())
    })?;
    Ok(posterior)
}

/// The modalities side by side, for some of their genes.
fn side_by_side(layers: &[&Array2<f32>], genes: &[usize]) -> Array2<f32> {
    let chosen: Vec<_> = layers.iter().map(|layer| layer.select(Axis(1), genes)).collect();
    crate::cells::side_by_side(&chosen.iter().map(|layer| layer.view()).collect::<Vec<_>>())
}

/// What the perturbation changes.
struct Change {
    /// Quantities × the model's genes: the mean change over cells.
    means: Array2<f64>,
    /// Per cell, the length of the change in velocity over that of the velocity.
    velocity: Vec<f32>,
    /// The cosine graph of the change in c, u and s, taken as a velocity (equation 28).
    force: Csr,
}

impl Change {
    fn of(job: &Job, subject: Subject, moved: &Posterior, quantities: &[Quantity]) -> Result<Self> {
        let (genes, skipped) = (subject.flow_genes(), usize::from(!subject.model.has_chromatin()));
        let width = (3 - skipped) * genes.len();
        job.require_memory(4.0 * subject.cells() as f64 * width as f64, "the perturbation")?;
        let mut state = Array2::zeros((subject.cells(), width));
        subject.in_chunks(job, "smoothing", &mut |rows| {
            let moments = subject.prepared.moments(rows);
            let layers: Vec<_> = moments.c.iter().chain([&moments.u, &moments.s]).collect();
            state
                .slice_mut(s![rows[0]..rows[0] + rows.len(), ..])
                .assign(&side_by_side(&layers, &genes));
            Ok(())
        })?;
        let (kernel, all): (_, Vec<usize>) =
            (transitions::kernel(state.view()), (0..subject.model.genes.len()).collect());
        let means = Array2::zeros((quantities.len(), all.len()));
        let mut change = Self { means, velocity: Vec::new(), force: Csr::new(subject.cells()) };
        subject.in_chunks(job, "force", &mut |rows| {
            let before = decode_means(subject.model, subject.posterior, rows, &all)?;
            let after = decode_means(subject.model, moved, rows, &all)?;
            let difference = |quantity: Quantity| quantity.of(&after) - quantity.of(&before);
            for (mut mean, &quantity) in change.means.outer_iter_mut().zip(quantities) {
                mean += &(difference(quantity).sum_axis(Axis(0)).mapv(f64::from)
                    / subject.cells() as f64);
            }
            let lengths =
                |x: &Array2<f32>| x.select(Axis(1), &genes).map_axis(Axis(1), |v| v.dot(&v).sqrt());
            change
                .velocity
                .extend(lengths(&difference(Quantity::Velocity(2))) / lengths(&before.velocity));
            let levels = [0, 1, 2].map(|modality| difference(Quantity::Level(modality)));
            let force = side_by_side(&levels.each_ref()[skipped..], &genes);
            let cosines = kernel.rows(job, &subject.prepared.cells.graph, rows[0], force.view());
            cosines.map(|cosines| change.force.append(&cosines))
        })?;
        Ok(change)
    }
}

fn gene_table(
    model: &Model,
    perturbed: &[usize],
    quantities: &[Quantity],
    means: &Array2<f64>,
) -> Table {
    let flags: Vec<bool> = (0..model.genes.len()).map(|gene| perturbed.contains(&gene)).collect();
    let table = Table::new().with("gene", model.genes.clone()).with("perturbed", flags);
    let columns = quantities.iter().zip(means.outer_iter());
    columns.fold(table, |table, (q, means)| {
        table.with(&format!("{}_change", q.name()), means.to_vec())
    })
}

/// The flow as it is, and the fates under the perturbed velocities, towards the same states.
fn fates(
    job: &Job,
    subject: Subject,
    moved: &Posterior,
    dataset: &Dataset,
    options: &Options,
) -> Result<(Flow, Array2<f32>)> {
    let state = subject.spliced(job)?;
    let flow = Flow::of(job, dataset, subject.cosines(job, &state)?, options)?;
    let cosines = Subject { posterior: moved, ..subject }.cosines(job, &state)?;
    let fates = chain::absorption(job, &transitions::transitions(&cosines), &flow.terminals)?;
    Ok((flow, fates))
}

fn fate_table(flow: &Flow, after: &Array2<f32>) -> Table {
    let mean = |fates: &Array2<f32>| fates.mapv(f64::from).sum_axis(Axis(0)) / fates.nrows() as f64;
    let (before, after): (Array1<f64>, _) = (mean(&flow.fates), mean(after));
    Table::new()
        .with("state", flow.terminals.iter().map(|state| &*state.name).collect::<Vec<_>>())
        .with("before", before.to_vec())
        .with("after", after.to_vec())
        .with("change", (after - before).to_vec())
}

pub fn perturb(
    job: &Job,
    model: &Arc<Model>,
    dataset: &Dataset,
    options: &Options,
) -> Result<Results> {
    with_subject(job, model, dataset, options, |subject, usable| {
        let (genes, factor) =
            (perturbed_genes(subject, dataset, options)?, options.number("perturb_factor"));
        let (was, moved) =
            (subject.posterior, encode_perturbed(job, subject, &genes, factor as f32)?);
        let mut quantities = Quantity::ALL.to_vec();
        quantities.retain(|quantity| model.has_chromatin() || !quantity.needs_chromatin());
        let change = Change::of(job, subject, &moved, &quantities)?;
        let (flow, fates) = fates(job, subject, &moved, usable, options)?;
        let shift = |row| neighbours::squared_distance(was.z.row(row), moved.z.row(row)).sqrt();
        let mut cells = Table::new()
            .with("cell", usable.cells.clone())
            .with("terminal_state", states::labels(&flow.terminals, subject.cells()))
            .with("latent_time", was.time.clone())
            .with(
                "time_change",
                moved.time.iter().zip(&was.time).map(|(a, b)| a - b).collect::<Vec<_>>(),
            )
            .with("state_change", (0..subject.cells()).map(shift).collect::<Vec<_>>())
            .with("velocity_change", change.velocity);
        for (at, state) in flow.terminals.iter().enumerate() {
            let (before, after) = (flow.fates.column(at), fates.column(at));
            cells = cells.with(&format!("fate_{}", state.name), before.to_vec());
            cells = cells.with(&format!("fate_change_{}", state.name), (&after - &before).to_vec());
        }
        let (force, mut results) = (transitions::transitions(&change.force), Results::new());
        for (name, picture) in flow::pictures(usable, options)? {
            let arrows = transitions::arrows(&force, picture.view());
            for (axis, values) in arrows.columns().into_iter().enumerate() {
                cells = cells.with(&format!("force_{name}_{}", axis + 1), values.to_vec());
            }
            results.insert(&format!("embeddings/force_{name}"), arrows);
        }
        let names: Vec<&str> = genes.iter().map(|&gene| &*model.genes[gene]).collect();
        let summary =
            Table::new().with("genes", vec![names.join(",")]).with("factor", vec![factor]);
        Ok(results
            .with("summary", summary.with("cells", vec![subject.cells()]))
            .with("cells", cells)
            .with("genes", gene_table(model, &genes, &quantities, &change.means))
            .with("fates", fate_table(&flow, &fates))
            .with("graphs/force", force)
            .with("layers/velocity_change", velocity_change(model, was.clone(), moved)))
    })
}

fn velocity_change(model: &Arc<Model>, was: Posterior, moved: Posterior) -> Entry {
    let (model, shape) = (Arc::clone(model), (was.time.len(), model.genes.len()));
    Entry::deferred(shape, move || {
        let (rows, genes): (Vec<usize>, Vec<usize>) =
            ((0..shape.0).collect(), (0..shape.1).collect());
        let mut change = Array2::zeros(shape);
        for (rows, mut out) in rows.chunks(CHUNK).zip(change.axis_chunks_iter_mut(Axis(0), CHUNK)) {
            let velocity =
                |posterior| decode_means(&model, posterior, rows, &genes).map(|d| d.velocity);
            out.assign(&(velocity(&moved)? - velocity(&was)?));
        }
        Ok(change)
    })
}
