//! Finished work, kept in a folder so that an interrupted call can resume. Each file's name and
//! contents carry the work's fingerprint, so another input's or other options' files are never read
//! or replaced, and shards may share a folder.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{atomic, model_file};
use crate::compute::Job;
use crate::data::{Error, Result};

/// Of an input, of what is done with it, and of this release, whose numerics may differ from
/// another's.
pub fn fingerprint(input: crc32fast::Hasher, work: &impl Serialize) -> Result<u64> {
    let work = model_file::encode(&(env!("CARGO_PKG_VERSION"), work))?;
    Ok(u64::from(input.finalize()) << 32 | u64::from(crc32fast::hash(&work)))
}

/// Without a folder it keeps and finds nothing.
pub struct Checkpoint<'a> {
    folder: Option<&'a Path>,
    fingerprint: u64,
}

impl<'a> Checkpoint<'a> {
    /// Refuses a place that cannot be written. The folder is made once there is something to keep.
    pub fn open(folder: Option<&'a Path>, fingerprint: u64) -> Result<Self> {
        if let Some(folder) = folder {
            let home = folder.ancestors().find(|place| place.exists()).unwrap_or(Path::new("."));
            tempfile::tempfile_in(home)
                .map_err(|cause| Error::io("write in", folder, cause.kind()))?;
        }
        Ok(Self { folder, fingerprint })
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder?.join(format!("{:016x}-{name}.checkpoint", self.fingerprint)))
    }

    pub fn keep(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let Some(path) = self.path(name) else { return Ok(()) };
        let bytes = model_file::encode(&(self.fingerprint, name, value))?;
        let folder = atomic::folder_of(&path);
        std::fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, cause))?;
        atomic::write(&path, |out| out.write_all(&bytes))
    }

    /// A damaged file costs only its own work, which is done again.
    pub fn find<T: DeserializeOwned>(&self, job: &Job, name: &str) -> Result<Option<T>> {
        let Some(path) = self.path(name) else { return Ok(None) };
        let bytes = match std::fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|cause| Error::io("read", &path, cause))?,
        };
        let stored = model_file::decode::<(u64, String, T)>(&bytes).ok();
        let value = stored.filter(|stored| stored.0 == self.fingerprint && stored.1 == name);
        if value.is_none() {
            job.warn(format!(
                "{} is damaged or not this run's; its work is redone",
                path.display()
            ));
        }
        Ok(value.map(|stored| stored.2))
    }
}
