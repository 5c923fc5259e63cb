//! Several files as one set: archives, encrypted logs, and logs joined end to end. Eight bytes
//! choose a selection, then come the files.

#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use binlog_codec::catalog::Catalog;
use binlog_codec::event::Header;
use binlog_codec::gtid::AnyGtidSet;
use binlog_codec::log_set::{LogSet, Selection};
use binlog_codec::ndb::{Epoch, resume_after};
use binlog_codec::read::{Keys, Opener, Source};
use binlog_codec::{ErrorKind, Event, Reader, Result};
use binlog_codec_fuzz::{decoder, files, limits};

/// More than any archive here can hold. Following has no other end if logs name each other.
const MOST_STEPS: usize = 1 << 20;

/// An event's offset and header.
type Seen = (Option<u64>, Header);

fn seen(event: &Event<'_>) -> Seen {
    (event.offset(), event.header)
}

/// The key of the corpus's encrypted MariaDB log.
static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/corpus");
    Keys::new().key_file(corpus.join("mariadb-10.11/encrypted/test-key.txt"), None).unwrap()
});

fn name(index: usize) -> String {
    format!("binlog.{:06}", index + 1)
}

/// A file is never given by its own path, since it could pass for an index of files anywhere.
fn open(index_or_folder: &Path) -> Result<LogSet> {
    Ok(LogSet::open([index_or_folder])?.with_keys(KEYS.clone()).with_decoder(decoder()))
}

/// Reads on across gaps. Returns the selected events, and whether the logs ended with no fault.
fn read(logs: &mut LogSet) -> (Vec<Seen>, bool) {
    let mut events = Vec::new();
    for _ in 0..MOST_STEPS {
        match logs.next_event().map(|event| event.as_ref().map(seen)) {
            Ok(Some(event)) => events.extend(logs.is_selected().then_some(event)),
            Ok(None) => return (events, true),
            Err(gap) if gap.kind() == ErrorKind::Gap && !logs.is_following() => logs.accept_gap(),
            Err(_) => return (events, false),
        }
    }
    assert!(logs.is_following(), "reading never ends");
    (events, false)
}

fn read_into(events: &mut Vec<Seen>, mut reader: Reader<impl Source>) -> Result<()> {
    while let Some(event) = reader.next_event()? {
        events.push(seen(&event));
    }
    Ok(())
}

fn read_in_chunks(mut logs: LogSet) -> Result<Vec<Seen>> {
    let mut events = Vec::new();
    while let Some(chunk) = logs.next_chunk(300)? {
        read_into(&mut events, chunk)?;
    }
    Ok(events)
}

fn read_one_by_one(files: &[&[u8]]) -> Result<Vec<Seen>> {
    let opener = Opener::new().with_keys(KEYS.clone()).with_limits(limits());
    let mut events = Vec::new();
    for file in files {
        read_into(&mut events, Reader::new(opener.wrap(*file)).with_decoder(decoder()))?;
    }
    Ok(events)
}

/// `start` and `stop` choose among the logs' own events, so that the bounds fall inside them.
fn selection(parts: u8, [start, stop]: [Seen; 2], [first, last]: [u8; 2], count: u8) -> Selection {
    let uuid = "0badcafe-1111-2222-3333-444455556666";
    let mut gtids: AnyGtidSet = format!("0-1-{count}").parse().unwrap();
    gtids.mysql = format!("{uuid}:1-{}", u32::from(count) + 1).parse().unwrap();
    let micros = u64::from(start.1.timestamp) * 1_000_000 + u64::from(count);
    (0..8).filter(|bit| parts >> bit & 1 == 1).fold(Selection::new(), |selection, bit| match bit {
        0 => selection.start_file(&name(first.into())),
        1 => selection.start_position(start.0.unwrap_or(0)),
        2 => selection.start_time_micros(micros),
        3 => selection.stop_file(&name(last.into())),
        4 => selection.stop_position(stop.0.unwrap_or(0)),
        5 => selection.stop_time(stop.1.timestamp.into()),
        6 => selection.include_gtids(gtids.clone()),
        _ => selection.exclude_gtids(gtids.clone()),
    })
}

fn is_in_order_among(some: &[Seen], all: &[Seen]) -> bool {
    let mut rest = all.iter();
    some.iter().all(|event| rest.any(|other| other == event))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[modes, parts, start, stop, first, last, count, lost, ref rest @ ..] = input else {
        return;
    };
    let files = files(rest);
    let folder = tempfile::tempdir().unwrap();
    let mut names = Vec::new();
    for (index, file) in files.iter().enumerate() {
        // The numbers skip one, unless `lost` is past the last.
        let name = name(index + usize::from(index >= lost.into()));
        fs::write(folder.path().join(&name), file).unwrap();
        names.push(name);
    }
    let from_folder = open(folder.path()).map(|mut logs| read(&mut logs));
    let index = folder.path().join("binlog.index");
    fs::write(&index, names.join("\n")).unwrap();
    let logs = || open(&index).expect("the index lists a log");

    let mut whole = logs();
    let (all, is_sound) = read(&mut whole);
    if let Ok(from_folder) = from_folder {
        assert_eq!(from_folder, (all.clone(), is_sound));
    }
    if is_sound && let Ok(in_chunks) = read_in_chunks(logs()) {
        assert_eq!(in_chunks, all);
    }
    // Only a set looks for joined logs. Their made-up names can lead back to a file that was read.
    let is_plain = is_sound && whole.paths().len() == files.len();
    if is_plain && let Ok(one_by_one) = read_one_by_one(&files) {
        assert_eq!(one_by_one, all);
    }
    read(&mut logs().with_salvage(true));
    let _ = resume_after(&mut logs(), Epoch(count.into()));

    if all.is_empty() {
        return;
    }
    let has = |bit: u8| modes >> bit & 1 == 1;
    // Salvage may find an event inside one that it rejects.
    let salvages = has(2);
    let bounds = [start, stop].map(|choice| all[usize::from(choice) % all.len()]);
    let mut selected = logs()
        .with_selection(selection(parts, bounds, [first % 8, last % 8], count))
        .with_unselected(has(0))
        .with_following(has(1))
        .with_salvage(salvages);
    if has(3) {
        selected = selected.with_decoder(decoder().with_catalog(Catalog::new()));
    }
    let (some, _) = read(&mut selected);
    if is_plain && !salvages {
        assert!(is_in_order_among(&some, &all), "a selection adds no event, and moves none");
    }
});
