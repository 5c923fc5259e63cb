//! Logs from statements and values.

use binlog_codec::event::{FormatDescriptionEvent, QueryEvent, RowsEvent, XidEvent};
use binlog_codec::gtid::Gtid;
use binlog_codec::row::{Operation, Rows};
use binlog_codec::write::Compression;

use super::*;

fn workload(writer: &mut Writer<Vec<u8>>, users: &Table) {
    writer.query("shop", "TRUNCATE users").unwrap();
    writer.insert(users, &[1.into(), "a".into()]).unwrap();
    writer.insert(users, &[2.into(), Value::Null]).unwrap();
    writer.update(users, &[1.into(), "a".into()], &[1.into(), "b".into()]).unwrap();
    writer.delete(users, &[2.into(), Value::Absent]).unwrap();
}

#[test]
fn each_server_gets_its_own_framing() {
    for server in SERVERS {
        let log = built(server, workload);
        let begin = if server == Server::MARIADB_10_11 { "" } else { "BEGIN, " };
        assert_eq!(
            outline(&log),
            format!(
                "Gtid, TRUNCATE users, Gtid, {begin}map users, Insert 2., map users, Update 1., \
                 map users, Delete 1., Xid"
            )
        );
        assert_eq!(images(&log), ["1 a", "2 NULL", "1 a", "1 b", "2"]);
        check_layout(&log);
    }
}

#[test]
fn the_description_is_the_one_that_the_server_writes() {
    let folders = ["mysql-5.7/basic", "mysql-8.0/functional-index", "mysql-8.4/basic"];
    let folders = folders.into_iter().chain(["mysql-9.6/basic", "mariadb-10.11/basic"]);
    for (server, folder) in SERVERS.into_iter().zip(folders) {
        let gist = |log: &[u8]| match events(log).swap_remove(0).body {
            Body::FormatDescription(it) => (it.format().unwrap(), it.post_header_lengths),
            other => panic!("{other:?}"),
        };
        assert_eq!(gist(&built(server, |_, _| {})), gist(&corpus_log(folder)));
    }
}

#[test]
fn a_set_time_makes_the_log_repeatable() {
    let mut writer = Writer::for_server(Vec::new(), Server::MYSQL_8_4).with_server_id(9);
    writer.set_time(1_000);
    workload(&mut writer, &table("users", Server::MYSQL_8_4));
    writer.commit().unwrap();
    for event in events(&writer.finish().unwrap()) {
        assert_eq!((event.header.timestamp, event.header.server_id), (1_000, 9));
        if let Body::Gtid(start) = event.body {
            assert_eq!(start.commit_time, Some(1_000_000_000));
        }
    }
}

/// The length counts its own bytes, so it is checked on both sides of each change in their number.
#[test]
fn transaction_lengths_are_exact_at_every_width() {
    for gtid in [format!("{SOURCE}:1"), format!("{SOURCE}:tag:1")] {
        for checksum in [Checksum::NONE, Checksum::CRC32] {
            let writer = Writer::for_server(Vec::new(), Server::MYSQL_8_4);
            let mut writer = writer.with_checksum(checksum);
            writer.set_next_gtid(gtid.parse::<Gtid>().unwrap());
            for size in (1..150).chain(16_200..16_260).chain(65_350..65_410) {
                writer.query("", &"x".repeat(size)).unwrap();
            }
            let log = writer.finish().unwrap();
            check_layout(&log);
            let lengths = Vec::from_iter(events(&log).into_iter().filter_map(|it| match it.body {
                Body::Gtid(start) => start.transaction_length,
                _ => None,
            }));
            for edge in [251, 1 << 14, 1 << 16] {
                let has = |range: std::ops::Range<u64>| lengths.iter().any(|it| range.contains(it));
                assert!(has(edge - 3..edge) && has(edge..edge + 3), "{gtid} {edge}");
            }
        }
    }
}

