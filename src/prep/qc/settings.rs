//! The options of quality control, read once.

use super::limits::UserLimits;
use crate::data::{Options, Result, options};

/// Where the limits come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Data,
    Paper,
    None,
}

impl Source {
    pub fn name(self) -> &'static str {
        ["data", "paper", "none"][self as usize]
    }
}

/// The cell columns that may hold a metric.
#[derive(Debug, Clone)]
pub struct Candidates {
    pub option: &'static str,
    pub names: Vec<String>,
    /// Whether the caller has named them, so that one must exist.
    pub required: bool,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub(super) source: Source,
    pub(super) mads: f64,
    pub(super) user: UserLimits,
    pub(super) nucleosome: Candidates,
    pub(super) tss: Candidates,
}

impl Settings {
    pub fn of(options: &Options) -> Result<Self> {
        let candidates = |option| -> Result<Candidates> {
            let names = options.list(option);
            let required = !names.is_empty() && names.join(",") != options::find(option)?.default;
            Ok(Candidates { option, names, required })
        };
        Ok(Self {
            source: match options.choice("qc").as_str() {
                "data" => Source::Data,
                "paper" => Source::Paper,
                _ => Source::None,
            },
            mads: options.number("qc_mads"),
            user: UserLimits::parse(&options.list("qc_limits"))?,
            nucleosome: candidates("nucleosome_column")?,
            tss: candidates("tss_column")?,
        })
    }
}
