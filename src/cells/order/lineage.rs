//! Where a lineage begins, and which of an island's nodes surely belong to it.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::evidence::{Evidence, RESAMPLES};
use super::island::Island;
use super::paths::Paths;
use crate::compute::math::sigmoid;
use crate::prep::stats;

/// Once a flow has passed its test, one path of it counts from this many standard errors.
const PATH_SUPPORT: f32 = 2.5;
/// A node is on a path if going by way of it is at most this much longer.
const DETOUR: f32 = 1.3;
/// Directions are compared over this share of the length of the best path.
const REACH: f32 = 0.25;
/// A path that runs against the flow for this share of its length contradicts it...
const AGAINST: f32 = 0.75;
/// ...unless its area is under this share of the best path's.
const LEAST_AREA: f32 = 0.1;
/// An island is split between origins this many times over.
const MOST_SPLITS: usize = 3;

/// The nodes that one origin feeds. Vectors have an entry for each of `nodes`.
pub struct Lineage {
    pub nodes: Vec<usize>,
    /// The likeliest root, as a node of the island.
    pub root: usize,
    /// The chance that each node is the root.
    pub root_chances: Array1<f32>,
    /// 0 for a node that is not directed.
    pub confidence: Vec<f32>,
    /// The SD that doubt about the root gives a node's distance from it, as a share of the longest.
    pub root_doubt: Vec<f32>,
}

pub struct Search<'a> {
    pub island: &'a Island,
    pub paths: &'a Paths,
    pub evidence: &'a Evidence,
}

fn best_of(nodes: &[usize], score: impl Fn(usize) -> f32) -> usize {
    stats::top(&nodes.iter().map(|&node| score(node).into()).collect::<Vec<_>>(), 1)[0]
}

fn pairs(nodes: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    nodes.iter().flat_map(|&from| nodes.iter().map(move |&to| (from, to)))
}

/// For each row of `weights`, which sum to 1, the weighted correlation of `a` with `b`.
fn correlations(weights: &Array2<f32>, a: ArrayView1<f32>, b: ArrayView1<f32>) -> Array1<f32> {
    let one = |weights: ArrayView1<f32>| {
        let (a, b) = (&a - weights.dot(&a), &b - weights.dot(&b));
        let [ab, aa, bb] = [&a * &b, &a * &a, &b * &b].map(|terms| weights.dot(&terms));
        ab / (aa * bb).sqrt().max(1e-30)
    };
    weights.outer_iter().map(one).collect()
}

