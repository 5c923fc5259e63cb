//! Counts the changed rows of a log on every core: `cargo run --example threads -- FILE`

use std::sync::Mutex;
use std::{env, fs, iter, thread};

use binlog_codec::read::Slice;
use binlog_codec::{Reader, Result};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log = fs::read(env::args_os().nth(1).ok_or("give the path of a log")?)?;
    let chunks = Mutex::new(Reader::from_slice(&log).chunks(1 << 20));
    let next = || chunks.lock().expect("no thread panics").next();
    let work = || iter::from_fn(next).map(count).sum::<Result<u64>>();

    let cores = thread::available_parallelism()?.get();
    let rows = thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("no thread panics"))
            .sum::<Result<u64>>()
    })?;
    println!("{rows} rows");
    Ok(())
}

fn count(mut chunk: Reader<Slice<'_>>) -> Result<u64> {
    let mut rows = 0;
    while let Some(event) = chunk.next_event()? {
        rows += event.rows()?.map_or(Ok(0), |rows| rows.validate())?;
    }
    Ok(rows)
}
