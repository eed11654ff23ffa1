//! Shards joined into the model that one whole run gives.

use super::Model;
use crate::data::{Result, Shard};
use crate::ensure;

impl Model {
    /// Joins all the shards of one run, in any order.
    pub fn merge(shards: &[&Self]) -> Result<Self> {
        let numbered = shards.iter().map(|model| Ok((Shard::of(&model.options)?, *model)));
        let shards = Shard::in_order(numbered.collect::<Result<Vec<_>>>()?)?;
        let first = shards[0];
        let alike = |own: &&Self| {
            own.fingerprint == first.fingerprint
                && own.preparations.len() == first.preparations.len()
        };
        ensure!(
            shards.iter().all(alike),
            Data,
            "the shards are of different runs: their inputs, options or omikin builds differ"
        );
        let preparation =
            |part: usize| shards.iter().find_map(|shard| shard.preparations[part].clone());
        let mut fits: Vec<_> = shards.iter().flat_map(|shard| shard.fits.clone()).collect();
        fits.sort_by_key(|fit| fit.place());
        Ok(Self {
            options: Shard::WHOLE.set_in(first.options.clone())?,
            fingerprint: first.fingerprint,
            plan: first.plan.clone(),
            preparations: (0..first.preparations.len()).map(preparation).collect(),
            fits,
        })
    }
}
