//! A network's edges, among the genes that a dataset has.

use super::response::Input;
use crate::compute::Job;
use crate::data::names::{Lookup, examples};
use crate::data::{Dataset, Result};
use crate::{bail, ensure, network};

pub struct Wiring {
    /// Positions in the dataset, the `regulators` first.
    pub genes: Vec<usize>,
    pub regulators: usize,
    /// Each gene's, best first.
    pub inputs: Vec<Vec<Input>>,
}

impl Wiring {
    pub fn new(job: &Job, network: &network::Model, dataset: &Dataset) -> Result<Self> {
        let (lookup, mut genes) = (Lookup::of(&dataset.rna), indexmap::IndexSet::new());
        let mut place = |own: &[network::Gene]| {
            let found = lookup.align(&Vec::from_iter(own.iter().map(|gene| gene.name.clone())));
            Vec::from_iter(found.into_iter().map(|gene| Some(genes.insert_full(gene?).0)))
        };
        let (regulators, targets) = (place(network.regulators()), place(network.targets()));
        let missing = network.regulators().iter().zip(&regulators).filter(|own| own.1.is_none());
        let (lost, such) = (missing.clone().count(), examples(missing.map(|own| &own.0.name), 5));
        ensure!(
            lost < regulators.len(),
            Data,
            "the data has none of the network's regulators: {such}"
        );
        if lost > 0 {
            job.warn(format!(
                "the data lacks {lost} of the network's regulators, which are left out: {such}"
            ));
        }
        let mut inputs = vec![Vec::new(); genes.len()];
        for effect in network.effects()? {
            if let (Some(regulator), Some(target)) =
                (regulators[effect.regulator], targets[effect.target])
            {
                inputs[target].push(Input {
                    regulator,
                    score: effect.score,
                    sign: effect.sign.into(),
                    fdr: effect.fdr,
                });
            }
        }
        Ok(Self { genes: genes.into_iter().collect(), regulators: regulators.len() - lost, inputs })
    }

    /// The places of the `wanted` regulators or, without any, of all.
    pub fn screened(&self, dataset: &Dataset, wanted: &[String]) -> Result<Vec<usize>> {
        let (lookup, regulators) = (Lookup::of(&dataset.rna), &self.genes[..self.regulators]);
        let place = |name: &String| {
            let gene = lookup.one(name, "gene to knock out")?;
            let Some(place) = regulators.iter().position(|&own| own == gene) else {
                bail!(
                    Data,
                    "{name:?} is not among the network's regulators, so nothing is known of its \
                     targets: add it to `regulators` and fit again, or use perturb, which takes any gene"
                );
            };
            Ok(place)
        };
        let places: indexmap::IndexSet<usize> = wanted.iter().map(place).collect::<Result<_>>()?;
        Ok(if places.is_empty() { (0..self.regulators).collect() } else { Vec::from_iter(places) })
    }
}
