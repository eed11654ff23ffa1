//! Outputs appear whole or not at all, and an earlier output survives a failed write.

#[cfg(not(windows))]
use std::fs::rename;
use std::fs::{File, Permissions};
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::data::{Error, Result};

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The permissions of the file that an output will replace, if there is one. An output never takes
/// the place of a device or a folder.
pub fn permissions_to_keep(path: &Path) -> Result<Option<Permissions>> {
    match path.metadata() {
        Ok(earlier) if earlier.is_file() => {
            #[cfg(windows)]
            require_replaceable(path)?;
            Ok(Some(earlier.permissions()))
        }
        Ok(_) => Err(Error::io("write", path, "it is not a regular file")),
        Err(_) => Ok(None),
    }
}

/// Windows replaces neither a read-only file nor one that a spreadsheet has open. That is better
/// known before the work than after it.
#[cfg(windows)]
fn require_replaceable(path: &Path) -> Result<()> {
    use std::os::windows::fs::OpenOptionsExt;
    const WRITE_AND_DELETE: u32 = 0x2 | 0x1_0000;
    let opened = File::options().access_mode(WRITE_AND_DELETE).open(path);
    opened.map(drop).map_err(|_| Error::io("write", path, "it is read-only or open in a program"))
}

/// A new file that is never more open to others than the one that it will replace.
fn create(path: &Path, _earlier: Option<&Permissions>) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    if let Some(earlier) = _earlier {
        use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
        options.mode(earlier.mode());
    }
    options.read(true).write(true).create_new(true).open(path)
}

/// Returns once the file's contents are on its disk.
pub fn sync(file: &File) -> std::io::Result<()> {
    let synced = file.sync_all();
    // There it also asks the drive to empty its cache, which network shares and FUSE refuse.
    #[cfg(target_vendor = "apple")]
    if let Err(cause) = &synced
        && matches!(cause.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL))
    {
        return Ok(rustix::fs::fsync(file)?);
    }
    synced
}

/// Lets `fill` write a temporary file beside `path`, which then takes its place.
pub fn replace(path: &Path, fill: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let failed = |cause: std::io::Error| Error::io("write", path, cause.kind());
    // Write through a link.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let earlier = permissions_to_keep(path)?;
    let temporary = tempfile::Builder::new()
        .prefix(".omikin-")
        .make_in(folder_of(&target), |aside| create(aside, earlier.as_ref()))
        .map_err(failed)?;
    fill(temporary.as_file())?;
    sync(temporary.as_file()).map_err(failed)?;
    let mut aside = temporary.into_temp_path();
    rename(&aside, &target).map(|()| aside.disable_cleanup(true)).map_err(failed)
}

/// On Windows only NTFS replaces a file that a dataset still has open. On exFAT or a network share
/// that file has to be moved away first.
#[cfg(windows)]
fn rename(new: &Path, target: &Path) -> std::io::Result<()> {
    std::fs::rename(new, target).or_else(|cause| {
        let earlier = new.with_extension("earlier");
        std::fs::rename(target, &earlier).map_err(|_| cause)?;
        let placed = std::fs::rename(new, target);
        match placed {
            Ok(()) => std::fs::remove_file(&earlier),
            Err(_) => std::fs::rename(&earlier, target).and(placed),
        }
    })
}

/// As `replace`, for a stream of bytes.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    replace(path, |file| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush()).map_err(|cause| Error::io("write", path, cause))
    })
}
