//! Changing and removing cells, rows and events.

use binlog_codec::event::{EventFlags, LogicalClock, RotateEvent, RowsQueryEvent};
use binlog_codec::row::{Change, Edit};
use binlog_codec::write::Compression;
use binlog_codec::{Error, ErrorKind};

use super::*;

type Editor = fn(&Change<'_>, &mut Edit<'_>) -> binlog_codec::Result<()>;

fn edited(log: &[u8], editor: Editor) -> Vec<u8> {
    let mut events = events(log);
    for event in &mut events {
        event.rows_mut().unwrap().into_iter().for_each(|rows| rows.edit(editor).unwrap());
    }
    let log = copied(Writer::new(Vec::new()), events);
    check_layout(&log);
    log
}

fn id(change: &Change<'_>) -> i128 {
    change.images().next().unwrap().values()[0].as_integer().unwrap()
}

/// One statement with a note and three rows events, of a row each.
fn three_events() -> Vec<u8> {
    let mut writer = Writer::for_server(Vec::new(), Server::MYSQL_8_4).with_max_rows_size(1);
    writer.begin().unwrap();
    writer.write(&Event::new(RowsQueryEvent::new("INSERT ..."))).unwrap();
    let users = table("users", Server::MYSQL_8_4);
    (1..=3).try_for_each(|id| writer.insert(&users, &[id.into(), "a".into()])).unwrap();
    writer.commit().unwrap();
    writer.finish().unwrap()
}

