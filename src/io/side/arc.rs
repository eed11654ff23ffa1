//! Cell Ranger ARC's peak annotation and feature linkage.

use std::path::Path;

use super::annotation::position;
use super::sheet::{Row, Shape, Sheet};
use crate::compute::Job;
use crate::data::{Column, Error, Result, Table};
use crate::io::limits::TEXT_OVERHEAD;
use crate::io::text::Text;
use crate::{bail, ensure};

/// A missing number is NaN.
fn number(text: &str) -> Result<f64> {
    match text {
        "" | "." | "NA" => Ok(f64::NAN),
        _ => {
            text.parse().map_err(|_| Error::Format(format!("has {text:?} where a number belongs")))
        }
    }
}

/// A table that is filled row by row, from text.
struct Filling {
    columns: Vec<(&'static str, Column)>,
}

impl Filling {
    /// Each column's type follows from its name.
    fn new(names: &[&'static str]) -> Self {
        let empty = |name: &str| match name.trim_end_matches(['1', '2']) {
            "start" | "end" => Column::Integer(Vec::new()),
            "distance" | "score" | "significance" => Column::Number(Vec::new()),
            _ => Column::Text(Vec::new()),
        };
        Self { columns: names.iter().map(|&name| (name, empty(name))).collect() }
    }

    fn push(&mut self, fields: &[&str]) -> Result<()> {
        for ((_, column), &field) in self.columns.iter_mut().zip(fields) {
            match column {
                Column::Integer(values) => values.push(position(field)?),
                Column::Number(values) => values.push(number(field)?),
                Column::Text(values) => values.push(field.into()),
                Column::Flag(_) => unreachable!("no column holds flags"),
            }
        }
        Ok(())
    }

    fn table(self, path: &Path) -> Result<Table> {
        let table = self
            .columns
            .into_iter()
            .fold(Table::new(), |table, (name, column)| table.with(name, column));
        ensure!(table.nrows() > 0, Format, "{} has no rows", path.display());
        Ok(table)
    }
}

/// Version 1 has the column `peak`, and lists a peak's genes with `;`. Version 2 has `chrom`,
/// `start` and `end`, and a row for each gene. Both become the second.
pub fn read_peak_annotation(job: &Job, path: &Path) -> Result<Table> {
    let sheet = Sheet::read(job, path, Shape::Table)?;
    let all = |row: &Row, names: &[&str]| {
        names.iter().map(|name| row.find(name)).collect::<Option<Vec<usize>>>()
    };
    let columns = |row: &Row| {
        let place = all(row, &["chrom", "start", "end"]).or_else(|| all(row, &["peak"]))?;
        Some((place, all(row, &["gene", "distance", "peak_type"])?))
    };
    let Some(((place, notes), _, body)) = sheet.header(columns) else {
        bail!(
            Format,
            "{} is not a peak annotation of Cell Ranger ARC, whose columns are peak (or chrom, \
             start and end), gene, distance and peak_type",
            path.display()
        );
    };
    let mut table = Filling::new(&["chrom", "start", "end", "gene", "distance", "peak_type"]);
    for row in body {
        let fields =
            |columns: &[usize]| columns.iter().map(|&column| row.field(column)).collect::<Vec<_>>();
        push_peak(&mut table, fields(&place), &fields(&notes))
            .map_err(|fault| sheet.fault(row, fault))?;
    }
    table.table(path)
}

fn push_peak(table: &mut Filling, mut place: Vec<&str>, notes: &[&str]) -> Result<()> {
    if let [peak] = place[..] {
        place = peak.rsplitn(3, [':', '-', '_']).collect();
        place.reverse();
        ensure!(place.len() == 3, Format, "has {peak:?} where a peak such as chr1_100_600 belongs");
    }
    let lists: Vec<Vec<&str>> = notes.iter().map(|list| list.split(';').collect()).collect();
    ensure!(
        lists.iter().all(|list| list.len() == lists[0].len()),
        Format,
        "does not give each gene one distance and one type"
    );
    for gene in 0..lists[0].len() {
        table.push(
            &place
                .iter()
                .copied()
                .chain(lists.iter().map(|list| list[gene].trim()))
                .collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}

/// BEDPE with no header; its two strand columns are always empty, and are dropped.
pub fn read_feature_linkage(job: &Job, path: &Path) -> Result<Table> {
    let names = [
        "chrom1",
        "start1",
        "end1",
        "chrom2",
        "start2",
        "end2",
        "name",
        "score",
        "significance",
        "distance",
        "linkage_type",
    ];
    let mut table = Filling::new(&names);
    Text::open(job, path)?.lines(|line, budget| {
        let mut fields: Vec<&str> =
            line.split('\t').map(|field| field.trim().trim_matches('"')).collect();
        if line.starts_with('#') || fields[0] == names[0] {
            return Ok(());
        }
        let count = fields.len();
        ensure!(
            count >= 13,
            Format,
            "has {count} tab-separated fields, where Cell Ranger ARC's feature linkage has 13"
        );
        budget.hold(1, line.len() + 6 * TEXT_OVERHEAD)?;
        fields.drain(8..10);
        table.push(&fields)
    })?;
    table.table(path)
}
