//! Archives, folders, globs and logs that are joined end to end.

use std::fs::{self, File};
use std::io::Read;
use std::process::Command;

use binlog_codec::event::QueryEvent;
use binlog_codec::log_set::{LogSet, Selection};
use binlog_codec::read::Opener;
use binlog_codec::{Decoder, ErrorKind, Event, Limits, Reader, Writer};

use crate::logs::{SERVER, all_ids, contents, copy_of, folder_of, gzip, read_ids};
use crate::support::{Case, binlog};

const CASE: &str = "mysql-8.4/multi-file";
const IDS: [i128; 9] = [1, 2, 3, 2, 3, 3, 4, 5, 4];
const INDEX: &[u8] =
    b"./binlog.000001\n./binlog.000002\n./binlog.000003\n./binlog.000004\n./binlog.000005\n";

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// The logs as they are after a while: the older ones in archives.
fn archived() -> tempfile::TempDir {
    let logs = contents(&Case::named(CASE).logs());
    let (folder, _) = folder_of(&[
        ("binlog.000001.zst", &zstd(&logs[0])),
        ("binlog.000002.gz", &[gzip(&logs[1][..99]), gzip(&logs[1][99..])].concat()),
        ("binlog.000003", &gzip(&logs[2])),
        ("binlog.000004", &logs[3]),
        ("binlog.000005", &logs[4]),
    ]);
    folder
}

#[test]
fn archives_print_as_their_logs_do() {
    let (folder, plain) = (archived(), Case::named(CASE).folder);
    for command in [&["events"][..], &["rows"], &["rows", "-j2728"], &["verify", "--threads=2"]] {
        let arguments = [command, &["."]].concat();
        let (found, expected) = (binlog(&folder, &arguments), binlog(&plain, &arguments));
        assert_eq!((found.code, found.lines()), (0, expected.lines()), "{}", found.stderr);
    }
    fs::write(folder.path().join("binlog.index"), INDEX).unwrap();
    assert_eq!(all_ids(&mut LogSet::open([folder.path()]).unwrap()), IDS);

    let gap = binlog(&folder, &["verify", "binlog.000002.gz", "binlog.000004"]);
    assert!(gap.code == 1 && gap.stderr.contains("binlog.000003 comes after binlog.000002"));
}

