//! One connection's stream of events, as the bytes that the server sent.

use mysql::binlog::events::Event as SentEvent;
use mysql::{BinlogDumpFlags, BinlogRequest, BinlogStream};

use super::address::Address;
use super::connection::Connection;
use super::failure::{contain, explain};
use super::{Client, random_server_id};
use crate::event::EventType;
use crate::gtid::AnyGtidSet;
use crate::stream::Request;
use crate::wire::Put;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub(super) enum Start<'a> {
    At(&'a str, u64),
    After(&'a AnyGtidSet),
}

pub(super) struct Dump {
    events: BinlogStream,
    address: Address,
    follows: bool,
    /// The event that it is at.
    pub(super) bytes: Vec<u8>,
}

impl Dump {
    pub(super) fn open(client: &Client, connection: Connection, start: Start<'_>) -> Result<Self> {
        Self::open_with(client, connection, start, "")
    }

    /// A stream that ends with the logs, and disturbs no other.
    pub(super) fn probe(client: &Client, file: &str, offset: u64) -> Result<Self> {
        let client = client.clone().with_following(false);
        Self::open(&client, client.connect()?, Start::At(file, offset))
    }

    /// The client crate cannot ask MariaDB for Annotate_rows events. A replica that is too old to
    /// tolerate holes gets them unasked, though with other events replaced.
    pub(super) fn with_annotations(client: &Client, file: &str, offset: u64) -> Result<Self> {
        let client = client.clone().with_server_id(random_server_id());
        let settings = ", @mariadb_slave_capability = 1";
        Self::open_with(&client, client.connect()?, Start::At(file, offset), settings)
    }

    fn open_with(
        client: &Client,
        mut connection: Connection,
        start: Start<'_>,
        more_settings: &str,
    ) -> Result<Self> {
        let server = connection.server;
        // The client crate encodes the command itself, so only the setup comes from `Request`.
        let mut command = if client.follows {
            BinlogRequest::new(client.server_id.unwrap_or_else(random_server_id))
        } else {
            BinlogRequest::new(0).with_flags(BinlogDumpFlags::BINLOG_DUMP_NON_BLOCK)
        };
        let request = match start {
            Start::At(file, offset) => {
                command = command.with_filename(file.as_bytes()).with_pos(offset);
                Request::at(server, file, offset)
            }
            Start::After(gtids) => {
                let mut sources = Vec::new();
                for text in sources_of(gtids) {
                    sources.push(text.parse().map_err(|_| Error::invalid(text))?);
                }
                command = command.with_use_gtid(!server.is_mariadb()).with_sids(sources);
                Request::after(server, gtids.clone())
            }
        };
        // It fails for what the command cannot express.
        request.command()?;
        // A slow consumer must not make the server give up on it.
        let patient = ", @@SESSION.net_write_timeout = 86400";
        let setup = request.with_heartbeat(client.heartbeat).setup();
        connection.query(&format!("{setup}{patient}{more_settings}"))?;
        let Connection { inner, address, .. } = connection;
        let events = contain(&address, || inner.get_binlog_stream(command))?;
        let events = events.map_err(|error| explain(&address, error))?;
        Ok(Self { events, address, follows: client.follows, bytes: Vec::new() })
    }

    /// Moves to the next event, or returns false where the logs end.
    pub(super) fn advance(&mut self) -> Result<bool> {
        match contain(&self.address, || self.events.next())? {
            Some(Ok(event)) => {
                self.bytes.clear();
                put_as_sent(&event, &mut self.bytes);
                Ok(true)
            }
            Some(Err(error)) => Err(explain(&self.address, error)),
            None if self.follows => {
                let cause = format!("the server at {} ended the stream", self.address);
                Err(Error::new(ErrorKind::Io, cause))
            }
            None => Ok(false),
        }
    }
}

/// The text of each UUID and tag with its intervals.
fn sources_of(gtids: &AnyGtidSet) -> Vec<String> {
    let mut sources = Vec::<String>::new();
    let mut last = None;
    for (uuid, tag, numbers) in gtids.mysql.iter() {
        if last.replace((uuid, tag)) != Some((uuid, tag)) {
            sources.push(if tag.is_empty() { uuid.to_string() } else { format!("{uuid}:{tag}") });
        }
        if let Some(text) = sources.last_mut() {
            *text += &format!(":{}-{}", numbers.start(), numbers.end());
        }
    }
    sources
}

/// The client crate's own `write` would hide damage behind a checksum of its making.
fn put_as_sent(event: &SentEvent, out: &mut Vec<u8>) {
    let header = event.header();
    out.put_u32(header.timestamp());
    out.put_u8(header.event_type_raw());
    out.put_u32(header.server_id());
    out.put_u32(header.event_size());
    out.put_u32(header.log_pos());
    out.put_u16(header.flags_raw());
    out.put(event.data());
    if EventType(header.event_type_raw()) == EventType::FORMAT_DESCRIPTION
        && let Ok(Some(algorithm)) = event.footer().get_checksum_alg()
    {
        out.put_u8(algorithm as u8);
    }
    if let Some(checksum) = event.checksum() {
        out.put(&checksum);
    }
}
