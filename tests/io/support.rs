//! The one small table that every fixture stores, and a folder to write variants of it in.

use std::io::Write;
use std::path::{Path, PathBuf};

use omikin::compute::{Context, Job, Level, Observer};
use omikin::data::{Csr, Dataset, Omic, Result};
use omikin::io;

use crate::common::{attempt, refusal, run};

pub const GENES: [&str; 6] = ["Sox2", "7SK", "Pax6", "7SK", "Ins1", "Gcg"];
pub type Formula = fn(usize, usize) -> usize;
pub const SPLICED: Formula = |cell, gene| (3 * cell + 5 * gene) % 7;
pub const UNSPLICED: Formula = |cell, gene| (2 * cell + 3 * gene) % 4;
pub const TOTAL: Formula = |cell, gene| SPLICED(cell, gene) + UNSPLICED(cell, gene);
pub const FRAGMENTS: Formula = |cell, peak| (cell + peak) % 3;

pub fn bases(cell: usize) -> String {
    format!("AAACCCAAGCTACT{}{}", &"ACGT"[cell / 4..][..1], &"ACGT"[cell % 4..][..1])
}

pub fn barcodes(cells: impl Iterator<Item = usize>) -> Vec<String> {
    cells.map(|cell| bases(cell) + "-1").collect()
}

pub fn table(
    cells: impl Iterator<Item = usize>,
    features: usize,
    value: impl Fn(usize, usize) -> usize,
) -> Csr {
    let row =
        |cell| (0..features).map(|at| (at as u32, value(cell, at) as f32)).collect::<Vec<_>>();
    Csr::from_rows(features, cells.map(row))
}

pub fn rna<'a>(dataset: &'a Dataset, layer: &str) -> &'a Csr {
    dataset.layer(Omic::Rna, layer).unwrap()
}

pub fn peaks(dataset: &Dataset) -> &Csr {
    dataset.layer(Omic::Atac, "X").unwrap()
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/io/fixtures").join(name)
}

pub fn read(path: &Path) -> Dataset {
    run(|job| io::read_sample(job, &[path.into()]))
}

pub fn try_read(path: &Path) -> Result<Dataset> {
    attempt(|job| io::read_sample(job, &[path.into()]))
}

pub fn read_refusal(path: &Path) -> String {
    refusal(|job| io::read_sample(job, &[path.into()]))
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A matrix as Matrix Market text.
pub fn market(matrix: &Csr) -> String {
    let size = format!("{} {} {}", matrix.nrows(), matrix.ncols(), matrix.nnz());
    let entries =
        matrix.triplets().map(|(row, column, x)| format!("{} {} {x}", row + 1, column + 1));
    format!("%%MatrixMarket matrix coordinate real general\n%\n{size}\n{}", lines(entries))
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, gzipped if its name says so.
    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let bytes = if name.ends_with(".gz") { gzip(bytes) } else { bytes.as_ref().to_vec() };
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// Cell Ranger's three files of the total counts, named `{prefix}matrix.mtx{ending}` and so on.
    pub fn tenx(&self, prefix: &str, ending: &str) -> PathBuf {
        let feature = |gene| format!("ENSMUSG{gene:011}\t{}\tGene Expression", GENES[gene]);
        self.file(&format!("{prefix}barcodes.tsv{ending}"), lines(barcodes(0..12)));
        self.file(&format!("{prefix}features.tsv{ending}"), lines((0..6).map(feature)));
        self.file(
            &format!("{prefix}matrix.mtx{ending}"),
            market(&table(0..12, 6, TOTAL).transpose()),
        )
    }
}

/// Twelve cells with nothing known about them.
pub fn bare_cells() -> Dataset {
    Dataset::new(barcodes(0..12)).unwrap()
}

/// `dataset` with a side file of the given content.
pub fn attached(mut dataset: Dataset, kind: &str, content: impl AsRef<[u8]>) -> Result<Dataset> {
    let scratch = Scratch::new();
    let path = scratch.file("side", content);
    attempt(|job| io::attach(job, &mut dataset, kind, &path)).map(|()| dataset)
}

/// What `work` gives, and all that it warns of.
pub fn warnings_of<T: Send>(work: impl FnOnce(&Job) -> Result<T> + Send) -> (T, String) {
    struct Warnings(String);
    impl Observer for Warnings {
        fn log(&mut self, level: Level, message: &str) {
            self.0 += if level == Level::Warning { message } else { "" };
        }
    }
    let mut warnings = Warnings(String::new());
    (Context::with_threads(1).run_observed(&mut warnings, work).unwrap(), warnings.0)
}
