//! Encrypted logs and their key files.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

use binlog_codec::event::{EventType, UnknownEvent};
use binlog_codec::log_set::{LogSet, Selection};
use binlog_codec::read::{AesKey, KeyId, Keys, Opener};
use binlog_codec::{ErrorKind, Event, Reader, Server, Writer};

use crate::logs::{all_ids, contents, folder_of, gzip, offsets, read_ids, recorded};
use crate::support::{Case, binlog};

struct Sample {
    logs: Vec<PathBuf>,
    keys: Keys,
    /// As many as the server changed.
    rows: usize,
}

fn samples() -> Vec<Sample> {
    let password_file = recorded("mariadb-filekey-file")[0].with_file_name("test-password.txt");
    let filekey = format!("FILE:{}", password_file.display());
    let corpus = |case| Case::named(case).logs();
    let sample = |(logs, file, filekey, rows): (Vec<PathBuf>, &str, Option<&str>, usize)| {
        let path = logs[0].with_file_name(file);
        let is_mysqls = file.contains("keyring");
        let keys =
            if is_mysqls { Keys::new().keyring(path) } else { Keys::new().key_file(path, filekey) };
        Sample { logs, keys: keys.unwrap(), rows }
    };
    let samples = [
        (corpus("mysql-8.0/encrypted"), "test-keyring", None, 6),
        (corpus("mariadb-10.11/encrypted"), "test-key.txt", None, 6),
        (recorded("mysql-component"), "test-keyring.json", None, 13),
        (recorded("mysql-rotated-key"), "test-keyring.json", None, 31),
        (recorded("mysql-relay-log"), "test-keyring.json", None, 17),
        (recorded("mariadb-ctr-128"), "test-keys.txt", None, 13),
        (recorded("mariadb-filekey"), "test-keys.enc", Some("test password e77c9c8732"), 16),
        (recorded("mariadb-filekey-file"), "test-keys.enc", Some(&filekey), 17),
        (recorded("mariadb-relay-log"), "test-keys.txt", None, 14),
    ];
    samples.map(sample).into()
}

impl Sample {
    fn open(&self, paths: &[PathBuf]) -> LogSet {
        LogSet::open(paths).unwrap().with_keys(self.keys.clone())
    }

    fn ids(&self) -> Vec<i128> {
        let ids = all_ids(&mut self.open(&self.logs));
        assert_eq!(ids.len(), self.rows, "{:?}", self.logs);
        ids
    }

    fn plain(&self, stored: &[u8]) -> Vec<u8> {
        let mut plain = Vec::new();
        Opener::new().with_keys(self.keys.clone()).wrap(stored).read_to_end(&mut plain).unwrap();
        plain
    }
}

#[test]
fn logs_read_alike_apart_joined_and_in_an_archive() {
    for sample in samples() {
        let joined = contents(&sample.logs).concat();
        for bytes in [gzip(&joined), joined] {
            let (_folder, paths) = folder_of(&[("log", &bytes)]);
            assert_eq!(all_ids(&mut sample.open(&paths)), sample.ids(), "{:?}", sample.logs);
        }
    }
}

#[test]
fn chunks_hold_every_event() {
    for sample in samples() {
        let (mut logs, mut count) = (sample.open(&sample.logs), 0);
        while let Some(chunk) = logs.next_chunk(500).unwrap() {
            count += chunk.map(Result::unwrap).count();
        }
        let plain = contents(&sample.logs).into_iter().map(|log| sample.plain(&log));
        assert_eq!(count, plain.map(|log| offsets(&log).len()).sum::<usize>());
    }
}

#[test]
fn logs_can_be_followed_as_they_grow_by_any_amount() {
    for sample in samples() {
        let (folder, _) = folder_of(&[]);
        let copy = |log: &PathBuf| folder.path().join(log.file_name().unwrap());
        let mut logs = sample.open(&[copy(&sample.logs[0])]).with_following(true);
        let mut ids = Vec::new();
        for original in &sample.logs {
            let mut file = File::create(copy(original)).unwrap();
            for piece in fs::read(original).unwrap().chunks(7) {
                file.write_all(piece).unwrap();
                ids.extend(all_ids(&mut logs));
            }
        }
        assert_eq!(ids, sample.ids(), "{:?}", sample.logs);
    }
}

#[test]
fn a_cut_is_reported_at_its_plain_offset() {
    for sample in &samples()[..2] {
        let stored = fs::read(&sample.logs[0]).unwrap();
        let plain = sample.plain(&stored);
        let header_len = stored.len() - plain.len();
        for start in offsets(&plain) {
            let (_folder, paths) = folder_of(&[("log", &stored[..header_len + start + 21])]);
            let error = read_ids(&mut sample.open(&paths)).1.unwrap();
            assert_eq!((error.kind(), error.offset()), (ErrorKind::Truncated, Some(start as u64)));
        }
    }
}

#[test]
fn salvage_and_a_start_position_get_past_damage_even_to_a_size() {
    for sample in samples().iter().filter(|sample| sample.logs.len() == 1) {
        let stored = fs::read(&sample.logs[0]).unwrap();
        let plain = sample.plain(&stored);
        let starts = offsets(&plain);
        // The fifth event comes before any row.
        let damaged_at = stored.len() - plain.len() + starts[4];
        for (at, bit) in [(0, 1), (4, 1), (9, 1), (10, 4), (11, 1), (12, 0x80), (25, 1)] {
            let mut damaged = stored.clone();
            damaged[damaged_at + at] ^= bit;
            let (_folder, paths) = folder_of(&[("log", &damaged)]);
            assert_eq!(
                read_ids(&mut sample.open(&paths)).1.unwrap().offset(),
                Some(starts[4] as u64)
            );

            let mut logs = sample.open(&paths).with_salvage(true);
            let skipped = read_ids(&mut logs).1.unwrap().to_string();
            assert!(skipped.contains(&format!("from {} to {}", starts[4], starts[5])), "{skipped}");
            logs.accept_gap();
            assert_eq!(all_ids(&mut logs), sample.ids());

            let after = Selection::new().start_position(starts[5] as u64);
            assert_eq!(all_ids(&mut sample.open(&paths).with_selection(after)), sample.ids());
        }
    }
}

