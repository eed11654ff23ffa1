//! Samples as the replicates. The cells of one animal share its genotype, its day and its library,
//! so only the spread between samples says how large a difference chance can make.

use std::f64::consts::LN_2;

use ndarray::Axis;

use super::groups::{Groups, SampleColumns};
use super::matching::{Deviations, Matching, Member};
use super::measurements::{Block, Measurements, Reading, Test};
use super::{LEAST_CELLS, Settings};
use crate::cells::{self, Cells, FIXED_SEED};
use crate::compute::Job;
use crate::data::names::{examples, factorize};
use crate::data::random::{self, Rng};
use crate::data::{Dataset, Result, Table};
use crate::ensure;
use crate::prep::moderated::{Design, Estimate};
use crate::prep::{groups, kmeans, stats};
use crate::velocity::analysis::quantity::Quantity::Level;
use crate::velocity::{CHUNK, Fit};

/// Cells are cut into states of about this size, within these bounds on their number.
const CELLS_A_STATE: usize = 100;
const STATES: (usize, usize) = (8, 80);
/// With a smaller share of the cells matched, the comparison comes with a warning.
const LEAST_MATCHED: f64 = 0.5;

/// The cells that one replicate gave to one group.
pub struct Sample {
    pub name: String,
    pub group: usize,
    pub rows: Vec<usize>,
}

pub struct SampleReplicates {
    pub column: String,
    pub all: Vec<Sample>,
    pub design: Design,
    /// The cells that are measured.
    pub members: Vec<Member>,
    /// The share of them that have their like in the other group; NaN if states are not matched.
    pub matched: f64,
    /// Each row's, if they are matched.
    states: Option<Vec<usize>>,
}

/// Each row's state, found with every sample's capture of every gene divided out. Otherwise the
/// genes that differ would sort the cells by group, and hide their own difference.
fn states(
    job: &Job,
    dataset: &Dataset,
    own: &Cells,
    column: &str,
    settings: &Settings,
) -> Result<Vec<usize>> {
    let cluster = |cells: &Cells| {
        let count = (cells.count() / CELLS_A_STATE).clamp(STATES.0, STATES.1);
        let centres = kmeans::centres(job, cells.points.view(), count, FIXED_SEED)?;
        kmeans::assign(job, centres.view(), cells.points.view())
    };
    if settings.cells.batch.as_deref() == Some(column) && settings.cells.representation.is_none() {
        return cluster(own);
    }
    // A cell without a sample is in neither group, but may help to place the others.
    let labels =
        dataset.cell_columns.texts(column)?.into_iter().map(|label| format!("{column} {label}"));
    let mut labelled = dataset.clone();
    labelled.set_cell_column(column, Vec::from_iter(labels).into())?;
    let mut by_sample: cells::Settings = settings.cells.clone();
    (by_sample.batch, by_sample.chromatin) = (Some(column.into()), false);
    (by_sample.reference_batch, by_sample.representation, by_sample.neighbour_graph) =
        (None, None, None);
    let aligned = Cells::new(job, &labelled, &by_sample)?;
    let states = cluster(&aligned)?;
    Ok(own
        .kept
        .iter()
        .map(|cell| aligned.kept.binary_search(cell).map_or(0, |row| states[row]))
        .collect())
}

impl SampleReplicates {
    /// `groups` are of the rows of `cells`.
    pub fn new(
        job: &Job,
        dataset: &Dataset,
        cells: &Cells,
        groups: &Groups,
        columns: SampleColumns,
        settings: &Settings,
        rng: &mut Rng,
    ) -> Result<Self> {
        let (all, design) = Self::find(job, &cells.metadata, groups, &columns.replicate)?;
        let matched_by = columns.whole.filter(|_| settings.match_states);
        let states = matched_by.map(|by| states(job, dataset, cells, &by, settings)).transpose()?;
        let mut members = Vec::new();
        for (sample, Sample { group, rows, .. }) in all.iter().enumerate() {
            let drawn =
                random::subset(rng, rows.len(), settings.most_cells).into_iter().map(|at| rows[at]);
            let state = |row: usize| states.as_ref().map_or(0, |states| states[row]);
            members.extend(drawn.map(|row| Member {
                row,
                group: *group,
                sample,
                state: state(row),
            }));
        }
        let matched = if states.is_some() { matched_share(&members) } else { f64::NAN };
        ensure!(
            matched != 0.0,
            Data,
            "the groups share no cell state; set `match_states` to false to compare them as they are"
        );
        if matched < LEAST_MATCHED {
            job.warn(format!(
                "only {:.0}% of the cells have their like in the other group, and only those are \
                 compared; set `match_states` to false to compare all",
                100.0 * matched
            ));
        }
        if design.freedom() == 0 {
            job.warn(format!(
                "each group is one value of {:?}, so there are effects but no p-values: a \
                 difference between the groups cannot be told from one between any two samples",
                columns.replicate
            ));
        }
        Ok(Self { column: columns.replicate, all, design, members, matched, states })
    }

