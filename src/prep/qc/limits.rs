//! The limits that quality control applies, and the user's changes to them.

use crate::data::names::examples;
use crate::data::{Result, Table};
use crate::{bail, ensure};

pub struct Limit {
    pub metric: &'static str,
    /// Low and high; a value must lie strictly between them.
    pub bounds: [f64; 2],
    pub source: String,
    pub failed: usize,
}

impl Limit {
    /// Why the value fails, counting it. An unknown value passes.
    pub fn judge(&mut self, value: f64) -> Option<String> {
        let [low, high] = self.bounds;
        let side = [(value <= low, "low"), (value >= high, "high")].into_iter().find(|s| s.0)?.1;
        self.failed += 1;
        Some(format!("{} too {side}", self.metric))
    }

    pub fn describe(&self) -> String {
        let Self { metric, bounds: [low, high], failed, .. } = self;
        format!("{failed} have {metric} outside {low:.1} to {high:.1}")
    }
}

/// The option `qc_limits`: metrics, each with its low and high side where one is given.
#[derive(Debug, Clone)]
pub struct UserLimits(Vec<(String, [Option<f64>; 2])>);

impl UserLimits {
    pub fn parse(items: &[String]) -> Result<Self> {
        let parse = |item: &String| match parse_item(item) {
            Some(limit) => Ok(limit),
            None => bail!(Option, "option `qc_limits` takes metric=low:high, not {item:?}"),
        };
        Ok(Self(items.iter().map(parse).collect::<Result<_>>()?))
    }

    /// Refuses a limit on anything but the `metrics` that this input has.
    pub fn check(&self, metrics: &[&str]) -> Result<()> {
        for (metric, _) in &self.0 {
            ensure!(
                metrics.contains(&metric.as_str()),
                Option,
                "option `qc_limits` names {metric:?}, but the metrics of this input are {}",
                examples(metrics, metrics.len())
            );
        }
        Ok(())
    }

    /// The limit from `source`, with the user's sides in place of its own.
    pub fn over(&self, metric: &'static str, bounds: [f64; 2], source: &str) -> Limit {
        let mut limit = Limit { metric, bounds, source: source.into(), failed: 0 };
        for (_, [low, high]) in self.0.iter().filter(|given| given.0 == metric) {
            limit.bounds = [low.unwrap_or(limit.bounds[0]), high.unwrap_or(limit.bounds[1])];
            limit.source = "user".into();
        }
        limit
    }
}

fn parse_item(item: &str) -> Option<(String, [Option<f64>; 2])> {
    let (metric, range) = item.split_once('=')?;
    let (low, high) = range.split_once(':')?;
    let side = |text: &str| match text.trim() {
        "" => Some(None),
        number => number.parse::<f64>().ok().filter(|value| !value.is_nan()).map(Some),
    };
    let (low, high) = (side(low)?, side(high)?);
    let ordered = low.zip(high).is_none_or(|(low, high)| low < high);
    ordered.then(|| (metric.trim().to_lowercase(), [low, high]))
}

/// A side with no limit is missing.
pub fn table(limits: &[Limit]) -> Table {
    let side = |side: usize| -> Vec<f64> {
        let bounds = limits.iter().map(|limit| limit.bounds[side]);
        bounds.map(|bound| if bound.is_finite() { bound } else { f64::NAN }).collect()
    };
    Table::new()
        .with("metric", limits.iter().map(|limit| limit.metric).collect::<Vec<_>>())
        .with("low", side(0))
        .with("high", side(1))
        .with("source", limits.iter().map(|limit| limit.source.as_str()).collect::<Vec<_>>())
        .with("failed", limits.iter().map(|limit| limit.failed).collect::<Vec<_>>())
}
