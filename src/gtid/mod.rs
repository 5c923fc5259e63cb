//! Global transaction identifiers, and the sets and positions made of them.
//!
//! MySQL names a transaction with a [`Gtid`] and tracks progress in a [`GtidSet`]. MariaDB has
//! [`MariaGtid`] and [`MariaGtidState`]. All of them parse from and print as the servers' text.
//! [`AnyGtid`] and [`AnyGtidSet`] hold either vendor's.

mod any;
mod id;
mod intervals;
mod maria;
mod set;
mod set_codec;
mod set_text;
mod tag;
#[cfg(test)]
mod tests;
mod uuid;

pub use any::{AnyGtid, AnyGtidSet};
pub use id::Gtid;
pub use maria::{MariaGtid, MariaGtidState};
pub use set::GtidSet;
pub use tag::Tag;
pub use uuid::Uuid;

use crate::Error;

/// Quotes only the start of the text, since a set can run to megabytes.
#[cold]
fn invalid_text(text: &str, expected: &str) -> Error {
    let start: String = text.chars().take(80).collect();
    let ellipsis = if start.len() < text.len() { "..." } else { "" };
    Error::invalid(format!("{start:?}{ellipsis} is not {expected}"))
}
