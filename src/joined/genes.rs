//! One row for each gene, with what each method says of it.

use super::Fits;
use crate::compute::Job;
use crate::data::{Dataset, Result, Table};
use crate::network::{self, Edge};
use crate::predict::{self, Finding};
use crate::prep::stats::top;
use crate::velocity;

/// Regulators and peaks named for a gene.
const LISTED: usize = 3;
/// Each method that takes a gene adds this to its merit, which is more than any edge's score.
const COVERED: f64 = 2.0;

/// Its rows are the input's genes.
struct Genes {
    table: Table,
    merits: Vec<f64>,
    peaks: Vec<String>,
}

/// The genes that most methods took come first, those with the strongest regulators before others.
pub fn table(job: &Job, dataset: &Dataset, fits: &Fits) -> Result<Table> {
    let (names, count) = (&dataset.rna.features, dataset.rna.features.len());
    let mut genes = Genes {
        table: Table::new().with("gene", names.clone()),
        merits: vec![0.0; count],
        peaks: vec![String::new(); count],
    };
    fits.velocity.iter().try_for_each(|fit| genes.add_kinetics(&fit.findings(job)?))?;
    fits.network.iter().try_for_each(|fit| genes.add_regulators(&fit.model))?;
    let findings = fits.prediction.as_ref().map(|fit| fit.model.findings()).transpose()?;
    // The peaks that predict a gene say more than those that are linked to it.
    for Finding { gene, peaks, .. } in findings.iter().flatten().filter(|own| !own.peaks.is_empty())
    {
        genes.peaks[*gene] = listed(peaks);
    }
    if dataset.has_atac() {
        genes.table.insert("top_peaks", std::mem::take(&mut genes.peaks).into())?;
    }
    if let Some((fit, findings)) = fits.prediction.as_ref().zip(findings) {
        genes.add_prediction(&fit.model, &findings)?;
    }
    Ok(genes.table.with("index", Vec::from_iter(0..count)).select(&top(&genes.merits, count)))
}

fn listed(peaks: &[&str]) -> String {
    peaks[..peaks.len().min(LISTED)].join(", ")
}

impl Genes {
    /// A column that has values for some genes, and `missing` for the rest.
    fn spread<T: Clone>(&self, values: impl Iterator<Item = (usize, T)>, missing: T) -> Vec<T> {
        let mut all = vec![missing; self.merits.len()];
        values.for_each(|(gene, value)| all[gene] = value);
        all
    }

    fn add_kinetics(&mut self, found: &velocity::Findings) -> Result<()> {
        let genes = || found.genes.iter().copied();
        let flags = self.spread(genes().zip(found.velocity_genes.iter().copied()), false);
        self.table.insert("velocity_gene", flags.into())?;
        for (name, values) in &found.kinetics {
            let column = self.spread(genes().zip(values.iter().copied()), f64::NAN);
            self.table.insert(name, column.into())?;
        }
        for (gene, peaks) in genes().zip(&found.peaks) {
            self.merits[gene] += COVERED;
            self.peaks[gene] = listed(peaks);
        }
        Ok(())
    }

    /// Three lists in step, of the best edges that pass `max_fdr`.
    fn add_regulators(&mut self, model: &network::Model) -> Result<()> {
        let count = self.merits.len();
        let (mut leading, mut best) = (vec![Vec::new(); count], vec![f32::NAN; count]);
        for edge in model.rank().edges {
            let target = model.ends(&edge)[1].index;
            best[target] = best[target].max(edge.score);
            if edge.is_reported && leading[target].len() < LISTED {
                leading[target].push(edge);
            }
        }
        let mut add = |name, item: &dyn Fn(&Edge) -> String| {
            let list = |edges: &Vec<Edge>| {
                let items: Vec<String> = edges.iter().map(item).collect();
                if items.iter().all(String::is_empty) { String::new() } else { items.join(", ") }
            };
            self.table.insert(name, leading.iter().map(list).collect::<Vec<_>>().into())
        };
        add("top_regulators", &|edge| model.ends(edge)[0].name.clone())?;
        add("signs", &|edge| edge.sign.to_string())?;
        if model.run.has_routes {
            add("mechanisms", &|edge| model.mechanism(edge).into())?;
        }
        for (merit, &score) in self.merits.iter_mut().zip(&best).filter(|own| !own.1.is_nan()) {
            *merit += COVERED + f64::from(score);
        }
        self.table.insert("best_score", best.into())
    }

    fn add_prediction(&mut self, model: &predict::Model, findings: &[Finding]) -> Result<()> {
        for &set in model.feature_sets() {
            let scores = findings.iter().map(|own| (own.gene, own.spearman[set as usize]));
            let column = self.spread(scores, f64::NAN);
            self.table.insert(&format!("spearman_{}", set.name()), column.into())?;
        }
        findings.iter().for_each(|own| self.merits[own.gene] += COVERED);
        let verdict =
            |own: &Finding| (own.gene, own.explained_by.map_or("neither", |set| set.name()));
        let verdicts = self.spread(findings.iter().map(verdict), "");
        self.table.insert("explained_by", verdicts.into())
    }
}
