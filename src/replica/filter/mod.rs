//! Applying a replica's rules to a log, so that what is left is still a valid log.

mod list;
mod maps;
mod pending;
mod rules;
mod subject;
mod usage;

use std::collections::HashSet;
use std::{fmt, mem};

pub use maps::MapOutcome;
use maps::Maps;
use pending::Pending;
pub use rules::Rules;
pub use subject::Subject;
pub(crate) use usage::RuleUsage;

use crate::event::{
    Body, Event, EventFlags, ExecuteLoadQueryEvent, LoadFileEvent, MariaGtidFlags, QueryEvent,
    RowsFlags, StatusVar, StatusVars, TableMapEvent, XaId,
};
use crate::statement::{Control, Statement};
use crate::transaction::{Boundaries, Emit, Stamp, control_of};
use crate::warning::Warnings;
use crate::{Error, Result, Warning, WarningKind};

/// How much of a statement a warning shows.
const QUOTED_CHARS: usize = 60;

type Subjects = Box<dyn FnMut(&QueryEvent<'_>) -> Option<Subject> + Send + Sync>;

/// Passes on the events that a replica with these [`Rules`] would apply.
///
/// What is left is a valid log. A statement goes with its variables, note and table maps, the last
/// rows event that is kept ends its statement, and an emptied transaction keeps its GTID.
///
/// ```
/// use binlog_codec::replica::{Filter, Rules};
/// use binlog_codec::{Reader, Writer};
///
/// let log = std::fs::read("tests/corpus/mysql-8.4/multi-table/binlog.000001")?;
/// let mut writer = Writer::new(Vec::new());
/// let mut filter = Filter::new(Rules::new().wild_ignore_table("%.audit%"));
/// for event in Reader::from_slice(&log) {
///     filter.apply(event?, |event| writer.write(&event))?;
///     for warning in filter.take_warnings() {
///         eprintln!("{warning}");
///     }
/// }
/// filter.finish(|event| writer.write(&event))?;
///
/// let mut tables = std::collections::BTreeSet::new();
/// for event in Reader::from_slice(&writer.finish()?) {
///     tables.extend(event?.rows()?.map(|rows| rows.table().to_string()));
/// }
/// assert_eq!(Vec::from_iter(tables), ["corpus.a", "corpus.b"]); // and not corpus.audit
/// # Ok::<(), binlog_codec::Error>(())
/// ```
pub struct Filter {
    rules: Rules,
    rules_in_any_case: Rules,
    usage: RuleUsage,
    subjects: Subjects,
    boundaries: Boundaries,
    transaction: Transaction,
    maps: Maps,
    pending: Pending,
    /// The ids of prepared transactions that were emptied.
    emptied_xa: HashSet<XaId<'static>>,
    warnings: Warnings,
}

#[derive(Clone, Copy, Debug, Default)]
struct Transaction {
    from_ignored_server: bool,
    has_gtid: bool,
    has_begin: bool,
    is_xa: bool,
    lost_changes: bool,
    /// A load from before MySQL 5.0.3 is decided at its first event, and runs at its last.
    drops_load: bool,
    /// It goes on in the next relay log.
    rotated: bool,
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter").field("rules", &self.rules).finish_non_exhaustive()
    }
}

impl Filter {
    /// A filter that learns the tables of a statement from [`Subject::of`].
    pub fn new(rules: Rules) -> Self {
        Self {
            rules_in_any_case: rules.clone().with_lower_case_names(true),
            rules,
            usage: RuleUsage::default(),
            subjects: Box::new(Subject::of),
            boundaries: Boundaries::default(),
            transaction: Transaction::default(),
            maps: Maps::default(),
            pending: Pending::default(),
            emptied_xa: HashSet::new(),
            warnings: Warnings::default(),
        }
    }

