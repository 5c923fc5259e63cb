//! Every pair of types in `conversions.jsonl`.

use binlog_codec::event::{Checksum, Format};
use binlog_codec::replica::temporal::{self, Rounding};
use binlog_codec::replica::{Replica, TableCheck, Verdict};
use binlog_codec::row::Rows;
use binlog_codec::table::{Schema, TableDef};
use binlog_codec::value::OwnedValue;
use binlog_codec::{Body, Decoder, Reader, Server, Value};
use serde_json::Value as Json;

use crate::inputs::{after_images, conversions, items, records, text};

const MODES: [&str; 4] = ["none", "lossy", "non_lossy", "both"];
const SIGNS: [&str; 3] = ["all_signed", "all_unsigned", "both_signs"];

struct Pair(Json);

fn pairs() -> impl Iterator<Item = Pair> {
    records("conversions").into_iter().filter(|line| line["kind"] == "pair").map(Pair)
}

impl Pair {
    fn field(&self, side: &str, name: &str) -> &Json {
        &self.0[format!("{side}_{name}")]
    }

    fn server(&self, role: &str) -> Server {
        text(&self.0[role]).parse().unwrap()
    }

    fn definition(&self, side: &str) -> TableDef {
        let collation = self.field(side, "collation").as_str().map(|it| format!(" COLLATE {it}"));
        let declaration =
            text(self.field(side, "type")).to_owned() + &collation.unwrap_or_default();
        TableDef::new("d", "t").column("c", &declaration)
    }

    /// The source's cells as logged. With no schema, their sign and character set are unknown.
    fn rows(&self, has_schema: bool) -> Rows<'static> {
        let code = self.field("source", "code").as_u64().unwrap() as u8;
        let metadata = hex::decode(text(self.field("source", "meta"))).unwrap();
        let map =
            [b"\x01d\0\x01t\0\x01", &[code, metadata.len() as u8][..], &metadata, &[1]].concat();
        let cells: String =
            self.values().iter().map(|it| format!("00{}", text(&it["raw"]))).collect();
        let rows = hex::decode(format!("0101{cells}")).unwrap();
        let mut log = Vec::new();
        for (kind, body) in [(19, map), (23, rows)] {
            let size = (19 + 8 + body.len() as u32).to_le_bytes();
            log.extend([&[0, 0, 0, 0, kind, 1, 0, 0, 0][..], &size, &[0; 6 + 8], &body].concat());
        }
        let decoder =
            Decoder::new().with_format(Format::new(self.server("source"), Checksum::NONE));
        let schema = Schema::from_iter(has_schema.then(|| self.definition("source")));
        let reader =
            Reader::from_slice(&log).with_offset(200).with_decoder(decoder.with_schema(schema));
        let Body::Rows(event) = reader.last().unwrap().unwrap().body else { panic!("{}", self.0) };
        event.rows
    }

    fn check(&self, rows: &Rows<'_>, modes: &[&str]) -> TableCheck {
        let settings = modes.iter().fold(conversions("none"), |all, mode| all | conversions(mode));
        let replica = Replica::new(self.server("replica")).with_conversions(settings);
        replica.check(rows.table(), &self.definition("target")).unwrap()
    }

    fn values(&self) -> &[Json] {
        items(&self.0["values"])
    }

    fn is_temporal(&self) -> bool {
        text(self.field("source", "type")).contains("time")
    }

    /// Whether the replica stopped, or stored a time that is not the source's at some precision.
    fn went_wrong(&self) -> bool {
        let seconds = |value: &Json| text(value).split('.').next().map(String::from);
        let is_wrong = |value: &Json| seconds(&value["stored"]) != seconds(&value["held"]);
        self.values()
            .iter()
            .any(|it| it["stored"].is_object() || self.is_temporal() && is_wrong(it))
    }
}

/// A value as the records spell it, but for a floating-point number's digits.
fn spelt(value: &OwnedValue) -> String {
    match value.as_value() {
        Value::Text(text) => hex::encode(text.as_bytes()),
        Value::Binary(binary) => hex::encode(binary.to_bytes()),
        Value::Geometry(geometry) => hex::encode(geometry.as_bytes()),
        Value::Enum(number) | Value::Year(number) => number.to_string(),
        Value::Set(mask) => mask.to_string(),
        Value::Float(number) => f64::from(number).to_string(),
        Value::Double(number) => number.to_string(),
        other => other.to_text().unwrap().into(),
    }
}

