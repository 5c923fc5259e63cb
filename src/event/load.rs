//! `LOAD DATA` logged as a statement: the file in blocks, then the statement that reads it.

use nom::Parser;
use nom::combinator::rest;

use super::{Format, QueryEvent};
use crate::macros::{into_owned, wire_code};
use crate::wire::{Parsed, Put, le_u8, le_u32};
use crate::{Bytes, Result};

/// A piece of a file that a later statement loads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadBlockEvent<'a> {
    /// The file.
    pub file_id: u32,
    /// Its next bytes.
    pub data: Bytes<'a>,
}

into_owned!(LoadBlockEvent { data } plain { file_id });

impl<'a> LoadBlockEvent<'a> {
    /// A piece of this file.
    pub fn new(file_id: u32, data: impl Into<Bytes<'a>>) -> Self {
        Self { file_id, data: data.into() }
    }

    pub(super) fn parse(input: &'a [u8]) -> Parsed<'a, Self> {
        (le_u32, rest).map(|(file_id, data): (_, &[u8])| Self::new(file_id, data)).parse(input)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.put_u32(self.file_id);
        out.put(&self.data);
    }
}

/// Names a file that was logged in blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadFileEvent {
    /// The file.
    pub file_id: u32,
}

impl LoadFileEvent {
    /// An event about this file.
    pub fn new(file_id: u32) -> Self {
        Self { file_id }
    }

    pub(super) fn parse(input: &[u8]) -> Parsed<'_, Self> {
        le_u32.map(Self::new).parse(input)
    }
}

wire_code! {
    /// What `LOAD DATA` does with a row whose key exists.
    Duplicates(u8) { ERROR = 0, IGNORE = 1, REPLACE = 2, }
}

/// The `LOAD DATA` statement for a file that was logged in blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExecuteLoadQueryEvent<'a> {
    /// The statement.
    pub query: QueryEvent<'a>,
    /// The file.
    pub file_id: u32,
    /// The bytes of the statement, from `INFILE` to `INTO`, to replace with the file's new name.
    pub file_clause: std::ops::Range<u32>,
    /// What the replaced part said about duplicates.
    pub duplicates: Duplicates,
}

into_owned!(ExecuteLoadQueryEvent { query } plain { file_id, file_clause, duplicates });

impl<'a> ExecuteLoadQueryEvent<'a> {
    /// A load that fails on duplicates.
    pub fn new(query: QueryEvent<'a>, file_id: u32, file_clause: std::ops::Range<u32>) -> Self {
        Self { query, file_id, file_clause, duplicates: Duplicates::ERROR }
    }

    pub(super) fn parse(input: &'a [u8], format: &Format) -> Parsed<'a, Self> {
        let (input, (query, own)) = QueryEvent::parse(input, format, 13)?;
        let (_, (file_id, start, end, duplicates)) =
            (le_u32, le_u32, le_u32, le_u8.map(Duplicates)).parse(own)?;
        Ok((input, Self { query, file_id, file_clause: start..end, duplicates }))
    }

    pub(super) fn encode(&self, format: &Format, out: &mut Vec<u8>) -> Result<()> {
        let mut own = [self.file_id, self.file_clause.start, self.file_clause.end]
            .map(u32::to_le_bytes)
            .concat();
        own.push(self.duplicates.0);
        self.query.encode(format, &own, out)
    }
}
