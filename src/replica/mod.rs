//! What a replica does with a log: which events it applies, and which values it stores.
//!
//! [`Rules`] are its replication filters, and a [`Filter`] applies them to a log.

mod cache;
mod filter;
mod notice;

pub use filter::{Filter, MapOutcome, Rules, Subject};
pub use notice::{Notice, NoticeKind};
