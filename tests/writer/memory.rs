//! A transaction need not fit in memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use binlog_codec::write::Compression;

use super::*;

const MIB: usize = 1 << 20;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static MOST_HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    HELD.set(HELD.get() + change);
    MOST_HELD.set(MOST_HELD.get().max(HELD.get()));
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

#[test]
fn a_large_transaction_waits_on_disk() {
    // The noise repeats only past zstd's window, so the payload is large too.
    let step = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    let words = std::iter::successors(Some(1), step).take(MIB);
    let noise = Vec::from_iter(words.flat_map(|state| ((state >> 32) as u32).to_le_bytes()));
    let blobs = || noise.chunks(MIB / 16).cycle().take(40 * 16);
    let table =
        TableDef::new("d", "t").column("data", "LONGBLOB").build(Server::MYSQL_8_4).unwrap();

    for compression in [Compression::Off, Compression::On] {
        let file = tempfile::NamedTempFile::new().unwrap();
        MOST_HELD.set(0);
        HELD.set(0);
        let mut writer = Writer::for_server(&file, Server::MYSQL_8_4).with_compression(compression);
        blobs().try_for_each(|blob| writer.insert(&table, &[blob.into()])).unwrap();
        writer.commit().and_then(|()| writer.query("d", "DROP TABLE t")).unwrap();
        writer.finish().unwrap();
        assert!(MOST_HELD.get() < 26 * MIB as isize, "{}", MOST_HELD.get());

        let (mut expected, mut ends) = (blobs(), Vec::new());
        let mut reader = Reader::open(file.path()).unwrap();
        while let Some(event) = reader.next_event().unwrap() {
            if let Body::Gtid(start) = &event.body {
                let offset = event.offset().unwrap();
                assert!(ends.last().is_none_or(|&end| end == offset));
                ends.push(offset + start.transaction_length.unwrap());
            }
            let Some(rows) = event.rows().unwrap() else { continue };
            assert_eq!(event.wrapper().is_some(), compression == Compression::On);
            let mut changes = rows.changes();
            while let Some(change) = changes.next_change().unwrap() {
                assert!(change.after().unwrap().values() == [expected.next().unwrap().into()]);
            }
        }
        assert!(expected.next().is_none() && ends[0] > 40 * MIB as u64);
        assert_eq!(ends[1..], [reader.offset()]);
    }
}
