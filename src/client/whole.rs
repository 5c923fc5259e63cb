//! A stream by position that leaves no event out.
//!
//! MariaDB omits Annotate_rows events from the stream that the client crate can ask for. They are
//! taken from [a second one](Dump::with_annotations).

use super::Client;
use super::connection::ListedLog;
use super::dump::{Dump, Start};
use super::end::End;
use crate::event::{EventType, RawHeader};
use crate::stream::{Received, StreamDecoder, is_logged};
use crate::{Decoder, Error, ErrorKind, Result, Wrappers};

pub(super) struct WholeStream {
    client: Client,
    dump: Dump,
    stream: StreamDecoder,
    /// The log and offset that it was opened at.
    start: (String, u64),
    end: Option<End>,
    omits_annotations: bool,
    annotations: Option<Annotations>,
    /// The event that `dump` is at waits for the hole before it to be filled.
    is_ahead: bool,
}

/// The second stream. It has every event at its size, so offsets can be counted.
struct Annotations {
    dump: Dump,
    file: String,
    /// Where the event that `dump` is at ends.
    end: u64,
}

impl WholeStream {
    /// Unless the client follows, the stream should get to the end of `last_log`.
    pub(super) fn open(
        client: &Client,
        file: &str,
        offset: u64,
        last_log: Option<ListedLog>,
    ) -> Result<Self> {
        let connection = client.connect()?;
        Ok(Self {
            client: client.clone(),
            omits_annotations: connection.server.is_mariadb(),
            dump: Dump::open(client, connection, Start::At(file, offset))?,
            stream: StreamDecoder::new().with_decoder(Decoder::new().with_wrappers(Wrappers::Keep)),
            start: (file.into(), offset),
            end: last_log.map(End::of),
            annotations: None,
            is_ahead: false,
        })
    }

    pub(super) fn next(&mut self) -> Result<Option<Received<'_>>> {
        if self.is_ahead {
            self.is_ahead = false;
        } else if self.advance()? {
            self.is_ahead = self.omits_annotations && self.find_annotation()?;
        } else {
            return Ok(None);
        }
        let source = match &self.annotations {
            Some(annotations) if self.is_ahead => &annotations.dump,
            _ => &self.dump,
        };
        self.stream.decode_event(&source.bytes).map(Some)
    }

    fn advance(&mut self) -> Result<bool> {
        while !self.dump.advance()? {
            if self.end.as_mut().is_none_or(|end| end.is_reached_by(&self.stream)) {
                return Ok(false);
            }
            let (file, offset) = match self.stream.file() {
                "" => (&*self.start.0, self.start.1),
                file => (file, self.stream.offset()),
            };
            let reopened = Self::open(&self.client, file, offset, None)?;
            *self = Self { end: self.end.take(), ..reopened };
        }
        Ok(true)
    }

    /// Whether an event was left out before the one that `dump` is at. If so, the second stream is
    /// at it.
    fn find_annotation(&mut self) -> Result<bool> {
        let (file, offset) = (self.stream.file(), self.stream.offset());
        if !may_follow_annotation(&self.dump.bytes, offset) {
            return Ok(false);
        }
        // That stream fails at any event that the server cannot replace, so it may need reopening.
        let is_there = self.annotations.as_mut().is_some_and(|annotations| {
            annotations.file == file && annotations.reach(offset).unwrap_or(false)
        });
        let annotations = match &self.annotations {
            Some(annotations) if is_there => annotations,
            _ => self.annotations.insert(Annotations::open(&self.client, file, offset)?),
        };
        Ok(EventType::of(&annotations.dump.bytes) == EventType::ANNOTATE_ROWS)
    }
}

impl Annotations {
    /// A stream that is at the event at this offset.
    fn open(client: &Client, file: &str, offset: u64) -> Result<Self> {
        let dump = Dump::with_annotations(client, file, offset)?;
        let mut annotations = Self { dump, file: file.into(), end: offset };
        if !annotations.reach(offset)? {
            let cause = "the server does not send this event";
            return Err(Error::new(ErrorKind::Gap, cause).at(offset));
        }
        Ok(annotations)
    }

    /// Moves on to the event at this offset, and returns whether there is one.
    fn reach(&mut self, offset: u64) -> Result<bool> {
        while self.end <= offset && self.dump.advance()? {
            if !RawHeader::of(&self.dump.bytes).is_some_and(is_logged) {
                continue;
            }
            let start = self.end;
            self.end += self.dump.bytes.len() as u64;
            if start == offset {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// `due` is where the event before it ended.
fn may_follow_annotation(event: &[u8], due: u64) -> bool {
    let Some(raw) = RawHeader::of(event).filter(|&raw| is_logged(raw)) else { return false };
    match raw.header().log_pos {
        // From 11.4, the events inside a transaction have no position.
        0 => raw.event_type() == EventType::TABLE_MAP,
        end => end.wrapping_sub(raw.size()) != due as u32,
    }
}
