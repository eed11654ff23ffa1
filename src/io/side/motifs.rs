//! Motifs in JASPAR's and MEME's text formats, and the genome in which they are sought.

use std::path::Path;

use crate::compute::Job;
use crate::data::{Error, Result, Table};
use crate::io::text::Text;

/// How many sites a matrix of probabilities stands for, if the file does not say.
const USUAL_SITES: f64 = 20.0;
const BASES: [&str; 4] = ["A", "C", "G", "T"];

/// A fault, in words that follow the file's name.
type Parsed<T> = std::result::Result<T, String>;

#[derive(Default)]
struct Record {
    id: String,
    name: String,
    /// The numbers of each line, and the base that the line is labelled with.
    rows: Vec<(Option<usize>, Vec<f64>)>,
    /// What a MEME file declares.
    width: Option<f64>,
    sites: Option<f64>,
}

/// The genome is only noted here. It is streamed once the regions to scan are known.
pub fn note_genome(path: &Path) -> Result<Table> {
    let failed = |cause: std::io::Error| Error::io("read", path, cause.kind());
    let bytes = path.metadata().map_err(failed)?.len();
    let whole = std::path::absolute(path).map_err(failed)?;
    let whole = whole.to_str().ok_or_else(|| Error::io("read", path, "its name is not UTF-8"))?;
    Ok(Table::new().with("path", vec![whole]).with("bytes", vec![bytes as i64]))
}

/// A row for each position: `motif`, `name`, `position` and the counts `A`, `C`, `G` and `T`.
pub fn read(job: &Job, path: &Path) -> Result<Table> {
    let (text, budget) = Text::open(job, path)?.whole()?;
    let lines: Vec<Vec<&str>> =
        text.split(['\n', '\r']).map(words).filter(|words| !words.is_empty()).collect();
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_meme = lines.iter().any(|words| starts_probabilities(words));
    let records = if is_meme { Ok(meme(&lines)) } else { jaspar(&lines, &stem) };
    records.and_then(|records| table(&records, is_meme)).map_err(|fault| budget.malformed(fault))
}

/// Brackets, and what a spreadsheet puts around cells, only part the words.
fn words(line: &str) -> Vec<&str> {
    let parts = |letter: char| letter.is_whitespace() || "[]|,;=\"".contains(letter);
    line.split(parts).filter(|word| !word.is_empty()).collect()
}

fn numbers(words: &[&str]) -> Option<Vec<f64>> {
    words.iter().map(|word| word.parse().ok()).collect()
}

fn starts_probabilities(words: &[&str]) -> bool {
    words[0].eq_ignore_ascii_case("letter-probability")
}

impl Record {
    /// From a header's words: an identifier, and then a name if that is another.
    fn headed(words: &[&str]) -> Self {
        let mut words =
            words.iter().map(|word| word.trim_start_matches('>')).filter(|w| !w.is_empty());
        let id = words.next().unwrap_or_default();
        Self { id: id.into(), name: words.next().unwrap_or(id).into(), ..Self::default() }
    }

    /// JASPAR has a line for each base, and MEME and HOCOMOCO one for each position.
    fn counts(&self, is_meme: bool) -> Parsed<Vec<[f64; 4]>> {
        let mut rows = self.rows.clone();
        let by_base = !is_meme && (rows.len() == 4 || rows.iter().any(|row| row.0.is_some()));
        let mut counts: Vec<[f64; 4]> = if by_base {
            rows.sort_by_key(|row| row.0);
            let in_place = |(at, row): (usize, &(Option<usize>, _))| row.0.is_none_or(|b| b == at);
            if rows.len() != 4 || !rows.iter().enumerate().all(in_place) {
                return Err("must have one row for each of A, C, G and T".into());
            }
            if rows.iter().any(|row| row.1.len() != rows[0].1.len()) {
                return Err("has rows of unequal length".into());
            }
            (0..rows[0].1.len()).map(|at| std::array::from_fn(|base| rows[base].1[at])).collect()
        } else {
            let position = |row: &(_, Vec<f64>)| row.1[..].try_into().ok();
            let positions: Option<_> = rows.iter().map(position).collect();
            positions.ok_or("must have four numbers at each position, for A, C, G and T")?
        };
        if counts.is_empty() || self.width.is_some_and(|width| width != counts.len() as f64) {
            return Err(format!("is cut off or malformed after {} positions", counts.len()));
        }
        let total = |position: &[f64; 4]| position.iter().sum::<f64>();
        if !counts.iter().all(|at| total(at) > 0.0 && at.iter().all(|&count| count >= 0.0)) {
            return Err("must hold counts or probabilities at each position; log-odds weights \
                        cannot be used"
                .into());
        }
        if counts.iter().all(|position| (total(position) - 1.0).abs() < 0.05) {
            let sites = self.sites.filter(|&sites| sites > 1.0).unwrap_or(USUAL_SITES);
            counts.iter_mut().flatten().for_each(|share| *share *= sites);
        }
        Ok(counts)
    }
}

