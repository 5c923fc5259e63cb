//! Reading many logs as one: from a list or an index file, in part, or as they grow.

mod head;
mod index;
mod name;
mod plan;
mod selection;
mod selector;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fmt, mem};

// For the fuzz targets. It is no part of the API.
#[doc(hidden)]
pub use index::parse_index;
pub(crate) use name::{Numbered, base_name, name_of};
use plan::{Plan, size_of};
pub use selection::Selection;
use selector::{Selector, Verdict};

use crate::event::EventType;
use crate::read::{MAGIC, Salvage, Stream};
use crate::{Decoder, Error, ErrorKind, Event, Reader, Result};

type Opener<R> = Box<dyn FnMut(&Path) -> io::Result<R> + Send + Sync>;

/// Reads binary or relay logs in turn, with one decoder, so that a statement can span them.
///
/// Logs named as one series have to be consecutive, or reading stops with [`ErrorKind::Gap`] where
/// they are not. After any error, [`path`](Self::path) is the log at fault.
///
/// ```
/// use binlog_codec::log_set::{LogSet, Selection};
///
/// let done: binlog_codec::gtid::AnyGtidSet = "0-1-5".parse()?;
/// let mut logs = LogSet::open(["tests/corpus/mariadb-10.11/multi-file/binlog.index"])?
///     .with_selection(Selection::new().exclude_gtids(done));
/// let mut files = Vec::new();
/// while logs.advance()? {
///     if logs.event()?.rows()?.is_some() {
///         files.push(logs.file().to_owned());
///     }
/// }
/// assert_eq!(files, ["binlog.000003", "binlog.000005"]);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
pub struct LogSet<R = File> {
    /// `None` before and between logs, and after the selection ends.
    reader: Option<Reader<Stream<R>>>,
    opener: Opener<R>,
    plan: Plan,
}

impl LogSet {
    /// The logs at these paths, in order. An index file stands for the logs that it lists, which
    /// are looked for beside it first. Each log is opened when its turn comes.
    ///
    /// # Errors
    /// If there is no path, or an index is empty or cannot be read.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut logs = Vec::new();
        for path in paths {
            let path = path.as_ref();
            let listed = index::read(path).map_err(|error| {
                Error::new(error.kind(), format!("{}: {error}", path.display()))
            })?;
            logs.extend(listed.unwrap_or_else(|| vec![path.into()]));
        }
        if logs.is_empty() {
            return Err(Error::invalid("no log was given"));
        }
        let plan = Plan::new(logs);
        Ok(Self { reader: None, opener: Box::new(|path| File::open(path)), plan })
    }
}

impl<R: Read> LogSet<R> {
    /// Opens each log with this function, which may decompress it or report progress. Call it
    /// before reading.
    #[must_use]
    pub fn with_opener<T: Read>(
        self,
        opener: impl FnMut(&Path) -> io::Result<T> + Send + Sync + 'static,
    ) -> LogSet<T> {
        LogSet { reader: None, opener: Box::new(opener), plan: self.plan }
    }

    /// Uses this decoder, with its schema and settings. Call it before reading.
    #[must_use]
    pub fn with_decoder(mut self, decoder: Decoder) -> Self {
        self.plan.decoder = decoder;
        self
    }

    /// Gives only the selected events. A log that its GTIDs rule out is not read.
    #[must_use]
    pub fn with_selection(mut self, selection: Selection) -> Self {
        self.plan.selector =
            (selection != Selection::new()).then(|| Box::new(Selector::new(selection)));
        self
    }

    /// Goes on past the last log into those that its server starts beside it, after a rotation or
    /// a restart.
    ///
    /// The end of the input then only means that nothing more is written yet, even in the middle
    /// of an event. It never waits: read again later, unless it [`is_stopped`](Self::is_stopped).
    #[must_use]
    pub fn with_following(mut self, follows: bool) -> Self {
        self.plan.follows = follows;
        self
    }

