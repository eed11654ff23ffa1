//! Genomes as FASTA, gzipped or not. A file is streamed, and only the wanted ranges are held.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::path::Path;

use indexmap::IndexMap;
use noodles_fasta::record::Definition;

use super::atomic;
use super::text::{Text, failure};
use crate::compute::Job;
use crate::data::{Result, Table};
use crate::prep::genome::{Range, chromosome_key};

const PIECE: u64 = 1 << 20;

pub struct Chromosome {
    /// As the file spells it.
    pub name: String,
    pub length: i64,
}

pub struct Extract {
    /// For each range, the part of it that the file has.
    pub sequences: Vec<Vec<u8>>,
    /// By `chromosome_key`, in the file's order.
    pub chromosomes: IndexMap<String, Chromosome>,
}

pub fn extract(job: &Job, path: &Path, ranges: &[Range]) -> Result<Extract> {
    let wanted: i64 = ranges.iter().map(|range| (range.end - range.start).max(0)).sum();
    job.require_memory(wanted as f64, "the sequences to scan")?;
    let mut by_chromosome: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, range) in ranges.iter().enumerate() {
        by_chromosome.entry(&range.chromosome).or_default().push(at);
    }
    let Text { budget, mut source } = Text::open(job, path)?;
    let failed = |cause: io::Error| failure(&budget, &cause);
    // The reader of sequences skips blank lines, and stops at the first header.
    let mut reader = noodles_fasta::io::Reader::new(&mut source);
    if reader.sequence_reader().read(&mut [0]).map_err(failed)? > 0 {
        return Err(budget.malformed("it is not FASTA, whose first line is like \">chr1\""));
    }
    let (mut sequences, mut chromosomes) = (vec![Vec::new(); ranges.len()], IndexMap::new());
    let (mut definition, mut piece) = (Definition::default(), Vec::new());
    job.progress("reading the genome", 0, by_chromosome.len())?;
    let mut done = 0;
    while reader.read_definition(&mut definition).map_err(failed)? > 0 {
        let name = definition.name().to_string();
        budget.hold(name.len() + 100, 2)?;
        let key = chromosome_key(&name);
        let own = by_chromosome.get(key.as_str()).map_or(&[][..], Vec::as_slice);
        let mut length = 0;
        while reader.sequence_reader().take(PIECE).read_to_end(&mut piece).map_err(failed)? > 0 {
            budget.unpack(piece.len(), 1)?;
            // A pass with no early exit vectorises, and hardly any file needs the second.
            if piece.iter().fold(false, |any, &letter| any | (letter <= b' ')) {
                piece.retain(|&letter| letter > b' ');
            }
            for &at in own {
                let inside = |place: i64| (place - length).clamp(0, piece.len() as i64) as usize;
                let part = piece.get(inside(ranges[at].start)..inside(ranges[at].end));
                sequences[at].extend_from_slice(part.unwrap_or_default());
            }
            length += piece.len() as i64;
            piece.clear();
        }
        if let (Some(earlier), [_, ..]) =
            (chromosomes.insert(key, Chromosome { name, length }), own)
        {
            return Err(budget.malformed(format!("it has chromosome {:?} twice", earlier.name)));
        }
        done += usize::from(!own.is_empty());
        job.progress("reading the genome", done, by_chromosome.len())?;
    }
    if chromosomes.is_empty() {
        return Err(budget.malformed("it holds no sequence"));
    }
    Ok(Extract { sequences, chromosomes })
}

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
