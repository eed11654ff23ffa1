//! anndata's elements, from the input to the output as they are stored.

use std::sync::Arc;

use super::{GRAPHS_IN_UNS, decode, encode};
use crate::data::{Error, Result};
use crate::io::hdf5::{Attribute, Item, Node};
use crate::io::matrix;

/// Which of an element's axes run over cells, and the cells to keep if not all.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    All,
    Rows(&'a [usize]),
    RowsAndColumns(&'a [usize]),
}

impl<'a> Keep<'a> {
    fn rows(self) -> Option<&'a [usize]> {
        match self {
            Self::All => None,
            Self::Rows(rows) | Self::RowsAndColumns(rows) => Some(rows),
        }
    }
}

/// A group, each of whose members is made by `copy`. One that cannot be is left out, with a warning.
pub fn group<'a>(
    node: &Node<'a>,
    copy: impl Fn(&str, Node<'a>) -> Result<Item<'a>>,
) -> Result<Item<'a>> {
    let (job, mut members) = (node.budget().job, Vec::new());
    let broken = node.broken_links()?.iter().map(|name| Err(node.broken_link(name)));
    let copied = node.children()?.into_iter().map(|(name, child)| Ok((copy(&name, child)?, name)));
    for member in copied.chain(broken) {
        match member {
            Ok((item, name)) => members.push((name, item)),
            Err(Error::Format(cause)) => {
                job.warn(format!("an entry is left out of the output: {cause}"))
            }
            Err(other) => return Err(other),
        }
    }
    Ok(node.label(Item::group(members)))
}

/// An AnnData group, with only the given rows if there are any.
pub fn anndata<'a>(root: &Node<'a>, rows: Option<&'a [usize]>) -> Result<Item<'a>> {
    let (cells, pairs) =
        rows.map_or((Keep::All, Keep::All), |it| (Keep::Rows(it), Keep::RowsAndColumns(it)));
    let uns = root.child("uns")?;
    let copied = group(root, |name, node| match name {
        "obs" | "var" if node.holds_records()? => {
            frame_anew(&node, uns.as_ref(), rows.filter(|_| name == "obs"))
        }
        "obsm" | "varm" if node.holds_records()? => {
            old_embeddings(&node, rows.filter(|_| name == "obsm"))
        }
        "X" | "raw.X" | "obs" | "obsm" | "layers" => element(node, cells),
        "obsp" => element(node, pairs),
        "raw" if node.is_group() => {
            group(&node, |name, node| element(node, if name == "X" { cells } else { Keep::All }))
        }
        "uns" => group(&node, |name, node| {
            let is_square = matrix::shape(&node)?.is_some_and(|(rows, columns)| rows == columns);
            element(
                node,
                if GRAPHS_IN_UNS.contains(&name) && is_square { pairs } else { Keep::All },
            )
        }),
        _ => element(node, Keep::All),
    })?;
    Ok(encode::tagged(copied, "anndata", "0.1.0"))
}

