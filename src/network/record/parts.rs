//! The small records that both formats hold.

use half::f16;
use serde::{Deserialize, Serialize};

use crate::cells::Transcripts;
use crate::network::Response;
use crate::network::genes::SetAside;
use crate::network::infer::design::{Scaling, Standard};
use crate::network::infer::granger::Predictor;

pub fn all<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

/// Converts both ways between a record and what computes, by the same expression.
macro_rules! mirror {
    ($record:ty, $computing:ty, |$from:ident: $source:ident| $converted:expr) => {
        mirror!(@one $record, $computing, $from, $source, $converted);
        mirror!(@one $computing, $record, $from, $source, $converted);
    };
    (@one $a:ty, $b:ty, $from:ident, $source:ident, $converted:expr) => {
        impl From<$a> for $b {
            fn from($from: $a) -> Self {
                type $source = $a;
                let $from: $source = $from;
                $converted
            }
        }
    };
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResponseName {
    Expression,
    Nascent,
    Both,
}

mirror!(ResponseName, Response, |from: Source| match from {
    Source::Expression => Self::Expression,
    Source::Nascent => Self::Nascent,
    Source::Both => Self::Both,
});

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RnaName {
    Mature,
    Nascent,
    Total,
}

mirror!(RnaName, Transcripts, |from: Source| match from {
    Source::Mature => Self::Mature,
    Source::Nascent => Self::Nascent,
    Source::Total => Self::Total,
});

#[derive(Serialize, Deserialize)]
pub struct SetAsideRecord {
    gene: String,
    role: String,
    reason: String,
}

mirror!(SetAsideRecord, SetAside, |from: Source| Self {
    gene: from.gene,
    role: from.role,
    reason: from.reason
});

#[derive(Serialize, Deserialize)]
struct StandardRecord {
    centre: f32,
    factor: f32,
}

mirror!(StandardRecord, Standard, |from: Source| Self { centre: from.centre, factor: from.factor });

#[derive(Serialize, Deserialize)]
pub struct ScalingRecord {
    value: StandardRecord,
    lags: Vec<StandardRecord>,
}

mirror!(ScalingRecord, Scaling, |from: Source| Self {
    value: from.value.into(),
    lags: all(from.lags)
});

#[derive(Serialize, Deserialize)]
pub struct PredictorRecord {
    slots: Vec<u32>,
    parameters: Vec<f16>,
    response: ScalingRecord,
    own: Option<ScalingRecord>,
}

mirror!(PredictorRecord, Predictor, |from: Source| Self {
    slots: from.slots,
    parameters: from.parameters,
    response: from.response.into(),
    own: from.own.map(Into::into)
});
