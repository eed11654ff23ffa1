//! A model together with the cells that it is asked about.

use ndarray::{Array2, Axis};

use crate::compute::Job;
use crate::compute::kinetics::S;
use crate::data::names::{Lookup, examples};
use crate::data::{Csr, Dataset, Options, Result};
use crate::ensure;
use crate::prep::transitions;
use crate::velocity::{CHUNK, Decoded, Model, Posterior, Prepared, chunks};

/// Rows are the dataset's usable cells.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub model: &'a Model,
    pub prepared: &'a Prepared,
    pub posterior: &'a Posterior,
}

/// Runs `work` on a dataset's usable cells, which it also gets as a dataset without counts.
pub fn with_subject<T>(
    job: &Job,
    model: &Model,
    dataset: &Dataset,
    options: &Options,
    work: impl FnOnce(Subject, &Dataset) -> Result<T>,
) -> Result<T> {
    let prepared = model.prepare(job, dataset, options)?;
    let posterior = model.encode(job, &prepared)?;
    work(Subject { model, prepared: &prepared, posterior: &posterior }, &prepared.cells.metadata)
}

/// Decodes some rows of a posterior at their means, as the reference batch.
pub fn decode_means(
    model: &Model,
    posterior: &Posterior,
    rows: &[usize],
    genes: &[usize],
) -> Result<Decoded> {
    let time: Vec<f32> = rows.iter().map(|&row| posterior.time[row]).collect();
    model.decode(posterior.z.select(Axis(0), rows).view(), &time, None, Some(genes))
}

impl Subject<'_> {
    pub fn cells(&self) -> usize {
        self.prepared.cells.count()
    }

    /// Calls `work` on all rows, a chunk at a time and in order.
    pub fn in_chunks(
        &self,
        job: &Job,
        stage: &str,
        work: &mut dyn FnMut(&[usize]) -> Result<()>,
    ) -> Result<()> {
        for rows in (0..self.cells()).collect::<Vec<_>>().chunks(CHUNK) {
            work(rows)?;
            job.progress(stage, rows[0] + rows.len(), self.cells())?;
        }
        Ok(())
    }

    /// The model's genes that the dataset has.
    pub fn present_genes(&self) -> Vec<usize> {
        (0..self.model.genes.len()).filter(|&gene| self.prepared.genes[gene].is_some()).collect()
    }

    /// The present velocity genes or, if there is none, all present genes.
    pub fn flow_genes(&self) -> Vec<usize> {
        let mut genes = self.present_genes();
        if genes.iter().any(|&gene| self.model.velocity_genes[gene]) {
            genes.retain(|&gene| self.model.velocity_genes[gene]);
        }
        genes
    }

    /// Finds the model's genes by their names there, or by any name that the dataset has for them.
    pub fn lookup(&self, dataset: &Dataset) -> Lookup<'_> {
        let own = |column: &Vec<String>| -> Vec<String> {
            self.prepared
                .genes
                .iter()
                .map(|at| at.map_or_else(String::new, |at| column[at].clone()))
                .collect()
        };
        let columns = Lookup::alias_columns(&dataset.rna);
        let aliases = columns.iter().chain([&dataset.rna.features]).map(own);
        aliases.fold(Lookup::new(&self.model.genes), |lookup, names| lookup.with_aliases(&names))
    }

    /// The present genes that the option `test_genes` lists, or all of them.
    pub fn tested_genes(
        &self,
        job: &Job,
        dataset: &Dataset,
        options: &Options,
    ) -> Result<Vec<usize>> {
        let (wanted, mut genes) = (options.list("test_genes"), self.present_genes());
        if !wanted.is_empty() {
            let (listed, missing) = self.lookup(dataset).list(&wanted, "genes to analyse")?;
            if !missing.is_empty() {
                job.warn(format!(
                    "{} listed genes are not in the model: {}",
                    missing.len(),
                    examples(&missing, 5)
                ));
            }
            genes.retain(|gene| listed.binary_search(gene).is_ok());
            ensure!(
                !genes.is_empty(),
                Data,
                "the genes to analyse are in the model, but not in the data"
            );
        }
        Ok(genes)
    }

    /// Smoothed spliced RNA of the `flow_genes`.
    pub fn spliced(&self, job: &Job) -> Result<Array2<f32>> {
        let genes = self.flow_genes();
        job.require_memory(4.0 * self.cells() as f64 * genes.len() as f64, "the transition graph")?;
        chunks::stack(&Vec::from_iter(0..self.cells()), genes.len(), &|rows| {
            job.check()?;
            let all = self.prepared.smoothed(S, rows);
            Ok(Array2::from_shape_fn((rows.len(), genes.len()), |(row, at)| all[[row, genes[at]]]))
        })
    }

    /// The cosine graph of the model's velocities, on the state that `spliced` gives.
    pub fn cosines(&self, job: &Job, state: &Array2<f32>) -> Result<Csr> {
        let (genes, kernel) = (self.flow_genes(), transitions::kernel(state.view()));
        let of_chunk = |rows: &[usize]| {
            let solved =
                self.model.decode_rows(self.prepared, self.posterior, rows, true, Some(&genes))?;
            kernel.rows(job, &self.prepared.cells.graph, rows[0], solved.velocity(S).view())
        };
        let mut cosines = Csr::new(self.cells());
        let parts = chunks::map(job, "transitions", &Vec::from_iter(0..self.cells()), &of_chunk)?;
        parts.into_iter().for_each(|part| cosines.append(&part));
        Ok(cosines)
    }
}
