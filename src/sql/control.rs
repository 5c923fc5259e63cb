//! Where transactions start and end: GTIDs, XA, and what becomes of an unfinished one.

use std::io::Write;

use super::session::Session;
use super::{Script, encoded, is_among};
use crate::event::{
    Body, Event, EventFlags, GtidEvent, MariaGtidEvent, MariaGtidExtraFlags, MariaGtidFlags,
    QueryEvent, StatusVar, XaId, XaPrepareEvent,
};
use crate::lexer::keywords;
use crate::render::put_number;
use crate::transaction::xa_id;
use crate::value::Timestamp;
use crate::wire::Put;
use crate::{Error, Result, Server, WarningKind};

const START: &[u8] = b"START TRANSACTION;\n";
const COMMIT: &[u8] = b"COMMIT;\n";

/// What one transaction's text leaves set for the next.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Carried {
    has_begun: bool,
    described: Option<Server>,
    /// When the log's server started, if the target has yet to hear of it.
    pub(super) restarted: u32,
    has_next_gtid: bool,
    /// MariaDB's domain, server id, and whether replicas skip it or apply it alone.
    origin: Option<(u32, u32, bool, bool)>,
}

impl Carried {
    pub(super) fn has_gtid(&self) -> bool {
        self.has_next_gtid || self.origin.is_some()
    }
}

/// The transaction whose text is being held.
#[derive(Debug)]
pub(super) struct Open {
    offset: Option<u64>,
    before: Carried,
    /// A statement has started it on the target.
    started: bool,
}

impl<W: Write> Script<W> {
    pub(super) fn open_transaction(&mut self, event: &Event<'_>) -> Result<()> {
        let server = self.server()?;
        self.open = Some(Open { offset: event.offset(), before: self.carried, started: false });
        self.batch.start_transaction();
        if !std::mem::replace(&mut self.carried.has_begun, true) {
            self.output.text.put(b"SET autocommit = 1, completion_type = 0");
            // It lets the connection go on after XA PREPARE.
            self.output.text.put(if self.plain {
                &b";\n"[..]
            } else {
                b", pseudo_slave_mode = 1;\n"
            });
        }
        let is_news = self.carried.described != Some(server) || self.carried.restarted != 0;
        if is_news && !self.plain && server.version() >= (5, 1, 0) {
            self.release_gtid();
            let (id, created) = (event.header.server_id, self.carried.restarted);
            encoded::put_description(server, id, created, &mut self.output.text)?;
            (self.carried.described, self.carried.restarted) = (Some(server), 0);
            // After a description, MySQL takes a transaction with no GTID to be anonymous.
            self.carried.has_next_gtid = server.is_mysql_from(5, 6, 5);
            self.release_gtid();
        }
        self.put_place(event)?;
        match &event.body {
            _ if !self.keeps_gtids => {}
            Body::Gtid(start @ GtidEvent { gtid: Some(gtid), .. }) => {
                let out = &mut self.output.text;
                write!(out, "SET gtid_next = '{gtid}'")?;
                if let Some(time) = start.original_commit_time.or(start.commit_time) {
                    out.put(b" /*!80001 , original_commit_timestamp = ");
                    put_number(time, out);
                    out.put(b" */");
                }
                out.put(b";\n");
                self.carried.has_next_gtid = true;
            }
            Body::MariaGtid(start) => self.set_maria_gtid(event, start)?,
            _ => self.release_gtid(),
        }
        match &event.body {
            Body::MariaGtid(start) if start.flags.contains(MariaGtidFlags::STANDALONE) => {}
            Body::MariaGtid(MariaGtidEvent { xa_id: Some(id), .. }) => {
                self.start_xa(format!("XA START {id}").as_bytes());
            }
            Body::MariaGtid(_) => self.start(),
            _ => {}
        }
        Ok(())
    }

    /// A comment with what the selection flags take.
    fn put_place(&mut self, event: &Event<'_>) -> Result<()> {
        let Some(offset) = event.offset() else { return Ok(()) };
        let out = &mut self.output.text;
        out.put(b"-- at ");
        put_number(offset, out);
        out.put(b", ");
        Timestamp::new(event.header.timestamp, 0)?.print(out);
        out.put(b" UTC");
        match &event.body {
            Body::Gtid(GtidEvent { gtid: Some(gtid), .. }) if !self.keeps_gtids => {
                write!(out, ", {gtid}")?;
            }
            Body::MariaGtid(start) => write!(out, ", {}", start.gtid(&event.header))?,
            _ => {}
        }
        out.push(b'\n');
        Ok(())
    }

