//! Several samples as one dataset.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use ndarray::{Axis, concatenate};

use super::{genes, peaks, twins};
use crate::compute::Job;
use crate::data::names::examples;
use crate::data::{Column, Csr, Dataset, Modality, Omic, Result, Style, Table, layer};
use crate::ensure;
use crate::io::barcodes::with_sample;

const SAMPLE: &str = "sample";

/// For each sample, where each of its features goes, if anywhere.
type Places = Vec<Vec<Option<usize>>>;

/// Joins named samples into one dataset, with the cell column `sample`.
///
/// It has the genes that all samples share, as a zero for a gene that was never counted would pass
/// for biology. A peak that was not called was mostly closed, so it has the union of the peaks.
pub fn join_samples(job: &Job, samples: &[(String, &Dataset)]) -> Result<Dataset> {
    let distinct = twins::without_twins(job, samples);
    let names = Vec::from_iter(samples.iter().map(|(name, _)| name));
    let datasets = Vec::from_iter(distinct.iter().map(|it| &**it));
    let samples = &Vec::from_iter(names.iter().map(|&name| name.clone()).zip(datasets.clone()))[..];
    ensure!(!samples.is_empty(), Argument, "there is no sample to join");
    for (at, (name, dataset)) in samples.iter().enumerate() {
        ensure!(
            !name.is_empty() && !names[..at].contains(&name),
            Argument,
            "each sample needs a name of its own, not {name:?}"
        );
        ensure!(!dataset.rna.features.is_empty(), Data, "sample {name:?} has no RNA");
    }
    let layers =
        datasets.iter().flat_map(|it| it.rna.layers.values().chain(it.atac.layers.values()));
    job.require_memory(layers.map(|layer| 16.0 * layer.nnz() as f64).sum(), "joining the samples")?;
    let cells =
        samples.iter().flat_map(|(name, it)| it.cells.iter().map(|cell| with_sample(name, cell)));
    let mut joined = Dataset::new(cells.collect())?;
    let (shared, places) = shared_genes(job, samples)?;
    joined.rna = shared;
    stack_layers(job, &mut joined, Omic::Rna, &datasets, &places)?;
    let union = peaks::union(&datasets)?;
    (joined.atac.features, joined.atac.columns) = (union.names, union.columns);
    let places = union.places.iter().map(|own| own.iter().copied().map(Some).collect()).collect();
    stack_layers(job, &mut joined, Omic::Atac, &datasets, &places)?;
    stack_annotations(&mut joined, &datasets)?;
    label_samples(&mut joined, samples)?;
    Ok(joined)
}

/// The first sample's genes that all the others have.
fn shared_genes(job: &Job, samples: &[(String, &Dataset)]) -> Result<(Modality, Places)> {
    let labels: Vec<String> = samples.iter().map(|(name, _)| format!("sample {name:?}")).collect();
    let first = &samples[0].1.rna;
    let mut found = vec![(0..first.features.len()).map(Some).collect()];
    for (label, (_, other)) in labels.iter().zip(samples).skip(1) {
        found.push(genes::align((&labels[0], first), (label, &other.rna))?.places);
    }
    let kept: Vec<usize> = (0..first.features.len())
        .filter(|&gene| found.iter().all(|own| own[gene].is_some()))
        .collect();
    ensure!(!kept.is_empty(), Data, "no gene is in all of the samples");
    let mut places = Places::new();
    for ((label, (_, dataset)), found) in labels.iter().zip(samples).zip(found) {
        let mut own = vec![None; dataset.rna.features.len()];
        kept.iter()
            .filter_map(|&gene| found[gene])
            .enumerate()
            .for_each(|(new, old)| own[old] = Some(new));
        let lost = dataset.rna.features.iter().zip(&own).filter(|(_, place)| place.is_none());
        if own.len() > kept.len() {
            let (count, names) = (own.len() - kept.len(), examples(lost.map(|(gene, _)| gene), 3));
            job.warn(format!(
                "{count} genes of {label} are left out, as another sample lacks them: {names}"
            ));
        }
        places.push(own);
    }
    let unlayered = Modality { layers: Default::default(), ..first.clone() };
    Ok((unlayered.select_features(&kept), places))
}

