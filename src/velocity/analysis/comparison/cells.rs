//! Cells as the replicates, for groups that share their samples. Each is drawn once, with noise of
//! its own, where the paper compares random pairs.

use ndarray::{Array1, Array2, ArrayView1, s};
use rand::seq::SliceRandom;

use super::LEAST_CELLS;
use super::measurements::Measurements;
use crate::compute::{Job, gemm};
use crate::data::Result;
use crate::data::random::Rng;
use crate::velocity::CHUNK;

/// The rows of the two groups, within one batch.
pub type Stratum = [Vec<usize>; 2];

/// The batches that hold enough of both groups.
pub fn strata(groups: &Stratum, batches: &[usize]) -> Vec<Stratum> {
    let mut strata = vec![Stratum::default(); batches.iter().max().map_or(0, |last| last + 1)];
    for (group, rows) in groups.iter().enumerate() {
        rows.iter().for_each(|&row| strata[batches[row]][group].push(row));
    }
    strata.retain(|groups| groups.iter().all(|rows| rows.len() >= LEAST_CELLS));
    strata
}

/// One stratum's statistics, with a column for each test.
struct Tally {
    cells: [f64; 2],
    means: [Array1<f64>; 2],
    /// Sums of squares about those means.
    squares: [Array1<f64>; 2],
}

impl Tally {
    /// The inverse variance of the difference of means, for cells of variance 1.
    fn weight(&self) -> f64 {
        self.cells[0] * self.cells[1] / (self.cells[0] + self.cells[1])
    }
}

/// The groups' difference over some strata, each at its weight.
pub struct Pooled {
    tallies: Vec<Tally>,
    /// The strata's summed weights.
    pub size: f64,
    /// The difference of the means, with a row for each shuffle of the labels within strata.
    pub shuffled: Array2<f32>,
}

impl Pooled {
    pub fn measure(
        job: &Job,
        measurements: &Measurements,
        strata: &[Stratum],
        shuffles: usize,
        rng: &mut Rng,
    ) -> Result<Self> {
        let shuffled = Array2::zeros((shuffles, measurements.tests.len()));
        let mut pooled = Self { tallies: Vec::new(), size: 0.0, shuffled };
        strata.iter().try_for_each(|groups| pooled.add(job, measurements, groups, rng))?;
        pooled.shuffled /= pooled.size as f32;
        Ok(pooled)
    }

    fn add(
        &mut self,
        job: &Job,
        measurements: &Measurements,
        groups: &Stratum,
        rng: &mut Rng,
    ) -> Result<()> {
        let cells = [0, 1].map(|group| groups[group].len() as f64);
        let weight = cells[0] * cells[1] / (cells[0] + cells[1]);
        let shares = |group: usize, sign: f64| {
            vec![(sign * weight / cells[group]) as f32; groups[group].len()]
        };
        let mut shares = [shares(0, 1.0), shares(1, -1.0)].concat();
        let mut labels = Array2::zeros((self.shuffled.nrows(), shares.len()));
        for mut row in labels.outer_iter_mut() {
            shares.shuffle(rng);
            row.assign(&ArrayView1::from(&shares));
        }
        let zeros = || [0, 1].map(|_| Array1::<f64>::zeros(measurements.tests.len()));
        let (mut sums, mut squares, mut done) = (zeros(), zeros(), 0);
        for rows in groups.concat().chunks(CHUNK) {
            job.check()?;
            let values = measurements.values(rows, rng)?;
            for (at, cell) in values.outer_iter().enumerate() {
                let group = usize::from(done + at >= groups[0].len());
                sums[group].zip_mut_with(&cell, |sum, &x| *sum += f64::from(x));
                squares[group].zip_mut_with(&cell, |sum, &x| *sum += f64::from(x).powi(2));
            }
            if !labels.is_empty() {
                let own = labels.slice(s![.., done..done + rows.len()]);
                gemm::gemm(1.0, own, values.view(), 1.0, self.shuffled.view_mut());
            }
            done += rows.len();
        }
        let means = [0, 1].map(|group| &sums[group] / cells[group]);
        let squares = [0, 1].map(|g| (&squares[g] - &sums[g] * &means[g]).mapv(|x| x.max(0.0)));
        self.tallies.push(Tally { cells, means, squares });
        self.size += weight;
        Ok(())
    }

    pub fn means(&self, test: usize) -> [f64; 2] {
        let sum = |group: usize| {
            self.tallies.iter().map(|t| t.weight() * t.means[group][test]).sum::<f64>()
        };
        [0, 1].map(|group| sum(group) / self.size)
    }

    /// The standard error of the difference, and its degrees of freedom (Satterthwaite's).
    pub fn standard_error(&self, test: usize, floor: f64) -> (f64, f64) {
        let (mut variance, mut instability, mut cells) = (0.0, 0.0, 0.0);
        for tally in &self.tallies {
            let ([n1, n2], share) = (tally.cells, (tally.weight() / self.size).powi(2));
            let [s1, s2] = [0, 1].map(|group| tally.squares[group][test]);
            let (v1, v2) = (s1 / (n1 - 1.0) / n1, s2 / (n2 - 1.0) / n2);
            // A small group often misses a sparse gene's few high cells, and then its own variance
            // is far too low.
            let pooled = (s1 + s2) / (n1 + n2 - 2.0) / tally.weight();
            variance += share * ((v1 + v2).max(pooled) + floor / tally.weight());
            instability += share * share * (v1 * v1 / (n1 - 1.0) + v2 * v2 / (n2 - 1.0));
            cells += n1 + n2 - 2.0;
        }
        (variance.sqrt(), (variance * variance / instability).min(cells))
    }

    /// The variance of the difference when labels are shuffled within each stratum.
    pub fn shuffled_variance(&self, test: usize) -> f64 {
        let term = |tally: &Tally| {
            let between = tally.weight() * (tally.means[0][test] - tally.means[1][test]).powi(2);
            let squares = tally.squares[0][test] + tally.squares[1][test] + between;
            tally.weight() * squares / (tally.cells[0] + tally.cells[1] - 1.0)
        };
        self.tallies.iter().map(term).sum::<f64>() / self.size.powi(2)
    }
}