#[test]
fn a_cut_or_damaged_archive_is_an_error_after_the_rows_before_it() {
    let log = Case::named(CASE).first_log();
    for archive in [gzip(&log), zstd(&log)] {
        let mut damaged = archive.clone();
        damaged[archive.len() / 2] ^= 0x10;
        let cuts = (2..archive.len()).step_by(37).chain([archive.len() - 1]);
        let mut most_rows = 0;
        for bytes in cuts.map(|end| &archive[..end]).chain([&damaged[..]]) {
            let (_folder, paths) = folder_of(&[("log", bytes)]);
            let (ids, error) = read_ids(&mut LogSet::open(&paths).unwrap());
            assert!(error.is_some() && IDS.starts_with(&ids), "{}", bytes.len());
            most_rows = most_rows.max(ids.len());
            let mut salvaged = LogSet::open(&paths).unwrap().with_salvage(true);
            assert!(read_ids(&mut salvaged).1.is_some());
        }
        // A block of zstd is of no use until it is whole.
        assert!(most_rows == 6 || archive[0] != 0x1f);
    }
    let archive = gzip(&log);
    let (folder, _) = folder_of(&[("log", &archive[..archive.len() - 1])]);
    let run = binlog(&folder, &["rows", "log"]);
    assert_eq!((run.code, run.lines().len()), (1, 6));
    assert!(
        run.stderr.contains("log: offset 3387: the gzip archive is cut short"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_large_zstd_window_is_not_called_damage() {
    let window_log = 28;
    let empty_frame = [0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3, 1, 0, 0];
    let error = Opener::new().wrap(&empty_frame[..]).read_to_end(&mut Vec::new()).unwrap_err();
    assert!(error.to_string().contains("has a window past 128 MiB"), "{error}");
}

#[test]
fn an_archive_expands_only_to_the_limit() {
    let mut limits = Limits::default();
    limits.max_expanded_size = 1 << 20;
    let mut writer = Writer::for_server(Vec::new(), SERVER);
    for _ in 0..200 {
        writer.query("", &format!("DROP TABLE t /* {} */", " ".repeat(10_000))).unwrap();
    }
    let log = writer.finish().unwrap();
    for archive in [gzip(&log), zstd(&log)] {
        let mut plain = Opener::new().with_limits(limits).wrap(&archive[..]);
        assert!(plain.read_to_end(&mut Vec::new()).is_err());
        let (_folder, paths) = folder_of(&[("log", &archive)]);
        for salvages in [false, true] {
            let logs = LogSet::open(&paths).unwrap().with_salvage(salvages);
            let error = read_ids(&mut logs.with_decoder(Decoder::new().with_limits(limits))).1;
            assert_eq!(error.unwrap().kind(), ErrorKind::LimitExceeded);
        }
    }
}

#[test]
fn a_folder_stands_for_its_one_series() {
    let (folder, paths) = copy_of(CASE);
    let add = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let listed = || LogSet::open([folder.path()]).map(|logs| logs.paths().to_vec());
    let log = fs::read(&paths[0]).unwrap();
    add("aria_log.00000001", b"\xfe\xfe\x0b\x01");
    add("binlog.000001.idx", b"\xfe\xfe\x0c\x01");
    add("binlog.000002.gz", b"\x1f\x8b");
    add("host-relay-bin.000001", &log);
    add("host-relay-bin.index", b"./host-relay-bin.000001\n");
    assert_eq!(listed().unwrap(), paths);
    add("other.000001", &log);
    assert!(listed().unwrap_err().to_string().ends_with(r#"name one: ["binlog", "other"]"#));
    add("binlog.index", b"./binlog.000004\n./binlog.000005\n");
    assert_eq!(listed().unwrap(), paths[3..]);

    let (empty, _) = folder_of(&[]);
    assert!(LogSet::open([empty.path()]).unwrap_err().to_string().contains("no numbered log"));
}

#[test]
fn a_glob_may_catch_the_index_and_other_companions() {
    let folder = archived();
    for (name, bytes) in
        [("binlog.index", INDEX), ("binlog.000005.idx", b"?"), ("binlog.state", b"0-1-5")]
    {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut glob =
        Vec::from_iter(fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()));
    glob.sort();
    assert_eq!(all_ids(&mut LogSet::open(&glob).unwrap()), IDS);
    // An index that adds logs is not left out in silence.
    let error = read_ids(&mut LogSet::open(&glob[1..]).unwrap()).1;
    assert_eq!(error.unwrap().kind(), ErrorKind::Gap);
}

#[test]
fn joined_logs_have_their_own_offsets_and_the_names_that_rotations_give() {
    let case = Case::named(CASE);
    let (folder, paths) = folder_of(&[("all", &contents(&case.logs()).concat())]);
    let piped = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_binlog"));
        command.current_dir(&folder).args(arguments).stdin(File::open(&paths[0]).unwrap());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for flags in [&[][..], &["--start-file=binlog.000002", "-j454", "--stop-file=binlog.000004"]] {
        let apart = binlog(&case.folder, &[&["rows", "."], flags].concat()).stdout;
        let expected = String::from_utf8(apart).unwrap().replace("binlog.000001", "-");
        assert_eq!(piped(&[&["rows", "-"], flags].concat()), expected);
    }
    assert_eq!(piped(&["verify", "--threads=2", "all"]), piped(&["verify", "-"]));
}

#[test]
fn neither_a_log_in_a_value_nor_a_time_that_spells_the_magic_is_a_join() {
    let inner = Case::named(CASE).first_log();
    let mut writer = Writer::for_server(Vec::new(), SERVER);
    writer.set_time(u32::from_le_bytes(*b"\xfebin"));
    writer.query("", "CREATE DATABASE a").unwrap();
    writer.write(&Event::new(QueryEvent::new("", &inner[..]))).unwrap();
    let log = writer.finish().unwrap();
    let (_folder, paths) = folder_of(&[("log", &log)]);
    for selection in [Selection::new(), Selection::new().stop_position(1 << 40)] {
        let (mut logs, mut count) = (LogSet::open(&paths).unwrap().with_selection(selection), 0);
        while logs.advance().unwrap() {
            count += 1;
        }
        assert_eq!((count, logs.paths().len()), (Reader::from_slice(&log).count(), 1));
    }
}
