//! A random forest with `ranger`'s rules (Wright and Ziegler 2017): a bootstrap of n rows, a third
//! of the features as candidates at each node, and no limit on depth.
//!
//! Two departures make it fast. Cuts fall between bins, not between values. And by default a node
//! ranks its candidates by correlation and tries the cuts of only eight.
//!
//! No tree is kept, as a run's trees would fill gigabytes, and no training row, as a model is shared.
//! New rows are predicted by a forest that is grown from the means of pools of training rows.

use rand::RngExt;
use rayon::prelude::*;

use super::trees::{Column, Grower, add_predictions};
use super::{Fit, Inputs, Predictor, Problem};
use crate::compute::Job;
use crate::data::Result;
use crate::data::random;
use crate::predict::settings::{Method, Settings, Sizes};
use crate::prep::stats::mean;

/// A forest grows in so many groves, each with its own order of the features and its own sums.
const GROVES: usize = 10;
/// A node of no more draws than this is a leaf. A pool is a leaf's worth of rows already.
const LEAF_DRAWS: f32 = 5.0;
const LEAF_POOLS: f32 = 1.0;
/// A grove holds so many trees at a time.
const HELD: usize = 50;

#[derive(Debug, Clone)]
pub struct Forest {
    pub(in crate::predict) seed: u64,
    pub(in crate::predict) trees: usize,
    pub(in crate::predict) shortlist: bool,
    /// Whether it grows from pools, or from the training rows themselves.
    pub(in crate::predict) pooled: bool,
    /// Of those.
    pub(in crate::predict) y: Vec<f32>,
    pub importances: Vec<f32>,
}

pub struct Grown {
    pub predictions: Vec<f32>,
    importances: Vec<f32>,
}

pub fn fit(
    job: &Job,
    problem: &Problem,
    sizes: Sizes,
    pools: &[Vec<usize>],
    settings: &Settings,
) -> Result<Fit> {
    let forest = Forest {
        seed: random::stream(settings.seed, "forest", problem.key).random(),
        trees: settings.trees,
        shortlist: settings.shortlist,
        pooled: false,
        y: problem.y[..sizes.train].to_vec(),
        importances: Vec::new(),
    };
    let Grown { predictions, importances } = forest.grow(job, problem.inputs)?;
    let pooled = |rows: &Vec<usize>| mean(&Vec::from_iter(rows.iter().map(|&row| problem.y[row])));
    let y = pools.iter().map(|rows| pooled(rows) as f32).collect();
    let predictor = Predictor::Forest(Forest { pooled: true, y, importances, ..forest });
    Ok(Fit { method: Method::Forest, predictor, trials: Vec::new(), predictions })
}

impl Forest {
    pub fn fits(&self, width: usize, points: usize) -> bool {
        (self.importances.len(), self.y.len()) == (width, points) && points > 0 && self.trees > 0
    }

    pub fn grow(&self, job: &Job, inputs: Inputs) -> Result<Grown> {
        let columns = inputs.parts().flat_map(|part| part.codes.outer_iter());
        let columns = columns.map(|column| column.to_slice().expect("row-major codes")).enumerate();
        let columns: Vec<Column> = columns.filter(|(j, _)| Some(*j) != inputs.skipped).collect();
        let all_rows = columns[0].1.len();
        let leaf = if self.pooled { LEAF_POOLS } else { LEAF_DRAWS };
        let grow = |index: usize| {
            let mut rng = random::stream(self.seed, "grove", index as u64);
            let mut grower = Grower::new(columns.clone(), &self.y, leaf, self.shortlist, &mut rng);
            let (mut predictions, mut gains) =
                (vec![0.0; inputs.rows()], vec![0.0; inputs.width()]);
            for held in Vec::from_iter((index..self.trees).step_by(GROVES)).chunks(HELD) {
                let tree = |_| job.check().map(|()| grower.grow(&mut rng, &mut gains));
                let trees: Vec<_> = held.iter().map(tree).collect::<Result<_>>()?;
                add_predictions(
                    job,
                    &trees,
                    &grower.columns,
                    all_rows - inputs.rows(),
                    &mut predictions,
                )?;
            }
            Ok([predictions, gains])
        };
        let groves = (0..GROVES.min(self.trees)).into_par_iter().with_max_len(1);
        let sums: Vec<[Vec<f64>; 2]> = groves.map(grow).collect::<Result<_>>()?;
        let [predictions, importances] = [0, 1].map(|part| {
            let total = |at: usize| sums.iter().map(|sums| sums[part][at]).sum::<f64>();
            (0..sums[0][part].len()).map(|at| (total(at) / self.trees as f64) as f32).collect()
        });
        Ok(Grown { predictions, importances })
    }
}
