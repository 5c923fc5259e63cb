//! Logs as scripts that the `mysql` and `mariadb` clients replay.

mod client;
mod control;
mod encoded;
mod json;
mod literal;
mod output;
mod plain;
mod session;
mod statement;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

pub(crate) use client::is_among;
use control::{Carried, Open};
use encoded::Batch;
use output::{Output, Withheld};
use session::Session;
use statement::LoadFiles;

use crate::event::{Body, Event, EventFlags, TableMapFlags};
use crate::transaction::Boundaries;
use crate::warning::Warnings;
use crate::{Error, Result, Server, Warning, WarningKind};

/// Writes events as a script for the `mysql` and `mariadb` clients.
///
/// A transaction is written once its end has come, so a script never holds half of one, whatever
/// error ends the reading. One past 8 MiB waits in a temporary file. Dropping a script writes
/// nothing, so end with [`finish`](Self::finish).
///
/// ```
/// use binlog_codec::{Reader, Server, Writer, sql::Script, table::TableDef};
///
/// let server = Server::MYSQL_8_4;
/// let users = TableDef::new("shop", "users").column("id", "INT").column("name", "TEXT").build(server)?;
/// let mut writer = Writer::for_server(Vec::new(), server);
/// writer.insert(&users, &[1.into(), "O'Neil".into()])?;
/// writer.commit()?;
/// let log = writer.finish()?;
///
/// let mut text = Vec::new();
/// let mut script = Script::plain(&mut text);
/// let mut reader = Reader::from_slice(&log);
/// while let Some(event) = reader.next_event()? {
///     script.write(&event)?;
/// }
/// script.finish()?;
/// let expected = "INSERT INTO `shop`.`users` (`id`, `name`) VALUES\n(1, 'O''Neil');\nCOMMIT;";
/// assert!(String::from_utf8_lossy(&text).contains(expected));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Debug)]
pub struct Script<W> {
    plain: bool,
    keeps_gtids: bool,
    passes_gaps: bool,
    max_packet: usize,

    output: Output<W>,
    server: Option<Server>,
    boundaries: Boundaries,
    /// `None` between transactions, and in the rest of one that had an error.
    open: Option<Open>,
    carried: Carried,
    session: Session,
    batch: Batch,
    loads: LoadFiles,
    /// In plain SQL, the XA transactions that await their fate, and where they were prepared.
    prepared: BTreeMap<String, (Option<u64>, Withheld)>,
    largest_packet: usize,
    has_seen_triggers: bool,
    warnings: Warnings,
}

impl<W: Write> Script<W> {
    /// A script that has a server apply the log as a replica would: rows as `BINLOG` statements,
    /// under their GTIDs. It needs an administrator's privileges and a server of the log's vendor.
    pub fn new(out: W) -> Self {
        Self {
            plain: false,
            keeps_gtids: true,
            passes_gaps: false,
            max_packet: 4 << 20,
            output: Output::new(out),
            server: None,
            boundaries: Boundaries::default(),
            open: None,
            carried: Carried::default(),
            session: Session::default(),
            batch: Batch::default(),
            loads: LoadFiles::default(),
            prepared: BTreeMap::new(),
            largest_packet: 0,
            has_seen_triggers: false,
            warnings: Warnings::default(),
        }
    }

    /// A script with rows as `INSERT`, `UPDATE` and `DELETE`, and no GTIDs, for any user of either
    /// vendor's server. Column names must come from the log or from a
    /// [schema](crate::Decoder::with_schema).
    pub fn plain(out: W) -> Self {
        Self { plain: true, keeps_gtids: false, ..Self::new(out) }
    }

    /// Whether the transactions keep their GTIDs, as by default, or get new ones from the target.
    /// A [plain](Self::plain) script never keeps them.
    #[must_use]
    pub fn with_gtids(self, keeps: bool) -> Self {
        Self { keeps_gtids: keeps && !self.plain, ..self }
    }

    /// Warns and goes on where changes are missing: at an incident, and in plain SQL at the commit
    /// of an XA transaction that was prepared before the first event.
    #[must_use]
    pub fn with_gaps_allowed(self, allowed: bool) -> Self {
        Self { passes_gaps: allowed, ..self }
    }

    /// Sets the target's `max_allowed_packet`, which rows are split to fit. The default is 4 MiB.
    #[must_use]
    pub fn with_max_packet(self, max_packet: usize) -> Self {
        Self { max_packet, ..self }
    }

