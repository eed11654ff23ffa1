//! A column of text as the numbers, flags or labels that it spells.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use crate::data::{Column, Style};

pub fn is_missing(text: &str) -> bool {
    ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>"].contains(&text)
}

fn flag(text: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|at| at as f64)
}

/// Every value through `parse`, with NaN for a missing one; `None` if any is refused.
fn all(texts: &[&str], parse: impl Fn(&str) -> Option<f64>) -> Option<Vec<f64>> {
    texts.iter().map(|text| if is_missing(text) { Some(f64::NAN) } else { parse(text) }).collect()
}

/// `1,5` is a number where commas do not part the fields. Between tabs, `1,234` alone could be
/// either of two, so it stays text, and whatever needs a number there names it.
fn has_decimal_commas(texts: &[&str], delimiter: u8) -> bool {
    let mut fractions =
        texts.iter().filter_map(|text| text.split_once(',')).map(|(_, fraction)| fraction);
    delimiter != b','
        && texts.iter().all(|text| !text.contains('.'))
        && fractions.any(|fraction| delimiter == b';' || fraction.len() != 3)
}

fn numbers(texts: &[&str], delimiter: u8) -> Option<Vec<f64>> {
    let comma = if has_decimal_commas(texts, delimiter) { "." } else { "," };
    let values = all(texts, |text| text.replace('\u{2212}', "-").replace(',', comma).parse().ok())?;
    // Labels such as 007, or the clusters 1.1 and 1.10, would not survive as numbers.
    let is_padded = |text: &&str| {
        text.len() > 1 && text.starts_with('0') && text.bytes().all(|digit| digit.is_ascii_digit())
    };
    let spellings: HashSet<&str> = texts.iter().copied().filter(|text| !is_missing(text)).collect();
    let distinct: HashSet<u64> =
        values.iter().filter(|value| !value.is_nan()).map(|value| value.to_bits()).collect();
    (!texts.iter().any(is_padded) && (comma == "." || distinct.len() == spellings.len()))
        .then_some(values)
}

pub fn column(texts: &[&str], delimiter: u8) -> (Column, Option<Style>) {
    let missing = texts.iter().filter(|text| is_missing(text)).count();
    if let Some(flags) = all(texts, flag).filter(|_| missing < texts.len()) {
        return match missing {
            0 => (Column::Flag(flags.iter().map(|&flag| flag == 1.0).collect()), None),
            _ => (flags.into(), Some(Style::NullableFlag)),
        };
    }
    let whole: Option<Vec<i64>> = texts.iter().map(|text| text.parse().ok()).collect();
    let label = |text: &&str| if is_missing(text) { String::new() } else { text.nfc().collect() };
    match (numbers(texts, delimiter), whole) {
        (Some(_), Some(whole)) => (whole.into(), None),
        (Some(numbers), None) => (numbers.into(), None),
        (None, _) => (Column::Text(texts.iter().map(label).collect()), None),
    }
}

/// Two labels that differ only as a slip in typing would make them.
pub fn look_alikes(column: &Column) -> Option<[&str; 2]> {
    let Column::Text(labels) = column else { return None };
    let mut first_spellings: HashMap<String, &str> = HashMap::new();
    labels.iter().find_map(|label| {
        let key = label.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect();
        let first = *first_spellings.entry(key).or_insert(label);
        (first != label).then_some([first, label])
    })
}
