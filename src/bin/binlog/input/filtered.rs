//! The filters, as a visitor that stands before another.

use std::path::{Path, PathBuf};

use binlog_codec::replica::{Filter, Rules};
use binlog_codec::select::{RowFilter, RowSelection};
use binlog_codec::{Event, Result, Warning};

use super::Visitor;
use crate::failure::{Failure, Outcome};
use crate::filter::WarningPrinter;

/// Calls `read` with a visitor that passes what `rules` keep on to `visitor`.
pub(crate) fn by_rules(
    rules: Rules,
    visitor: &mut dyn Visitor,
    read: impl FnOnce(&mut dyn Visitor) -> Outcome,
) -> Outcome {
    if rules.is_empty() { read(visitor) } else { through(Filter::new(rules), visitor, read) }
}

/// Calls `read` with a visitor that passes the selected rows on to `visitor`.
pub(crate) fn by_selection(
    selection: RowSelection,
    visitor: &mut dyn Visitor,
    read: impl FnOnce(&mut dyn Visitor) -> Outcome,
) -> Outcome {
    if selection.is_empty() {
        return read(visitor);
    }
    through(RowFilter::new(selection), visitor, read)
}

fn through(
    stage: impl Stage,
    visitor: &mut dyn Visitor,
    read: impl FnOnce(&mut dyn Visitor) -> Outcome,
) -> Outcome {
    let mut filtered =
        Filtered { stage, visitor, warnings: WarningPrinter::default(), path: PathBuf::new() };
    let outcome = read(&mut filtered);
    let Filtered { mut stage, visitor, mut warnings, path } = filtered;
    let rest = stage.finish(|event| visitor.event(event, &path));
    if outcome.is_ok() {
        warnings.tell(stage.take_warnings(), &path);
    }
    warnings.finish(&path);
    outcome.and(rest.map_err(|error| Failure::while_handling(&path, error)))
}

/// The methods that both filters have.
trait Stage {
    fn apply(&mut self, event: Event<'_>, emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()>;
    fn finish(&mut self, emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()>;
    fn take_warnings(&mut self) -> Vec<Warning>;
    fn mark_gap(&mut self) {}
}

impl Stage for Filter {
    fn apply(&mut self, event: Event<'_>, emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()> {
        Filter::apply(self, event, emit)
    }

    fn finish(&mut self, emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()> {
        Filter::finish(self, emit)
    }

    fn take_warnings(&mut self) -> Vec<Warning> {
        Filter::take_warnings(self)
    }
}

impl Stage for RowFilter {
    fn apply(&mut self, event: Event<'_>, emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()> {
        RowFilter::apply(self, event, emit)
    }

    fn finish(&mut self, emit: impl FnMut(Event<'_>) -> Result<()>) -> Result<()> {
        RowFilter::finish(self, emit)
    }

    fn take_warnings(&mut self) -> Vec<Warning> {
        RowFilter::take_warnings(self)
    }

    fn mark_gap(&mut self) {
        RowFilter::mark_gap(self);
    }
}

struct Filtered<'a, S> {
    stage: S,
    visitor: &'a mut dyn Visitor,
    warnings: WarningPrinter,
    path: PathBuf,
}

impl<S: Stage> Visitor for Filtered<'_, S> {
    fn start_file(&mut self, path: &Path) {
        self.path = path.into();
        self.visitor.start_file(path);
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        self.stage.apply(event, |event| self.visitor.event(event, path))?;
        self.warnings.tell(self.stage.take_warnings(), path);
        Ok(())
    }

    fn caught_up(&mut self) -> Outcome {
        self.visitor.caught_up()
    }

    fn gap(&mut self) {
        self.stage.mark_gap();
        self.visitor.gap();
    }
}