    /// Each row's time; NaN for a cell that is not directed. Matched cells take their state's mean,
    /// since the genes that differ between the groups would make one of them seem older.
    pub fn time(&self, fit: &Fit) -> Vec<f32> {
        let mut time = fit.known_time();
        for mut rows in self.states.iter().flat_map(|states| groups::groups(states)) {
            rows.retain(|&row| fit.is_directed(row));
            let mean = stats::mean(&Vec::from_iter(rows.iter().map(|&row| time[row])));
            rows.iter().for_each(|&row| time[row] = mean as f32);
        }
        time
    }

    /// Replicates that gave cells to both groups are compared in pairs.
    fn find(
        job: &Job,
        cells: &Dataset,
        groups: &Groups,
        column: &str,
    ) -> Result<(Vec<Sample>, Design)> {
        let (names, codes) = factorize(&cells.cell_columns.texts(column)?);
        let mut rows = vec![[const { Vec::new() }; 2]; names.len()];
        for (group, own) in groups.rows().into_iter().enumerate() {
            own.into_iter().for_each(|row| rows[codes[row]][group].push(row));
        }
        let enough = |rows: &Vec<usize>| rows.len() >= LEAST_CELLS;
        let paired =
            names.iter().zip(&rows).any(|(name, own)| !name.is_empty() && own.iter().all(enough));
        let (mut all, mut left_out) = (Vec::new(), Vec::new());
        for (name, own) in names.iter().zip(rows) {
            let usable = !name.is_empty() && (!paired || own.iter().all(enough));
            for (group, rows) in own.into_iter().enumerate().filter(|own| !own.1.is_empty()) {
                if usable && enough(&rows) {
                    all.push(Sample { name: name.clone(), group, rows });
                } else {
                    left_out.push(format!("{name:?} ({} cells)", rows.len()));
                }
            }
        }
        let of_group =
            [0, 1].map(|group| Vec::from_iter((0..all.len()).filter(|&at| all[at].group == group)));
        for (own, name) in of_group.iter().zip(&groups.names) {
            ensure!(
                !own.is_empty(),
                Data,
                "no value of {column:?} has {LEAST_CELLS} cells of the group {name:?}"
            );
        }
        if !left_out.is_empty() {
            let (both, such) = (if paired { " of each group" } else { "" }, examples(&left_out, 5));
            job.warn(format!(
                "a replicate needs a name and {LEAST_CELLS} cells{both}; left out: {such}"
            ));
        }
        let pairs = || of_group[0].iter().zip(&of_group[1]).map(|(&a, &b)| [a, b]).collect();
        Ok((all, if paired { Design::Paired(pairs()) } else { Design::Independent(of_group) }))
    }

    pub fn table(&self, groups: &Groups) -> Table {
        Table::new()
            .with("sample", Vec::from_iter(self.all.iter().map(|own| &*own.name)))
            .with("group", Vec::from_iter(self.all.iter().map(|own| &*groups.names[own.group])))
            .with("cells", Vec::from_iter(self.all.iter().map(|own| own.rows.len())))
    }

