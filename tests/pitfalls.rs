//! Mistakes that binlog readers are known to make, most of them without an error.

#![cfg(feature = "charsets")]

use std::fs;

use binlog_codec::charset::Collation;
use binlog_codec::event::{Checksum, EventType, FormatDescriptionEvent, StatusVar};
use binlog_codec::json::{DiffOperation, Node};
use binlog_codec::render::JsonLines;
use binlog_codec::row::{Operation, OwnedRow};
use binlog_codec::table::{MetadataField, Schema, TableDef};
use binlog_codec::{Body, Decoder, ErrorKind, Event, Reader, Server, Value, Wrappers, Writer};

const MYSQL: Server = Server::MYSQL_8_4;
const MARIADB: Server = Server::MARIADB_10_11;

/// A log of one server, assembled by hand.
struct Log {
    bytes: Vec<u8>,
    schema: Schema,
}

impl Log {
    fn new(server: Server) -> Self {
        let mut writer = Writer::new(Vec::new());
        writer.write(&Event::new(FormatDescriptionEvent::new(server, Checksum::NONE))).unwrap();
        Self { bytes: writer.finish().unwrap(), schema: Schema::new() }
    }

    fn real(case: &str) -> Self {
        Self { bytes: corpus_file(case, "binlog.000001"), schema: Schema::new() }
    }

    fn event(mut self, code: u8, flags: u8, fields: &[&[u8]]) -> Self {
        let body = fields.concat();
        let size = (19 + body.len() as u32).to_le_bytes();
        let header = [&[0, 0, 0, 0, code, 1, 0, 0, 0][..], &size, &[0; 4], &[flags, 0]];
        self.bytes.extend([header.concat(), body].concat());
        self
    }

    /// Maps `d.t`, with at most eight nullable columns.
    fn map(self, types: &[u8], metadata: &[u8], optional: &[u8]) -> Self {
        let names = b"\x01\0\0\0\0\0\x01\0\x01d\0\x01t\0";
        let (count, length) = ([types.len() as u8], [metadata.len() as u8]);
        let nullable = [0xff >> (8 - types.len())];
        self.event(19, 0, &[names, &count, types, &length, metadata, &nullable, optional])
    }

    /// `columns` is their count and the bitmaps of those that are logged.
    fn rows(self, code: u8, columns: &[u8], images: &[&[u8]]) -> Self {
        self.event(code, 0, &[b"\x01\0\0\0\0\0\x01\0\x02\0", columns, &images.concat()])
    }

    /// Inserts a row that has every column and no NULL.
    fn insert(self, cells: &[&[u8]]) -> Self {
        self.rows(30, &[cells.len() as u8, 0xff], &[&[0], &cells.concat()])
    }

    fn declared(mut self, columns: &[&str]) -> Self {
        let add = |table: TableDef, (index, declaration): (usize, &&str)| {
            table.column(format!("c{index}"), declaration)
        };
        self.schema.insert(columns.iter().enumerate().fold(TableDef::new("d", "t"), add));
        self
    }

    fn read(&self, wrappers: Wrappers) -> binlog_codec::Result<Vec<Event<'static>>> {
        let decoder = Decoder::new().with_schema(self.schema.clone()).with_wrappers(wrappers);
        Reader::from_slice(&self.bytes).with_decoder(decoder).collect()
    }

    /// The events, which must also give back the log when they are rebuilt from their values.
    #[track_caller]
    fn events(&self) -> Vec<Event<'static>> {
        let mut writer = Writer::verbatim(Vec::new());
        for mut event in self.read(Wrappers::Keep).unwrap() {
            assert!(event.reencode().unwrap());
            writer.write(&event).unwrap();
        }
        assert!(writer.finish().unwrap() == self.bytes);
        self.read(Wrappers::Open).unwrap()
    }

    #[track_caller]
    fn images(&self) -> Vec<OwnedRow> {
        let mut images = Vec::new();
        for event in self.events() {
            let Some(rows) = event.rows().unwrap() else { continue };
            let mut changes = rows.changes();
            while let Some(change) = changes.next_change().unwrap() {
                images.extend(change.images().map(|row| row.into_owned()));
            }
        }
        images
    }

    #[track_caller]
    fn texts(&self) -> Vec<String> {
        let images = self.images();
        images.iter().flat_map(OwnedRow::values).map(|it| it.to_text().unwrap().into()).collect()
    }

    /// What `binlog rows` prints.
    fn printed(&self) -> binlog_codec::Result<String> {
        let mut out = Vec::new();
        let mut lines = JsonLines::new(&mut out);
        self.read(Wrappers::Open)?.iter().try_for_each(|event| lines.write(event))?;
        lines.flush()?;
        Ok(String::from_utf8(out).unwrap())
    }
}

