//! One simulation and its model, which the tests of the analyses share.

use std::sync::{Arc, LazyLock};

use omikin::compute::Job;
use omikin::data::{Csr, Dataset, Omic, Options, Result, Results};
use omikin::simulate::Simulation;
use omikin::velocity::{self, Model};

use crate::common::{options, refusal, run, simulation};

pub type Analysis = fn(&Job, &Arc<Model>, &Dataset, &Options) -> Result<Results>;

pub struct Fitted {
    pub dataset: Dataset,
    pub truth: Results,
    pub model: Arc<Model>,
    pub results: Results,
}

pub const CELLS: usize = 1200;
pub const GENES: usize = 100;
pub static FITTED: LazyLock<Fitted> = LazyLock::new(|| Fitted::new("", ""));

impl Fitted {
    pub fn new(simulated: &str, fitted: &str) -> Self {
        let simulated = simulation(&format!("cell_count={CELLS} gene_count={GENES} {simulated}"));
        Self::of(simulated, fitted)
    }

    pub fn of(simulated: Simulation, fitted: &str) -> Self {
        let (model, results) = run(|job| {
            velocity::fit(
                job,
                &simulated.dataset,
                &options(&format!("velocity_steps=200 {fitted}")),
            )
        });
        Self { dataset: simulated.dataset, truth: simulated.truth, model, results }
    }

    pub fn options(&self, settings: &str) -> Options {
        self.model.options.overridden_by(&options(settings))
    }

    pub fn analyse(&self, analysis: Analysis, dataset: &Dataset, settings: &str) -> Results {
        run(|job| analysis(job, &self.model, dataset, &self.options(settings)))
    }

    pub fn refusal(&self, analysis: Analysis, settings: &str) -> String {
        refusal(|job| analysis(job, &self.model, &self.dataset, &self.options(settings)))
    }

    /// A column of the cells' true `time` or `fate`.
    pub fn planted(&self, column: &str) -> Vec<f64> {
        self.truth.table("cells").unwrap().numbers(column).unwrap()
    }

    /// The dataset with further genes, which the model has never seen and which have no unspliced
    /// RNA. `count` takes a cell and a place among the `names`.
    pub fn with_genes(&self, names: &[String], count: impl Fn(usize, usize) -> f32) -> Dataset {
        let mut dataset = Dataset::new(self.dataset.cells.clone()).unwrap();
        dataset.set_features(Omic::Rna, [&self.dataset.rna.features, names].concat()).unwrap();
        dataset.atac = self.dataset.atac.clone();
        dataset.cell_columns = self.dataset.cell_columns.clone();
        for (layer, added) in [("spliced", names.len()), ("unspliced", 0)] {
            let own = self.dataset.layer(Omic::Rna, layer).unwrap();
            let row = |cell| {
                let more = (0..added).map(|at| (GENES + at, count(cell, at)));
                Vec::from_iter(own.entries(cell).chain(more).map(|(gene, x)| (gene as u32, x)))
            };
            let counts = Csr::from_rows(GENES + names.len(), (0..CELLS).map(row));
            dataset.set_layer(Omic::Rna, layer, counts).unwrap();
        }
        dataset
    }

    /// The dataset with a column `group`, "a" for the cells that are `first` and else "b".
    pub fn grouped(&self, mut first: impl FnMut(usize) -> bool) -> Dataset {
        let labels = Vec::from_iter((0..CELLS).map(|cell| if first(cell) { "a" } else { "b" }));
        let mut dataset = self.dataset.clone();
        dataset.set_cell_column("group", labels.into()).unwrap();
        dataset
    }
}
