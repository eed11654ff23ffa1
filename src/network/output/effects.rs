//! The sizes of the edges, for those who simulate the network.

use crate::data::Result;
use crate::ensure;
use crate::network::{Edge, Model};

#[derive(Debug, Clone, Copy)]
pub struct Effect {
    /// Places among the model's regulators and targets.
    pub regulator: usize,
    pub target: usize,
    /// d log(the target's RNA) / d log(the regulator's spliced RNA), at their means, for a lasting
    /// change with the other regulators held. It is NaN where no pooled fit kept the pair.
    pub elasticity: f32,
    pub sign: i8,
    pub score: f32,
    pub fdr: f32,
}

impl Model {
    /// Every pair that any sparse fit gave any weight, best first.
    pub fn effects(&self) -> Result<Vec<Effect>> {
        ensure!(
            !self.run.is_format1,
            Data,
            "this network was saved in format 1, which holds no effect sizes; fit it again"
        );
        let chosen = self.rank().edges.into_iter().filter(|edge| edge.is_chosen);
        let effect = |edge: Edge| {
            let Edge { regulator, target, sign, score, fdr, .. } = edge;
            Effect { regulator, target, elasticity: self.elasticity(&edge), sign, score, fdr }
        };
        Ok(chosen.map(effect).collect())
    }

    /// NaN where no pooled fit kept the pair.
    pub(super) fn elasticity(&self, edge: &Edge) -> f32 {
        let known = self.fit_of(edge.target).elasticities.get(&(edge.regulator as u32));
        known.copied().unwrap_or(f32::NAN)
    }
}
