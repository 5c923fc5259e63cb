//! The flag that leaves out rows that never took effect.

use std::path::Path;

use binlog_codec::transaction::{Committed, Ending, Role, Transaction};
use binlog_codec::{Decoder, Event, Result};

use crate::failure::{Outcome, warn};
use crate::input::{Input, Visitor};

#[derive(clap::Args)]
#[command(next_help_heading = None::<&str>)]
pub(crate) struct CommittedArg {
    /// Leave out what a rollback or a crash undid, and what is not committed yet
    #[arg(long)]
    pub(crate) committed: bool,
}

impl CommittedArg {
    pub(crate) fn visit(
        &self,
        input: &Input,
        decoder: Decoder,
        visitor: &mut dyn Visitor,
    ) -> Outcome {
        if self.committed {
            visit_committed(input, decoder, visitor)
        } else {
            input.visit(decoder, visitor)
        }
    }
}

/// Gives `visitor` the events that took effect in the order of their commits, and those outside
/// transactions. It is told of a file again whenever events go back to it.
pub(crate) fn visit_committed(
    input: &Input,
    decoder: Decoder,
    visitor: &mut dyn Visitor,
) -> Outcome {
    visit_commits(input, decoder, visitor, &|_| {})
}

/// As [`visit_committed`], and tells `on_commit` which transaction commits the events to come. For
/// an XA transaction, that is its `XA COMMIT`.
pub(crate) fn visit_commits(
    input: &Input,
    decoder: Decoder,
    visitor: &mut dyn Visitor,
    on_commit: &dyn Fn(&Transaction),
) -> Outcome {
    input.filtered(visitor, |visitor| {
        let next = Next { visitor, file: None };
        let mut gate = Gate { committed: Committed::new(), on_commit, next };
        let outcome = input.read(decoder, &mut gate);
        for prepared in gate.committed.prepared() {
            left_out(prepared, "is prepared but not committed");
        }
        if let Some(unfinished) = gate.committed.tracker().unfinished() {
            left_out(unfinished, "does not end in what was read");
        }
        outcome
    })
}

fn left_out(transaction: &Transaction, reason: &str) {
    let Transaction { file, offset, .. } = transaction;
    warn(Path::new(&**file), format_args!("offset {offset}: left out a transaction that {reason}"));
}

struct Gate<'a> {
    committed: Committed,
    on_commit: &'a dyn Fn(&Transaction),
    next: Next<'a>,
}

struct Next<'a> {
    visitor: &'a mut dyn Visitor,
    /// The path that it was last told of.
    file: Option<String>,
}

impl Next<'_> {
    fn give(&mut self, file: &str, event: Event<'_>) -> Result<()> {
        if self.file.as_deref() != Some(file) {
            self.file = Some(file.into());
            self.visitor.start_file(Path::new(file));
        }
        self.visitor.event(event, Path::new(file))
    }
}

impl Visitor for Gate<'_> {
    fn start_file(&mut self, path: &Path) {
        self.committed.set_file(&path.to_string_lossy());
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        let step = self.committed.push(&event)?;
        if let Some(abandoned) = &step.abandoned {
            left_out(abandoned, "was cut off");
        }
        if step.role == Role::Ends(Ending::Damaged)
            && let Some(damaged) = self.committed.tracker().transaction()
        {
            left_out(damaged, "may have lost events");
        }
        if self.committed.lacks_prepared() {
            let offset = event.offset().unwrap_or(0);
            let cause = "this commits an XA transaction whose rows come before what was read";
            warn(path, format_args!("offset {offset}: {cause}"));
        }
        if step.role == Role::Outside {
            return self.next.give(&path.to_string_lossy(), event);
        }
        if matches!(step.role, Role::Ends(Ending::Committed | Ending::CommitsPrepared))
            && let Some(transaction) = self.committed.tracker().transaction()
        {
            (self.on_commit)(transaction);
        }
        while let Some((file, event)) = self.committed.next_event()? {
            self.next.give(file, event)?;
        }
        Ok(())
    }

    fn gap(&mut self) {
        self.committed.mark_gap();
        self.next.visitor.gap();
    }

    fn caught_up(&mut self) -> Outcome {
        self.next.visitor.caught_up()
    }
}
