//! Writes a log of any size to standard output, in little memory.
//!
//! `large_log plain 5120` writes 5,120 transactions of 1 MiB. `large_log compressed 2048` writes
//! one compressed transaction that expands to 2,048 MiB.

use std::error::Error;
use std::{env, io};

use binlog_codec::table::TableDef;
use binlog_codec::write::Compression;
use binlog_codec::{Server, Writer};

const USAGE: &str = "usage: large_log plain|compressed MEBIBYTES";

fn main() -> Result<(), Box<dyn Error>> {
    let compression = match env::args().nth(1).as_deref() {
        Some("plain") => Compression::Off,
        Some("compressed") => Compression::On,
        _ => return Err(USAGE.into()),
    };
    let mebibytes: u64 = env::args().nth(2).ok_or(USAGE)?.parse()?;

    let server = Server::MYSQL_8_4;
    let pages = TableDef::new("archive", "pages")
        .column("id", "BIGINT")
        .column("body", "BLOB")
        .build(server)?;
    let body = [b'.'; 16 << 10];
    let mut writer = Writer::for_server(io::stdout().lock(), server).with_compression(compression);
    for id in 1..=64 * mebibytes {
        writer.insert(&pages, &[id.into(), body[..].into()])?;
        if compression == Compression::Off && id % 64 == 0 {
            writer.commit()?;
        }
    }
    writer.commit()?;
    writer.finish().map(drop).map_err(Into::into)
}
