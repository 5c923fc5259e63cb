//! The replication stream, with no I/O of its own.
//!
//! A client crate connects and authenticates. Then a [`Request`] gives the statement and the
//! command to send, [`Packets`] joins what comes back into payloads, and a [`StreamDecoder`] turns
//! those into events. A [`Backup`] or a [`RelayWriter`] stores them. A client that hands over
//! payloads or events needs only the later steps.
//!
//! ```
//! use binlog_codec::stream::{Packets, StreamDecoder};
//!
//! let arrived = std::fs::read("tests/corpus/mysql-8.4/dump-stream/stream.bin")?;
//! let (mut packets, mut stream, mut count) = (Packets::new(), StreamDecoder::new(), 0);
//! for chunk in arrived.chunks(1500) {
//!     packets.push(chunk);
//!     while let Some(payload) = packets.next_payload()? {
//!         let Some(mut received) = stream.decode(payload)? else { return Ok(()) };
//!         while let Some(event) = received.next_event()? {
//!             count += event.rows()?.map_or(Ok(0), |rows| rows.validate())?;
//!         }
//!     }
//! }
//! assert_eq!((count, stream.file()), (7, "binlog.000002"));
//! # Ok::<(), binlog_codec::Error>(())
//! ```

mod backup;
mod decode;
mod packets;
mod relay;
mod request;

pub use backup::Backup;
#[cfg(feature = "client")]
pub(crate) use decode::is_logged;
pub use decode::{Received, ServerError, StreamDecoder};
pub use packets::{Packets, frame};
pub use relay::RelayWriter;
pub use request::Request;