    /// Passes over damage as [`Salvage`] does, and over a log that cannot be read further unless it
    /// is the last. Each time, reading gives an [`ErrorKind::Gap`] to [accept](Self::accept_gap).
    #[must_use]
    pub fn with_salvage(mut self, salvages: bool) -> Self {
        self.plan.salvage = salvages.then(Salvage::new);
        self
    }

    /// The logs, with those that following has found so far.
    pub fn paths(&self) -> &[PathBuf] {
        &self.plan.paths
    }

    /// Whether the logs' names show no gap. Reading also goes by what the logs hold.
    pub fn is_consecutive(&self) -> bool {
        self.paths().windows(2).all(|pair| name::follows(&pair[0], None, &pair[1]).is_ok())
    }

    /// Where the current log is in [`paths`](Self::paths).
    #[inline]
    pub fn index(&self) -> usize {
        self.plan.current
    }

    /// The current log.
    #[inline]
    pub fn path(&self) -> &Path {
        self.plan.path()
    }

    /// The current log's name, without its folder.
    #[inline]
    pub fn file(&self) -> &str {
        &self.plan.file
    }

    /// Whether the selection has ended, so that no more events can come.
    pub fn is_stopped(&self) -> bool {
        self.plan.is_stopped
    }

    /// Lets reading go on after an [`ErrorKind::Gap`], which otherwise comes again on every call.
    pub fn accept_gap(&mut self) {
        self.plan.gap = None;
    }