    /// Sets where the files that `LOAD DATA` statements read are left. The default is the system's
    /// temporary folder.
    #[must_use]
    pub fn with_load_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.loads.folder = Some(folder.into());
        self
    }

    /// Adds an event. A format description has to come first.
    ///
    /// # Errors
    /// At an incident, if the event cannot be written as SQL, or if writing fails. All of the
    /// event's transaction is left out then.
    pub fn write(&mut self, event: &Event<'_>) -> Result<()> {
        self.accept(event).map_err(|error| {
            self.withhold();
            event.locate(error)
        })
    }

    /// Takes the warnings so far: what whoever runs the script has to know. Nothing failed.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.take()
    }

    /// Writes every transaction that has ended, and flushes the output.
    ///
    /// # Errors
    /// If writing fails.
    pub fn flush(&mut self) -> Result<()> {
        self.output.flush()
    }

    /// Ends the script. A transaction with no end is left out, with a warning.
    ///
    /// # Errors
    /// If writing fails.
    pub fn finish(&mut self) -> Result<()> {
        self.abandon_transaction()?;
        self.boundaries = Boundaries::default();
        for (id, (offset, _)) in std::mem::take(&mut self.prepared) {
            self.warnings.push(
                WarningKind::Uncommitted,
                offset,
                format!("XA transaction {id} is only prepared, so it is left out"),
            );
        }
        self.close_session();
        self.output.release()?;
        self.flush()
    }

    fn accept(&mut self, event: &Event<'_>) -> Result<()> {
        let part = self.boundaries.step(event);
        event.rows()?;
        let Some(part) = part else { return self.accept_outside(event) };
        if part.starts {
            self.abandon_transaction()?;
            self.open_transaction(event)?;
        }
        if self.open.is_none() {
            return Ok(());
        }
        self.accept_inside(event)?;
        if !part.ends {
            return self.output.relieve();
        }
        self.open = None;
        self.output.release()
    }

    fn accept_outside(&mut self, event: &Event<'_>) -> Result<()> {
        match &event.body {
            // A replica's own description says nothing about its source's events.
            Body::FormatDescription(_)
                if self.server.is_some() && event.header.flags.contains(EventFlags::RELAY_LOG) => {}
            Body::FormatDescription(description) => {
                self.server = Some(description.format()?.server());
                if description.created != 0 {
                    self.abandon_transaction()?;
                    self.carried.restarted = description.created;
                }
            }
            Body::StartV3(start) => self.server = Some(start.format()?.server()),
            Body::Incident(_) => self.accept_inside(event)?,
            _ => {}
        }
        Ok(())
    }

    fn accept_inside(&mut self, event: &Event<'_>) -> Result<()> {
        match &event.body {
            Body::Rows(rows) if self.plain => return self.plain_rows(event, rows),
            Body::Rows(rows) => return self.encode_rows(event, rows),
            Body::TableMap(map) => {
                self.imply_start()?;
                if !self.plain {
                    return self.encode_map(event, map);
                } else if map.flags.contains(TableMapFlags::HAS_TRIGGERS) {
                    self.warn_of_triggers(event);
                }
            }
            // These may come between the rows events of a statement.
            Body::Compressed(_) if event.origin.opened => return Ok(()),
            Body::Unknown(_) | Body::Ignorable(_) => return Ok(()),
            _ => self.end_batch(event)?,
        }
        match &event.body {
            Body::Query(query) => self.query(event, query)?,
            Body::Xid(_) => self.commit(),
            Body::XaPrepare(end) => self.prepare_xa(event, end)?,
            Body::IntVar(variable) => self.set_integer(variable)?,
            Body::Rand(state) => {
                let [first, second] = state.seeds;
                writeln!(self.output.text, "SET rand_seed1 = {first}, rand_seed2 = {second};")?;
            }
            Body::UserVar(variable) => self.set_user_variable(event, variable)?,
            Body::BeginLoadQuery(block) => self.loads.begin(block)?,
            Body::AppendBlock(block) => self.loads.append(block)?,
            Body::DeleteFile(file) => self.loads.delete(file.file_id),
            Body::ExecuteLoadQuery(load) => self.load(event, load)?,
            Body::Incident(incident) => {
                let message = incident.message.to_string_lossy();
                self.gap(event, format!("the server lost changes here: {message:?}"))?;
            }
            Body::Load(_) | Body::ExecLoad(_) => {
                return Err(Error::unsupported(
                    "LOAD DATA from before MySQL 5.0.3 is not replayed",
                ));
            }
            Body::Compressed(_) => {
                return Err(Error::unsupported("the statement is compressed, and was not opened"));
            }
            _ => {}
        }
        Ok(())
    }

    fn server(&self) -> Result<Server> {
        self.server.ok_or_else(|| Error::invalid("no format description comes before this event"))
    }

    /// Warns of each new record, so that the last warning names the setting that will do.
    #[inline]
    fn check_packet(&mut self, event: &Event<'_>, size: usize) {
        if size > self.max_packet.max(self.largest_packet) {
            self.largest_packet = size;
            let need = format!("client and server need a max_allowed_packet of {size} bytes");
            self.warnings.push(
                WarningKind::NeedsSetting,
                event.offset(),
                format!("a statement cannot be split further, so {need}"),
            );
        }
    }

    fn warn_of_triggers(&mut self, event: &Event<'_>) {
        if !std::mem::replace(&mut self.has_seen_triggers, true) {
            self.warnings.push(
                WarningKind::FiresTriggers,
                event.offset(),
                "plain SQL fires triggers, though the log has their rows already",
            );
        }
    }
}
