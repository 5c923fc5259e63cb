//! A zero-copy parser and a byte-exact encoder for MySQL and MariaDB binary logs.

#![forbid(unsafe_code)]

mod bytes;
mod error;
mod wire;

pub mod charset;
pub mod gtid;
pub mod json;
pub mod value;

pub use bytes::Bytes;
pub use error::{Error, ErrorKind, Result};
