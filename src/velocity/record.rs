//! The model as its file holds it.

use ciborium::Value;

use super::Model;
use crate::data::{Error, Result};
use crate::io::model_file::Saved;

impl Saved for Model {
    type Record = Value;
    type Format1 = Self;

    fn to_record(&self) -> Result<Value> {
        Value::serialized(self).map_err(|cause| Error::Internal(cause.to_string()))
    }

    fn from_record(record: Value) -> Result<Self> {
        let corrupt = |cause| Error::Format(format!("the model is corrupt: {cause}"));
        Self::from_format1(record.deserialized().map_err(corrupt)?)
    }

    fn from_format1(old: Self) -> Result<Self> {
        old.options.validate()?;
        old.validate().map(|()| old)
    }
}
