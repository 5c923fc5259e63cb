//! The feed from a live server, against the `mysql` crate's own stream with its rows decoded.
//!
//! `cargo bench --features client --bench server -- URL [ROUNDS]`
//!
//! Each side connects, and reads all the logs. They must be MySQL's, and uncompressed.
//! `benches/live` starts such a server.

use std::env;
use std::hint::black_box;
use std::time::{Duration, Instant};

use binlog_codec::client::Client;
use binlog_codec::feed::Item;
use cpu_time::ThreadTime;
use mysql::binlog::events::EventData;
use mysql::{BinlogDumpFlags, BinlogRequest, Conn};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A name, and a job that takes the URL and counts cells. The first is the one to compare with.
type Side = (&'static str, fn(&str) -> Result<usize>);

const SIDES: [Side; 3] = [("mysql", theirs), ("next_item", lent), ("Iterator", owned)];

#[derive(Clone, Copy)]
struct Times {
    wall: Duration,
    cpu: Duration,
}

fn main() -> Result<()> {
    let mut args = env::args().skip(1).filter(|arg| arg != "--bench");
    let Some(url) = args.next() else {
        // A plain `cargo bench` runs this too.
        eprintln!("this benchmark needs a server: run benches/live");
        return Ok(());
    };
    let rounds = args.next().map_or(Ok(15), |rounds| rounds.parse())?;

    let cells = theirs(&url)?;
    let mut best = [Times { wall: Duration::MAX, cpu: Duration::MAX }; SIDES.len()];
    // The sides take turns, so that a busy machine slows all alike.
    for _ in 0..rounds {
        for ((name, job), best) in SIDES.iter().zip(&mut best) {
            let wall = Instant::now();
            let cpu = ThreadTime::now();
            let counted = job(&url)?;
            best.cpu = best.cpu.min(cpu.elapsed());
            best.wall = best.wall.min(wall.elapsed());
            if counted != cells {
                return Err(format!("{name} counts {counted} cells, not {cells}").into());
            }
        }
    }

    println!("{cells} cells\n");
    println!("| Reader | By the clock | Ratio | Client's CPU | Ratio |\n|---|--:|--:|--:|--:|");
    for ((name, _), Times { wall, cpu }) in SIDES.iter().zip(best) {
        let wall_ratio = best[0].wall.div_duration_f64(wall);
        let cpu_ratio = best[0].cpu.div_duration_f64(cpu);
        println!("| {name} | {wall:.1?} | {wall_ratio:.2} | {cpu:.1?} | {cpu_ratio:.2} |");
    }
    Ok(())
}

/// It verifies no checksum, and holds no transaction back.
fn theirs(url: &str) -> Result<usize> {
    let request = BinlogRequest::new(0).with_flags(BinlogDumpFlags::BINLOG_DUMP_NON_BLOCK);
    let mut stream = Conn::new(url)?.get_binlog_stream(request)?;
    let mut cells = 0;
    while let Some(event) = stream.next() {
        let event = event?;
        let Some(EventData::RowsEvent(rows)) = event.read_data()? else { continue };
        let table = stream.get_tme(rows.table_id()).ok_or("rows have no table map")?;
        for images in rows.rows(table) {
            let (before, after) = black_box(images?);
            cells += before.iter().chain(&after).map(|row| row.len()).sum::<usize>();
        }
    }
    Ok(cells)
}

fn lent(url: &str) -> Result<usize> {
    let mut feed = Client::new(url)?.with_following(false).feed(None)?;
    let mut cells = 0;
    while let Some(item) = feed.next_item()? {
        let Item::Changes(batch) = black_box(item) else { continue };
        let mut changes = batch.changes();
        while let Some(change) = changes.next_change()? {
            cells += black_box(change.values()).len();
        }
    }
    Ok(cells)
}

/// Items and values are owned, as the `mysql` crate's are.
fn owned(url: &str) -> Result<usize> {
    let mut cells = 0;
    for item in Client::new(url)?.with_following(false).feed(None)? {
        let Item::Changes(batch) = black_box(item?) else { continue };
        for change in batch.changes() {
            let change = black_box(change?);
            for row in change.before().into_iter().chain(change.after()) {
                cells += row.values().len();
            }
        }
    }
    Ok(cells)
}
