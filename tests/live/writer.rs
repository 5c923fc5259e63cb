//! Logs that were built or edited here, applied by real servers.

mod columns;

use std::fs;
use std::path::PathBuf;

use binlog_codec::event::Checksum;
use binlog_codec::gtid::Gtid;
use binlog_codec::json::{Json, JsonDiff, JsonDiffs, JsonValue};
use binlog_codec::table::{Table, TableDef};
use binlog_codec::write::{Compression, LogFiles, Mask, Sink};
use binlog_codec::{Body, Event, Reader, Value, Wrappers, Writer};
use columns::Column;

use crate::server::{Install, Server, installs};

const SOURCE: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

/// The scenarios share a server, because starting one takes longer than they do.
#[test]
#[ignore = "needs servers: run tests/live/run"]
fn servers_apply_built_and_edited_logs() {
    for install in installs() {
        let server = install.server().id(2).option("--log-slave-updates").start();
        every_type_arrives(&server);
        partial_images_change_only_their_columns(&server);
        if install.is_mysql_from((8, 0, 3)) {
            json_diffs_are_applied(&server);
        }
        if install.is_mariadb {
            old_temporals_arrive(&server);
        }
        edited_logs_give_the_same_tables(&server);
        if !install.is_mariadb {
            server.execute(
                "SET GLOBAL enforce_gtid_consistency = ON; SET GLOBAL gtid_mode = OFF_PERMISSIVE;
                 SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON",
            );
        }
        a_series_with_gtids_and_compression_is_replicated(&server);
        removed_and_added_transactions_leave_no_gap(&server);
    }
}

fn target(install: &Install) -> binlog_codec::Server {
    let (major, minor, patch) = install.version;
    let vendor = if install.is_mariadb { "mariadb" } else { "mysql" };
    format!("{vendor}-{major}.{minor}.{patch}").parse().unwrap()
}

fn best_compression(install: &Install) -> Compression {
    let is_able = install.is_mariadb || install.is_mysql_from((8, 0, 20));
    if is_able { Compression::On } else { Compression::Off }
}

fn start_over(server: &Server) {
    server.execute("DROP DATABASE IF EXISTS d");
    server.reset_logs();
}

fn save(server: &Server, writer: Writer<Vec<u8>>) -> PathBuf {
    let path = server.home().join("built.000001");
    fs::write(&path, writer.finish().unwrap()).unwrap();
    path
}

/// Runs `check` after the client has applied the logs, and again after the replica's applier has.
fn apply_both_ways(server: &Server, logs: &[PathBuf], check: impl Fn()) {
    start_over(server);
    server.apply_with_client(logs).unwrap();
    check();
    start_over(server);
    server.apply_as_replica(logs).unwrap();
    check();
}

/// Logs the creation of a table in the database `d`.
fn create(writer: &mut Writer<impl Sink>, name: &str, columns: &[(&str, &str)]) -> Table {
    let list = Vec::from_iter(columns.iter().map(|(name, kind)| format!("{name} {kind}")));
    writer.query("", "CREATE DATABASE IF NOT EXISTS d").unwrap();
    writer.query("d", &format!("CREATE TABLE {name} ({})", list.join(", "))).unwrap();
    let add = |table: TableDef, &(name, kind): &(&str, &str)| table.column(name, kind);
    columns.iter().fold(TableDef::new("d", name), add).build(writer.server().unwrap()).unwrap()
}

/// Fills a table with the columns' values. Each row is inserted empty and then updated, and a copy
/// of it is inserted and deleted. With no key, the server has to match every cell to find a row.
fn fill(writer: &mut Writer<impl Sink>, columns: &[Column]) {
    let names = Vec::from_iter((0..columns.len()).map(|index| format!("c{index}")));
    let mut declared = vec![("id", "INT NOT NULL")];
    declared.extend(names.iter().zip(columns).map(|(name, it)| (&name[..], &it.declaration[..])));
    let table = create(writer, "t", &declared);
    let row = |id: usize, index: usize| {
        let cells = columns.iter().map(|column| column.values.get(index).map(|(value, _)| value));
        Vec::from_iter([Value::UInt(id as u64)].into_iter().chain(cells.map(Value::from)))
    };
    for index in 0..columns.iter().map(|column| column.values.len()).max().unwrap() {
        writer.insert(&table, &row(index, usize::MAX)).unwrap();
        writer.insert(&table, &row(index + 100, index)).unwrap();
        writer.update(&table, &row(index, usize::MAX), &row(index, index)).unwrap();
        writer.delete(&table, &row(index + 100, index)).unwrap();
        writer.commit().unwrap();
    }
}

