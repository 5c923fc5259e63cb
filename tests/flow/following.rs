//! Reading logs while they grow.

use std::fs::{self, File};
use std::io::Write;

use binlog_codec::ErrorKind;
use binlog_codec::gtid::AnyGtidSet;
use binlog_codec::log_set::{LogSet, Selection};
use tempfile::TempDir;

use crate::logs::{all_ids, copy_of, log, read_ids, series};
use crate::support::Case;

#[test]
fn follows_logs_that_grow_by_any_amount() {
    for name in ["mysql-8.4/multi-file", "mariadb-10.11/multi-file", "mysql-8.4/relay-log"] {
        let (originals, folder) = (Case::named(name).logs(), TempDir::new().unwrap());
        let copy = |index: usize| folder.path().join(originals[index].file_name().unwrap());
        let (mut logs, mut ids) =
            (LogSet::open([copy(0)]).unwrap().with_following(true), Vec::new());
        for (index, original) in originals.iter().enumerate() {
            let mut file = File::create(copy(index)).unwrap();
            for piece in fs::read(original).unwrap().chunks(3) {
                ids.extend(all_ids(&mut logs));
                file.write_all(piece).unwrap();
            }
        }
        ids.extend(all_ids(&mut logs));
        assert_eq!(ids, all_ids(&mut LogSet::open(&originals).unwrap()), "{name}");
        assert_eq!((logs.paths().len(), logs.is_stopped()), (originals.len(), false));
    }
}

#[test]
fn follows_a_restart_once_the_torn_event_is_gone() {
    let (_folder, paths) = series("b", &["fde", "fde; BEGIN; insert 3; xid"]);
    let (whole, second) = (log("fde; BEGIN; insert 1; xid"), fs::read(&paths[1]).unwrap());
    let torn = &log("fde; BEGIN; insert 1; xid; BEGIN")[..whole.len() + 25];
    for is_recovered in [true, false] {
        fs::remove_file(&paths[1]).unwrap();
        fs::write(&paths[0], torn).unwrap();
        let mut logs = LogSet::open(&paths[..1]).unwrap().with_following(true);
        assert_eq!(all_ids(&mut logs), [1]);
        fs::write(&paths[0], if is_recovered { &whole } else { torn }).unwrap();
        fs::write(&paths[1], &second).unwrap();
        let (ids, error) = read_ids(&mut logs);
        let expected =
            if is_recovered { (vec![3], None) } else { (vec![], Some(ErrorKind::Truncated)) };
        assert_eq!((ids, error.map(|error| error.kind())), expected);
    }
}

#[test]
fn does_not_wait_for_what_cannot_come() {
    let (_folder, paths) = copy_of("mariadb-10.11/multi-file");
    let up_to: AnyGtidSet = "0-1-5".parse().unwrap();
    let stop_at = |offset| Selection::new().stop_position(offset);
    for selection in [Selection::new().include_gtids(up_to), stop_at(573), stop_at(9999)] {
        let mut logs =
            LogSet::open(&paths[1..2]).unwrap().with_selection(selection).with_following(true);
        assert_eq!((all_ids(&mut logs), logs.is_stopped()), (vec![4], true));
    }

    let mut logs = LogSet::open(&paths[4..]).unwrap().with_following(true);
    assert_eq!(all_ids(&mut logs), [4]);
    fs::remove_file(&paths[4]).unwrap();
    assert!(logs.advance().unwrap_err().to_string().contains("was removed"));
}
