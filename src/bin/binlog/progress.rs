//! A line on the terminal that shows how far long work has come.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const FIRST_AFTER: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(200);
const ERASE_LINE: &str = "\r\x1b[K";

static SHOWN: AtomicBool = AtomicBool::new(false);

/// Reports on an input as it is read.
pub(crate) struct Progress<R> {
    inner: R,
    name: String,
    total: Option<u64>,
    done: u64,
    /// `None` if nobody is watching.
    due: Option<Instant>,
}

impl<R> Progress<R> {
    pub(crate) fn new(inner: R, name: String, total: Option<u64>) -> Self {
        let due = io::stderr().is_terminal().then(|| Instant::now() + FIRST_AFTER);
        Self { inner, name, total, done: 0, due }
    }
}

impl<R: Read> Read for Progress<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(out)?;
        self.done += read as u64;
        if self.due.is_some_and(|due| Instant::now() >= due) {
            self.due = Some(Instant::now() + INTERVAL);
            let total = self.total.map(|total| format!(" of {}", total >> 20)).unwrap_or_default();
            SHOWN.store(true, Ordering::Relaxed);
            // The cursor goes back, so that data on the same terminal writes over the line.
            let _ =
                write!(io::stderr(), "{ERASE_LINE}{}: {}{total} MiB\r", self.name, self.done >> 20);
        }
        Ok(read)
    }
}

impl<R> Drop for Progress<R> {
    fn drop(&mut self) {
        clear();
    }
}

pub(crate) fn clear() {
    if SHOWN.swap(false, Ordering::Relaxed) {
        let _ = write!(io::stderr(), "{ERASE_LINE}");
    }
}
