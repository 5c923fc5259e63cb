//! A zero-copy parser and a byte-exact encoder for MySQL and MariaDB binary logs.
//!
//! ```
//! use binlog_codec::Reader;
//!
//! # let path = "tests/corpus/mysql-8.4/integers/binlog.000001";
//! let mut reader = Reader::open(path)?;
//! while let Some(event) = reader.next_event()? {
//!     let Some(rows) = event.rows()? else { continue };
//!     let mut changes = rows.changes();
//!     while let Some(change) = changes.next_change()? {
//!         println!("{}: {:?} -> {:?}", change.table(), change.before(), change.after());
//!     }
//! }
//! # Ok::<(), binlog_codec::Error>(())
//! ```
//!
//! Checksums are verified, compressed events are opened, and no input causes a panic. Whatever
//! could lose a row is an [`Error`] with an offset. What only needs telling is a [`Warning`].
//!
//! # Where to start
//!
//! The [`guide`] has a page for each job, and whole programs. A default server logs no column
//! names, so most readers need [Names, schemas and DDL](guide::schemas) early.
//!
//! | To | Use |
//! |---|---|
//! | Read a log | [`Reader`]; [`Decoder`] for [`Limits`], or bytes from elsewhere |
//! | Get column names from a default server | [`catalog::Catalog`], which follows DDL |
//! | Read many logs, a part of them, archives or encrypted ones | [`log_set::LogSet`] |
//! | Consume committed changes, and resume later | [`feed::Feed`] |
//! | Follow a live server | `client::Client`; or [`stream`], with a client crate of your own |
//! | Tell what a logged statement is | [`statement`] |
//! | Build or edit a log | [`Writer`], [`table::TableDef`], [`row::Rows::edit`], [`write::Mask`] |
//! | Get an event's exact bytes | [`Encoder`] |
//! | Choose rows, count them, or get them as vectors | [`select`], [`stats`], [`columns`] |
//! | Filter, or convert for a replica | [`replica`] |
//! | Print JSON or SQL, or undo changes | [`render`], [`sql`], [`flashback`] |
//!
//! # The model
//!
//! The same types are read, edited, built and written. Each layer holds the next:
//!
//! | Type | Is |
//! |---|---|
//! | [`Event`] | A header and a [`Body`], with a struct in [`event`] for each type |
//! | [`row::Rows`] | The encoded changes of one rows event, and their [`table::Table`] |
//! | [`row::Change`] | One insert, update or delete: a [`row::Row`] before, after or both |
//! | [`Value`] | One cell. [`value`], [`json`] and [`charset`] have its types. |
//!
//! All of them borrow from the reader. `into_owned` and [`value::OwnedValue`] make copies to keep.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `zstd`, `zlib` | Yes | MySQL's and MariaDB's compression |
//! | `charsets` | Yes | Text in character sets other than Unicode and ASCII |
//! | `client` | | A live server, by its URL |
//! | `encryption` | | Encrypted logs of MySQL and MariaDB |
//! | `csv` | | Schemas in TSV and CSV |
//! | `cli` | | The `binlog` command, with all of the above |
//! | `arbitrary` | | The `generate` module: valid logs for fuzzing your own code |
//! | `serde` | | `Serialize` for values, rows and changes, and rows as your own structs |
//! | `serde_json`, `jiff`, `chrono`, `time`, `rust_decimal` | | `TryFrom` to and from those crates' types |

#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod bytes;
mod decode;
mod digits;
mod encode;
mod error;
mod interop;
mod limits;
mod macros;
mod server;
mod spool;
mod sql_text;
mod warning;
mod window;
mod wire;
mod zlib;

pub mod catalog;
pub mod charset;
#[cfg(feature = "client")]
pub mod client;
pub mod column;
pub mod columns;
pub mod event;
pub mod feed;
pub mod flashback;
#[cfg(feature = "arbitrary")]
pub mod generate;
pub mod gtid;
#[cfg(any(doc, doctest))]
pub mod guide;
pub mod json;
pub mod log_set;
pub mod ndb;
pub mod read;
pub mod render;
pub mod replica;
pub mod row;
pub mod select;
pub mod sql;
pub mod statement;
pub mod stats;
pub mod stream;
pub mod table;
pub mod transaction;
pub mod value;
pub mod write;

pub use bytes::Bytes;
pub use decode::{Decoder, Events, Wrappers};
pub use encode::Encoder;
pub use error::{Error, ErrorKind, Result};
pub use event::{Body, Event};
pub use limits::Limits;
pub use read::Reader;
pub use server::{Server, Vendor};
pub use value::Value;
pub use warning::{Warning, WarningKind};
pub use write::Writer;

/// A private field could take these traits from a type unnoticed, and break its users.
#[cfg(test)]
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    type File = std::fs::File;
    crosses_threads::<(Error, Warning, Event<'_>, Decoder, Encoder, Events<'_>)>();
    crosses_threads::<(Reader<read::Stream<File>>, read::Chunks<read::Stream<File>>)>();
    crosses_threads::<(row::Changes<'_>, row::OwnedRow, log_set::LogSet, ndb::Epochs)>();
    crosses_threads::<(Writer<File>, Writer<write::LogFiles>, write::Mask)>();
    crosses_threads::<(replica::Filter, replica::Converter, transaction::Committed)>();
    crosses_threads::<(render::JsonLines<File>, render::EventList<File>)>();
    crosses_threads::<(sql::Script<File>, flashback::Flashback)>();
    crosses_threads::<(stream::StreamDecoder, stream::Backup, stream::RelayWriter<File>)>();
};

#[cfg(all(doctest, feature = "client"))]
#[doc = include_str!("../README.md")]
struct Readme;
