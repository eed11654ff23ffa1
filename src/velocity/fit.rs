//! A model together with some cells, and where it places them.

use std::sync::{Arc, OnceLock};

use super::prepare::Preparation;
use super::quality::Quality;
use super::{Diagnostics, LEAST_CELLS, Model, Posterior, Prepared, Settings, train};
use crate::cells::order::{Findings, Source};
use crate::cells::{Cells, FIXED_SEED, Order};
use crate::compute::Job;
use crate::data::{Csr, Dataset, Options, Result, random};
use crate::ensure;
use crate::prep::transitions;

/// Rows are the kept cells.
pub struct Fit {
    pub model: Arc<Model>,
    pub prepared: Prepared,
    pub posterior: Posterior,
    /// Whether every cell is decoded as the reference batch.
    pub(super) corrected: bool,
    /// How the direction was found; None unless these are the cells that were trained on.
    pub(super) findings: Option<Findings>,
    cosines: OnceLock<Csr>,
}

/// At most about `most` rows, ascending. Each batch gives its share of them, and at least one.
fn training_rows(cells: &Cells, most: usize) -> Vec<usize> {
    let mut rng = random::stream(FIXED_SEED, "training cells", 0);
    let of_batch = |own: Vec<usize>| {
        let wanted = (own.len() * most).div_ceil(cells.count());
        random::subset(&mut rng, own.len(), wanted).into_iter().map(move |at| own[at])
    };
    let mut rows: Vec<usize> = cells.samples.members().into_iter().flat_map(of_batch).collect();
    rows.sort_unstable();
    rows
}

impl Fit {
    /// Trains a model on these cells.
    pub fn new(
        job: &Job,
        cells: Arc<Cells>,
        order: &Order,
        settings: &Settings,
    ) -> Result<Arc<Self>> {
        let count = cells.count();
        ensure!(
            count >= LEAST_CELLS,
            Data,
            "there are only {count} usable cells; a velocity needs at least {LEAST_CELLS}"
        );
        let rows = training_rows(&cells, settings.training_cells);
        let (preparation, prepared) = Preparation::fit(job, cells, settings)?;
        let trained = train::run(job, &preparation, &prepared, &rows, order, settings)?;
        let diagnostics = Diagnostics::new(&trained, &order.findings, rows.len())?;
        let (options, networks) = (settings.options.clone(), (trained.encoder, trained.decoder));
        let mut model = Model::new(options, preparation, order.clock, networks, diagnostics);
        let posterior = model.encode(job, &prepared)?;
        let quality = Quality::measure(job, &model, &prepared, &posterior)?;
        model.velocity_genes = quality.velocity_genes();
        model.diagnostics.add_quality(&quality)?;
        model.diagnostics.warnings.iter().for_each(|warning| job.warn(warning));
        Ok(Self::assemble(Arc::new(model), prepared, posterior, Some(order), settings))
    }

    /// What `new` gave, from the `model` that it trained on these very cells.
    pub fn with_model(
        job: &Job,
        cells: Arc<Cells>,
        order: &Order,
        model: Arc<Model>,
        settings: &Settings,
    ) -> Result<Arc<Self>> {
        let genes = cells.kinetic_genes().into_iter().map(Some).collect();
        let mut prepared = model.preparation.apply(cells, genes)?;
        prepared.remember_moments(job)?;
        let posterior = model.encode(job, &prepared)?;
        Ok(Self::assemble(model, prepared, posterior, Some(order), settings))
    }

    /// A fitted model on any cells. `options` are the model's own, overridden by the caller's.
    pub fn of_model(
        job: &Job,
        model: &Arc<Model>,
        dataset: &Dataset,
        options: &Options,
    ) -> Result<Arc<Self>> {
        let prepared = model.prepare(job, dataset, options)?;
        let posterior = model.encode(job, &prepared)?;
        Ok(Self::assemble(Arc::clone(model), prepared, posterior, None, &Settings::of(options)?))
    }

    fn assemble(
        model: Arc<Model>,
        prepared: Prepared,
        posterior: Posterior,
        order: Option<&Order>,
        settings: &Settings,
    ) -> Arc<Self> {
        let (corrected, findings) = (settings.corrected, order.map(|order| order.findings.clone()));
        Arc::new(Self { model, prepared, posterior, corrected, findings, cosines: OnceLock::new() })
    }

    pub fn cells(&self) -> &Arc<Cells> {
        &self.prepared.cells
    }

    /// How well the step along each edge of the graph agrees with the velocity at its start.
    pub fn cosines(&self, job: &Job) -> Result<&Csr> {
        if let Some(known) = self.cosines.get() {
            return Ok(known);
        }
        let cosines = self.cosines_of(job, &self.posterior, &self.spliced(job)?)?;
        Ok(self.cosines.get_or_init(|| cosines))
    }

    /// The order of the cells under the fitted time and velocity.
    pub fn order(&self, job: &Job) -> Result<Order> {
        let (clock, posterior) = (self.model.clock, &self.posterior);
        Ok(Order {
            time: posterior.time.iter().map(|&time| clock.to_model(time)).collect(),
            time_sd: posterior.time_sd.iter().map(|sd| sd / clock.span as f32).collect(),
            clock,
            ..Order::of_transitions(
                Source::VelocityFit,
                transitions::transitions(self.cosines(job)?),
            )
        })
    }
}
