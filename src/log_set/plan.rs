//! Which log to read, and which of its events to give.

use std::fs;
use std::mem;
use std::path::{Path, PathBuf};

use super::head::is_unwanted;
use super::name::{base_name, follows, name_of, successor};
use super::selector::{Selector, Verdict};
use crate::event::EventFlags;
use crate::read::{MAGIC, Salvage, Source};
use crate::{Body, Decoder, Error, ErrorKind, Event, Reader, Result};

/// The part of a log set that does not depend on the type of its input.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) paths: Vec<PathBuf>,
    pub(super) current: usize,
    pub(super) file: String,
    /// The decoder, while no reader has it.
    pub(super) decoder: Decoder,
    pub(super) selector: Option<Box<Selector>>,
    pub(super) follows: bool,
    pub(super) salvage: Option<Salvage>,
    /// The reader is at an event that a gap has kept from being judged.
    pub(super) is_pending: bool,
    pub(super) is_stopped: bool,
    /// It stays until it is accepted.
    pub(super) gap: Option<Error>,
    /// How many paths were given. Following adds more.
    listed: usize,
    marks: Marks,
    /// The log before this one in its series was never closed.
    follows_open_log: bool,
}

/// What the current log says of itself.
#[derive(Debug, Default)]
struct Marks {
    is_relay: bool,
    /// It is a binary log that its server had open, with no closing event so far.
    is_open: bool,
    rotate: Option<String>,
}

impl Plan {
    /// There has to be a path.
    pub(super) fn new(paths: Vec<PathBuf>) -> Self {
        let mut plan = Self { listed: paths.len(), paths, ..Self::default() };
        plan.go_to(0);
        plan
    }

    pub(super) fn path(&self) -> &Path {
        &self.paths[self.current]
    }

    pub(super) fn is_at_last(&self) -> bool {
        self.current + 1 == self.paths.len()
    }

    fn go_to(&mut self, index: usize) {
        self.current = index;
        self.file = name_of(self.path()).into();
        self.salvage = self.salvage.take().map(|_| Salvage::new());
        (self.marks, self.follows_open_log) = (Marks::default(), false);
    }

    /// Moves past the logs that the selection wants nothing of.
    pub(super) fn skip_logs(&mut self) -> Result<()> {
        let Some(selector) = &mut self.selector else { return Ok(()) };
        let mut index = self.current;
        if let Some(file) = &selector.selection.start_file {
            let is_it = |path: &PathBuf| name_of(path) == base_name(file);
            index = self.paths.iter().position(is_it).ok_or_else(|| {
                Error::invalid(format!("the log to resume in, {file:?}, is not among those given"))
            })?;
            selector.selection.start_file = None;
        }
        while selector.target().is_none()
            && let [path, next, ..] = &self.paths[index..]
            && is_unwanted(&selector.selection, path, next)
        {
            index += 1;
        }
        if index != self.current {
            self.go_to(index);
        }
        Ok(())
    }

    /// Moves to the next log, noting any gap.
    pub(super) fn leave_log(&mut self) {
        let next = &self.paths[self.current + 1];
        let is_series = follows(self.path(), self.marks.rotate.as_deref(), next);
        let was_open = self.marks.is_open;
        self.go_to(self.current + 1);
        self.follows_open_log = was_open && matches!(is_series, Ok(true));
        self.gap = is_series.err();
    }

    /// Moves a reader to its next event. Damage that it passes over is a gap, unless it is outside
    /// the selected positions.
    pub(super) fn advance(&mut self, reader: &mut Reader<impl Source>) -> Result<bool> {
        if mem::take(&mut self.is_pending) {
            return Ok(true);
        }
        let Some(salvage) = &mut self.salvage else { return reader.advance() };
        let mut skipped = None;
        let advanced = salvage.advance(reader, |found| skipped = Some(found));
        let start = self.selector.as_ref().and_then(|selector| selector.target());
        if let Some(skipped) = skipped
            && start < Some(skipped.range().end)
            && !self.is_past_stop(skipped.range().start)
        {
            self.gap = Some(Error::new(ErrorKind::Gap, skipped.to_string()));
            self.is_pending = matches!(advanced, Ok(true));
        }
        advanced
    }

    /// When salvaging, makes a gap of what is left of a log that cannot be read.
    pub(super) fn give_up_log(&mut self, error: &Error) -> bool {
        let goes_on = self.salvage.is_some() && !self.is_at_last();
        if goes_on {
            let cause = format!("skipped the rest of {} before it: {error}", self.file);
            self.selector.iter_mut().for_each(|selector| selector.jump());
            self.go_to(self.current + 1);
            self.gap = Some(Error::new(ErrorKind::Gap, cause));
        }
        goes_on
    }

    /// The log that the server has started after the current one, which is read up to `end`.
    pub(super) fn find_successor(&self, end: u64) -> Result<Option<PathBuf>> {
        let size = size_of(self.path());
        let name = successor(self.path(), self.marks.rotate.as_deref());
        let next = name.map(|name| self.path().with_file_name(name)).filter(|next| next.exists());
        if next.is_none() && size < Some(end) {
            return Err(Error::invalid("the log was removed or cut short, and none follows it"));
        }
        Ok(next)
    }

    pub(super) fn is_past_stop(&self, offset: u64) -> bool {
        let stop = self.selector.as_ref().and_then(|selector| selector.selection.stop_position);
        self.current + 1 == self.listed
            && offset > MAGIC.len() as u64
            && stop.is_some_and(|stop| offset >= stop)
    }

    pub(super) fn judge(&mut self, event: &Event<'_>) -> Result<Verdict> {
        let offset = event.offset().unwrap_or(0);
        if self.is_past_stop(offset) {
            return Ok(Verdict::Stop);
        }
        let is_relays_own = event.header.flags.contains(EventFlags::RELAY_LOG);
        match &event.body {
            Body::FormatDescription(description) if offset == MAGIC.len() as u64 => {
                let is_open = !is_relays_own && event.header.flags.contains(EventFlags::IN_USE);
                self.marks = Marks { is_relay: is_relays_own, is_open, rotate: None };
                // Only a restart leaves a log unclosed, and the log after one has a creation time.
                if mem::take(&mut self.follows_open_log) && description.created == 0 {
                    let before = name_of(&self.paths[self.current - 1]);
                    let cause =
                        format!("the end of {before} is missing: it was copied while in use");
                    return Err(self.gap.insert(Error::new(ErrorKind::Gap, cause)).clone());
                }
            }
            // A relay log also holds its source's rotations.
            Body::Rotate(rotate) if is_relays_own == self.marks.is_relay => {
                self.marks.rotate = Some(rotate.file.to_string_lossy().into());
                self.marks.is_open = false;
            }
            Body::Stop(_) => self.marks.is_open = false,
            _ => {}
        }
        self.selector.as_mut().map_or(Ok(Verdict::Keep), |selector| selector.judge(event))
    }
}

/// `None` for what is not a plain file.
pub(super) fn size_of(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
}
