//! How a fit's cells move, as the analyses read it.

use ndarray::{Array2, Axis};

use super::flow::{self, Flow};
use crate::compute::Job;
use crate::compute::kinetics::{RATE, S, U};
use crate::data::{Csr, Result};
use crate::ensure;
use crate::prep::{stats, transitions};
use crate::velocity::{CHUNK, Decoded, Fit, Posterior, chunks};

impl Fit {
    pub fn require_direction(&self, analysis: &str) -> Result<()> {
        ensure!(
            (0..self.cells().count()).any(|row| self.is_directed(row)),
            Data,
            "{analysis} needs latent time and velocities, but no cell is directed: the data do not show \
             which way the cells move. If you know, fit the model with `root` or `capture_time`"
        );
        Ok(())
    }

    pub fn flow(&self, job: &Job, settings: &flow::Settings) -> Result<Flow> {
        let (cells, cosines) = (self.cells(), self.cosines(job)?.clone());
        let cycling = Vec::from_iter((0..cells.count()).map(|row| self.certainty.cycles(row)));
        // Chromatin's components, which follow the RNA's, vary with the assay as much as with fate.
        let points = cells
            .points
            .view()
            .split_at(Axis(1), cells.components.ncols().min(cells.points.ncols()))
            .0;
        Flow::of(job, &cells.metadata, cosines, points, &cycling, settings)
    }

    /// β and γ of some of the dataset's genes, per span of latent time. A gene whose kinetics were
    /// not fitted gets the median gene's.
    pub fn splicing_and_decay(&self, genes: &[usize]) -> Vec<[f32; 2]> {
        let (model, count) = (&self.model, self.model.genes.len());
        let rates = model.decoder.parameters.row(3 * model.reference_batch + RATE);
        let rates =
            [U, S].map(|part| Vec::from_iter((0..count).map(|gene| rates[part * count + gene])));
        let usual = rates.each_ref().map(|all| stats::median(all) as f32);
        let own =
            |place: Option<usize>| place.map_or(usual, |at| rates.each_ref().map(|all| all[at]));
        self.places(genes).into_iter().map(own).collect()
    }

    /// Decodes some rows of a posterior at their means, as the reference batch. `genes` are places
    /// in the model.
    pub(super) fn decode_means(
        &self,
        posterior: &Posterior,
        rows: &[usize],
        genes: &[usize],
    ) -> Result<Decoded> {
        let time = Vec::from_iter(rows.iter().map(|&row| posterior.time[row]));
        let mut decoded = self.model.decode(
            posterior.z.select(Axis(0), rows).view(),
            &time,
            None,
            Some(genes),
        )?;
        for velocities in [&mut decoded.velocity_c, &mut decoded.velocity_u, &mut decoded.velocity]
        {
            let resting =
                velocities.outer_iter_mut().zip(rows).filter(|(_, row)| !self.is_directed(**row));
            resting.for_each(|(mut velocity, _)| velocity.fill(0.0));
        }
        Ok(decoded)
    }

    /// The dataset's positions of the `flow_genes`, and those genes × groups: the mean velocity,
    /// per span of latent time.
    pub fn mean_velocities(
        &self,
        job: &Job,
        groups: &[Vec<usize>],
    ) -> Result<(Vec<usize>, Array2<f32>)> {
        let genes = self.flow_genes();
        let mut means = Array2::zeros((genes.len(), groups.len()));
        for (mut mean, group) in means.columns_mut().into_iter().zip(groups) {
            for rows in group.chunks(CHUNK) {
                job.check()?;
                let velocities = self.decode_means(&self.posterior, rows, &genes)?.velocity;
                mean.scaled_add(
                    self.model.clock.span as f32 / group.len() as f32,
                    &velocities.sum_axis(Axis(0)),
                );
            }
        }
        Ok((genes.iter().filter_map(|&gene| self.prepared.genes[gene]).collect(), means))
    }

    /// Smoothed spliced RNA of the `flow_genes`.
    pub fn spliced(&self, job: &Job) -> Result<Array2<f32>> {
        let (genes, cells) = (self.flow_genes(), self.cells().count());
        job.require_memory(4.0 * cells as f64 * genes.len() as f64, "the transition graph")?;
        chunks::stack(&Vec::from_iter(0..cells), genes.len(), &|rows| {
            job.check()?;
            let all = self.prepared.smoothed(S, rows);
            Ok(Array2::from_shape_fn((rows.len(), genes.len()), |(row, at)| all[[row, genes[at]]]))
        })
    }

    /// The cosine graph of a posterior's velocities, on the state that `spliced` gives.
    pub fn cosines_of(&self, job: &Job, posterior: &Posterior, state: &Array2<f32>) -> Result<Csr> {
        let (genes, kernel, cells) =
            (self.flow_genes(), transitions::kernel(state.view()), self.cells());
        let edges = self.directed_graph();
        let of_chunk = |rows: &[usize]| {
            let solved =
                self.model.decode_rows(&self.prepared, posterior, rows, true, Some(&genes))?;
            kernel.rows(job, &edges, rows[0], solved.velocity(S).view())
        };
        let mut cosines = Csr::new(cells.count());
        let parts = chunks::map(job, "transitions", &Vec::from_iter(0..cells.count()), &of_chunk)?;
        parts.into_iter().for_each(|part| cosines.append(&part));
        Ok(cosines)
    }
}