fn corpus_file(case: &str, name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/corpus/{case}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn the_sign_of_a_time_covers_its_fraction_at_every_precision() {
    for precision in 0..=6_usize {
        let fraction_bytes = precision.div_ceil(2);
        for (text, clock, hundredths) in
            [("-00:00:01", 1, 0), ("-00:00:00", 0, 1), ("-838:59:59", 838 << 12 | 59 << 6 | 59, 0)]
        {
            if hundredths > 0 && precision < 2 {
                continue;
            }
            let fraction = hundredths * 100_u64.pow(fraction_bytes as u32) / 100;
            let stored =
                (0x80_0000 << (8 * fraction_bytes)) - (clock << (8 * fraction_bytes) | fraction);
            let log = Log::new(MYSQL).map(&[19], &[precision as u8], &[]);
            let log = log.insert(&[&stored.to_be_bytes()[5 - fraction_bytes..]]);
            let expected = format!("{text}.{}", &format!("0{hundredths}0000")[..precision]);
            assert_eq!(log.texts(), [expected.trim_end_matches('.')]);
        }
    }
}

#[test]
fn the_old_three_byte_time_is_signed() {
    let [one, most] = [-1_i32, -8_385_959].map(i32::to_le_bytes);
    let log = Log::new(MYSQL).map(&[11, 11], &[], &[]).insert(&[&one[..3], &most[..3]]);
    assert_eq!(log.texts(), ["-00:00:01", "-838:59:59"]);
}

#[test]
fn year_takes_a_signedness_bit_where_the_server_gives_it_one() {
    let minus_five: &[u8] = &[0xfb, 0xff, 0xff];
    for (server, bits) in [(MYSQL, 0xa0), (MARIADB, 0xa0), (Server::mysql(8, 0, 21), 0x40)] {
        let log = Log::new(server).map(&[13, 9, 9], &[], &[1, 1, bits]);
        assert_eq!(log.insert(&[&[1], minus_five, minus_five]).texts(), ["1901", "-5", "16777211"]);
    }
}

#[test]
fn an_unlogged_sign_is_unknown_until_the_caller_gives_it() {
    let log = || Log::new(Server::MYSQL_5_7).map(&[9], &[], &[]).insert(&[&[0xfb, 0xff, 0xff]]);
    let row = &log().images()[0];
    let Some(value @ Value::RawInt(raw)) = row.get("@1") else { panic!("{row:?}") };
    assert_eq!((value.as_integer(), raw.signed(), raw.unsigned()), (None, -5, 16_777_211));
    assert_eq!(log().declared(&["MEDIUMINT"]).texts(), ["-5"]);
    assert_eq!(log().declared(&["MEDIUMINT UNSIGNED"]).texts(), ["16777211"]);
}

#[test]
fn binary_gets_back_its_trailing_zeros_and_keeps_its_logged_form() {
    let images = |collation| {
        Log::new(MYSQL).map(&[254], &[254, 4], collation).insert(&[&[2, 0, 7]]).images()
    };
    let binary = images(&[3, 1, 63]);
    let Some(Value::Binary(value)) = binary[0].get("@1") else { panic!("{binary:?}") };
    assert_eq!((&value.to_bytes()[..], value.logged()), (&[0, 7, 0, 0][..], &[0, 7][..]));
    assert_eq!(images(&[])[0].get("@1"), Some(Value::RawString(&[0, 7])));
}

#[test]
fn year_zero_is_not_1900() {
    let log = Log::new(MYSQL).map(&[13; 3], &[], &[]).insert(&[&[0], &[1], &[255]]);
    assert_eq!(log.texts(), ["0000", "1901", "2155"]);
}

#[test]
fn zero_dates_are_values_that_no_calendar_has() {
    let no_month = (2020_u32 << 9 | 5).to_le_bytes();
    let log = Log::new(MYSQL).map(&[10, 10, 18, 17], &[0, 0], &[]);
    let log = log.insert(&[&[0; 3], &no_month[..3], &[0x80, 0, 0, 0, 0], &[0; 4]]);
    let zero = "0000-00-00 00:00:00";
    assert_eq!(log.texts(), ["0000-00-00", "2020-00-05", zero, zero]);
    for value in log.images()[0].values() {
        match value {
            Value::Date(date) => assert_eq!(date.unix_days(), None),
            Value::DateTime(moment) => assert_eq!(moment.date().unix_days(), None),
            Value::Timestamp(instant) => assert_eq!(instant.unix_seconds(), None),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn mariadbs_old_fractional_temporals_need_their_precision_from_the_caller() {
    let cells: [&[u8]; 3] =
        [&[0, 0, 0, 1, 1, 0xf4], &[0x11, 0xfb, 0x15, 0x47], &[0, 0x42, 9, 0xb4, 0x90, 0x7c, 0x65]];
    let log = || Log::new(MARIADB).map(&[7, 11, 12], &[], &[]).insert(&cells);
    assert_eq!(
        log().declared(&["TIMESTAMP(3)", "TIME(2)", "DATETIME(3)"]).texts(),
        ["1970-01-01 00:00:01.500", "-01:02:03.45", "2020-02-03 04:05:06.789"]
    );
    for log in [log(), Log::real("mariadb-10.11/temporals-mariadb53")] {
        let error = log.printed().unwrap_err();
        assert!(error.table().is_some() && error.to_string().contains("schema"), "{error}");
    }
}

#[test]
fn each_column_has_its_own_character_set_and_latin1_has_the_euro() {
    let log = Log::new(MYSQL).map(&[15; 3], &[9, 0, 9, 0, 9, 0], &[3, 3, 8, 51, 45]);
    let log = log.insert(&[b"\x02\x80\xe9", b"\x01\xe9", b"\x02\xc3\xa9"]);
    assert_eq!(log.texts(), ["€é", "й", "é"]);
    let row = &log.images()[0];
    let Some(Value::Text(text)) = row.get("@1") else { panic!("{row:?}") };
    assert_eq!((text.as_bytes(), text.collation()), (&b"\x80\xe9"[..], Collation(8)));
}

#[test]
fn only_mariadb_gives_a_geometry_a_character_set() {
    for (server, collations) in [(MYSQL, &[3, 1, 51][..]), (MARIADB, &[3, 2, 63, 51])] {
        let log = Log::new(server).map(&[255, 15], &[4, 9, 0], collations);
        let images = log.insert(&[&[0; 4], b"\x01\xe9"]).images();
        assert_eq!(images[0].get("@2").unwrap().to_text().unwrap(), "й");
    }
}

#[test]
fn an_absent_column_is_not_null_and_has_no_null_bit() {
    let log = Log::new(MYSQL).map(&[1; 3], &[], &[1, 1, 0]);
    let log = log.rows(31, &[3, 0b110, 0b001], &[&[0b01, 7], &[0b1]]);
    let images = log.images();
    assert!(images[0].values().eq([Value::Absent, Value::Null, Value::Int(7)]));
    assert!(images[1].values().eq([Value::Null, Value::Absent, Value::Absent]));
    assert!(log.printed().unwrap().contains(r#""before":{"@2":null,"@3":7},"after":{"@1":null}"#));
}

#[test]
fn a_change_whose_old_values_are_absent_cannot_be_undone() {
    let undo = |columns: &[u8], image: &[u8]| {
        let events = Log::new(MYSQL).map(&[1; 2], &[], &[]).rows(32, columns, &[image]).events();
        events[2].rows().unwrap().unwrap().inverse().map(|rows| rows.operation())
    };
    assert_eq!(undo(&[2, 0b11], &[0b10, 7]).unwrap(), Operation::Insert);
    assert_eq!(undo(&[2, 0b01], &[0, 7]).unwrap_err().column(), Some("@2"));
}

fn json_log(documents: &[&[u8]]) -> Log {
    documents.iter().fold(Log::new(MYSQL), |log, document| {
        let cell = [&(document.len() as u32).to_le_bytes(), *document].concat();
        log.map(&[245], &[4], &[]).insert(&[&cell])
    })
}

#[test]
fn stale_bytes_inside_a_document_are_skipped_and_kept() {
    // One member, whose key and value lie behind what an edit left over.
    let document = b"\0\x01\0\x17\0\x10\0\x01\0\x0c\x13\0stalek??\x01v??";
    assert_eq!(json_log(&[document]).texts(), [r#"{"k": "v"}"#]);
}

#[test]
fn json_numbers_and_times_keep_their_types() {
    let double = [&[11][..], &1_f64.to_le_bytes()].concat();
    let time = [&[15, 11, 8][..], &(1_i64 << 24).to_le_bytes()].concat();
    let log = json_log(&[&[5, 1, 0], &double, &[15, 246, 4, 2, 1, 0x81, 0], &time]);
    assert_eq!(log.texts(), ["1", "1.0", "1.0", r#""00:00:01.000000""#]);
    let images = log.images();
    let roots = Vec::from_iter(images.iter().map(|row| match row.get("@1") {
        Some(Value::Json(document)) => document.root().unwrap(),
        other => panic!("{other:?}"),
    }));
    assert!(matches!(
        roots[..],
        [Node::Int(1), Node::Double(1.0), Node::Decimal(_), Node::Time(_)]
    ));
}

#[test]
fn all_the_diffs_of_a_column_are_applied_or_else_listed() {
    let before: &[u8] = b"\0\x15\0\0\0\0\x02\0\x14\0\x12\0\x01\0\x13\0\x01\0\x05\x01\0\x05\x02\0ab";
    let after: &[u8] = b"\x01\x01\0\x0e\0\0\0\0\x03$.a\x03\x0c\x01y\x02\x03$.b";
    let log = || Log::new(MYSQL).map(&[245, 1], &[4], &[1, 1, 0]);
    let full = log().rows(39, &[2, 1, 1], &[before, after]);
    assert!(full.printed().unwrap().contains(r#""after":{"@1":{"json":"{\"a\": \"y\"}"}}"#));

    let minimal = log().rows(39, &[2, 2, 1], &[&[0, 7], after]);
    let images = minimal.images();
    let Some(Value::JsonDiffs(diffs)) = images[1].get("@1") else { panic!("{images:?}") };
    let listed = diffs.iter().map(Result::unwrap).map(|diff| (diff.operation(), diff.path()));
    assert!(listed.eq([(DiffOperation::Replace, "$.a"), (DiffOperation::Remove, "$.b")]));
    assert!(minimal.printed().unwrap().contains(r#""after":{"@1":{"json_diffs":["#));
}

fn query(status: &[u8], statement: &[u8]) -> Log {
    let lengths = [1, 0, 0, status.len() as u8, 0];
    Log::new(MARIADB).event(2, 0, &[&[0; 8], &lengths, status, b"d\0", statement])
}

#[test]
fn a_statement_need_not_be_utf8() {
    let statement = b"CREATE TABLE caf\xe9 (a BINARY(2) DEFAULT '\0\xff')";
    let events = query(&[], statement).events();
    assert!(matches!(&events[1].body, Body::Query(query) if query.statement[..] == statement[..]));
}

#[test]
fn a_gtid_set_is_written_back_in_the_layout_that_was_read() {
    let uuid = "07070707-0707-0707-0707-070707070707";
    let interval = [1_u64, 1, 4].map(u64::to_le_bytes).concat();
    let (one, tagged_one) = (1_u64.to_le_bytes(), [1, 1, 0, 0, 0, 0, 0, 1]);
    let cases: [(&[&[u8]], String); 5] = [
        (&[&[0; 8]], String::new()),
        (&[&[1, 0, 0, 0, 0, 0, 0, 1]], String::new()),
        (&[&one, &[7; 16], &interval], format!("{uuid}:1-3")),
        (&[&tagged_one, &[7; 16], &[0], &interval], format!("{uuid}:1-3")),
        (&[&tagged_one, &[7; 16], b"\x04ab", &interval], format!("{uuid}:ab:1-3")),
    ];
    for (fields, text) in cases {
        let events = Log::new(MYSQL).event(35, 0x80, fields).events();
        let Body::PreviousGtids(previous) = &events[1].body else { panic!() };
        assert_eq!(
            (previous.gtids.to_string(), &previous.gtids),
            (text.clone(), &text.parse().unwrap())
        );
    }
}

#[test]
fn a_tagged_gtid_starts_a_transaction_like_any_other() {
    let log = Log::real("mysql-8.4/gtid-tagged");
    let tagged = log.events().into_iter().filter(|it| it.event_type() == EventType::TAGGED_GTID);
    let gtids = Vec::from_iter(tagged.map(|event| match event.body {
        Body::Gtid(start) => start.gtid.unwrap().to_string(),
        other => panic!("{other:?}"),
    }));
    let listed = String::from_utf8(corpus_file("mysql-8.4/gtid-tagged", "events.tsv")).unwrap();
    assert!(gtids.iter().all(|gtid| listed.contains(&format!("'{gtid}'"))));
    assert!(gtids.iter().any(|gtid| log.printed().unwrap().contains(gtid)));
}

fn check_opened_or_refused(case: &str, has_decompressor: bool) {
    let log = Log::real(case);
    if has_decompressor {
        let expected = String::from_utf8(corpus_file(case, "rows.jsonl")).unwrap();
        assert_eq!(log.printed().unwrap().lines().count(), expected.lines().count());
    } else {
        assert_eq!(log.printed().unwrap_err().kind(), ErrorKind::FeatureDisabled);
    }
    let unopened = log.read(Wrappers::Keep).unwrap();
    let mut wrappers = unopened.iter().filter(|it| matches!(it.event_type().0, 40 | 166..=171));
    assert!(wrappers.clone().count() > 0 && wrappers.all(|event| event.rows().is_err()));
}

#[test]
fn a_compressed_transaction_is_opened_or_refused_but_never_skipped() {
    check_opened_or_refused("mysql-8.4/zstd", cfg!(feature = "zstd"));
}

#[test]
fn mariadbs_compressed_rows_are_opened_or_refused_but_never_skipped() {
    check_opened_or_refused("mariadb-10.11/compressed-events", cfg!(feature = "zlib"));
}

#[test]
fn an_unknown_event_is_stepped_over_and_reported_unless_it_is_ignorable() {
    let log = |flags| {
        Log::new(MYSQL).event(100, flags, &[b"aurora"]).map(&[13], &[], &[]).insert(&[&[1]])
    };
    assert_eq!(log(0x80).texts(), ["1901"]);
    let events = log(0).events();
    assert!(matches!(&events[1].body, Body::Unknown(it) if it.data[..] == *b"aurora"));
    assert_eq!((events[1].event_type(), events.len()), (EventType(100), 4));
    let error = log(0).printed().unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Unsupported, events[1].offset()));
}

#[test]
fn an_unknown_status_variable_hides_neither_database_nor_statement() {
    let events = query(&[7, 4, 0, 140, 7, 1, 0], b"DO 1").events();
    let Body::Query(query) = &events[1].body else { panic!() };
    assert!(query.status.iter().eq([StatusVar::TimeNames(4), StatusVar::Unknown(140, &[7, 1, 0])]));
    assert_eq!((&query.database[..], &query.statement[..]), (&b"d"[..], &b"DO 1"[..]));
}

#[test]
fn unknown_table_metadata_keeps_its_place_among_the_known() {
    let log = Log::new(MYSQL).map(&[1], &[], b"\x04\x02\x01a\x63\x02hi\x01\x01\x80");
    let images = log.insert(&[&[255]]).images();
    assert_eq!(images[0].get("a"), Some(Value::UInt(255)));
    assert_eq!(images[0].table().map().metadata[1], MetadataField::Unknown(99, "hi".into()));
}

#[test]
fn half_a_surrogate_pair_in_json_is_not_damage() {
    // What MySQL 5.7 stores for '"\udc00"'.
    let log = Log::new(Server::MYSQL_5_7).map(&[245], &[4], &[]);
    let log = log.insert(&[b"\x05\0\0\0\x0c\x03\xed\xb0\x80"]);
    assert_eq!(log.events()[2].rows().unwrap().unwrap().validate().unwrap(), 1);
    assert!(log.printed().unwrap().contains(r#""after":{"@1":{"json_hex":"22edb08022"}}"#));
}

#[test]
fn a_vector_that_is_not_whole_floats_stays_bytes() {
    let log = Log::new(Server::MYSQL_9_6).map(&[242], &[4], &[]).insert(&[b"\x05\0\0\0abcde"]);
    assert_eq!(log.images()[0].values().collect::<Vec<_>>(), [Value::from(&b"abcde"[..])]);
}

#[test]
fn nothing_is_read_after_percona_5_7_starts_to_encrypt() {
    let log = Log::new(Server::MYSQL_5_7).event(159, 0, &[&[1; 17]]).event(16, 0, &[&[7; 8]]);
    assert_eq!(log.read(Wrappers::Keep).unwrap_err().kind(), ErrorKind::Encrypted);
}
