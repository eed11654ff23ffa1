//! Which of a dataset's cells are kept, and what is read of them.

use ndarray::Array2;

use super::draft::Draft;
use super::rna::{Layers, Rna};
use super::{KEPT, LEAST_CELLS, Samples, Settings, strays};
use crate::compute::Job;
use crate::data::{Csr, Dataset, Result, Sum};
use crate::prep::qc::{EMPTY_DROPLET, empty_droplets};
use crate::{bail, ensure};

const NO_RNA: &str = "no RNA";
const NO_UNSPLICED: &str = "no unspliced counts";
const STRAY: &str = "stray cell";
/// How each kind of cell that is set aside continues "1 cell ..." and "N cells ...".
const LOSSES: [(&str, &str, &str); 3] = [
    (
        EMPTY_DROPLET,
        "has so few counts that it is taken for an empty droplet",
        "have so few counts that they are taken for empty droplets",
    ),
    (
        NO_UNSPLICED,
        "has no unspliced count, where the other cells have many",
        "have no unspliced count, where the other cells have many",
    ),
    (
        STRAY,
        "is a stray, unlike all but a handful of others",
        "are strays, unlike all but a handful of others",
    ),
];
/// A cell that should have this many unspliced counts, and has none, was not counted for them.
const LEAST_EXPECTED_UNSPLICED: f64 = 30.0;

pub(super) struct Input {
    /// The kept cells alone, without their counts.
    pub metadata: Dataset,
    pub kept: Vec<usize>,
    pub status: Vec<&'static str>,
    pub samples: Samples,
    pub rna: Rna,
    pub draft: Option<Draft>,
    pub warnings: Vec<String>,
}

/// For each barcode, `KEPT` or why its counts alone rule it out.
fn judge(layers: &Layers) -> Vec<&'static str> {
    let (totals, is_empty) = (layers.total().row_sums(), empty_droplets(&layers.total()));
    let unspliced = layers.nascent.as_ref().ok().map(|own| Sum(vec![own]));
    let unspliced = unspliced.filter(Sum::is_whole).map(|own| own.row_sums());
    let share = unspliced.iter().flatten().sum::<f64>() / totals.iter().sum::<f64>();
    let lacks_unspliced = |cell: usize| {
        unspliced.as_ref().is_some_and(|all| all[cell] == 0.0)
            && share * totals[cell] >= LEAST_EXPECTED_UNSPLICED
    };
    let status = |cell: usize| match () {
        () if totals[cell] <= 0.0 => NO_RNA,
        () if is_empty[cell] => EMPTY_DROPLET,
        () if lacks_unspliced(cell) => NO_UNSPLICED,
        () => KEPT,
    };
    (0..totals.len()).map(status).collect()
}

impl Input {
    pub fn read(job: &Job, whole: &Dataset, settings: &Settings) -> Result<Self> {
        let layers = Layers::read(whole, settings.scale)?;
        let depths = layers.depths(job, settings.scale)?;
        let keeping = |status| Self::keeping(whole, &layers, &depths, status, settings);
        let mut input = keeping(judge(&layers))?;
        let strays = strays::find(job, &mut input, settings)?;
        if !strays.is_empty() {
            let mut status = std::mem::take(&mut input.status);
            strays.iter().for_each(|&row| status[input.kept[row]] = STRAY);
            input = keeping(status)?;
        }
        if let (true, Err(cause)) = (whole.has_splicing(), &layers.nascent) {
            input.warnings.push(format!("unspliced counts are not used: {cause}"));
        }
        input.warnings.extend(Vec::from_iter(input.losses()));
        Ok(input)
    }

    fn losses(&self) -> impl Iterator<Item = String> {
        LOSSES.into_iter().filter_map(|(reason, one, many)| {
            match self.status.iter().filter(|&&own| own == reason).count() {
                0 => None,
                1 => Some(format!("1 cell {one}, and is set aside")),
                count => Some(format!("{count} cells {many}, and are set aside")),
            }
        })
    }

    fn keeping(
        whole: &Dataset,
        layers: &Layers,
        depths: &[f32],
        status: Vec<&'static str>,
        settings: &Settings,
    ) -> Result<Self> {
        let kept: Vec<usize> = (0..status.len()).filter(|&cell| status[cell] == KEPT).collect();
        ensure!(
            kept.len() >= LEAST_CELLS,
            Data,
            "there are only {} usable cells; at least {LEAST_CELLS} are needed",
            kept.len()
        );
        let mut metadata = whole.without_layers();
        if kept.len() < status.len() {
            metadata = metadata.select_cells(&kept);
        }
        let samples = Samples::read(&metadata, settings.batch.as_deref())?;
        let rna = Rna::new(layers, depths, &kept, settings.scale, &samples);
        Ok(Self { metadata, kept, status, samples, rna, draft: None, warnings: Vec::new() })
    }

    pub fn representation(&self, settings: &Settings) -> Result<Option<Array2<f32>>> {
        let given = |name: &String| {
            self.metadata.embedding(name).map(|points| points.as_standard_layout().into_owned())
        };
        settings.representation.as_ref().map(given).transpose()
    }

    pub fn graph(&self, settings: &Settings) -> Result<Option<&Csr>> {
        settings.neighbour_graph.as_ref().map(|name| self.metadata.graph(name)).transpose()
    }
}

/// The cells that every method keeps, for one that needs no more of their picture.
pub fn usable(job: &Job, whole: &Dataset, settings: &Settings) -> Result<Vec<usize>> {
    let input = Input::read(job, whole, settings)?;
    input.losses().for_each(|loss| job.warn(loss));
    Ok(input.kept)
}

/// A numeric cell column with no value missing. `role` says what it was given as.
pub fn finite_column(dataset: &Dataset, name: &str, role: &str) -> Result<Vec<f64>> {
    let values = dataset.cell_columns.numbers(name)?;
    if let Some(cell) = values.iter().position(|value| !value.is_finite()) {
        bail!(Data, "the {role} {name:?} is {} for cell {:?}", values[cell], dataset.cells[cell]);
    }
    Ok(values)
}
