//! A dataset made ready for inference.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};

use super::cells::{Cells, ordered};
use super::genes::{Genes, positions};
use super::infer::design::Design;
use super::infer::{self, Columns, Problem, TargetFit};
use super::model::{self, Model, Response, Run};
use super::output::evaluate::{self, Reference};
use super::settings::Settings;
use crate::bail;
use crate::cells::{self, Order, Transcripts};
use crate::compute::Job;
use crate::data::options::Scope;
use crate::data::{Dataset, Options, Result, Results};

/// A further response of every target, for the linear model to explain. Rows are the usable cells.
pub struct Channel<'a> {
    /// What is shown beside the progress.
    pub stage: &'a str,
    /// Cells × targets. A constant column is a target that the channel knows nothing of.
    pub responses: ArrayView2<'a, f32>,
    /// Cells × regulators, in place of their measured RNA. Halves of the cells would say nothing
    /// of values that were smoothed over all, so these edges get no stability.
    pub denoised: Option<Array2<f32>>,
}

pub struct Study<'a> {
    dataset: &'a Dataset,
    options: Options,
    pub cells: Cells,
    pub genes: Genes,
    pub response: Response,
    reference: Option<Reference>,
}

impl<'a> Study<'a> {
    pub fn prepare(job: &Job, dataset: &'a Dataset, options: &Options) -> Result<Self> {
        model::shard(options, 0)?;
        require_memory(job, dataset, options)?;
        let (cells, order) = ordered(job, dataset, options, None)?;
        Self::new(job, dataset, &cells, &order, options)
    }

    /// `cells` are the `dataset`'s.
    pub fn new(
        job: &Job,
        dataset: &'a Dataset,
        cells: &cells::Cells,
        order: &Order,
        options: &Options,
    ) -> Result<Self> {
        let options = options.resolved(Scope::Network);
        require_memory(job, dataset, &options)?;
        let cells = Cells::new(job, cells, order, &options)?;
        let response = match (options.choice("response").as_str(), cells.rna.require_nascent()) {
            ("nascent", Err(cause)) => {
                bail!(Data, "`response` nascent needs unspliced RNA, but {cause}")
            }
            ("expression", _) | (_, Err(_)) => Response::Expression,
            _ => Response::Nascent,
        };
        let genes = Genes::choose(job, dataset, &cells, response.quantity(), &options)?;
        // Matched now, so that a wrong reference does not cost a whole fit.
        let reference =
            dataset.tables.get("reference").map(|table| Reference::new(table, &genes, dataset));
        Ok(Self { dataset, options, cells, genes, response, reference: reference.transpose()? })
    }

    pub fn fit(&self, job: &Job) -> Result<Model> {
        let (rna, targets) = (&self.cells.rna, positions(&self.genes.targets));
        let lags = self.response.lags(&self.options);
        let design = Design::new(job, &self.cells, self.regulators(), lags)?;
        let responses =
            |batch: Range<usize>| rna.stabilised(self.response.quantity(), &targets[batch]);
        let past = |batch: Range<usize>| rna.stabilised(Transcripts::Mature, &targets[batch]);
        let problem = Problem {
            own: (self.response == Response::Expression).then_some(&past as Columns),
            ..self.problem("network", &responses)?
        };
        let fits = infer::infer(job, &self.cells, &design, &Settings::of(&self.options), &problem)?;
        Ok(Model { options: self.options.clone(), run: self.run(design), fits })
    }

    pub fn fit_channel(&self, job: &Job, channel: Channel) -> Result<Vec<TargetFit>> {
        let mut settings = Settings { hidden_layers: 0, ..Settings::of(&self.options) };
        if channel.denoised.is_some() {
            settings.subsamples = 0;
        }
        let regulators = channel.denoised.unwrap_or_else(|| self.regulators());
        let design =
            Design::new(job, &self.cells, regulators, Response::Nascent.lags(&self.options))?;
        let responses = |batch: Range<usize>| channel.responses.slice(s![.., batch]).to_owned();
        infer::infer(
            job,
            &self.cells,
            &design,
            &settings,
            &self.problem(channel.stage, &responses)?,
        )
    }

    /// Cells × regulators, as measured.
    pub fn regulators(&self) -> Array2<f32> {
        self.cells.rna.stabilised(Transcripts::Mature, &positions(&self.genes.regulators))
    }

    fn problem<'p>(&self, stage: &'p str, responses: Columns<'p>) -> Result<Problem<'p>> {
        let shard = model::shard(&self.options, self.genes.targets.len())?;
        Ok(Problem { stage, responses, own: None, itself: self.genes.selves(), shard })
    }

    fn run(&self, design: Design) -> Run {
        let (cells, parents) = (&self.cells, &self.cells.ancestry.parents);
        let mut hasher = crc32fast::Hasher::new();
        cells.rna.checksum(&mut hasher);
        parents.column_sums().iter().for_each(|sum| hasher.update(&sum.to_le_bytes()));
        Run {
            genes: self.genes.clone(),
            response: self.response,
            scalings: design.scalings,
            depth: cells.rna.depth,
            graph: cells.source.into(),
            cells: cells.count(),
            cells_set_aside: self.dataset.cells.len() - cells.count(),
            cells_without_parents: parents
                .starts()
                .windows(2)
                .filter(|row| row[0] == row[1])
                .count(),
            components: cells.components,
            checksum: hasher.finalize(),
        }
    }

    /// What the model holds, the cells, and the accuracy against any reference.
    pub fn results(&self, job: &Job, model: &Model) -> Result<Results> {
        let mut results = model.describe()?.with("cells", self.cells.table(self.dataset));
        model.warnings().into_iter().for_each(|warning| job.warn(warning));
        if let Some(reference) = &self.reference {
            results.insert("evaluation", evaluate::table(model, reference)?);
        }
        Ok(results)
    }
}

/// The larger of the two peaks: ordering the cells, and holding the lags, their Gram matrix and
/// the table of edges.
fn require_memory(job: &Job, dataset: &Dataset, options: &Options) -> Result<()> {
    let (cells, all) = (dataset.cells.len() as f64, dataset.rna.features.len());
    let variable = options.count("genes").min(all);
    let count = |list: &str, otherwise: usize| match options.list(list).len() {
        0 => otherwise as f64,
        listed => listed.min(all) as f64,
    };
    let marked = super::genes::marked(dataset).ok().flatten().map_or(variable, |genes| genes.len());
    let (regulators, targets) = (count("regulators", marked), count("targets", variable));
    let settings = Settings::of(options);
    let shape = settings.shape(regulators as usize + 1, options.count("lags") + 1);
    let batch = infer::batch_size(dataset.cells.len(), &shape) as f64;
    let inputs = regulators * shape.lags as f64;
    let batches = batch
        * (2.0 * cells * (shape.inputs() + shape.width) as f64
            + 16.0 * shape.inputs().pow(2) as f64);
    let fitting = 4.0 * (cells * (inputs + 4.0 * regulators) + inputs * inputs + batches);
    let kept = targets * (200.0 * regulators + 2.0 * shape.parameters() as f64)
        / options.count("shards") as f64;
    let graphs = 100.0 * cells * options.count("neighbours") as f64;
    let peak = (8.0 * cells * variable as f64).max(fitting).max(kept) + graphs;
    let what =
        format!("a network of {regulators} regulators and {targets} targets in {cells} cells");
    job.require_memory(peak, &what)
}
