//! A dataset, with any results, as `.h5ad` or `.h5mu`.

use std::collections::BTreeMap;
use std::path::Path;

use super::entries::{Entries, Slot};
use super::overlay::{Overlaid, overlay};
use super::{encode, graft};
use crate::compute::Job;
use crate::data::names::examples;
use crate::data::{Dataset, Omic, Result, Results, Source, Table, layer};
use crate::io::hdf5::{self, Attribute, Item, Reader};
use crate::{bail, ensure};

const MUDATA_BANNER: &str = concat!(
    "MuData (format-version=0.1.0;creator=omikin;creator-version=",
    env!("CARGO_PKG_VERSION"),
    ")"
);

type Members<'a> = BTreeMap<String, Item<'a>>;

/// Writes an `.h5ad` or `.h5mu`, by the path's ending, with any `results` laid over the dataset.
/// If that came from such a file, all that the file holds is carried over.
pub fn write_dataset(job: &Job, dataset: &Dataset, results: &Results, path: &Path) -> Result<()> {
    let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase());
    let as_mudata = match ending.as_deref() {
        Some("h5mu") => true,
        Some("h5ad") => false,
        _ => bail!(Argument, "the output {} must end in .h5ad or .h5mu", path.display()),
    };
    ensure!(
        as_mudata || !dataset.has_atac() || results.iter().next().is_some(),
        Argument,
        "{} would lose the chromatin, as an .h5ad holds one modality: write an .h5mu",
        path.display()
    );
    let overlaid = overlay(job, dataset, results)?;
    let source = dataset.origin.source.as_deref();
    let source = source.filter(|source| can_copy(job, source, dataset, as_mudata));
    let lost =
        if source.is_some() { dataset.origin.clone() } else { dataset.origin.detached() }.lost;
    if !lost.is_empty() {
        job.warn(format!(
            "{} entries of the input are not in the output: {}",
            lost.len(),
            examples(&lost, 8)
        ));
    }
    let banner = as_mudata.then_some(MUDATA_BANNER);
    let Some(source) = source else {
        let rna = anndata(&overlaid, Omic::Rna)?;
        return hdf5::write(
            job,
            if as_mudata { mudata(&overlaid.dataset, rna)? } else { rna },
            banner,
            path,
        );
    };
    let (reader, _) = Reader::of_file(job, &source.path, &source.file)?;
    let root = reader.root()?;
    let modality = source.modality.as_deref();
    let rna = graft::anndata(&root, source, &overlaid, modality.is_some() && !as_mudata)?;
    let object = match modality {
        _ if !as_mudata => rna,
        Some(name) => graft::mudata(&root, source, name, rna)?,
        None => mudata(&overlaid.dataset, rna)?,
    };
    hdf5::write(job, object, banner, path)
}

/// Whether the file is still what was read, and the dataset still has its shape.
fn can_copy(job: &Job, source: &Source, dataset: &Dataset, as_mudata: bool) -> bool {
    let then = &source.as_read;
    if Source::stamp_of(&source.file) != source.stamp {
        job.warn(format!(
            "{} has changed since it was read, so nothing is copied from it",
            source.path.display()
        ));
        return false;
    }
    let has_own_peaks = dataset.atac.features == then.atac.features
        && dataset
            .atac
            .layers
            .iter()
            .all(|(name, it)| graft::are_shared(Some(it), then.atac.layers.get(name)));
    let fits = match source.modality {
        _ if !as_mudata => true,
        Some(_) => has_own_peaks,
        // Genes and peaks in one matrix become two modalities.
        None => !then.has_atac() && !source.genes.contains(&None),
    };
    fits && dataset.cells == then.cells && dataset.rna.features == then.rna.features
}

/// One modality, from the dataset alone.
fn anndata(overlaid: &Overlaid, omic: Omic) -> Result<Item<'static>> {
    let (cells, features) = (&overlaid.dataset.cells, &overlaid.dataset.modality(omic).features);
    let entries =
        Entries { overlaid, omic, features: &Vec::from_iter((0..features.len()).map(Some)) };
    let mut members = Members::from(["varm", "varp"].map(|name| (name.into(), encode::dict([]))));
    for slot in Slot::ALL {
        let item = |name: String| Ok((name.clone(), entries.item(slot, &name)?));
        let mut items: Vec<_> = entries.names(slot).into_iter().map(item).collect::<Result<_>>()?;
        members.extend(items.extract_if(.., |(name, _)| slot == Slot::Layers && name == layer::X));
        let group = match slot {
            Slot::Obs => encode::named_frame("_index", cells, items),
            Slot::Var => encode::named_frame("_index", features, items),
            _ => encode::dict(items),
        };
        members.insert(slot.name().into(), group);
    }
    Ok(encode::tagged(Item::group(members), "anndata", "0.1.0"))
}

/// The cells' annotations go with the RNA, where scanpy and scVelo look for them.
fn mudata<'a>(dataset: &Dataset, rna: Item<'a>) -> Result<Item<'a>> {
    let mut modalities = vec![("rna", rna, dataset.rna.features.len())];
    if dataset.has_atac() {
        let peaks = Dataset { atac: dataset.atac.clone(), ..Dataset::new(dataset.cells.clone())? };
        let (count, genes) = (peaks.atac.features.len(), vec![None; peaks.atac.features.len()]);
        let atac = anndata(&Overlaid { dataset: peaks, genes, ..Overlaid::default() }, Omic::Atac)?;
        modalities.push(("atac", atac, count));
    }
    let features = [dataset.rna.features.as_slice(), &dataset.atac.features].concat();
    let features = &features[..modalities.iter().map(|modality| modality.2).sum()];
    let [mut cell_maps, mut feature_maps, mut cell_masks, mut feature_masks] =
        [(); 4].map(|()| Members::new());
    let mut first = 0;
    for (name, _, count) in &modalities {
        // A map gives each row's place in the modality, from 1, or 0 if it is not there.
        let mark = |maps: &mut Members, masks: &mut Members, places: Vec<usize>| {
            let present: Vec<bool> = places.iter().map(|&place| place > 0).collect();
            masks.insert((*name).into(), encode::array(&[places.len(), 1], present.into()));
            maps.insert((*name).into(), encode::vector(places));
        };
        mark(&mut cell_maps, &mut cell_masks, (1..=dataset.cells.len()).collect());
        let place = |at| if (first..first + count).contains(&at) { at - first + 1 } else { 0 };
        mark(&mut feature_maps, &mut feature_masks, (0..features.len()).map(place).collect());
        first += count;
    }
    let order = Attribute::Texts(modalities.iter().map(|modality| modality.0.into()).collect());
    let members = [
        (
            "mod",
            Item::group(modalities.into_iter().map(|(name, item, _)| (name, item)))
                .with("mod-order", order),
        ),
        ("obs", encode::frame(&dataset.cells, &Table::new())),
        ("var", encode::frame(features, &Table::new())),
        ("obsmap", encode::dict(cell_maps)),
        ("varmap", encode::dict(feature_maps)),
        ("obsm", encode::dict(cell_masks)),
        ("varm", encode::dict(feature_masks)),
        ("obsp", encode::dict(Members::new())),
        ("varp", encode::dict(Members::new())),
        ("uns", encode::dict(Members::new())),
    ];
    Ok(encode::tagged(Item::group(members), "MuData", "0.1.0")
        .with("axis", Attribute::Integer(0))
        .with("encoder", Attribute::Text("omikin".into()))
        .with("encoder-version", Attribute::Text(env!("CARGO_PKG_VERSION").into())))
}
