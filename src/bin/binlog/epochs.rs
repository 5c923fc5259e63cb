//! `binlog epochs`.

use std::io::{BufWriter, Write};
use std::path::Path;

use binlog_codec::ndb::{Counts, Epoch, EpochTransaction, Epochs, Origin, resume_after};
use binlog_codec::{Event, Result};

use crate::failure::{Failure, Outcome, warn};
use crate::filter::hide_filter;
use crate::input::{Input, SchemaArg, Visitor, file_name};
use crate::output::stdout;
use crate::warnings::warn_of_incident;

const COLUMNS: &str = "Position\tFile\tepoch\tinserts\tupdates\tdeletes\tschemaops\t\
    orig_server_id\torig_epoch\tgci\tnext_position\tnext_file";

#[derive(clap::Args)]
#[command(mut_args(hide_filter))]
pub(crate) struct Args {
    /// Print only the file and position at which to resume after this epoch
    #[arg(long, value_name = "EPOCH", conflicts_with_all = ["follow", "skip_damaged", "ndb_log_orig"])]
    after_epoch: Option<Epoch>,
    /// Print a row for each server that an epoch's changes came from
    #[arg(long)]
    ndb_log_orig: bool,
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let mut out = BufWriter::new(stdout());
    if let Some(applied) = args.after_epoch {
        return print_resumption(args, applied, out);
    }
    if !args.input.filter.is_empty() {
        return Err(Failure::Usage("epochs takes no database, table or server filter".into()));
    }
    writeln!(out, "{COLUMNS}")?;
    let mut printer = Printer { epochs: Epochs::new(), by_origin: args.ndb_log_orig, out };
    let outcome = args.input.read(args.schema.decoder_for(&args.input)?, &mut printer);
    outcome.and(printer.caught_up())
}

fn print_resumption(args: &Args, applied: Epoch, mut out: impl Write) -> Outcome {
    if !args.input.selects_all() {
        return Err(Failure::Usage("--after-epoch has to see the whole of the logs".into()));
    }
    let mut logs = args.input.open()?.with_decoder(args.schema.decoder_for(&args.input)?);
    let found =
        resume_after(&mut logs, applied).map_err(|error| Failure::in_file(logs.path(), error))?;
    if !found.is_certain {
        let cause = "the logs start after the backup, so check that this node was logging by then";
        warn(Path::new(&found.file), cause);
    }
    writeln!(out, "File\tPosition\n{}\t{}", escaped(&found.file), found.position)?;
    Ok(out.flush()?)
}

/// As the client's batch mode prints text.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n")
}

struct Printer<W> {
    epochs: Epochs,
    by_origin: bool,
    out: W,
}

impl<W: Write> Printer<W> {
    /// A log does not record `schemaops`.
    fn print(&mut self, row: &EpochTransaction, counts: Counts, origin: Origin) -> Result<()> {
        let EpochTransaction { epoch, position, next_position, .. } = row;
        let (file, next_file, gci) = (escaped(&row.file), escaped(&row.next_file), epoch.gci());
        let Counts { inserts, updates, deletes, .. } = counts;
        let (orig_id, orig_epoch) = (origin.server_id, origin.epoch.unwrap_or_default());
        Ok(writeln!(
            self.out,
            "{position}\t{file}\t{epoch}\t{inserts}\t{updates}\t{deletes}\tNULL\t\
             {orig_id}\t{orig_epoch}\t{gci}\t{next_position}\t{next_file}"
        )?)
    }
}

impl<W: Write> Visitor for Printer<W> {
    fn start_file(&mut self, path: &Path) {
        self.epochs.set_file(&file_name(path));
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        warn_of_incident(&event, path);
        match self.epochs.step(&event)? {
            Some(row) if self.by_origin => {
                row.origins.iter().try_for_each(|&origin| self.print(&row, origin.counts, origin))
            }
            Some(row) => self.print(&row, row.counts, Origin::default()),
            None => Ok(()),
        }
    }

    fn gap(&mut self) {
        self.epochs.mark_gap();
    }

    fn caught_up(&mut self) -> Outcome {
        Ok(self.out.flush()?)
    }
}
