//! Every whole table in `conversions.jsonl`.

use binlog_codec::replica::{Replica, Verdict};
use binlog_codec::table::TableDef;
use binlog_codec::value::OwnedValue;
use binlog_codec::{Body, Server, Value};
use serde_json::Value as Json;

use crate::inputs::{after_images, conversions, items, recorded_events, records, text};

/// The columns of a CREATE TABLE, without their defaults and expressions.
fn definition(columns: &str) -> TableDef {
    columns.split(", ").fold(TableDef::new("d", "t"), |table, column| {
        let (name, declaration) = column.split_once(' ').unwrap();
        let ends = [" DEFAULT", " AS ", " AUTO_INCREMENT"].map(|word| declaration.find(word));
        table.column(
            name,
            &declaration[..ends.into_iter().flatten().min().unwrap_or(declaration.len())],
        )
    })
}

/// `None` where the replica takes its column's default.
fn spelt(value: &OwnedValue, is_nullable: bool) -> Option<Json> {
    Some(match value.as_value() {
        Value::Null if is_nullable => Json::Null,
        Value::Null | Value::Absent => return None,
        Value::Text(text) => {
            let chunks = text.as_bytes().utf8_chunks();
            chunks
                .map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()))
                .collect::<String>()
                .into()
        }
        other => other.to_text().unwrap().into(),
    })
}

#[test]
fn tables_end_as_they_did_on_the_replica() {
    let mut lines = records("conversions");
    lines.retain(|line| line["kind"] == "table");
    let mut defaults = 0;
    for line in &lines {
        let name = text(&line["name"]);
        let replica =
            Replica::new(Server::MYSQL_8_4).with_conversions(conversions(text(&line["mode"])));
        let events = recorded_events(&line["events"]);
        let [.., map, rows] = &events[..] else { panic!("{name}") };
        let (Body::TableMap(map), Some(rows)) = (&map.body, rows.rows().unwrap()) else {
            panic!("{name}")
        };
        let check = replica.check_map(map, &definition(text(&line["target_columns"]))).unwrap();

        assert_eq!(check.verdict() == Verdict::Misread, name.starts_with("fsp"), "{name}");
        assert_eq!(check.verdict() == Verdict::Refused, line["error"] == 13146, "{name}");
        if let Some(first) = check.columns().iter().position(|it| it.verdict() == Verdict::Refused)
        {
            assert!(text(&line["message"]).starts_with(&format!("Column {first} ")), "{name}");
            continue;
        }
        let found = after_images(&check.stored_rows(rows).unwrap());
        let is_misread = check.verdict() == Verdict::Misread;
        let expected = items(&line[if is_misread { "source_rows" } else { "replica_rows" }]);
        assert_eq!(found.len(), expected.len(), "{name}");
        for (found, expected) in found.iter().zip(expected) {
            assert_eq!(found.len(), check.columns().len(), "{name}");
            for ((value, expected), column) in
                found.iter().zip(items(expected)).zip(check.columns())
            {
                let seconds = |json: &Json| text(json).split('.').next().map(String::from);
                match spelt(value, column.target().is_nullable()) {
                    Some(found) if is_misread => {
                        assert_eq!(seconds(&found), seconds(expected), "{name}")
                    }
                    Some(found) => assert_eq!(&found, expected, "{name}"),
                    None => defaults += 1,
                }
            }
        }
        let loses =
            ["clamping", "TEXT cut", "NULL into", "source has more", "fsp 2", "update finds"];
        assert_eq!(
            check.exact_rows(rows).is_err(),
            loses.iter().any(|it| name.starts_with(it)),
            "{name}"
        );
    }
    assert_eq!((lines.len(), defaults), (32, 5));
}
