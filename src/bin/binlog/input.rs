//! The logs that a command reads.
//!
//! [`Input::visit`] does all of it. Its steps compose, and can be taken more than once:
//! [`Input::open`] gives the logs whole, [`Input::selection`] the part that the flags ask for,
//! [`Input::read_logs`] gives events to a visitor, and [`Input::filtered`] puts the filters before one.

pub(crate) mod filtered;
mod keys;
mod open;
mod remote;
mod schema;
mod select;
mod tally;
mod time;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use binlog_codec::catalog::Catalog;
use binlog_codec::client::Client;
pub(crate) use binlog_codec::log_set::log_name as file_name;
use binlog_codec::log_set::{LogSet, Selection};
use binlog_codec::{Decoder, Error, ErrorKind, Event};
use keys::KeyArgs;
pub(crate) use remote::client_for;
pub(crate) use schema::{SchemaArg, read_schema};
use select::SelectArgs;
use tally::GtidTally;

use crate::failure::{Failure, Outcome, warn};
use crate::filter::{FilterArgs, WarningPrinter};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) type Logs = LogSet<Box<dyn Read + Send>>;

/// Takes the events of each log in turn.
pub(crate) trait Visitor {
    fn start_file(&mut self, _path: &Path) {}

    fn event(&mut self, event: Event<'_>, path: &Path) -> binlog_codec::Result<()>;

    /// With [`Input::read_on`], an event that the selection leaves out.
    fn unselected(&mut self, _event: Event<'_>, _path: &Path) -> binlog_codec::Result<()> {
        Ok(())
    }

    /// With --skip-damaged, events were lost before the next one.
    fn gap(&mut self) {}

    /// With --follow, nothing more is written yet, so buffered output is due.
    fn caught_up(&mut self) -> Outcome {
        Err(Failure::Usage("--follow does not work with this command".into()))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = None::<&str>)]
pub(crate) struct Input {
    /// Binary or relay logs in order (plain, gzip or zstd), their index file or their folder; or a
    /// server as mysql://user@host:port, with its password in MYSQL_PWD; or - for standard input
    #[arg(value_name = "FILE", required = true)]
    pub(crate) files: Vec<PathBuf>,
    /// Keep reading as the last log grows, and go on into the logs after it
    #[arg(long)]
    follow: bool,
    /// Report damaged bytes and missing logs, go on after them, and exit with 1
    #[arg(long)]
    skip_damaged: bool,
    #[command(flatten)]
    keys: KeyArgs,
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
}

/// For the commands that have no result until their input ends, and so refuse `--follow`.
pub(crate) fn hide_follow(flag: clap::Arg) -> clap::Arg {
    flag.hide(true)
}

impl Input {
    /// Whether no flag leaves events out or changes them.
    pub(crate) fn selects_all(&self) -> bool {
        self.filter.is_empty() && self.select.is_empty() && !self.skip_damaged
    }

    /// Whether a flag may end the input inside a transaction.
    pub(crate) fn stops_at_offset(&self) -> bool {
        self.select.stops_at_offset()
    }

    /// The logs, with each index file and folder replaced by those that it stands for.
    pub(crate) fn logs(&self) -> Outcome<Vec<PathBuf>> {
        if let Some(client) = self.client()? {
            return Ok(remote::open(&client)?.paths().into());
        }
        Ok(LogSet::open(&self.files)?.paths().into())
    }

    /// The server, if the input is one.
    pub(crate) fn client(&self) -> Outcome<Option<Client>> {
        let Some(url) = self.files.iter().find_map(|file| remote::as_url(file)) else {
            return Ok(None);
        };
        if self.files.len() > 1 {
            return Err(Failure::Usage("a server's URL has to be the only input".into()));
        }
        Ok(Some(client_for(url)?.with_following(self.follow)))
    }

    /// Every file that is read for the logs: themselves, their index files and their keys.
    pub(crate) fn paths(&self) -> Outcome<Vec<PathBuf>> {
        let mut paths = self.logs()?;
        paths.extend(self.files.iter().filter(|file| remote::as_url(file).is_none()).cloned());
        paths.extend(self.keys.paths().map(PathBuf::from));
        Ok(paths)
    }

    /// The logs, whole.
    pub(crate) fn open(&self) -> Outcome<Logs> {
        if let Some(client) = self.client()? {
            return remote::open(&client);
        }
        let keys = self.keys.keys()?;
        let logs = LogSet::open(&self.files)?.with_keys(keys.clone());
        Ok(logs.with_opener(move |path| open::open(path, &keys)))
    }

    /// The logs, if they are files that are to be read whole, once.
    pub(crate) fn plain_logs(&self) -> Option<Logs> {
        let logs = self.open().ok()?;
        let are_files = logs.paths().iter().all(|path| path != "-" && path.is_file());
        (self.selects_all() && !self.follow && are_files).then_some(logs)
    }

    /// What the positions, times and GTIDs select.
    pub(crate) fn selection(&self) -> Outcome<Selection> {
        self.select.selection()
    }

    /// What the stop flags select by themselves.
    pub(crate) fn selection_from_start(&self) -> Outcome<Selection> {
        self.select.stops_only().selection()
    }

    /// Gives `visitor` the selected events that the filters keep.
    pub(crate) fn visit(&self, decoder: Decoder, visitor: &mut dyn Visitor) -> Outcome {
        self.filtered(visitor, |visitor| self.read(decoder, visitor))
    }

    /// Calls `read` with a visitor that applies the filters on the way to `visitor`.
    pub(crate) fn filtered(
        &self,
        visitor: &mut dyn Visitor,
        read: impl FnOnce(&mut dyn Visitor) -> Outcome,
    ) -> Outcome {
        filtered::by_rules(self.filter.rules(), visitor, read)
    }

