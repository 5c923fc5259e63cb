//! Telling from its first events that a log has no wanted transaction.

use std::path::Path;

use super::Selection;
use super::name::follows;
use crate::event::EventFlags;
use crate::gtid::AnyGtidSet;
use crate::{Body, Reader};

/// What a binary log says before its first transaction.
struct Head {
    previous: AnyGtidSet,
    /// Its first transaction has no GTID.
    is_anonymous: bool,
}

impl Head {
    /// `None` for a relay log, where transactions span files, and for a log that does not say or
    /// cannot be read. Those are read in full, which reports any fault.
    fn read(path: &Path) -> Option<Self> {
        let mut reader = Reader::open(Some(path).filter(|path| path.is_file())?).ok()?;
        let (mut previous, mut is_stated) = (AnyGtidSet::default(), false);
        let is_anonymous = loop {
            let Some(event) = reader.next_event().ok()? else { break false };
            match &event.body {
                _ if event.header.flags.contains(EventFlags::RELAY_LOG) => return None,
                _ if event.add_previous_gtids(&mut previous) => is_stated = true,
                Body::FormatDescription(_)
                | Body::BinlogCheckpoint(_)
                | Body::Rotate(_)
                | Body::Stop(_) => {}
                _ => break event.gtid().is_none(),
            }
        };
        is_stated.then_some(Self { previous, is_anonymous })
    }
}

/// Whether `selection` wants nothing of the log at `path`, going by the GTIDs that come before it
/// and before the next.
pub(super) fn is_unwanted(selection: &Selection, path: &Path, next: &Path) -> bool {
    let decide = || {
        follows(path, None, next).ok().filter(|&follows| follows)?;
        let (own, next) = (Head::read(path)?, Head::read(next)?);
        Some(
            own.previous.is_subset(&next.previous)
                && !(own.is_anonymous && selection.wants(None))
                && !selection.wants_any_between(&own.previous, &next.previous),
        )
    };
    selection.may_skip_logs() && decide().unwrap_or(false)
}