fn check_filled(server: &Server, columns: &[Column]) {
    let select = |(index, it): (usize, &Column)| it.select.replace('?', &format!("c{index}"));
    let list = Vec::from_iter(columns.iter().enumerate().map(select)).join(", ");
    let rows = server.query(&format!("SELECT {list} FROM d.t ORDER BY id"));
    assert_eq!(Some(rows.len()), columns.iter().map(|column| column.values.len()).max());
    for (index, row) in rows.iter().enumerate() {
        assert_eq!(row.len(), columns.len());
        for (found, column) in row.iter().zip(columns) {
            let expected = column.values.get(index).map(|(_, text)| text);
            assert_eq!(found.as_ref(), expected, "{}", column.declaration);
        }
    }
}

fn every_type_arrives(server: &Server) {
    let columns = columns::all(server.install);
    let mut writer = Writer::for_server(Vec::new(), target(server.install));
    fill(&mut writer, &columns);
    apply_both_ways(server, &[save(server, writer)], || check_filled(server, &columns));
}

fn old_temporals_arrive(server: &Server) {
    let mut columns = columns::all(server.install);
    columns.retain(|column| column.declaration.contains("TIME"));
    columns.iter_mut().for_each(|column| column.declaration += " /* mariadb-5.3 */");
    let mut writer = Writer::for_server(Vec::new(), target(server.install));
    fill(&mut writer, &columns);
    server.execute("SET GLOBAL mysql56_temporal_format = OFF");
    apply_both_ways(server, &[save(server, writer)], || check_filled(server, &columns));
    server.execute("SET GLOBAL mysql56_temporal_format = ON");
}

fn partial_images_change_only_their_columns(server: &Server) {
    use Value::Absent;
    let writer = Writer::for_server(Vec::new(), target(server.install));
    let mut writer = writer.with_checksum(Checksum::NONE);
    let table = create(&mut writer, "t", &[("id", "INT PRIMARY KEY"), ("a", "TEXT"), ("b", "INT")]);
    for id in 1..=3 {
        writer.insert(&table, &[id.into(), "old".into(), 7.into()]).unwrap();
    }
    writer.insert(&table, &[4.into(), Absent, 8.into()]).unwrap();
    writer.update(&table, &[1.into(), Absent, Absent], &[Absent, "new".into(), Absent]).unwrap();
    writer.update(&table, &[2.into(), Absent, Absent], &[Absent, Absent, Value::Null]).unwrap();
    writer.delete(&table, &[3.into(), Absent, Absent]).unwrap();
    writer.query("d", "UPDATE t SET b = b + 1 WHERE id = 4").unwrap();
    writer.commit().unwrap();
    apply_both_ways(server, &[save(server, writer)], || {
        let rows = "SELECT GROUP_CONCAT(CONCAT_WS(' ', id, a, b) ORDER BY id) FROM d.t";
        assert_eq!(server.value(rows), "1 new 7,2 old,4 9");
    });
}