    /// Gives `visitor` the selected events, before any filter.
    pub(crate) fn read(&self, decoder: Decoder, visitor: &mut dyn Visitor) -> Outcome {
        self.read_selection(decoder, self.selection()?, false, visitor, &mut |_| {})
    }

    /// As [`read`](Self::read). Before each event, `watch` is shown the decoder's catalog.
    pub(crate) fn read_selected(
        &self,
        decoder: Decoder,
        selection: Selection,
        visitor: &mut dyn Visitor,
        watch: &mut dyn FnMut(&Catalog),
    ) -> Outcome {
        self.read_selection(decoder, selection, false, visitor, watch)
    }

    /// As [`read`](Self::read), but it also gives the events that are not selected, to the end of the
    /// last log. A fault past the stop is a warning and a gap.
    pub(crate) fn read_on(&self, decoder: Decoder, visitor: &mut dyn Visitor) -> Outcome {
        self.read_selection(decoder, self.selection()?, true, visitor, &mut |_| {})
    }

    fn read_selection(
        &self,
        decoder: Decoder,
        selection: Selection,
        reads_on: bool,
        visitor: &mut dyn Visitor,
        watch: &mut dyn FnMut(&Catalog),
    ) -> Outcome {
        if self.follow && self.files.iter().any(|path| path == "-") {
            return Err(Failure::Usage("--follow needs files, not standard input".into()));
        }
        let logs = self.open()?.with_decoder(decoder).with_selection(selection);
        // A server's last log goes on by itself.
        let follows_server = self.follow && self.client()?.is_some();
        if follows_server {
            visitor.caught_up()?;
        }
        let mut logs =
            logs.with_following(self.follow && !follows_server).with_unselected(reads_on);
        let Some(named) = self.select.named_gtids() else {
            return self.read_watched(logs, visitor, watch).map(drop);
        };
        let mut tally = GtidTally::new(named, visitor);
        logs = self.read_watched(logs, &mut tally, watch)?;
        tally.report(logs.path());
        Ok(())
    }

    /// Gives `visitor` the events of `logs`, and returns them as they are at the end.
    pub(crate) fn read_logs(&self, logs: Logs, visitor: &mut dyn Visitor) -> Outcome<Logs> {
        self.read_watched(logs, visitor, &mut |_| {})
    }

    fn read_watched(
        &self,
        logs: Logs,
        visitor: &mut dyn Visitor,
        watch: &mut dyn FnMut(&Catalog),
    ) -> Outcome<Logs> {
        let logs = logs.with_salvage(self.skip_damaged);
        let mut reading =
            Reading { logs, started: None, warnings: WarningPrinter::default(), visitor, watch };
        let outcome = reading.run(self.skip_damaged);
        reading.warnings.finish(reading.logs.path());
        outcome.map(|()| reading.logs)
    }
}

/// One pass over the logs.
struct Reading<'v> {
    logs: Logs,
    /// The log that the visitor was last told of.
    started: Option<usize>,
    warnings: WarningPrinter,
    visitor: &'v mut dyn Visitor,
    watch: &'v mut dyn FnMut(&Catalog),
}

impl Reading<'_> {
    fn run(&mut self, skips_damage: bool) -> Outcome {
        if self.logs.is_following() {
            self.visitor.caught_up()?;
        }
        let mut gaps = 0;
        loop {
            match self.drain()? {
                Some(idle)
                    if idle.io_error().map(io::Error::kind) == Some(io::ErrorKind::WouldBlock) =>
                {
                    self.visitor.caught_up()?;
                }
                Some(error) if self.logs.is_past_selection() => {
                    let message = format_args!("{error}; so what comes after it is not checked");
                    warn(self.logs.path(), message);
                    self.visitor.gap();
                    return if gaps > 0 { Err(Failure::Skipped(gaps)) } else { Ok(()) };
                }
                Some(gap) if skips_damage && gap.kind() == ErrorKind::Gap => {
                    warn(self.logs.path(), gap);
                    self.logs.accept_gap();
                    self.visitor.gap();
                    gaps += 1;
                }
                Some(cut) if skips_damage && cut.kind() == ErrorKind::Truncated => {
                    warn(self.logs.path(), cut);
                    self.visitor.gap();
                    return Err(Failure::Skipped(gaps + 1));
                }
                Some(error) => return Err(Failure::in_file(self.logs.path(), error)),
                None if self.logs.is_following() && !self.logs.is_stopped() => {
                    self.visitor.caught_up()?;
                    thread::sleep(FOLLOW_INTERVAL);
                }
                None if gaps > 0 => return Err(Failure::Skipped(gaps)),
                None => return Ok(()),
            }
        }
    }

    /// Gives the visitor all that is written so far. Returns the logs' error, if that is what ends it.
    fn drain(&mut self) -> Outcome<Option<Error>> {
        let Self { logs, started, warnings, visitor, watch } = self;
        loop {
            let advanced = logs.advance();
            let news = logs.take_warnings();
            if !news.is_empty() {
                warnings.tell(news, logs.path());
            }
            if !matches!(advanced, Ok(true)) {
                return Ok(advanced.err());
            }
            if *started != Some(logs.index()) {
                *started = Some(logs.index());
                visitor.start_file(logs.path());
            }
            if let Some(catalog) = logs.decoder().catalog() {
                watch(catalog);
            }
            let handled = match logs.event() {
                Ok(event) if logs.is_selected() => visitor.event(event, logs.path()),
                Ok(event) => visitor.unselected(event, logs.path()),
                Err(error) => return Ok(Some(error)),
            };
            handled.map_err(|error| Failure::while_handling(logs.path(), error))?;
        }
    }
}
