//! `LOAD DATA` as MySQL logged it before 5.0.3.

use nom::Parser;
use nom::bytes::complete::take_till;
use nom::combinator::{cond, rest};

use super::EventType;
use crate::macros::into_owned;
use crate::wire::{Parsed, Put, array, le_u8, le_u32, str8, terminated};
use crate::{Bytes, Error, Result};

/// A `LOAD DATA` statement in parts: a `Load`, `New_load` or `Create_file` event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadEvent<'a> {
    /// The connection that ran it.
    pub thread_id: u32,
    /// How many seconds it took.
    pub exec_time: u32,
    /// `IGNORE n LINES`.
    pub skip_lines: u32,
    /// What ends a field, encloses one, ends a line, starts one, and escapes.
    pub separators: [Bytes<'static>; 5],
    /// 1 for a dump file, 2 for `OPTIONALLY ENCLOSED`, 4 for `REPLACE`, 8 for `IGNORE`.
    pub options: u8,
    /// The columns to fill, or none for all.
    pub columns: Vec<Bytes<'static>>,
    /// The table.
    pub table: Bytes<'a>,
    /// The database.
    pub database: Bytes<'a>,
    /// The file's name on the server.
    pub file_name: Bytes<'a>,
    /// For a `Create_file` event, the file's id and first bytes.
    pub first_block: Option<super::LoadBlockEvent<'a>>,
    /// For a `Load` event: the bytes under empty separators, and the unused bits of their mask.
    narrow: Option<([u8; 5], u8)>,
}

into_owned!(LoadEvent { table, database, file_name } optional { first_block } plain { thread_id, exec_time, skip_lines, separators, options, columns, narrow });

impl<'a> LoadEvent<'a> {
    /// A `New_load` event with empty separators.
    pub fn new(
        database: impl Into<Bytes<'a>>,
        table: impl Into<Bytes<'a>>,
        file_name: impl Into<Bytes<'a>>,
    ) -> Self {
        Self {
            database: database.into(),
            table: table.into(),
            file_name: file_name.into(),
            ..Self::default()
        }
    }

    /// Makes it a `Load` event, as long as it has no first block and no separator past one byte.
    #[cfg(feature = "arbitrary")]
    pub(crate) fn narrowed(self) -> Self {
        Self { narrow: self.narrow.or(Some(Default::default())), ..self }
    }

    /// A `Load` event has room for one byte of each separator.
    pub(super) fn event_type(&self) -> EventType {
        match (&self.first_block, self.narrow) {
            (Some(_), _) => EventType::CREATE_FILE,
            (None, Some(_)) if self.separators.iter().all(|separator| separator.len() <= 1) => {
                EventType::LOAD
            }
            (None, _) => EventType::NEW_LOAD,
        }
    }

    pub(super) fn parse(input: &'a [u8], event_type: EventType) -> Parsed<'a, Self> {
        let (input, (thread_id, exec_time, skip_lines, table_len, database_len, column_count)) =
            (le_u32, le_u32, le_u32, le_u8, le_u8, le_u32).parse(input)?;
        let (input, file_id) = cond(event_type == EventType::CREATE_FILE, le_u32).parse(input)?;
        let mut event = Self { thread_id, exec_time, skip_lines, ..Self::default() };
        let (input, ()) = event.parse_separators(input, event_type)?;
        let (mut input, lengths) = crate::wire::take(input, column_count)?;
        for &length in lengths {
            let name;
            (input, name) = terminated(input, length)?;
            event.columns.push(name.to_vec().into());
        }
        let (input, table) = terminated(input, table_len)?;
        let (input, database) = terminated(input, database_len)?;
        (event.table, event.database, event.file_name) =
            (table.into(), database.into(), input.into());
        if let Some(file_id) = file_id {
            let (_, (name, _, data)) = (take_till(|byte| byte == 0), le_u8, rest).parse(input)?;
            (event.file_name, event.first_block) =
                (name.into(), Some(super::LoadBlockEvent::new(file_id, data)));
        }
        Ok((&[], event))
    }

    fn parse_separators(&mut self, input: &'a [u8], event_type: EventType) -> Parsed<'a, ()> {
        if event_type != EventType::LOAD {
            let (input, (separators, options)) =
                ((str8, str8, str8, str8, str8), le_u8).parse(input)?;
            self.separators =
                <[&[u8]; 5]>::from(separators).map(|separator| separator.to_vec().into());
            self.options = options;
            return Ok((input, ()));
        }
        let (input, (bytes, options, empty)) = (array::<5>, le_u8, le_u8).parse(input)?;
        let used = |index: usize| usize::from(empty >> index & 1 == 0);
        self.separators =
            std::array::from_fn(|index| bytes[index..][..used(index)].to_vec().into());
        let unused = std::array::from_fn(|index| if used(index) == 0 { bytes[index] } else { 0 });
        (self.options, self.narrow) = (options, Some((unused, empty & 0xe0)));
        Ok((input, ()))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        [self.thread_id, self.exec_time, self.skip_lines]
            .into_iter()
            .for_each(|number| out.put_u32(number));
        out.put_length(self.table.len(), 1, "the table's name")?;
        out.put_length(self.database.len(), 1, "the database's name")?;
        out.put_length(self.columns.len(), 4, "the column count")?;
        self.first_block.iter().for_each(|block| out.put_u32(block.file_id));
        if let (Some((unused, mut empty)), EventType::LOAD) = (self.narrow, self.event_type()) {
            for (index, separator) in self.separators.iter().enumerate() {
                out.put_u8(separator.first().copied().unwrap_or(unused[index]));
                empty |= u8::from(separator.is_empty()) << index;
            }
            out.put(&[self.options, empty]);
        } else {
            self.separators
                .iter()
                .try_for_each(|separator| out.put_prefixed(separator, 1, "a separator"))?;
            out.put_u8(self.options);
        }
        self.columns
            .iter()
            .try_for_each(|name| out.put_length(name.len(), 1, "a column's name"))?;
        self.columns
            .iter()
            .chain([&self.table, &self.database])
            .for_each(|name| out.put_terminated(name));
        out.put(&self.file_name);
        if let Some(block) = &self.first_block {
            if self.file_name.contains(&0) {
                return Err(Error::invalid("the file's name holds a NUL"));
            }
            out.put_u8(0);
            out.put(&block.data);
        }
        Ok(())
    }
}
