//! Text files, gzipped or not, line by line.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::limits::{Budget, MAX_LINE};
use crate::compute::Job;
use crate::data::{Error, Result};
use crate::ensure;

const NOT_UTF8: &str = "is not UTF-8 text: save the file as UTF-8";
const BUFFER: usize = 1 << 16;
/// Text is slower to parse than to unpack, so each of its bytes is charged as several.
const PARSING_COST: usize = 5;

/// A file's text as UTF-8, with any gzip undone.
pub struct Text<'a> {
    pub budget: Budget<'a>,
    pub(super) source: Box<dyn BufRead + Send>,
}

impl<'a> Text<'a> {
    pub fn open(job: &'a Job, path: &Path) -> Result<Self> {
        let (file, budget) = Budget::open(job, path)?;
        let mut file = BufReader::with_capacity(BUFFER, file);
        let is_gzip =
            file.fill_buf().map_err(|cause| failure(&budget, &cause))?.starts_with(&[0x1f, 0x8b]);
        let bytes: Box<dyn Read + Send> =
            if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self { budget, source: Box::new(BufReader::with_capacity(BUFFER, decoded)) })
    }

    /// The start of the text, which is still to be read.
    pub fn leading(&mut self) -> Result<String> {
        let mut start = Vec::new();
        let read = self.source.by_ref().take(BUFFER as u64).read_to_end(&mut start);
        read.map_err(|cause| failure(&self.budget, &cause))?;
        let text = String::from_utf8_lossy(&start).into_owned();
        let rest = std::mem::replace(&mut self.source, Box::new(std::io::empty()));
        self.source = Box::new(std::io::Cursor::new(start).chain(rest));
        Ok(text)
    }

    /// All of the text, which is then charged as held.
    pub fn whole(mut self) -> Result<(String, Budget<'a>)> {
        let mut bytes = Vec::new();
        loop {
            let read = self.source.by_ref().take(BUFFER as u64).read_to_end(&mut bytes);
            match read.map_err(|cause| failure(&self.budget, &cause))? {
                0 => break,
                read => self.budget.hold(read, PARSING_COST)?,
            }
        }
        if [&b"PK\x03\x04"[..], b"\xD0\xCF\x11\xE0"].iter().any(|magic| bytes.starts_with(magic)) {
            return Err(self
                .budget
                .malformed("it is a workbook or an archive: save the sheet as CSV"));
        }
        let text = String::from_utf8(bytes).map_err(|fault| {
            let before = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
            let line = before.split(|&byte| byte == b'\n').count();
            self.budget.malformed(format!("line {line} {NOT_UTF8}"))
        })?;
        Ok((text, self.budget))
    }

    /// Calls `visit` with each line that is not blank, less its ending. Where it returns a fault,
    /// that is reported with the file's name and the line's number.
    pub fn lines(mut self, mut visit: impl FnMut(&str, &Budget) -> Result<()>) -> Result<()> {
        let (mut line, mut number, mut uncharged) = (Vec::new(), 0, 0);
        loop {
            line.clear();
            let read = self.source.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut line);
            if read.map_err(|cause| failure(&self.budget, &cause))? == 0 {
                return Ok(());
            }
            let file = self.budget.path.display();
            ensure!(
                line.len() <= MAX_LINE,
                Limit,
                "{file} has a line past the limit of {MAX_LINE} bytes"
            );
            uncharged += line.len();
            if uncharged >= BUFFER {
                self.budget.unpack(std::mem::take(&mut uncharged), PARSING_COST)?;
            }
            number += 1;
            let at_line = |fault| self.budget.malformed(format!("line {number} {fault}"));
            let text = std::str::from_utf8(&line).map_err(|_| at_line(NOT_UTF8.into()))?;
            // A lone carriage return ends a line too, as some spreadsheets write it.
            for part in
                text.trim_end_matches('\n').split('\r').filter(|part| !part.trim().is_empty())
            {
                visit(part, &self.budget).map_err(|error| match error {
                    Error::Format(fault) => at_line(fault),
                    other => other,
                })?;
            }
        }
    }
}

pub(super) fn failure(budget: &Budget, cause: &std::io::Error) -> Error {
    match cause.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::InvalidData | ErrorKind::InvalidInput => {
            budget.malformed(format!("it is cut off or corrupt ({cause})"))
        }
        kind => Error::io("read", &budget.path, kind),
    }
}
