//! Telling the end of the logs from a stream that was stopped.

use super::connection::ListedLog;
use crate::stream::StreamDecoder;

/// Where a stream that does not follow should get to.
///
/// A server ends a stream that `KILL QUERY` has stopped just as it ends one that has sent all. It
/// may also list a few more bytes than it would send yet. So an early end takes a second stream to
/// confirm it.
pub(super) struct End {
    log: ListedLog,
    stopped_at: Option<(String, u64)>,
}

impl End {
    pub(super) fn of(log: ListedLog) -> Self {
        Self { log, stopped_at: None }
    }

    /// Takes a stream that has ended. If this is false, another has to go on from it.
    pub(super) fn is_reached_by(&mut self, stream: &StreamDecoder) -> bool {
        let (file, offset) = (stream.file(), stream.offset());
        let ListedLog { name, size } = &self.log;
        // A log's number may grow by a digit.
        let is_far_enough = (file.len(), file, offset) >= (name.len(), name, *size);
        let before = self.stopped_at.replace((file.into(), offset));
        is_far_enough || before == self.stopped_at
    }
}
