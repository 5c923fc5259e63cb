//! A feed that a server fills.

use std::{fmt, io};

use super::Client;
use super::dump::Dump;
use super::end::End;
use super::resume::resume;
use super::retry::Retry;
use crate::event::{EventType, FIRST_EVENT_OFFSET};
use crate::feed::{Checkpoint, Feed, Item};
use crate::read::LogId;
use crate::select::RowSelection;
use crate::stream::StreamDecoder;
use crate::warning::Warnings;
use crate::{Error, ErrorKind, Result, Warning};

/// A server's [`Item`]s, from [`Client::feed`]. A lost connection is made again, and neither loses
/// nor repeats one. An idle server gives the last checkpoint again at each heartbeat.
///
/// [`next_item`](Self::next_item) lends each item. As an `Iterator` it gives owned ones. Nothing
/// follows an error.
pub struct Subscription {
    client: Client,
    dump: Dump,
    stream: StreamDecoder,
    feed: Feed,
    /// The checkpoint that the connection started from.
    start: Checkpoint,
    /// The last log that the connection has started.
    log: String,
    /// The connection has given a heartbeat.
    has_been_idle: bool,
    retry: Retry,
    /// `None` if the client follows.
    end: Option<End>,
    has_ended: bool,
    has_failed: bool,
    warnings: Warnings,
}

impl Subscription {
    pub(super) fn start(client: &Client, from: Option<&Checkpoint>) -> Result<Self> {
        let client = client.for_one_consumer();
        let mut connection = client.connect()?;
        let mut warnings = Warnings::default();
        connection.check_settings(&mut warnings)?;
        let mut start = from.cloned().unwrap_or_else(|| {
            crate::transaction::Checkpoint::new("", FIRST_EVENT_OFFSET, Default::default()).into()
        });
        if start.position().file.is_empty() && start.position().gtids.is_empty() {
            let mut position = start.position().clone();
            // No log lists the GTIDs that a restored dump brought.
            if connection.has_gtids() && !connection.server.is_mariadb() {
                position.gtids = connection.value("SELECT @@GLOBAL.gtid_purged")?.parse()?;
            }
            position.file = connection.logs()?.swap_remove(0).name;
            position.offset = FIRST_EVENT_OFFSET;
            let mut catalog = start.catalog().clone();
            if let Ok(setting) = connection.variable("lower_case_table_names").parse() {
                catalog = catalog.with_lower_case_table_names(setting);
            }
            start = Checkpoint::new(position, catalog);
        }
        let end = if client.follows { None } else { Some(End::of(connection.last_log()?)) };
        Ok(Self {
            dump: resume(&client, connection, start.position())?,
            client,
            stream: StreamDecoder::new(),
            feed: Feed::resuming(&start),
            start,
            log: String::new(),
            has_been_idle: false,
            retry: Retry::default(),
            end,
            has_ended: false,
            has_failed: false,
            warnings,
        })
    }

    /// As [`Feed::with_selection`].
    #[must_use]
    pub fn with_selection(self, selection: RowSelection) -> Self {
        Self { feed: self.feed.with_selection(selection), ..self }
    }

    /// The warnings since the last call: the feed's, and those about the server's settings.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let mut warnings = self.warnings.take();
        warnings.extend(self.feed.take_warnings());
        warnings
    }

    /// Waits for the next item. `None` is the end of the logs, for a client that does not
    /// [follow](Client::with_following) them.
    ///
    /// # Errors
    /// As [`Client::feed`] and [`Feed::push`], or if the server stays away past the client's
    /// [patience](Client::with_patience).
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>> {
        if self.has_failed {
            return Ok(None);
        }
        while !self.has_ended && !self.feed.has_items() {
            self.receive().inspect_err(|_| self.has_failed = true)?;
        }
        self.feed.next_item().inspect_err(|_| self.has_failed = true)
    }

    fn receive(&mut self) -> Result<()> {
        match self.dump.advance() {
            Ok(true) => {}
            Ok(false) => {
                if self.end.as_mut().is_some_and(|end| !end.is_reached_by(&self.stream)) {
                    return self.reconnect(None);
                }
                self.has_ended = true;
                return self.feed.finish();
            }
            Err(error) => return self.reconnect(Some(error)),
        }
        if matches!(EventType::of(&self.dump.bytes), EventType::HEARTBEAT | EventType::HEARTBEAT_V2)
        {
            self.has_been_idle = true;
        }
        let mut received = self.stream.decode_event(&self.dump.bytes)?;
        let file = received.file();
        while let Some(event) = received.next_event()? {
            if LogId::of(&event).is_some() {
                // A stream that outlives a reset may go on in the new first log.
                if (file.len(), file) <= (self.log.len(), &self.log) {
                    let cause = format!("the server's logs were reset: it went back to {file}");
                    return Err(Error::new(ErrorKind::Gap, cause));
                }
                self.log = file.into();
            }
            self.feed.push(file, &event)?;
        }
        Ok(())
    }

    #[cold]
    fn reconnect(&mut self, mut lost: Option<Error>) -> Result<()> {
        self.feed.restart();
        let mut has_worked = self.has_been_idle;
        if let Some(reached) = self.feed.checkpoint() {
            has_worked |= reached.position() != self.start.position();
            self.start = reached.clone();
        }
        let cause = lost.as_ref().and_then(Error::io_error).map(io::Error::kind);
        if has_worked {
            self.retry = Retry::default();
        } else if cause == Some(io::ErrorKind::TimedOut) {
            // A server sends no heartbeat while it looks for the start, which may take it long.
            self.client.least_timeout = self.client.timeout().saturating_mul(2);
        }
        self.dump = loop {
            if let Some(error) = lost {
                self.retry.wait(error, self.client.patience)?;
            }
            let resumed = self.client.connect().and_then(|connection| {
                connection.check_settings(&mut Warnings::default())?;
                resume(&self.client, connection, self.start.position())
            });
            match resumed {
                Ok(dump) => break dump,
                Err(error) => lost = Some(error),
            }
        };
        self.stream = StreamDecoder::new();
        self.log.clear();
        self.has_been_idle = false;
        Ok(())
    }
}

impl Iterator for Subscription {
    type Item = Result<Item<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_item().map(|item| item.map(Item::into_owned)).transpose()
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").field("client", &self.client).finish_non_exhaustive()
    }
}