#[test]
fn many_rows_are_split_within_one_statement() {
    let users = table("users", Server::MYSQL_8_4);
    // With its bitmap, id and length, a row has 100 bytes.
    let email = "x".repeat(91);
    let row = |id: i32| [id.into(), Value::from(&email)];
    let new_writer = || Writer::for_server(Vec::new(), Server::MYSQL_8_4).with_max_rows_size(300);

    let mut by_row = new_writer();
    (0..7).try_for_each(|id| by_row.insert(&users, &row(id))).unwrap();

    let (mut by_event, mut rows) = (new_writer(), Rows::new(&users, Operation::Insert));
    (0..7).try_for_each(|id| rows.push(&row(id))).unwrap();
    by_event.begin().unwrap();
    by_event.write(&Event::new(RowsEvent::new(5, rows))).unwrap();

    for mut writer in [by_row, by_event] {
        writer.commit().unwrap();
        let log = writer.finish().unwrap();
        assert_eq!(outline(&log), "Gtid, BEGIN, map users, Insert 3, Insert 3, Insert 1., Xid");
        assert_eq!(images(&log), Vec::from_iter((0..7).map(|id| format!("{id} {email}"))));
        check_layout(&log);
    }
}

#[test]
fn rows_that_log_other_columns_start_another_event() {
    let log = built(Server::MYSQL_8_4, |writer, users| {
        writer.insert(users, &[1.into(), "a".into()]).unwrap();
        writer.insert(users, &[2.into(), Value::Absent]).unwrap();
        writer.insert(users, &[Value::Absent; 2]).unwrap();
        writer.insert(users, &[Value::Absent; 2]).unwrap();
        writer.insert(&table("other", Server::MYSQL_8_4), &[3.into(), "c".into()]).unwrap();
    });
    assert_eq!(images(&log), ["1 a", "2", "", "", "3 c"]);
    assert!(outline(&log).ends_with("Insert 1, Insert 1., map other, Insert 1., Xid"));
}

#[test]
fn a_log_can_be_written_event_by_event() {
    let users = table("users", Server::MYSQL_5_7);
    let mut rows = Rows::new(&users, Operation::Delete);
    rows.push(&[1.into(), "a".into()]).unwrap();
    let bodies: [Body<'_>; 5] = [
        FormatDescriptionEvent::new(Server::MYSQL_5_7, Checksum::NONE).into(),
        QueryEvent::new("shop", "CREATE TABLE t (a INT)").into(),
        QueryEvent::new("shop", "BEGIN").into(),
        RowsEvent::new(1, rows).into(),
        XidEvent::new(1).into(),
    ];
    let log = copied(Writer::new(Vec::new()), bodies.map(Event::new));
    assert_eq!(outline(&log), "BEGIN, map users, Delete 1., Xid");
    check_layout(&log);
}

#[test]
fn compression_is_the_servers_own_kind_or_an_error() {
    for server in SERVERS {
        let mut writer = Writer::for_server(Vec::new(), server).with_compression(Compression::On);
        let email = "secret".repeat(100);
        let inserted = writer.insert(&table("users", server), &[1.into(), Value::from(&email)]);
        if server == Server::MYSQL_5_7 {
            assert!(inserted.unwrap_err().to_string().contains("cannot read compressed"));
            continue;
        }
        writer.commit().unwrap();
        let log = writer.finish().unwrap();
        assert!(is_compressed(&log) && !holds(&log, "secretsecretsecret"));
        assert_eq!(images(&log), [format!("1 {email}")]);
        check_layout(&log);
    }
}

#[test]
fn misuse_is_an_error_that_says_why() {
    let new_writer = || Writer::for_server(Vec::new(), Server::MYSQL_8_0);
    let row = [1.into(), "a".into()];
    let unfinished =
        |mut writer: Writer<_>| writer.begin().and_then(|()| writer.finish().map(drop));
    let mut tagged = new_writer();
    tagged.set_next_gtid(format!("{SOURCE}:tag:1").parse::<Gtid>().unwrap());
    let mut open = new_writer();
    open.begin().unwrap();
    for (outcome, cause) in [
        (unfinished(new_writer()), "was not committed"),
        (open.begin(), "already open"),
        (tagged.begin(), "cannot have the GTID"),
        (new_writer().insert(&table("t", Server::MYSQL_8_4), &row), "built for server 8.4.2"),
        (new_writer().insert(&table("t", Server::MYSQL_8_0), &row[1..]), "1 values for 2 columns"),
        (Writer::new(Vec::new()).query("", "DO 1"), "format description"),
        (Writer::new(Vec::new()).write(&Event::new(XidEvent::new(1))), "format description"),
        (Writer::new(Vec::new()).finish().map(drop), "format description"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
