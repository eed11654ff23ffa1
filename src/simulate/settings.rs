//! The simulator's options, read once.

use crate::data::{Options, Result};
use crate::{bail, ensure};

#[derive(Debug, Clone)]
pub struct Settings {
    pub seed: u64,
    pub cells: usize,
    pub genes: usize,
    /// They are the first genes.
    pub regulators: usize,
    /// The first regulators, which alone have targets.
    pub drivers: usize,
    /// None for one or two.
    pub regulators_per_target: Option<usize>,
    pub repressor_share: f64,
    pub fluctuation: f32,
    pub lost_regulator: Option<usize>,
    pub knockout_truth: bool,
    pub cycle: bool,
    pub fates: usize,
    pub resting_types: usize,
    pub resting_share: f64,
    pub boosted_genes: usize,
    pub samples: usize,
    pub rna_only_samples: usize,
    pub treated_samples: usize,
    pub treated_genes: usize,
    pub treated_fate_shift: f64,
    pub capture_points: usize,
    pub gene_depth: f32,
    pub unspliced_depth: f32,
}

impl Settings {
    pub fn of(options: &Options) -> Result<Self> {
        let (genes, cycle) = (options.count("gene_count"), options.choice("topology") == "cycle");
        let regulators = options.count("regulator_count").min(genes / 2);
        let mut settings = Self {
            seed: options.seed(),
            cells: options.count("cell_count"),
            genes,
            regulators,
            drivers: regulators.saturating_sub(options.count("idle_regulators")),
            regulators_per_target: Some(options.count("regulators_per_target")).filter(|&n| n > 0),
            repressor_share: options.number("repressor_share"),
            fluctuation: options.number("fluctuation") as f32,
            lost_regulator: None,
            knockout_truth: options.flag("knockout_truth"),
            cycle,
            fates: if cycle { 1 } else { options.count("fate_count") },
            resting_types: options.count("resting_types"),
            resting_share: options.number("resting_share"),
            boosted_genes: options.count("boosted_genes"),
            samples: options.count("sample_count"),
            rna_only_samples: options.count("rna_only_samples"),
            treated_samples: options.count("treated_samples"),
            treated_genes: options.count("treated_genes"),
            treated_fate_shift: options.number("treated_fate_shift"),
            capture_points: options.count("capture_count"),
            gene_depth: options.number("gene_depth") as f32,
            unspliced_depth: options.number("unspliced_depth") as f32,
        };
        if let Some(name) = options.text("lost_regulator") {
            let is_named = |&gene: &usize| settings.gene_name(gene).eq_ignore_ascii_case(&name);
            let Some(gene) = (0..regulators).find(is_named) else {
                bail!(Option, "`lost_regulator` must be one of Tf1 to Tf{regulators}, not {name:?}")
            };
            settings.lost_regulator = Some(gene);
        }
        settings.check(options).map(|()| settings)
    }

    fn check(&self, options: &Options) -> Result<()> {
        let needs = [
            ("resting_share", self.resting_types > 0, "`resting_types`"),
            ("treated_genes", self.treated_samples > 0, "`treated_samples`"),
            ("treated_fate_shift", self.treated_samples > 0, "`treated_samples`"),
            ("boosted_genes", !self.cycle || self.boosted_genes == 0, "the `topology` tree"),
            ("fate_count", self.fates == options.count("fate_count"), "the `topology` tree"),
        ];
        for (option, is_met, need) in needs {
            ensure!(is_met || !options.is_set(option), Option, "`{option}` needs {need}");
        }
        ensure!(
            self.treated_samples < self.samples,
            Option,
            "`treated_samples` must leave a control among the {} of `sample_count`",
            self.samples
        );
        ensure!(
            self.drivers == 0 || self.regulators_per_target.unwrap_or(0) <= self.drivers,
            Option,
            "`regulators_per_target` is more than the {} regulators that are not idle",
            self.drivers
        );
        Ok(())
    }

    pub fn gene_name(&self, gene: usize) -> String {
        format!("{}{}", if gene < self.regulators { "Tf" } else { "Gene" }, gene + 1)
    }

    pub fn sample_of(&self, cell: usize) -> usize {
        cell % self.samples
    }

    pub fn is_treated(&self, cell: usize) -> bool {
        self.sample_of(cell) >= self.samples - self.treated_samples
    }
}
