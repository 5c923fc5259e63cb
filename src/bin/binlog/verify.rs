//! `binlog verify`.

use std::io::Write;
use std::mem;
use std::path::Path;
use std::sync::Mutex;

use binlog_codec::event::Checksum;
use binlog_codec::transaction::{Tracker, Transaction};
use binlog_codec::{Body, Event, Result};

use crate::failure::{Failure, Outcome, warn};
use crate::input::{Input, SchemaArg, Visitor, hide_follow};
use crate::output::stdout;
use crate::parallel::{ThreadsArg, Worker, lock};
use crate::warnings::warn_of_incident;

/// Where a log's first event starts.
const FIRST_OFFSET: u64 = 4;

#[derive(clap::Args)]
#[command(mut_arg("follow", hide_follow))]
pub(crate) struct Args {
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    threads: ThreadsArg,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let decoder = args.schema.decoder_for(&args.input)?;
    let total = Mutex::new(Checker::default());
    let outcome = match args.threads.pool(|| args.input.plain_logs()) {
        Some(pool) => pool.run(decoder, |_| Share { own: Checker::default(), total: &total }),
        None => args.input.visit(decoder, &mut *lock(&total)),
    };
    let total = lock(&total);
    let at_end = total.tracker.unfinished().filter(|_| !args.input.stops_at_offset());
    let outcome = outcome.and(match total.unfinished.as_ref().or(at_end) {
        Some(Transaction { file, offset, .. }) => Err(Failure::Data(format!(
            "{file}: offset {offset}: the log ends inside the transaction that starts here; \
             it is cut short or still being written, or its server crashed"
        ))),
        None => Ok(()),
    });
    let verdict = if outcome.is_ok() { "ok" } else { "failed" };
    let printed = writeln!(stdout(), "{verdict}: {}", total.counts);
    outcome.and(printed.map_err(Into::into))
}

#[derive(Default)]
struct Counts {
    files: u64,
    bytes: u64,
    events: u64,
    rows: u64,
    lacks_checksums: bool,
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.files += other.files;
        self.bytes += other.bytes;
        self.events += other.events;
        self.rows += other.rows;
        self.lacks_checksums |= other.lacks_checksums;
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { files, bytes, events, rows, lacks_checksums } = *self;
        let counts = [(files, "file"), (bytes, "byte"), (events, "event"), (rows, "row")]
            .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
        let checksums = if lacks_checksums { " (some events have no checksum)" } else { "" };
        write!(f, "{}{checksums}", counts.join(", "))
    }
}

#[derive(Default)]
struct Checker {
    counts: Counts,
    /// Events inside a compressed one share its bytes.
    last_offset: Option<u64>,
    tracker: Tracker,
    /// The first transaction that a log ended inside, with no restart after it to explain that.
    unfinished: Option<Transaction>,
}

impl Checker {
    fn follow_transactions(&mut self, event: &Event<'_>) {
        // An XA id that cannot be matched is no damage.
        let abandoned = self.tracker.step(event).ok().and_then(|step| step.abandoned);
        let (Some(abandoned), Body::FormatDescription(next)) = (abandoned, &event.body) else {
            return;
        };
        if event.offset() != Some(FIRST_OFFSET) {
            return;
        }
        if next.created == 0 {
            self.unfinished.get_or_insert(*abandoned);
        } else {
            let cause = "a crash cut off the transaction that starts here, so it took no effect";
            warn(Path::new(&*abandoned.file), format_args!("offset {}: {cause}", abandoned.offset));
        }
    }
}

impl Visitor for Checker {
    fn start_file(&mut self, path: &Path) {
        self.counts.files += 1;
        self.counts.bytes += FIRST_OFFSET;
        self.last_offset = None;
        self.tracker.set_file(&path.to_string_lossy());
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        warn_of_incident(&event, path);
        if let Body::FormatDescription(description) = &event.body {
            self.counts.lacks_checksums |= description.checksum != Some(Checksum::CRC32);
        }
        self.counts.rows += event.rows()?.map_or(Ok(0), |rows| rows.validate())?;
        self.counts.events += 1;
        let is_new = mem::replace(&mut self.last_offset, event.offset()) != event.offset();
        if let (true, Some(start), Some(end)) = (is_new, event.offset(), event.end_offset()) {
            self.counts.bytes += end - start;
        }
        self.follow_transactions(&event);
        Ok(())
    }
}

/// One thread's findings, which join the total in the order of the log.
struct Share<'a> {
    own: Checker,
    total: &'a Mutex<Checker>,
}

impl Visitor for Share<'_> {
    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        let starts_chunk = self.own.counts.events == 0;
        if starts_chunk && event.offset() == Some(FIRST_OFFSET) {
            // All chunks before a log's first have ended.
            self.own.tracker = mem::take(&mut lock(self.total).tracker);
            self.own.start_file(path);
        } else if starts_chunk {
            self.own.tracker.set_file(&path.to_string_lossy());
        }
        self.own.event(event, path)
    }
}

impl Worker for Share<'_> {
    fn end_chunk(&mut self) -> Result<()> {
        let own = mem::take(&mut self.own);
        let mut total = lock(self.total);
        total.counts.add(own.counts);
        total.tracker = own.tracker;
        total.unfinished = total.unfinished.take().or(own.unfinished);
        Ok(())
    }
}
