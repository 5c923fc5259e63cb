//! `binlog verify`.

use std::io::{self, Write};
use std::path::Path;

use binlog_codec::event::Checksum;
use binlog_codec::{Body, Event, Result};

use crate::failure::Outcome;
use crate::input::{Input, SchemaArg, Visitor};
use crate::rows::warn_of_incident;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    input: Input,
}

#[derive(Default)]
struct Counts {
    files: u64,
    bytes: u64,
    /// Where the last event of the current file ends.
    end: u64,
    events: u64,
    rows: u64,
    lacks_checksums: bool,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let mut counts = Counts::default();
    let outcome = args.input.visit(args.schema.decoder()?, &mut counts);
    let Counts { files, events, rows, .. } = counts;
    let verdict = if outcome.is_ok() { "ok" } else { "failed" };
    let checksums = if counts.lacks_checksums { " (some events have no checksum)" } else { "" };
    let bytes = counts.bytes + counts.end;
    let printed = writeln!(
        io::stdout(),
        "{verdict}: {files} files, {bytes} bytes, {events} events, {rows} rows{checksums}"
    );
    outcome.and(printed.map_err(Into::into))
}

impl Visitor for Counts {
    fn start_file(&mut self, _: &Path) {
        self.files += 1;
        self.bytes += std::mem::take(&mut self.end);
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        warn_of_incident(&event, path);
        if let Body::FormatDescription(description) = &event.body {
            self.lacks_checksums |= description.checksum != Some(Checksum::CRC32);
        }
        self.rows += event.rows()?.map_or(Ok(0), |rows| rows.validate())?;
        self.events += 1;
        self.end = event.end_offset().unwrap_or(self.end);
        Ok(())
    }
}
