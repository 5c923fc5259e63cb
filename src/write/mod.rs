//! Writing logs that servers apply: from values, or from events that were read and edited.

mod build;
mod clock;
mod file;
mod mask;
mod output;
mod rebuild;
mod repair;
mod sink;
mod statement;
mod transaction;

use build::Builder;
use clock::Clock;
use file::Positions;
pub use mask::Mask;
use output::Output;
pub use rebuild::rebuild;
pub use sink::{LogFiles, Sink};
use statement::RowsStatement;

use crate::event::{Body, Checksum, Event, FormatDescriptionEvent};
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
/// statement whose rows were all removed is left out, with its maps and its note. A transaction
/// whose statements were all removed stays as an empty one, so that its GTID is not lost.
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
    statement: RowsStatement,
    boundaries: Boundaries,
    /// A GTID event that no statement has followed yet.
    pending_gtid: Option<Event<'static>>,
    clock: Clock,
    builder: Builder,
    /// The server to describe before the first event.
    undescribed: Option<Server>,
    checksum: Option<Checksum>,
    server_id: Option<u32>,
    max_rows_size: usize,
    /// The offset of the last compressed event that was written as it was stored.
    stored_wrapper: Option<u64>,
    failure: Option<Error>,
}

impl<S: Sink> Writer<S> {
    /// A writer whose first event must be a format description.
    pub fn new(sink: S) -> Self {
        Self {
            output: Output::new(sink),
            statement: RowsStatement::default(),
            boundaries: Boundaries::as_given(),
            pending_gtid: None,
            clock: Clock::default(),
            builder: Builder::default(),
            undescribed: None,
            checksum: None,
            server_id: None,
            max_rows_size: 8192,
            stored_wrapper: None,
            failure: None,
        }
    }

    /// A writer that starts the log as this server would. By default it has checksums and server
    /// id 1, and MySQL's transactions are anonymous.
    pub fn for_server(sink: S, server: Server) -> Self {
        Self { undescribed: Some(server), ..Self::new(sink) }
    }

    /// A writer that repairs nothing, and so copies a log byte for byte if it is read with
    /// [`Wrappers::Keep`](crate::Wrappers::Keep). It cannot be used with [`LogFiles`].
    pub fn verbatim(sink: S) -> Self {
        let mut writer = Self::new(sink);
        writer.output.file.positions = Positions::None;
        writer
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
            match &event.body {
                Body::Rows(built)
                    if built.rows.offset == 0
                        && built.rows.images().len() > writer.max_rows_size =>
                {
                    writer.accept_split(event, built)
                }
                _ => writer.accept(event),
            }
        })
    }

    /// As [`write`](Self::write), for events that are read with
    /// [`Wrappers::Both`](crate::Wrappers::Both): a compressed event is written as it was stored,
    /// and those inside it are passed over. With [`verbatim`](Self::verbatim), that copies a log
    /// while all of it is looked at.
    ///
    /// # Errors
    /// As `write`, and if an event comes without the compressed one that it was in.
    pub fn write_as_stored(&mut self, event: &Event<'_>) -> Result<()> {
        if event.origin.opened {
            self.stored_wrapper = event.offset();
            let mut closed = event.clone();
            closed.origin.opened = false;
            return self.write(&closed);
        }
        if event.wrapper().is_none() {
            return self.write(event);
        }
        if self.stored_wrapper != event.offset() {
            return Err(event.locate(Error::invalid("its compressed event was not given first")));
        }
        Ok(())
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
}
