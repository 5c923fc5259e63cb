//! A zero-copy parser and a byte-exact encoder for MySQL and MariaDB binary logs.

#![forbid(unsafe_code)]

mod bytes;
mod decode;
mod digits;
mod encode;
mod error;
mod interop;
mod limits;
mod macros;
mod server;
mod window;
mod wire;
mod zlib;

pub mod charset;
pub mod column;
pub mod event;
pub mod flashback;
#[cfg(feature = "arbitrary")]
pub mod generate;
pub mod gtid;
pub mod json;
pub mod log_set;
pub mod ndb;
pub mod read;
pub mod render;
pub mod replica;
pub mod row;
pub mod sql;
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
pub use write::Writer;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
