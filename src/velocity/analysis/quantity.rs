//! The quantities that can be compared between groups, and the size of a difference in each.

use ndarray::Array2;

use crate::cells::{Cells, Counts};
use crate::velocity::{Decoded, Fit};

/// The unit of a difference in kc, ρ, δ or κ.
const BOUNDED_UNIT: f64 = 0.1;
/// This share of a gene's mean level is added to both sides of a fold change.
const PSEUDO_SHARE: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Molecule {
    Chromatin,
    Unspliced,
    Spliced,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Kc,
    Rho,
    Decoupling,
    Coupling,
    Level(Molecule),
    Velocity(Molecule),
}

use Molecule::*;
use Quantity::*;

impl Molecule {
    /// In the order in which a gene is expressed, which is also that of `as usize`.
    pub const ALL: [Self; 3] = [Chromatin, Unspliced, Spliced];

    /// None if the cells lack it.
    pub fn counts(self, cells: &Cells) -> Option<&Counts> {
        match self {
            Chromatin => cells.chromatin.as_ref(),
            Unspliced => cells.rna.nascent.as_ref().ok(),
            Spliced => Some(&cells.rna.mature),
        }
    }
}

impl Quantity {
    pub const ALL: [Self; 10] = [
        Kc,
        Rho,
        Level(Chromatin),
        Level(Unspliced),
        Level(Spliced),
        Decoupling,
        Coupling,
        Velocity(Chromatin),
        Velocity(Unspliced),
        Velocity(Spliced),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Kc => "kc",
            Rho => "rho",
            Decoupling => "decoupling",
            Coupling => "coupling",
            Level(molecule) => ["c", "u", "s"][molecule as usize],
            Velocity(molecule) => ["velocity_c", "velocity_u", "velocity"][molecule as usize],
        }
    }

    /// The scarcest measurement that it rests on.
    pub fn molecule(self) -> Molecule {
        match self {
            Kc | Decoupling | Coupling => Chromatin,
            Rho => Unspliced,
            Level(molecule) | Velocity(molecule) => molecule,
        }
    }

    /// Whether the cells, and for a rate the model too, have every measurement that it rests on.
    pub fn is_measured(self, fit: &Fit) -> bool {
        let has = |molecule: Molecule| {
            molecule.counts(fit.cells()).is_some()
                && (molecule != Unspliced || self.is_level() || fit.model.has_unspliced())
        };
        has(self.molecule()) && (has(Unspliced) || !matches!(self, Decoupling | Coupling))
    }

    pub fn is_level(self) -> bool {
        matches!(self, Level(_))
    }

    /// δ = kc − ρ and κ = kc + ρ − 1 are the paper's equation 21.
    pub fn of(self, decoded: &Decoded) -> Array2<f32> {
        match self {
            Kc => decoded.kc.clone(),
            Rho => decoded.rho.clone(),
            Decoupling => &decoded.kc - &decoded.rho,
            Coupling => &decoded.kc + &decoded.rho - 1.0,
            Level(molecule) => [&decoded.c, &decoded.u, &decoded.s][molecule as usize].clone(),
            Velocity(molecule) => [&decoded.velocity_c, &decoded.velocity_u, &decoded.velocity]
                [molecule as usize]
                .clone(),
        }
    }

    /// A mean, brought into the range that the quantity can have.
    pub fn bounded(self, mean: f64) -> f64 {
        match self {
            Kc | Rho => mean.clamp(0.0, 1.0),
            Decoupling | Coupling => mean.clamp(-1.0, 1.0),
            Level(_) => mean.max(0.0),
            Velocity(_) => mean,
        }
    }

    /// What a difference is measured in. `level` is the gene's mean of the molecule. Departure:
    /// that is over both groups, not the second, so that swapping them only changes the sign.
    pub fn unit(self, level: f64) -> f64 {
        if matches!(self, Level(_) | Velocity(_)) { level } else { BOUNDED_UNIT }
    }

    /// The log2 fold change of a level, else the log difference of equation 22.
    pub fn effect(self, [first, second]: [f64; 2], level: f64) -> f64 {
        if self.is_level() {
            let lifted = |mean: f64| mean.max(0.0) + PSEUDO_SHARE * level;
            return (lifted(first) / lifted(second)).log2();
        }
        (1.0 + (first - second).abs() / self.unit(level)).log2().copysign(first - second)
    }

    /// The standard error of `effect`, from that of the difference in means.
    pub fn effect_error(self, [first, second]: [f64; 2], error: f64, level: f64) -> f64 {
        let widened = |by: f64| self.effect([first + by / 2.0, second - by / 2.0], level);
        (widened(error) - widened(-error)) / 2.0
    }
}
