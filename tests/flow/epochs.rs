//! NDB epochs, in logs that the writer makes for two nodes and in a real node's.

use std::env;
use std::path::{Path, PathBuf};

use binlog_codec::event::{IncidentEvent, NdbInfo, RowInfo, RowsEvent};
use binlog_codec::log_set::LogSet;
use binlog_codec::ndb::{Epoch, Resumption, resume_after};
use binlog_codec::row::{Operation, Rows};
use binlog_codec::table::{Table, TableDef};
use binlog_codec::write::LogFiles;
use binlog_codec::{ErrorKind, Event, Result, Writer};
use tempfile::TempDir;

use crate::logs::SERVER;
use crate::support::binlog;

const GCI: u32 = 24163;
const INCIDENT: u32 = 0;

fn table() -> Table {
    TableDef::new("d", "t").column("id", "INT").build(SERVER).unwrap()
}

/// Logs these sequence numbers' epochs, each of which inserts its number and deletes it plus 100.
fn node(server_id: u32, max_size: u64, history: &[u32]) -> TempDir {
    let status = (TableDef::new("mysql", "ndb_apply_status").column("server_id", "INT UNSIGNED"))
        .column("epoch", "BIGINT UNSIGNED")
        .column("log_name", "VARCHAR(255)")
        .column("start_pos", "BIGINT UNSIGNED")
        .column("end_pos", "BIGINT UNSIGNED");
    let (status, folder) = (status.build(SERVER).unwrap(), TempDir::new().unwrap());
    let files = LogFiles::create(folder.path(), "n").unwrap().with_max_size(max_size);
    let mut writer = Writer::for_server(files, SERVER).with_server_id(server_id);
    writer.query("d", "CREATE TABLE t (id INT)").unwrap();
    for &sequence in history {
        if sequence == INCIDENT {
            writer.write(&Event::new(IncidentEvent::new("cluster disconnect"))).unwrap();
            continue;
        }
        // The second row is another cluster's, as with ndb_log_apply_status.
        for (id, epoch) in [(server_id, Epoch::new(GCI, sequence).0), (77, 5)] {
            let row = [id.into(), epoch.into(), "".into(), 0.into(), 0.into()];
            writer.insert(&status, &row).unwrap();
        }
        writer.insert(&table(), &[sequence.into()]).unwrap();
        writer.delete(&table(), &[(sequence + 100).into()]).unwrap();
        writer.commit().unwrap();
    }
    writer.finish().unwrap();
    folder
}

fn resume(node: &TempDir, applied: Epoch) -> Result<Resumption> {
    resume_after(&mut LogSet::open([node.path().join("n.index")]).unwrap(), applied)
}

/// The ids that a replica inserts from these logs.
fn inserted(node: &TempDir, arguments: &[&str]) -> Vec<u64> {
    let run = binlog(node, &[&["rows"], arguments].concat());
    let rows = run.lines().into_iter().map(|line| serde_json::from_str(line).unwrap());
    rows.filter_map(|row: serde_json::Value| row["after"]["id"].as_u64()).collect()
}

#[test]
fn fails_over_between_two_nodes_around_an_incident() {
    let first = node(1, 1 << 20, &[9, 10, 11, INCIDENT, 14, 15]);
    let second = node(2, 900, &[7, INCIDENT, 9, 10, 11, 12, 13, 14, 15]);

    // The replica stops at the incident, and its last epoch is the last row before it.
    let index = binlog(&first, &["epochs", "n.index"]);
    assert!(index.stderr.contains("cluster disconnect"));
    let row = Vec::from_iter(index.lines()[3].split('\t'));
    assert_eq!(
        row[1..10],
        ["n.000001", "103779294773259", "1", "0", "1", "NULL", "0", "0", "24163"]
    );
    let mut applied = inserted(&first, &["--stop-position", row[10], "n.index"]);

    let refusal = binlog(&first, &["epochs", "--after-epoch", row[2], "n.index"]);
    assert!(refusal.code == 1 && refusal.stdout.is_empty());
    assert!(refusal.stderr.contains("LOST_EVENTS incident"), "{}", refusal.stderr);

    let found = binlog(&second, &["epochs", "--after-epoch", row[2], "n.index"]);
    let (file, position) = found.lines()[1].split_once('\t').unwrap();
    assert!(found.code == 0 && file != "n.000001");
    let logs = LogSet::open([second.path().join("n.index")]).unwrap();
    let rest = logs.paths().iter().skip_while(|path| !path.ends_with(file));
    let mut arguments = vec!["--start-position", position];
    arguments.extend(rest.map(|path| path.to_str().unwrap()));
    applied.extend(inserted(&second, &arguments));
    assert_eq!(applied, [9, 10, 11, 12, 13, 14, 15]);
}

