//! Undoing the changes in a range of a log.

mod cautions;
mod conflicts;
mod digest;
mod fate;
mod intake;
mod journal;
mod later_ddl;
mod records;
mod stacks;
mod statement;
mod summary;
mod tables;
mod undo_log;

use std::io::{self, Write};
use std::mem;

use intake::Intake;
pub use summary::Summary;

use crate::event::{Body, Event};
use crate::replica::Rules;
use crate::select::{Matcher, RowSelection};
use crate::sql::Script;
use crate::transaction::{Committed, Transaction};
use crate::{Error, Result, Server, Warning, WarningKind};

/// What to do about a row that an undo would write, and that was changed again later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnConflict {
    /// Undo it all the same, with a [warning](WarningKind::Conflict).
    #[default]
    Warn,
    /// Warn, and leave out that change and the row's earlier ones.
    Skip,
    /// Warn, and give no undo. The same goes if later changes cannot all be checked.
    Fail,
}

#[derive(Clone, Copy, Debug, Default)]
struct Options {
    changed_columns: bool,
    on_conflict: OnConflict,
    tracks_ddl: bool,
    allows_later_ddl: bool,
}

impl Options {
    /// Whether the undo may be other than the inverse of each chosen change.
    fn revises(self) -> bool {
        self.changed_columns || self.on_conflict == OnConflict::Skip
    }
}

/// Takes the events of a range, then gives their inverse: the newest change first, and a
/// transaction for each that took effect.
///
/// The inverted rows wait in a temporary file, which is read backwards, so the input
/// may be a pipe and memory does not grow with the rows.
///
/// Give it the events after the range too, with [`push_later`](Self::push_later). It then finds the
/// rows that have changed again, and refuses if DDL has made the undo wrong.
///
/// ```
/// use binlog_codec::{Reader, Server, Writer, flashback::Flashback, table::TableDef};
///
/// let server = Server::MYSQL_8_4;
/// let users = TableDef::new("shop", "users").column("id", "INT").column("name", "TEXT").build(server)?;
/// let mut writer = Writer::for_server(Vec::new(), server);
/// writer.delete(&users, &[1.into(), "Ada".into()])?;
/// writer.commit()?;
/// let log = writer.finish()?;
///
/// let mut flashback = Flashback::new();
/// let mut reader = Reader::from_slice(&log);
/// while let Some(event) = reader.next_event()? {
///     flashback.push(&event)?;
/// }
/// let mut sql = Vec::new();
/// flashback.write_sql(&mut sql)?;
/// assert!(String::from_utf8_lossy(&sql).contains("VALUES\n(1, 'Ada');"));
///
/// let mut writer = Writer::new(Vec::new());
/// flashback.undo(|event| writer.write(&event))?;
/// assert!(writer.finish()?.starts_with(b"\xfebin"));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Flashback {
    range: Committed,
    later: Committed,
    intake: Intake,
    /// After it the undo has a hole, so none of it is given.
    refusal: Option<Error>,
    /// The outcome of `check`, with the number of conflicts, until the next event.
    verdict: Option<Result<u64>>,
    /// Those of conflicts, which other warnings must not crowd out.
    conflict_warnings: Vec<Warning>,
}

impl Flashback {
    /// A flashback of every table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Undoes only the tables and servers that the rules keep, under the names that they give.
    /// Push the events unfiltered: a statement may change a table from another default database.
    #[must_use]
    pub fn with_rules(mut self, rules: Rules) -> Self {
        self.intake.rules_in_any_case = rules.clone().with_lower_case_names(true);
        self.intake.rules = rules;
        self
    }

    /// Undoes only the selected changes. The range's others count as later ones.
    #[must_use]
    pub fn with_selection(mut self, selection: RowSelection) -> Self {
        self.intake.matcher = Matcher::new(selection);
        self
    }

    /// Has the undo of an update set only the columns that the update changed, so that later changes
    /// to the others stay, and are no conflict.
    #[must_use]
    pub fn with_changed_columns(mut self, changed_columns: bool) -> Self {
        self.intake.options.changed_columns = changed_columns;
        self
    }

    /// Chooses what becomes of rows that were changed again later.
    #[must_use]
    pub fn with_conflicts(mut self, on_conflict: OnConflict) -> Self {
        self.intake.options.on_conflict = on_conflict;
        self
    }

    /// Says that the events' decoder [follows DDL](crate::Decoder::with_catalog). Otherwise a later
    /// `MODIFY COLUMN` is refused unless the log has names, since a fixed schema may be from after it.
    #[must_use]
    pub fn with_tracked_ddl(mut self, tracks_ddl: bool) -> Self {
        self.intake.options.tracks_ddl = tracks_ddl;
        self
    }

    /// Only warns of later DDL that makes the undo wrong, as for a copy that has not had that DDL.
    #[must_use]
    pub fn with_later_ddl_allowed(mut self, allowed: bool) -> Self {
        self.intake.options.allows_later_ddl = allowed;
        self
    }

    /// Names the log of the events to come.
    pub fn set_file(&mut self, name: &str) {
        self.range.set_file(name);
        self.later.set_file(name);
        self.intake.journal.set_file(name);
    }

    /// The log that the last error's offset is in.
    pub fn file(&self) -> &str {
        self.intake.journal.file()
    }

