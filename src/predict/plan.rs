//! What a run will do, settled before any model is fitted and alike in every shard. Cells are
//! split first, and all that follows is chosen from the training cells.

use serde::{Deserialize, Serialize};

use super::counts::{Counts, totals};
use super::integration::given_embedding;
use super::settings::{FeatureSet, Settings, Sizes};
use super::targets::{self, Target};
use crate::compute::Job;
use crate::data::{Csr, Dataset, Options, Result, Table, random};
use crate::prep::genome::Genome;
use crate::prep::qc::{self, Qc};
use crate::prep::scale::{self, Scale};
use crate::prep::stats::top;
use crate::prep::variable_genes::vst_scores;
use crate::{bail, ensure};

/// Targets are left out of the embedding. If they are more than one gene in this many, they take
/// turns, so that enough genes are left to form metacells from.
const TURNS: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// Every cell of the input.
    pub cells: Vec<String>,
    /// The cells that pass quality control: training, validation, then test.
    pub rows: Vec<usize>,
    pub sizes: Sizes,
    /// The rows that the predictions table lists.
    pub reported: Vec<usize>,
    /// The genes that pass quality control, then any listed targets that do not.
    pub genes: Vec<String>,
    pub passed: usize,
    /// Empty without chromatin.
    pub peaks: Vec<String>,
    /// Positions in `genes`, most variable first.
    pub features: Vec<usize>,
    /// Whether RNA is divided by depth.
    pub normalise: bool,
    pub sets: Vec<FeatureSet>,
    pub targets: Vec<Target>,
    pub parts: Vec<Part>,
    /// The tables `cells`, `genes` and `qc_limits`.
    pub quality: [Table; 3],
    pub note: String,
}

/// Targets and feature sets that share their metacells.
#[derive(Serialize, Deserialize)]
pub struct Part {
    pub targets: Vec<usize>,
    pub sets: Vec<FeatureSet>,
    /// The genes that have no say in the embedding or in the features' depth.
    pub left_out: Vec<usize>,
    /// As in the paper's single-modality runs, RNA is smoothed over a graph of RNA alone and peaks
    /// over one of peaks alone.
    pub unimodal: bool,
}

/// The cells in the order of the splits. Training cells stay shuffled, so any stretch is a fold.
pub fn split(cells: &[usize], seed: u64, repeat: usize) -> Vec<usize> {
    let order = random::permutation(&mut random::stream(seed, "split", repeat as u64), cells.len());
    let mut rows: Vec<usize> = order.iter().map(|&at| cells[at]).collect();
    let [_, validation, test] = Sizes::of(cells.len()).ranges();
    rows[validation].sort_unstable();
    rows[test].sort_unstable();
    rows
}

impl Plan {
    pub fn draw(
        job: &Job,
        dataset: &Dataset,
        options: &Options,
        settings: &Settings,
    ) -> Result<(Self, Counts)> {
        let rna = scale::expression(dataset, Scale::of(options))?;
        let atac = dataset.has_atac().then(|| scale::peak_counts(dataset)).transpose()?;
        let (sets, note) = usable_sets(job, settings, atac.is_some())?;
        let wants_peaks = sets.iter().any(|set| set.has_peaks());
        let genome = wants_peaks.then(|| Genome::of(dataset)).transpose()?;
        let qc = qc::run(job, dataset, &rna, atac.as_deref(), options)?;
        let (rows, sizes) = (split(&qc.cells, settings.seed, 0), Sizes::of(qc.cells.len()));
        let training = rna.select_rows(&rows[..sizes.train]);
        let ranked = top(&vst_scores(&training.select_columns(&qc.genes)), usize::MAX);
        let in_input: Vec<usize> = ranked.iter().map(|&gene| qc.genes[gene]).collect();
        let mut targets = targets::choose(dataset, &training, &in_input, options, settings)?;
        let columns = place(&mut targets, &training, &qc.genes);
        if let Some((genome, atac)) = genome.as_ref().zip(atac.as_ref()) {
            let open = atac.select_rows(&rows[..sizes.train]).column_sums();
            let placed = targets.iter_mut().filter(|target| target.gene.is_some());
            placed.for_each(|target| target.link(genome, &open, options));
        }
        let wants_genes = sets.iter().any(|set| set.has_genes());
        let feature_count = if wants_genes { options.count("feature_genes") } else { 0 };
        let mut plan = Self {
            cells: dataset.cells.clone(),
            reported: reported(&rows, sizes, options),
            genes: columns.iter().map(|&gene| dataset.rna.features[gene].clone()).collect(),
            passed: qc.genes.len(),
            peaks: atac.as_ref().map_or_else(Vec::new, |_| dataset.atac.features.clone()),
            features: ranked.into_iter().take(feature_count).collect(),
            // A lone gene is its cell's whole depth.
            normalise: Scale::of(options) == Scale::Counts && rna.ncols() > 1,
            quality: quality_tables(dataset, qc, &rows, sizes),
            parts: Vec::new(),
            rows,
            sizes,
            sets,
            targets,
            note,
        };
        plan.skip_featureless()?;
        plan.parts = plan.divide(settings.paper);
        let embedding = given_embedding(dataset, options)?.cloned();
        let own = rna.select_columns(&columns);
        let depths = plan.depths(&rna, &own, settings.paper);
        Ok((plan, Counts { rna: own, depths, atac, embedding }))
    }

    /// A target's depth is the cell's whole count: were genes missing from it, their share would
    /// make noise predictable. The paper counts only the genes that pass quality control.
    pub fn depths(&self, all: &Csr, own: &Csr, paper: bool) -> Vec<f32> {
        if paper {
            totals(&own.select_columns(&Vec::from_iter(0..self.passed)))
        } else {
            totals(all)
        }
    }

