//! Writing logs that servers apply: from values, or from events that were read and edited.

mod build;
mod file;
mod mask;
mod output;
mod sink;
mod spool;
mod statement;

use std::borrow::Cow;

use build::Builder;
use file::Positions;
pub use mask::Mask;
use output::Output;
pub use sink::{LogFiles, Sink};
use statement::Statement;

use crate::event::{
    Body, Checksum, Event, EventFlags, FormatDescriptionEvent, RowsEvent, RowsFlags,
};
use crate::gtid::GtidSet;
use crate::transaction::Boundaries;
use crate::{Error, ErrorKind, Result, Server};

/// What a [`Writer`] compresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// What was compressed when it was read.
    #[default]
    AsRead,
    /// What the server would: MySQL's transactions that have rows, with zstd, and MariaDB's
    /// statements and rows from 256 bytes, with zlib.
    On,
    /// Nothing.
    Off,
}

/// Writes a log, and owns all that depends on its layout.
///
/// Whichever events it is given, it computes sizes, positions, checksums and transaction lengths,
/// marks the last rows event of each statement, and writes a table map for every rows event. A
/// statement whose rows were all removed is left out, with its maps and its note.
///
/// [`new`](Self::new) copies a log that starts with its own format description.
/// [`for_server`](Self::for_server) builds one with [`query`](Self::query), [`insert`](Self::insert)
/// and the like:
///
/// ```
/// use binlog_codec::{Server, Writer, table::TableDef};
///
/// let server = Server::MYSQL_8_4;
/// let users = TableDef::new("shop", "users").column("id", "INT").column("name", "TEXT").build(server)?;
/// let mut writer = Writer::for_server(Vec::new(), server);
/// writer.insert(&users, &[1.into(), "Ada".into()])?;
/// writer.commit()?;
/// let log = writer.finish()?;
/// assert!(log.starts_with(b"\xfebin"));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
///
/// Output is buffered, and a transaction past 8 MiB waits in a temporary file. Dropping a writer
/// writes nothing, so end with [`finish`](Self::finish). After an I/O error every call fails.
#[derive(Debug)]
pub struct Writer<S> {
    output: Output<S>,
    statement: Statement,
    boundaries: Boundaries,
    builder: Builder,
    /// The server to describe before the first event.
    undescribed: Option<Server>,
    checksum: Option<Checksum>,
    server_id: Option<u32>,
    max_rows_size: usize,
    failure: Option<Error>,
}

impl<S: Sink> Writer<S> {
    /// A writer whose first event must be a format description.
    pub fn new(sink: S) -> Self {
        Self {
            output: Output::new(sink),
            statement: Statement::default(),
            boundaries: Boundaries::default(),
            builder: Builder::default(),
            undescribed: None,
            checksum: None,
            server_id: None,
            max_rows_size: 8192,
            failure: None,
        }
    }

    /// A writer that starts the log as this server would. By default it has checksums and server
    /// id 1, and MySQL's transactions are anonymous.
    pub fn for_server(sink: S, server: Server) -> Self {
        Self { undescribed: Some(server), ..Self::new(sink) }
    }

    /// Gives every event this checksum.
    #[must_use]
    pub fn with_checksum(self, checksum: Checksum) -> Self {
        Self { checksum: Some(checksum), ..self }
    }

    /// Gives every event this server id. MariaDB's GTIDs change with it.
    #[must_use]
    pub fn with_server_id(self, server_id: u32) -> Self {
        Self { server_id: Some(server_id), ..self }
    }

    /// Chooses what is compressed. A compressed event that was not opened is written as it is.
    #[must_use]
    pub fn with_compression(mut self, compression: Compression) -> Self {
        self.output.compression = compression;
        self
    }

    /// Sets the GTIDs that come before a log that it starts itself.
    #[must_use]
    pub fn with_previous_gtids(mut self, gtids: GtidSet) -> Self {
        self.output.executed.mysql = gtids;
        self
    }

