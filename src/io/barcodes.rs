//! Matching cells across files, whose tools each spell a barcode in their own way:
//! `sample:AAAC…x` (velocyto), `AAAC…-1` (10x), `sample_AAAC…-1` (Seurat).

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::compute::Job;
use crate::data::Result;
use crate::data::names::examples;
use crate::{bail, ensure};

/// The fewest bases that make a barcode.
const SHORTEST_BARCODE: usize = 8;
/// Two unrelated 10x runs share about 1% of their barcodes by chance.
const LEAST_SHARE: f64 = 0.1;
/// Samples of different names are one only if they share this many barcodes.
const LEAST_SHARED: usize = 10;
const MOST_PAIRS: usize = crate::data::MAX_CELLS;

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

/// The cells of one file, in groups of one sample and well.
struct Groups<'a> {
    cells: Vec<Parts<'a>>,
    tags: IndexSet<[&'a str; 2]>,
    /// Each cell's group, and each group's size.
    homes: Vec<usize>,
    sizes: Vec<usize>,
}

impl<'a> Groups<'a> {
    fn of(names: &'a [String]) -> Self {
        let (cells, mut tags) = (Vec::from_iter(names.iter().map(|it| parts(it))), IndexSet::new());
        let homes = Vec::from_iter(cells.iter().map(|it| tags.insert_full([it.sample, it.well]).0));
        let mut sizes = vec![0; tags.len()];
        homes.iter().for_each(|&group| sizes[group] += 1);
        Self { cells, tags, homes, sizes }
    }
}

/// Every pair of rows with equal keys.
fn equal_pairs<'a>(
    job: &Job,
    left: impl Iterator<Item = &'a str>,
    right: impl Iterator<Item = &'a str>,
) -> Result<Vec<[usize; 2]>> {
    let mut rows: HashMap<&str, Vec<usize>> = HashMap::new();
    right.enumerate().for_each(|(row, key)| rows.entry(key).or_default().push(row));
    let found = Vec::from_iter(left.map(|key| rows.get(key).map_or(&[][..], Vec::as_slice)));
    let count: usize = found.iter().map(|rows| rows.len()).sum();
    ensure!(
        count <= MOST_PAIRS,
        Limit,
        "barcodes repeat so often that {count} pairs match, past the limit of {MOST_PAIRS}"
    );
    job.require_memory(64.0 * count as f64, "matching barcodes")?;
    Ok(found
        .iter()
        .enumerate()
        .flat_map(|(own, rows)| rows.iter().map(move |&row| [own, row]))
        .collect())
}

/// The pairs of rows with the same bases, in groups that are one sample. Tools name samples
/// differently (`-1_2` and `treated:`), so it is the barcodes that show which are: a group shares
/// most of them with its own sample, and a few by chance with others. Names settle a tie.
fn same_cells(job: &Job, sides: [Side; 2]) -> Result<Vec<[usize; 2]>> {
    let groups = sides.map(|side| Groups::of(side.names));
    let [left, right] = groups.each_ref().map(|it| it.cells.iter().map(|cell| cell.bases));
    let mut pairs = equal_pairs(job, left, right)?;
    let link = |pair: &[usize; 2]| [0, 1].map(|side| groups[side].homes[pair[side]]);
    let mut shared: HashMap<[usize; 2], usize> = HashMap::new();
    pairs.iter().for_each(|pair| *shared.entry(link(pair)).or_default() += 1);

    // A part of the names speaks if either side has several values of it, and the other shares any.
    let speaks = [0, 1].map(|part| {
        let [left, right] = groups
            .each_ref()
            .map(|it| HashSet::<_>::from_iter(it.tags.iter().map(|tag| tag[part])));
        left.len().max(right.len()) > 1
            && (left.len().min(right.len()) > 1 || !left.is_disjoint(&right))
    });
    let agrees = |link: &[usize; 2]| {
        (0..2).all(|part| {
            !speaks[part] || groups[0].tags[link[0]][part] == groups[1].tags[link[1]][part]
        })
    };
    let share = |link: &[usize; 2]| {
        shared[link] as f64 / (groups[0].sizes[link[0]].min(groups[1].sizes[link[1]]) + 1) as f64
    };
    let mut best = groups.each_ref().map(|it| vec![0.0_f64; it.sizes.len()]);
    for (link, side) in shared.keys().flat_map(|link| [(link, 0), (link, 1)]) {
        best[side][link[side]] = best[side][link[side]].max(share(link));
    }
    let leads = |link: &[usize; 2]| (0..2).all(|side| 2.0 * share(link) >= best[side][link[side]]);
    let named = shared.keys().filter(|link| leads(link) && agrees(link));
    let named: HashSet<_> = named.flat_map(|link| [(0, link[0]), (1, link[1])]).collect();
    let is_one_sample = |link: &[usize; 2]| {
        let is_free = (0..2).all(|side| !named.contains(&(side, link[side])));
        let is_beyond_chance = share(link) >= LEAST_SHARE && shared[link] >= LEAST_SHARED;
        leads(link) && (agrees(link) || (is_free && is_beyond_chance))
    };
    pairs.retain(|pair| is_one_sample(&link(pair)));
    Ok(pairs)
}

/// Each of the first side's rows in the second. A cell that two others match is an error.
fn one_to_one(sides: [Side; 2], pairs: &[[usize; 2]]) -> Result<Vec<Option<usize>>> {
    let mut partners = sides.map(|side| vec![None; side.names.len()]);
    for (pair, own) in pairs.iter().flat_map(|pair| [(pair, 1), (pair, 0)]) {
        let (side, row) = (sides[1 - own], pair[1 - own]);
        if let Some(earlier) = partners[own][pair[own]].replace(row) {
            bail!(
                Data,
                "barcodes collide: {:?} and {:?} in {} both match one cell of {}; name cells by \
                 sample and barcode in both, or read each sample on its own",
                side.names[earlier],
                side.names[row],
                side.label,
                sides[own].label
            );
        }
    }
    Ok(std::mem::take(&mut partners[0]))
}

/// For each cell of `left`, its row in `right`. Reports how many matched.
pub fn pair(job: &Job, left: Side, right: Side) -> Result<Vec<Option<usize>>> {
    if left.names == right.names {
        return Ok((0..left.names.len()).map(Some).collect());
    }
    let fewer = left.names.len().min(right.names.len());
    let [own, other] = [left, right].map(|side| side.names.iter().map(String::as_str));
    let mut pairs = equal_pairs(job, own, other)?;
    // Names that are equal may yet be few, and of different samples: every run's end in `-1`.
    if 2 * pairs.len() <= fewer {
        pairs = std::cmp::max_by_key(same_cells(job, [left, right])?, pairs, Vec::len);
    }
    let (rows, count) = (one_to_one([left, right], &pairs)?, pairs.len());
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
