//! A whole log through all that follows its transactions or reads its statements.

#![no_main]

use std::io;

use binlog_codec::feed::{Feed, Item};
use binlog_codec::flashback::Flashback;
use binlog_codec::ndb::Epochs;
use binlog_codec::render::{ChangeList, JsonLines, Style};
use binlog_codec::replica::{Converter, Filter, Replica, Rules};
use binlog_codec::select::{RowFilter, RowSelection};
use binlog_codec::sql::Script;
use binlog_codec::stats::{Report, Stats};
use binlog_codec::table::Schema;
use binlog_codec::transaction::Committed;
use binlog_codec::write::Mask;
use binlog_codec::{Event, Reader, Result, Writer};
use binlog_codec_fuzz::{SERVERS, assert_checkpoint_is_restored, commit, decoder};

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

fn selection() -> RowSelection {
    RowSelection::new().table("*.t*").condition("@1>1".parse().unwrap())
}

fn feed(log: &[u8]) {
    for selection in [RowSelection::new(), selection()] {
        let mut feed = Feed::new().with_selection(selection);
        let mut lines = JsonLines::new(io::sink());
        each(log, |event| {
            let pushed = feed.push("binlog.000001", &event);
            while let Some(item) = feed.next_item()? {
                let _ = lines.write_item(&item);
                if let Item::Changes(batch) = item.into_owned() {
                    std::hint::black_box(batch.changes().next());
                }
            }
            pushed
        });
        let _ = feed.finish();
        feed.checkpoint().inspect(|checkpoint| assert_checkpoint_is_restored(checkpoint));
    }
}

/// Nothing in a log may steer the terminal that it is shown on.
fn assert_is_printable(output: Vec<u8>) {
    let text = String::from_utf8(output).expect("what people read is UTF-8");
    assert!(!text.contains(|letter: char| letter.is_control() && letter != '\n'), "{text:?}");
}

fn show(log: &[u8]) {
    for style in [Style::new(), Style::new().with_width(40)] {
        let mut output = Vec::new();
        let mut list = ChangeList::new(&mut output, style);
        each(log, |event| list.write(&event));
        list.finish().unwrap();
        drop(list);
        assert_is_printable(output);
    }
}

fn count(log: &[u8]) {
    let (mut stats, mut output) = (Stats::new(), Vec::new());
    let mut report = Report::new(&mut output, Style::new().with_width(60));
    let mut json = Report::json(io::sink());
    each(log, |event| {
        let Some(transaction) = stats.push(&event)? else { return Ok(()) };
        report.write_transaction(transaction).and(json.write_transaction(transaction))
    });
    stats.finish();
    let by_table: u64 = stats.tables().iter().map(|(_, counts)| counts.rows()).sum();
    let by_minute: u64 = stats.minutes().map(|(_, counts)| counts.rows()).sum();
    assert_eq!([by_table, by_minute], [stats.total().rows(); 2]);

    report.write_overview(&stats).and(json.write_overview(&stats)).unwrap();
    report.write_minutes(&stats).and(json.write_minutes(&stats)).unwrap();
    report.write_tables(&stats).unwrap();
    assert_is_printable(output);
}

fn select(log: &[u8]) {
    let mut filter = RowFilter::new(selection());
    each(log, |event| filter.apply(event, |_| Ok(())));
    let _ = filter.finish(|_| Ok(()));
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
    for consume in [group, feed, show, count, select, edit, convert, script, undo] {
        consume(log);
    }
});
