//! A server's logs, byte for byte.

use std::fmt;
use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use super::Client;
use super::connection::ListedLog;
use super::retry::Retry;
use super::whole::WholeStream;
use crate::event::{EventType, FIRST_EVENT_OFFSET};
use crate::read::MAGIC;
use crate::stream::Backup;
use crate::{Error, ErrorKind, Result};

const SYNC_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn back_up(client: &Client, backup: &mut Backup) -> Result<()> {
    let client = client.for_one_consumer().with_heartbeat(client.heartbeat.min(SYNC_INTERVAL));
    let last_log = if client.follows { None } else { Some(client.connect()?.last_log()?) };
    let open = |backup: &Backup| {
        let (file, offset) = backup.resume_at().unwrap_or(("", FIRST_EVENT_OFFSET));
        if offset > u32::MAX.into() {
            return Err(Error::unsupported(format!(
                "a stream cannot start past 4 GiB in a log; remove the copy of {file} to take it again"
            )));
        }
        WholeStream::open(&client, file, offset, last_log.clone())
    };
    let mut stream = Ok(open(backup)?);
    let mut retry = Retry::default();
    loop {
        let lost = match &mut stream {
            Ok(stream) => store(stream, backup, &mut retry),
            Err(error) => Ok(Some(Error::clone(error))),
        };
        backup.sync()?;
        let Some(error) = lost? else { return Ok(()) };
        retry.wait(error, client.patience)?;
        stream = open(backup);
    }
}

/// Returns the stream's own error, if that is what ends it.
fn store(
    stream: &mut WholeStream,
    backup: &mut Backup,
    retry: &mut Retry,
) -> Result<Option<Error>> {
    let mut synced = Instant::now();
    loop {
        match stream.next() {
            Ok(Some(received)) => backup.write(&received)?,
            ended => return Ok(ended.err()),
        }
        if synced.elapsed() >= SYNC_INTERVAL {
            backup.sync()?;
            synced = Instant::now();
            *retry = Retry::default();
        }
    }
}

pub(super) fn list(client: &Client) -> Result<Vec<RemoteLog>> {
    let listed = client.connect()?.logs()?;
    let count = listed.len();
    let mut logs = Vec::new();
    for (index, log) in listed.into_iter().enumerate() {
        let is_last = index + 1 == count;
        logs.push(RemoteLog {
            client: client.clone().with_following(client.follows && is_last),
            end: if is_last && !client.follows { log.size } else { u64::MAX },
            file: log.name.clone(),
            listed: log,
            offset: FIRST_EVENT_OFFSET,
            stream: None,
            ready: Cursor::new(MAGIC.to_vec()),
        });
    }
    Ok(logs)
}

/// A log on a server, which reads as its file would. It connects when it is first read.
///
/// The last log ends where it did when it was listed, unless the client follows. Then it goes on
/// into the later logs, joined end to end as a [`LogSet`](crate::log_set::LogSet) takes them, and a
/// read gives [`io::ErrorKind::WouldBlock`] at each heartbeat. A lost connection is an error.
pub struct RemoteLog {
    client: Client,
    listed: ListedLog,
    /// Where reading is.
    file: String,
    offset: u64,
    end: u64,
    stream: Option<Box<WholeStream>>,
    ready: Cursor<Vec<u8>>,
}

impl RemoteLog {
    /// Its name on the server.
    pub fn name(&self) -> &str {
        &self.listed.name
    }

    /// Adds the next event to `ready`, if it is one of the log's.
    fn receive(&mut self) -> Result<()> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            None => {
                let listed = Some(self.listed.clone());
                let stream = WholeStream::open(&self.client, &self.file, self.offset, listed)?;
                self.stream.insert(stream.into())
            }
        };
        let Some(received) = stream.next()? else {
            self.end = 0;
            return Ok(());
        };
        if matches!(EventType::of(received.bytes()), EventType::HEARTBEAT | EventType::HEARTBEAT_V2)
        {
            return Err(io::Error::from(io::ErrorKind::WouldBlock).into());
        }
        let Some(offset) = received.offset() else { return Ok(()) };
        if received.file() != self.file {
            if !self.client.follows {
                self.end = 0;
                return Ok(());
            }
            self.file = received.file().into();
            self.ready.get_mut().extend(MAGIC);
        } else if offset != self.offset {
            return Err(Error::new(ErrorKind::Gap, "the server left events out").at(self.offset));
        }
        self.ready.get_mut().extend(received.bytes());
        self.offset = offset + received.bytes().len() as u64;
        Ok(())
    }
}

impl Read for RemoteLog {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64 {
            if self.offset >= self.end {
                self.stream = None;
                return Ok(0);
            }
            self.ready.get_mut().clear();
            self.ready.set_position(0);
            self.receive()?;
        }
        self.ready.read(out)
    }
}

impl fmt::Debug for RemoteLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteLog").field(&self.listed.name).finish()
    }
}