    /// The targets that are not skipped.
    pub fn fitted(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.targets.len()).filter(|&at| self.targets[at].gene.is_some())
    }

    /// The target's own place among the gene features.
    pub fn own_feature(&self, target: &Target) -> Option<usize> {
        self.features.iter().position(|&gene| Some(gene) == target.gene)
    }

    /// How many genes and peaks a feature set offers the target.
    pub fn offered(&self, target: &Target, set: FeatureSet) -> [usize; 2] {
        let genes = self.features.len() - usize::from(self.own_feature(target).is_some());
        [
            if set.has_genes() { genes } else { 0 },
            if set.has_peaks() { target.peaks.len() } else { 0 },
        ]
    }

    /// Those of `sets` for which the target has features of each kind.
    pub fn sets_for(&self, target: &Target, sets: &[FeatureSet]) -> Vec<FeatureSet> {
        let filled = |set: &FeatureSet| {
            self.offered(target, *set).map(|count| count > 0) == [set.has_genes(), set.has_peaks()]
        };
        sets.iter().copied().filter(filled).collect()
    }

    fn skip_featureless(&mut self) -> Result<()> {
        for at in self.fitted().collect::<Vec<_>>() {
            if self.sets_for(&self.targets[at], &self.sets).is_empty() {
                let target = &mut self.targets[at];
                target.gene = None;
                if target.reason.is_empty() {
                    target.reason = "no other gene varies".into();
                }
            }
        }
        match (self.fitted().next(), self.targets.first()) {
            (Some(_), _) => Ok(()),
            (None, Some(Target { name, reason, .. })) => bail!(
                Data,
                "nothing is left to fit: all {} targets are set aside, such as {name:?} ({reason})",
                self.targets.len()
            ),
            (None, None) => bail!(
                Data,
                "nothing is left to fit: no gene was chosen as a target; see `targets`, \
                 `variable_targets` and `random_targets`"
            ),
        }
    }

    fn divide(&self, paper: bool) -> Vec<Part> {
        let fitted: Vec<usize> = self.fitted().collect();
        let failed = self.passed..self.genes.len();
        if paper {
            let part = |unimodal: bool| {
                let alone = |set: &FeatureSet| !self.peaks.is_empty() && *set != FeatureSet::Both;
                let sets = self.sets.iter().copied().filter(|set| alone(set) == unimodal).collect();
                Part { targets: fitted.clone(), sets, left_out: failed.clone().collect(), unimodal }
            };
            return [part(true), part(false)].into_iter().filter(|p| !p.sets.is_empty()).collect();
        }
        let gene = |&at: &usize| self.targets[at].gene.filter(|&gene| gene < self.passed);
        let turns = (TURNS * fitted.iter().filter_map(gene).count()).div_ceil(self.passed);
        let turns = turns.clamp(1, fitted.len());
        let part = |turn| {
            let targets: Vec<usize> = fitted.iter().copied().skip(turn).step_by(turns).collect();
            let left_out = targets.iter().filter_map(gene).chain(failed.clone()).collect();
            Part { targets, sets: self.sets.clone(), left_out, unimodal: false }
        };
        (0..turns).map(part).collect()
    }
}

/// The feature sets that the input can serve, and a note if they are fewer than were asked for.
pub fn usable_sets(
    job: &Job,
    settings: &Settings,
    chromatin: bool,
) -> Result<(Vec<FeatureSet>, String)> {
    if chromatin || settings.sets == [FeatureSet::Rna] {
        return Ok((settings.sets.clone(), String::new()));
    }
    ensure!(
        settings.sets.contains(&FeatureSet::Rna),
        Data,
        "the feature sets atac and both need peak counts, and the input has none"
    );
    let note = "the input has no chromatin, so only the rna feature set is run";
    job.warn(note);
    Ok((vec![FeatureSet::Rna], note.into()))
}

/// Gives each target that varies its column, and returns the input position of every column. A
/// listed target is fitted even if it is too rare to be a feature.
fn place(targets: &mut [Target], training: &Csr, passed: &[usize]) -> Vec<usize> {
    let (means, variances) = training.column_moments();
    let mut columns = passed.to_vec();
    for (index, target) in targets.iter_mut().filter_map(|target| Some((target.index?, target))) {
        if variances[index] <= 1e-12 * means[index].powi(2) {
            target.reason = targets::CONSTANT.into();
            continue;
        }
        target.gene = Some(passed.binary_search(&index).unwrap_or_else(|_| {
            columns.push(index);
            columns.len() - 1
        }));
    }
    columns
}

/// The rows of the splits that the options name, in the input's order.
fn reported(rows: &[usize], sizes: Sizes, options: &Options) -> Vec<usize> {
    let splits = options.list("prediction_splits");
    let listed = |&row: &usize| splits.iter().any(|split| split == sizes.split_of(row));
    let mut reported: Vec<usize> = (0..rows.len()).filter(listed).collect();
    reported.sort_unstable_by_key(|&row| rows[row]);
    reported
}

fn quality_tables(dataset: &Dataset, qc: Qc, rows: &[usize], sizes: Sizes) -> [Table; 3] {
    let mut splits = vec![""; dataset.cells.len()];
    rows.iter().enumerate().for_each(|(row, &cell)| splits[cell] = sizes.split_of(row));
    let cells = Table::new()
        .with("cell", dataset.cells.clone())
        .with("split", splits)
        .with("reason", qc.cell_reasons);
    let cells = qc.metrics.iter().fold(cells, |all, (name, column)| all.with(name, column.clone()));
    let genes =
        Table::new().with("gene", dataset.rna.features.clone()).with("reason", qc.gene_reasons);
    [cells, genes, qc.limits]
}