    /// The next event, or `None` at the end.
    ///
    /// # Errors
    /// If a log is missing, out of order or damaged, or the start position is not a safe one.
    #[inline(always)]
    pub fn next_event(&mut self) -> Result<Option<Event<'_>>> {
        if self.advance()? { self.event().map(Some) } else { Ok(None) }
    }

    /// Moves to the next event, or returns false at the end. Unlike
    /// [`next_event`](Self::next_event), it lets a loop ask for the [`file`](Self::file) too.
    ///
    /// # Errors
    /// As `next_event`.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        let is_plain = self.plan.selector.is_none() && self.plan.salvage.is_none();
        let Some(reader) = self.reader.as_mut().filter(|_| is_plain) else {
            return self.advance_slowly(None);
        };
        match reader.advance() {
            Ok(true) if !is_about_log(reader.stored()) => Ok(true),
            advanced => self.advance_slowly(Some(advanced)),
        }
    }

    /// The event that [`advance`](Self::advance) moved to.
    ///
    /// # Errors
    /// If its body is damaged, or there is no such event.
    #[inline(always)]
    pub fn event(&self) -> Result<Event<'_>> {
        match &self.reader {
            Some(reader) => reader.event(),
            None => Err(Error::invalid("the logs are not at an event")),
        }
    }

    /// `advanced` is what the reader gave, if it has already been moved.
    #[inline(never)]
    fn advance_slowly(&mut self, mut advanced: Option<Result<bool>>) -> Result<bool> {
        loop {
            if let Some(gap) = &self.plan.gap {
                return Err(gap.clone());
            }
            let Some(reader) = &mut self.reader else {
                if self.plan.is_stopped {
                    return Ok(false);
                }
                self.open_log()?;
                continue;
            };
            let error = match advanced.take().unwrap_or_else(|| self.plan.advance(reader)) {
                _ if self.plan.gap.is_some() => continue,
                Ok(false) => None,
                Err(error) => Some(error),
                Ok(true) => match reader.event().map(|event| self.plan.judge(&event)) {
                    Err(error) => Some(error),
                    Ok(Ok(Verdict::Keep)) => return Ok(true),
                    Ok(Ok(Verdict::Drop)) => continue,
                    Ok(Ok(Verdict::Stop)) => return Ok(self.stop()),
                    Ok(Err(error)) => {
                        // It is read again from its start, to go past the gap or to fail alike.
                        self.close_log();
                        return Err(error);
                    }
                },
            };
            let end = error.as_ref().and_then(Error::offset).unwrap_or(reader.offset());
            if !self.go_on_from(end, error)? {
                return Ok(false);
            }
        }
    }

    /// The current log has no event at `end`, or has `error` there. Returns whether there is more
    /// to read for now.
    fn go_on_from(&mut self, end: u64, error: Option<Error>) -> Result<bool> {
        if self.plan.is_past_stop(end) {
            return Ok(self.stop());
        }
        let is_tail = self.plan.follows && self.plan.is_at_last();
        // Recovery cuts a torn event off before the server starts another log.
        let is_torn = |error: &Error| {
            self.plan.follows
                && error.kind() == ErrorKind::Truncated
                && (is_tail || size_of(self.path()) == Some(end))
        };
        if let Some(error) = error.filter(|error| !is_torn(error)) {
            return self
                .jump_to_start(error)
                .or_else(|error| self.give_up_log(error))
                .map(|()| true);
        }
        if let Some(selector) = &mut self.plan.selector {
            selector.end_log(end)?;
            if is_tail && selector.is_satisfied() {
                return Ok(self.stop());
            }
        }
        if is_tail {
            // Only now is this log known to be finished, so it is read once more.
            let next = self.plan.find_successor(end)?;
            return Ok(next.map(|next| self.plan.paths.push(next)).is_some());
        }
        if self.plan.is_at_last() {
            return Ok(false);
        }
        if self.plan.is_past_stop(u64::MAX) {
            return Ok(self.stop());
        }
        self.close_log();
        self.plan.leave_log();
        Ok(true)
    }

    fn open_log(&mut self) -> Result<()> {
        self.plan.skip_logs()?;
        let input = match (self.opener)(self.plan.path()) {
            Ok(input) => input,
            Err(error) => return self.give_up_log(error.into()),
        };
        self.reader = Some(Reader::new(input).with_decoder(mem::take(&mut self.plan.decoder)));
        Ok(())
    }

    fn give_up_log(&mut self, error: Error) -> Result<()> {
        if !self.plan.give_up_log(&error) {
            return Err(error);
        }
        self.close_log();
        self.plan.decoder.interrupt();
        Ok(())
    }

    fn close_log(&mut self) {
        if let Some(reader) = self.reader.take() {
            self.plan.decoder = reader.into_decoder();
        }
    }

    /// Returns false, as there is no next event.
    fn stop(&mut self) -> bool {
        self.close_log();
        self.plan.is_stopped = true;
        false
    }

    /// A start position is how one gets past damage, so `error` stands only if there is none ahead.
    fn jump_to_start(&mut self, error: Error) -> Result<()> {
        let is_damage = error.offset() > Some(MAGIC.len() as u64)
            && !matches!(error.kind(), ErrorKind::Io | ErrorKind::Encrypted);
        let target = self.plan.selector.as_ref().and_then(|selector| selector.target());
        let Some(target) = target.filter(|&target| {
            is_damage && error.offset() < Some(target) && size_of(self.path()) > Some(target)
        }) else {
            return Err(error);
        };
        let mut input = (self.opener)(self.plan.path())?;
        io::copy(&mut input.by_ref().take(target), &mut io::sink())?;
        self.close_log();
        let mut decoder = mem::take(&mut self.plan.decoder);
        decoder.interrupt();
        self.reader = Some(Reader::new(input).with_decoder(decoder).with_offset(target));
        self.plan.selector.iter_mut().for_each(|selector| selector.jump());
        Ok(())
    }
}

#[inline(always)]
fn is_about_log(stored: &[u8]) -> bool {
    let kind = stored.get(4).copied().map(EventType);
    matches!(kind, Some(EventType::FORMAT_DESCRIPTION | EventType::ROTATE | EventType::STOP))
}

impl<R> fmt::Debug for LogSet<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogSet").field("plan", &self.plan).finish_non_exhaustive()
    }
}
