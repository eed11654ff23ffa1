//! What a fitted velocity model says about cells: their flow, differences between groups,
//! perturbations, single peaks, and agreement with known transitions.

mod chain;
mod contrast;
mod differential;
pub mod direction;
mod dynamics;
pub mod flow;
pub mod gaussian_process;
pub mod peaks;
mod perturb;
mod quantity;
mod states;
pub mod subject;

pub use differential::differential;
pub use direction::direction;
pub use dynamics::dynamics;
pub use peaks::peaks;
pub use perturb::perturb;
