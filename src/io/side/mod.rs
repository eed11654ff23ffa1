//! Side files: what a user knows about genes, peaks and cells, beside the counts.

mod annotation;
mod arc;
mod cell_table;
mod fragments;
mod lists;
mod motifs;
mod sheet;
mod typed;

use std::path::Path;

pub use lists::read_names;

use crate::bail;
use crate::compute::Job;
use crate::data::{Dataset, Result};

/// The kinds of side file, each with its help. Each is also a flag of the command.
pub const SIDE_FILES: &[(&str, &str)] = &[
    ("annotation", "Gene positions: BED, GTF or GFF3, gzipped or not."),
    ("peak_annotation", "Cell Ranger ARC's atac_peak_annotation.tsv."),
    ("feature_linkage", "Cell Ranger ARC's feature_linkage.bedpe."),
    (
        "cell_table",
        "A table with a row per cell, matched by barcode; its columns join the cells' own.",
    ),
    ("reference", "Known edges of the network: a table with the columns regulator and target."),
    (
        "prior",
        "Likely edges of the network: a table with the columns regulator, target and perhaps weight.",
    ),
    ("transitions", "Known changes of cell type: a table with the columns source and target."),
    ("motifs", "Motifs in JASPAR's or MEME's format, whose sites make a prior for the network."),
    ("genome", "The genome in which to seek those motifs: FASTA, gzipped or not."),
    ("fragments", "A 10x fragments.tsv.gz, for each cell's nucleosome signal and TSS enrichment."),
];

/// Reads a side file into the dataset. `kind` is one of `SIDE_FILES`.
pub fn attach(job: &Job, dataset: &mut Dataset, kind: &str, path: &Path) -> Result<()> {
    let table = match kind {
        "annotation" => annotation::read(job, path)?,
        "peak_annotation" => arc::read_peak_annotation(job, path)?,
        "feature_linkage" => arc::read_feature_linkage(job, path)?,
        "cell_table" => return cell_table::attach(job, dataset, path),
        "fragments" => return fragments::attach(job, dataset, path),
        "motifs" => motifs::read(job, path)?,
        "genome" => motifs::note_genome(path)?,
        "reference" | "prior" => lists::read_pairs(job, path, "regulator")?,
        "transitions" => lists::read_pairs(job, path, "source")?,
        _ => {
            let kinds = SIDE_FILES.iter().map(|(kind, _)| *kind).collect::<Vec<_>>().join(", ");
            bail!(Argument, "there is no kind of side file {kind:?}; choose from {kinds}")
        }
    };
    dataset.tables.insert(kind.into(), table);
    Ok(())
}