fn json_diffs_are_applied(server: &Server) {
    let mut writer = Writer::for_server(Vec::new(), target(server.install));
    let table =
        create(&mut writer, "t", &[("id", "INT PRIMARY KEY"), ("a", "JSON"), ("b", "JSON")]);
    let new = r#"["é"]"#.parse::<JsonValue>().unwrap().to_bytes().unwrap();
    let (new, mut diffs) = (Json::from_bytes(&new), Vec::new());
    for diff in
        [JsonDiff::replace("$.x", new), JsonDiff::remove("$.y"), JsonDiff::insert("$.z", new)]
    {
        diff.encode(&mut diffs).unwrap();
    }
    let (old, diffs) = (r#"{"x": 1, "y": 2}"#.into(), JsonDiffs::from_bytes(&diffs).into());
    let row = |id: i32| [id.into(), "0".into(), old];
    (1..=3).try_for_each(|id| writer.insert(&table, &row(id))).unwrap();
    writer.update(&table, &row(1), &[1.into(), "1".into(), "{}".into()]).unwrap();
    writer.update(&table, &row(2), &[2.into(), "2".into(), diffs]).unwrap();
    let absent = Value::Absent;
    writer.update(&table, &[3.into(), absent, absent], &[absent, absent, diffs]).unwrap();
    writer.commit().unwrap();
    apply_both_ways(server, &[save(server, writer)], || {
        assert_eq!(
            server.value("SELECT GROUP_CONCAT(a, b ORDER BY id) FROM d.t"),
            r#"1{},2{"x": ["é"], "z": ["é"]},0{"x": ["é"], "z": ["é"]}"#
        );
    });
}

/// The server writes the log, and reads it again after each edit.
fn edited_logs_give_the_same_tables(server: &Server) {
    const CONTENT: &str = "SELECT id, email FROM d.t ORDER BY id; SELECT * FROM d.audit ORDER BY 1;
        SELECT * FROM d.copy ORDER BY 1; SELECT * FROM d.plain ORDER BY 1";
    let notes = match server.install.is_mariadb {
        true => "binlog_annotate_row_events",
        false => "binlog_rows_query_log_events",
    };
    start_over(server);
    server.execute(&format!(
        "SET {notes} = ON; CREATE DATABASE d; USE d;
         CREATE TABLE t (id INT PRIMARY KEY, email TEXT); CREATE TABLE audit (id INT);
         CREATE TRIGGER a AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id);
         INSERT INTO t VALUES (1, REPEAT('secret', 2000)), (2, REPEAT('secret', 2000)), (3, '');
         BEGIN; UPDATE t SET email = 'secret' WHERE id = 2; SAVEPOINT s; DELETE FROM t WHERE id = 3; COMMIT;
         XA START 'x'; INSERT INTO t VALUES (4, 'secret'); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
         CREATE TABLE copy SELECT id FROM t;
         CREATE TABLE plain (id INT) ENGINE MyISAM; INSERT INTO plain VALUES (1), (2)"
    ));
    let mut expected = server.query(CONTENT);
    let log = fs::read(&server.flush_logs()[0]).unwrap();
    let events = || Reader::from_slice(&log).map(Result::unwrap);
    let new_writer = || Writer::new(Vec::new()).with_server_id(7);

    let writer = new_writer().with_compression(best_compression(server.install));
    let mut writer = writer.with_checksum(Checksum::NONE);
    events().try_for_each(|event| writer.write(&event)).unwrap();
    let check = |expected: &Vec<_>| assert_eq!(&server.query(CONTENT), expected);
    apply_both_ways(server, &[save(server, writer)], || check(&expected));

    let (mut writer, mut mask) = (new_writer(), Mask::new().column("d", "t", "@2", "hidden"));
    events().try_for_each(|event| mask.apply(event, |event| writer.write(&event))).unwrap();
    mask.finish().unwrap();
    expected[..3].iter_mut().for_each(|row| row[1] = Some("hidden".into()));
    apply_both_ways(server, &[save(server, writer)], || check(&expected));
}

fn set_first_gtid(writer: &mut Writer<impl Sink>) {
    writer.set_next_gtid(format!("{SOURCE}:1").parse::<Gtid>().unwrap());
    writer.set_next_maria_gtid(5, 1);
}

fn check_gtids_up_to(server: &Server, last: u64) {
    let (variable, expected) = match server.install.is_mariadb {
        true => ("gtid_binlog_pos", format!("5-1-{last}")),
        false => ("gtid_executed", format!("{SOURCE}:1-{last}")),
    };
    assert_eq!(server.value(&format!("SELECT @@global.{variable}")), expected);
}