impl Search<'_> {
    pub fn all_nodes(&self) -> Vec<usize> {
        (0..self.island.nodes()).collect()
    }

    /// The place among `nodes` of the one whose paths to all cells enclose most.
    fn best_root(&self, nodes: &[usize], area: impl Fn(usize, usize) -> f32) -> usize {
        best_of(nodes, |root| nodes.iter().map(|&to| self.island.mass[to] * area(root, to)).sum())
    }

    pub fn likeliest_root(&self, nodes: &[usize]) -> usize {
        nodes[self.best_root(nodes, |from, to| self.evidence.area(from, to))]
    }

    fn largest(&self, paths: impl Iterator<Item = (usize, usize)>) -> Option<(usize, usize)> {
        let area = |&(from, to): &(usize, usize)| self.evidence.area(from, to);
        paths.max_by(|a, b| area(a).total_cmp(&area(b)))
    }

    /// The largest well-supported path that a flow from `root` would run backwards.
    pub fn contradiction(&self, root: usize, nodes: &[usize]) -> Option<(usize, usize)> {
        let (length, evidence) = (&self.paths.length, self.evidence);
        let least = LEAST_AREA * evidence.largest_area();
        self.largest(pairs(nodes).filter(|&(from, to)| {
            evidence.z[[from, to]] > evidence.path_threshold
                && evidence.area(from, to) > least
                && length[[root, from]] - length[[root, to]] > AGAINST * length[[from, to]]
        }))
    }

    /// One origin, and a further one for each path that contradicts the flow.
    pub fn lineages(&self) -> Vec<Lineage> {
        let (length, mut lineages) = (&self.paths.length, Vec::new());
        let mut open = vec![(self.all_nodes(), 0)];
        while let Some((nodes, splits)) = open.pop() {
            let root = self.likeliest_root(&nodes);
            match self.contradiction(root, &nodes).filter(|_| splits < MOST_SPLITS) {
                None => lineages.push(self.lineage(nodes, None)),
                Some((start, end)) => {
                    let upstream = |&node: &usize| {
                        length[[root, node]] > length[[root, end]]
                            && length[[start, node]] < length[[start, end]]
                    };
                    let (mut own, rest): (Vec<_>, Vec<_>) =
                        nodes.iter().partition(|at| upstream(at));
                    own.push(end);
                    open.extend([(own, splits + 1), (rest, splits + 1)]);
                }
            }
        }
        lineages
    }

    /// With a `given` root every node is directed. Otherwise the genes are resampled, and a node is
    /// directed if in most resamples it lies on a supported path from the root, with time running
    /// the same way around it.
    pub fn lineage(&self, nodes: Vec<usize>, given: Option<usize>) -> Lineage {
        let among = |all: &Array2<f32>| all.select(Axis(0), &nodes).select(Axis(1), &nodes);
        let (length, z) = (among(&self.paths.length), among(&self.evidence.z));
        let mut root_chances: Array1<f32> =
            nodes.iter().map(|&node| f32::from(given == Some(node))).collect();
        for draw in (0..RESAMPLES).filter(|_| given.is_none()) {
            let root = self.best_root(&nodes, |a, b| self.evidence.resampled_area(a, b, draw));
            root_chances[root] += (RESAMPLES as f32).recip();
        }
        let roots = || root_chances.iter().copied().enumerate().filter(|root| root.1 > 0.0);
        let (times, mass) = (root_chances.dot(&length), self.island.mass.select(Axis(0), &nodes));
        let longest = times.fold(1e-30_f32, |most, &time| most.max(time));
        let best = self.largest(pairs(&nodes)).filter(|_| given.is_none());
        let reach = REACH * best.map_or(longest, |path| self.paths.length[path]).max(1e-15);
        let mut around = length.mapv(|gap| (-0.5 * (gap / reach).powi(2)).exp()) * &mass;
        around /= &around.sum_axis(Axis(1)).insert_axis(Axis(1));

        let (mut agreement, mut doubt) = (vec![0.0; nodes.len()], Array1::zeros(nodes.len()));
        for (root, chance) in roots() {
            let own = length.row(root);
            let ends =
                Vec::from_iter((0..nodes.len()).filter(|&end| z[[root, end]] > PATH_SUPPORT));
            for (at, same) in correlations(&around, own, times.view()).into_iter().enumerate() {
                let on_path =
                    ends.iter().any(|&end| own[at] + length[[at, end]] <= DETOUR * own[end]);
                agreement[at] += chance * same * f32::from(on_path);
            }
            let shift = &own - &times;
            doubt += &(&shift - mass.dot(&shift) / mass.sum()).mapv(|gap| chance * gap * gap);
        }

        // The mean z of the paths around each node, each taken the way that time runs.
        let rises = &times.view().insert_axis(Axis(0)) - &times.view().insert_axis(Axis(1));
        let (along, spans) = (&rises * &z, rises.mapv(f32::abs));
        let confidence = |(weights, agreement): (ArrayView1<f32>, f32)| {
            let local =
                weights.dot(&along.dot(&weights)) / weights.dot(&spans.dot(&weights)).max(1e-30);
            match given {
                Some(_) => sigmoid(local),
                None if agreement > 0.5 && local > -PATH_SUPPORT => {
                    agreement.min(1.0) * sigmoid(local)
                }
                None => 0.0,
            }
        };
        // A resample may pick the far end as the root. That lowers the confidence, but a flow from
        // there would turn the cells around it.
        let middle = mass.dot(&times) / mass.sum();
        let early = &root_chances * &times.mapv(|time| f32::from(time <= middle));
        let root_chances = if early.sum() > 0.0 { &early / early.sum() } else { root_chances };
        Lineage {
            root: given.unwrap_or_else(|| self.likeliest_root(&nodes)),
            confidence: around.outer_iter().zip(agreement).map(confidence).collect(),
            root_doubt: doubt.iter().map(|variance: &f32| variance.sqrt() / longest).collect(),
            root_chances,
            nodes,
        }
    }

    /// The root from which capture times rise most steadily, unless they do not rise along any
    /// path. `found`, the genes' own choice, is kept if it does nearly as well.
    pub fn root_by_capture(&self, captured: &[f64], found: Option<usize>) -> Option<usize> {
        const LEAST_Z: f64 = 4.0;
        const NEARLY: f64 = 0.9;
        let homes = self.island.members.iter().enumerate();
        let (homes, times): (Vec<usize>, Vec<f64>) = homes
            .flat_map(|(node, cells)| cells.iter().map(move |&at| (node, captured[at])))
            .unzip();
        let correlation = |lengths: ArrayView1<f32>| {
            stats::pearson(&Vec::from_iter(homes.iter().map(|&node| lengths[node].into())), &times)
        };
        let correlations: Vec<f64> = self.paths.length.outer_iter().map(correlation).collect();
        let best = *stats::top(&correlations, 1).first()?;
        let root = found.filter(|&root| correlations[root] >= NEARLY * correlations[best]);
        (correlations[best].atanh() * (times.len() as f64).sqrt() > LEAST_Z)
            .then_some(root.unwrap_or(best))
    }
}
