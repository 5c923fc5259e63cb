//! A whole log through all that follows its transactions or reads its statements.

#![no_main]

use binlog_codec::Reader;
use binlog_codec::ndb::Epochs;
use binlog_codec::replica::{Filter, Rules};
use binlog_codec::transaction::Committed;
use binlog_codec_fuzz::{commit, decoder};

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let (mut committed, mut epochs) = (Committed::new(), Epochs::new());
    let mut filter = Filter::new(Rules::new().rewrite_db("d", "e").wild_ignore_table("%.t_%"));
    let mut reader = Reader::from_slice(log).with_decoder(decoder());
    while let Ok(Some(event)) = reader.next_event() {
        commit(&mut committed, &event);
        let _ = epochs.step(&event);
        let _ = filter.apply(event, |_| Ok(()));
    }
    let _ = filter.finish(|_| Ok(()));
});