fn a_series_with_gtids_and_compression_is_replicated(server: &Server) {
    let (columns, compression) = (columns::all(server.install), best_compression(server.install));
    let files = LogFiles::create(server.home(), "series").unwrap().with_max_size(4096);
    let mut writer =
        Writer::for_server(files, target(server.install)).with_compression(compression);
    set_first_gtid(&mut writer);
    fill(&mut writer, &columns);
    let many = create(&mut writer, "many", &[("id", "INT PRIMARY KEY")]);
    (1..=5000).try_for_each(|id| writer.insert(&many, &[id.into()])).unwrap();
    writer.commit().unwrap();
    let logs = writer.finish().unwrap().paths().to_vec();
    assert!(logs.len() > 2);

    let is_compressed = |log| {
        let decoder = binlog_codec::Decoder::new().with_wrappers(Wrappers::Keep);
        Reader::open(log).unwrap().with_decoder(decoder).any(|event| {
            matches!(event.unwrap().body, Body::TransactionPayload(_) | Body::Compressed(_))
        })
    };
    assert_eq!(logs.iter().any(is_compressed), compression == Compression::On);

    start_over(server);
    server.apply_as_replica(&logs).unwrap();
    check_filled(server, &columns);
    assert_eq!(server.value("SELECT SUM(id) FROM d.many"), "12502500");
    check_gtids_up_to(server, 10);
}

/// Joins two logs into one. On the way a statement and some rows go, and a transaction is added.
fn removed_and_added_transactions_leave_no_gap(server: &Server) {
    let files = LogFiles::create(server.home(), "parts").unwrap();
    let mut joined = Writer::new(files);
    let part = |first: u64, work: &dyn Fn(&mut Writer<Vec<u8>>)| {
        let mut writer = Writer::for_server(Vec::new(), target(server.install));
        writer.set_next_gtid(format!("{SOURCE}:{first}").parse::<Gtid>().unwrap());
        writer.set_next_maria_gtid(5, first);
        work(&mut writer);
        Reader::from_slice(&writer.finish().unwrap()).map(Result::unwrap).collect::<Vec<Event>>()
    };
    let table = TableDef::new("d", "t").column("id", "INT").build(target(server.install)).unwrap();
    let insert = |writer: &mut Writer<Vec<u8>>, id: i32| {
        writer.insert(&table, &[id.into()]).and_then(|()| writer.commit()).unwrap();
    };
    let first = part(1, &|writer| {
        create(writer, "t", &[("id", "INT")]);
        writer.query("d", "DROP TABLE t").unwrap();
        insert(writer, 1);
    });
    let second = part(6, &|writer| [-1, 3].into_iter().for_each(|id| insert(writer, id)));

    for (index, events) in [first, second].into_iter().enumerate() {
        for mut event in events {
            if let Some(rows) = event.rows_mut().unwrap() {
                let edited = rows.edit(|change, edit| {
                    if change.after().unwrap().values()[0].as_integer().is_none_or(|id| id < 0) {
                        edit.remove();
                    }
                    Ok(())
                });
                edited.unwrap();
            }
            if !matches!(&event.body, Body::Query(query) if query.statement.starts_with(b"DROP")) {
                joined.write(&event).unwrap();
            }
        }
        if index == 0 {
            joined.set_next_gtid(format!("{SOURCE}:5").parse::<Gtid>().unwrap());
            joined.set_next_maria_gtid(5, 5);
            joined.insert(&table, &[2.into()]).and_then(|()| joined.commit()).unwrap();
        }
    }
    let logs = joined.finish().unwrap().paths().to_vec();
    assert_eq!(logs.len(), 1);
    apply_both_ways(server, &logs, || {
        assert_eq!(server.value("SELECT GROUP_CONCAT(id ORDER BY id) FROM d.t"), "1,2,3");
        check_gtids_up_to(server, 7);
    });
}