#[test]
fn a_missing_or_wrong_key_is_named_before_any_row() {
    let wrong = Keys::new().lookup(|_| AesKey::new(&[7; 32]).map(Some));
    for sample in samples().iter().filter(|sample| sample.rows != 31) {
        for (keys, fault) in [(Keys::new(), "no key was given"), (wrong.clone(), "the wrong one")] {
            let (ids, error) = read_ids(&mut LogSet::open(&sample.logs).unwrap().with_keys(keys));
            let error = error.unwrap();
            assert_eq!((ids, error.kind()), (vec![], ErrorKind::Encrypted));
            let text = error.to_string();
            let names_key = text.contains("MySQLReplicationKey_") || text.contains("MariaDB key 1");
            assert!(names_key && text.contains(fault), "{text}");
        }
    }
}

#[test]
fn keys_may_come_from_elsewhere_and_are_never_printed() {
    let key = AesKey::new(&Vec::from_iter(0..32)).unwrap();
    assert_eq!(format!("{key:?}"), "AesKey { .. }");
    let keys = Keys::new().lookup(|_| Ok(None)).lookup(move |id| {
        assert_eq!(id, KeyId::MariaDb { id: 1, version: 1 });
        Ok(Some(key.clone()))
    });
    let logs = LogSet::open(Case::named("mariadb-10.11/encrypted").logs()).unwrap();
    assert_eq!(all_ids(&mut logs.with_keys(keys)).len(), 6);
}

#[test]
fn a_key_file_reads_the_same_however_it_was_saved() {
    let logs = Case::named("mariadb-10.11/encrypted").logs();
    let hex = String::from_iter((0..32).map(|byte| format!("{byte:02X}")));
    let open = |text: String| {
        let (_folder, paths) = folder_of(&[("keys", text.as_bytes())]);
        Keys::new().key_file(&paths[0], None)
    };
    for text in [
        format!("\u{feff}1;{hex}"),
        format!("# keys\r\n\r\n  1;{hex} the first\r\n2;{}\r\n", &hex[..32]),
        format!("1;{}\n1;1;{hex}\n", &hex[..48]),
    ] {
        assert_eq!(
            all_ids(&mut LogSet::open(&logs).unwrap().with_keys(open(text).unwrap())).len(),
            6
        );
    }
    for (text, cause) in [(format!("\n1;{}", &hex[..63]), "line 2"), (String::new(), "no key")] {
        let error = open(text).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("0102"), "{error}");
    }
    let encrypted = recorded("mariadb-filekey")[0].with_file_name("test-keys.enc");
    for (filekey, cause) in [(None, "no filekey"), (Some("guess"), "wrong password")] {
        let error = Keys::new().key_file(&encrypted, filekey).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("guess"), "{error}");
    }
}

#[test]
fn a_keyring_is_refused_if_it_is_cut_and_read_again_for_a_new_key() {
    let logs = recorded("mysql-component");
    let json = fs::read(logs[0].with_file_name("test-keyring.json")).unwrap();
    let plugins = Case::named("mysql-8.0/encrypted").read("test-keyring");
    let (_folder, paths) = folder_of(&[("keyring", b"")]);
    for whole in [json.trim_ascii(), &plugins] {
        for end in 0..whole.len() {
            fs::write(&paths[0], &whole[..end]).unwrap();
            assert!(Keys::new().keyring(&paths[0]).is_err(), "{end}");
        }
    }
    fs::write(&paths[0], r#"{"elements": []}"#).unwrap();
    let keys = Keys::new().keyring(&paths[0]).unwrap();
    fs::write(&paths[0], ["\u{feff}".as_bytes(), &json, b"\r\n"].concat()).unwrap();
    assert_eq!(all_ids(&mut LogSet::open(logs).unwrap().with_keys(keys)).len(), 13);
}

#[test]
fn perconas_form_is_refused_by_name() {
    let mut writer = Writer::verbatim(Vec::new());
    let log = Writer::for_server(Vec::new(), Server::MYSQL_5_7).finish().unwrap();
    writer.write(&Reader::from_slice(&log).next().unwrap().unwrap()).unwrap();
    writer.write(&Event::new(UnknownEvent::new(EventType(159), &[1; 17]))).unwrap();
    let (folder, _) = folder_of(&[("log", &writer.finish().unwrap())]);
    let run = binlog(&folder, &["rows", "log"]);
    assert!(run.code == 1 && run.stderr.contains("Percona Server"), "{}", run.stderr);
}

#[test]
fn rewrite_gives_a_plain_log_with_or_without_edits() {
    for (case, flag, file) in [
        ("mysql-8.0/encrypted", "--keyring", "test-keyring"),
        ("mariadb-10.11/encrypted", "--file-key-management-filename", "test-key.txt"),
    ] {
        let case = Case::named(case);
        assert!(binlog(&case.folder, &["rows", "binlog.000001"]).stderr.contains(flag));
        for edit in ["--reencode", "--checksum=none"] {
            let run = binlog(&case.folder, &["rewrite", flag, file, edit, "binlog.000001", "-o-"]);
            let (_folder, paths) = folder_of(&[("plain", &run.stdout)]);
            assert_eq!(all_ids(&mut LogSet::open(paths).unwrap()).len(), 6, "{}", run.stderr);
        }
    }
}
