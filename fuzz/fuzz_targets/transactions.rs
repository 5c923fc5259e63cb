//! A whole log through all that follows its transactions or reads its statements.

#![no_main]

use std::io;

use binlog_codec::flashback::Flashback;
use binlog_codec::ndb::Epochs;
use binlog_codec::replica::{Converter, Filter, Replica, Rules};
use binlog_codec::sql::Script;
use binlog_codec::table::Schema;
use binlog_codec::transaction::Committed;
use binlog_codec::write::Mask;
use binlog_codec::{Event, Reader, Result, Writer};
use binlog_codec_fuzz::{SERVERS, commit, decoder};

/// It goes on after the consumer's errors, as a caller may.
fn each<T>(log: &[u8], mut consume: impl FnMut(Event<'_>) -> Result<T>) {
    let mut reader = Reader::from_slice(log).with_decoder(decoder());
    while let Ok(Some(event)) = reader.next_event() {
        let _ = consume(event);
    }
}

fn group(log: &[u8]) {
    let (mut committed, mut epochs) = (Committed::new(), Epochs::new());
    each(log, |event| {
        commit(&mut committed, &event);
        epochs.step(&event)
    });
}

fn edit(log: &[u8]) {
    let mut filter = Filter::new(Rules::new().rewrite_db("corpus", "e").wild_ignore_table("%.t_%"));
    let mut mask = Mask::new().column("e", "t", "@2", 1);
    each(log, |event| filter.apply(event, |event| mask.apply(event, |_| Ok(()))));
    let _ = filter.finish(|_| Ok(()));
}

fn convert(log: &[u8]) {
    for server in &SERVERS[..3] {
        let mut converter = Converter::new(Replica::new(*server), Schema::new());
        let mut writer = Writer::new(io::sink());
        each(log, |event| converter.apply(event, |event| writer.write(&event)));
    }
}

fn script(log: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    for script in [Script::new(io::sink()).with_max_packet(1024), Script::plain(io::sink())] {
        let mut script = script.with_load_folder(folder.path());
        each(log, |event| script.write(&event));
        let _ = script.finish();
    }
}

fn undo(log: &[u8]) {
    let mut flashback = Flashback::new();
    each(log, |event| flashback.push(&event));
    let _ = flashback.write_sql(io::sink());
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    for consume in [group, edit, convert, script, undo] {
        consume(log);
    }
});
