//! What people and files hand over beside a log. The input is tried as each kind of it.

#![no_main]

use std::fmt::{Debug, Display};
use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use binlog_codec::catalog::Catalog;
use binlog_codec::gtid::{AnyGtidSet, Gtid, GtidSet, MariaGtid, MariaGtidState, Tag, Uuid};
use binlog_codec::log_set::parse_index;
use binlog_codec::ndb::{ConflictFn, Epoch};
use binlog_codec::read::Keys;
use binlog_codec::select::Condition;
use binlog_codec::table::{Schema, Table, TableDef};
use binlog_codec::transaction::Checkpoint;
use binlog_codec::{Event, feed};
use binlog_codec_fuzz::{
    SERVERS, assert_catalog_is_restored, assert_checkpoint_is_restored, query,
};

/// The password of the recorded key file, so that its seed gets past the cipher.
const PASSWORD: &str = "test password e77c9c8732";
/// A run of hex digits this long in a message would be part of a key.
const TELLING_DIGITS: usize = 16;

fn round_trip<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse::<T>().expect("what is printed parses"), value);
    Some(value)
}

fn short_texts(text: &str) {
    round_trip::<Gtid>(text);
    round_trip::<Uuid>(text);
    round_trip::<Tag>(text);
    round_trip::<MariaGtid>(text);
    round_trip::<MariaGtidState>(text);
    round_trip::<AnyGtidSet>(text);
    round_trip::<Checkpoint>(text);
    round_trip::<Epoch>(text);
    round_trip::<ConflictFn>(text);
    let _ = text.parse::<Condition>().map(|condition| condition.to_string());
    if let Ok(checkpoint) = text.parse::<feed::Checkpoint>() {
        assert_checkpoint_is_restored(&checkpoint);
    }
}

/// One set as bytes, or two as text with a `|` between them.
fn gtid_sets(input: &[u8], text: &str) {
    if let Ok(set) = GtidSet::from_bytes(input) {
        assert_eq!(set.to_bytes(), input);
        assert_eq!(round_trip(&set.to_string()), Some(set));
    }
    let (left, right) = text.split_once('|').unwrap_or((text, ""));
    let (Some(left), Some(right)) = (round_trip::<GtidSet>(left), round_trip(right)) else {
        return;
    };
    assert_eq!(GtidSet::from_bytes(&left.to_bytes()).unwrap(), left);
    let (only, both) = (left.difference(&right), left.intersection(&right));
    assert_eq!(only.union(&both), left);
    assert!(both.is_subset(&right) && only.intersection(&right).is_empty());
}

/// MySQL's keyrings and MariaDB's key files. No error may quote one.
fn key_file(bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let outcomes = [
        Keys::new().keyring(&file),
        Keys::new().key_file(&file, None),
        Keys::new().key_file(&file, Some(PASSWORD)),
    ];
    for error in outcomes.into_iter().filter_map(Result::err) {
        let message = error.to_string().replace(&*file.path().to_string_lossy(), "");
        let mut runs = message.split(|c: char| !c.is_ascii_hexdigit());
        assert!(runs.all(|run| run.len() < TELLING_DIGITS), "{message}");
    }
}

/// A list of columns, or one column's declaration.
fn build_and_match(text: &str) {
    let declared = TableDef::new("d", "t").column("c", text);
    let schema = Schema::from_json(text).unwrap_or_else(|_| Schema::from_iter([declared]));
    for server in SERVERS {
        for table in schema.tables().take(4).filter_map(|table| table.build(server).ok()) {
            for definition in schema.tables().take(4) {
                let merged = Table::from_map(table.map().clone(), server, Some(definition));
                let _ = merged.expect("a built map can be encoded").check();
            }
        }
    }
}

/// A dump, a list of columns or a stored catalog. DDL can be run on whatever it holds.
fn catalog(input: &[u8]) {
    let Ok(mut catalog) = Catalog::read(input) else { return };
    assert_catalog_is_restored(&catalog);
    for table in catalog.schema().tables().take(2) {
        let _ = table.build(SERVERS[1]);
        let [database, name] = [table.database(), table.name()].map(|it| it.replace('`', "``"));
        let alter =
            format!("ALTER TABLE `{database}`.`{name}` ADD z TEXT FIRST, CONVERT TO CHARSET utf8");
        catalog.apply(&Event::new(query(0, alter.as_bytes())));
    }
    assert_catalog_is_restored(&catalog);
}

/// An index's entries are looked for on disk, so none may be absolute or climb out of its folder.
fn confined(index: &[u8]) -> Vec<u8> {
    let confine = |(&before, &byte): (&u8, &u8)| match (before, byte) {
        (b'.', b'.') => b'_',
        (b'.' | b'a'..=b'z', _) => byte,
        (_, b'/' | b'\\') => b'_',
        _ => byte,
    };
    [0].iter().chain(index).zip(index).map(confine).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    short_texts(&text);
    gtid_sets(input, &text);
    key_file(input);
    // This version has no digest, so any records reach the parser.
    key_file(&[b"Keyring file version:1.0", input, b"EOF"].concat());
    build_and_match(&text);
    catalog(input);
    parse_index(&String::from_utf8_lossy(&confined(input)), Path::new("no-such-folder"));
});
