//! Reading on several threads, with the output in the order of the log.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{iter, mem, panic, thread};

use binlog_codec::read::Owned;
use binlog_codec::{Decoder, Error, Reader, Result};

use crate::failure::{Failure, Outcome, say};
use crate::filter::WarningPrinter;
use crate::input::{Logs, Visitor};
use crate::output::stdout;

/// A chunk and its output should stay in a core's cache.
const CHUNK_SIZE: usize = 256 << 10;
/// With this much output held back, a thread waits for its turn.
const MOST_HELD: usize = 16 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = None::<&str>)]
pub(crate) struct ThreadsArg {
    /// Decode on this many threads; the output stays in order
    #[arg(long, value_name = "N", default_value = "1", value_parser = thread_count)]
    threads: NonZeroUsize,
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= 256).ok_or("give 1 to 256")
}

impl ThreadsArg {
    pub(crate) fn count(&self) -> usize {
        self.threads.get()
    }

    /// `None` if the caller should read on its own thread. `logs` gives them, if they are files to be
    /// read whole.
    pub(crate) fn pool(&self, logs: impl FnOnce() -> Option<Logs>) -> Option<Pool> {
        if self.threads.get() == 1 {
            return None;
        }
        let Some(logs) = logs() else {
            say("warning: using one thread, since --threads needs files, read whole");
            return None;
        };
        Some(Pool {
            logs: Mutex::new(Some(logs)),
            tickets: (0..self.threads.get()).map(|_| AtomicU64::new(0)).collect(),
            turn: Mutex::new(Ok(0)),
            turned: Condvar::new(),
            warnings: Mutex::default(),
        })
    }
}

/// Takes the events of some chunks.
pub(crate) trait Worker: Visitor + Send {
    /// Called after each chunk, once all chunks before it have ended well.
    fn end_chunk(&mut self) -> Result<()>;
}

pub(crate) struct Pool {
    /// Until they are read.
    logs: Mutex<Option<Logs>>,
    /// For each worker, the number of the chunk that it has.
    tickets: Vec<AtomicU64>,
    /// The chunk that may write, until one has failed.
    turn: Mutex<Result<u64, Stopped>>,
    turned: Condvar,
    warnings: Mutex<WarningPrinter>,
}

#[derive(Clone, Copy)]
struct Stopped;

struct Chunk {
    /// Its place in its log.
    number: u64,
    reader: Reader<Owned>,
}

/// The chunks of a log set, one log at a time.
struct Chunks {
    logs: Logs,
    /// The log whose chunks are being given out, and how many have been.
    index: usize,
    given: u64,
    /// What came after that log's last chunk: the first of the next log, the end, or an error.
    beyond: Option<Result<Option<Reader<Owned>>>>,
}

impl Chunks {
    /// The first chunk of the next log.
    fn start_log(&mut self) -> Result<Option<Chunk>> {
        let first = self.beyond.take().unwrap_or_else(|| self.logs.next_chunk(CHUNK_SIZE))?;
        self.index = self.logs.index();
        self.given = 1;
        Ok(first.map(|reader| Chunk { number: 0, reader }))
    }

    fn next_in_log(&mut self) -> Option<Chunk> {
        if self.beyond.is_some() {
            return None;
        }
        match self.logs.next_chunk(CHUNK_SIZE) {
            Ok(Some(reader)) if self.logs.index() == self.index => {
                self.given += 1;
                Some(Chunk { number: self.given - 1, reader })
            }
            beyond => {
                self.beyond = Some(beyond);
                None
            }
        }
    }
}

/// A worker, with the number of the chunk that it has.
struct Member<'p, W> {
    ticket: &'p AtomicU64,
    worker: W,
}

impl Pool {
    /// Reads every log, with one worker for each thread.
    pub(crate) fn run<'p, W: Worker>(
        &'p self,
        mut decoder: Decoder,
        new_worker: impl Fn(InTurn<'p>) -> W,
    ) -> Outcome {
        let Some(logs) = lock(&self.logs).take() else { return Ok(()) };
        let logs = logs.with_decoder(decoder.clone());
        let mut chunks = Chunks { logs, index: 0, given: 0, beyond: None };
        let member = |ticket| Member {
            ticket,
            worker: new_worker(InTurn { pool: self, ticket, held: Vec::new() }),
        };
        let mut members = Vec::from_iter(self.tickets.iter().map(member));
        loop {
            let first = chunks.start_log();
            let path = chunks.logs.path().to_owned();
            lock(&self.warnings).tell(chunks.logs.take_warnings(), &path);
            let Some(mut first) = first.map_err(|error| Failure::in_file(&path, error))? else {
                lock(&self.warnings).finish(&path);
                return Ok(());
            };
            // A transaction can span relay logs, so the worker and the decoder that end one log
            // start the next.
            first.reader = first.reader.with_decoder(mem::take(&mut decoder));
            decoder = self
                .read_log(&path, first, &mut chunks, &mut members)
                .map_err(|error| Failure::while_handling(&path, error))?;
        }
    }

    /// Returns the decoder of the last chunk, and puts the member that read it first.
    fn read_log<W: Worker>(
        &self,
        path: &Path,
        first: Chunk,
        chunks: &mut Chunks,
        members: &mut [Member<'_, W>],
    ) -> Result<Decoder> {
        *lock(&self.turn) = Ok(0);
        let mut first = Some(first);
        let chunks = &Mutex::new(chunks);
        let lasts = thread::scope(|scope| {
            let mut threads = Vec::new();
            for member in members.iter_mut() {
                let later = iter::from_fn(|| lock(chunks).next_in_log());
                let own = first.take().into_iter().chain(later);
                threads.push(scope.spawn(|| self.work(own, path, member)));
            }
            let lasts = threads.into_iter().map(|thread| thread.join());
            let lasts = lasts.map(|last| last.unwrap_or_else(|cause| panic::resume_unwind(cause)));
            lasts.collect::<Result<Vec<_>, Error>>()
        })?;
        let lasts = lasts.into_iter().enumerate().filter_map(|(index, last)| Some((index, last?)));
        let Some((index, last)) = lasts.max_by_key(|(_, last)| last.number) else {
            return Ok(Decoder::new());
        };
        members.swap(0, index);
        Ok(last.reader.into_decoder())
    }

    /// Returns its last chunk. Only the first fault in the log is an error.
    fn work(
        &self,
        chunks: impl Iterator<Item = Chunk>,
        path: &Path,
        Member { ticket, worker }: &mut Member<'_, impl Worker>,
    ) -> Result<Option<Chunk>> {
        worker.start_file(path);
        let mut last = None;
        for mut chunk in chunks {
            drop(last.take());
            ticket.store(chunk.number, Relaxed);
            let read = visit(&mut chunk.reader, path, worker);
            if self.await_turn(chunk.number).is_err() {
                break;
            }
            lock(&self.warnings).tell(chunk.reader.take_warnings(), path);
            let outcome = read.and(worker.end_chunk());
            *lock(&self.turn) = if outcome.is_ok() { Ok(chunk.number + 1) } else { Err(Stopped) };
            self.turned.notify_all();
            outcome?;
            last = Some(chunk);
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
        let written = stdout().write_all(&self.held);
        self.held.clear();
        written
    }
}