    fn set_maria_gtid(&mut self, event: &Event<'_>, start: &MariaGtidEvent<'_>) -> Result<()> {
        let (domain, server_id) = (start.domain, event.header.server_id);
        let skipped = event.header.flags.contains(EventFlags::SKIP_REPLICATION);
        let alone = !start.flags.contains(MariaGtidFlags::ALLOW_PARALLEL);
        let origin = Some((domain, server_id, skipped, alone));
        let out = &mut self.output.text;
        if std::mem::replace(&mut self.carried.origin, origin) != origin {
            writeln!(
                out,
                "SET gtid_domain_id = {domain}, server_id = {server_id}, \
                 skip_replication = {skipped}, skip_parallel_replication = {alone};"
            )?;
        }
        Ok(writeln!(out, "SET gtid_seq_no = {};", start.sequence)?)
    }

    /// After a transaction with a GTID, MySQL runs nothing until it is told about the next.
    fn release_gtid(&mut self) {
        if std::mem::take(&mut self.carried.has_next_gtid) {
            self.output.text.put(b"SET gtid_next = 'AUTOMATIC';\n");
        }
    }

    fn start(&mut self) {
        self.output.text.put(START);
        self.open.iter_mut().for_each(|open| open.started = true);
    }

    /// From 5.5 on, rows are always in a transaction, though reading may start after its `BEGIN`.
    pub(super) fn imply_start(&mut self) -> Result<()> {
        if !self.is_started() && self.server()?.version() >= (5, 5, 0) {
            self.boundaries.step(&Event::new(QueryEvent::new("", "BEGIN")));
            self.start();
        }
        Ok(())
    }