    /// Sets the size at which built rows go on in another event: the server's
    /// `binlog_row_event_max_size`. The default is 8,192. Rows that were read are not split.
    #[must_use]
    pub fn with_max_rows_size(self, max_rows_size: usize) -> Self {
        Self { max_rows_size, ..self }
    }

    /// Repairs nothing, and so copies a log byte for byte if it is read with
    /// [`Wrappers::Keep`](crate::Wrappers::Keep). It cannot be used with [`LogFiles`].
    #[must_use]
    pub fn verbatim(mut self) -> Self {
        self.output.file.positions = Positions::None;
        self
    }

    /// The server that the log is for, once it is known.
    pub fn server(&self) -> Option<Server> {
        let described = match self.output.description.as_ref().map(|event| &event.body) {
            Some(Body::FormatDescription(description)) => description.format().ok(),
            _ => (self.output.file.offset() > 0).then(|| self.output.file.format()),
        };
        described.map(|format| format.server).or(self.undescribed)
    }

    /// Writes an event.
    ///
    /// With [`LogFiles`], events that start and end files are replaced by the writer's own.
    ///
    /// # Errors
    /// If a field does not fit the format, or writing fails.
    pub fn write(&mut self, event: &Event<'_>) -> Result<()> {
        self.guarded(|writer| {
            writer.end_built_statement()?;
            writer.accept(event)
        })
    }

    /// Gives the sink every transaction that has ended, and flushes it.
    ///
    /// # Errors
    /// If writing fails.
    pub fn flush(&mut self) -> Result<()> {
        self.guarded(|writer| {
            writer.output.file.drain()?;
            Ok(writer.output.file.sink.flush_output()?)
        })
    }

    /// Ends the log and returns the sink. A copied transaction with no end stays unfinished.
    ///
    /// # Errors
    /// If a built transaction was not committed, no event was written, or writing fails.
    pub fn finish(mut self) -> Result<S> {
        self.guarded(|writer| {
            writer.describe()?;
            writer.output.start_file()?;
            if writer.builder.is_open {
                writer.output.file.drain()?;
                return Err(Error::invalid("the last transaction was not committed"));
            }
            writer.release_unfinished()?;
            if writer.output.file.offset() == 0 {
                return Err(Error::invalid("a log needs at least a format description"));
            }
            writer.output.file.close()
        })?;
        Ok(self.output.file.sink)
    }