/// Stacks each layer that every sample with this modality has. The other samples get empty rows.
fn stack_layers(
    job: &Job,
    joined: &mut Dataset,
    omic: Omic,
    samples: &[&Dataset],
    places: &Places,
) -> Result<()> {
    let names: BTreeSet<&String> =
        samples.iter().flat_map(|it| it.modality(omic).layers.keys()).collect();
    for name in &names {
        let own = |sample: &&Dataset| {
            // A sample that was never normalised has its counts in X.
            let layers = &sample.modality(omic).layers;
            layers.get(*name).or(layers.get(layer::X).filter(|_| *name == "counts")).cloned()
        };
        if samples.iter().any(|it| own(it).is_none() && (omic == Omic::Rna || it.has_atac())) {
            job.warn(format!(
                "the {} layer {name:?} is left out, as not every sample has it",
                omic.name()
            ));
            continue;
        }
        let mut stacked = Csr::new(joined.modality(omic).features.len());
        stacked.reserve(samples.iter().filter_map(own).map(|matrix| matrix.nnz()).sum());
        for (sample, places) in samples.iter().zip(places) {
            let matrix = own(sample);
            for cell in 0..sample.cells.len() {
                job.check()?;
                let entries = matrix.iter().flat_map(|matrix| matrix.entries(cell));
                stacked.push_row(
                    entries.filter_map(|(old, value)| Some((places[old]? as u32, value))),
                );
            }
        }
        joined.set_layer(omic, name, stacked)?;
    }
    Ok(())
}

/// Graphs are left out: they would join no cell to another sample.
fn stack_annotations(joined: &mut Dataset, samples: &[&Dataset]) -> Result<()> {
    let stack = |table: &dyn Fn(&Dataset) -> Option<&Table>| {
        stack_tables(&samples.iter().map(|it| (table(it), it.cells.len())).collect::<Vec<_>>())
    };
    joined.cell_columns = stack(&|it| Some(&it.cell_columns))?;
    for name in samples.iter().flat_map(|it| it.cell_frames.keys()).collect::<BTreeSet<_>>() {
        joined.cell_frames.insert(name.clone(), stack(&|it| it.cell_frames.get(name))?);
    }
    for name in samples[0].embeddings.keys() {
        let views: Option<Vec<_>> =
            samples.iter().map(|it| Some(it.embeddings.get(name)?.view())).collect();
        if let Some(stacked) = views.and_then(|views| concatenate(Axis(0), &views).ok()) {
            joined.set_embedding(name, stacked.as_standard_layout().into_owned())?;
        }
    }
    let embeddings: BTreeSet<_> = samples.iter().flat_map(|it| it.embeddings.keys()).collect();
    let unshared = embeddings.into_iter().filter(|name| !joined.embeddings.contains_key(*name));
    joined.origin.lost.extend(unshared.map(|name| format!("obsm/{name}")));
    let mut agreed = (*samples[0].unstructured).clone();
    agreed.retain(|name, entry| samples.iter().all(|it| it.unstructured.get(name) == Some(entry)));
    joined.unstructured = Arc::new(agreed);
    let mut first_cell = 0;
    for sample in samples {
        joined.root = joined.root.or(sample.root.map(|root| first_cell + root));
        first_cell += sample.cells.len();
        joined.origin.lost.extend(sample.origin.detached().lost);
        joined.origin.lost.extend(sample.graphs.keys().map(|name| format!("obsp/{name}")));
        for (name, table) in &sample.tables {
            joined.tables.entry(name.clone()).or_insert_with(|| table.clone());
        }
    }
    Ok(())
}

/// Every column of any table, with missing values where a table lacks it. Each table comes with
/// its number of rows.
fn stack_tables(tables: &[(Option<&Table>, usize)]) -> Result<Table> {
    let names: IndexSet<&str> = tables
        .iter()
        .filter_map(|(table, _)| *table)
        .flat_map(|it| it.iter().map(|(name, _)| name))
        .collect();
    let mut stacked = Table::new();
    for name in names {
        let part = |&(table, rows): &(Option<_>, usize)| {
            let found = table.and_then(|table: &Table| {
                Some((table.iter().find(|(own, _)| *own == name)?.1, table.style(name)))
            });
            Part {
                column: found.map(|found| found.0.clone()),
                style: found.and_then(|found| found.1.cloned()),
                rows,
            }
        };
        let (column, style) = stack_column(&tables.iter().map(part).collect::<Vec<_>>());
        stacked.insert_styled(name, column, style)?;
    }
    Ok(stacked)
}

