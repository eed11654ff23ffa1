//! The model as its file holds it. The names of these fields are the format, and nothing in them
//! names or describes a single cell.

mod format1;
mod networks;
mod preparation;

use ndarray::Array2;
use networks::{DecoderRecord, EncoderRecord};
use preparation::PreparationRecord;
use serde::{Deserialize, Serialize};

use super::{Certainty, Diagnostics, Landmarks, Model};
use crate::cells::order::Clock;
use crate::data::{Options, Result, Table};
use crate::io::model_file::Saved;

/// Declares a record with the same fields as a struct that computes, and the ways between them.
/// A field that is renamed there then fails to compile, where it would have changed the format.
macro_rules! record {
    ($record:ident for $live:ident { $($field:ident: $kind:ty),* $(,)? }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $record {
            $(pub $field: $kind),*
        }

        impl From<$live> for $record {
            fn from(live: $live) -> Self {
                Self { $($field: live.$field.into()),* }
            }
        }

        impl From<$record> for $live {
            fn from(record: $record) -> Self {
                Self { $($field: record.$field.into()),* }
            }
        }
    };
}
use record;

record!(ClockRecord for Clock { origin: f64, span: f64 });

record!(LandmarksRecord for Landmarks { places: Array2<f32>, certainty: CertaintyRecord });

record!(CertaintyRecord for Certainty {
    directed: Vec<bool>,
    confidence: Vec<f32>,
    time_sd: Vec<f32>,
    phase: Vec<f32>,
});

record!(DiagnosticsRecord for Diagnostics {
    summary: Table,
    genes: Table,
    masked: Vec<bool>,
    training: Table,
    origins: Table,
    root_candidates: Table,
    warnings: Vec<String>,
});

#[derive(Serialize, Deserialize)]
pub struct Record {
    options: Options,
    preparation: PreparationRecord,
    clock: ClockRecord,
    encoder: EncoderRecord,
    decoder: DecoderRecord,
    landmarks: Option<LandmarksRecord>,
    drift: Option<Array2<f32>>,
    velocity_genes: Vec<bool>,
    diagnostics: DiagnosticsRecord,
}

impl Saved for Model {
    type Record = Record;
    type Format1 = format1::Format1;

    fn to_record(&self) -> Result<Record> {
        Ok(Record {
            options: self.options.clone(),
            preparation: self.preparation.clone().into(),
            clock: self.clock.into(),
            encoder: self.encoder.clone().into(),
            decoder: self.decoder.clone().into(),
            landmarks: self.landmarks.clone().map(Into::into),
            drift: self.drift.clone(),
            velocity_genes: self.velocity_genes.clone(),
            diagnostics: self.diagnostics.clone().into(),
        })
    }

    fn from_record(record: Record) -> Result<Self> {
        record.options.validate()?;
        let (preparation, networks) =
            (record.preparation.checked()?, (record.encoder.into(), record.decoder.into()));
        let (clock, diagnostics) = (record.clock.into(), record.diagnostics.into());
        let model = Self {
            velocity_genes: record.velocity_genes,
            drift: record.drift,
            landmarks: record.landmarks.map(Into::into),
            ..Self::new(record.options, preparation, clock, networks, diagnostics)
        };
        model.validate().map(|()| model)
    }

    fn from_format1(old: Self::Format1) -> Result<Self> {
        Self::from_record(old.try_into()?)
    }
}