fn without(log: &[u8], unwanted: impl Fn(&Event<'_>) -> bool) -> Vec<u8> {
    copied(Writer::new(Vec::new()), events(log).into_iter().filter(|event| !unwanted(event)))
}

fn is_drop(event: &Event<'_>) -> bool {
    matches!(&event.body, Body::Query(query) if query.statement.starts_with(b"DROP"))
}

#[test]
fn cells_change_in_the_images_that_log_them() {
    let log = built(Server::MYSQL_8_4, |writer, users| {
        writer.insert(users, &[1.into(), Value::Null]).unwrap();
        writer.update(users, &[2.into(), "a".into()], &[2.into(), "b".into()]).unwrap();
        writer.delete(users, &[3.into(), Value::Absent]).unwrap();
    });
    let both = edited(&log, |change, edit| edit.set("EMAIL", &format!("user{}", id(change))));
    assert_eq!(images(&both), ["1 user1", "2 user2", "2 user2", "3"]);
    let before = edited(&log, |_, edit| edit.set_before("email", Value::Null));
    assert_eq!(images(&before), ["1 NULL", "2 NULL", "2 b", "3"]);
    let after = edited(&log, |_, edit| edit.set_after("@1", "9"));
    assert_eq!(images(&after), ["9 NULL", "2 a", "9 b", "3"]);
}

#[test]
fn a_failed_edit_changes_nothing() {
    let log = built(Server::MYSQL_8_4, |writer, users| {
        (1..=2).try_for_each(|id| writer.insert(users, &[id.into(), "a".into()])).unwrap();
    });
    let original = events(&log).into_iter().find(|it| matches!(it.body, Body::Rows(_))).unwrap();
    let editors: [(Editor, _); 4] = [
        (|change, edit| edit.set("id", id(change) as i64 * i64::from(i32::MAX)), Some("id")),
        (|_, edit| edit.set("mail", 1), Some("mail")),
        (|_, edit| edit.set("email", Value::Absent), Some("email")),
        (|_, _| Err(Error::new(ErrorKind::InvalidInput, "no")), None),
    ];
    for (editor, column) in editors {
        let mut event = original.clone();
        let error = event.rows_mut().unwrap().unwrap().edit(editor).unwrap_err();
        assert_eq!((error.offset(), error.column()), (original.offset(), column));
        assert_eq!(event, original);
    }
}

#[test]
fn json_diffs_keep_their_result_when_the_document_before_them_changes() {
    let documents = |log: &[u8]| {
        let mut lines = Vec::new();
        let mut printer = binlog_codec::render::JsonLines::new(&mut lines);
        events(log).iter().try_for_each(|event| printer.write(event)).unwrap();
        printer.flush().unwrap();
        let lines = serde_json::Deserializer::from_slice(&lines).into_iter::<serde_json::Value>();
        Vec::from_iter(lines.map(|line| line.unwrap()["after"].take()))
    };
    let log = corpus_log("mysql-8.4/json-partial");
    let changed = edited(&log, |change, edit| {
        let cells = change.before().into_iter().flat_map(|row| row.cells());
        cells
            .filter(|(_, value)| matches!(value, Value::Json(_)))
            .try_for_each(|(column, _)| edit.set_before(&column.to_string(), "0"))
    });
    assert_ne!(images(&changed), images(&log));
    assert_eq!(documents(&changed), documents(&log));
}

#[test]
fn the_last_rows_that_remain_end_the_statement() {
    let log = three_events();
    let first_only = edited(&log, |change, edit| {
        if id(change) > 1 {
            edit.remove();
        }
        Ok(())
    });
    assert_eq!(outline(&first_only), "Gtid, BEGIN, Rows_query, map users, Insert 1., Xid");
    let last_dropped = without(
        &log,
        |event| matches!(&event.body, Body::Rows(it) if it.flags.contains(RowsFlags::END_OF_STATEMENT)),
    );
    assert!(outline(&last_dropped).ends_with("map users, Insert 1, Insert 1., Xid"));
    check_layout(&last_dropped);
}

#[test]
fn a_statement_with_no_rows_left_goes_with_its_map_and_note() {
    let log = edited(&three_events(), |_, edit| {
        edit.remove();
        Ok(())
    });
    assert_eq!(outline(&log), "Gtid, BEGIN, Xid");
}

#[test]
fn rows_get_the_map_of_their_own_table() {
    let log = three_events();
    assert_eq!(outline(&without(&log, |it| matches!(it.body, Body::TableMap(_)))), outline(&log));

    let mut renamed = events(&log);
    let rows = renamed[7].rows_mut().unwrap().unwrap();
    rows.set_table(rows.table().renamed("shop", "old").unwrap());
    assert_eq!(
        outline(&copied(Writer::new(Vec::new()), renamed)),
        "Gtid, BEGIN, Rows_query, map users, Insert 1., map old, Insert 1., map users, Insert 1., Xid"
    );
}

#[test]
fn a_gtid_whose_statement_is_removed_gets_an_empty_transaction() {
    for server in SERVERS {
        let log = built(server, |writer, _| {
            for statement in ["DROP TABLE a", "DO 1", "DROP TABLE b"] {
                writer.query("", statement).unwrap();
            }
            let mut rotate = Event::new(RotateEvent::new("binlog.000002"));
            rotate.header.log_pos = 1;
            writer.write(&rotate).unwrap();
        });
        let empty = if server == Server::MARIADB_10_11 { "COMMIT" } else { "BEGIN, COMMIT" };
        let log = without(&log, is_drop);
        assert_eq!(outline(&log), format!("Gtid, {empty}, Gtid, DO 1, Gtid, {empty}, Rotate"));
        check_layout(&log);
    }
}

/// An empty transaction in its place would make a replica skip the real one.
#[test]
fn a_gtid_at_the_end_of_a_cut_log_stays_unfinished() {
    let log = built(Server::MYSQL_8_4, |writer, _| writer.query("", "DROP TABLE a").unwrap());
    assert_eq!(outline(&without(&log, is_drop)), "Gtid");
}

#[test]
fn a_relay_log_may_end_anywhere_in_a_transaction() {
    let mut whole = events(&three_events());
    whole[0].header.flags.set(EventFlags::RELAY_LOG, true);
    let mut rotate = Event::new(RotateEvent::new("relay.000002"));
    (rotate.header.flags, rotate.header.log_pos) = (EventFlags::RELAY_LOG, 1);
    let bodies =
        |events: &[Event<'static>]| Vec::from_iter(events.iter().map(|it| it.body.clone()));
    for cut in 2..whole.len() {
        let first = [&whole[..cut], &[rotate.clone()]].concat();
        let log = copied(Writer::new(Vec::new()).with_compression(Compression::On), first.clone());
        assert_eq!(bodies(&events(&log)), bodies(&first));
    }
}

#[test]
fn the_commit_order_rises_through_joined_and_added_transactions() {
    let clocks = |given: &[(i64, i64)]| {
        let mut log = events(&built(Server::MYSQL_8_4, |writer, _| {
            given.iter().for_each(|_| writer.query("", "DO 1").unwrap());
        }));
        let mut given = given.iter();
        for event in &mut log {
            if let Body::Gtid(start) = &mut event.body {
                let &(last_committed, sequence_number) = given.next().unwrap();
                start.clock = Some(LogicalClock { last_committed, sequence_number });
            }
        }
        let written = events(&copied(Writer::new(Vec::new()), log)).into_iter();
        Vec::from_iter(written.filter_map(|event| match event.body {
            Body::Gtid(start) => start.clock.map(|it| (it.last_committed, it.sequence_number)),
            _ => None,
        }))
    };
    for valid in [&[(0, 1), (0, 2), (1, 5)][..], &[(4, 5), (0, 0), (0, 1)]] {
        assert_eq!(clocks(valid), valid);
    }
    assert_eq!(clocks(&[(0, 1), (0, 2), (0, 1), (0, 2)]), [(0, 1), (0, 2), (2, 3), (2, 4)]);
    assert_eq!(clocks(&[(2, 3), (0, 2), (0, 1)]), [(2, 3), (3, 4), (4, 5)]);
}

#[test]
fn mariadbs_earlier_gtids_follow_a_new_server_id() {
    let logs = corpus::Case::at(corpus_path("mariadb-10.11/gtid-domains")).logs;
    let rewritten =
        |log: &Vec<u8>| events(&copied(Writer::new(Vec::new()).with_server_id(77), events(log)));
    let mut latest = binlog_codec::gtid::MariaGtidState::default();
    let mut listed = 0;
    for event in logs.iter().flat_map(rewritten) {
        match &event.body {
            Body::MariaGtid(start) => drop(latest.insert(start.gtid(&event.header))),
            Body::GtidList(list) => {
                assert_eq!(
                    list.gtids.iter().copied().collect::<std::collections::HashSet<_>>(),
                    latest.iter().collect()
                );
                listed += list.gtids.len();
            }
            _ => {}
        }
    }
    assert!(listed > 1);
}
