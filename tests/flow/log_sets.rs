//! Index files, and logs that are missing or out of order.

use std::fs;

use binlog_codec::ErrorKind;
use binlog_codec::log_set::LogSet;

use crate::logs::{all_ids, copy_of, flip, read_ids, series};
use crate::support::Case;

const CASE: &str = "mysql-8.4/multi-file";
/// The rows of its five logs. The fourth has none.
const IDS: [i128; 9] = [1, 2, 3, 2, 3, 3, 4, 5, 4];

#[test]
fn reads_index_files_as_people_have_them() {
    let (folder, paths) = copy_of(CASE);
    let lines = |prefix: &str, end: &str| -> String {
        (1..=5).map(|number| format!("{prefix}binlog.00000{number}{end}")).collect()
    };
    let elsewhere = Case::named("mariadb-10.11/multi-file").folder;
    for (name, index) in [
        ("binlog.index", lines("./", "\n").into_bytes()),
        ("BINLOG.INDEX", lines("C:\\Program Files\\MySQL\\Data\\", "\r\n").into()),
        ("list.txt", format!("\u{feff}\n{}", lines(" /var/lib/mysql/", " \n\n")).into()),
        ("bare", lines("", "\n").trim_end().into()),
        ("live.index", lines(&format!("{}/", elsewhere.display()), "\n").into()),
    ] {
        fs::write(folder.path().join(name), index).unwrap();
        let mut logs = LogSet::open([folder.path().join(name)]).unwrap();
        assert_eq!(logs.paths(), paths, "{name}");
        assert_eq!(all_ids(&mut logs), IDS, "{name}");
    }

    let apart = folder.path().join("apart/binlog.index");
    fs::create_dir(apart.parent().unwrap()).unwrap();
    for prefix in [&format!("{}/", folder.path().display()), "../", "..\\"] {
        fs::write(&apart, lines(prefix, "\n")).unwrap();
        assert_eq!(all_ids(&mut LogSet::open([&apart]).unwrap()), IDS, "{prefix}");
    }
    fs::write(&apart, b"\xff\xfeb\0.\x001\0").unwrap();
    assert!(LogSet::open([&apart]).unwrap_err().to_string().contains("UTF-8"));
    fs::write(&apart, "\r\n").unwrap();
    assert!(LogSet::open([apart]).unwrap_err().to_string().ends_with("lists no logs"));

    // The other server has a log of this name, which must not stand in.
    fs::remove_file(&paths[2]).unwrap();
    let mut logs = LogSet::open([folder.path().join("live.index")]).unwrap();
    let (ids, error) = read_ids(&mut logs);
    assert_eq!((&ids[..], error.unwrap().kind()), (&IDS[..7], ErrorKind::Io));
    assert_eq!(logs.path(), paths[2]);
}

#[test]
fn a_gap_stays_until_it_is_accepted() {
    let paths = Case::named(CASE).logs();
    for (order, before, cause, after) in [
        ([1, 4], 4, "a log is missing: binlog.000003 comes after binlog.000002", 4),
        ([2, 1], 5, "out of order: binlog.000004 comes after binlog.000003", 4),
        ([2, 2], 5, "out of order", 5),
        ([4, 2], 4, "out of order: binlog.000006 comes after", 5),
    ] {
        let mut logs = LogSet::open(order.map(|index| &paths[index])).unwrap();
        assert!(!logs.is_consecutive());
        let (ids, error) = read_ids(&mut logs);
        assert_eq!(ids, [before]);
        assert!(error.unwrap().to_string().contains(cause), "{order:?}");
        assert_eq!(logs.advance().unwrap_err().kind(), ErrorKind::Gap);
        logs.accept_gap();
        assert_eq!(all_ids(&mut logs), [after]);
    }
}

#[test]
fn a_rotate_may_skip_a_number_and_unrelated_logs_need_no_order() {
    let one = "fde; BEGIN; insert 1; xid";
    let (folder, paths) = series("b", &[&format!("{one}; rotate b.000003"), one, one]);
    assert_eq!(all_ids(&mut LogSet::open([&paths[0], &paths[2]]).unwrap()), [1, 1]);
    let (_other, others) = series("b", &[one]);
    let renamed = folder.path().join("monday.log");
    fs::copy(&paths[2], &renamed).unwrap();
    let mut logs = LogSet::open([&renamed, &paths[0], &others[0]]).unwrap();
    assert_eq!(all_ids(&mut logs), [1, 1, 1]);
}

#[test]
fn a_log_copied_while_in_use_lacks_its_end() {
    let (_folder, paths) = copy_of(CASE);
    let mut early = fs::read(&paths[0]).unwrap();
    early.truncate(888);
    early[4 + 17] |= 1;
    fs::write(&paths[0], early).unwrap();
    let mut logs = LogSet::open(&paths).unwrap();
    let (ids, error) = read_ids(&mut logs);
    assert_eq!(ids, [1, 2]);
    assert!(error.unwrap().to_string().contains("the end of binlog.000001 is missing"));
    logs.accept_gap();
    assert_eq!(all_ids(&mut logs), IDS[6..]);

    // After a crash, the next log is one that a start made.
    fs::write(&paths[1], Case::named("mysql-8.4/basic").first_log()).unwrap();
    assert_eq!(all_ids(&mut LogSet::open(&paths[..2]).unwrap()).len(), 8);
}

#[test]
fn salvaging_makes_gaps_of_damage_and_of_lost_logs() {
    let (_folder, paths) = copy_of(CASE);
    flip(&paths[0], 820);
    fs::write(&paths[1], &fs::read(&paths[1]).unwrap()[..440]).unwrap();
    fs::remove_file(&paths[2]).unwrap();
    let mut logs = LogSet::open(&paths).unwrap().with_salvage(true);
    for (expected, cause) in [
        (&[][..], "from 790 to 857"),
        (&IDS[2..7], "the rest of binlog.000002"),
        (&[], "the rest of binlog.000003"),
    ] {
        let (ids, error) = read_ids(&mut logs);
        assert_eq!(ids, expected);
        assert!(error.unwrap().to_string().contains(cause), "{cause}");
        logs.accept_gap();
    }
    assert_eq!(all_ids(&mut logs), [4]);
}
