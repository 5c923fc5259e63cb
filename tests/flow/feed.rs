//! The feed, its checkpoints, and `binlog feed`.

use std::fs;
use std::path::PathBuf;

use binlog_codec::feed::{Checkpoint, Feed, Item, OwnedChange};
use binlog_codec::log_set::{LogSet, Selection};
use binlog_codec::render::JsonLines;
use binlog_codec::select::RowSelection;
use binlog_codec::{ErrorKind, Warning, WarningKind, transaction};
use serde_json::{Value, json};

use crate::logs::{UUID, log, series};
use crate::support::{Case, binlog};

fn items(paths: &[PathBuf], from: Option<&Checkpoint>, wanted: RowSelection) -> Vec<Item<'static>> {
    let mut logs = LogSet::open(paths).unwrap().with_selection(Selection::new().resume_feed(from));
    let mut feed = Feed::resuming(from).with_selection(wanted);
    let mut items = Vec::new();
    while let Some(item) = feed.next_item_from(&mut logs).unwrap() {
        items.push(item.into_owned());
    }
    items
}

fn lines(items: &[Item<'_>]) -> Vec<Value> {
    let mut text = Vec::new();
    let mut lines = JsonLines::new(&mut text);
    for item in items {
        lines.write_item(item).unwrap();
    }
    lines.flush().unwrap();
    serde_json::Deserializer::from_slice(&text).into_iter().map(Result::unwrap).collect()
}

/// Returns the lines of the whole.
fn check_resuming(paths: &[PathBuf]) -> Vec<Value> {
    let whole = items(paths, None, RowSelection::new());
    for (index, item) in whole.iter().enumerate() {
        let Item::Checkpoint(checkpoint) = item else { continue };
        let stored = checkpoint.to_string().parse().unwrap();
        let rest = items(paths, Some(&stored), RowSelection::new());
        assert_eq!(lines(&rest), lines(&whole[index..]), "{paths:?} from {checkpoint}");
    }
    lines(&whole)
}

#[test]
fn resuming_at_any_checkpoint_gives_the_same_lines() {
    for name in [
        "mariadb-10.11/xa",
        "mariadb-10.11/multi-file",
        "mysql-8.4/zstd",
        "mysql-8.4/create-select",
    ] {
        assert!(
            check_resuming(&Case::named(name).logs()).iter().any(|line| line["op"] == "insert")
        );
    }
}

#[test]
fn a_line_has_the_names_and_the_key_that_ddl_gave() {
    let all = lines(&items(&Case::named("mariadb-10.11/xa").logs(), None, RowSelection::new()));
    let first = all.iter().find(|line| line["op"] == "insert").unwrap();
    assert_eq!(first["after"], json!({"id": 1, "n": -1, "s": "row 1"}));
    assert_eq!(first["key"], json!({"id": 1}));
    assert_eq!(first["id"], "0-1-3/0/0");
}

#[test]
fn only_logs_that_cannot_grow_end_the_feed_and_they_do_so_once() {
    let open = "fde; BEGIN; insert 1; xid; BEGIN; insert 2";
    for follows in [false, true] {
        let (_folder, paths) = series("b", &[open]);
        let mut logs = LogSet::open(&paths).unwrap().with_following(follows);
        let mut feed = Feed::new();
        let mut read = || {
            let mut batches = 0;
            while let Some(item) = feed.next_item_from(&mut logs).unwrap() {
                batches += usize::from(matches!(item, Item::Changes(_)));
            }
            let left_out = |warning: &Warning| warning.kind() == WarningKind::Uncommitted;
            (batches, feed.take_warnings().iter().any(left_out))
        };
        assert_eq!(read(), (1, !follows));
        fs::write(&paths[0], log(&format!("{open}; xid"))).unwrap();
        assert_eq!(read(), (follows.into(), false));
    }
}

const HISTORY: &str = "fde; gtid 1; CREATE TABLE d.t (id INT);
    gtid 2; XA START X'61',X'',1; insert 1; prepare a;
    gtid 3; CREATE TABLE d.u (a INT); gtid 4; ALTER TABLE d.u RENAME COLUMN a TO b;
    gtid 5; BEGIN; insert 2; SAVEPOINT `s`; insert 3; ROLLBACK TO `s`; insert 4; xid;
    gtid 6; XA COMMIT X'61',X'',1; gtid 7; TRUNCATE d.t; gtid 8; GRANT ALL ON *.* TO u;
    gtid 9; BEGIN; DELETE FROM d.u; COMMIT; gtid 10; ALTER TABLE d.t DROP PARTITION p;
    gtid 11; XA COMMIT X'7a',X'',1";

#[test]
fn every_way_that_rows_change_is_an_item() {
    let (_folder, paths) = series("b", &[HISTORY]);
    let summary = |line: &Value| {
        let text = |key: &str| line[key].as_str().unwrap_or("-").replace(UUID, "");
        format!("{} {} {} {}", text("id"), text("op"), text("table"), line["after"]["id"])
    };
    let expected = [
        ":1/0/0 ddl t null",
        ":3/0/0 ddl u null",
        ":4/0/0 ddl u null",
        ":5/0/0 insert t 2",
        ":5/1/0 insert t 4",
        ":2/0/0 insert t 1",
        ":7/0/0 truncate t null",
        ":9/0/0 statement u null",
        ":10/0/0 ddl t null",
        ":10/0/1 statement t null",
        ":11/0/0 statement - null",
    ];
    assert_eq!(Vec::from_iter(check_resuming(&paths).iter().map(summary)), expected);

    let of_u = items(&paths, None, RowSelection::new().table("d.u"));
    let ids = Vec::from_iter(lines(&of_u).iter().map(summary));
    assert_eq!(ids, [expected[1], expected[2], expected[7], expected[10]]);
    let mut definitions = of_u.iter().filter_map(|item| match item {
        Item::Definition(sql) => Some(&sql.redefinitions()[0]),
        _ => None,
    });
    let altered = definitions.nth(1).unwrap();
    assert_eq!(altered.before().unwrap().columns()[0].name(), "a");
    assert_eq!(altered.after().unwrap().columns()[0].name(), "b");
}

#[test]
fn a_change_keeps_its_id_under_a_condition_and_can_cross_threads() {
    let paths = Case::named("mysql-8.4/basic").logs();
    let changes = |wanted| {
        let items = items(&paths, None, wanted);
        let of_item = |item| match item {
            Item::Changes(batch) => Vec::from_iter(batch.changes().map(Result::unwrap)),
            _ => Vec::new(),
        };
        let all = move || Vec::<OwnedChange>::from_iter(items.into_iter().flat_map(of_item));
        std::thread::spawn(all).join().unwrap()
    };
    let mut all = changes(RowSelection::new());
    let count = all.len();
    let is_second = |row: &binlog_codec::row::OwnedRow| row.get_as::<i64>("id").ok() == Some(2);
    all.retain(|change| change.before().into_iter().chain(change.after()).any(is_second));
    assert!(!all.is_empty() && all.len() < count);
    assert_eq!(changes(RowSelection::new().condition("id=2".parse().unwrap())), all);
}

/// Users store this text, so every later release has to read it.
#[test]
fn a_stored_checkpoint_keeps_its_text_and_shows_damage() {
    let released = r#"{"delivered":0,"file":"b.000007","gtids":"0-1-52","offset":1234}"#;
    let stored = format!(
        r#"{{"binlog_feed":1,"crc32":3008146704,"position":{released},"catalog":{{"binlog_catalog":1}}}}"#
    );
    let position: transaction::Checkpoint = released.parse().unwrap();
    for text in [released, &stored, &format!("\u{feff}{stored}\r\n")] {
        let checkpoint: Checkpoint = text.parse().unwrap();
        assert_eq!(*checkpoint.position(), position);
        assert_eq!(checkpoint.to_string(), stored);
    }
    for at in 0..stored.len() {
        let mut bytes = stored.clone().into_bytes();
        bytes[at] ^= 1;
        assert!(str::from_utf8(&bytes).unwrap().parse::<Checkpoint>().is_err(), "{at}");
        assert!(stored[..at].parse::<Checkpoint>().is_err(), "{at}");
    }
    let later = stored.replace(r#"feed":1"#, r#"feed":2"#).parse::<Checkpoint>();
    assert_eq!(later.unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn the_command_goes_on_from_its_checkpoint_and_refuses_a_damaged_one() {
    let (folder, _) = series(
        "b",
        &[
            "fde; gtid 1; CREATE TABLE d.t (id INT); gtid 2; BEGIN; insert 1; xid;
             rotate b.000002",
            "fde; gtid 3; BEGIN; insert 2; xid",
        ],
    );
    let feed = |more: &[&str]| binlog(&folder, &[&["feed", "--checkpoint", "at"], more].concat());
    let whole = binlog(&folder, &["feed", "b.000001", "b.000002"]);
    assert_eq!(feed(&["b.000001"]).lines(), whole.lines()[..2]);
    assert_eq!(feed(&["b.000001", "b.000002"]).lines(), whole.lines()[2..]);
    assert!(whole.lines()[2].contains(r#""after":{"id":2},"key":null"#));
    assert!(feed(&["b.000002"]).lines().is_empty());

    // DDL before the start reaches the checkpoint.
    let store = folder.path().join("at");
    fs::remove_file(&store).unwrap();
    assert_eq!(
        feed(&["--start-file", "b.000002", "b.000001", "b.000002"]).lines(),
        whole.lines()[2..]
    );
    let stored = fs::read_to_string(&store).unwrap();
    assert!(stored.parse::<Checkpoint>().unwrap().catalog().table("d", "t").is_some());

    fs::write(&store, stored.replace("b.000002", "b.000001")).unwrap();
    let refused = feed(&["b.000001", "b.000002"]);
    assert!(refused.code == 1 && refused.stderr.contains("damaged") && refused.lines().is_empty());
}