pub fn element<'a>(node: Node<'a>, keep: Keep<'a>) -> Result<Item<'a>> {
    let whole = |members: &[(&str, Keep<'a>)]| {
        let copy = |&(name, keep)| Ok((name, element(node.require(name)?, keep)?));
        Ok(node.label(Item::group(members.iter().map(copy).collect::<Result<Vec<_>>>()?)))
    };
    let is_cut =
        matches!(keep, Keep::RowsAndColumns(_)) || (keep.rows().is_some() && node.is_group());
    if let Some((shape, rows)) = matrix::shape(&node)?.zip(keep.rows()).filter(|_| is_cut) {
        return cut_matrix(&node, shape, rows, matches!(keep, Keep::RowsAndColumns(_)));
    }
    match node.text_attribute("encoding-type").unwrap_or_default() {
        "null" => Ok(node.label(Item::floats(&[0], |_| Ok(())))),
        _ if !node.is_group() => node.copy_array(keep.rows().map(Into::into)),
        _ if matrix::is_sparse(&node) => whole(&["data", "indices", "indptr"].map(|it| (it, keep))),
        "categorical" => whole(&[("codes", keep), ("categories", Keep::All)]),
        name if name.starts_with("nullable-") => whole(&[("values", keep), ("mask", keep)]),
        // anndata 0.7 ties a column to its categories by an address.
        "dataframe" if node.has("__categories")? => frame_anew(&node, None, keep.rows()),
        "dataframe" => frame(&node, keep),
        "awkward-array" if keep.rows().is_some() => {
            Err(node.malformed("is an awkward array, which cannot be cut to some cells"))
        }
        _ => group(&node, |_, member| element(member, keep)),
    }
}

/// The given rows of a sparse matrix, and the same columns if it `is_square`. A dense square one
/// comes back sparse.
fn cut_matrix<'a>(
    node: &Node<'a>,
    shape: (usize, usize),
    cells: &[usize],
    is_square: bool,
) -> Result<Item<'a>> {
    if cells.last().is_some_and(|&last| last >= shape.0 || (is_square && last >= shape.1)) {
        return Err(node.malformed("does not have a row for each cell"));
    }
    if !node.is_group() {
        let cut = matrix::read(node, shape)?.select_rows(cells).select_columns(cells);
        return Ok(encode::sparse(Arc::new(cut)));
    }
    // For the rows and for the columns, each one's new position.
    let mut axes = [(shape.0, true), (shape.1, is_square)].map(|(count, is_cut)| {
        let place = |old| if is_cut { cells.binary_search(&old).ok() } else { Some(old) };
        Vec::from_iter((0..count).map(place))
    });
    let shape = axes.iter().map(|axis| axis.iter().flatten().count() as i64).collect();
    if matrix::by_columns(node) == Some(true) {
        axes.reverse();
    }
    let [major, minor] = axes;
    let starts = matrix::starts(node, major.len())?;
    let indices = matrix::indices(node, starts[major.len()], minor.len())?;
    node.budget().hold(indices.len(), size_of::<usize>() + size_of::<u32>())?;
    let (mut entries, mut new_indices, mut new_starts) = (Vec::new(), Vec::new(), vec![0]);
    for line in (0..major.len()).filter(|&line| major[line].is_some()) {
        node.budget().job.check()?;
        for at in starts[line]..starts[line + 1] {
            if let Some(index) = minor[indices[at] as usize] {
                entries.push(at);
                new_indices.push(index as u32);
            }
        }
        new_starts.push(entries.len());
    }
    let is_wide = encode::needs_wide_indices(entries.len());
    let indices = Item::integers(entries.len(), is_wide, move |sink| {
        sink.integers(&new_indices, is_wide, i64::from)
    });
    let starts = Item::integers(new_starts.len(), is_wide, move |sink| {
        sink.integers(&new_starts, is_wide, |at| at as i64)
    });
    let values = node.require("data")?.copy_array(Some(entries.into()))?;
    let group = Item::group([("data", values), ("indices", indices), ("indptr", starts)]);
    let key =
        if node.text_attribute("h5sparse_format").is_some() { "h5sparse_shape" } else { "shape" };
    Ok(node.label(group).with(key, Attribute::Integers(shape)))
}

fn frame<'a>(node: &Node<'a>, keep: Keep<'a>) -> Result<Item<'a>> {
    let mut frame = group(node, |_, column| element(column, keep))?;
    let mut order = node.texts_attribute("column-order").to_vec();
    let members = frame.members().expect("a group");
    // A name with a slash is stored as groups within groups.
    order.retain(|name| name.split('/').next().is_some_and(|first| members.contains_key(first)));
    Ok(frame.with("column-order", Attribute::Texts(order)))
}

/// A data frame of an older anndata, in today's form.
fn frame_anew<'a>(
    node: &Node<'a>,
    uns: Option<&Node>,
    rows: Option<&'a [usize]>,
) -> Result<Item<'a>> {
    let (index, columns) = decode::frame(node, uns)?;
    let cells = rows.map_or_else(|| Vec::from_iter(0..index.len()), <[usize]>::to_vec);
    if cells.last().is_some_and(|&last| last >= index.len()) {
        return Err(node.malformed("does not have a row for each cell"));
    }
    let index = Vec::from_iter(cells.iter().map(|&row| index[row].clone()));
    let name = match node.is_group() {
        true => node.text_attribute("_index").map(String::from),
        false => node.fields()?.into_iter().next().map(|field| field.name),
    };
    let name = name.filter(|name| columns.get(name).is_none() && !name.contains('/'));
    let items = encode::columns(&columns.select(&cells));
    let mut frame: Item = encode::named_frame(name.as_deref().unwrap_or("_index"), &index, items);
    // Numbers that are arrays of their own keep their types.
    for (name, item) in frame.members().expect("a group") {
        if let Some(stored) = node.child(name)?.filter(|_| columns.style(name).is_none())
            && stored.holds_numbers()?
        {
            *item = encode::tagged(stored.copy_array(rows.map(Into::into))?, "array", "0.2.0");
        }
    }
    Ok(frame)
}

/// Before 0.7, anndata kept all embeddings as the fields of one array of records.
fn old_embeddings(node: &Node, rows: Option<&[usize]>) -> Result<Item<'static>> {
    let embedding = |field: crate::io::hdf5::Field| {
        let all = Vec::from_iter(0..field.values.len() / field.width);
        let rows = rows.unwrap_or(&all);
        let places = rows.iter().flat_map(|row| row * field.width..(row + 1) * field.width);
        let values = field.values.select(&Vec::from_iter(places));
        (field.name, encode::array(&[rows.len(), field.width], values))
    };
    Ok(encode::dict(node.fields()?.into_iter().map(embedding)))
}
