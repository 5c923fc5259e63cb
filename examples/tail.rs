//! Follows a live MySQL or MariaDB server, and prints each committed row as a line of JSON.
//!
//! ```text
//! cargo run --example tail -- mysql://user:password@localhost checkpoint.json
//! ```
//!
//! The `mysql` crate connects and authenticates. A lost connection is made again, and neither loses
//! nor repeats a row. The checkpoint is stored after the rows are printed, so if this program is
//! killed, the next run may repeat the last transaction.

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use binlog_codec::render::JsonLines;
use binlog_codec::stream::{Request, StreamDecoder};
use binlog_codec::transaction::{Checkpoint, Committed, Role};
use binlog_codec::{Body, Server, Vendor};
use mysql::binlog::BinlogVersion;
use mysql::prelude::Queryable;
use mysql::{BinlogRequest, BinlogStream, Conn, Opts, OptsBuilder};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// No other replica of the server may have it.
const SERVER_ID: u32 = 4242;
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The server is shutting down, or the connection was killed.
const PASSING_ERRORS: [u16; 3] = [1053, 1317, 1927];

fn main() -> Outcome {
    let [_, url, store] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: tail URL CHECKPOINT_FILE".into());
    };
    tail(Opts::from_url(url)?, Path::new(store), io::stdout().lock())
}

/// Runs until an error that connecting again cannot mend.
pub(crate) fn tail(options: Opts, store: &Path, out: impl Write) -> Outcome {
    let options = OptsBuilder::from_opts(options)
        .max_allowed_packet(Some(1 << 30))
        .read_timeout(Some(3 * HEARTBEAT));
    let mut lines = JsonLines::new(out);
    loop {
        let checkpoint: Option<Checkpoint> =
            if store.exists() { Some(fs::read_to_string(store)?.parse()?) } else { None };
        let outcome = connect(options.clone(), checkpoint.as_ref())
            .and_then(|events| print_rows(events, checkpoint.as_ref(), store, &mut lines));
        match outcome {
            Ok(()) => eprintln!("the server ended the stream; connecting again"),
            Err(error) => match error.downcast_ref::<mysql::Error>() {
                Some(mysql::Error::MySqlError(sent)) if !PASSING_ERRORS.contains(&sent.code) => {
                    return Err(error);
                }
                Some(_) => eprintln!("{error}; connecting again"),
                None => return Err(error),
            },
        }
        thread::sleep(Duration::from_secs(1));
    }
}

/// Asks by GTID if the server has them, since they also hold on another server after a failover.
fn connect(options: OptsBuilder, checkpoint: Option<&Checkpoint>) -> Outcome<BinlogStream> {
    let mut connection = Conn::new(options)?;
    let version: Option<String> = connection.query_first("SELECT VERSION()")?;
    let server: Server = version.unwrap_or_default().parse()?;
    let is_mysql = server.vendor() == Vendor::MySql;
    let has_gtids = !is_mysql || connection.query_first("SELECT @@gtid_mode = 'ON'")? == Some(true);

    // This client encodes the command itself, so only the setup is taken from `Request`.
    let mut command = BinlogRequest::new(SERVER_ID).with_pos(4u32);
    let request = match checkpoint {
        Some(Checkpoint { gtids, .. }) if has_gtids => {
            let runs = gtids.mysql.iter().map(|(uuid, tag, numbers)| {
                let colon = if tag.is_empty() { "" } else { ":" };
                format!("{uuid}{colon}{tag}:{}-{}", numbers.start(), numbers.end()).parse()
            });
            command =
                command.with_use_gtid(is_mysql).with_sids(runs.collect::<Result<Vec<_>, _>>()?);
            Request::after(server, gtids.clone())
        }
        Some(Checkpoint { file, offset, .. }) => {
            command = command.with_filename(file.as_bytes()).with_pos(u32::try_from(*offset)?);
            Request::at(server, file, *offset)
        }
        None => Request::at(server, "", 4),
    };
    connection.query_drop(request.with_heartbeat(HEARTBEAT).setup())?;
    Ok(connection.get_binlog_stream(command)?)
}

fn print_rows(
    events: BinlogStream,
    checkpoint: Option<&Checkpoint>,
    store: &Path,
    lines: &mut JsonLines<impl Write>,
) -> Outcome {
    let mut stream = StreamDecoder::new();
    let mut committed = checkpoint.map_or_else(Committed::new, Committed::resuming);
    for sent in events {
        let bytes = bytes_of(&sent?)?;
        let mut received = stream.decode_event(&bytes)?;
        while let Some(event) = received.next_event()? {
            let step = committed.push(&event)?;
            if matches!(event.body, Body::Incident(_)) || committed.lacks_prepared() {
                return Err("the stream lacks some committed rows".into());
            }
            while let Some((file, event)) = committed.next_event()? {
                lines.set_file(file);
                lines.write(&event)?;
            }
            if let Role::Ends(_) = step.role
                && let Some(checkpoint) = committed.checkpoint()
            {
                lines.flush()?;
                let draft = store.with_added_extension("new");
                fs::write(&draft, checkpoint.to_string())?;
                fs::rename(draft, store)?;
            }
        }
    }
    Ok(())
}

/// The event as the server sent it. The client would write a checksum of its own making.
fn bytes_of(event: &mysql::binlog::events::Event) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    event.write(BinlogVersion::Version4, &mut bytes)?;
    if let (Some(sent), Some(written)) = (event.checksum(), bytes.last_chunk_mut()) {
        *written = sent;
    }
    Ok(bytes)
}
