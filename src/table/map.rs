//! What a table map says, field for field.

use bitvec::prelude::{BitSlice, Lsb0};
use nom::Parser;
use nom::multi::many0;

use super::MetadataField;
use crate::column::{ColumnType, TypeCode};
use crate::wire::{Parsed, Put, ensure, packed, packed_bytes, take, terminated};
use crate::{Bytes, Error, Limits, Result};

/// A table as the log spells it. [`Table`](super::Table) gives the same facts column by column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableMap {
    /// The database's name.
    pub database: Bytes<'static>,
    /// The table's name.
    pub name: Bytes<'static>,
    /// Each column's type.
    pub columns: Vec<ColumnType>,
    /// For each column, whether it may be NULL.
    pub nullable: Vec<bool>,
    /// The optional metadata, in logged order.
    pub metadata: Vec<MetadataField>,
    /// Type metadata from the first unknown type code on.
    unassigned_metadata: Vec<u8>,
    nullable_padding: u8,
    /// Servers before 5.1.21 end the map after the type codes.
    types_only: bool,
}

fn name(input: &[u8]) -> Parsed<'_, Bytes<'static>> {
    let (input, length) = packed(input)?;
    let (input, name) = terminated(input, length)?;
    Ok((input, name.to_vec().into()))
}

impl TableMap {
    /// A map of nullable columns with no optional metadata.
    pub fn new(database: &str, name: &str, columns: Vec<ColumnType>) -> Self {
        Self {
            database: database.to_owned().into(),
            name: name.to_owned().into(),
            nullable: vec![true; columns.len()],
            columns,
            ..Self::default()
        }
    }

    /// Reads what follows the id and flags of a table map event.
    pub(crate) fn parse(input: &[u8], limits: &Limits) -> Result<Self> {
        let (input, (database, name, codes)) = (name, name, packed_bytes).parse(input)?;
        if codes.len() > limits.max_columns.into() {
            let (count, limit) = (codes.len(), limits.max_columns);
            return Err(Error::limit(format!(
                "a table has {count} columns, past max_columns ({limit})"
            )));
        }
        let mut map = Self { database, name, ..Self::default() };
        if input.is_empty() {
            map.columns =
                codes.iter().map(|&code| ColumnType::from_wire(TypeCode(code), &[])).collect();
            map.nullable = vec![true; codes.len()];
            map.types_only = true;
        } else {
            map.parse_details(input, codes)?;
        }
        Ok(map)
    }

    fn parse_details<'a>(&mut self, input: &'a [u8], codes: &[u8]) -> Parsed<'a, ()> {
        let (input, mut type_metadata) = packed_bytes(input)?;
        let mut in_step = true;
        for code in codes.iter().copied().map(TypeCode) {
            let mut column = None;
            if in_step {
                (type_metadata, column) = ColumnType::parse(type_metadata, code)?;
                in_step = column.is_some();
            }
            self.columns.push(column.unwrap_or_else(|| ColumnType::from_wire(code, &[])));
        }
        self.unassigned_metadata = type_metadata.to_vec();

        let (input, nullable) = take(input, codes.len().div_ceil(8))?;
        self.nullable =
            BitSlice::<u8, Lsb0>::from_slice(nullable)[..codes.len()].iter().by_vals().collect();
        self.nullable_padding = nullable.last().map_or(0, |last| last & padding_mask(codes.len()));

        let (input, fields) = many0(MetadataField::parse).parse(input)?;
        ensure(input.is_empty(), "a field of the optional metadata is damaged")?;
        self.metadata = fields;
        Ok((input, ()))
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        if self.nullable.len() != self.columns.len() {
            return Err(Error::invalid("a table map needs one `nullable` entry for each column"));
        }
        for name in [&self.database, &self.name] {
            out.put_packed_bytes(name);
            out.put_u8(0);
        }
        out.put_packed(self.columns.len() as u64);
        out.extend(self.columns.iter().map(|column| column.code().0));
        let mut type_metadata = Vec::new();
        for column in &self.columns {
            column.encode_metadata(&mut type_metadata)?;
        }
        type_metadata.put(&self.unassigned_metadata);
        let says_more = !type_metadata.is_empty()
            || !self.metadata.is_empty()
            || self.nullable.contains(&false);
        if self.types_only && !says_more {
            return Ok(());
        }
        out.put_packed_bytes(&type_metadata);
        put_bitmap(self.nullable.iter().copied(), self.nullable_padding, out);
        self.metadata.iter().for_each(|field| field.encode(out));
        Ok(())
    }
}

/// The bits of a bitmap's last byte that stand for nothing.
#[inline]
pub(crate) fn padding_mask(bits: usize) -> u8 {
    match bits % 8 {
        0 => 0,
        used => 0xff << used,
    }
}

/// Appends a bitmap, low bit first, taking its unused bits from `padding`.
#[inline]
pub(crate) fn put_bitmap(bits: impl Iterator<Item = bool>, padding: u8, out: &mut Vec<u8>) {
    let (mut byte, mut count) = (0, 0);
    for bit in bits {
        byte |= u8::from(bit) << count;
        count += 1;
        if count == 8 {
            out.push(byte);
            (byte, count) = (0, 0);
        }
    }
    if count > 0 {
        out.push(byte | padding & padding_mask(count));
    }
}
