//! `binlog flashback`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use binlog_codec::flashback::{Flashback, OnConflict};
use binlog_codec::{Error, Event, Result, WarningKind, Writer};

use crate::failure::{Failure, Outcome, say, warn};
use crate::filter::WarningPrinter;
use crate::input::{Input, SchemaArg, Visitor, hide_follow};
use crate::output::{stdout, write_to};
use crate::select::RowArgs;
use crate::sql::refuse_holes;

/// Each is a row that someone has to look at, so many more are named than of other warnings.
const MOST_CONFLICTS_NAMED: usize = 1000;

#[derive(clap::Args)]
#[command(mut_arg("skip_damaged", refuse_holes), mut_arg("follow", hide_follow))]
pub(crate) struct Args {
    /// Write a binary log instead of plain SQL; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write the SQL to this file
    #[arg(short, long, value_name = "FILE", conflicts_with = "output")]
    result_file: Option<PathBuf>,
    /// Set only the columns that an update changed, so that later changes to the others stay
    #[arg(long)]
    changed_columns: bool,
    /// What to do about rows that were changed again, up to the end of the input
    #[arg(long, value_name = "ACTION", default_value = "warn", ignore_case = true)]
    on_conflict: ConflictArg,
    /// Write the undo even if a table was altered later, for a copy of it from before that
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    rows: RowArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ConflictArg {
    /// Report each such row, and undo it all the same
    Warn,
    /// Report each such row, and leave it as it is
    Skip,
    /// Report each such row, write nothing and exit with 1
    Fail,
}

impl Args {
    fn flashback(&self) -> Flashback {
        Flashback::new()
            .with_rules(self.input.filter.rules())
            .with_selection(self.rows.selection(&self.input))
            .with_changed_columns(self.changed_columns)
            .with_tracked_ddl(self.schema.follows_ddl())
            .with_later_ddl_allowed(self.force)
            .with_conflicts(match self.on_conflict {
                ConflictArg::Warn => OnConflict::Warn,
                ConflictArg::Skip => OnConflict::Skip,
                ConflictArg::Fail => OnConflict::Fail,
            })
    }
}

pub(crate) fn run(args: &Args) -> Outcome {
    let mut reading =
        Reading { flashback: args.flashback(), refused: None, warnings: WarningPrinter::default() };
    let read = args.input.read_on(args.schema.decoder_for(&args.input)?, &mut reading);
    reading.refused.take().map_or(read, Err)?;
    reading.check()?;
    let mut flashback = reading.flashback;
    write_undo(args, &mut flashback)?;
    if io::stderr().is_terminal() {
        let summary = flashback.summary().map_err(|error| blame(&flashback, error))?;
        for line in summary.to_string().lines() {
            say(line);
        }
    }
    Ok(())
}

fn write_undo(args: &Args, flashback: &mut Flashback) -> Outcome {
    let paths = args.input.paths()?;
    let inputs = paths.iter().map(PathBuf::as_path).chain(args.schema.path());
    let Some(output) = &args.output else {
        return match args.result_file.as_deref().filter(|path| *path != "-") {
            Some(path) => write_to(path, inputs, |out| write_sql(flashback, out)),
            None => write_sql(flashback, stdout()),
        };
    };
    if output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) {
        warn(output, "-o writes a binary log, whatever the name; for SQL, use --result-file or >");
    }
    write_to(output, inputs, |out| {
        let mut writer = Writer::new(out);
        let written = flashback.undo(|event| writer.write(&event)).and_then(|()| writer.finish());
        written.map(drop).map_err(|error| blame(flashback, error))
    })
}

fn write_sql(flashback: &mut Flashback, out: impl Write) -> Outcome {
    let warnings = flashback.write_sql(out).map_err(|error| blame(flashback, error))?;
    let path = Path::new(flashback.file());
    let mut printer = WarningPrinter::default();
    printer.tell(warnings, path);
    printer.finish(path);
    Ok(())
}

/// A transaction is checked at its commit, which may be in a later log than its rows.
fn blame(flashback: &Flashback, error: Error) -> Failure {
    Failure::while_handling(Path::new(flashback.file()), error)
}

struct Reading {
    flashback: Flashback,
    refused: Option<Failure>,
    warnings: WarningPrinter,
}

impl Reading {
    fn report(&mut self, pushed: Result<()>) -> Result<()> {
        let warnings = self.flashback.take_warnings();
        if !warnings.is_empty() {
            self.warnings.tell(warnings, Path::new(self.flashback.file()));
        }
        pushed.inspect_err(|error| self.refused = Some(blame(&self.flashback, error.clone())))
    }

    fn check(&mut self) -> Outcome {
        for transaction in self.flashback.undecided() {
            let offset = transaction.offset;
            let message =
                format!("offset {offset}: a transaction is not undone, as it has no commit");
            warn(Path::new(&*transaction.file), message);
        }
        let checked = self.flashback.check();
        let warnings = self.flashback.take_warnings().into_iter();
        let (conflicts, others): (Vec<_>, _) =
            warnings.partition(|warning| warning.kind() == WarningKind::Conflict);
        let path = Path::new(self.flashback.file());
        self.warnings.tell(others, path);
        self.warnings.finish(path);
        for conflict in conflicts.iter().take(MOST_CONFLICTS_NAMED) {
            say(format_args!("warning: {conflict}"));
        }
        let count = checked.map_err(|error| blame(&self.flashback, error))?;
        if count > MOST_CONFLICTS_NAMED as u64 {
            say(format_args!(
                "warning: of {count} conflicts, the newest {MOST_CONFLICTS_NAMED} are named"
            ));
        }
        Ok(())
    }
}

impl Visitor for Reading {
    fn start_file(&mut self, path: &Path) {
        self.flashback.set_file(&path.to_string_lossy());
    }

    fn event(&mut self, event: Event<'_>, _: &Path) -> Result<()> {
        let pushed = self.flashback.push(&event);
        self.report(pushed)
    }

    fn unselected(&mut self, event: Event<'_>, _: &Path) -> Result<()> {
        let pushed = self.flashback.push_later(&event);
        self.report(pushed)
    }

    fn gap(&mut self) {
        self.flashback.mark_gap();
    }
}