    /// Takes the next event of the range.
    ///
    /// # Errors
    /// If the range cannot be undone: old values are missing, a chosen table is changed by a statement
    /// or by DDL after the first chosen row, there is an incident, or rows cannot be read. Every later
    /// call fails too.
    pub fn push(&mut self, event: &Event<'_>) -> Result<()> {
        self.guarded(event, |this| this.intake.take(event, &mut this.range))
    }

    /// Takes the next event, if it is not of the range: one after it, or of a transaction within it
    /// that is left out. Those before the first undone row are ignored.
    ///
    /// # Errors
    /// If it is DDL that makes the undo wrong. Every later call fails too.
    pub fn push_later(&mut self, event: &Event<'_>) -> Result<()> {
        self.guarded(event, |this| this.intake.take_later(event, &mut this.later))
    }

    /// Says that later events are missing, so that there may be conflicts which are not found.
    pub fn mark_gap(&mut self) {
        self.verdict = None;
        self.later.mark_gap();
        self.intake.has_unchecked = true;
    }

    /// The transactions that are not undone because they have not committed so far: those that are
    /// prepared, and one with no end.
    pub fn undecided(&self) -> impl Iterator<Item = &Transaction> {
        self.range.prepared().chain(self.range.tracker().unfinished())
    }

    /// Takes the warnings so far. Those of conflicts come with [`check`](Self::check).
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let mut warnings = self.intake.take_warnings();
        warnings.append(&mut self.conflict_warnings);
        warnings
    }

    /// After the last event, looks for conflicts and returns their number. Whatever gives the undo
    /// does this first, if it has not been done.
    ///
    /// # Errors
    /// If a push failed, the range has DDL and no rows, the selection suits no table,
    /// [`OnConflict::Fail`] applies, or a temporary file fails.
    pub fn check(&mut self) -> Result<u64> {
        self.refusal.clone().map_or(Ok(()), Err)?;
        let verdict = self.verdict.take().unwrap_or_else(|| self.settle());
        self.verdict.insert(verdict).clone()
    }

    /// What the undo comes to.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn summary(&mut self) -> Result<Summary> {
        let mut summary = Summary::default();
        summary.conflicts = self.check()?;
        summary.places = self.intake.journal.span();
        self.unwind(|event| summary.count(&event))?;
        Ok(summary)
    }

    /// Gives `emit` the events of a log that undoes the range. They have the times and offsets of
    /// what they undo. If the range has MySQL's GTIDs, they have new ones, under a UUID that is
    /// derived from the undo.
    ///
    /// # Errors
    /// As [`check`](Self::check), if later DDL has moved or retyped a column, or if `emit` fails.
    pub fn undo(&mut self, emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()> {
        self.check()?;
        self.intake.check_events_fit()?;
        self.unwind(emit)
    }

    /// Writes the undo as a [plain](Script::plain) script, and returns the script's warnings.
    ///
    /// # Errors
    /// As [`check`](Self::check), and if a row cannot be spelt in SQL. Nothing is written then.
    pub fn write_sql(&mut self, out: impl Write) -> Result<Vec<Warning>> {
        self.check()?;
        self.write_script(io::sink())?;
        let mut warnings = self.write_script(out)?;
        // The script cannot see a trigger's table if that is not undone.
        if let Some(offset) = self.intake.trigger_at()
            && warnings.iter().all(|warning| warning.kind() != WarningKind::FiresTriggers)
        {
            let message = "this statement could change other tables, as one with triggers does; \
                           plain SQL fires triggers again";
            warnings.push(Warning::new(WarningKind::FiresTriggers, Some(offset), message));
        }
        Ok(warnings)
    }

    fn write_script(&mut self, out: impl Write) -> Result<Vec<Warning>> {
        let mut script = Script::plain(out);
        self.unwind(|event| match event.body {
            Body::Gtid(_) => Ok(()),
            _ => script.write(&event),
        })?;
        script.finish().map(|()| script.take_warnings())
    }

    fn unwind(&mut self, mut emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()> {
        let server = self.intake.server.unwrap_or(Server::MYSQL_8_4);
        self.intake.journal.unwind(server, &mut emit)
    }

    fn guarded(
        &mut self,
        event: &Event<'_>,
        take: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)?;
        self.verdict = None;
        let taken = take(self).map_err(|error| event.locate(error));
        self.refusal = taken.clone().err();
        taken
    }

    fn settle(&mut self) -> Result<u64> {
        self.intake.finish()?;
        let options = self.intake.options;
        let mut findings = self.intake.journal.settle(options)?;
        self.conflict_warnings = mem::take(&mut findings.warnings);
        if let Some(place) = findings.unchecked {
            let cause = format!("the change at {place} lacks values that tell its row");
            self.intake.note_unchecked(None, &cause);
        }
        let cause = match findings.conflicts {
            _ if options.on_conflict != OnConflict::Fail => return Ok(findings.conflicts),
            0 if !self.intake.has_unchecked => return Ok(0),
            0 => "later changes cannot all be checked for conflicts, so nothing is undone".into(),
            count => format!("nothing is undone, for conflicts with later changes: {count}"),
        };
        Err(Error::unsupported(cause))
    }
}
