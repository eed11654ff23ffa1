//! A tree of groups and arrays to write. An array's values are produced only when its turn comes.

use hdf5_pure::{
    AttrValue, CharacterSet, CompoundTypeBuilder, Datatype, EnumTypeBuilder, StringPadding,
    VariableLengthType,
};
use indexmap::IndexMap;

use super::write::Sink;
use crate::data::{Column, Error, Result, Table};

/// The bytes of a reference to text in the file's heap.
pub(super) const REFERENCE: usize = 16;

pub enum Attribute {
    Text(String),
    Texts(Vec<String>),
    Integer(i64),
    Integers(Vec<i64>),
}

/// Writes an array's bytes, row by row. One of a single axis may end early, and is then shorter.
pub(super) type Values<'a> = Box<dyn FnOnce(&mut Sink) -> Result<()> + 'a>;

pub(super) enum Content<'a> {
    Group(IndexMap<String, Item<'a>>),
    Array(Vec<usize>, Datatype, Values<'a>),
}

pub struct Item<'a> {
    pub(super) attributes: IndexMap<String, AttrValue>,
    pub(super) content: Content<'a>,
}

fn datatype(column: &Column) -> Datatype {
    match column {
        Column::Number(_) => hdf5_pure::make_f64_type(),
        Column::Integer(_) => hdf5_pure::make_i64_type(),
        Column::Flag(_) => {
            let flag = EnumTypeBuilder::with_base(hdf5_pure::make_i8_type());
            flag.raw_value("FALSE", &[0]).raw_value("TRUE", &[1]).build().expect("h5py's boolean")
        }
        Column::Text(_) => Datatype::VariableLength(VariableLengthType::string(
            StringPadding::NullTerminate,
            CharacterSet::Utf8,
        )),
    }
}

/// A column's elements as they are stored, with any text put in the heap.
fn packed(column: &Column, sink: &mut Sink) -> Result<Vec<u8>> {
    Ok(match column {
        Column::Number(values) => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        Column::Integer(values) => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        Column::Flag(values) => values.iter().map(|&flag| u8::from(flag)).collect(),
        Column::Text(values) => sink.heap(values)?.into_flattened(),
    })
}

impl<'a> Item<'a> {
    pub(super) fn array(
        shape: &[usize],
        datatype: Datatype,
        values: impl FnOnce(&mut Sink) -> Result<()> + 'a,
    ) -> Self {
        let content = Content::Array(shape.to_vec(), datatype, Box::new(values));
        Self { attributes: IndexMap::new(), content }
    }

    /// Names must be distinct, and free of `/`.
    pub fn group<S: Into<String>>(members: impl IntoIterator<Item = (S, Self)>) -> Self {
        let members = members.into_iter().map(|(name, item)| (name.into(), item)).collect();
        Self { attributes: IndexMap::new(), content: Content::Group(members) }
    }

    pub fn column(shape: &[usize], column: Column) -> Self {
        Self::array(shape, datatype(&column), move |sink| {
            let bytes = packed(&column, sink)?;
            sink.bytes(&bytes)
        })
    }

    /// `values` passes them all to `Sink::floats`.
    pub fn floats(shape: &[usize], values: impl FnOnce(&mut Sink) -> Result<()> + 'a) -> Self {
        Self::array(shape, hdf5_pure::make_f32_type(), values)
    }

    /// `values` passes them all to `Sink::integers`, with the same `is_wide`.
    pub fn integers(
        count: usize,
        is_wide: bool,
        values: impl FnOnce(&mut Sink) -> Result<()> + 'a,
    ) -> Self {
        let datatype =
            if is_wide { hdf5_pure::make_i64_type() } else { hdf5_pure::make_i32_type() };
        Self::array(&[count], datatype, values)
    }

    /// A table with at least one column, as an array of records.
    pub fn records(table: Table) -> Result<Self> {
        let add =
            |record: CompoundTypeBuilder, (name, column)| record.field(name, datatype(column));
        let record = table.iter().fold(CompoundTypeBuilder::new(), add).build();
        let record =
            record.map_err(|cause| Error::Data(format!("cannot store records: {cause}")))?;
        let rows = table.nrows();
        Ok(Self::array(&[rows], record, move |sink| {
            let fields = table.iter().map(|(_, column)| packed(column, sink));
            let fields: Vec<Vec<u8>> = fields.collect::<Result<_>>()?;
            for (row, field) in (0..rows).flat_map(|row| fields.iter().map(move |it| (row, it))) {
                let size = field.len() / rows;
                sink.bytes(&field[row * size..][..size])?;
            }
            Ok(())
        }))
    }

    pub fn with(mut self, name: &str, attribute: Attribute) -> Self {
        self.set(name, attribute);
        self
    }

    pub fn set(&mut self, name: &str, attribute: Attribute) {
        let value = match attribute {
            Attribute::Text(text) => AttrValue::VarLenString(text),
            Attribute::Texts(texts) => AttrValue::VarLenStringArray(texts),
            Attribute::Integer(value) => AttrValue::I64(value),
            Attribute::Integers(values) => AttrValue::I64Array(values),
        };
        self.attributes.insert(name.into(), value);
    }

    pub fn texts_attribute(&self, name: &str) -> &[String] {
        self.attributes.get(name).and_then(AttrValue::as_strings).unwrap_or_default()
    }

    /// `None` for an array.
    pub fn members(&mut self) -> Option<&mut IndexMap<String, Self>> {
        match &mut self.content {
            Content::Group(members) => Some(members),
            Content::Array(..) => None,
        }
    }
}
