//! `binlog sql`.

use std::io::Write;
use std::path::{Path, PathBuf};

use binlog_codec::replica::Rules;
use binlog_codec::sql::Script;
use binlog_codec::{Event, Result};

use crate::failure::{Failure, Outcome, warn};
use crate::input::{Input, SchemaArg, Visitor, filtered};
use crate::output::{stdout, write_to};
use crate::select::RowArgs;

#[derive(clap::Args)]
#[command(mut_arg("skip_damaged", refuse_holes))]
pub(crate) struct Args {
    /// Write the script to this file, and only if all of it can be written
    #[arg(
        short,
        long,
        visible_short_alias = 'r',
        visible_alias = "result-file",
        value_name = "OUT"
    )]
    output: Option<PathBuf>,
    /// Write rows as INSERT, UPDATE and DELETE, without GTIDs, which any user can run on MySQL or MariaDB
    #[arg(long)]
    plain: bool,
    /// Let the server give the transactions new GTIDs
    #[arg(long)]
    skip_gtids: bool,
    /// Go on past an Incident event, by which the server says that changes are missing from the log
    #[arg(short, long, visible_alias = "force-read")]
    force: bool,
    /// Split rows to fit packets of this size, which may end in K, M or G
    #[arg(long, value_name = "BYTES", default_value = "4M", value_parser = packet_size)]
    max_allowed_packet: usize,
    /// Leave the files for LOAD DATA here, instead of in the temporary folder
    #[arg(short, long, value_name = "DIR")]
    local_load: Option<PathBuf>,
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    rows: RowArgs,
}

pub(crate) fn refuse_holes(flag: clap::Arg) -> clap::Arg {
    flag.hide(true).value_parser(|given: &str| match given {
        "true" => Err("a transaction with a hole in it must not reach a server"),
        _ => Ok(false),
    })
}

fn packet_size(text: &str) -> Result<usize, &'static str> {
    let text = text.to_ascii_uppercase();
    let unit = [("K", 10), ("M", 20), ("G", 30), ("", 0)];
    let size = unit.into_iter().find_map(|(suffix, shift)| {
        text.strip_suffix(suffix)?.parse::<usize>().ok()?.checked_mul(1 << shift)
    });
    size.filter(|size| (1 << 10..=1 << 30).contains(size)).ok_or("it must be from 1K to 1G")
}

/// The filters for output that a server will run, where an old name in a statement's text would
/// write to the old database.
pub(crate) fn replay_rules(input: &Input) -> Rules {
    input.filter.rules().with_statements_rewritten(true)
}

pub(crate) fn run(args: &Args) -> Outcome {
    let Some(output) = args.output.as_deref().filter(|path| *path != "-") else {
        return write_script(args, stdout());
    };
    let paths = args.input.paths()?;
    let inputs = paths.iter().map(PathBuf::as_path).chain(args.schema.path());
    write_to(output, inputs, |out| write_script(args, out))
}

fn write_script(args: &Args, out: impl Write) -> Outcome {
    let decoder = args.schema.decoder_for(&args.input)?;
    let mut script = if args.plain { Script::plain(out) } else { Script::new(out) };
    script = script.with_max_packet(args.max_allowed_packet);
    if let Some(folder) = &args.local_load {
        script = script.with_load_folder(folder);
    }
    script = script.with_gtids(!args.skip_gtids).with_gaps_allowed(args.force);
    script = script.with_empty_transactions(args.rows.selection(&args.input).is_empty());
    let mut printer = Printer {
        script,
        path: PathBuf::new(),
        is_file: args.output.as_ref().is_some_and(|path| path != "-"),
    };
    let outcome = args.rows.selected(&args.input, &mut printer, |visitor| {
        filtered::by_rules(replay_rules(&args.input), visitor, |visitor| {
            args.input.read(decoder, visitor)
        })
    });
    let finished = printer.script.finish();
    printer.report();
    outcome.and(finished.map_err(Into::into))
}

struct Printer<W> {
    script: Script<W>,
    /// The log that warnings are about.
    path: PathBuf,
    /// The output gets its name only once it is whole.
    is_file: bool,
}

impl<W: Write> Printer<W> {
    fn report(&mut self) {
        for warning in self.script.take_warnings() {
            warn(&self.path, warning);
        }
    }
}

impl<W: Write> Visitor for Printer<W> {
    fn start_file(&mut self, path: &Path) {
        self.path = path.into();
    }

    fn event(&mut self, event: Event<'_>, _: &Path) -> Result<()> {
        let written = self.script.write(&event);
        self.report();
        written
    }

    fn caught_up(&mut self) -> Outcome {
        if self.is_file {
            return Err(Failure::Usage("--follow writes to standard output, not to -o".into()));
        }
        Ok(self.script.flush()?)
    }
}
