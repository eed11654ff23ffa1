//! Which genes a motif's name stands for.

use crate::data::names::Lookup;

/// What parts a symbol from the accessions and notes around it.
const SEPARATORS: [char; 7] = ['_', '.', '(', ')', '/', ',', ' '];

/// Each partner of a dimer, `FOS::JUN`, counts. A symbol may be decorated, as in
/// `MA0002.3.Runx1`, `JUN(var.2)`, `AHR_HUMAN.H11MO.0.B` or `(Tfap2a)_(Mus_musculus)`.
pub fn named_by(name: &str, genes: &Lookup) -> Vec<usize> {
    let partner = |part: &str| match genes.all(part.trim()) {
        [] => {
            let symbol =
                part.split(SEPARATORS).find(|word| !word.is_empty() && !is_accession(word));
            symbol.map_or(&[][..], |symbol| genes.all(symbol))
        }
        whole => whole,
    };
    let mut found: Vec<usize> = name.split("::").flat_map(partner).copied().collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// A number, or one of four digits or more behind one or two letters: `MA0002`, `M00123`.
fn is_accession(word: &str) -> bool {
    let number = word.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    let letters = word.len() - number.len();
    number.bytes().all(|digit| digit.is_ascii_digit())
        && (letters == 0 || (letters <= 2 && number.len() >= 4))
}
