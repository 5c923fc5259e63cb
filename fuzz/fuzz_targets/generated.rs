//! Whatever is generated is read back as itself: a log, then one event from the same input. A feed
//! of the log gives each change once, wherever it is resumed.

#![no_main]

use std::io::Cursor;

use arbitrary::Unstructured;
use binlog_codec::event::{Checksum, Format};
use binlog_codec::feed::{ChangeId, Checkpoint, Feed, Item};
use binlog_codec::generate::{Generator, Log};
use binlog_codec::log_set::{LogSet, Selection};
use binlog_codec::stats::Stats;
use binlog_codec::{Decoder, Encoder, Reader, Result, Server, Wrappers};

fn log_reads_back(input: &[u8], server: Server) -> Result<()> {
    let log = Generator::new(&mut Unstructured::new(input), server).log()?;
    let decoder = Decoder::new().with_schema(log.schema().clone());
    let mut reader = Reader::from_slice(log.as_bytes()).with_decoder(decoder);
    let mut expected = log.changes().iter();
    let mut stats = Stats::new();
    while let Some(event) = reader.next_event()? {
        stats.push(&event)?;
        let Some(rows) = event.rows()? else { continue };
        rows.validate()?;
        for change in rows.changes() {
            assert_eq!(expected.next().expect("no more changes"), &change?);
        }
    }
    assert_eq!(expected.next(), None);
    assert_eq!(stats.total().rows(), log.changes().len() as u64);
    feed_resumes(&log, input.len())
}

/// What a feed gives.
#[derive(Default)]
struct Fed {
    changes: Vec<ChangeId>,
    /// Each with the number of changes before it.
    checkpoints: Vec<(Checkpoint, usize)>,
}

fn feed(log: &Log, from: Option<&Checkpoint>) -> Result<Fed> {
    let bytes = log.as_bytes().to_vec();
    let mut logs = LogSet::open(["no-such-folder/binlog.000001"])?
        .with_opener(move |_| Ok(Cursor::new(bytes.clone())))
        .with_selection(Selection::new().resume_feed(from));
    let (mut feed, mut fed) = (Feed::resuming(from), Fed::default());
    if from.is_none() {
        feed.set_catalog(&log.schema().clone().into());
    }
    while logs.advance()? {
        feed.push(logs.file(), &logs.event()?)?;
        while let Some(item) = feed.next_item()? {
            match item {
                Item::Changes(batch) => {
                    let mut changes = batch.changes();
                    while let Some(change) = changes.next_change()? {
                        fed.changes.push(change.id());
                    }
                }
                Item::Checkpoint(at) => fed.checkpoints.push((at.into_owned(), fed.changes.len())),
                _ => {}
            }
        }
    }
    Ok(fed)
}

fn feed_resumes(log: &Log, choice: usize) -> Result<()> {
    let whole = feed(log, None)?;
    assert_eq!(whole.changes.len(), log.changes().len());
    let (checkpoint, done) = &whole.checkpoints[choice % whole.checkpoints.len()];
    let rest = feed(log, Some(&checkpoint.to_string().parse()?))?;
    assert_eq!(rest.changes, whole.changes[*done..]);
    Ok(())
}

fn event_reads_back(input: &[u8], server: Server) -> Result<()> {
    let event = Generator::new(&mut Unstructured::new(input), server).event()?;
    let (format, mut bytes) = (Format::new(server, Checksum::CRC32), Vec::new());
    Encoder::new(format).encode(&event, &mut bytes)?;
    let decoder = Decoder::new().with_format(format).with_wrappers(Wrappers::Keep);
    let mut reader = Reader::from_slice(&bytes).with_offset(1000).with_decoder(decoder);
    assert_eq!(reader.next_event()?, Some(event));
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: (Server, &[u8])| {
    let (server, input) = input;
    log_reads_back(input, server).and_then(|()| event_reads_back(input, server)).unwrap();
});
