//! Transactions: where they start and end.

mod boundary;
mod keywords;

pub(crate) use boundary::Boundaries;
pub(crate) use keywords::keywords;
