//! By which route a regulator acts: by opening its target's chromatin, or by its transcription.

use crate::network::{Edge, Model};

/// An edge takes one route alone if that has this many times the evidence of the other.
const DOMINANCE: f32 = 2.0;

impl Model {
    /// The edge's share in explaining each of the two; NaN for a target without chromatin.
    pub(super) fn route_evidence(&self, edge: &Edge) -> [f32; 2] {
        let Some(routes) = &self.fit_of(edge.target).routes else { return [f32::NAN; 2] };
        routes.each_ref().map(|route| route.get(&(edge.regulator as u32)).map_or(0.0, |s| s.abs()))
    }

    /// Empty without evidence for either route.
    pub fn mechanism(&self, edge: &Edge) -> &'static str {
        let [chromatin, transcription] = self.route_evidence(edge);
        if chromatin > DOMINANCE * transcription {
            "chromatin"
        } else if transcription > DOMINANCE * chromatin {
            "transcription"
        } else if chromatin > 0.0 {
            "both"
        } else {
            ""
        }
    }
}
