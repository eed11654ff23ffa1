//! A model's file: the release that fitted it, and its method's record.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Fitted, Model};
use crate::data::{Error, Result};
use crate::io::atomic;
use crate::io::model_file::{self, Saved};
use crate::{joined, network, predict, velocity};

#[derive(Serialize, Deserialize)]
struct File<T> {
    version: String,
    fitted: T,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Record {
    Velocity(Box<<velocity::Model as Saved>::Record>),
    Network(Box<<network::Model as Saved>::Record>),
    Predict(Box<<predict::Model as Saved>::Record>),
    Run(Box<joined::Record>),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format1 {
    Velocity(Box<<velocity::Model as Saved>::Format1>),
    Network(Box<<network::Model as Saved>::Format1>),
    Predict(Box<<predict::Model as Saved>::Format1>),
}

impl Record {
    fn of(fitted: &Fitted) -> Result<Self> {
        Ok(match fitted {
            Fitted::Velocity(model) => Self::Velocity(model.to_record()?.into()),
            Fitted::Network(model) => Self::Network(model.to_record()?.into()),
            Fitted::Predict(model) => Self::Predict(model.to_record()?.into()),
            Fitted::Run(model) => Self::Run(model.to_record()?.into()),
        })
    }

    fn restore(self) -> Result<Fitted> {
        Ok(match self {
            Self::Velocity(record) => Fitted::Velocity(Arc::new(Saved::from_record(*record)?)),
            Self::Network(record) => Fitted::Network(Arc::new(Saved::from_record(*record)?)),
            Self::Predict(record) => Fitted::Predict(Arc::new(Saved::from_record(*record)?)),
            Self::Run(record) => Fitted::Run(Arc::new(joined::Model::from_record(*record)?)),
        })
    }
}

impl Format1 {
    fn migrate(self) -> Result<Fitted> {
        Ok(match self {
            Self::Velocity(old) => Fitted::Velocity(Arc::new(Saved::from_format1(*old)?)),
            Self::Network(old) => Fitted::Network(Arc::new(Saved::from_format1(*old)?)),
            Self::Predict(old) => Fitted::Predict(Arc::new(Saved::from_format1(*old)?)),
        })
    }
}

impl Model {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let fitted = Record::of(&self.fitted)?;
        model_file::encode(&File { version: self.version.clone(), fitted })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if model_file::format(bytes)? == 1 {
            let File::<Format1> { version, fitted } = model_file::decode(bytes)?;
            return Ok(Self { version, fitted: fitted.migrate()? });
        }
        let File::<Record> { version, fitted } = model_file::decode(bytes)?;
        Ok(Self { version, fitted: fitted.restore()? })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let bytes = self.to_bytes()?;
        atomic::write(path, |out| out.write_all(&bytes))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, cause))?;
        Self::from_bytes(&bytes).map_err(|error| match error {
            Error::Limit(_) => error,
            cause => Error::Format(format!("{}: {cause}", path.display())),
        })
    }
}
