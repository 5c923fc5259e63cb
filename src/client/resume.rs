//! Going on from a checkpoint, once the server has shown that it has the same history.

use std::thread;
use std::time::Duration;

use super::Client;
use super::connection::Connection;
use super::dump::{Dump, Start};
use super::failure::IF_PURGED;
use crate::event::{CHECKSUM_LEN, FIRST_EVENT_OFFSET, HEADER_LEN};
use crate::log_set::{Numbered, base_name};
use crate::read::{LogId, replaced};
use crate::stream::StreamDecoder;
use crate::transaction::Checkpoint;
use crate::{Error, ErrorKind, Result};

/// MySQL sends a transaction a moment before it counts it as executed.
const TRIES: u32 = 5;
const PAUSE: Duration = Duration::from_millis(200);

/// Asks by GTID where it can, since that also holds on another server after a failover.
pub(super) fn resume(
    client: &Client,
    mut connection: Connection,
    from: &Checkpoint,
) -> Result<Dump> {
    let is_unread_log = from.offset == FIRST_EVENT_OFFSET && from.log.is_none();
    let has_place = !from.file.is_empty();
    let is_by_gtid =
        !from.gtids.is_empty() && (!has_place || connection.has_gtids() && !is_unread_log);
    let server_id = connection.variable("server_id").parse().ok();
    let is_same_server = from.log.is_some_and(|log| Some(log.server_id) == server_id);
    if let Some(log) = from.log.filter(|_| !is_by_gtid && !is_same_server) {
        return Err(gap(format!(
            "the checkpoint is from another server, with id {}; only GTIDs can carry it over",
            log.server_id
        )));
    }
    if is_same_server || !is_by_gtid {
        check_log(client, &mut connection, from, is_by_gtid)?;
    }
    if !is_by_gtid {
        let name = base_name(&from.file);
        if from.offset > u32::MAX.into() {
            let next = log_after(&mut connection, name, from.offset)?;
            return Dump::open(client, connection, Start::At(&next, FIRST_EVENT_OFFSET));
        }
        return Dump::open(client, connection, Start::At(name, from.offset));
    }
    check_gtids(&mut connection, from)?;
    Dump::open(client, connection, Start::After(&from.gtids))
}

/// A server takes no offset past 4 GiB. Only a huge transaction gets a log that far, and the log is
/// closed right after it. So if no more than the Rotate is left, the next log's start is as good.
fn log_after(connection: &mut Connection, name: &str, offset: u64) -> Result<String> {
    let mut logs = connection.logs()?.into_iter().skip_while(|log| log.name != name);
    if let (Some(log), Some(next)) = (logs.next(), logs.next()) {
        let rotate_size = HEADER_LEN + size_of::<u64>() + next.name.len() + CHECKSUM_LEN;
        if log.size.saturating_sub(offset) <= rotate_size as u64 {
            return Ok(next.name);
        }
    }
    Err(connection.refuse(&format!(
        "cannot start a stream past 4 GiB in {name}; read the rest of that log from its file"
    )))
}

/// A server passes over GTIDs that it has never heard of, and would start afresh.
fn check_gtids(connection: &mut Connection, from: &Checkpoint) -> Result<()> {
    for _ in 0..TRIES {
        let executed = connection.executed()?;
        if from.gtids.is_subset(&executed) && from.delivered_gtids.is_subset(&executed) {
            return Ok(());
        }
        thread::sleep(PAUSE);
    }
    Err(gap(format!(
        "the server at {} lacks transactions that the checkpoint has: it is another server, a \
         replica that is behind, or has had RESET MASTER (RESET BINARY LOGS AND GTIDS)",
        connection.address
    )))
}

fn check_log(
    client: &Client,
    connection: &mut Connection,
    from: &Checkpoint,
    may_be_purged: bool,
) -> Result<()> {
    let name = base_name(&from.file);
    let logs = connection.logs()?;
    let Some(listed) = logs.iter().find(|log| log.name == name) else {
        let oldest = logs.first().map_or("", |log| &log.name);
        let number = |name| Numbered::of(name).map(|log| log.number);
        if number(name) > number(oldest) {
            return Err(gap(format!(
                "the server's logs end before the checkpoint's {name}, as after RESET MASTER or \
                 RESET BINARY LOGS AND GTIDS"
            )));
        }
        if may_be_purged {
            return Ok(());
        }
        return Err(gap(format!("the server's logs start at {oldest}, after {name}; {IF_PURGED}")));
    };
    if listed.size < from.offset {
        return Err(replaced(&format!("{name} ends before offset {}", from.offset)));
    }
    match from.log.map_or(Ok(()), |log| check_content(client, name, log)) {
        // It may have been purged since it was listed.
        Err(error) if error.kind() == ErrorKind::Gap => {
            let is_listed = connection.logs()?.iter().any(|log| log.name == name);
            if may_be_purged && !is_listed { Ok(()) } else { Err(error) }
        }
        checked => checked,
    }
}

/// Reads the log's first event and the commit that `log` remembers.
fn check_content(client: &Client, name: &str, log: LogId) -> Result<()> {
    let commit = log.commit_offset().filter(|&offset| offset <= u32::MAX.into());
    let offset = commit.unwrap_or(FIRST_EVENT_OFFSET);
    let mut dump = Dump::probe(client, name, offset)?;
    let mut stream = StreamDecoder::new();
    let lacks_commit = |error: Error| match error.kind() {
        ErrorKind::Io | ErrorKind::Server => error,
        _ => replaced(&format!("{name} has no event at offset {offset} ({error})")),
    };
    while dump.advance().map_err(lacks_commit)? {
        let mut received = stream.decode_event(&dump.bytes).map_err(lacks_commit)?;
        while let Some(event) = received.next_event().map_err(lacks_commit)? {
            log.check(&event)?;
        }
        if received.offset() >= Some(offset) {
            break;
        }
    }
    Ok(())
}

fn gap(cause: String) -> Error {
    Error::new(ErrorKind::Gap, cause)
}
