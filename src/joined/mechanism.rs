//! Joins the evidence on each target's chromatin and transcription with that on its RNA.

use crate::network::{Model, Selection};

/// The weight of an edge's better route against the network on RNA. Without chromatin the only
/// route is the model's ρ, which is that same RNA smoothed.
const ROUTE_WEIGHT: f32 = 2.0;
const LONE_ROUTE_WEIGHT: f32 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Chromatin,
    Transcription,
}

/// What one response says of every target's regulators. It has no signal for a target that it
/// knows nothing of.
pub struct Evidence {
    pub route: Route,
    /// Against the other responses of its route.
    pub weight: f32,
    pub selections: Vec<Selection>,
}

/// Blends each of the model's edges with its better route: one is enough to make it real.
pub fn combine(model: &mut Model, evidence: &[Evidence]) {
    model.run.has_routes = true;
    for (target, fit) in model.fits.iter_mut().enumerate() {
        let routes = [Route::Chromatin, Route::Transcription].map(|route| {
            let own = evidence.iter().filter(|one| one.route == route);
            Selection::blend(&Vec::from_iter(own.map(|one| (one.weight, &one.selections[target]))))
        });
        let has_both = routes.iter().all(|route| route.signal > 0.0);
        let mut better = routes[1].clone();
        better.signal = better.signal.max(routes[0].signal);
        for (&regulator, &share) in &routes[0].shares {
            let best = better.shares.entry(regulator).or_default();
            *best = if share.abs() > best.abs() { share } else { *best };
        }
        let weight = if has_both { ROUTE_WEIGHT } else { LONE_ROUTE_WEIGHT };
        fit.selection = Selection::blend(&[(1.0, &fit.selection), (weight, &better)]);
        fit.routes = has_both.then(|| routes.map(|route| route.shares));
    }
}
