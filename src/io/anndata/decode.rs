//! anndata's elements, in today's encodings and in the older ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::data::{Column, Element, Result, Style, Table};
use crate::io::hdf5::Node;
use crate::io::limits::TEXT_OVERHEAD;
use crate::io::matrix;

type Styled = (Column, Option<Style>);

fn encoding<'a>(node: &'a Node) -> &'a str {
    node.text_attribute("encoding-type").unwrap_or_default()
}

fn plain(node: &Node) -> Result<Column> {
    node.column()?.ok_or_else(|| node.malformed("must hold numbers or text"))
}

fn categorical(node: &Node, codes: &[i64], levels: Column, ordered: bool) -> Result<Styled> {
    let labels = levels.texts();
    let label = |&code: &i64| {
        usize::try_from(code).map_or(Some(""), |at| labels.get(at).map(String::as_str))
    };
    let values: Option<Vec<&str>> = codes.iter().map(label).collect();
    let values = values.ok_or_else(|| node.malformed("has a code with no category"))?;
    node.budget().hold(values.iter().map(|value| value.len() + TEXT_OVERHEAD).sum(), 1)?;
    Ok((values.into(), Some(Style::Categorical { levels: Arc::new(levels), ordered })))
}

fn is_ordered(node: &Node) -> bool {
    node.integers_attribute("ordered").is_some_and(|flag| flag == [1])
}

fn nullable(node: &Node) -> Result<Styled> {
    let (values, mask) = (plain(&node.require("values")?)?, node.require("mask")?.integers()?);
    if values.len() != mask.len() {
        return Err(node.malformed("has values and a mask of different lengths"));
    }
    fn masked<T: Clone>(values: impl IntoIterator<Item = T>, mask: &[i64], missing: T) -> Vec<T> {
        let pick = |(value, &masked)| if masked == 0 { value } else { missing.clone() };
        values.into_iter().zip(mask).map(pick).collect()
    }
    let style = if encoding(node) == "nullable-boolean" {
        Style::NullableFlag
    } else {
        Style::NullableInteger
    };
    Ok(match values {
        Column::Text(texts) => {
            (masked(texts, &mask, String::new()).into(), Some(Style::NullableText))
        }
        Column::Number(numbers) => (masked(numbers, &mask, f64::NAN).into(), None),
        Column::Flag(flags) => {
            (masked(flags.into_iter().map(f64::from), &mask, f64::NAN).into(), Some(style))
        }
        Column::Integer(whole) => {
            (masked(whole.into_iter().map(|x| x as f64), &mask, f64::NAN).into(), Some(style))
        }
    })
}

/// An array, a categorical or a nullable array; `None` for anything else.
fn column(node: &Node) -> Result<Option<Styled>> {
    match encoding(node) {
        _ if !node.is_group() => Ok(node.column()?.map(|values| (values, None))),
        "categorical" => {
            let levels = node.require("categories")?;
            let levels = if levels.is_group() { nullable(&levels)?.0 } else { plain(&levels)? };
            categorical(node, &node.require("codes")?.integers()?, levels, is_ordered(node))
                .map(Some)
        }
        name if name.starts_with("nullable-") => nullable(node).map(Some),
        _ => Ok(None),
    }
}

/// A data frame's index and columns. `uns` is where anndata kept categories before 0.7.
pub fn frame(node: &Node, uns: Option<&Node>) -> Result<(Vec<String>, Table)> {
    let mut columns =
        if node.is_group() { group_columns(node)? } else { record_columns(node, uns)? }.into_iter();
    let (_, (index, _)) = columns.next().ok_or_else(|| node.malformed("has no index"))?;
    let mut table = Table::new();
    for (name, (values, style)) in columns {
        if values.len() != index.len() {
            let (given, rows) = (values.len(), index.len());
            return Err(node.malformed(format!("has {given} values of {name:?} for {rows} rows")));
        }
        table.insert_styled(&name, values, style)?;
    }
    Ok((index.texts(), table))
}

/// The index, then the columns.
fn group_columns(group: &Node) -> Result<Vec<(String, Styled)>> {
    let index = group.text_attribute("_index").unwrap_or("_index");
    let names = group.texts_attribute("column-order").iter().map(String::as_str);
    let (old_levels, mut columns) = (group.child("__categories")?, Vec::new());
    for name in std::iter::once(index).chain(names.filter(|name| !name.is_empty())) {
        let node = group.require(name)?;
        let values = match old_levels.as_ref().map(|all| all.child(name)).transpose()?.flatten() {
            Some(levels) => {
                Some(categorical(&node, &node.integers()?, plain(&levels)?, is_ordered(&levels))?)
            }
            None => column(&node)?,
        };
        match values {
            Some(values) => columns.push((name.to_owned(), values)),
            None if name == index => return Err(node.malformed("must hold names")),
            None => node.skip(),
        }
    }
    Ok(columns)
}

fn record_columns(node: &Node, uns: Option<&Node>) -> Result<Vec<(String, Styled)>> {
    let mut columns = Vec::new();
    for field in node.fields()?.into_iter().filter(|field| field.width == 1) {
        let levels = uns.map(|uns| uns.child(&format!("{}_categories", field.name))).transpose()?;
        let values = match (field.values, levels.flatten()) {
            (Column::Integer(codes), Some(levels)) => {
                categorical(node, &codes, plain(&levels)?, false)?
            }
            (values, _) => (values, None),
        };
        columns.push((field.name, values));
    }
    Ok(columns)
}

/// Every member of a group that can be kept.
pub fn dict(group: &Node) -> Result<BTreeMap<String, Element>> {
    let mut entries = BTreeMap::new();
    for (name, node) in group.children()?.into_iter().filter(|(_, node)| encoding(node) != "null") {
        match element(&node)? {
            Some(entry) => drop(entries.insert(name, entry)),
            None => node.skip(),
        }
    }
    Ok(entries)
}

fn element(node: &Node) -> Result<Option<Element>> {
    if node.holds_records()? {
        let mut table = Table::new();
        for field in node.fields()?.into_iter().filter(|field| field.width == 1) {
            table.insert(&field.name, field.values)?;
        }
        // h5py takes records of these two fields for complex numbers.
        let is_complex = table.iter().map(|(name, _)| name).eq(["r", "i"]);
        return Ok((table.ncols() > 0 && !is_complex).then_some(Element::Records(table)));
    }
    if let Some(shape) = matrix::shape(node)?.filter(|_| node.is_group()) {
        return Ok(Some(Element::Sparse(Arc::new(matrix::read(node, shape)?))));
    }
    Ok(match encoding(node) {
        "dataframe" => {
            Some(frame(node, None).map(|(index, columns)| Element::Frame { index, columns })?)
        }
        "" | "dict" if node.is_group() => Some(Element::Dict(dict(node)?)),
        _ => match column(node)? {
            Some((values, Some(style))) => Some(Element::Styled(values, style)),
            Some((values, None)) => {
                let shape = if node.is_group() { vec![values.len()] } else { node.shape()? };
                let fits = shape.iter().try_fold(1, |all: usize, &n| all.checked_mul(n))
                    == Some(values.len());
                fits.then_some(Element::Array { shape, values })
            }
            None => None,
        },
    })
}