    /// After a failed write the log has a hole, which nothing may follow.
    #[inline]
    fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        work(self).inspect_err(|error| {
            if matches!(error.kind(), ErrorKind::Io | ErrorKind::FeatureDisabled) {
                self.failure = Some(error.clone());
            }
        })
    }

    #[inline]
    fn describe(&mut self) -> Result<()> {
        let Some(server) = self.undescribed else { return Ok(()) };
        let usual = if server.knows_checksums() { Checksum::CRC32 } else { Checksum::NONE };
        let description = self.stamped(FormatDescriptionEvent::new(server, usual));
        self.output.description = Some(self.adjusted(&description)?.into_owned().into_owned());
        self.undescribed = None;
        Ok(())
    }

    /// The event with the writer's server id and checksum.
    #[inline]
    fn adjusted<'e, 'a>(&self, event: &'e Event<'a>) -> Result<Cow<'e, Event<'a>>> {
        let mut event = Cow::Borrowed(event);
        if let Some(id) = self.server_id.filter(|&id| id != event.header.server_id) {
            event.to_mut().header.server_id = id;
        }
        if matches!(event.body, Body::FormatDescription(_))
            && let Event { header, body: Body::FormatDescription(description), .. } = event.to_mut()
        {
            match (&mut description.checksum, self.checksum) {
                (Some(own), Some(chosen)) => *own = chosen,
                (None, Some(Checksum::CRC32)) => {
                    return Err(Error::invalid("the log's server predates checksums"));
                }
                _ => {}
            }
            if self.output.file.positions != Positions::None {
                header.flags.set(EventFlags::IN_USE, false);
                description.wrong_crc = None;
            }
            self.output.check_compression(&description.format()?)?;
        }
        Ok(event)
    }

    fn accept(&mut self, event: &Event<'_>) -> Result<()> {
        // The events inside it come next, and stand for it.
        if event.origin.opened {
            return Ok(());
        }
        self.describe()?;
        let event = &*self.adjusted(event)?;
        let is_series = self.output.file.sink.series().is_some();
        if self.output.file.positions == Positions::None {
            if is_series {
                return Err(Error::invalid("a series of files cannot be written verbatim"));
            }
            self.output.start_file()?;
            return self.output.file.event(event);
        }
        let mut boundaries = self.boundaries;
        let Some(part) = boundaries.step(event) else {
            return self.accept_outside(event, is_series);
        };
        self.output.start_file()?;
        if self.output.file.offset() == 0 {
            return Err(event.locate(Error::invalid("a log must start with a format description")));
        }
        if part.starts {
            self.statement.end(&mut |event| self.output.event(event))?;
            self.output.release(false)?;
        }
        self.accept_inside(event)?;
        self.boundaries = boundaries;
        self.builder.is_open &= !part.ends;
        if is_series {
            self.output.executed.add(event);
        }
        if part.ends { self.output.release(true) } else { Ok(()) }
    }

    fn accept_inside(&mut self, event: &Event<'_>) -> Result<()> {
        let emit = &mut |event: &Event<'_>| self.output.event(event);
        match &event.body {
            Body::RowsQuery(_) | Body::AnnotateRows(_) => self.statement.note(event, emit),
            Body::TableMap(_) => self.statement.map(event, emit),
            Body::Rows(whole)
                if whole.rows.offset == 0 && whole.rows.images().len() > self.max_rows_size =>
            {
                let parts = whole.rows.split(self.max_rows_size)?;
                let last = parts.len() - 1;
                parts.into_iter().enumerate().try_for_each(|(index, rows)| {
                    let mut part = whole.with_rows(rows);
                    part.flags.set(
                        RowsFlags::END_OF_STATEMENT,
                        index == last && whole.flags.contains(RowsFlags::END_OF_STATEMENT),
                    );
                    let event =
                        Event { header: event.header, ..Event::new(RowsEvent::clone(&part)) };
                    self.statement.rows(&event, &part, emit)
                })
            }
            Body::Rows(rows) => self.statement.rows(event, rows, emit),
            // It holds an offset that no longer holds, and readers may skip it.
            Body::LargeTransaction(_) => Ok(()),
            // These may be rows that cannot be read, which need the maps before them.
            Body::Compressed(_)
            | Body::PreGaRows(_)
            | Body::RowsFragment(_)
            | Body::Unknown(_)
            | Body::Ignorable(_) => self.statement.opaque(event, emit),
            _ => self.statement.end(emit).and_then(|()| emit(event)),
        }
    }

    fn accept_outside(&mut self, event: &Event<'_>, is_series: bool) -> Result<()> {
        let format_of = |event: &Event<'_>| match &event.body {
            Body::FormatDescription(description) => description.format().ok(),
            _ => None,
        };
        match &event.body {
            Body::FormatDescription(_) if is_series => {
                if self.output.description.as_ref().and_then(format_of) != format_of(event) {
                    self.release_unfinished()?;
                    self.output.description = Some(event.clone().into_owned());
                    self.output.rotate()?;
                }
                Ok(())
            }
            Body::Rotate(_)
            | Body::Stop(_)
            | Body::BinlogCheckpoint(_)
            | Body::Heartbeat(_)
            | Body::HeartbeatV2(_)
                if is_series =>
            {
                Ok(())
            }
            Body::PreviousGtids(_) | Body::GtidList(_) if is_series => {
                self.output.executed.add(event);
                Ok(())
            }
            _ => {
                self.release_unfinished()?;
                self.output.start_file()?;
                self.output.file.event(event)
            }
        }
    }

    /// In a relay log the rest may follow, so nothing is marked as ended.
    fn release_unfinished(&mut self) -> Result<()> {
        self.statement.release(false, &mut |event| self.output.event(event))?;
        self.output.release(false)
    }
}
