//! What the fuzz targets share: limits, framing, and a consumer that uses all of an event.

mod cell;
mod consume;
pub mod ndb;

use binlog_codec::catalog::Catalog;
use binlog_codec::charset::Collation;
use binlog_codec::event::{Checksum, EventFlags, EventType, Format, QueryEvent, StatusVar};
use binlog_codec::feed::Checkpoint;
use binlog_codec::{Decoder, Encoder, Event, Limits, Reader, Server, Value, Wrappers};
pub use cell::{insert, one_column};
pub use consume::{commit, consume_event, consume_json};

/// The first byte of some inputs chooses among these.
pub const SERVERS: [Server; 4] =
    [Server::MYSQL_9_6, Server::MARIADB_10_11, Server::MYSQL_5_7, Server::mysql(8, 0, 21)];

pub const HEADER_LEN: usize = 19;

/// It stands between files. Unlike a length, it stays right when bytes are added or removed.
pub const NEXT_FILE: &[u8] = b"NEXT FILE";
const MOST_FILES: usize = 8;

/// The defaults admit a 1 GiB event, which a few kilobytes can expand to.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.max_event_size = 1 << 20;
    limits.max_expanded_size = 2 << 20;
    limits.max_table_memory = 32 << 20;
    limits
}

/// It ignores checksums, so that changed bytes reach the bodies.
pub fn decoder() -> Decoder {
    Decoder::new().with_limits(limits()).with_checksum_verification(false)
}

pub fn format(server: u8) -> Format {
    Format::new(SERVERS[usize::from(server) % SERVERS.len()], Checksum::NONE)
}

/// A statement in database `d`, whose `sql_mode` and character set come from the bits of `settings`.
pub fn query(settings: u8, text: &[u8]) -> QueryEvent<'_> {
    // REAL_AS_FLOAT, ANSI_QUOTES, ORACLE, MSSQL and NO_BACKSLASH_ESCAPES.
    let modes = [1, 1 << 2, 1 << 9, 1 << 10, 1 << 20].into_iter().enumerate();
    let sql_mode = modes.filter(|(bit, _)| settings >> bit & 1 == 1).map(|(_, mode)| mode).sum();
    // utf8mb4, latin1, sjis, gb18030, binary, swe7, utf8mb3 and an unknown one.
    let client = Collation([45, 8, 13, 248, 63, 10, 33, 9999][usize::from(settings >> 5)]);
    let mut query = QueryEvent::new("d", text);
    for variable in [StatusVar::SqlMode(sql_mode), StatusVar::Collations(client, client, client)] {
        query.status.push(&variable).expect("these can be encoded");
    }
    query
}

/// An event around this body, with no checksum.
pub fn frame(kind: EventType, body: &[u8]) -> Vec<u8> {
    let size = (HEADER_LEN + body.len()) as u32;
    [&[0, 0, 0, 0, kind.0, 0, 0, 0, 0][..], &size.to_le_bytes(), &[0; 6], body].concat()
}

/// Two parts, the first after its two-byte length.
pub fn split(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = input.split_first_chunk()?;
    rest.split_at_checked(u16::from_le_bytes(*length).into())
}

/// The files in an input, of which there is at least one.
pub fn files(mut input: &[u8]) -> Vec<&[u8]> {
    let mut files = Vec::new();
    while files.len() + 1 < MOST_FILES
        && let Some(end) = input.windows(NEXT_FILE.len()).position(|bytes| bytes == NEXT_FILE)
    {
        files.push(&input[..end]);
        input = &input[end + NEXT_FILE.len()..];
    }
    files.push(input);
    files
}

/// Checks that nothing is lost from a catalog by storing it.
pub fn assert_catalog_is_restored(catalog: &Catalog) {
    let stored = catalog.to_json();
    let restored = Catalog::from_json(&stored).expect("what is stored can be read");
    assert_eq!(restored.to_json(), stored);
}

/// Checks that nothing is lost from a checkpoint by storing it.
pub fn assert_checkpoint_is_restored(checkpoint: &Checkpoint) {
    let stored = checkpoint.to_string();
    let restored: Checkpoint = stored.parse().expect("what is stored can be read");
    assert_eq!(restored.position(), checkpoint.position());
    assert_eq!(restored.to_string(), stored);
}

/// The log with the right checksums, as far as its events can be told apart.
pub fn with_checksums(log: &[u8]) -> Vec<u8> {
    let mut repaired = log.to_vec();
    let mut reader = Reader::from_slice(log).with_decoder(decoder().with_wrappers(Wrappers::Keep));
    while let Ok(true) = reader.advance() {
        let checksum = reader.decoder().format().map(|format| format.checksum());
        let mut content = reader.stored().to_vec();
        if checksum == Some(Checksum::CRC32) {
            content.truncate(content.len() - 4);
            if content[4] == EventType::FORMAT_DESCRIPTION.0 {
                content[17] &= !(EventFlags::IN_USE.0 as u8);
            }
            let end = reader.offset() as usize;
            repaired[end - 4..end].copy_from_slice(&crc32fast::hash(&content).to_le_bytes());
        }
    }
    repaired
}

/// Checks that the reader's event is written back the same, from its fields and from its values.
pub fn assert_reencodes(reader: &Reader<impl binlog_codec::read::Source>) {
    let (Ok(mut event), Some(format)) = (reader.event(), reader.decoder().format()) else { return };
    for _ in 0..2 {
        let mut written = Vec::new();
        Encoder::new(format).encode(&event, &mut written).expect("what parses can be encoded");
        assert_eq!(written, reader.stored(), "{event:?}");
        if has_other_spellings(&event) || event.reencode().is_err() {
            return;
        }
    }
}

/// A UUID or an address may be logged with trailing zeros, but is always written without them.
fn has_other_spellings(event: &Event<'_>) -> bool {
    let is_padded =
        |value: &Value<'_>| matches!(value, Value::Uuid(_) | Value::Inet4(_) | Value::Inet6(_));
    let Ok(Some(rows)) = event.rows() else { return false };
    rows.changes()
        .flatten()
        .any(|change| change.images().flat_map(|row| row.values()).any(is_padded))
}

/// Reads events that have no format description before them, and uses all of each.
pub fn consume_events(events: &[u8], decoder: Decoder) {
    let decoder = decoder.with_wrappers(Wrappers::Both);
    let mut reader = Reader::from_slice(events).with_offset(1000).with_decoder(decoder);
    while let Ok(Some(event)) = reader.next_event() {
        consume_event(&event);
        // A format description's own checksum is not repaired here.
        if event.wrapper().is_none() && event.event_type() != EventType::FORMAT_DESCRIPTION {
            assert_reencodes(&reader);
        }
    }
}
