//! Matching cells across files, whose tools each spell a barcode in their own way:
//! `sample:AAAC…x` (velocyto), `AAAC…-1` (10x), `sample_AAAC…-1` (Seurat).

use std::collections::{HashMap, HashSet};

use crate::compute::Job;
use crate::data::Result;
use crate::data::names::examples;
use crate::{bail, ensure};

/// The fewest bases that make a barcode.
const SHORTEST_BARCODE: usize = 8;
/// Two unrelated 10x runs share about 1% of their barcodes by chance.
const LEAST_SHARE: f64 = 0.1;

/// The cells of one file, and what to call it in a message.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    label: &'a str,
    names: &'a [String],
}

impl<'a> Side<'a> {
    pub fn new(label: &'a str, names: &'a [String]) -> Self {
        Self { label, names }
    }
}

/// A cell's name in parts. A name with no run of bases is all `bases`.
struct Parts<'a> {
    sample: &'a str,
    bases: &'a str,
    /// The number after the bases: 10x's GEM well.
    well: &'a str,
}

fn parts(name: &str) -> Parts<'_> {
    let name = name.trim();
    let is_base = |letter: char| "ACGTN".contains(letter);
    let runs = || name.split(|letter| !is_base(letter)).filter(|run| run.len() >= SHORTEST_BARCODE);
    let (Some(first), Some(last)) = (runs().next(), runs().next_back()) else {
        return Parts { sample: "", bases: name, well: "" };
    };
    let start = name.find(first).unwrap_or(0);
    let end = name.rfind(last).unwrap_or(0) + last.len();
    fn bare(text: &str) -> &str {
        text.trim_matches([':', '_', '-', '#', '.'])
    }
    let (before, after) =
        (bare(&name[..start]), bare(name[end..].strip_prefix('x').unwrap_or(&name[end..])));
    let (well, rest) =
        after.split_at(after.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(after.len()));
    let sample = if before.is_empty() { bare(rest) } else { before };
    Parts { sample, bases: &name[start..end], well }
}

/// A cell's name without its sample and well.
pub fn bases(name: &str) -> &str {
    parts(name).bases
}

/// A cell's name among several samples, as Seurat spells it, unless it begins with its sample.
pub fn with_sample(sample: &str, cell: &str) -> String {
    match cell.strip_prefix(sample).is_some_and(|rest| rest.starts_with([':', '_'])) {
        true => cell.into(),
        false => format!("{sample}_{cell}"),
    }
}

/// Names without the parts that only one side spells. A part that varies on both sides is never
/// ignored, or cells of different samples would be paired.
fn keys(sides: [&[String]; 2]) -> [Vec<String>; 2] {
    let parsed = sides.map(|names| names.iter().map(|name| parts(name)).collect::<Vec<_>>());
    let distinct = |part: for<'a> fn(&Parts<'a>) -> &'a str| {
        parsed.each_ref().map(|all| all.iter().map(part).collect::<HashSet<&str>>())
    };
    // A part counts if either side has several values of it, and the other side shares any.
    let counts = |[left, right]: &[HashSet<&str>; 2]| {
        left.len().max(right.len()) > 1
            && (left.len().min(right.len()) > 1 || !left.is_disjoint(right))
    };
    let (samples, wells) = (counts(&distinct(|it| it.sample)), counts(&distinct(|it| it.well)));
    let key = |cell: &Parts| {
        let (sample, well) =
            (if samples { cell.sample } else { "" }, if wells { cell.well } else { "" });
        format!("{sample}\n{}\n{well}", cell.bases)
    };
    parsed.each_ref().map(|all| all.iter().map(key).collect())
}

/// Each of `left`'s rows in `right`, by the given keys. A key that two cells share is an error.
fn pair_by(sides: [Side; 2], keys: [&[String]; 2]) -> Result<Vec<Option<usize>>> {
    let [left, right] = keys.map(|keys| {
        let mut rows: HashMap<&str, (usize, usize)> = HashMap::new();
        keys.iter()
            .enumerate()
            .for_each(|(row, key)| rows.entry(key).or_insert((row, row)).1 = row);
        rows
    });
    let row = |key: &String| {
        let Some(&found) = right.get(key.as_str()) else { return Ok(None) };
        for (side, other, (first, last)) in
            [(sides[0], sides[1], left[key.as_str()]), (sides[1], sides[0], found)]
        {
            ensure!(
                first == last,
                Data,
                "barcodes collide: {:?} and {:?} in {} both match one cell of {}; name cells by \
                 sample and barcode in both, or read each sample on its own",
                side.names[first],
                side.names[last],
                side.label,
                other.label
            );
        }
        Ok(Some(found.0))
    };
    keys[0].iter().map(row).collect()
}

/// For each cell of `left`, its row in `right`. Reports how many matched.
pub fn pair(job: &Job, left: Side, right: Side) -> Result<Vec<Option<usize>>> {
    if left.names == right.names {
        return Ok((0..left.names.len()).map(Some).collect());
    }
    let fewer = left.names.len().min(right.names.len());
    let matched = |rows: &[Option<usize>]| rows.iter().flatten().count();
    let mut rows = pair_by([left, right], [left.names, right.names])?;
    if (matched(&rows) as f64) < LEAST_SHARE * fewer as f64 {
        let [left_keys, right_keys] = keys([left.names, right.names]);
        rows = pair_by([left, right], [&left_keys, &right_keys])?;
    }
    let count = matched(&rows);
    if count == 0 || (count as f64) < LEAST_SHARE * fewer as f64 {
        bail!(
            Data,
            "{} and {} are from different cells: only {count} of {fewer} barcodes match. The \
             first has {}; the second has {}. A 10x multiome gives each cell an RNA and an ATAC \
             barcode: name both by the RNA one (gex_barcode in per_barcode_metrics.csv). Files of \
             different samples are joined as named samples (`sample`)",
            left.label,
            right.label,
            examples(left.names, 3),
            examples(right.names, 3)
        );
    }
    report(job, left, right, &rows);
    Ok(rows)
}

fn report(job: &Job, left: Side, right: Side, rows: &[Option<usize>]) {
    let found: HashSet<usize> = rows.iter().flatten().copied().collect();
    let mut message =
        format!("{} cells match between {} and {}", found.len(), left.label, right.label);
    let alone = [
        (left, (0..rows.len()).filter(|&row| rows[row].is_none()).collect::<Vec<_>>()),
        (right, (0..right.names.len()).filter(|row| !found.contains(row)).collect()),
    ];
    for (side, rows) in alone.iter().filter(|(_, rows)| !rows.is_empty()) {
        let names = examples(rows.iter().map(|&row| &side.names[row]), 3);
        message += &format!("; {} are only in {} ({names})", rows.len(), side.label);
    }
    if alone.iter().all(|(_, rows)| rows.is_empty()) {
        job.info(message)
    } else {
        job.warn(message)
    }
}
