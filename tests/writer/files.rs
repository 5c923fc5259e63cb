//! Series of files, the in-use flag, and output that fails.

use std::io::{self, Write};

use binlog_codec::ErrorKind;
use binlog_codec::event::EventFlags;
use binlog_codec::gtid::Gtid;
use binlog_codec::write::{Compression, LogFiles, Sink};

use super::*;

fn series(folder: &Path, max_size: u64) -> LogFiles {
    LogFiles::create(folder, "binlog").unwrap().with_max_size(max_size)
}

fn commit_row(writer: &mut Writer<impl Sink>, id: i32) -> binlog_codec::Result<()> {
    let users = table("users", writer.server().unwrap());
    writer.insert(&users, &[id.into(), Value::from(&"x".repeat(1000))])?;
    writer.commit()
}

fn read_all(files: &LogFiles) -> Vec<Vec<u8>> {
    files.paths().iter().map(|path| fs::read(path).unwrap()).collect()
}

fn earlier_gtids(log: &[u8]) -> String {
    match &events(log)[1].body {
        Body::PreviousGtids(previous) => previous.gtids.to_string(),
        Body::GtidList(list) => {
            Vec::from_iter(list.gtids.iter().map(|it| it.to_string())).join(",")
        }
        other => panic!("{other:?}"),
    }
}

fn is_in_use(path: &Path) -> bool {
    events(&fs::read(path).unwrap())[0].header.flags.contains(EventFlags::IN_USE)
}

#[test]
fn a_full_file_points_to_the_next_which_knows_the_earlier_gtids() {
    for server in SERVERS {
        let folder = tempfile::tempdir().unwrap();
        let earlier = format!("{SOURCE}:1-10").parse().unwrap();
        let writer = Writer::for_server(series(folder.path(), 2000), server);
        let mut writer = writer.with_previous_gtids(earlier);
        writer.set_next_gtid(format!("{SOURCE}:11").parse::<Gtid>().unwrap());
        for id in 1..=5 {
            writer.set_time(id as u32);
            commit_row(&mut writer, id).unwrap();
        }
        let logs = read_all(&writer.finish().unwrap());

        assert_eq!(
            fs::read_to_string(folder.path().join("binlog.index")).unwrap(),
            "./binlog.000001\n./binlog.000002\n./binlog.000003\n"
        );
        assert_eq!(Vec::from_iter(logs.iter().map(|log| images(log).len())), [2, 2, 1]);
        let expected = match server == Server::MARIADB_10_11 {
            true => ["", "0-1-2", "0-1-4"].map(String::from),
            false => [10, 12, 14].map(|last| format!("{SOURCE}:1-{last}")),
        };
        assert_eq!(Vec::from_iter(logs.iter().map(|log| earlier_gtids(log))), expected);
        assert_eq!(Vec::from_iter(logs.iter().map(|it| events(it)[0].header.timestamp)), [1, 2, 4]);
        for (log, next) in logs.iter().zip(["binlog.000002", "binlog.000003"]) {
            let Body::Rotate(rotate) = events(log).pop().unwrap().body else { panic!() };
            assert_eq!((&rotate.file[..], rotate.position), (next.as_bytes(), 4));
        }
        logs.iter().for_each(|log| check_layout(log));
    }
}

#[test]
fn a_file_is_in_use_until_it_is_closed() {
    let folder = tempfile::tempdir().unwrap();
    let path = |number| folder.path().join(format!("binlog.00000{number}"));
    let mut writer = Writer::for_server(series(folder.path(), 2000), Server::MYSQL_8_4);
    commit_row(&mut writer, 1).and_then(|()| writer.flush()).unwrap();
    assert!(is_in_use(&path(1)));
    assert_eq!(images(&fs::read(path(1)).unwrap()).len(), 1);
    commit_row(&mut writer, 2).and_then(|()| writer.flush()).unwrap();
    assert!(!is_in_use(&path(1)) && is_in_use(&path(2)));
    writer.finish().unwrap();
    assert!(!is_in_use(&path(2)));
}

#[test]
fn a_servers_files_can_be_cut_at_another_size() {
    for case in ["mysql-8.4/multi-file", "mysql-5.7/gtid", "mariadb-10.11/gtid-domains"] {
        let originals = corpus::Case::at(corpus_path(case)).logs;
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::new(series(folder.path(), 1));
        originals.iter().flat_map(|log| events(log)).try_for_each(|it| writer.write(&it)).unwrap();
        let logs = read_all(&writer.finish().unwrap());

        assert!(logs.len() > originals.len());
        let all_images = |logs: &[Vec<u8>]| Vec::from_iter(logs.iter().flat_map(|it| images(it)));
        assert_eq!(all_images(&logs), all_images(&originals));
        logs.iter().for_each(|log| check_layout(log));
        let sorted = |log: &Vec<u8>| {
            let mut gtids = Vec::from_iter(earlier_gtids(log).split(',').map(String::from));
            gtids.sort();
            gtids
        };
        let starts = Vec::from_iter(logs.iter().map(sorted));
        assert!(originals.iter().all(|log| starts.contains(&sorted(log))), "{case}: {starts:?}");
    }
}

#[test]
fn no_file_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let taken = folder.path().join("binlog.000001");
    fs::write(&taken, "precious").unwrap();
    let writer = Writer::for_server(series(folder.path(), 1), Server::MYSQL_8_4);
    assert!(writer.finish().unwrap_err().to_string().contains("binlog.000001"));
    assert_eq!(fs::read(taken).unwrap(), b"precious");
    let again = LogFiles::create(folder.path(), "binlog").unwrap_err();
    assert_eq!(again.io_error().unwrap().kind(), io::ErrorKind::AlreadyExists);
    assert!(LogFiles::create(folder.path(), "../binlog").is_err());
}

/// Fails once, after `room` bytes or else when it is flushed.
#[derive(Debug)]
struct Faulty {
    room: usize,
    failed: bool,
}

impl Write for Faulty {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        assert!(!self.failed, "bytes came after a hole");
        if self.room == 0 {
            self.flush()?;
        }
        let taken = bytes.len().min(self.room);
        self.room -= taken;
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.failed = true;
        Err(io::ErrorKind::StorageFull.into())
    }
}

#[test]
fn an_output_error_is_returned_and_ends_the_log() {
    for server in [Server::MYSQL_8_4, Server::MARIADB_10_11] {
        for compression in [Compression::Off, Compression::On] {
            for room in [0, 100, 70_000, usize::MAX] {
                let writer = Writer::for_server(Faulty { room, failed: false }, server);
                let mut writer = writer.with_compression(compression);
                let outcomes = Vec::from_iter((0..150).map(|id| commit_row(&mut writer, id)));
                assert!(outcomes.is_sorted_by_key(Result::is_err));
                let error = writer.finish().unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Io);
                assert_eq!(error.io_error().unwrap().kind(), io::ErrorKind::StorageFull);
            }
        }
    }
}

#[test]
fn dropping_a_writer_writes_nothing() {
    let mut out = Vec::new();
    commit_row(&mut Writer::for_server(&mut out, Server::MYSQL_8_4), 1).unwrap();
    assert!(out.is_empty());
}
