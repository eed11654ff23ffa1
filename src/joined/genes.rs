//! One row for each gene, with what each method says of it.

use std::collections::BTreeMap;

use ndarray::Axis;

use crate::compute::Job;
use crate::data::{Dataset, Result, Results, Table};
use crate::network::{self, Edge};
use crate::prep::stats::{median, top};

/// Regulators and peaks named for a gene.
const LISTED: usize = 3;
const KINETICS: [&str; 5] = ["alpha", "beta", "gamma", "alpha_c", "likelihood"];
const FEATURE_SETS: [&str; 3] = ["rna", "atac", "both"];

/// The genes that most methods took come first, those with the strongest regulators before others.
pub fn table(
    job: &Job,
    dataset: &Dataset,
    results: &Results,
    network: Option<&network::Fit>,
) -> Result<Table> {
    let (names, count) = (&dataset.rna.features, dataset.rna.features.len());
    let mut table = Table::new().with("gene", names.clone());
    let [velocity, predict] = ["velocity/", "predict/"].map(|part| results.under(part));
    if velocity.contains("genes") {
        table = add_kinetics(job, table, &velocity)?;
    }
    if let Some(fit) = network {
        table = add_regulators(table, &fit.model);
    }
    if dataset.has_atac() {
        let peaks = top_peaks(&velocity, &predict)?;
        let of_gene = |name: &String| peaks.get(name).cloned().unwrap_or_default();
        table = table.with("top_peaks", names.iter().map(of_gene).collect::<Vec<_>>());
    }
    if predict.contains("metrics") {
        table = add_prediction(table, &predict)?;
    }
    let mut merits = vec![0.0; count];
    for column in
        ["beta", "best_score", "spearman_rna"].into_iter().filter(|name| table.get(name).is_some())
    {
        for (merit, value) in
            merits.iter_mut().zip(table.numbers(column)?).filter(|(_, v)| !v.is_nan())
        {
            *merit += 2.0 + if column == "best_score" { value } else { 0.0 };
        }
    }
    Ok(table.with("index", (0..count).collect::<Vec<_>>()).select(&top(&merits, count)))
}

/// A column of a result that holds positions.
fn positions_in(table: &Table, column: &str) -> Result<Vec<usize>> {
    Ok(table.numbers(column)?.into_iter().map(|index| index as usize).collect())
}

/// `values` at their `positions` among `count` genes, and `missing` elsewhere.
fn scatter<T: Clone>(count: usize, positions: &[usize], values: Vec<T>, missing: T) -> Vec<T> {
    let mut all = vec![missing; count];
    positions.iter().zip(values).for_each(|(&gene, value)| all[gene] = value);
    all
}

/// Coupling and decoupling are means over the cells.
fn add_kinetics(job: &Job, mut table: Table, velocity: &Results) -> Result<Table> {
    let (genes, count) = (velocity.table("genes")?, table.nrows());
    let positions = positions_in(genes, "index")?;
    table = table
        .with("velocity_gene", scatter(count, &positions, genes.flags("velocity_genes")?, false));
    for name in KINETICS.into_iter().filter(|name| genes.get(name).is_some()) {
        table = table.with(name, scatter(count, &positions, genes.numbers(name)?, f64::NAN));
    }
    // A cell that was set aside has no time, and zeros in the layers.
    let cells =
        velocity.table("cells")?.numbers("latent_time")?.iter().filter(|t| !t.is_nan()).count();
    for name in ["coupling", "decoupling"]
        .into_iter()
        .filter(|name| velocity.contains(&format!("layers/{name}")))
    {
        job.check()?;
        let means = velocity.dense(&format!("layers/{name}"))?.sum_axis(Axis(0)) / cells as f32;
        table = table.with(name, scatter(count, &positions, means.to_vec(), f32::NAN));
    }
    Ok(table)
}

/// Three lists in step, of the best edges that pass `max_fdr`.
fn add_regulators(table: Table, model: &network::Model) -> Table {
    let (mut listed, mut best) = (vec![Vec::new(); table.nrows()], vec![f32::NAN; table.nrows()]);
    for edge in model.rank().edges {
        let target = model.ends(&edge)[1].index;
        best[target] = best[target].max(edge.score);
        if edge.is_reported && listed[target].len() < LISTED {
            listed[target].push(edge);
        }
    }
    let lists = |item: &dyn Fn(&Edge) -> String| {
        let list = |edges: &Vec<Edge>| {
            let items: Vec<String> = edges.iter().map(item).collect();
            if items.iter().all(String::is_empty) { String::new() } else { items.join(", ") }
        };
        listed.iter().map(list).collect::<Vec<_>>()
    };
    let mut table = table
        .with("top_regulators", lists(&|edge| model.ends(edge)[0].name.clone()))
        .with("signs", lists(&|edge| edge.sign.to_string()));
    if model.run.has_routes {
        table = table.with("mechanisms", lists(&|edge| model.mechanism(edge).into()));
    }
    table.with("best_score", best)
}

