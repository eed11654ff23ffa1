//! What the counts say where names cannot: two tools' counts of one cell, or of one gene, are more
//! alike than those of two.

use super::stats::spearman;
use crate::data::Csr;

/// Cells with fewer genes, and fewer cells, cannot tell.
const LEAST_GENES: usize = 20;
const COMPARISONS: (usize, usize) = (50, 400);
/// Rightly paired cells beat wrongly paired ones nearly always, and chance does half of the time.
const LEAST_WINS: f64 = 0.65;
/// Two tools' totals of the same genes correlate at 0.8 or more, and those of others not at all.
const LEAST_GENE_CORRELATION: f64 = 0.3;

/// The cosine between the square roots of two rows.
pub fn of_rows((left, row): (&Csr, usize), (right, other_row): (&Csr, usize)) -> f32 {
    let shared: f32 = left.entries(row).map(|(at, x)| (x * right.get(other_row, at)).sqrt()).sum();
    let [own, other] = [left.row(row).1, right.row(other_row).1].map(|it| it.iter().sum::<f32>());
    shared / (own * other).sqrt().max(f32::MIN_POSITIVE)
}

/// Whether two matrices of the same shape are seen to hold different cells in each row.
pub fn are_different_cells(own: &Csr, other: &Csr) -> bool {
    let is_telling =
        |&cell: &usize| own.row(cell).0.len().min(other.row(cell).0.len()) >= LEAST_GENES;
    let cells: Vec<usize> = (0..own.nrows()).filter(is_telling).collect();
    let (first, second) = cells.split_at(cells.len() / 2);
    let pairs = first.iter().zip(second).step_by(first.len().div_ceil(COMPARISONS.1).max(1));
    let likeness = |cell, other_cell| of_rows((own, cell), (other, other_cell));
    let gains =
        pairs.map(|(&a, &b)| likeness(a, a) + likeness(b, b) - likeness(a, b) - likeness(b, a));
    let wins: Vec<bool> = gains.filter(|gain| gain.abs() > 1e-6).map(|gain| gain > 0.0).collect();
    let share = wins.iter().filter(|&&wins| wins).count() as f64 / wins.len() as f64;
    wins.len() >= COMPARISONS.0 && share < LEAST_WINS
}

/// Whether two matrices of the same shape are seen to hold different genes in each column.
pub fn are_different_genes(own: &Csr, other: &Csr) -> bool {
    let totals = own.column_sums().into_iter().zip(other.column_sums());
    let (own, other): (Vec<f64>, Vec<f64>) = totals.filter(|it| it.0 > 0.0 && it.1 > 0.0).unzip();
    own.len() >= 2 * LEAST_GENES && spearman(&own, &other) < LEAST_GENE_CORRELATION
}