    /// Asks the caller what each statement writes, when table rules need to know. A statement for
    /// which it gives `None` is kept, with a [warning](WarningKind::UnjudgedStatement).
    #[must_use]
    pub fn with_subjects(
        self,
        subjects: impl FnMut(&QueryEvent<'_>) -> Option<Subject> + Send + Sync + 'static,
    ) -> Self {
        Self { subjects: Box::new(subjects), ..self }
    }

    /// What [`apply`](Self::apply) would make of this map, if it came next.
    ///
    /// # Errors
    /// If the table cannot be renamed.
    pub fn check_table_map(&mut self, map: &TableMapEvent<'_>) -> Result<MapOutcome> {
        Ok(self.maps.check(map, &self.rules, &mut self.usage, self.transaction.is_xa)?.0)
    }

    /// Takes the next event, and gives `emit` those that are kept and ready.
    ///
    /// A replica skips rows that have no table map in silence. Here they are passed on, so that
    /// reading them fails.
    ///
    /// # Errors
    /// If a statement gives one id to two tables or cannot be
    /// [rewritten](Rules::with_statements_rewritten), a compressed event was not opened, or `emit` fails.
    pub fn apply(
        &mut self,
        event: Event<'_>,
        mut emit: impl FnMut(Event<'_>) -> Result<()>,
    ) -> Result<()> {
        self.route(event, true, &mut emit)
    }

    /// Takes the warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.take()
    }

    /// Gives `emit` what is still held of a transaction that has no end, and warns of each rule that
    /// has [matched nothing](WarningKind::UnusedRule).
    ///
    /// # Errors
    /// If `emit` fails.
    pub fn finish(&mut self, mut emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()> {
        self.usage.report(&self.rules, &mut self.warnings);
        self.pending.release(&mut emit)
    }

    /// [`apply`](Self::apply), for a caller with rules of its own. A table map, rows or a statement
    /// that is not `wanted` is left out, whatever the rules here say.
    pub(crate) fn route(&mut self, event: Event<'_>, wanted: bool, emit: Emit<'_>) -> Result<()> {
        let control = control_of(&event);
        let Some(part) = self.boundaries.step_with(&event, control.as_ref()) else {
            return self.outside(event, emit);
        };
        if part.starts {
            self.pending.release(emit)?;
            self.maps.end_statement();
            self.usage.note_server(&self.rules, event.header.server_id);
            let from_ignored_server = !self.rules.keeps_server(event.header.server_id);
            self.transaction = Transaction { from_ignored_server, ..Transaction::default() };
        }
        if self.transaction.from_ignored_server {
            return Ok(());
        }
        if let Some(control) = control {
            return self.control(event, &control, emit);
        }
        match &event.body {
            Body::Gtid(_) => {
                self.transaction.has_gtid = true;
                emit(event)
            }
            Body::MariaGtid(gtid) => {
                self.transaction.has_gtid = true;
                self.transaction.is_xa = gtid.flags.contains(MariaGtidFlags::PREPARED_XA);
                if self.transaction.is_xa || gtid.flags.contains(MariaGtidFlags::STANDALONE) {
                    return self.pending.hold_opening(event, emit);
                }
                emit(event)
            }
            Body::TableMap(_) => self.map(event, wanted, emit),
            Body::Rows(_) | Body::PreGaRows(_) => self.rows(event, wanted, part.ends, emit),
            Body::Query(_) | Body::ExecuteLoadQuery(_) | Body::Load(_) | Body::ExecLoad(_) => {
                self.statement(event, wanted, part.ends, emit)
            }
            // A load that failed names no table, and its data may be one's that is left out.
            Body::DeleteFile(_) if self.pending.holds_file() => {
                self.drop_statement(&event, part.ends, emit)
            }
            Body::XaPrepare(prepare)
                if self.pending.has_opening() && self.transaction.lost_changes =>
            {
                if !prepare.one_phase {
                    self.emptied_xa.insert(prepare.id.clone().into_owned());
                    let message = format!(
                        "XA transaction {} has no changes left, so it becomes a plain empty \
                         transaction; a MySQL replica with these filters stops here (error 3898)",
                        prepare.id
                    );
                    self.warnings.push(WarningKind::EmptiedXa, event.offset(), message);
                }
                self.pending.commit_empty(&event, emit)
            }
            Body::TransactionPayload(_) | Body::Compressed(_) if !event.origin.opened => {
                Err(event
                    .locate(Error::invalid("a compressed event must be opened to be filtered")))
            }
            Body::RowsFragment(_) if self.maps.any_left_out() => {
                Err(event
                    .locate(Error::unsupported("a rows event in fragments cannot be filtered")))
            }
            Body::IntVar(_)
            | Body::Rand(_)
            | Body::UserVar(_)
            | Body::BeginLoadQuery(_)
            | Body::AppendBlock(_)
            | Body::RowsQuery(_)
            | Body::AnnotateRows(_)
            | Body::Compressed(_) => self.pending.hold_context(event, emit),
            _ => self.keep(event, emit),
        }
    }

    /// Events about the log overtake what is held, if the transaction can still go on.
    fn outside(&mut self, event: Event<'_>, emit: Emit<'_>) -> Result<()> {
        match event.body {
            Body::Incident(_) if !self.rules.keeps_server(event.header.server_id) => return Ok(()),
            Body::Rotate(_) | Body::Stop(_) => self.transaction.rotated = true,
            Body::FormatDescription(_) if !self.transaction.rotated => {
                self.pending.release(emit)?
            }
            _ => {}
        }
        emit(event)
    }

    fn keep(&mut self, event: Event<'_>, emit: Emit<'_>) -> Result<()> {
        self.pending.release(emit)?;
        emit(event)
    }

    fn map(&mut self, mut event: Event<'_>, wanted: bool, emit: Emit<'_>) -> Result<()> {
        let Body::TableMap(map) = &mut event.body else { return Ok(()) };
        let (outcome, kept) =
            self.maps.check(map, &self.rules, &mut self.usage, self.transaction.is_xa)?;
        if outcome == MapOutcome::DifferentTable {
            let cause = format!("the statement has given id {} to another table", map.table_id);
            let error = Error::malformed(cause).in_table(map.table());
            return Err(event.locate(error));
        }
        let kept = kept.filter(|_| wanted);
        self.maps.insert(map.table_id, kept.clone());
        match kept {
            Some(table) => map.set_table(table),
            None => {
                self.note_loss(&event);
                return Ok(());
            }
        }
        self.pending.hold_context(event, emit)
    }

    fn rows(
        &mut self,
        mut event: Event<'_>,
        wanted: bool,
        ends: bool,
        emit: Emit<'_>,
    ) -> Result<()> {
        let (id, flags) = match &event.body {
            Body::Rows(rows) => (rows.table_id, rows.flags),
            Body::PreGaRows(rows) => (rows.table_id, rows.flags),
            _ => return Ok(()),
        };
        let is_last = flags.contains(RowsFlags::END_OF_STATEMENT);
        let kept = match (self.maps.get(id), &mut event.body) {
            (Some(Some(table)), Body::Rows(rows)) => {
                rows.rows.set_table(table.clone());
                true
            }
            // MariaDB ends some statements with an empty event for no table.
            (None, Body::Rows(rows)) if rows.rows.is_empty() => !self.maps.any_left_out(),
            (table, _) => table != Some(&None),
        };
        if is_last {
            self.maps.end_statement();
        }
        if !wanted {
            self.note_loss(&event);
        }
        match (kept && wanted, is_last) {
            (true, true) => self.keep(event, emit),
            (true, false) => self.pending.hold_rows(event, emit),
            (false, true) => self.drop_statement(&event, ends, emit),
            (false, false) => {
                self.pending.drop_wrapper();
                Ok(())
            }
        }
    }

    /// No rule applies to the statements that shape a transaction.
    fn control(&mut self, mut event: Event<'_>, control: &Control, emit: Emit<'_>) -> Result<()> {
        let Body::Query(query) = &mut event.body else { return Ok(()) };
        self.maps.end_statement();
        // A script must not switch to a database that is left out.
        if !self.rules.keeps_statement(&query.database.to_string_lossy(), &Subject::Other) {
            event.header.flags.set(EventFlags::SUPPRESS_USE, true);
        }
        self.rewrite(query)?;
        if let Control::XaCommit { id: Some(id), .. } | Control::XaRollback(Some(id)) = control
            && self.emptied_xa.remove(id)
        {
            return self.pending.commit_empty(&event, emit);
        }
        let starts_xa = matches!(control, Control::XaStart(_));
        self.transaction.is_xa |= starts_xa;
        self.transaction.has_begin |= *control == Control::Begin;
        if self.boundaries.is_inside() && (starts_xa || self.pending.has_opening()) {
            return self.pending.hold_opening(event, emit);
        }
        self.keep(event, emit)
    }

    fn statement(
        &mut self,
        mut event: Event<'_>,
        wanted: bool,
        ends: bool,
        emit: Emit<'_>,
    ) -> Result<()> {
        self.maps.end_statement();
        let kept = wanted && self.keeps_statement(&event);
        if kept && self.rules.rewrites_statements() && self.rules.has_rewrites() {
            self.rewrite_text(&mut event).map_err(|error| event.locate(error))?;
        }
        match &mut event.body {
            Body::Query(query) | Body::ExecuteLoadQuery(ExecuteLoadQueryEvent { query, .. }) => {
                self.rewrite(query)?;
            }
            Body::Load(load) => {
                if let Some(new) = self.rules.rewritten(&load.database.to_string_lossy()) {
                    load.database = new.to_owned().into();
                }
                if load.first_block.is_some() {
                    self.transaction.drops_load = !kept;
                    return self.pending.hold_context(event, emit);
                }
            }
            _ => {}
        }
        if kept {
            return self.keep(event, emit);
        }
        self.note_loss(&event);
        match &event.body {
            // The file was too large to hold back, so the replica is told to delete it.
            Body::ExecuteLoadQuery(ExecuteLoadQueryEvent { file_id, .. })
            | Body::ExecLoad(LoadFileEvent { file_id, .. })
                if !self.pending.holds_file() =>
            {
                self.pending.drop_statement(emit)?;
                emit(Event { body: Body::DeleteFile(LoadFileEvent::new(*file_id)), ..event })
            }
            Body::Query(query)
                if !self.transaction.has_begin
                    && !ends
                    && Statement::new(query).start_transaction().is_some() =>
            {
                emit(Stamp::of(&event).control("BEGIN"))
            }
            _ => self.drop_statement(&event, ends, emit),
        }
    }

    fn keeps_statement(&mut self, event: &Event<'_>) -> bool {
        let query = match &event.body {
            Body::Query(query) | Body::ExecuteLoadQuery(ExecuteLoadQueryEvent { query, .. }) => {
                query
            }
            Body::Load(load) => {
                let (database, table) = (&load.database, &load.table);
                return self
                    .rules
                    .keeps_table(&database.to_string_lossy(), &table.to_string_lossy());
            }
            _ => return !self.transaction.drops_load,
        };
        let database = query.database.to_string_lossy();
        let statement = Statement::new(query);
        self.usage.note_statement(&self.rules, &statement);
        let mut warn = |kind, message: String| {
            let text = statement.text();
            let start: String = text.chars().take(QUOTED_CHARS).collect();
            let more = if start.len() < text.len() { "..." } else { "" };
            self.warnings.push(kind, event.offset(), format!("{message}: {start:?}{more}"));
        };
        if !self.rules.keeps_statement(&database, &Subject::Other) {
            return false;
        }
        if self.rules.has_table_rules() {
            match (self.subjects)(query) {
                Some(subject) if !self.rules.keeps_statement(&database, &subject) => {
                    // Table maps have the server's spelling, and statements the user's.
                    if self.rules_in_any_case.keeps_statement(&database, &subject) {
                        let message = "a statement is left out only for the letter case of its \
                                       names, which a server with lower_case_table_names ignores";
                        warn(WarningKind::LetterCase, message.into());
                    }
                    return false;
                }
                Some(_) => {}
                None => warn(
                    WarningKind::UnjudgedStatement,
                    "table rules could not judge this statement, because the tables that it \
                     writes are unknown, so it is kept"
                        .into(),
                ),
            }
        }
        if self.rules.has_rewrites()
            && !self.rules.rewrites_statements()
            && let Some(old) = subject::rewritten_database(&statement, &self.rules)
        {
            warn(
                WarningKind::OldDatabaseName,
                format!("a statement mentions database {old:?}, and its text is not rewritten"),
            );
        }
        true
    }

    /// The offsets in a `LOAD DATA` event hold, since no database is named before its file.
    fn rewrite_text(&self, event: &mut Event<'_>) -> Result<()> {
        let (Body::Query(query) | Body::ExecuteLoadQuery(ExecuteLoadQueryEvent { query, .. })) =
            &mut event.body
        else {
            return Ok(());
        };
        let renamed = Statement::new(query).with_databases_renamed(|old| self.rules.rewritten(old));
        let refuse = |cause| Error::unsupported(format!("a database cannot be renamed: {cause}"));
        if let Some(text) = renamed.map_err(refuse)? {
            query.statement = text.into();
        }
        Ok(())
    }

    /// Renames the default database, and those by which MySQL schedules the statement.
    fn rewrite(&self, query: &mut QueryEvent<'_>) -> Result<()> {
        if !self.rules.has_rewrites() {
            return Ok(());
        }
        let new_name = |old: &[u8]| self.rules.rewritten(&String::from_utf8_lossy(old));
        if let Some(new) = new_name(&query.database) {
            query.database = new.to_owned().into();
        }
        let mut status = StatusVars::default();
        for mut variable in query.status.iter() {
            if let StatusVar::Databases(names) = &mut variable {
                for name in names {
                    *name = new_name(name).map_or(name, str::as_bytes);
                }
            }
            status.push(&variable)?;
        }
        query.status = status;
        Ok(())
    }

    fn drop_statement(&mut self, last: &Event<'_>, ends: bool, emit: Emit<'_>) -> Result<()> {
        self.pending.drop_statement(emit)?;
        if ends && self.transaction.has_gtid {
            self.pending.commit_empty(last, emit)
        } else {
            Ok(())
        }
    }

    fn note_loss(&mut self, event: &Event<'_>) {
        if !mem::replace(&mut self.transaction.lost_changes, true) && self.transaction.is_xa {
            let message = "changes inside an XA transaction are left out, which MySQL replicas \
                           do not support (error 3898)";
            self.warnings.push(WarningKind::FilteredInXa, event.offset(), message);
        }
    }
}
