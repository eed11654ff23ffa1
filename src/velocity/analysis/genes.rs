//! The genes that an analysis is about.

use crate::cells::{Transcripts, least_detections};
use crate::compute::Job;
use crate::data::Result;
use crate::data::names::{Lookup, examples};
use crate::velocity::Fit;

impl Fit {
    /// The model's genes that the dataset has, as places in the model.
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

    /// The dataset's positions of the genes that are modelled or expressed, ascending.
    pub fn expressed_genes(&self) -> Vec<usize> {
        let least = least_detections(self.cells().count()) as f64;
        let mut expressed = vec![false; self.cells().metadata.rna.features.len()];
        for part in self.cells().rna.parts(Transcripts::Total) {
            let detections = part.raw.column_totals(|_| 1.0);
            expressed.iter_mut().zip(detections).for_each(|(is, cells)| *is |= cells >= least);
        }
        self.prepared.genes.iter().flatten().for_each(|&gene| expressed[gene] = true);
        (0..expressed.len()).filter(|&gene| expressed[gene]).collect()
    }

    /// Finds the dataset's genes by any name that it, or the model, has for them.
    pub(super) fn lookup(&self) -> Lookup<'_> {
        let rna = &self.cells().metadata.rna;
        let mut modelled = vec![String::new(); rna.features.len()];
        for (name, gene) in self.model.genes.iter().zip(&self.prepared.genes) {
            gene.iter().for_each(|&gene| modelled[gene].clone_from(name));
        }
        Lookup::of(rna).with_aliases(&modelled)
    }

    /// The dataset's positions of the `wanted` genes or, without any, of the expressed ones.
    pub fn listed_genes(&self, job: &Job, wanted: &[String]) -> Result<Vec<usize>> {
        if wanted.is_empty() {
            return Ok(self.expressed_genes());
        }
        let (listed, missing) = self.lookup().list(wanted, "listed genes")?;
        if !missing.is_empty() {
            let (count, such) = (missing.len(), examples(&missing, 5));
            job.warn(format!("{count} listed genes are not in the data: {such}"));
        }
        Ok(listed)
    }
}
