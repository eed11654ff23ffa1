//! The model file: a 24-byte header, then the model as CBOR with named fields.
//!
//! The header holds the magic bytes, and then, little-endian, the format version (u32), the CRC-32
//! of the body (u32) and the body's length (u64).

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use super::stored::stored;
use crate::data::{Error, Result};
use crate::{bail, ensure};

const MAGIC: &[u8; 8] = b"\x89OMIKIN\n";
const HEADER: usize = 24;
pub const FORMAT_VERSION: u32 = 2;

/// A method's model as the file holds it. Only the records' field names are part of the format.
/// Both ways in refuse a record whose parts do not fit together.
pub trait Saved: Sized {
    type Record: Serialize + DeserializeOwned;
    /// What format 1 held.
    type Format1: DeserializeOwned;

    fn to_record(&self) -> Result<Self::Record>;
    fn from_record(record: Self::Record) -> Result<Self>;
    fn from_format1(old: Self::Format1) -> Result<Self>;
}

pub fn encode(model: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; HEADER];
    ciborium::into_writer(model, &mut bytes).map_err(|cause| Error::Internal(cause.to_string()))?;
    let (header, body) = bytes.split_at_mut(HEADER);
    header[..8].copy_from_slice(MAGIC);
    header[8..12].copy_from_slice(&FORMAT_VERSION.to_le_bytes());
    header[12..16].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    header[16..].copy_from_slice(&(body.len() as u64).to_le_bytes());
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::from_reader(checked_body(bytes)?.1)
        .map_err(|cause| Error::Format(format!("the model is corrupt: {cause}")))
}

/// The format that an intact file is in.
pub fn format(bytes: &[u8]) -> Result<u32> {
    Ok(checked_body(bytes)?.0)
}

fn checked_body(bytes: &[u8]) -> Result<(u32, &[u8])> {
    ensure!(bytes.starts_with(MAGIC), Format, "this is not an omikin model");
    let Some((header, body)) = bytes.split_at_checked(HEADER) else {
        bail!(Format, "the model is cut off within its header");
    };
    let field = |bytes: &[u8]| bytes.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let (version, checksum, length) =
        (field(&header[8..12]), field(&header[12..16]), field(&header[16..]));
    ensure!(
        (1..=FORMAT_VERSION.into()).contains(&version),
        Format,
        "the model has format {version}, and this omikin reads up to {FORMAT_VERSION}: upgrade it"
    );
    let present = body.len() as u64;
    ensure!(
        present >= length,
        Format,
        "the model is cut off: {present} of {length} bytes are there"
    );
    ensure!(
        u64::from(crc32fast::hash(body)) == checksum,
        Format,
        "the model is corrupt: bad checksum"
    );
    Ok((version as u32, body))
}
