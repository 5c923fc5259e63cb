//! Applying a selection to events as they pass.

use super::Selection;
use crate::event::RowsFlags;
use crate::read::MAGIC;
use crate::transaction::{Boundaries, Tracker};
use crate::{Body, Error, Event, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Keep,
    Drop,
    Stop,
}

#[derive(Debug)]
pub(super) struct Selector {
    pub(super) selection: Selection,
    /// The start position, until it is reached.
    approach: Option<Approach>,
    tracker: Tracker,
    start_time_passed: bool,
    keeps_transaction: bool,
}

/// What the events before the start position say of where reading may start.
#[derive(Debug, Default)]
struct Approach {
    target: u64,
    boundaries: Boundaries,
    transaction: u64,
    /// Where the statement that is under way starts.
    statement: Option<u64>,
}

impl Selector {
    pub(super) fn new(selection: Selection) -> Self {
        let target = selection.start_position.filter(|&offset| offset > MAGIC.len() as u64);
        Self {
            approach: target.map(|target| Approach { target, ..Approach::default() }),
            start_time_passed: selection.times().start == 0,
            tracker: Tracker::new(),
            keeps_transaction: false,
            selection,
        }
    }

    /// The start position, if it is still ahead.
    pub(super) fn target(&self) -> Option<u64> {
        self.approach.as_ref().map(|approach| approach.target)
    }

    /// Takes the start position on trust.
    pub(super) fn jump(&mut self) {
        self.approach = None;
    }

    /// Checks the start position against where its log ends.
    pub(super) fn end_log(&mut self, end: u64) -> Result<()> {
        match &self.approach {
            Some(approach) if approach.target > end => Err(Error::invalid(format!(
                "the start position {} is past the end of the log, which is at {end}",
                approach.target
            ))),
            _ => self.arrive(),
        }
    }

    fn arrive(&mut self) -> Result<()> {
        if let Some(approach @ Approach { statement: Some(start), .. }) = &self.approach {
            return Err(approach.refusal("a statement", *start, None));
        }
        self.approach = None;
        Ok(())
    }

    /// Whether all the GTIDs to include have passed.
    pub(super) fn is_satisfied(&self) -> bool {
        let wanted = self.selection.include.as_ref();
        wanted.is_some_and(|wanted| wanted.is_subset(self.tracker.executed()))
    }

    pub(super) fn judge(&mut self, event: &Event<'_>) -> Result<Verdict> {
        let describes = matches!(event.body, Body::FormatDescription(_) | Body::StartV3(_));
        let verdict = |keep| if keep || describes { Verdict::Keep } else { Verdict::Drop };
        if let Some(approach) = &mut self.approach {
            if event.offset() < Some(approach.target) {
                return approach.pass(event).map(|()| verdict(false));
            }
            self.arrive()?;
        }
        let (time, times) = (u64::from(event.header.timestamp), self.selection.times());
        let Some(starts) = self.tracker.starts(event) else {
            return Ok(verdict(
                (self.start_time_passed || time >= times.start) && time < times.end,
            ));
        };
        if starts {
            if time >= times.end {
                return Ok(Verdict::Stop);
            }
            self.start_time_passed |= time >= times.start;
            self.keeps_transaction = self.start_time_passed && self.selection.wants(event.gtid());
        }
        Ok(verdict(self.keeps_transaction))
    }
}

impl Approach {
    fn pass(&mut self, event: &Event<'_>) -> Result<()> {
        let (offset, end) = (event.offset().unwrap_or(0), event.end_offset().unwrap_or(0));
        let part = self.boundaries.step(event);
        if part.is_some_and(|part| part.starts) {
            (self.transaction, self.statement) = (offset, None);
        }
        let start = self.statement.unwrap_or(offset);
        self.statement = match &event.body {
            _ if part.is_none() => self.statement,
            Body::Rows(rows) if rows.flags.contains(RowsFlags::END_OF_STATEMENT) => None,
            Body::TableMap(_)
            | Body::Rows(_)
            | Body::IntVar(_)
            | Body::Rand(_)
            | Body::UserVar(_)
            | Body::BeginLoadQuery(_)
            | Body::AppendBlock(_) => Some(start),
            // What is inside it decides.
            Body::Compressed(_) if event.origin.opened => self.statement,
            _ => None,
        };
        if end <= self.target {
            return Ok(());
        }
        if part.is_none() && !self.boundaries.is_inside() {
            self.transaction = start;
        }
        let next = Some(end).filter(|_| self.statement.is_none());
        Err(self.refusal(&format!("the event at {offset}"), start, next))
    }

    fn refusal(&self, inside: &str, before: u64, after: Option<u64>) -> Error {
        let mut cause = format!(
            "the start position {} is inside {inside}; the nearest safe one before it is {before}",
            self.target
        );
        if self.transaction != before {
            cause += &format!(" ({} for the whole transaction)", self.transaction);
        }
        cause.extend(after.map(|after| format!(", and after it {after}")));
        Error::invalid(cause)
    }
}
