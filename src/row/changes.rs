//! The cursor over the changes of a rows event.

use std::cell::Cell;
use std::{fmt, mem};

use super::change::Spelling;
use super::decode::{self, CellFault};
use super::{Change, Rows};
use crate::table::{Codec, stale};
use crate::value::{Compressed, Value};
use crate::wire::{packed, take};
use crate::{Error, Result};

thread_local! {
    /// The storage of the last cursor, so that the next one need not allocate.
    static SPARE: Cell<Vec<Value<'static>>> = const { Cell::new(Vec::new()) };
}

/// The changes of a [`Rows`], in order. Nothing follows an error.
///
/// [`next_change`](Self::next_change) lends each change and does not allocate. As an `Iterator`
/// it gives each change storage of its own.
pub struct Changes<'a> {
    rows: &'a Rows<'a>,
    codecs: &'a [Codec],
    /// The images not yet read.
    pub(super) rest: &'a [u8],
    /// How many columns each sparse image has.
    logged: [usize; 2],
    state: State,
    change: Change<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Every image has every column, and no diffs.
    Full,
    Sparse,
    /// The table cannot be read, or does not fit the event.
    Unreadable,
    /// The one change takes no bytes.
    Empty,
    Done,
}

impl<'a> Changes<'a> {
    #[inline(always)]
    pub(super) fn new(rows: &'a Rows<'a>) -> Self {
        let operation = rows.operation;
        let (codecs, state, logged) = match rows.table.codecs() {
            Some(codecs) if rows.is_full(codecs) && !rows.table.has_compressed_columns() => {
                (codecs, State::Full, [0; 2])
            }
            codecs => Self::survey(rows, codecs),
        };
        let mut values = SPARE.try_with(Cell::take).unwrap_or_default();
        values.resize(codecs.len() * operation.images(), Value::Absent);
        let change =
            Change { table: &rows.table, operation, values, spelling: Spelling::default() };
        Self { rows, codecs, rest: rows.images(), logged, state, change }
    }

    #[inline(never)]
    fn survey(rows: &Rows<'_>, codecs: Option<&'a [Codec]>) -> (&'a [Codec], State, [usize; 2]) {
        let codecs = codecs.filter(|codecs| codecs.len() == rows.width as usize && rows.width > 0);
        let logged = [rows.logged_columns(0), rows.logged_columns(rows.operation.images() - 1)];
        let state = match codecs {
            Some(_) if logged == [0; 2] && !rows.partial => State::Empty,
            Some(_) => State::Sparse,
            None if rows.is_empty() => State::Done,
            None => State::Unreadable,
        };
        (codecs.unwrap_or_default(), state, logged)
    }

    /// Decodes the next change.
    ///
    /// # Errors
    /// If the bytes are damaged, or [`Table::check`](crate::table::Table::check) fails.
    #[inline]
    pub fn next_change(&mut self) -> Result<Option<&Change<'a>>> {
        let found = match self.state {
            State::Full | State::Sparse if self.rest.is_empty() => false,
            State::Full => self.read_full().map(|()| true)?,
            State::Sparse => self.read_sparse().map(|()| true)?,
            _ => self.finish()?,
        };
        Ok(found.then_some(&self.change))
    }

    fn read_full(&mut self) -> Result<()> {
        let Change { values, spelling, table, .. } = &mut self.change;
        let run = table.integer_run();
        let (mut rest, mut slots) = (self.rest, &mut values[..]);
        for padding in &mut spelling.padding {
            let Some((image, later)) = slots.split_at_mut_checked(self.codecs.len()) else { break };
            match decode::full_image(self.codecs, run, rest, image, padding) {
                Ok(after) => (rest, slots) = (after, later),
                Err(fault) => return Err(self.explain(fault)),
            }
        }
        self.rest = rest;
        Ok(())
    }

    fn read_sparse(&mut self) -> Result<()> {
        self.try_read_sparse().map_err(|fault| self.explain(fault))?;
        if self.rows.table.has_compressed_columns()
            && let Err(error) =
                self.change.values.chunks(self.codecs.len()).try_for_each(Compressed::check_image)
        {
            self.state = State::Done;
            return Err(self.rows.locate(error));
        }
        Ok(())
    }

    fn try_read_sparse(&mut self) -> Result<(), CellFault> {
        let Change { values, spelling, table, .. } = &mut self.change;
        *spelling = Spelling::default();
        for (image, slots) in values.chunks_exact_mut(self.codecs.len()).enumerate() {
            if self.rows.partial && image == 1 {
                (self.rest, spelling.partial_options) = packed(self.rest)?;
                if spelling.partial_options & 1 == 1 {
                    (self.rest, spelling.partial_bits) =
                        take(self.rest, table.json_columns().div_ceil(8))?;
                }
            }
            let (rest, nulls) = take(self.rest, self.logged[image].div_ceil(8))?;
            spelling.padding[image] = nulls.last().copied().unwrap_or(0);
            let maps = [self.rows.bitmap(image), nulls, spelling.partial_bits];
            self.rest = decode::sparse_image(self.codecs, maps, rest, slots)?;
        }
        Ok(())
    }

    #[cold]
    fn finish(&mut self) -> Result<bool> {
        let error = match mem::replace(&mut self.state, State::Done) {
            State::Empty if self.rest.is_empty() => return Ok(true),
            State::Empty => Error::malformed("a rows event logs no column but holds data"),
            State::Unreadable => self.rows.table.check().err().unwrap_or_else(|| {
                let (logged, mapped) = (self.rows.width, self.rows.table.columns().len());
                Error::malformed(format!(
                    "the rows have {logged} columns and the table map {mapped}"
                ))
            }),
            _ => return Ok(false),
        };
        Err(self.rows.locate(error))
    }

    #[cold]
    fn explain(&mut self, fault: CellFault) -> Error {
        self.state = State::Done;
        let columns = self.rows.table.columns();
        let error = match fault.cause {
            decode::PAST_THE_LABELS => stale(fault.cause.into()),
            cause if self.rows.table.has_unconfirmed_precision() => Error::malformed(format!(
                "{cause}; if the table has MariaDB 5.3 temporals with fractions, only a schema can give their precision"
            )),
            cause => Error::malformed(cause),
        };
        let column =
            columns.len().checked_sub(fault.columns_left).and_then(|index| columns.get(index));
        self.rows.locate(match column {
            Some(column) => error.in_column(column),
            None => error,
        })
    }
}

impl<'a> Iterator for Changes<'a> {
    type Item = Result<Change<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_change().map(Option::<&Change<'_>>::cloned).transpose()
    }
}

impl Drop for Changes<'_> {
    #[inline]
    fn drop(&mut self) {
        let mut values = mem::take(&mut self.change.values);
        values.clear();
        // Collecting reuses the allocation, and so gives it another lifetime.
        let spare = values.into_iter().map(|_| Value::Absent).collect();
        let _ = SPARE.try_with(|slot| slot.set(spare));
    }
}

impl fmt::Debug for Changes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Changes({:?}, {} bytes left)", self.rows, self.rest.len())
    }
}
