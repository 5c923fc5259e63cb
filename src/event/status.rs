//! The connection's settings in a Query event.

use std::{fmt, iter};

use nom::Parser;
use nom::bytes::complete::take_till;
use nom::combinator::{cond, rest};
use nom::multi::{count, length_count};

use crate::charset::Collation;
use crate::wire::{Parsed, Put, fail, le_u8, le_u16, le_u32, le_u64, le_uint, str8, terminated};
use crate::{Bytes, Error, Result};

/// A list longer than this is logged as a count alone.
const MOST_DATABASES: u8 = 16;
/// In MariaDB's extra GTID flags: the statement ends a two-phase `ALTER`.
const ENDS_ALTER: u8 = 0x0c;

/// The settings that a statement ran under. They stay encoded until [`iter`](Self::iter).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct StatusVars<'a>(pub(super) Bytes<'a>);

/// One setting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StatusVar<'a> {
    /// Option bits, such as 26 for no foreign key checks and 27 for no unique checks.
    Flags2(u32),
    /// `sql_mode`. Some bits depend on the vendor.
    SqlMode(u64),
    /// The catalog, as MySQL 5.0.0 to 5.0.3 spelt it.
    OldCatalog(&'a [u8]),
    /// `auto_increment_increment` and `auto_increment_offset`.
    AutoIncrement(u16, u16),
    /// `character_set_client`, `collation_connection` and `collation_server`.
    Collations(Collation, Collation, Collation),
    /// `time_zone`.
    TimeZone(&'a [u8]),
    /// The catalog: `std`.
    Catalog(&'a [u8]),
    /// `lc_time_names`.
    TimeNames(u16),
    /// `collation_database`.
    DatabaseCollation(Collation),
    /// Which tables of a multi-table update change.
    TablesToUpdate(u64),
    /// In old relay logs, the event's size on the source.
    SourceEventSize(u32),
    /// The user and host that `CURRENT_USER()` stands for.
    Invoker(&'a [u8], &'a [u8]),
    /// MySQL: the databases that it changes, at most 16.
    Databases(Vec<&'a [u8]>),
    /// MySQL: it changes too many databases to list. Servers write 254.
    TooManyDatabases(u8),
    /// MySQL: the fraction of its start time.
    Microseconds(u32),
    /// MySQL: `explicit_defaults_for_timestamp`.
    ExplicitTimestampDefaults(u8),
    /// MySQL: the transaction that atomic DDL commits.
    DdlXid(u64),
    /// MySQL: `default_collation_for_utf8mb4`.
    DefaultUtf8mb4Collation(Collation),
    /// MySQL: `sql_require_primary_key`.
    RequirePrimaryKey(u8),
    /// MySQL: `default_table_encryption`.
    DefaultTableEncryption(u8),
    /// MySQL from 9.7: `enable_cascade_triggers`. Percona Server 8 has this code for
    /// `binlog_ddl_skip_rewrite`.
    CascadeTriggers(u8),
    /// MariaDB: the fraction of its start time.
    MariaMicroseconds(u32),
    /// MariaDB: the transaction that atomic DDL commits.
    MariaXid(u64),
    /// MariaDB: its GTID's extra flags, and the sequence number of the `ALTER` that it ends.
    MariaGtidFlags(u8, Option<u64>),
    /// MariaDB: `character_set_collations`, each set named by its default collation.
    MariaCollations(Vec<(Collation, Collation)>),
    /// A code that is unknown or whose value is cut short, and the rest of the block. Values have
    /// no lengths, so nothing after it can be read.
    Unknown(u8, &'a [u8]),
}

impl StatusVars<'_> {
    /// The settings, in logged order.
    pub fn iter(&self) -> impl Iterator<Item = StatusVar<'_>> {
        let mut input = &self.0[..];
        iter::from_fn(move || {
            let (&code, value) = input.split_first()?;
            let variable;
            (input, variable) =
                StatusVar::parse(code, value).unwrap_or((&[], StatusVar::Unknown(code, value)));
            Some(variable)
        })
    }

    /// Adds a setting at the end.
    ///
    /// # Errors
    /// If its value cannot be encoded.
    pub fn push(&mut self, variable: &StatusVar<'_>) -> Result<()> {
        let out = self.0.to_mut();
        let start = out.len();
        variable.encode(out).inspect_err(|_| out.truncate(start))
    }

    /// Copies whatever is borrowed.
    pub fn into_owned(self) -> StatusVars<'static> {
        StatusVars(self.0.into_owned())
    }

    pub(super) fn reencode(&mut self) -> Result<()> {
        let mut again = StatusVars::default();
        self.iter().try_for_each(|variable| again.push(&variable))?;
        *self = again;
        Ok(())
    }
}

impl fmt::Debug for StatusVars<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

fn collation(input: &[u8]) -> Parsed<'_, Collation> {
    le_u16.map(Collation).parse(input)
}

fn le_u24(input: &[u8]) -> Parsed<'_, u32> {
    le_uint(input, 3).map(|(input, number)| (input, number as u32))
}

