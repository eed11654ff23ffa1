//! The transcription factors and their cofactors, known by their symbols.
//!
//! `human.txt` lists them with its source and licence. The mouse's symbols follow from it.

use std::collections::HashSet;

use crate::data::Modality;
use crate::data::names::Lookup;

const HUMAN: &str = include_str!("human.txt");
/// Mouse symbols that are not the human ones in lower case.
const RENAMED_IN_MOUSE: [&str; 6] = ["Trp53", "Trp63", "Trp73", "Trp53bp1", "T", "Aes"];
/// Fewer matches than this, or than this share of the genes, are taken for chance. A whole
/// annotation has a share of 3 to 10%.
const LEAST_MATCHES: usize = 10;
const LEAST_SHARE: f64 = 0.015;

pub struct Factors {
    pub species: &'static str,
    /// Positions among the dataset's genes, ascending.
    pub genes: Vec<usize>,
}

fn human() -> impl Iterator<Item = &'static str> {
    HUMAN.lines().filter(|line| !line.starts_with('#'))
}

/// The mouse's zinc fingers are numbered apart from the human ones, so all of them count.
fn is_mouse_zinc_finger(name: &str) -> bool {
    name.strip_prefix("Zfp").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The factors among these genes, if their names are human or mouse symbols. Case must match:
/// another species' symbols would find only some of its factors.
pub fn among(rna: &Modality) -> Option<Factors> {
    let in_mouse = |symbol: &str| format!("{}{}", &symbol[..1], symbol[1..].to_lowercase());
    let mouse: HashSet<String> =
        human().map(in_mouse).chain(RENAMED_IN_MOUSE.map(String::from)).collect();
    let (human, aliases) = (human().collect::<HashSet<_>>(), Lookup::alias_columns(rna));
    let find = |species, is_factor: &dyn Fn(&str) -> bool| {
        let named = |&gene: &usize| {
            aliases.iter().chain([&rna.features]).any(|names| is_factor(&names[gene]))
        };
        Factors { species, genes: (0..rna.features.len()).filter(named).collect() }
    };
    let lists = [
        find("mouse", &|name| mouse.contains(name) || is_mouse_zinc_finger(name)),
        find("human", &|name| human.contains(name)),
    ];
    let least = LEAST_MATCHES.max((LEAST_SHARE * rna.features.len() as f64) as usize);
    lists.into_iter().max_by_key(|list| list.genes.len()).filter(|list| list.genes.len() >= least)
}
