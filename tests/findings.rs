//! Inputs that the fuzz targets found, with what they must give.

use binlog_codec::catalog::Catalog;
use binlog_codec::event::{Checksum, EventType, Format, TableMapEvent, UnknownEvent};
use binlog_codec::table::{Schema, TableDef};
use binlog_codec::{Decoder, Encoder, ErrorKind, Event, Reader, Server};

const MARIADB: Server = Server::MARIADB_10_11;

fn encoded(event: &Event<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder::new(Format::new(MARIADB, Checksum::NONE)).encode(event, &mut bytes).unwrap();
    bytes
}

/// The insert of one cell into a column of this type, as it is read.
fn insert(declaration: &str, cell: &[u8]) -> Event<'static> {
    let definition = TableDef::new("d", "t").column("c", declaration);
    let map = TableMapEvent::new(1, &definition.build(MARIADB).unwrap());
    let rows = UnknownEvent::new(
        EventType::WRITE_ROWS_V1,
        [&[1, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0], cell].concat(),
    );
    let events = [Event::new(map), Event::new(rows)].map(|event| encoded(&event)).concat();
    let decoder = Decoder::new().with_format(Format::new(MARIADB, Checksum::NONE));
    let decoder = decoder.with_schema(Schema::from_iter([definition]));
    Reader::from_slice(&events).with_offset(1000).with_decoder(decoder).last().unwrap().unwrap()
}

#[test]
fn trailing_zeros_are_copied_but_not_rebuilt() {
    for declaration in ["UUID", "INET4", "INET6"] {
        let mut padded = insert(declaration, &[3, 17, 0, 0]);
        assert!(encoded(&padded).ends_with(&[3, 17, 0, 0]));
        assert!(padded.reencode().unwrap());
        assert_eq!(padded, insert(declaration, &[1, 17]));
    }
}

#[test]
fn an_encrypted_log_is_recognised_when_its_first_bytes_come_apart() {
    let mut reader = Reader::new(std::collections::VecDeque::new());
    let kinds = b"\xfdbin".map(|byte| {
        reader.get_mut().push_back(byte);
        reader.advance().unwrap_err().kind()
    });
    assert_eq!(kinds[..3], [ErrorKind::Truncated; 3]);
    assert_eq!(kinds[3], ErrorKind::Encrypted);
}

#[test]
fn a_table_that_a_dump_only_drops_leaves_nothing_in_the_stored_catalog() {
    let stored = |dump: &str| Catalog::read(dump.as_bytes()).unwrap().to_json();
    let with_drop = stored("USE d; DROP TABLE IF EXISTS gone; CREATE TABLE t (a INT);");
    assert_eq!(with_drop, stored("USE d; CREATE TABLE t (a INT);"));
    assert_eq!(Catalog::from_json(&with_drop).unwrap().to_json(), with_drop);
}
