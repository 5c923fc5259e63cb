//! A transaction need not fit in memory.

use binlog_codec::write::Compression;

use super::*;

const MIB: usize = 1 << 20;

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
        let ((), most) = counting::with_peak(|| {
            let mut writer =
                Writer::for_server(&file, Server::MYSQL_8_4).with_compression(compression);
            blobs().try_for_each(|blob| writer.insert(&table, &[blob.into()])).unwrap();
            writer.commit().and_then(|()| writer.query("d", "DROP TABLE t")).unwrap();
            writer.finish().unwrap();
        });
        assert!(most < 26 * MIB, "{most}");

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
