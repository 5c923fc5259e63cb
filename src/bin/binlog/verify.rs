//! `binlog verify`.

use std::io::{self, Write};
use std::mem;
use std::path::Path;
use std::sync::Mutex;

use binlog_codec::event::Checksum;
use binlog_codec::{Body, Event, Result};

use crate::failure::Outcome;
use crate::input::{Input, SchemaArg, Visitor};
use crate::parallel::{ThreadsArg, Worker, lock};
use crate::warnings::warn_of_incident;

/// Where a log's first event starts.
const FIRST_OFFSET: u64 = 4;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    threads: ThreadsArg,
    #[command(flatten)]
    input: Input,
}

#[derive(Default)]
struct Counts {
    files: u64,
    bytes: u64,
    events: u64,
    rows: u64,
    lacks_checksums: bool,
    /// Events inside a compressed one share its bytes.
    last_offset: Option<u64>,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let (decoder, total) = (args.schema.decoder()?, Mutex::new(Counts::default()));
    let outcome = match args.threads.pool(|| args.input.plain_logs()) {
        Some(pool) => pool.run(decoder, |_| Share { own: Counts::default(), total: &total }),
        None => args.input.visit(decoder, &mut *lock(&total)),
    };
    let Counts { files, bytes, events, rows, lacks_checksums, .. } = *lock(&total);
    let verdict = if outcome.is_ok() { "ok" } else { "failed" };
    let counts = [(files, "file"), (bytes, "byte"), (events, "event"), (rows, "row")]
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    let checksums = if lacks_checksums { " (some events have no checksum)" } else { "" };
    let printed = writeln!(io::stdout(), "{verdict}: {}{checksums}", counts.join(", "));
    outcome.and(printed.map_err(Into::into))
}

impl Visitor for Counts {
    fn start_file(&mut self, _: &Path) {
        self.files += 1;
        self.bytes += FIRST_OFFSET;
        self.last_offset = None;
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        warn_of_incident(&event, path);
        if let Body::FormatDescription(description) = &event.body {
            self.lacks_checksums |= description.checksum != Some(Checksum::CRC32);
        }
        self.rows += event.rows()?.map_or(Ok(0), |rows| rows.validate())?;
        self.events += 1;
        if mem::replace(&mut self.last_offset, event.offset()) != event.offset() {
            self.bytes +=
                event.end_offset().zip(event.offset()).map_or(0, |(end, start)| end - start);
        }
        Ok(())
    }
}

/// One thread's counts, which join the total in the order of the log.
struct Share<'a> {
    own: Counts,
    total: &'a Mutex<Counts>,
}

impl Visitor for Share<'_> {
    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        if event.offset() == Some(FIRST_OFFSET) {
            self.own.start_file(path);
        }
        self.own.event(event, path)
    }
}

impl Worker for Share<'_> {
    fn end_chunk(&mut self) -> Result<()> {
        let (own, mut total) = (mem::take(&mut self.own), lock(self.total));
        total.files += own.files;
        total.bytes += own.bytes;
        total.events += own.events;
        total.rows += own.rows;
        total.lacks_checksums |= own.lacks_checksums;
        Ok(())
    }
}
