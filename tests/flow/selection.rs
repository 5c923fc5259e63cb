//! Starting and stopping by position, time and GTID.

use std::fs;
use std::path::PathBuf;

use binlog_codec::gtid::AnyGtidSet;
use binlog_codec::log_set::{LogSet, Selection};
use binlog_codec::transaction::{Checkpoint, Tracker};
use binlog_codec::{ErrorKind, Server, WarningKind};

use crate::logs::{UUID, all_ids, copy_of, flip, numbered, read_ids, recorded};
use crate::support::Case;

fn select(paths: &[PathBuf], selection: Selection) -> LogSet {
    LogSet::open(paths).unwrap().with_selection(selection)
}

fn gtids(text: &str) -> AnyGtidSet {
    text.replace('U', UUID).parse().unwrap()
}

#[test]
fn every_start_position_works_or_names_ones_that_do() {
    for name in ["mysql-8.4/xa", "mysql-8.4/zstd", "mariadb-10.11/compressed-events"] {
        let paths = Case::named(name).logs();
        let (mut logs, mut rows) = (select(&paths, Selection::new()), Vec::new());
        let mut starts = Vec::new();
        while let Some(event) = logs.next_event().unwrap() {
            let offset = event.offset().unwrap();
            starts.extend([offset, offset + 1]);
            rows.extend(crate::logs::ids(&event).into_iter().map(|id| (offset, id)));
        }
        let from = |start| read_ids(&mut select(&paths, Selection::new().start_position(start)));
        let rest =
            |start| Vec::from_iter(rows.iter().filter(|row| row.0 >= start).map(|row| row.1));
        for start in starts {
            let (ids, Some(error)) = from(start) else {
                assert_eq!(from(start).0, rest(start), "{name} from {start}");
                continue;
            };
            assert_eq!((ids, error.kind()), (vec![], ErrorKind::InvalidInput));
            let text = error.to_string();
            let advice = text.split_once("nearest safe one").unwrap().1;
            for safe in advice.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse) {
                assert!(from(safe).1.is_none(), "{name}: {text}");
            }
        }
    }
}

#[test]
fn positions_apply_to_the_first_and_the_last_log() {
    let (_folder, paths) = copy_of("mysql-8.4/multi-file");
    let between = |start, stop| {
        read_ids(&mut select(&paths, Selection::new().start_position(start).stop_position(stop)))
    };
    assert_eq!(between(2728, 381).0, [3, 4, 5]);
    assert_eq!(between(3387, 382).0, [4, 5, 4]);
    assert_eq!(
        between(790, 999).1.unwrap().to_string(),
        "the start position 790 is inside a statement; \
         the nearest safe one before it is 732 (576 for the whole transaction)"
    );
    assert!(between(3388, 999).1.unwrap().to_string().ends_with("which is at 3387"));

    // They are how one gets around damage.
    flip(&paths[0], 800);
    flip(&paths[4], 400);
    let (ids, error) = between(2728, 381);
    assert!(ids == [3, 4, 5] && error.is_none(), "{ids:?} {error:?}");
    assert_eq!(between(732, 381).1.unwrap().offset(), Some(790));

    let purged = Checkpoint::new("binlog.000001", 888, AnyGtidSet::default());
    let error = select(&paths[1..], Selection::new().resume(&purged)).advance().unwrap_err();
    assert!(error.to_string().contains("\"binlog.000001\", is not among"));
}

#[test]
fn times_start_and_stop_once() {
    let (_folder, paths) = numbered(Server::MYSQL_8_4, &[10, 20, 15, 30, 25], 0);
    let between = |start, stop| {
        all_ids(&mut select(&paths, Selection::new().start_time(start).stop_time(stop)))
    };
    assert_eq!(between(20, 30), [2, 3]);
    assert_eq!(between(11, 31), [2, 3, 4, 5]);
    assert_eq!(between(0, 20), [1]);
    assert_eq!(between(31, 40), []);
}

#[test]
fn gtids_select_transactions_and_rule_out_whole_logs() {
    for (server, include, exclude, expected) in [
        (Server::MYSQL_8_4, None, "U:1-2:4", &[3, 5][..]),
        (Server::MYSQL_8_4, Some("U:2-3:5"), "U:3", &[2, 5]),
        (Server::MARIADB_10_11, None, "0-1-3", &[4, 5]),
        (Server::MARIADB_10_11, Some("0-1-3"), "0-1-1,5-1-9", &[2, 3]),
    ] {
        let (_folder, paths) = numbered(server, &[1; 5], 0);
        let selection = Selection::new().exclude_gtids(gtids(exclude));
        let selection = include.map(gtids).into_iter().fold(selection, Selection::include_gtids);
        // A time keeps every log in play.
        assert_eq!(all_ids(&mut select(&paths, selection.clone().start_time(1))), expected);
        for (path, _) in paths.iter().zip(1..5).filter(|(_, id)| !expected.contains(id)) {
            flip(path, fs::read(path).unwrap().len() - 1);
        }
        assert_eq!(all_ids(&mut select(&paths, selection.clone())), expected);
        let error = read_ids(&mut select(&paths, selection.start_time(1))).1;
        assert_eq!(error.unwrap().kind(), ErrorKind::Checksum);
    }
}

