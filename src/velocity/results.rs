//! A fit, written out as named tables and matrices.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, Axis, azip, s};

use super::analysis::flow;
use super::tables::joined;
use super::{CHUNK, Fit, Output, chunks, expand};
use crate::compute::kinetics::S;
use crate::compute::{Job, sparse};
use crate::data::{Csr, Dataset, Entry, Options, Result, Results, Shard, Table};
use crate::prep::graph;
use crate::prep::groups::spread_evenly;

/// Coherence is taken over this many cells.
const COHERENCE_CELLS: usize = 3000;

impl Fit {
    /// Chunks begin at the same rows in every shard, which keeps the bits the same.
    fn layer(&self, output: Output, rows: Range<usize>, genes: &[usize]) -> Result<Array2<f32>> {
        let Range { start, end } = rows;
        let padded = start - start % CHUNK..end.next_multiple_of(CHUNK).min(self.cells().count());
        let chunk = |rows: &[usize]| self.modelled(output, rows, genes);
        let values = chunks::stack(&Vec::from_iter(padded), genes.len(), &chunk)?;
        if values.nrows() == rows.len() {
            return Ok(values);
        }
        Ok(values.slice(s![start % CHUNK..start % CHUNK + rows.len(), ..]).to_owned())
    }

    fn add_layers(self: &Arc<Self>, rows: &Range<usize>, genes: &[usize], results: &mut Results) {
        let offered = |output: Output| self.model.has_chromatin() || !output.needs_chromatin();
        for (name, output) in Output::ALL.into_iter().filter(|layer| offered(layer.1)) {
            let (fit, rows, genes) = (Arc::clone(self), rows.clone(), genes.to_vec());
            let shape = (rows.len(), genes.len());
            let recipe = move || fit.layer(output, rows.clone(), &genes);
            results.insert(&format!("layers/{name}"), Entry::deferred(shape, recipe));
        }
    }

    /// For each gene, the cosine across cells between its velocity and its expected step under
    /// the `transitions` (Gayoso et al. 2024).
    fn coherence(&self, job: &Job, transitions: &Csr, genes: &[usize]) -> Result<Vec<f64>> {
        let all = 0..self.cells().count();
        let rows = spread_evenly(&Vec::from_iter(all.clone()), COHERENCE_CELLS);
        let spliced = self.layer(Output::Smoothed(S), all, genes)?;
        let sums = |rows: &[usize]| {
            let steps = sparse::times_dense(&transitions.select_rows(rows), spliced.view())
                - spliced.select(Axis(0), rows);
            let velocities = self.modelled(Output::Velocity(S), rows, genes)?;
            let mut sums = Array2::zeros((3, genes.len()));
            let pairs = [(&steps, &velocities), (&steps, &steps), (&velocities, &velocities)];
            for (mut sums, (left, right)) in sums.outer_iter_mut().zip(pairs) {
                for (left, right) in left.outer_iter().zip(right.outer_iter()) {
                    azip!((sum in &mut sums, &a in left, &b in right) {
                        *sum += f64::from(a) * f64::from(b);
                    });
                }
            }
            Ok(sums)
        };
        let sums = chunks::total(chunks::map(job, "coherence", &rows, &sums)?);
        let cosine = |sum: ndarray::ArrayView1<f64>| sum[0] / (sum[1] * sum[2] + 1e-300).sqrt();
        Ok(sums.columns().into_iter().map(cosine).collect())
    }

    fn add_cells(&self, rows: &Range<usize>, results: &mut Results) {
        let (posterior, rows) = (&self.posterior, Vec::from_iter(rows.clone()));
        let cells = Table::new()
            .with("latent_time", posterior.time.clone())
            .with("latent_time_sd", posterior.time_sd.clone())
            .with("state_uncertainty", posterior.state_uncertainty());
        results.insert("cells", cells.select(&rows));
        results.insert("embeddings/X_latent", posterior.z.select(Axis(0), &rows));
        results.insert("embeddings/X_latent_sd", posterior.z_sd.select(Axis(0), &rows));
    }

    /// What needs all the cells at once.
    fn add_graphs(
        &self,
        job: &Job,
        genes: &[usize],
        options: &Options,
        results: &mut Results,
    ) -> Result<()> {
        let (cells, given) = (self.cells(), &self.cells().metadata.graphs);
        // scVelo and CellRank need both; the caller's own are left in place.
        if !["connectivities", "distances"].iter().all(|name| given.contains_key(*name)) {
            results.insert("graphs/connectivities", graph::fuzzy(&cells.neighbours));
            results.insert("graphs/distances", graph::distances(&cells.neighbours));
        }
        let settings = flow::Settings::of(options);
        let flow = self.flow(job, &settings)?;
        let coherence = self.coherence(job, &flow.transitions, genes)?;
        results.insert("genes", results.table("genes")?.clone().with("coherence", coherence));
        flow.write(&cells.metadata, &self.posterior.time, &settings, results)
    }

    /// The model's own tables, with what only these cells can add to them.
    fn tables(&self, cells: usize, kept: usize) -> Result<Results> {
        let found = self.findings.iter().flat_map(|findings| &findings.warnings);
        let warnings = self.cells().warnings.iter().chain(found).chain(&self.prepared.warnings);
        let counts =
            Table::new().with("cells", vec![cells]).with("cells_set_aside", vec![cells - kept]);
        let summary = joined(counts, &self.model.summary(&Vec::from_iter(warnings.cloned()))?)?;
        let Some(findings) = &self.findings else {
            return Ok(self.model.describe()?.with("summary", summary));
        };
        let (names, status) = (&self.cells().metadata.rna.features, &self.cells().gene_status);
        let lost: Vec<usize> = (0..names.len()).filter(|&at| !status[at].is_empty()).collect();
        let genes =
            Table::new().with("gene", names.clone()).with("index", Vec::from_iter(0..names.len()));
        let results = self.model.describe()?.with("summary", joined(summary, &findings.summary)?);
        Ok(results
            .with("origins", findings.origins.clone())
            .with("root_candidates", findings.root_candidates.clone())
            .with("genes_set_aside", genes.with("reason", status.clone()).select(&lost)))
    }

    /// On the options' shard of the cells of the `dataset` that the fit was made from.
    pub fn results(
        self: &Arc<Self>,
        job: &Job,
        dataset: &Dataset,
        options: &Options,
    ) -> Result<Results> {
        let (shard, all) = (Shard::of(options)?, self.cells());
        let cells = shard.range(dataset.cells.len());
        let row = |cell: usize| all.kept.partition_point(|&own| own < cell);
        let rows = row(cells.start)..row(cells.end);
        let mut results = self.tables(cells.len(), rows.len())?;
        let positions: Vec<usize> = self.prepared.genes.iter().flatten().copied().collect();
        let names: Vec<&str> = positions.iter().map(|&at| &*dataset.rna.features[at]).collect();
        let genes = self.present_genes();
        let table = results.table("genes")?.select(&genes);
        results.insert("genes", table.with("gene", names).with("index", positions));
        self.add_cells(&rows, &mut results);
        self.add_layers(&rows, &genes, &mut results);
        if shard.is_whole() {
            self.add_graphs(job, &genes, options, &mut results)?;
        }
        expand::to_all_cells(results, &dataset.cells[cells.clone()], &all.status[cells])
    }
}