    /// For each block of tests, how the samples of these `members` deviate. It needs the levels of
    /// every molecule, whose median genes set the samples' depths.
    pub fn measure(
        &self,
        job: &Job,
        measurements: &Measurements,
        members: &[Member],
        rng: &mut Rng,
    ) -> Result<Vec<Deviations>> {
        let matching = |block: &Block| {
            Matching::new(members, self.all.len(), measurements.exposure(block.quantity.molecule()))
        };
        let mut depths = vec![[1.0; 3]; members.iter().map(|cell| cell.row + 1).max().unwrap_or(0)];
        let mut levels = Vec::new();
        for block in &measurements.blocks {
            let Level(molecule) = block.quantity else { continue };
            let matching = matching(block);
            let mut sums = matching.sums(block.tests.len());
            for (at, cell) in members.iter().enumerate() {
                job.check()?;
                matching.add(&mut sums, at, measurements.levels(block, cell.row));
            }
            let mut ratios = matching.log_ratios(&sums);
            let factors = ratios.centre().exp();
            members
                .iter()
                .for_each(|cell| depths[cell.row][molecule as usize] = factors[cell.sample] as f32);
            levels.push(ratios);
        }
        let matchings = Vec::from_iter(measurements.rate_blocks().map(matching));
        let blocks = || measurements.rate_blocks().zip(&matchings);
        let mut sums =
            Vec::from_iter(blocks().map(|(block, matching)| matching.sums(block.tests.len())));
        for (chunk, cells) in members.chunks(CHUNK).enumerate() {
            job.check()?;
            let rows = Vec::from_iter(cells.iter().map(|cell| cell.row));
            let rates = measurements.rates(&rows, Reading::Raw(&depths), rng)?;
            for ((matching, sums), rates) in matchings.iter().zip(&mut sums).zip(rates) {
                for (at, cell) in rates.axis_iter(Axis(0)).enumerate() {
                    matching.add(sums, chunk * CHUNK + at, cell.iter().copied().enumerate());
                }
            }
        }
        let mut rates = blocks().zip(&sums).map(|((block, matching), sums)| {
            let (sizes, floors): (Vec<f64>, Vec<f64>) = measurements.tests[block.tests.clone()]
                .iter()
                .map(|test| (test.size, test.floor))
                .unzip();
            matching.differences(sums, &sizes, &floors)
        });
        let mut levels = levels.into_iter();
        let next =
            |block: &Block| if block.quantity.is_level() { levels.next() } else { rates.next() };
        Ok(measurements.blocks.iter().filter_map(next).collect())
    }

    /// The moderated test of each column, over the samples that have it.
    pub fn compare(&self, deviations: &Deviations) -> Vec<Estimate> {
        match self.design.among(&deviations.present) {
            Some(design) => design.compare(deviations.values.view(), deviations.sampling.view()),
            None => vec![Estimate::NONE; deviations.overall.len()],
        }
    }
}

/// The share of the cells that could be paired off with one of the other group in the same state,
/// were the groups of one size.
fn matched_share(members: &[Member]) -> f64 {
    let sizes =
        [0, 1].map(|group| members.iter().filter(|cell| cell.group == group).count() as f64);
    let mut shares = vec![[0.0; 2]; STATES.1];
    members.iter().for_each(|cell| shares[cell.state][cell.group] += sizes[cell.group].recip());
    shares.iter().map(|own| own[0].min(own[1])).sum()
}

/// A difference between samples' `Deviations`, in the terms of the tables.
pub struct Difference {
    pub means: [f64; 2],
    pub effect: f64,
    pub error: f64,
}

impl Difference {
    /// `overall` is the mean of all matched cells.
    pub fn of(test: &Test, overall: f64, estimate: &Estimate) -> Self {
        let gap = estimate.difference;
        if test.quantity.is_level() {
            let means = [-gap, gap].map(|gap| 2.0 * overall / (1.0 + gap.exp()));
            return Self { means, effect: gap / LN_2, error: estimate.error / LN_2 };
        }
        let means = [gap, -gap].map(|gap| overall + test.size * gap / 2.0);
        let (effect, error) = test.effect(means, test.size * estimate.error);
        Self { means, effect, error }
    }

    /// The difference between deviations that has this `effect`.
    pub fn with_effect(test: &Test, effect: f64) -> f64 {
        if test.quantity.is_level() {
            return effect * LN_2;
        }
        (effect.exp2() - 1.0) * test.quantity.unit(test.level) / test.size
    }
}
