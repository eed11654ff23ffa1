//! What one file may cost. Costs are charged before they are incurred, so a small file that claims
//! a huge shape, or that unpacks without end, is refused at once.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::compute::Job;
use crate::data::{Error, Result};
use crate::ensure;

/// Groups within groups.
pub const MAX_NESTING: usize = 32;
/// Bytes in a line of text.
pub const MAX_LINE: usize = 16 << 20;
/// What any file may cost, however small.
const ALLOWANCE: u64 = 256 << 20;
/// Deflate packs at most 1,032 bytes into one, which a dense layer of few counts comes near.
const MAX_UNPACKING: u64 = 1100;
/// Real files grow less than 50-fold in memory.
const MAX_GROWTH: u64 = 200;
/// The memory that a `String` takes beside its bytes.
pub const TEXT_OVERHEAD: usize = 40;

pub struct Budget<'a> {
    pub job: &'a Job,
    pub path: PathBuf,
    pub file_size: u64,
    unpacked: AtomicU64,
    held: AtomicU64,
}

impl<'a> Budget<'a> {
    pub fn open(job: &'a Job, path: &Path) -> Result<(File, Self)> {
        let file = File::open(path).map_err(|cause| Error::io("read", path, cause.kind()))?;
        Self::of_file(job, path, &file).map(|budget| (file, budget))
    }

    pub fn of_file(job: &'a Job, path: &Path, file: &File) -> Result<Self> {
        let file_size = file.metadata().map_err(|cause| Error::io("read", path, cause))?.len();
        let (unpacked, held) = (AtomicU64::new(0), AtomicU64::new(0));
        Ok(Self { job, path: path.to_owned(), file_size, unpacked, held })
    }

    /// The bytes that the file may still have held.
    pub fn room(&self) -> u64 {
        self.limit(MAX_GROWTH).saturating_sub(self.held.load(Ordering::Relaxed))
    }

    fn limit(&self, ratio: u64) -> u64 {
        self.file_size.saturating_mul(ratio).saturating_add(ALLOWANCE)
    }

    /// Charges for values that are looked at and dropped.
    pub fn unpack(&self, count: usize, size: usize) -> Result<()> {
        self.charge(&self.unpacked, count.saturating_mul(size), MAX_UNPACKING).map(drop)
    }

    /// Charges for values that stay in memory.
    pub fn hold(&self, count: usize, size: usize) -> Result<()> {
        let bytes = count.saturating_mul(size);
        let held = self.charge(&self.held, bytes, MAX_GROWTH)?;
        // Measuring what is in use takes a system call, so it is done first and once a megabyte.
        let before = held.saturating_sub(bytes as u64);
        if before > 0 && held >> 20 == before >> 20 {
            return Ok(());
        }
        self.job.require_memory(bytes as f64, &format!("reading {}", self.path.display()))
    }

    fn charge(&self, account: &AtomicU64, bytes: usize, ratio: u64) -> Result<u64> {
        self.job.check()?;
        let bytes = (bytes as u64).min(1 << 56);
        let total = account.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes);
        ensure!(
            total <= self.limit(ratio),
            Limit,
            "{} has {} bytes but claims {total} or more, past the limit of {ratio} times its size: \
             it is corrupt or a compression bomb",
            self.path.display(),
            self.file_size
        );
        Ok(total)
    }

    /// The error for a file that is not as its format says.
    pub fn malformed(&self, fault: impl Display) -> Error {
        Error::Format(format!("cannot read {}: {fault}", self.path.display()))
    }
}