/// A file with no header holds one motif, named as the file is.
fn jaspar(lines: &[Vec<&str>], stem: &str) -> Parsed<Vec<Record>> {
    let first = lines.iter().position(|words| words[0].starts_with('>'));
    let mut records = Vec::from_iter(first.is_none().then(|| Record::headed(&[stem])));
    for words in lines[first.unwrap_or(0)..].iter().filter(|words| !words[0].starts_with('#')) {
        if words[0].starts_with('>') {
            records.push(Record::headed(words));
            continue;
        }
        let label = words[0].trim_end_matches(':');
        let base = BASES.iter().position(|base| base.eq_ignore_ascii_case(label));
        let record = records.last_mut().expect("a header or the file's name came first");
        let Some(values) = numbers(&words[usize::from(base.is_some())..]) else {
            let line: String = words.join(" ").chars().take(60).collect();
            return Err(match first {
                Some(_) => {
                    format!("motif {:?} has a line that is not numbers: {line:?}", record.id)
                }
                None => format!("it is in neither JASPAR's nor MEME's format: it has {line:?}"),
            });
        };
        record.rows.push((base, values));
    }
    Ok(records)
}

/// Reads the probabilities, and passes over log-odds, links and all else.
fn meme(lines: &[Vec<&str>]) -> Vec<Record> {
    let starts = (0..lines.len()).filter(|&at| lines[at][0] == "MOTIF" || lines[at][0] == "motif");
    let bounds: Vec<usize> = starts.chain([lines.len()]).collect();
    let record = |bounds: &[usize]| {
        let mut record = Record::headed(&lines[bounds[0]][1..]);
        let mut rest = lines[bounds[0]..bounds[1]].iter().skip_while(|w| !starts_probabilities(w));
        if let Some(header) = rest.next() {
            let value = |key: &str| {
                let mut after = header.iter().skip_while(|word| !word.eq_ignore_ascii_case(key));
                after.nth(1)?.parse().ok()
            };
            (record.width, record.sites) = (value("w"), value("nsites"));
        }
        record.rows = rest.map_while(|words| Some((None, numbers(words)?))).collect();
        record
    };
    bounds.windows(2).map(record).collect()
}

fn table(records: &[Record], is_meme: bool) -> Parsed<Table> {
    let (mut ids, mut names, mut positions, mut counts) = (vec![], vec![], vec![], vec![]);
    for record in records {
        let own =
            record.counts(is_meme).map_err(|fault| format!("motif {:?} {fault}", record.id))?;
        positions.extend(1..=own.len());
        counts.extend(own);
        ids.resize(counts.len(), record.id.as_str());
        names.resize(counts.len(), record.name.as_str());
    }
    if counts.is_empty() {
        return Err("it holds no motif".into());
    }
    let table = Table::new().with("motif", ids).with("name", names).with("position", positions);
    let base = |at: usize| counts.iter().map(|position| position[at]).collect::<Vec<_>>();
    Ok((0..4).fold(table, |table, at| table.with(BASES[at], base(at))))
}
