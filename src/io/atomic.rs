//! Outputs appear whole or not at all, and an earlier output survives a failed write.

use std::fs::{File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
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
        Ok(earlier) if earlier.is_file() => Ok(Some(earlier.permissions())),
        Ok(_) => Err(Error::io("write", path, "it is not a regular file")),
        Err(_) => Ok(None),
    }
}

/// Lets `fill` write a temporary file beside `path`, which then takes its place.
pub fn replace(path: &Path, fill: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let failed = |cause: std::io::Error| Error::io("write", path, cause.kind());
    // Write through a link.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let temporary = tempfile::Builder::new()
        .prefix(".omikin-")
        .permissions(permissions_to_keep(path)?.unwrap_or(Permissions::from_mode(0o666)))
        .tempfile_in(folder_of(&target))
        .map_err(failed)?;
    fill(temporary.as_file())?;
    temporary.as_file().sync_all().map_err(failed)?;
    temporary.persist(&target).map(drop).map_err(|cause| failed(cause.error))
}

/// As `replace`, for a stream of bytes.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    replace(path, |file| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush()).map_err(|cause| Error::io("write", path, cause))
    })
}
