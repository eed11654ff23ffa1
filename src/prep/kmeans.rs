//! Lloyd's k-means from a k-means++ start.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rand::RngExt;

use super::groups::groups;
use super::neighbours::{exact_query, squared_distance};
use crate::compute::Job;
use crate::data::{Result, random};

/// A saved model holds no mean of fewer cells than this.
pub const LEAST_POOL: usize = 4;
const ROUNDS: usize = 10;
/// Centres are fitted on a sample with at most this many points for each.
const POINTS_A_CENTRE: usize = 64;
const LEAST_SAMPLE: usize = 5000;

/// At most `count` centres, fewer if there are fewer distinct points.
pub fn centres(job: &Job, points: ArrayView2<f32>, count: usize, seed: u64) -> Result<Array2<f32>> {
    let mut rng = random::stream(seed, "kmeans", 0);
    let size = (count * POINTS_A_CENTRE).max(LEAST_SAMPLE);
    let sample = points.select(Axis(0), &random::subset(&mut rng, points.nrows(), size));
    let mut centres = sample.select(Axis(0), &spread_starts(job, sample.view(), count, &mut rng)?);
    for _ in 0..ROUNDS {
        let mut sums = Array2::<f32>::zeros(centres.dim());
        let mut sizes = vec![0.0; centres.nrows()];
        for (point, home) in sample.outer_iter().zip(assign(job, centres.view(), sample.view())?) {
            sums.row_mut(home).scaled_add(1.0, &point);
            sizes[home] += 1.0;
        }
        for (home, &size) in sizes.iter().enumerate().filter(|(_, size)| **size > 0.0) {
            centres.row_mut(home).assign(&(&sums.row(home) / size));
        }
    }
    Ok(centres)
}

/// Each point's nearest centre.
pub fn assign(job: &Job, centres: ArrayView2<f32>, points: ArrayView2<f32>) -> Result<Vec<usize>> {
    Ok(exact_query(job, centres, points, 1)?.indices.iter().map(|&home| home as usize).collect())
}

/// At most `count` clusters. The points of one that is under `LEAST_POOL` join the others.
pub fn clusters(
    job: &Job,
    points: ArrayView2<f32>,
    count: usize,
    seed: u64,
) -> Result<Vec<Vec<usize>>> {
    let all = centres(job, points, count, seed)?;
    let mut sizes = vec![0; all.nrows()];
    assign(job, all.view(), points)?.into_iter().for_each(|home| sizes[home] += 1);
    let least = LEAST_POOL.min(sizes.iter().copied().max().unwrap_or(0));
    let large = Vec::from_iter((0..sizes.len()).filter(|&home| sizes[home] >= least));
    let large = if least < LEAST_POOL { &large[..1] } else { &large };
    Ok(groups(&assign(job, all.select(Axis(0), large).view(), points)?))
}

fn spread_starts(
    job: &Job,
    points: ArrayView2<f32>,
    count: usize,
    rng: &mut random::Rng,
) -> Result<Vec<usize>> {
    let mut chosen = vec![rng.random_range(0..points.nrows())];
    let mut gaps = vec![f32::INFINITY; points.nrows()];
    while chosen.len() < count {
        job.check()?;
        let newest: ArrayView1<f32> = points.row(chosen[chosen.len() - 1]);
        for (gap, point) in gaps.iter_mut().zip(points.outer_iter()) {
            *gap = gap.min(squared_distance(point, newest));
        }
        let Ok(by_gap) = rand_distr::weighted::WeightedIndex::new(&gaps) else { break };
        chosen.push(rng.sample(by_gap));
    }
    Ok(chosen)
}
