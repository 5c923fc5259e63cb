//! Telling a log from another of the same name.

use std::fmt;
use std::str::FromStr;

use super::MAGIC;
use crate::{Body, Error, ErrorKind, Event, Result};

/// What tells a log from another of the same name, as `RESET BINARY LOGS AND GTIDS` makes.
///
/// It holds the server and the time of the format description, which a replication stream repeats
/// wherever it starts. Two logs can share a second, so it also holds the latest commit that it has
/// [followed](Self::follow). It prints as a short text, and parses from that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LogId {
    pub(crate) server_id: u32,
    /// When the log was started, in seconds since 1970 UTC.
    pub(crate) time: u32,
    commit: Option<Commit>,
}

/// An Xid event. A server uses no number twice until it restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Commit {
    offset: u64,
    xid: u64,
}

impl LogId {
    /// The identity of the log that this event starts, if it starts one.
    #[inline]
    pub(crate) fn of(event: &Event<'_>) -> Option<Self> {
        let describes = matches!(event.body, Body::FormatDescription(_) | Body::StartV3(_));
        // A relay log also holds its source's descriptions, further on.
        let is_first = describes && event.offset() == Some(MAGIC.len() as u64);
        is_first.then_some(Self {
            server_id: event.header.server_id,
            time: event.header.timestamp,
            commit: None,
        })
    }

    /// Keeps `id` as that of the log that the events are in. It stays `None` until one starts.
    #[inline]
    pub(crate) fn follow(id: &mut Option<Self>, event: &Event<'_>) {
        if let Some(new) = Self::of(event) {
            *id = Some(new);
        } else if let (Body::Xid(commit), Some(id)) = (&event.body, id) {
            id.commit = event.offset().map(|offset| Commit { offset, xid: commit.xid });
        }
    }

    /// Where the commit is that it remembers.
    #[cfg(feature = "client")]
    pub(crate) fn commit_offset(&self) -> Option<u64> {
        self.commit.map(|commit| commit.offset)
    }

    /// Checks an event of the log that should be this one. Events may be left out.
    ///
    /// # Errors
    /// [`ErrorKind::Gap`] if the event shows that it is another log.
    pub(crate) fn check(&self, event: &Event<'_>) -> Result<()> {
        let difference = match Self::of(event) {
            Some(found) if found.server_id != self.server_id => {
                format!("server {} wrote it, not server {}", found.server_id, self.server_id)
            }
            Some(found) if found.time != self.time => {
                format!("it was started at Unix time {}, not {}", found.time, self.time)
            }
            _ => match self.commit {
                Some(commit) if commit.is_contradicted_by(event) => {
                    format!("it lacks the commit that was at offset {}", commit.offset)
                }
                _ => return Ok(()),
            },
        };
        Err(replaced(&difference))
    }
}

/// The error for a log that is not the one that was read before.
pub(crate) fn replaced(difference: &str) -> Error {
    let cause = format!(
        "this is a different log of the same name, as after RESET MASTER or \
         RESET BINARY LOGS AND GTIDS: {difference}"
    );
    Error::new(ErrorKind::Gap, cause)
}

impl Commit {
    fn is_contradicted_by(self, event: &Event<'_>) -> bool {
        let (Some(start), Some(end)) = (event.offset(), event.end_offset()) else { return false };
        if !(start..end).contains(&self.offset) {
            return false;
        }
        match &event.body {
            _ if start != self.offset => true,
            Body::Xid(commit) => commit.xid != self.xid,
            // The events of a compressed transaction share one offset.
            Body::TransactionPayload(_) => false,
            // A stream's own events take no room in the log.
            Body::Heartbeat(_)
            | Body::HeartbeatV2(_)
            | Body::Rotate(_)
            | Body::GtidList(_)
            | Body::StartEncryption(_) => false,
            _ => event.wrapper().is_none(),
        }
    }
}

impl fmt::Display for LogId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.server_id, self.time)?;
        match self.commit {
            Some(Commit { offset, xid }) => write!(f, ":{offset}:{xid}"),
            None => Ok(()),
        }
    }
}

impl FromStr for LogId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let numbers = text.split(':').map(|number| number.parse::<u64>().ok());
            let (server_id, time, commit) = match numbers.collect::<Option<Vec<_>>>()?[..] {
                [server_id, time] => (server_id, time, None),
                [server_id, time, offset, xid] => (server_id, time, Some(Commit { offset, xid })),
                _ => return None,
            };
            Some(Self {
                server_id: server_id.try_into().ok()?,
                time: time.try_into().ok()?,
                commit,
            })
        };
        parse().ok_or_else(|| Error::invalid(format!("{text:?} is not the identity of a log")))
    }
}