    fn is_started(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.started)
    }

    /// Only a privileged connection can leave an XA transaction prepared. So in plain SQL it is an
    /// ordinary one, whose text waits for its commit.
    fn start_xa(&mut self, statement: &[u8]) {
        if self.plain {
            self.session = Session::default();
            return self.start();
        }
        self.output.text.put(statement);
        self.output.text.put(b";\n");
        self.open.iter_mut().for_each(|open| open.started = true);
    }

    pub(super) fn commit(&mut self) {
        self.output.text.put(COMMIT);
    }

    pub(super) fn prepare_xa(&mut self, event: &Event<'_>, end: &XaPrepareEvent<'_>) -> Result<()> {
        let id = &end.id;
        match (self.plain, end.one_phase) {
            (false, false) => writeln!(self.output.text, "XA PREPARE {id};")?,
            (false, true) => writeln!(self.output.text, "XA COMMIT {id} ONE PHASE;")?,
            (true, true) => self.commit(),
            (true, false) => {
                let text = self.withhold();
                self.prepared.insert(id.to_string(), (event.offset(), text));
            }
        }
        Ok(())
    }

    pub(super) fn query(&mut self, event: &Event<'_>, query: &QueryEvent<'_>) -> Result<()> {
        let text = &query.statement[..];
        match text {
            b"BEGIN" => self.start(),
            b"COMMIT" => self.rejoin_statement(event).map(|()| self.commit())?,
            b"ROLLBACK" => self.output.text.put(b"ROLLBACK;\n"),
            [b'X', b'A', b' ', rest @ ..] => self.xa_statement(event, text, rest)?,
            // Of MariaDB's two-phase ALTER, the commit repeats the statement.
            _ if query.status.iter().any(is_void_alter) => {}
            _ => {
                if self.plain && creates_trigger(text) {
                    self.warn_of_triggers(event);
                }
                let creates = text.starts_with(b"CREATE TABLE ");
                let bare = text.strip_suffix(b" START TRANSACTION").filter(|_| creates);
                self.logged_statement(event, query, bare.filter(|_| self.plain).unwrap_or(text))?;
                self.open.iter_mut().for_each(|open| open.started |= bare.is_some());
                // CREATE TABLE ... SELECT has committed, and its rows are yet to come.
                if creates && self.plain && self.is_started() {
                    self.start();
                } else if creates && self.carried.origin.is_some() && self.is_started() {
                    let cause = "MariaDB gives CREATE TABLE ... SELECT a second GTID when a client \
                        replays it, so gtid_strict_mode would refuse the next transaction";
                    self.warnings.push(WarningKind::NeedsSetting, event.offset(), cause);
                }
            }
        }
        Ok(())
    }

    fn xa_statement(&mut self, event: &Event<'_>, text: &[u8], rest: &[u8]) -> Result<()> {
        let (verb, id) = parse_xa(rest)
            .ok_or_else(|| Error::malformed("an XA statement is not as servers write it"))?;
        match verb {
            "START" => self.start_xa(text),
            _ if !self.plain => [text, b";\n"].iter().for_each(|part| self.output.text.put(part)),
            "COMMIT" | "ROLLBACK" if self.is_started() => writeln!(self.output.text, "{verb};")?,
            "COMMIT" => match self.prepared.remove(&id.to_string()) {
                Some((_, text)) => {
                    self.output.resume(text)?;
                    self.session = Session::default();
                    self.commit();
                }
                None => self.gap(
                    event,
                    format!("XA transaction {id} commits, but its changes come before the start"),
                )?,
            },
            "ROLLBACK" => drop(self.prepared.remove(&id.to_string())),
            _ => {}
        }
        Ok(())
    }

    /// Changes are missing. If the script goes on, it uses up the GTID that this event has.
    pub(super) fn gap(&mut self, event: &Event<'_>, cause: String) -> Result<()> {
        if !self.passes_gaps {
            return Err(Error::unsupported(cause));
        }
        self.warnings.push(WarningKind::Gap, event.offset(), cause);
        if self.open.is_some() && self.carried.has_next_gtid && !self.is_started() {
            self.output.text.put(&[START, COMMIT].concat());
        }
        Ok(())
    }

    /// Takes back the open transaction's text, and all that it set.
    pub(super) fn withhold(&mut self) -> super::output::Withheld {
        self.carried = self.open.take().map_or(self.carried, |open| open.before);
        self.session = Session::default();
        self.output.withhold()
    }

    /// None of it is written: a rollback would not undo its changes to MyISAM tables, and MySQL
    /// would count the GTID of an XA transaction as applied.
    pub(super) fn abandon_transaction(&mut self) -> Result<()> {
        let Some(offset) = self.open.as_ref().map(|open| open.offset) else { return Ok(()) };
        self.withhold();
        self.warnings.push(
            WarningKind::Uncommitted,
            offset,
            "the transaction has no end, so it is rolled back",
        );
        self.release_gtid();
        self.output.text.put(b"-- An unfinished transaction is left out.\nROLLBACK;\n");
        self.output.release()
    }

    /// Leaves the connection fit for another script.
    pub(super) fn close_session(&mut self) {
        self.release_gtid();
        let Carried { has_begun, origin, .. } = std::mem::take(&mut self.carried);
        let out = &mut self.output.text;
        if origin.is_some() {
            out.put(b"SET gtid_domain_id = DEFAULT, server_id = DEFAULT, ");
            out.put(b"skip_replication = FALSE, skip_parallel_replication = FALSE;\n");
        }
        if has_begun {
            out.put(b"SET timestamp = DEFAULT");
            out.put(if self.plain { &b";\n"[..] } else { b", pseudo_slave_mode = 0;\n" });
        }
        self.session = Session::default();
    }
}

fn creates_trigger(statement: &[u8]) -> bool {
    let mut words = keywords(statement).take(8);
    words.next().is_some_and(|verb| is_among(verb, "CREATE"))
        && words.any(|word| is_among(word, "TRIGGER"))
}

fn is_void_alter(variable: StatusVar<'_>) -> bool {
    let void = MariaGtidExtraFlags::START_ALTER.0 | MariaGtidExtraFlags::ROLLBACK_ALTER.0;
    matches!(variable, StatusVar::MariaGtidFlags(flags, _) if flags & void != 0)
}

/// Reads `COMMIT X'61',X'',1` and the like.
fn parse_xa(text: &[u8]) -> Option<(&str, XaId<'static>)> {
    let (verb, id) = str::from_utf8(text).ok()?.split_once(' ')?;
    let id = xa_id(id.trim_end_matches(" ONE PHASE").as_bytes())?;
    ["START", "END", "COMMIT", "ROLLBACK"].contains(&verb).then_some((verb, id))
}
