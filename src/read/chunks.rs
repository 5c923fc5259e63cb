//! Cutting a log between transactions, for reading on several threads.

use std::io::Read;
use std::mem;

use super::source::{Owned, sealed::Buffer};
use super::{MAGIC, Reader, Slice, Source, Stream};
use crate::event::{EventType, RawHeader};
use crate::{Decoder, Error};

/// Readers of successive parts of a log, from [`Reader::chunks`].
#[derive(Debug)]
pub struct Chunks<S> {
    /// What has not been given out.
    rest: Option<Reader<S>>,
    size: usize,
}

impl<S: Source> Reader<S> {
    /// Cuts the rest of the log into chunks of whole transactions, each of at least `size` bytes
    /// but for the last. Each has a reader of its own, which can go to another thread.
    ///
    /// Cutting looks only at headers. A chunk's reader verifies its checksums, and reports any
    /// damage or I/O error where this reader would have. Nothing after the first error is reliable.
    ///
    /// Chunks of a slice borrow from it. Chunks of a stream own their bytes, so they refuse a
    /// transaction larger than [`max_event_size`](crate::Limits::max_event_size).
    ///
    /// ```
    /// use binlog_codec::Reader;
    ///
    /// let log = std::fs::read("tests/corpus/mysql-8.4/basic/binlog.000001")?;
    /// let events: usize = std::thread::scope(|scope| {
    ///     let chunks = Reader::from_slice(&log).chunks(1000);
    ///     let threads: Vec<_> = chunks.map(|chunk| scope.spawn(|| chunk.count())).collect();
    ///     threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    /// });
    /// assert_eq!(events, Reader::from_slice(&log).count());
    /// # Ok::<(), binlog_codec::Error>(())
    /// ```
    #[must_use]
    pub fn chunks(self, size: usize) -> Chunks<S> {
        Chunks { rest: Some(self), size }
    }

    /// The same reader with other bytes behind it.
    fn over<T>(self, source: impl FnOnce(S) -> T) -> Reader<T> {
        let Self { decoder, offset, size, iterator_failed, .. } = self;
        Reader { source: source(self.source), decoder, offset, size, base: offset, iterator_failed }
    }

    /// Hands the start of the log to a reader of `source`, and goes on after the cut.
    fn hand_over<T>(&mut self, source: T, search: Search) -> Reader<T> {
        let (offset, size) = (self.offset, mem::take(&mut self.size));
        self.offset = offset.saturating_add(search.at as u64);
        let decoder = mem::replace(&mut self.decoder, search.decoder);
        Reader { source, decoder, offset, size, base: offset, iterator_failed: false }
    }
}

impl<'a> Iterator for Chunks<Slice<'a>> {
    type Item = Reader<Slice<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.rest.as_mut()?;
        let mut search = Search::new(rest);
        if search.run(rest.source.rest, self.size) != Found::Cut {
            return self.rest.take();
        }
        let chunk = &rest.source.rest[..search.at];
        rest.source.consume(search.at);
        Some(rest.hand_over(Slice { whole: chunk, rest: chunk }, search))
    }
}

impl<R: Read> Iterator for Chunks<Stream<R>> {
    type Item = Reader<Owned>;

    fn next(&mut self) -> Option<Self::Item> {
        /// How far to read past what is needed, since the excess is copied to the next chunk.
        const AHEAD: usize = 32 << 10;
        let rest = self.rest.as_mut()?;
        let most = self.size.saturating_add(rest.decoder.limits().max_event_size as usize);
        let mut search = Search::new(rest);
        let mut ended = false;
        let failure = loop {
            let present = rest.source.bytes().len();
            match search.run(rest.source.bytes(), self.size) {
                Found::Cut => {
                    let window = rest.source.window.split_to(search.at);
                    return Some(rest.hand_over(Owned { window, failure: None }, search));
                }
                Found::Fault => break None,
                Found::Nothing if ended => break None,
                Found::Nothing if present > most => {
                    break Some(Error::limit("a transaction is too large to be read as a chunk"));
                }
                Found::Nothing => {}
            }
            let wanted = (present + present / 2).max(self.size.min(1 << 24)) + AHEAD;
            match rest.source.fill(wanted) {
                Ok(()) => ended = rest.source.bytes().len() < wanted,
                Err(error) => break Some(error),
            }
        };
        Some(self.rest.take()?.over(|stream| Owned { window: stream.window, failure }))
    }
}

/// A walk over headers that can go on when more bytes have arrived.
struct Search {
    /// It follows the events that change the format, and so suits the next chunk.
    decoder: Decoder,
    offset: u64,
    at: usize,
    after_commit: bool,
}

#[derive(PartialEq)]
enum Found {
    Cut,
    /// The bytes end first.
    Nothing,
    /// A reader stops here or before.
    Fault,
}

impl Search {
    fn new<S>(reader: &Reader<S>) -> Self {
        let mut decoder = reader.decoder.clone();
        decoder.interrupt();
        let at = if reader.offset == 0 { MAGIC.len() } else { reader.size };
        Self { decoder, offset: reader.offset, at, after_commit: false }
    }

    /// Moves to the first boundary that is past `size` and has an event after it.
    fn run(&mut self, bytes: &[u8], size: usize) -> Found {
        use EventType as T;
        while let Some(header) = bytes.get(self.at..).and_then(RawHeader::of) {
            let kind = header.event_type();
            let is_gtid =
                matches!(kind, T::GTID | T::ANONYMOUS_GTID | T::TAGGED_GTID | T::MARIA_GTID);
            if self.at >= size.max(1) && (is_gtid || self.after_commit) {
                return if self.decoder.format().is_some() { Found::Cut } else { Found::Fault };
            }
            let Ok(length) = self.decoder.size_of(header) else { return Found::Fault };
            let Some(event) = bytes[self.at..].get(..length) else { break };
            if matches!(
                kind,
                T::FORMAT_DESCRIPTION | T::START_V3 | T::START_ENCRYPTION | T::PERCONA_ENCRYPTION
            ) && self.decoder.load(event, self.offset.saturating_add(self.at as u64)).is_err()
            {
                return Found::Fault;
            }
            self.after_commit = kind == T::XID;
            self.at += length;
        }
        Found::Nothing
    }
}
