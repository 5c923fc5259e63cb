//! This crate against `mysql_common` and against the least that a verified read must do.
//!
//! `cargo bench --bench peers -- [--job NAME] [FILE...]`
//!
//! The files must be uncompressed MySQL logs with checksums and full row images. With none, it
//! writes its own.

#[path = "../common/mod.rs"]
mod common;
mod incumbent;

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use binlog_codec::Reader;
use common::work;
use common::workloads::WORKLOADS;
use cpu_time::ThreadTime;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A job returns a count, on which both sides must agree.
type Job<'a> = &'a dyn Fn() -> Result<u64>;

const LOG_SIZE: usize = 16_000_000;
/// Each side does a job often enough to get through this many bytes.
const BYTES_A_JOB: usize = 800_000_000;
/// At this size a log stays in a core's own cache, so that memory does not hide the work.
const CACHED_SIZE: usize = 500_000;
const CHUNK_SIZE: usize = 256 << 10;

fn main() -> Result<()> {
    let mut files: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let flag = files.iter().position(|arg| arg == "--job");
    let only = flag.and_then(|at| files.drain(at..files.len().min(at + 2)).nth(1));
    let only = only.as_deref().unwrap_or("");
    println!("| Log | Job | MB/s | Against | MB/s | Ratio |\n|---|---|--:|---|--:|--:|");
    for file in &files {
        let name = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
        compare(&name, &fs::read(file).map_err(|error| format!("{file}: {error}"))?, only)?;
    }
    if files.is_empty() {
        for workload in &WORKLOADS {
            compare(workload.name, &workload.log(LOG_SIZE, 1)?, only)?;
        }
        for workload in &WORKLOADS[..3] {
            let name = format!("{}, 200 tables", workload.name);
            compare(&name, &workload.log(LOG_SIZE, 200)?, "cells")?;
        }
    }
    Ok(())
}

fn compare(name: &str, log: &[u8], only: &str) -> Result<()> {
    let row = |job: &str, against: &str, bytes: &[u8], ours: Job<'_>, theirs: Job<'_>| {
        if !only.is_empty() && job != only {
            return Ok(());
        }
        let rounds = (BYTES_A_JOB / bytes.len()).clamp(5, 2000);
        let [ours, theirs] = best_times([ours, theirs], rounds, job == "two threads")?
            .map(|time| bytes.len() as f64 / 1e6 / time.as_secs_f64());
        println!("| {name} | {job} | {ours:.0} | {against} | {theirs:.0} | {:.2} |", ours / theirs);
        Result::Ok(())
    };
    let cells = |log| Ok(work::cells(Reader::from_slice(log))?);
    let peer = "mysql_common";
    row("cells", peer, log, &|| cells(log), &|| incumbent::cells(log))?;
    if work::json_nodes(log)? > 0 {
        row("JSON nodes", peer, log, &|| Ok(work::json_nodes(log)?), &|| {
            incumbent::json_nodes(log)
        })?;
    }
    row("scan", peer, log, &|| Ok(work::scan(log)?), &|| incumbent::scan(log))?;
    row("re-encode", peer, log, &|| Ok(work::reencode(log)?), &|| incumbent::reencode(log))?;

    let start = first_events(log, CACHED_SIZE)?;
    let count = cells(start)?;
    row("cells in cache", "floor", start, &|| cells(start), &|| floor(start).map(|()| count))?;

    let events = work::rows_events(log)?;
    let batches = events.iter().map(work::batch).collect::<binlog_codec::Result<Vec<_>>>()?;
    row("encode", "our decoding", log, &|| Ok(work::encode(&batches)?), &|| cells(log))?;
    row("two threads", "one thread", log, &|| cells_on_two_threads(log), &|| cells(log))
}

/// Runs the jobs in turn, so that a busy machine slows both alike.
fn best_times(jobs: [Job<'_>; 2], rounds: usize, by_wall_clock: bool) -> Result<[Duration; 2]> {
    let mut best = [Duration::MAX; 2];
    for _ in 0..rounds {
        let mut counts = [0; 2];
        for side in 0..2 {
            let (wall, cpu) = (Instant::now(), ThreadTime::now());
            counts[side] = jobs[side]()?;
            best[side] = best[side].min(if by_wall_clock { wall.elapsed() } else { cpu.elapsed() });
        }
        if counts[0] != counts[1] {
            return Err(format!("the two sides disagree: they count {counts:?}").into());
        }
    }
    Ok(best)
}

fn first_events(log: &[u8], size: usize) -> Result<&[u8]> {
    let mut reader = Reader::from_slice(log);
    while reader.offset() < size as u64 && reader.advance()? {}
    Ok(&log[..reader.offset() as usize])
}

/// Walks the headers and checks the checksums.
fn floor(log: &[u8]) -> Result<()> {
    let mut rest = &log[4..];
    while let Some(size) = rest.get(9..13) {
        let event;
        (event, rest) = rest.split_at(u32::from_le_bytes(size.try_into()?) as usize);
        let (content, stored) = event.split_at(event.len() - 4);
        if crc32fast::hash(content).to_le_bytes() != stored {
            return Err("a checksum is wrong or missing".into());
        }
    }
    Ok(())
}

fn cells_on_two_threads(log: &[u8]) -> Result<u64> {
    let chunks = Mutex::new(Reader::from_slice(log).chunks(CHUNK_SIZE));
    let next = || chunks.lock().expect("no panic").next();
    let share = || std::iter::from_fn(next).map(work::cells).sum::<binlog_codec::Result<u64>>();
    thread::scope(|scope| {
        let other = scope.spawn(share);
        Ok(share()? + other.join().expect("no panic")?)
    })
}
