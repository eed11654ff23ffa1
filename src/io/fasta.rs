//! Genomes as FASTA, gzipped or not.

use std::io::{self, Write};
use std::path::Path;

use noodles_fasta::record::Definition;

use super::atomic;
use crate::data::{Result, Table};

/// Writes stretches (`chrom`, `start`, `sequence`; in order, and apart) with N between them. A
/// path that ends in `.gz` is gzipped.
pub fn write(stretches: &Table, path: &Path) -> Result<()> {
    let (chromosomes, starts) = (stretches.texts("chrom")?, stretches.numbers("start")?);
    let sequences = stretches.texts("sequence")?;
    let rows: Vec<usize> = (0..stretches.nrows()).collect();
    let records = |out: &mut dyn Write| {
        let mut writer = noodles_fasta::io::Writer::new(out);
        for own in rows.chunk_by(|&a, &b| chromosomes[a] == chromosomes[b]) {
            let mut bases = Vec::new();
            for &row in own {
                bases.resize(starts[row] as usize, b'N');
                bases.extend(sequences[row].bytes());
            }
            let definition = Definition::new(chromosomes[own[0]].as_str(), None);
            writer.write_record(&noodles_fasta::Record::new(definition, bases.into()))?;
        }
        Ok(())
    };
    atomic::write(path, |out| {
        if path.extension().is_none_or(|ending| ending != "gz") {
            return records(out);
        }
        let encoder = flate2::write::GzEncoder::new(out, flate2::Compression::fast());
        let mut buffered = io::BufWriter::new(encoder);
        records(&mut buffered)?;
        buffered.into_inner()?.finish().map(drop)
    })
}