/// By gene name: the peaks that predict it best, by their mean reciprocal rank over the models, or
/// else those that velocity linked to it most closely.
fn top_peaks(velocity: &Results, predict: &Results) -> Result<BTreeMap<String, String>> {
    let mut lists = BTreeMap::new();
    if let Ok(links) = velocity.table("peak_links") {
        // A promoter is linked with no test.
        let merits =
            links.numbers("correlation")?.into_iter().map(|r| if r.is_nan() { 1.0 } else { r });
        lists.extend(best_peaks(links.texts("gene")?, links.texts("peak")?, merits.collect()));
    }
    if let Ok(all) = predict.table("importance") {
        let sets = all.texts("features")?;
        let own =
            all.select(&(0..sets.len()).filter(|&row| sets[row] == "atac").collect::<Vec<_>>());
        let merits = own.numbers("rank")?.into_iter().map(f64::recip).collect();
        lists.extend(best_peaks(own.texts("gene")?, own.texts("feature")?, merits));
    }
    Ok(lists)
}

fn best_peaks(genes: Vec<String>, peaks: Vec<String>, merits: Vec<f64>) -> Vec<(String, String)> {
    let mut sums: BTreeMap<String, BTreeMap<String, f64>> = BTreeMap::new();
    for ((gene, peak), merit) in genes.into_iter().zip(peaks).zip(merits) {
        *sums.entry(gene).or_default().entry(peak).or_default() += merit;
    }
    let list = |(gene, peaks): (String, BTreeMap<String, f64>)| {
        let (peaks, merits): (Vec<String>, Vec<f64>) = peaks.into_iter().unzip();
        (
            gene,
            top(&merits, LISTED)
                .iter()
                .map(|&at| peaks[at].as_str())
                .collect::<Vec<_>>()
                .join(", "),
        )
    };
    sums.into_iter().map(list).collect()
}

/// Test scores are medians over the models. `explained_by` is the better modality; "both" if
/// they do better together and the prediction's own test confirms a gain; "neither" if no score
/// beats its null.
fn add_prediction(mut table: Table, predict: &Results) -> Result<Table> {
    let (metrics, count) = (predict.table("metrics")?, table.nrows());
    let (genes, sets, splits) =
        (positions_in(metrics, "index")?, metrics.texts("features")?, metrics.texts("split")?);
    let medians = |column: &str, set: &str| -> Result<Vec<f64>> {
        let (values, mut by_gene) = (metrics.numbers(column)?, vec![Vec::new(); count]);
        let rows = (0..values.len()).filter(|&row| splits[row] == "test" && sets[row] == set);
        rows.for_each(|row| by_gene[genes[row]].push(values[row]));
        Ok(by_gene.iter().map(|values| median(values)).collect())
    };
    let (mut verdicts, mut best) = (vec![""; count], vec![f64::NEG_INFINITY; count]);
    for set in FEATURE_SETS.into_iter().filter(|set| sets.iter().any(|own| own == set)) {
        let (scores, nulls) = (medians("spearman", set)?, medians("null_95", set)?);
        for gene in (0..count).filter(|&gene| !scores[gene].is_nan()) {
            let by_chance = scores[gene] <= nulls[gene].max(0.0);
            if !by_chance && scores[gene] > best[gene] && (set != "both" || best[gene] < 0.0) {
                (verdicts[gene], best[gene]) = (set, scores[gene]);
            } else if verdicts[gene].is_empty() {
                verdicts[gene] = "neither";
            }
        }
        table = table.with(&format!("spearman_{set}"), scores);
    }
    if let Ok(gain) = predict.table("gain") {
        let (classes, joint) = (gain.texts("class")?, gain.numbers("both")?);
        for (row, gene) in positions_in(gain, "index")?.into_iter().enumerate() {
            if classes[row] == "improved" && best[gene].is_finite() && joint[row] > best[gene] {
                verdicts[gene] = "both";
            }
        }
    }
    Ok(table.with("explained_by", verdicts))
}
