//! Real logs, converted for each kind of replica.

use binlog_codec::replica::{Converter, Replica};
use binlog_codec::row::{Operation, Rows};
use binlog_codec::table::{Schema, TableDef};
use binlog_codec::value::OwnedValue;
use binlog_codec::{Decoder, Reader, Result, Server, Value, WarningKind, Writer};

use crate::inputs::{after_images, binlog_cases};
use crate::support::Case;

fn convert(
    log: &[u8],
    decoder: Decoder,
    server: Server,
    target: Schema,
) -> Result<(Vec<u8>, Vec<WarningKind>)> {
    let mut converter = Converter::new(Replica::new(server), target);
    let (mut writer, mut warnings) = (Writer::new(Vec::new()), Vec::new());
    for event in Reader::from_slice(log).with_decoder(decoder) {
        converter.apply(event?, |event| writer.write(&event))?;
        warnings.extend(converter.take_warnings().iter().map(|it| it.kind()));
    }
    Ok((writer.finish()?, warnings))
}

fn schema_of(case: &Case) -> Schema {
    Schema::from_json(str::from_utf8(&case.read("schema.json")).unwrap()).unwrap()
}

/// A cell in a form that does not depend on the vendor.
fn content(value: Value<'_>, before: Option<Value<'_>>) -> Vec<u8> {
    match (value, before) {
        (Value::JsonDiffs(diffs), Some(Value::Json(before))) => content(
            binlog_codec::json::Json::from_bytes(&diffs.apply(before).unwrap()).into(),
            None,
        ),
        (Value::Compressed(cell), _) => content(cell.inflate().unwrap().as_value(), None),
        (Value::Text(text), _) => text.as_bytes().into(),
        (Value::Binary(binary), _) => binary.to_bytes().into(),
        (Value::RawString(bytes), _) => bytes.into(),
        (Value::Json(document), _) => document.to_text().unwrap().into(),
        (Value::Uuid(uuid), _) => uuid.0.into(),
        (Value::Inet4(address), _) => address.octets().into(),
        (Value::Inet6(address), _) => address.octets().into(),
        (other, _) => other.to_text().map_or(format!("{other:?}"), String::from).into(),
    }
}

/// The cells of the columns that the case's schema lists.
fn cells(log: &[u8], decoder: Decoder) -> Vec<Vec<u8>> {
    let mut cells = Vec::new();
    for event in Reader::from_slice(log).with_decoder(decoder).map(Result::unwrap) {
        let Some(rows) = event.rows().unwrap() else { continue };
        let mut changes = rows.changes();
        while let Some(change) = changes.next_change().unwrap() {
            for (column, value) in change.images().flat_map(|row| row.cells()) {
                if column.is_generated() != Some(true) || column.is_visible() != Some(false) {
                    cells.push(content(
                        *value,
                        change.before().map(|row| row.values()[column.index()]),
                    ));
                }
            }
        }
    }
    cells
}

#[test]
fn every_case_keeps_its_values_on_every_replica() {
    let (mut converted, mut refused) = (0, Vec::new());
    for case in binlog_cases() {
        let log = case.first_log();
        let expected = cells(&log, case.decoder());
        for server in [Server::MYSQL_5_7, Server::MYSQL_9_6, Server::MARIADB_10_11] {
            let out = match convert(&log, case.decoder(), server, schema_of(&case)) {
                Ok((out, _)) => out,
                Err(error) => {
                    refused.push(format!("{} on {server}: {error}", case.name));
                    continue;
                }
            };
            for event in Reader::from_slice(&out).map(Result::unwrap) {
                let types = [event.event_type()].into_iter().chain(event.wrapper());
                assert!(
                    types.into_iter().all(|it| Replica::new(server).reads(it)),
                    "{}: {event:?}",
                    case.name
                );
            }
            // Only MySQL 5.7 and old fractions need a schema, which must suit the server.
            let is_portable = !["compressed-columns", "uuid-inet", "temporals-mariadb53"]
                .iter()
                .any(|it| case.name.ends_with(it));
            let decoder = match server {
                Server::MYSQL_5_7 if !is_portable || case.name.starts_with("maria") => continue,
                Server::MYSQL_5_7 => case.decoder(),
                Server::MARIADB_10_11 if case.name.ends_with("mariadb53") => case.decoder(),
                _ => Decoder::new(),
            };
            assert!(cells(&out, decoder) == expected, "{} on {server}", case.name);
            converted += 1;
        }
    }

    let is_expected = |it: &String| {
        ["/vector on", "/gtid-tagged on 5.7", "MySQL's XA"].iter().any(|known| it.contains(known))
    };
    assert!(refused.iter().all(is_expected) && converted > 150, "{refused:#?}");
}