impl<'a> StatusVar<'a> {
    fn parse(code: u8, input: &'a [u8]) -> Parsed<'a, Self> {
        let name = || (take_till(|byte| byte == 0), le_u8).map(|(name, _)| name);
        match code {
            0 => le_u32.map(Self::Flags2).parse(input),
            1 => le_u64.map(Self::SqlMode).parse(input),
            2 => le_u8
                .flat_map(|length| move |input| terminated(input, length))
                .map(Self::OldCatalog)
                .parse(input),
            3 => (le_u16, le_u16)
                .map(|(step, offset)| Self::AutoIncrement(step, offset))
                .parse(input),
            4 => (collation, collation, collation)
                .map(|(a, b, c)| Self::Collations(a, b, c))
                .parse(input),
            5 => str8.map(Self::TimeZone).parse(input),
            6 => str8.map(Self::Catalog).parse(input),
            7 => le_u16.map(Self::TimeNames).parse(input),
            8 => collation.map(Self::DatabaseCollation).parse(input),
            9 => le_u64.map(Self::TablesToUpdate).parse(input),
            10 => le_u32.map(Self::SourceEventSize).parse(input),
            11 => (str8, str8).map(|(user, host)| Self::Invoker(user, host)).parse(input),
            12 => match le_u8(input)? {
                (input, listed @ ..=MOST_DATABASES) => {
                    count(name(), listed.into()).map(Self::Databases).parse(input)
                }
                (input, marker) => Ok((input, Self::TooManyDatabases(marker))),
            },
            13 => le_u24.map(Self::Microseconds).parse(input),
            16 => le_u8.map(Self::ExplicitTimestampDefaults).parse(input),
            17 => le_u64.map(Self::DdlXid).parse(input),
            18 => collation.map(Self::DefaultUtf8mb4Collation).parse(input),
            19 => le_u8.map(Self::RequirePrimaryKey).parse(input),
            20 => le_u8.map(Self::DefaultTableEncryption).parse(input),
            21 => le_u8.map(Self::CascadeTriggers).parse(input),
            128 => le_u24.map(Self::MariaMicroseconds).parse(input),
            129 => le_u64.map(Self::MariaXid).parse(input),
            130 => {
                let (input, flags) = le_u8(input)?;
                cond(flags & ENDS_ALTER != 0, le_u64)
                    .map(|alter| Self::MariaGtidFlags(flags, alter))
                    .parse(input)
            }
            131 => {
                length_count(le_u8, (collation, collation)).map(Self::MariaCollations).parse(input)
            }
            255 => rest.map(|filler| Self::Unknown(code, filler)).parse(input),
            _ => fail("the code is unknown"),
        }
    }

    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let mut number = |code: u8, value: u64, width| {
            out.put_u8(code);
            out.put_checked(value, width, "a status variable")
        };
        match *self {
            Self::Flags2(bits) => number(0, bits.into(), 4),
            Self::SqlMode(bits) => number(1, bits, 8),
            Self::OldCatalog(name) => {
                number(2, name.len() as u64, 1).map(|()| out.put_terminated(name))
            }
            Self::AutoIncrement(step, offset) => {
                number(3, step.into(), 2).map(|()| out.put_u16(offset))
            }
            Self::Collations(client, connection, server) => number(
                4,
                u64::from(client.0) | u64::from(connection.0) << 16 | u64::from(server.0) << 32,
                6,
            ),
            Self::TimeZone(name) => number(5, name.len() as u64, 1).map(|()| out.put(name)),
            Self::Catalog(name) => number(6, name.len() as u64, 1).map(|()| out.put(name)),
            Self::TimeNames(locale) => number(7, locale.into(), 2),
            Self::DatabaseCollation(collation) => number(8, collation.0.into(), 2),
            Self::TablesToUpdate(bits) => number(9, bits, 8),
            Self::SourceEventSize(size) => number(10, size.into(), 4),
            Self::Invoker(user, host) => {
                number(11, user.len() as u64, 1)?;
                out.put(user);
                out.put_prefixed(host, 1, "the invoker's host")
            }
            Self::Databases(ref names)
                if names.len() <= MOST_DATABASES.into() && !names.concat().contains(&0) =>
            {
                number(12, names.len() as u64, 1)
                    .map(|()| names.iter().for_each(|name| out.put_terminated(name)))
            }
            Self::TooManyDatabases(marker) if marker > MOST_DATABASES => {
                number(12, marker.into(), 1)
            }
            Self::Microseconds(fraction) => number(13, fraction.into(), 3),
            Self::ExplicitTimestampDefaults(setting) => number(16, setting.into(), 1),
            Self::DdlXid(xid) => number(17, xid, 8),
            Self::DefaultUtf8mb4Collation(collation) => number(18, collation.0.into(), 2),
            Self::RequirePrimaryKey(setting) => number(19, setting.into(), 1),
            Self::DefaultTableEncryption(setting) => number(20, setting.into(), 1),
            Self::CascadeTriggers(setting) => number(21, setting.into(), 1),
            Self::MariaMicroseconds(fraction) => number(128, fraction.into(), 3),
            Self::MariaXid(xid) => number(129, xid, 8),
            Self::MariaGtidFlags(flags, alter) if alter.is_some() == (flags & ENDS_ALTER != 0) => {
                number(130, flags.into(), 1)
                    .map(|()| alter.into_iter().for_each(|sequence| out.put_u64(sequence)))
            }
            Self::MariaCollations(ref pairs) => {
                number(131, pairs.len() as u64, 1)?;
                pairs
                    .iter()
                    .flat_map(|pair| [pair.0, pair.1])
                    .for_each(|collation| out.put_u16(collation.0));
                Ok(())
            }
            Self::Unknown(code, rest) => {
                out.put_u8(code);
                out.put(rest);
                Ok(())
            }
            Self::Databases(_) | Self::TooManyDatabases(_) | Self::MariaGtidFlags(..) => {
                Err(Error::invalid(format!("{self:?} is not a possible status variable")))
            }
        }
    }
}
