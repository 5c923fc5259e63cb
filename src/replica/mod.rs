//! What a replica does with a log: which events it applies, and which values it stores.
//!
//! - [`Rules`] are its replication filters, and a [`Filter`] applies them to a log.
//! - [`Replica::check`] is its type check, which also tells of rows that it would misread.
//! - A [`Converter`] turns a log into one that has the replica's own types and events.
//! - [`temporal`] converts between the old and new formats of TIME, DATETIME and TIMESTAMP.

mod cache;
mod convert;
mod filter;
mod notice;
pub mod temporal;
mod types;

pub use convert::Converter;
pub use filter::{Filter, MapOutcome, Rules, Subject};
pub use notice::{Notice, NoticeKind};
pub use types::{ColumnCheck, Replica, TableCheck, TypeConversions, Verdict};