fn recorded(json: &Json, like: &OwnedValue) -> String {
    match like.as_value() {
        Value::Float(_) | Value::Double(_) => text(json).parse::<f64>().unwrap().to_string(),
        _ => text(json).into(),
    }
}

/// Without the zeros that end a fraction.
fn plain(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

#[test]
fn verdicts_are_those_of_the_replicas() {
    let (mut lines, mut misread) = (0, 0);
    for pair in pairs() {
        let rows = pair.rows(true);
        let signs = pair.values().iter().take(1).filter(|it| it.get("stored_all_signed").is_some());
        for &mode in MODES.iter().chain(signs.flat_map(|_| &SIGNS)) {
            let verdict = pair.check(&rows, &[mode]).verdict();
            let accepts = |mode| items(&pair.0["accepted"]).contains(&Json::from(mode));
            let changes_format = pair.field("source", "code") != pair.field("target", "code");
            let expected = match () {
                () if !accepts(mode) => Verdict::Refused,
                () if pair.went_wrong() => Verdict::Misread,
                () if accepts("none") && !changes_format => Verdict::Equal,
                () => Verdict::Converted,
            };
            assert_eq!(verdict, expected, "under {mode}: {}", pair.0);
        }
        lines += 1;
        misread += usize::from(pair.went_wrong());
    }
    assert_eq!((lines, misread), (3318, 117));
}

#[test]
fn stored_values_are_those_of_the_replicas() {
    let mut compared = 0;
    for pair in pairs().filter(|pair| !pair.values().is_empty() && !pair.went_wrong()) {
        // Only a schema gives the size of MariaDB 5.3's fractions.
        let needs_schema = text(pair.field("source", "type")).contains(") /*");
        for rows in [pair.rows(true), pair.rows(needs_schema)] {
            for sign in ["none"].into_iter().chain(SIGNS) {
                let key = format!("stored_{sign}").replace("_none", "");
                if pair.values()[0].get(&key).is_none() {
                    continue;
                }
                let check = pair.check(&rows, &["both", sign]);
                let column = &check.columns()[0];
                for (given, value) in after_images(&rows).iter().zip(pair.values()) {
                    let stored = column.stored(given[0].as_value()).unwrap();
                    assert_eq!(
                        spelt(&stored),
                        recorded(&value[&key], &stored),
                        "{key}: {}",
                        pair.0
                    );
                    compared += 1;
                }
                let converted = after_images(&check.stored_rows(&rows).unwrap());
                assert_eq!(converted.len(), pair.values().len());
                for (row, value) in converted.iter().zip(pair.values()) {
                    assert_eq!(spelt(&row[0]), recorded(&value[&key], &row[0]), "{}", pair.0);
                }
            }
        }
    }
    assert_eq!(compared, 2 * 3367);
}

#[test]
fn every_value_that_a_replica_changed_was_a_stated_risk() {
    for pair in pairs().filter(|pair| !pair.went_wrong()) {
        let is_float = |side| text(pair.field(side, "type")) == "float";
        let differs = |value: &Json| match [&value["held"], &value["stored"]].map(text) {
            [held, stored] if is_float("source") => held.parse::<f64>() != stored.parse(),
            [held, stored] => plain(held) != plain(stored),
        };
        if pair.values().iter().any(differs) {
            let check = pair.check(&pair.rows(true), &["both"]);
            assert!(check.columns()[0].risk().is_some(), "{}", pair.0);
        }
    }
}

#[test]
fn exact_values_are_the_sources_or_an_error() {
    let (mut kept, mut refused) = (0, 0);
    for pair in pairs().filter(|pair| !pair.values().is_empty()) {
        let rows = pair.rows(true);
        let check = pair.check(&rows, &[]);
        let column = &check.columns()[0];
        for (given, value) in after_images(&rows).iter().zip(pair.values()) {
            let given = given[0].as_value();
            let Ok(exact) = column.exact(given) else {
                let is_risky = column.risk().is_some() || pair.went_wrong();
                // Equal numbers can stand for other labels, and equal bytes for other text.
                let is_coded = matches!(
                    given,
                    Value::Enum(_) | Value::Set(_) | Value::Text(_) | Value::Binary(_)
                );
                let same = plain(text(&value["held"])) == plain(text(&value["stored"]));
                // A replica lets a FLOAT's extra digits and an UNSIGNED column's sign through.
                let is_forced =
                    matches!(given, Value::Float(_)) || column.target().is_unsigned() == Some(true);
                assert!(is_risky && (!same || is_coded || is_forced), "{value} in {}", pair.0);
                refused += 1;
                continue;
            };
            let [ours, theirs] = match (given, exact.as_value()) {
                (Value::Enum(_) | Value::Set(_), found) => {
                    [column.source().to_text(&given), column.target().to_text(&found)]
                        .map(|it| it.unwrap().into())
                }
                (Value::Float(_), Value::Double(_)) => [spelt(&given.into()), spelt(&exact)],
                (Value::Text(_) | Value::Binary(_), Value::Binary(_)) | (Value::Binary(_), _) => {
                    [spelt(&given.into()), spelt(&exact)].map(|it| it.trim_end_matches("00").into())
                }
                (Value::Geometry(_), _) => [spelt(&given.into()), spelt(&exact)],
                (given, found) => [given, found].map(|it| String::from(it.to_text().unwrap())),
            };
            let same_float =
                |a: &str, b: &str| a.parse::<f64>().is_ok() && a.parse::<f64>() == b.parse();
            let has_float = [given, exact.as_value()]
                .iter()
                .any(|it| matches!(it, Value::Float(_) | Value::Double(_)));
            assert!(
                plain(&ours) == plain(&theirs) || has_float && same_float(&ours, &theirs),
                "{ours} {theirs}: {}",
                pair.0
            );
            kept += 1;
        }
    }

    assert!(kept > 1000 && refused > 500);
}

#[test]
fn where_a_replica_misreads_the_value_is_right() {
    for pair in pairs().filter(Pair::went_wrong) {
        let rows = pair.rows(true);
        let replica = Replica::new(pair.server("replica")).with_rounding(Rounding::Truncate);
        let check = replica.check(rows.table(), &pair.definition("target")).unwrap();
        let converted = after_images(&check.stored_rows(&rows).unwrap());
        assert_eq!(converted.len(), pair.values().len());
        for (row, value) in converted.iter().zip(pair.values()) {
            let (held, found) = (text(&value["held"]), spelt(&row[0]));
            let full = format!("{held}{}000000", if held.contains('.') { "" } else { "." });
            assert!(full.starts_with(&found) && found.len() >= 8, "{found}: {}", pair.0);
        }
    }
}

/// Each server's own bytes for a value, in one type, are what any other type converts to.
#[test]
fn temporal_cells_convert_to_the_bytes_that_servers_log() {
    let mut cells = Vec::new();
    for pair in pairs().filter(Pair::is_temporal) {
        let kind = pair.rows(true).table().columns()[0].column_type();
        for value in pair.values() {
            let cell = (
                kind,
                plain(text(&value["held"])).to_owned(),
                hex::decode(text(&value["raw"])).unwrap(),
            );
            if !cells.contains(&cell) {
                cells.push(cell);
            }
        }
    }
    let mut crossings = 0;
    for (from, held, bytes) in &cells {
        let family = temporal::new_format(*from, 0).unwrap();
        let is_twin = |it: &&(_, String, _)| {
            it.1 == *held && temporal::new_format(it.0, 0).unwrap() == family
        };
        for (to, _, expected) in cells.iter().filter(is_twin) {
            let cell = temporal::cell(bytes, *from, *to, Rounding::Nearest).unwrap();
            assert_eq!(
                (&cell.value, cell.lost_fraction),
                (expected, false),
                "{held}: {from} to {to}"
            );
            crossings += usize::from(from.code() != to.code());
        }
    }
    assert!(crossings > 50, "{crossings}");
}
