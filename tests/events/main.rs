//! Events that no log in `tests/corpus` has, assembled field by field from the format.

mod control;
mod gtid;
mod load;
mod query;
mod rows;
mod unknown;

use binlog_codec::event::*;
use binlog_codec::{Decoder, Encoder, Server, Wrappers};

const MYSQL: Server = Server::MYSQL_8_4;
const MARIADB: Server = Server::MARIADB_10_11;
const UUID_TEXT: &str = "00010203-0405-0607-0809-0a0b0c0d0e0f";
const UUID: &[u8] = &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// An event with no checksum, at time 7 on server 9, with no position and no flags.
fn unsealed(code: u8, fields: &[&[u8]]) -> Vec<u8> {
    let body = fields.concat();
    let size = (19 + body.len() as u32).to_le_bytes();
    [&[7, 0, 0, 0, code, 9, 0, 0, 0][..], &size, &[0; 4], &[0; 2], &body].concat()
}

fn sealed(code: u8, fields: &[&[u8]]) -> Vec<u8> {
    let mut bytes = unsealed(code, &[&fields.concat(), &[0; 4]]);
    let (content, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(content).to_le_bytes();
    bytes
}

fn encoded(server: Server, event: &Event<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    Encoder::new(Format::new(server, Checksum::CRC32)).encode(event, &mut out).unwrap();
    out
}

fn decoder(server: Server) -> Decoder {
    Decoder::new().with_format(Format::new(server, Checksum::CRC32))
}

/// Parses an event, and checks that its typed fields give its bytes back.
#[track_caller]
fn round_trip(server: Server, code: u8, fields: &[&[u8]]) -> Event<'static> {
    let (bytes, mut decoder) =
        (sealed(code, fields), decoder(server).with_wrappers(Wrappers::Keep));
    let mut event = decoder.decode(&bytes).unwrap().next_event().unwrap().unwrap().into_owned();
    assert_eq!((event.header.timestamp, event.header.server_id), (7, 9));
    assert_eq!(event.event_type(), EventType(code));
    event.reencode().unwrap();
    assert_eq!(encoded(server, &event), bytes);
    event
}

/// Checks that the bytes parse to `expected`, and that `expected` encodes to them.
#[track_caller]
fn check<'a>(server: Server, code: u8, fields: &[&[u8]], expected: impl Into<Body<'a>>) {
    let parsed = round_trip(server, code, fields);
    let mut built = Event::new(expected);
    built.header = parsed.header;
    assert_eq!(parsed, built);
    assert_eq!(encoded(server, &built), sealed(code, fields));
}

fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

fn padded(text: &str, width: usize) -> Vec<u8> {
    with(text.as_bytes().to_vec(), |bytes| bytes.resize(width, 0))
}

/// Reads a log of these events, and checks that they encode to it again.
#[track_caller]
fn read_log(events: &[Vec<u8>]) -> Vec<Event<'static>> {
    let log = [b"\xfebin".to_vec(), events.concat()].concat();
    let read = Vec::from_iter(binlog_codec::Reader::from_slice(&log).map(Result::unwrap));
    let mut writer = binlog_codec::Writer::verbatim(Vec::new());
    read.iter().try_for_each(|event| writer.write(event)).unwrap();
    assert_eq!(writer.finish().unwrap(), log);
    read
}