#[test]
fn resumes_only_where_nothing_can_be_missing() {
    let logs = node(1, 1 << 20, &[3, 4, INCIDENT, 7, 9]);
    let kind = |logs, epoch| resume(logs, epoch).map(drop).map_err(|error| error.kind());
    for sequence in 1..=6 {
        assert_eq!(kind(&logs, Epoch::new(GCI, sequence)), Err(ErrorKind::Gap), "{sequence}");
    }
    let [after_7, after_8] = [7, 8].map(|at| resume(&logs, Epoch::new(GCI, at)).unwrap());
    assert!(after_7 == after_8 && after_8.is_certain);
    assert_eq!(kind(&logs, Epoch::new(GCI, 9)), Ok(()));
    assert_eq!(kind(&logs, Epoch::new(GCI, 10)), Err(ErrorKind::InvalidInput));

    let backup = Epoch::new(GCI - 1, u32::MAX);
    assert!(!resume(&node(1, 1 << 20, &[3, 4]), backup).unwrap().is_certain);
    let (started_late, reset) = (node(1, 1 << 20, &[INCIDENT, 3]), node(1, 1 << 20, &[3, 4, 1]));
    assert_eq!(kind(&started_late, backup), Err(ErrorKind::Gap));
    assert_eq!(kind(&reset, Epoch::new(GCI, 3)), Err(ErrorKind::Gap));
}

#[test]
fn splits_an_epoch_by_origin() {
    let logs = node(1, 1 << 20, &[11]);
    let run = binlog(&logs, &["epochs", "--ndb-log-orig", "n.index"]);
    let rows = run.lines().into_iter().map(|line| Vec::from_iter(line.split('\t'))[3..9].join(" "));
    let expected = [
        "inserts updates deletes schemaops orig_server_id orig_epoch",
        "1 0 1 NULL 1 103779294773259",
        "0 0 0 NULL 77 5",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}

#[test]
fn exposes_what_conflict_detection_uses() {
    let mut event = RowsEvent::new(1, Rows::new(&table(), Operation::Insert));
    assert_eq!(NdbInfo::of(&event), None);
    event.set_info([RowInfo::Engine(0, b"\x03\0\x2a\0\0\0\0\0\0\0\x05\0")]).unwrap();
    let info = NdbInfo::of(&event).unwrap();
    assert_eq!(info.transaction_id, Some(42));
    assert_eq!([info.is_reflected(), info.is_refresh(), info.is_read()], [true, false, true]);
}

#[test]
#[ignore = "needs BINLOG_PUBLIC_LOGS"]
fn reads_the_epochs_of_a_real_node() {
    let public = PathBuf::from(env::var_os("BINLOG_PUBLIC_LOGS").expect("BINLOG_PUBLIC_LOGS"));
    let folder = public.join("blackbeam-rust_mysql_common");
    for name in ["write-full-row", "write-partial-row", "update-partial-row"] {
        check_real_log(&folder, &format!("{name}.binlog"));
    }
}

/// The row has to agree with what the other commands say of the log.
fn check_real_log(folder: &Path, name: &str) {
    let events = binlog(folder, &["events", name]);
    let field_of = |info: &str, field| {
        let line = events.lines().into_iter().find(|line| line.ends_with(info)).unwrap();
        line.split('\t').nth(field).unwrap()
    };
    let rows = binlog(folder, &["rows", name]);
    let count = |op: &str| {
        let is_counted = |line: &&str| !line.contains("ndb_apply_status") && line.contains(op);
        rows.lines().into_iter().filter(is_counted).count()
    };
    let (start, end, epoch) = (field_of("BEGIN", 1), field_of("COMMIT", 4), Epoch::new(6, 10));
    let [inserts, updates, deletes] = ["\"insert\"", "\"update\"", "\"delete\""].map(count);
    assert!(inserts > 0);
    let counts = format!("{inserts}\t{updates}\t{deletes}\tNULL");
    let expected = format!("{start}\t{name}\t{epoch}\t{counts}\t0\t0\t6\t{end}\t{name}");
    assert_eq!(binlog(folder, &["epochs", name]).lines()[1..], [expected]);
    let after = binlog(folder, &["epochs", "--after-epoch", "6/10", name]);
    assert_eq!(after.lines()[1], format!("{name}\t{end}"));
}
