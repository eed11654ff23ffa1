//! Names for terminal states, from the user's labels. The labels never decide what a state holds.

use super::states::State;
use crate::data::{Dataset, Result};
use crate::prep::groups::groups;

/// Without case or punctuation, the likeliest to name cell types first.
const USUAL_COLUMNS: [&str; 12] = [
    "celltype",
    "celltypes",
    "annotation",
    "annotations",
    "seuratannotations",
    "label",
    "labels",
    "clusters",
    "cluster",
    "leiden",
    "louvain",
    "seuratclusters",
];

/// The `given` column, or else the one that seems to hold cell types.
pub fn column<'a>(dataset: &'a Dataset, given: Option<&'a str>) -> Option<&'a str> {
    let plain =
        |name: &str| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let names = || dataset.cell_columns.iter().map(|(name, _)| name);
    given.or_else(|| {
        USUAL_COLUMNS.iter().find_map(|usual| names().find(|name| plain(name) == *usual))
    })
}

/// Names each state after its cells' commonest label. States that share one are numbered.
pub fn name_after(states: &mut [State], dataset: &Dataset, column: &str) -> Result<()> {
    let labels = dataset.cell_columns.texts(column)?;
    let commonest = |state: &State| {
        let own = Vec::from_iter(state.cells.iter().map(|&cell| labels[cell].trim()));
        match groups(&own).iter().max_by_key(|same| same.len()).map_or("", |same| own[same[0]]) {
            "" | "NaN" => state.name.clone(),
            number if number.parse::<f64>().is_ok() => format!("{column}_{number}"),
            label => label.to_owned(),
        }
    };
    let names = Vec::from_iter(states.iter().map(commonest));
    for same in groups(&Vec::from_iter(&names)) {
        for (number, &at) in (1..).zip(&same) {
            let suffix = if same.len() > 1 { format!("_{number}") } else { String::new() };
            states[at].name = format!("{}{suffix}", names[at]);
        }
    }
    Ok(())
}