struct Part {
    column: Option<Column>,
    style: Option<Style>,
    rows: usize,
}

fn stack_column(parts: &[Part]) -> (Column, Option<Style>) {
    let present =
        || parts.iter().filter_map(|part| Some((part.column.as_ref()?, part.style.as_ref())));
    if present().any(|(column, _)| matches!(column, Column::Text(_))) {
        let texts = |part: &Part| {
            part.column.as_ref().map_or_else(|| vec![String::new(); part.rows], Column::texts)
        };
        let texts: Vec<String> = parts.iter().flat_map(texts).collect();
        let style = shared_levels(present().filter_map(|(_, style)| style), &texts);
        return (texts.into(), style);
    }
    let numbers = |part: &Part| match &part.column {
        Some(Column::Number(values)) => values.clone(),
        Some(Column::Integer(values)) => values.iter().map(|&value| value as f64).collect(),
        Some(Column::Flag(values)) => values.iter().map(|&value| f64::from(value)).collect(),
        _ => vec![f64::NAN; part.rows],
    };
    let numbers: Vec<f64> = parts.iter().flat_map(numbers).collect();
    let are_flags =
        present().all(|it| matches!(it, (Column::Flag(_), _) | (_, Some(Style::NullableFlag))));
    let are_whole = present()
        .all(|it| matches!(it, (Column::Integer(_), _) | (_, Some(Style::NullableInteger))));
    match (are_flags, are_whole, numbers.iter().any(|value| value.is_nan())) {
        (true, _, false) => {
            (Column::Flag(numbers.iter().map(|&value| value == 1.0).collect()), None)
        }
        (true, _, true) => (numbers.into(), Some(Style::NullableFlag)),
        (_, true, false) => {
            (Column::Integer(numbers.iter().map(|&value| value as i64).collect()), None)
        }
        (_, true, true) => (numbers.into(), Some(Style::NullableInteger)),
        _ => (numbers.into(), None),
    }
}

/// The samples' categories in their order of appearance, if any sample has categories.
fn shared_levels<'a>(styles: impl Iterator<Item = &'a Style>, values: &[String]) -> Option<Style> {
    let categorical: Vec<&Style> =
        styles.filter(|style| matches!(style, Style::Categorical { .. })).collect();
    let own_levels = |style: &&Style| match style {
        Style::Categorical { levels, .. } => levels.texts(),
        _ => Vec::new(),
    };
    let first = *categorical.first()?;
    let levels = categorical
        .iter()
        .flat_map(own_levels)
        .chain(values.iter().filter(|value| !value.is_empty()).cloned());
    let levels: Vec<String> = levels.collect::<IndexSet<_>>().into_iter().collect();
    Some(if levels == own_levels(&first) {
        first.clone()
    } else {
        Style::Categorical { levels: Arc::new(levels.into()), ordered: false }
    })
}

fn label_samples(joined: &mut Dataset, samples: &[(String, &Dataset)]) -> Result<()> {
    let columns = &mut joined.cell_columns;
    let labels = Column::Text(
        samples.iter().flat_map(|(name, it)| vec![name.clone(); it.cells.len()]).collect(),
    );
    let earlier = columns
        .iter()
        .find(|&(name, own)| name == SAMPLE && *own != labels)
        .map(|(_, own)| own.clone());
    if let Some(earlier) = earlier {
        columns.insert_styled("original_sample", earlier, columns.style(SAMPLE).cloned())?;
    }
    Arc::make_mut(&mut joined.unstructured).remove("sample_colors");
    let levels = Column::Text(samples.iter().map(|(name, _)| name.clone()).collect());
    columns.insert_styled(
        SAMPLE,
        labels,
        Some(Style::Categorical { levels: Arc::new(levels), ordered: false }),
    )
}
