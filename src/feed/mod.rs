//! Committed changes in commit order, with their tables' definitions and checkpoints.
//!
//! A [`Feed`] does no I/O. With the `client` feature, `client::Client` fills one from a server.

mod change;
mod checkpoint;
mod item;
mod json_lines;
mod place;
mod tables;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::Read;

pub use change::{Batch, Change, Changes, OwnedChange};
pub use checkpoint::Checkpoint;
pub use item::{Item, Sql};
pub use place::ChangeId;
use place::Place;
use tables::Tables;

use crate::catalog::{Catalog, Redefinition};
use crate::gtid::AnyGtidSet;
use crate::log_set::LogSet;
use crate::row::Rows;
use crate::select::{Matcher, RowSelection};
use crate::statement::{Kind, Statement};
use crate::table::Table;
use crate::transaction::{Committed, Ending, Hold, Role, Step, Transaction};
use crate::warning::Warnings;
use crate::{Body, Error, ErrorKind, Event, Result, Warning, WarningKind};

/// How much copying of a GTID set each transaction pays for, so that the total stays linear.
const INTERVALS_PER_TRANSACTION: usize = 256;

/// Turns the events of logs or of a stream into [`Item`]s.
///
/// It holds each transaction until it has taken effect, as [`Committed`] does, and follows DDL with
/// a [`Catalog`] of its own. So the events may come from any decoder: [`push`](Self::push) them,
/// or have it read a [`LogSet`].
///
/// ```
/// use binlog_codec::feed::{Feed, Item};
/// use binlog_codec::log_set::LogSet;
///
/// let mut logs = LogSet::open(["tests/corpus/mariadb-10.11/xa/binlog.000001"])?;
/// let mut feed = Feed::new();
/// let mut ids = Vec::new();
/// while let Some(item) = feed.next_item_from(&mut logs)? {
///     let Item::Changes(batch) = item else { continue };
///     let mut changes = batch.changes();
///     while let Some(change) = changes.next_change()? {
///         ids.push(change.after().unwrap().get_as::<u32>("id")?);
///     }
/// }
/// assert_eq!(ids, [1, 2, 4]); // Row 3 was rolled back.
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Debug)]
pub struct Feed {
    committed: Committed,
    tables: Tables,
    matcher: Option<Box<Matcher>>,
    /// What the open transaction's DDL did, by the offset of each statement.
    redefinitions: VecDeque<(Option<u64>, Vec<Redefinition>)>,
    /// The open transaction has a statement that a rollback may not undo.
    hides_rows: bool,
    /// An item that no held event stands for.
    extra: Option<Sql>,
    checkpoint: Option<Checkpoint>,
    /// `checkpoint` is where the tracker was after the last transaction, and goes back for none.
    is_checkpoint_plain: bool,
    /// `checkpoint` has to be brought up to date and given, once the items before it are taken.
    is_checkpoint_due: bool,
    /// How many transactions have ended since `checkpoint` without getting one.
    passed_over: usize,
    /// How many may, since a checkpoint with a huge GTID set takes long to make anew.
    may_pass_over: usize,
    is_finished: bool,
    warnings: Warnings,
}

impl Default for Feed {
    fn default() -> Self {
        Self::new()
    }
}

impl Feed {
    /// A feed for the start of the logs, which learns the tables that they create.
    pub fn new() -> Self {
        Self::resuming(None)
    }

