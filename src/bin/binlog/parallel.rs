//! Reading on several threads, with the output in the order of the log.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{iter, panic, thread};

use binlog_codec::read::Owned;
use binlog_codec::{Decoder, Reader, Result};

use crate::failure::{Failure, Outcome, say};
use crate::input::{Visitor, open};

/// A chunk and its output should stay in a core's cache.
const CHUNK_SIZE: usize = 256 << 10;
/// With this much output held back, a thread waits for its turn.
const MOST_HELD: usize = 16 << 20;

#[derive(clap::Args)]
pub(crate) struct ThreadsArg {
    /// Decode on this many threads; the output stays in order
    #[arg(long, value_name = "N", default_value = "1", value_parser = thread_count)]
    threads: NonZeroUsize,
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= 256).ok_or("give 1 to 256")
}

impl ThreadsArg {
    /// `None` if the caller should read on its own thread. `logs` gives the files, if they are plain
    /// ones to be read whole.
    pub(crate) fn pool(&self, logs: impl FnOnce() -> Option<Vec<PathBuf>>) -> Option<Pool> {
        let files = (self.threads.get() > 1).then(logs)?.or_else(|| {
            say("warning: using one thread, since --threads needs consecutive files, read whole");
            None
        })?;
        let tickets = (0..self.threads.get()).map(|_| AtomicU64::new(0)).collect();
        Some(Pool { files, tickets, turn: Mutex::new(Ok(0)), turned: Condvar::new() })
    }
}

/// Takes the events of some chunks.
pub(crate) trait Worker: Visitor + Send {
    /// Called after each chunk, once all chunks before it have ended well.
    fn end_chunk(&mut self) -> Result<()>;
}

pub(crate) struct Pool {
    files: Vec<PathBuf>,
    /// For each worker, the number of the chunk that it has.
    tickets: Vec<AtomicU64>,
    /// The chunk that may write, until one has failed.
    turn: Mutex<Result<u64, Stopped>>,
    turned: Condvar,
}

#[derive(Clone, Copy)]
struct Stopped;

type Chunk = (u64, Reader<Owned>);

impl Pool {
    /// Reads every file, with one worker for each thread.
    pub(crate) fn run<'p, W: Worker>(
        &'p self,
        mut decoder: Decoder,
        new_worker: impl Fn(InTurn<'p>) -> W,
    ) -> Outcome {
        let member = |ticket| (ticket, new_worker(InTurn { pool: self, ticket, held: Vec::new() }));
        let mut workers: Vec<_> = self.tickets.iter().map(member).collect();
        for path in &self.files {
            decoder = self
                .read_file(path, decoder, &mut workers)
                .map_err(|error| Failure::in_file(path, error))?;
        }
        Ok(())
    }

    /// A transaction can span relay logs, so the worker and the decoder that end one file start the
    /// next.
    fn read_file<W: Worker>(
        &self,
        path: &Path,
        decoder: Decoder,
        workers: &mut [(&AtomicU64, W)],
    ) -> Result<Decoder> {
        *lock(&self.turn) = Ok(0);
        let mut chunks =
            (0..).zip(Reader::new(open(path)?).with_decoder(decoder).chunks(CHUNK_SIZE));
        let mut first = chunks.next();
        let chunks = &Mutex::new(chunks);
        let ends = thread::scope(|scope| {
            let threads = workers.iter_mut().map(|(ticket, worker)| {
                let own = first.take().into_iter().chain(iter::from_fn(|| lock(chunks).next()));
                scope.spawn(|| self.work(own, path, ticket, worker))
            });
            let threads: Vec<_> = threads.collect();
            let ends = threads.into_iter().map(|thread| thread.join());
            ends.map(|end| end.unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect::<Result<Vec<_>>>()
        })?;
        let ends = ends.into_iter().enumerate().filter_map(|(index, end)| Some((index, end?)));
        let (index, (_, decoder)) = ends.max_by_key(|(_, end)| end.0).unwrap_or_default();
        workers.swap(0, index);
        Ok(decoder)
    }

    /// Returns the number and decoder of its last chunk. Only the first fault in the log is an error.
    fn work(
        &self,
        chunks: impl Iterator<Item = Chunk>,
        path: &Path,
        ticket: &AtomicU64,
        worker: &mut impl Worker,
    ) -> Result<Option<(u64, Decoder)>> {
        worker.start_file(path);
        let mut last = None;
        for (number, mut chunk) in chunks {
            ticket.store(number, Relaxed);
            let read = visit(&mut chunk, path, worker);
            if self.await_turn(number).is_err() {
                break;
            }
            let outcome = read.and(worker.end_chunk());
            *lock(&self.turn) = if outcome.is_ok() { Ok(number + 1) } else { Err(Stopped) };
            self.turned.notify_all();
            outcome?;
            last = Some((number, chunk.into_decoder()));
        }
        Ok(last)
    }

    fn await_turn(&self, number: u64) -> Result<u64, Stopped> {
        let is_early = |turn: &mut Result<u64, Stopped>| turn.is_ok_and(|turn| turn < number);
        *self.turned.wait_while(lock(&self.turn), is_early).unwrap_or_else(PoisonError::into_inner)
    }
}

fn visit(chunk: &mut Reader<Owned>, path: &Path, worker: &mut impl Worker) -> Result<()> {
    while let Some(event) = chunk.next_event()? {
        worker.event(event, path)?;
    }
    Ok(())
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Standard output, held back until the chunks before a worker's own have ended.
pub(crate) struct InTurn<'p> {
    pool: &'p Pool,
    ticket: &'p AtomicU64,
    held: Vec<u8>,
}

impl Write for InTurn<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.held.len() > MOST_HELD {
            self.flush()?;
        }
        self.held.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let turn = self.pool.await_turn(self.ticket.load(Relaxed));
        turn.map_err(|Stopped| io::Error::other("an earlier chunk failed"))?;
        let written = io::stdout().write_all(&self.held);
        self.held.clear();
        written
    }
}