#[test]
fn skipping_logs_hides_no_anonymous_transaction_and_no_gap() {
    let (_folder, mut paths) = numbered(Server::MYSQL_8_4, &[1; 4], 2);
    let exclude = Selection::new().exclude_gtids(gtids("U:1-3"));
    assert_eq!(all_ids(&mut select(&paths, exclude.clone())), [2, 4]);
    assert_eq!(
        all_ids(&mut select(&paths, Selection::new().include_gtids(gtids("U:1-3")))),
        [1, 3]
    );
    paths.remove(1);
    assert_eq!(read_ids(&mut select(&paths, exclude)).1.unwrap().kind(), ErrorKind::Gap);
}

#[test]
fn a_fraction_of_a_second_goes_by_the_commit_time() {
    const DROPPED_AT: u64 = 1_798_356_920_192_139;
    let statements = |selection| {
        let mut logs = select(&recorded("stop-fraction"), selection);
        let mut offsets = Vec::new();
        while let Some(event) = logs.next_event().unwrap() {
            offsets.extend(event.offset().filter(|offset| [235, 432].contains(offset)));
        }
        assert_eq!(logs.take_warnings(), []);
        offsets
    };
    assert_eq!(statements(Selection::new().stop_time_micros(DROPPED_AT)), [235]);
    assert_eq!(statements(Selection::new().stop_time_micros(DROPPED_AT + 1)), [235, 432]);
    assert_eq!(statements(Selection::new().start_time_micros(DROPPED_AT)), [432]);
    assert_eq!(statements(Selection::new().start_time_micros(DROPPED_AT + 1)), [0; 0]);
}

#[test]
fn without_commit_times_a_fraction_is_dropped_with_a_warning() {
    let (_folder, paths) = numbered(Server::MARIADB_10_11, &[10, 20, 30], 0);
    for (selection, expected, warns) in [
        (Selection::new().stop_time_micros(20_500_000), &[1][..], true),
        (Selection::new().start_time_micros(20_500_000), &[2, 3], true),
        (Selection::new().stop_time_micros(25_500_000), &[1, 2], false),
    ] {
        let mut logs = select(&paths, selection);
        assert_eq!(all_ids(&mut logs), expected);
        let kinds = Vec::from_iter(logs.take_warnings().iter().map(|warning| warning.kind()));
        assert_eq!(kinds, Vec::from_iter(warns.then_some(WarningKind::CoarseTime)));
    }
}

#[test]
fn files_say_which_logs_the_positions_are_in() {
    let paths = Case::named("mysql-8.4/multi-file").logs();
    let between = |start: &str, stop: &str| Selection::new().start_file(start).stop_file(stop);
    let ids = |selection| all_ids(&mut select(&paths, selection));
    assert_eq!(ids(between("binlog.000002", "/var/lib/mysql/binlog.000003.gz")), [4, 5]);
    assert_eq!(
        ids(between("binlog.000001", "binlog.000003").start_position(2728).stop_position(154)),
        [3, 4]
    );
    assert_eq!(ids(between("binlog.000002", "binlog.000005").start_position(454)), [5, 4]);
    for (selection, cause) in [
        (between("binlog.000003", "binlog.000002"), "comes before the one to start in"),
        (between("binlog.000001", "binlog.000009"), "stop in, \"binlog.000009\", is not among"),
    ] {
        let error = select(&paths, selection).advance().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn resuming_in_another_log_of_the_same_name_is_refused() {
    let paths = &Case::named("mysql-8.4/multi-file").logs()[..1];
    let mut logs = select(paths, Selection::new().stop_position(888));
    let mut tracker = Tracker::new();
    tracker.set_file("binlog.000001");
    while let Some(event) = logs.next_event().unwrap() {
        tracker.step(&event).unwrap();
    }
    let stored: serde_json::Value = tracker.checkpoint().unwrap().to_string().parse().unwrap();
    let resume = |id: &str| {
        let mut stored = stored.clone();
        stored["log"] = id.into();
        let checkpoint: Checkpoint = stored.to_string().parse().unwrap();
        read_ids(&mut select(paths, Selection::new().resume(&checkpoint)))
    };
    let id = stored["log"].as_str().unwrap();
    let (start, xid) = id.rsplit_once(':').unwrap();
    assert_eq!(start, "1:1798217912:857");
    assert!(matches!(resume(id), (ids, None) if ids.len() == 4));
    // Within one second, only the commit tells them apart.
    for other in ["2:1798217912", "1:1798217913", &format!("{start}:{xid}0"), "1:1798217912:850:1"]
    {
        let (ids, error) = resume(other);
        let error = error.unwrap();
        assert_eq!((ids, error.kind()), (vec![], ErrorKind::Gap), "{other}");
        assert!(error.to_string().contains("RESET MASTER"));
    }
}

#[test]
fn what_is_not_selected_can_be_had_too() {
    let (_folder, paths) = numbered(Server::MYSQL_8_4, &[10, 20, 30, 40], 0);
    let second = Selection::new().start_file("b.000002");
    for selection in [
        second.clone().stop_file("b.000002"),
        second.clone().stop_file("b.000003").stop_position(5),
        second.stop_time(30),
        Selection::new().include_gtids(gtids("U:2")),
    ] {
        let (mut logs, mut found) = (select(&paths, selection).with_unselected(true), Vec::new());
        while logs.advance().unwrap() {
            let ids = crate::logs::ids(&logs.event().unwrap());
            found.extend(ids.into_iter().map(|id| (id, logs.is_selected())));
        }
        assert_eq!(found, [(2, true), (3, false), (4, false)]);
    }
}