    /// A feed for the events after a checkpoint. With `None`, as on a first run, it is
    /// [`new`](Self::new).
    pub fn resuming<'c>(checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        let checkpoint = checkpoint.into();
        let mut committed = Committed::resuming(checkpoint.map(Checkpoint::position));
        let tables = Tables::new(checkpoint.map(|it| it.catalog.clone()).unwrap_or_default());
        committed.set_catalog(tables.settled().clone());
        Self {
            committed,
            tables,
            matcher: None,
            redefinitions: VecDeque::new(),
            hides_rows: false,
            extra: None,
            checkpoint: checkpoint.cloned(),
            is_checkpoint_plain: false,
            is_checkpoint_due: false,
            passed_over: 0,
            may_pass_over: 0,
            is_finished: false,
            warnings: Warnings::default(),
        }
    }

    /// Gives only these changes, and the statements that may concern them. The rows of other tables
    /// are neither decoded nor held. Their DDL is still followed.
    #[must_use]
    pub fn with_selection(self, selection: RowSelection) -> Self {
        let matcher = (!selection.is_empty()).then(|| Box::new(Matcher::new(selection)));
        Self { matcher, ..self }
    }

    /// Gives the tables as they are before the next transaction: at the start of the logs, or after
    /// events that were left out.
    pub fn set_catalog(&mut self, catalog: &Catalog) {
        self.tables.replace(catalog);
        self.committed.set_catalog(self.tables.settled().clone());
    }

    /// Says that events were lost before the next one. A transaction that the gap touches is left
    /// out, with a warning.
    pub fn mark_gap(&mut self) {
        self.committed.mark_gap();
        self.is_checkpoint_plain = false;
    }

    /// The last checkpoint that was given, or else the one that it resumed from.
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_ref()
    }

    /// The warnings since the last call, such as of a table whose definition is lost.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let mut warnings = self.warnings.take();
        warnings.extend(self.tables.take_warnings());
        if let Some(matcher) = &mut self.matcher {
            warnings.extend(matcher.take_warnings());
        }
        warnings
    }

    /// Says that the input has ended, and warns of the transactions that are still held. A last
    /// checkpoint may follow.
    ///
    /// # Errors
    /// If the selection's conditions suited no table.
    pub fn finish(&mut self) -> Result<()> {
        self.is_finished = true;
        self.is_checkpoint_due |= self.passed_over > 0;
        for prepared in self.committed.prepared() {
            left_out(prepared, "is prepared but not committed", &mut self.warnings);
        }
        if let Some(unfinished) = self.committed.tracker().unfinished() {
            left_out(unfinished, "does not end in what was read", &mut self.warnings);
        }
        self.matcher.as_mut().map_or(Ok(()), |matcher| matcher.finish())
    }

    /// Takes the next event, with the name of its log: [`LogSet::file`] or [`Received::file`].
    ///
    /// # Errors
    /// [`ErrorKind::Gap`] if the server logged that changes are missing, or if the checkpoint's log
    /// was replaced. Also if the event may hold rows that cannot be read, if the items before it
    /// were not all taken, or if a temporary file fails.
    ///
    /// [`Received::file`]: crate::stream::Received::file
    pub fn push(&mut self, file: &str, event: &Event<'_>) -> Result<()> {
        if self.has_items() {
            return Err(Error::invalid("the items have to be taken before the next push"));
        }
        self.committed.name_file(file, event);
        if let Some(matcher) = &mut self.matcher {
            matcher.observe(event);
        }
        let Some(rows) = event.rows()? else {
            if self.committed.push_amid(event, Hold::Nothing)? {
                return Ok(());
            }
            return self.push_other(event);
        };
        let table = self.tables.describe(rows.table(), event.offset())?;
        let is_wanted = match &mut self.matcher {
            Some(matcher) => keeps_rows(matcher, rows, table)?,
            None => true,
        };
        let hold = if is_wanted { Hold::WithTable(table) } else { Hold::NumberOnly };
        if self.committed.push_amid(event, hold)? {
            return Ok(());
        }
        let step = self.committed.push_as(event, hold)?;
        self.follow(step, event)
    }

    /// Takes an event that has no rows.
    #[inline(never)]
    fn push_other(&mut self, event: &Event<'_>) -> Result<()> {
        if let Some(statement) = Statement::of(event).filter(|it| it.control().is_none()) {
            return self.push_statement(&statement, event);
        }
        let step = self.committed.push_as(event, Hold::Nothing)?;
        self.follow(step, event)
    }

    /// The next item. Call it after each [`push`](Self::push) until it gives `None`.
    ///
    /// # Errors
    /// If a temporary file fails, or a condition of the selection cannot be judged.
    #[inline(always)]
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>> {
        if self.extra.is_some() {
            return Ok(self.extra.take().map(Item::Statement));
        }
        if !self.committed.has_events() {
            let checkpoint = if self.is_checkpoint_due { self.due_checkpoint() } else { None };
            return Ok(checkpoint.map(|checkpoint| Item::Checkpoint(Cow::Borrowed(checkpoint))));
        }
        let Some((released, transaction)) = self.committed.next_released()? else {
            return Ok(None);
        };
        let Some(rows) = released.rows()? else {
            let offset = released.origin.offset();
            let is_its = self.redefinitions.front().is_some_and(|(at, _)| *at == offset);
            let done = is_its.then(|| self.redefinitions.pop_front()).flatten();
            let done = done.map(|(_, done)| done).unwrap_or_default();
            let sql = Sql::of(released, transaction, self.tables.server(), done)?;
            self.extra = sql.second_item();
            return Ok(Some(sql.into_item()));
        };
        let selected = match &mut self.matcher {
            Some(matcher) if matcher.selection().has_conditions() => Some(select(&rows, matcher)?),
            _ => None,
        };
        Ok(Some(Item::Changes(Batch::new(rows, Place::of(released, transaction), selected))))
    }

    /// The next item of these logs, which it reads and [`push`](Self::push)es as far as it needs. To
    /// resume, give the logs the checkpoint too, with [`Selection::resume_feed`].
    ///
    /// `None` is their end, after it has called [`finish`](Self::finish). For logs that are
    /// [followed](LogSet::with_following), it only means that no more is written yet.
    ///
    /// # Errors
    /// As [`LogSet::advance`] and those calls. To go on after a gap in the logs, call
    /// [`LogSet::accept_gap`] and [`mark_gap`](Self::mark_gap).
    ///
    /// [`Selection::resume_feed`]: crate::log_set::Selection::resume_feed
    #[inline(always)]
    pub fn next_item_from<R: Read>(&mut self, logs: &mut LogSet<R>) -> Result<Option<Item<'_>>> {
        if !self.has_items() {
            self.read_until_item(logs)?;
        }
        self.next_item()
    }

    #[inline(never)]
    fn read_until_item<R: Read>(&mut self, logs: &mut LogSet<R>) -> Result<()> {
        while logs.advance()? {
            self.is_finished = false;
            // `?` would move the event, which takes longer than to parse it.
            match &logs.event() {
                Ok(event) => self.push(logs.file(), event)?,
                Err(error) => return Err(error.clone()),
            }
            if self.has_items() {
                return Ok(());
            }
        }
        let may_grow = logs.is_following() && !logs.is_stopped();
        if may_grow || self.is_finished { Ok(()) } else { self.finish() }
    }

    /// Goes back to its own checkpoint, for a new connection. All items have to be taken.
    #[cfg(feature = "client")]
    pub(crate) fn restart(&mut self) {
        if self.passed_over > 0 {
            self.take_checkpoint();
        }
        let mut restarted = Self::resuming(&self.checkpoint);
        restarted.matcher = self.matcher.take();
        std::mem::swap(&mut restarted.warnings, &mut self.warnings);
        *self = restarted;
    }

    #[inline]
    pub(crate) fn has_items(&self) -> bool {
        self.is_checkpoint_due || self.extra.is_some() || self.committed.has_events()
    }

    fn due_checkpoint(&mut self) -> Option<&Checkpoint> {
        self.is_checkpoint_due = false;
        match &mut self.checkpoint {
            Some(checkpoint) if self.is_checkpoint_plain => {
                self.committed.tracker().move_past_transaction(&mut checkpoint.position);
            }
            _ => self.take_checkpoint()?,
        }
        self.checkpoint.as_ref()
    }

    #[cold]
    fn take_checkpoint(&mut self) -> Option<()> {
        let position = self.committed.checkpoint()?;
        let catalog = self.committed.catalog_at_checkpoint()?.clone();
        self.is_checkpoint_plain = position.delivered == 0;
        self.passed_over = 0;
        let intervals =
            |gtids: &AnyGtidSet| gtids.mysql.iter().count() + gtids.mariadb.iter().count();
        self.may_pass_over =
            intervals(self.committed.tracker().executed()) / INTERVALS_PER_TRANSACTION;
        self.checkpoint = Some(Checkpoint { position: position.into(), catalog });
        Some(())
    }

    #[inline(never)]
    fn push_statement(&mut self, statement: &Statement<'_>, event: &Event<'_>) -> Result<()> {
        let statement = self.tables.server().map_or(*statement, |it| statement.with_server(it));
        let is_about_tables = statement.kind() != Kind::Harmless && !statement.head().is_temporary;
        let mut is_selected =
            |matcher: &mut Box<Matcher>| matcher.keeps_statement(&statement, event.offset());
        let is_wanted = is_about_tables && self.matcher.as_mut().is_none_or(&mut is_selected);
        let hold = match (is_about_tables, is_wanted) {
            (true, true) => Hold::AsItIs,
            (true, false) => Hold::NumberOnly,
            (false, _) => Hold::Nothing,
        };
        let step = self.committed.push_as(event, hold)?;
        if step.starts {
            self.start(step.abandoned.as_deref());
        }
        self.hides_rows |= is_wanted && statement.hides_rows();
        if matches!(statement.kind(), Kind::Definition | Kind::Unknown) {
            let done = self.tables.apply(event);
            if is_wanted && !done.is_empty() {
                self.redefinitions.push_back((event.offset(), done.to_vec()));
            }
        }
        if let Role::Ends(ending) = step.role {
            self.end(ending, event);
        }
        Ok(())
    }

    #[inline(always)]
    fn follow(&mut self, step: Step, event: &Event<'_>) -> Result<()> {
        if step.starts || step.abandoned.is_some() {
            self.start(step.abandoned.as_deref());
        }
        match step.role {
            Role::Ends(ending) => self.end(ending, event),
            Role::Outside => self.follow_log(event),
            _ => {}
        }
        match &event.body {
            Body::Incident(incident) => {
                let message = incident.message.to_string_lossy();
                let cause = format!("the server logged that changes are missing: {message:?}");
                Err(event.locate(Error::new(ErrorKind::Gap, cause)))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn start(&mut self, abandoned: Option<&Transaction>) {
        self.hides_rows = false;
        self.redefinitions.clear();
        if let Some(abandoned) = abandoned {
            left_out(abandoned, "was cut off", &mut self.warnings);
            self.tables.undo();
        }
    }

    #[inline]
    fn end(&mut self, ending: Ending, last: &Event<'_>) {
        if self.tables.settle() {
            self.committed.set_catalog(self.tables.settled().clone());
            self.is_checkpoint_plain = false;
        }
        if ending != Ending::Committed {
            self.end_unusually(ending, last);
        }
        if self.is_checkpoint_plain || self.passed_over >= self.may_pass_over {
            self.is_checkpoint_due = true;
        } else {
            self.passed_over += 1;
        }
    }

    #[cold]
    fn end_unusually(&mut self, ending: Ending, last: &Event<'_>) {
        self.is_checkpoint_plain = false;
        let Some(transaction) = self.committed.tracker().transaction() else { return };
        if ending == Ending::Damaged {
            left_out(transaction, "may have lost events", &mut self.warnings);
        } else if ending == Ending::RolledBack && self.hides_rows {
            let reason = "was rolled back, though its statements on tables that cannot roll back \
                          took effect; set binlog_format=ROW";
            left_out(transaction, reason, &mut self.warnings);
        } else if self.committed.lacks_prepared() {
            let message = "this commits an XA transaction whose rows come before what was read";
            self.warnings.push(WarningKind::Gap, last.offset(), message);
            let place = Place::of_only(last, transaction);
            self.extra = Statement::of(last).map(|statement| Sql::unknown(&statement, place));
        }
    }

    /// A new log moves the checkpoint, and a heartbeat gives the caller a turn.
    #[cold]
    fn follow_log(&mut self, event: &Event<'_>) {
        if let Body::FormatDescription(_) = event.body {
            self.tables.apply(event);
        }
        self.is_checkpoint_plain = false;
        let (Some(now), Some(before)) = (self.committed.checkpoint(), &self.checkpoint) else {
            return;
        };
        let is_idle = matches!(event.body, Body::Heartbeat(_) | Body::HeartbeatV2(_));
        self.is_checkpoint_due = is_idle || now.file != before.position.file;
    }
}

/// Whether the selection may want any of these rows, once they have the feed's own table.
fn keeps_rows(matcher: &mut Matcher, rows: &Rows<'_>, table: &Table) -> Result<bool> {
    let mut described = rows.clone();
    described.set_table(table.clone());
    matcher.keeps_rows(&described)
}

/// The indexes of the changes that meet the selection's conditions.
fn select(rows: &Rows<'_>, matcher: &mut Matcher) -> Result<Box<[usize]>> {
    let mut selected = Vec::new();
    let mut changes = rows.changes();
    let mut index = 0;
    while let Some(change) = changes.next_change()? {
        if matcher.keeps_change(change)? {
            selected.push(index);
        }
        index += 1;
    }
    Ok(selected.into())
}

fn left_out(transaction: &Transaction, reason: &str, warnings: &mut Warnings) {
    let Transaction { file, offset, .. } = transaction;
    let message = format!("left out the transaction at {offset} of {file}, which {reason}");
    warnings.push(WarningKind::Uncommitted, None, message);
}