#[test]
fn a_table_that_the_target_lacks_keeps_its_values_in_native_types() {
    for name in ["mariadb-10.11/compressed-columns", "mariadb-10.11/temporals-mariadb53"] {
        let (case, server) = (Case::named(name), Server::MYSQL_9_6);
        let (out, warnings) =
            convert(&case.first_log(), case.decoder(), server, Schema::new()).unwrap();
        assert!(cells(&out, Decoder::new()) == cells(&case.first_log(), case.decoder()), "{name}");
        assert!(
            warnings.contains(&WarningKind::UnknownTable)
                && warnings.contains(&WarningKind::LeftOut)
        );
    }
}

fn exact(source: (Server, &str), value: Value<'_>, target: (Server, &str)) -> Result<OwnedValue> {
    let table = TableDef::new("d", "t").column("c", source.1).build(source.0)?;
    let mut rows = Rows::new(&table, Operation::Insert);
    rows.push(&[value])?;
    let check =
        Replica::new(target.0).check(&table, &TableDef::new("d", "t").column("c", target.1))?;
    Ok(after_images(&check.exact_rows(&rows)?).remove(0).remove(0))
}

#[test]
fn exact_values_heed_what_a_replica_ignores() {
    let (mysql, maria) = (Server::MYSQL_9_6, Server::MARIADB_10_11);
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    for (source, value, target, expected) in [
        ((mysql, "TINYINT UNSIGNED"), "200", (mysql, "INT"), Some("200")),
        ((mysql, "TINYINT"), "-1", (mysql, "TINYINT UNSIGNED"), None),
        ((mysql, "CHAR(3) CHARSET latin1"), "é€", (mysql, "TEXT CHARSET utf16"), Some("é€")),
        ((mysql, "VARCHAR(3)"), "😀", (mysql, "TEXT CHARSET latin1"), None),
        ((mysql, "VARCHAR(3)"), "a ", (mysql, "CHAR(3)"), None),
        ((mysql, "DECIMAL(30,2)"), "12345678901234567890.5", (mysql, "DOUBLE"), None),
        ((mysql, "DECIMAL(30,2)"), "100.5", (mysql, "FLOAT"), Some("100.5")),
        ((mysql, "DOUBLE"), "2.675", (mysql, "FLOAT(5,2)"), None),
        ((mysql, "INT"), "1", (mysql, "VARCHAR(9)"), None),
        ((maria, "JSON"), r#"{"a":1}"#, (mysql, "JSON"), Some(r#"{"a": 1}"#)),
        ((maria, "LONGTEXT"), "not JSON", (mysql, "JSON"), None),
        ((maria, "UUID"), uuid, (mysql, "CHAR(36)"), Some(uuid)),
        ((mysql, "CHAR(36)"), uuid, (maria, "UUID"), Some(uuid)),
        ((maria, "TIME(1)"), "838:59:59.5", (mysql, "TIME(1)"), None),
        (
            (mysql, "DATETIME(6)"),
            "2020-01-01 00:00:00.5",
            (mysql, "DATETIME(1)"),
            Some("2020-01-01 00:00:00.5"),
        ),
    ] {
        let found = exact(source, value.into(), target).ok();
        let text = found.as_ref().map(|it| it.as_value().to_text().unwrap());
        assert_eq!(text.as_deref(), expected, "{source:?} into {target:?}");
    }
    let moved = exact((mysql, "SET('a','b')"), "a,b".into(), (mysql, "SET('b','x','a')"));
    assert_eq!(moved.unwrap().as_value(), Value::Set(0b101));
}

#[test]
fn a_generated_key_on_the_replica_alone_is_passed_over() {
    let source = TableDef::new("d", "t").column("a", "INT").build(Server::MYSQL_8_4).unwrap();
    let target = TableDef::new("d", "t")
        .column("my_row_id", "BIGINT UNSIGNED PRIMARY KEY INVISIBLE")
        .column("a", "INT");
    let paired = |server| {
        Replica::new(server).check(&source, &target).unwrap().columns()[0].target().to_string()
    };
    assert_eq!([Server::MYSQL_8_4, Server::mysql(8, 0, 21)].map(paired), ["a", "my_row_id"]);
}
