//! A hidden list of omikin's own files in an output folder. By it a later command removes those that
//! it does not replace, so that no table of an earlier input stays beside the new ones.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

use omikin::compute::Job;
use omikin::data::names::examples;
use omikin::data::{Error, Result};
use omikin::io::atomic;

use crate::staging::resolved;

pub const NAME: &str = ".omikin-files";

#[derive(Clone)]
pub struct Listed {
    /// Within the folder.
    name: PathBuf,
    operation: String,
    /// Tells whether the user has changed or replaced the file since.
    checksum: String,
}

impl Listed {
    /// `file` is where the contents lie for now.
    pub fn new(name: &Path, operation: String, file: &Path) -> Result<Self> {
        let checksum = checksum(file).map_err(|cause| Error::io("write", name, cause))?;
        Ok(Self { name: name.into(), operation, checksum })
    }

    fn parse(line: &str) -> Option<Self> {
        let [name, operation, checksum] = Vec::from_iter(line.split('\t')).try_into().ok()?;
        let is_inside =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        is_inside.then(|| Self {
            name: name.into(),
            operation: operation.into(),
            checksum: checksum.into(),
        })
    }
}

fn checksum(path: &Path) -> std::io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let mut hasher = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(format!("{:08x}", hasher.finalize()))
}

/// What a command's files mean for those that a folder already holds.
pub struct Manifest<'a> {
    folder: &'a Path,
    current: Vec<Listed>,
    outdated: Vec<Listed>,
}

impl<'a> Manifest<'a> {
    /// A command that reads one of the folder's files, such as the model of a run, adds to that
    /// run, and outdates only the files of its own operation. `spared` are the paths that the
    /// command was told to read or write, resolved.
    pub fn new(
        folder: &'a Path,
        operation: &str,
        written: Vec<Listed>,
        spared: &[PathBuf],
    ) -> Self {
        let list = fs::read_to_string(folder.join(NAME)).unwrap_or_default();
        let mut earlier: Vec<Listed> = list.lines().filter_map(Listed::parse).collect();
        earlier.retain(|old| !written.iter().any(|new| new.name == old.name));
        let is_spared = |old: &Listed| spared.contains(&resolved(&folder.join(&old.name)));
        let adds = earlier.iter().any(is_spared);
        let stays = |old: &Listed| is_spared(old) || adds && old.operation != operation;
        let (mut current, outdated): (Vec<_>, _) = earlier.into_iter().partition(stays);
        current.extend(written);
        Self { folder, current, outdated }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        atomic::write(path, |out| {
            self.current.iter().try_for_each(|Listed { name, operation, checksum }| {
                writeln!(out, "{}\t{operation}\t{checksum}", name.display())
            })
        })
    }

    /// A file that the user has changed is the user's own.
    pub fn remove_outdated(&self, job: &Job) {
        let (mut removed, mut left) = (Vec::new(), Vec::new());
        for Listed { name, checksum: written, .. } in &self.outdated {
            let path = self.folder.join(name);
            if !path.is_file() {
                continue;
            }
            let is_ours = checksum(&path).is_ok_and(|now| now == *written);
            let is_gone = is_ours && fs::remove_file(&path).is_ok();
            if is_gone { &mut removed } else { &mut left }.push(name.display().to_string());
            // It goes only if it is empty, which the output folder itself never is.
            let _ = fs::remove_dir(atomic::folder_of(&path));
        }
        let folder = self.folder.display();
        if !removed.is_empty() {
            let names = examples(&removed, 20);
            job.warn(format!("removed the files of an earlier run from {folder}: {names}"));
        }
        if !left.is_empty() {
            let names = examples(&left, 20);
            job.warn(format!("{folder} still holds an earlier run's {names}, changed since"));
        }
    }
}
