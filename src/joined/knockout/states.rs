//! Small groups of alike cells, in each of which a knock-out is followed. Their number is bounded,
//! so a screen costs no more for an atlas than for one sample.

use ndarray::{Array1, Array2};

use crate::cells::{Counts, FIXED_SEED, weighted_sums};
use crate::compute::{Job, sparse};
use crate::data::{Csr, Result};
use crate::prep::{groups, kmeans};
use crate::velocity::Fit;
use crate::velocity::analysis::flow::Flow;

const CELLS_A_STATE: usize = 15;
const STATES: (usize, usize) = (4, 300);

/// What becomes of a state's cells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Course {
    Resting,
    Moving,
    /// They have reached this fate.
    Arrived(usize),
}

pub struct States {
    pub members: Vec<Vec<usize>>,
    pub courses: Vec<Course>,
    /// The summed depth of each one's cells.
    pub exposure: Array1<f32>,
    /// States × cells: the members, and the members' neighbourhoods.
    own: Csr,
    around: Csr,
}

impl States {
    /// `flow` is None if no cell is directed.
    pub fn new(job: &Job, fit: &Fit, flow: Option<&Flow>) -> Result<Self> {
        let cells = fit.cells();
        let count = (cells.count() / CELLS_A_STATE).clamp(STATES.0, STATES.1);
        let centres = kmeans::centres(job, cells.points.view(), count, FIXED_SEED)?;
        let clusters = kmeans::assign(job, centres.view(), cells.points.view())?;
        let course = |row| if fit.is_directed(row) { Course::Moving } else { Course::Resting };
        let mut keys = Vec::from_iter(clusters.into_iter().zip((0..cells.count()).map(course)));
        for (fate, end) in flow.iter().flat_map(|flow| &flow.terminals).enumerate() {
            end.cells.iter().for_each(|&row| keys[row].1 = Course::Arrived(fate));
        }
        let members = groups::groups(&keys);
        let ones = |rows: &Vec<usize>| Vec::from_iter(rows.iter().map(|&row| (row as u32, 1.0)));
        let own = Csr::from_rows(cells.count(), members.iter().map(ones));
        Ok(Self {
            courses: members.iter().map(|rows| keys[rows[0]].1).collect(),
            exposure: weighted_sums(&own, &cells.rna.mature.exposure).into(),
            around: sparse::sparse_product(&own, &cells.smoothing),
            own,
            members,
        })
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }

    /// Genes × states: the cells' own counts over their depth.
    pub fn measured(&self, counts: &Counts, genes: &[usize]) -> Array2<f32> {
        pooled(counts, genes, &self.own)
    }

    /// As `measured`, from the cells' neighbours too.
    pub fn smoothed(&self, counts: &Counts, genes: &[usize]) -> Array2<f32> {
        pooled(counts, genes, &self.around)
    }
}

fn pooled(counts: &Counts, genes: &[usize], groups: &Csr) -> Array2<f32> {
    let layer = counts.layer(&Vec::from_iter(genes.iter().copied().map(Some)));
    layer.pool(groups).t().as_standard_layout().into_owned()
}
