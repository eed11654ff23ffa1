//! The planted system: each gene's rates and what drives it, and each cell's place.

use rand::RngExt;

use super::Settings;
use crate::data::random::{self, Rng};

/// When the fates part.
pub const BRANCH_TIME: f32 = 0.35;
pub const PHASES: usize = 5;
/// The share of programmes that are on in a resting type.
const ON_AT_REST: f64 = 0.35;
const TREATMENT_FOLD: f32 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mechanism {
    Chromatin,
    Transcription,
    Both,
}

pub struct Edge {
    pub regulator: usize,
    pub weight: f32,
    pub mechanism: Mechanism,
}

pub enum Drive {
    /// On from `onset` to `end`, in one fate or in all.
    Program {
        onset: f32,
        end: f32,
        fate: Option<usize>,
    },
    /// On from `onset` in every turn of a cycle.
    Periodic {
        onset: f32,
        lasts: f32,
    },
    Regulated(Vec<Edge>),
    /// On from the start, and boosted late, as haemoglobin is in red cells.
    Boosted,
}

pub struct Gene {
    pub alpha_c: f32,
    pub beta: f32,
    pub gamma: f32,
    /// Expected spliced counts when fully on.
    pub level: f32,
    pub drive: Drive,
    /// Whether its programme, if it has one, is on in each resting type.
    pub on_at_rest: Vec<bool>,
    /// The factor on its RNA in treated cells.
    pub treatment: f32,
}

pub struct System {
    pub settings: Settings,
    pub genes: Vec<Gene>,
}

#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// From 0 to 1; the phase, on a cycle.
    pub time: f32,
    pub fate: usize,
    /// A resting cell's type, which holds whatever its time and fate.
    pub resting: Option<usize>,
}

fn draw_program(rng: &mut Rng, gene: usize, settings: &Settings) -> Drive {
    if settings.cycle {
        // Onsets are spread evenly, so that no phase is without a regulator.
        let onset = (gene as f32 + rng.random::<f32>()) / settings.regulators as f32;
        return Drive::Periodic { onset: onset.fract(), lasts: rng.random_range(0.25..0.5) };
    }
    let fate = (gene % 2 == 1).then_some(gene / 2 % settings.fates);
    let onset = match (fate, gene % 6) {
        (Some(_), _) => rng.random_range(BRANCH_TIME + 0.03..0.8),
        (None, 0) => -1.0,
        (None, _) => rng.random_range(0.0..0.6),
    };
    let lasts = if onset > 0.0 && rng.random_bool(0.5) { 9.0 } else { rng.random_range(0.1..0.5) };
    Drive::Program { onset, end: onset.max(-0.1) + 0.15 + lasts, fate }
}

fn draw_edges(rng: &mut Rng, settings: &Settings) -> Drive {
    use Mechanism::*;
    let mechanisms = match settings.regulators_per_target {
        Some(count) => {
            (0..count).map(|_| [Chromatin, Transcription, Both][rng.random_range(0..3)]).collect()
        }
        None => match rng.random_range(0..8) {
            0 | 1 => vec![Both],
            2 => vec![Chromatin],
            3 => vec![Transcription],
            _ => vec![Chromatin, Transcription],
        },
    };
    // Many regulators share a target's range, which would otherwise saturate.
    let share = (2.0 / mechanisms.len() as f32).min(1.0).sqrt();
    let sources = random::permutation(rng, settings.drivers);
    let edge = |(mechanism, regulator)| {
        let sign = if rng.random_bool(1.0 - settings.repressor_share) { 1.0 } else { -1.0 };
        Edge { regulator, weight: share * sign * rng.random_range(6.0..10.0), mechanism }
    };
    Drive::Regulated(mechanisms.into_iter().zip(sources).map(edge).collect())
}

fn draw_gene(gene: usize, settings: &Settings) -> Gene {
    let rng = &mut random::stream(settings.seed, "simulated gene", gene as u64);
    let (drive, abundance) = match gene {
        _ if gene < settings.regulators => (draw_program(rng, gene, settings), 2.5),
        _ if gene + settings.boosted_genes >= settings.genes => (Drive::Boosted, 2.5),
        _ if settings.drivers == 0 => (draw_program(rng, gene, settings), 1.0),
        _ => (draw_edges(rng, settings), 1.0),
    };
    Gene {
        alpha_c: rng.random_range(6.0..12.0),
        beta: rng.random_range(12.0..24.0),
        gamma: rng.random_range(5.0..11.0),
        level: abundance * settings.gene_depth * (0.5 * random::normal(rng)).exp(),
        drive,
        on_at_rest: (0..settings.resting_types).map(|_| rng.random_bool(ON_AT_REST)).collect(),
        treatment: 1.0,
    }
}

impl System {
    pub fn draw(settings: Settings) -> Self {
        let mut genes: Vec<Gene> = (0..settings.genes).map(|at| draw_gene(at, &settings)).collect();
        if settings.treated_samples > 0 {
            let rng = &mut random::stream(settings.seed, "simulated treatment", 0);
            let targets = &mut genes[settings.regulators..];
            for gene in random::subset(rng, targets.len(), settings.treated_genes) {
                targets[gene].treatment = TREATMENT_FOLD.powi(if rng.random() { 1 } else { -1 });
            }
        }
        Self { settings, genes }
    }

    pub fn place(&self, cell: usize) -> Place {
        let settings = &self.settings;
        let mut rng = random::stream(settings.seed, "simulated cell", cell as u64);
        let (time, fate) = (rng.random(), rng.random_range(0..settings.fates));
        let rests = settings.resting_types > 0 && rng.random_bool(settings.resting_share);
        let resting = rests.then(|| rng.random_range(0..settings.resting_types));
        let is_diverted = settings.is_treated(cell) && rng.random_bool(settings.treated_fate_shift);
        Place { time, fate: if is_diverted { 0 } else { fate }, resting }
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        (0..self.settings.cells).map(|cell| self.place(cell))
    }

    pub fn cell_type(&self, Place { time, fate, resting }: Place) -> String {
        match (resting, time) {
            (Some(kind), _) => format!("resting{}", kind + 1),
            _ if self.settings.cycle => {
                format!("phase{}", (time * PHASES as f32) as usize % PHASES + 1)
            }
            (_, ..0.15) => "stem".into(),
            (_, ..BRANCH_TIME) => "progenitor".into(),
            (_, ..0.65) => format!("early{}", fate + 1),
            _ => format!("late{}", fate + 1),
        }
    }
}
