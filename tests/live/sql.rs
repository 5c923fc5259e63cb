//! `binlog sql`, piped to each server's own client.

mod corpus;
mod recipes;
pub(crate) mod support;
mod text;
