//! Capture times: the user's units, and what they say about each cell's time.

use crate::prep::stats;

/// The SD of a cell's time about its capture time, in mean gaps between time points, as in the
/// authors' package.
const CAPTURE_SD: f64 = 0.525;

/// Inside the model, time runs from 0 to 1.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub origin: f64,
    pub span: f64,
}

impl Clock {
    pub const PLAIN: Self = Self { origin: 0.0, span: 1.0 };

    pub fn to_user(self, time: f32) -> f32 {
        (self.origin + self.span * f64::from(time)) as f32
    }

    pub fn to_model(self, time: f32) -> f32 {
        ((f64::from(time) - self.origin) / self.span) as f32
    }

    /// Restates `times` so that in each island they are spread as its cells' capture times are,
    /// each time point over the gap around it. Then blends in each cell's own capture time, by
    /// its precision beside `time_sd`. There must be two different capture times.
    pub fn calibrate(
        times: &mut [f64],
        time_sd: f64,
        captured: &[f64],
        islands: &[Vec<usize>],
    ) -> Self {
        let mut points = captured.to_vec();
        points.sort_by(f64::total_cmp);
        points.dedup();
        let last = points.len() - 1;
        let edge = |at: usize| match at {
            0 => points[0] - (points[1] - points[0]) / 2.0,
            _ if at > last => points[last] + (points[last] - points[last - 1]) / 2.0,
            _ => (points[at - 1] + points[at]) / 2.0,
        };
        let clock = Self { origin: edge(0), span: edge(last + 1) - edge(0) };
        let own_weight = 1.0 / (1.0 + (CAPTURE_SD / points.len() as f64 / time_sd).powi(2));
        for cells in islands {
            let mut sorted: Vec<f64> = cells.iter().map(|&cell| captured[cell]).collect();
            sorted.sort_by(f64::total_cmp);
            let spread = sorted.chunk_by(|a, b| a == b).flat_map(|tied| {
                let at = points.partition_point(|&point| point < tied[0]);
                let (low, width) = (edge(at), edge(at + 1) - edge(at));
                (0..tied.len())
                    .map(move |rank| low + width * (rank as f64 + 0.5) / tied.len() as f64)
            });
            let order = stats::order(&cells.iter().map(|&cell| times[cell]).collect::<Vec<_>>());
            for (cell, restated) in order.into_iter().map(|at| cells[at]).zip(spread) {
                let blended = restated + own_weight * (captured[cell] - restated);
                times[cell] = (blended - clock.origin) / clock.span;
            }
        }
        clock
    }
}
