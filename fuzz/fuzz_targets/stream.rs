//! The packets of a replication stream: written to a relay log and a backup, grouped into
//! transactions, and asked for again from where they stop.

#![no_main]

use std::fs;
use std::path::Path;

use binlog_codec::gtid::AnyGtidSet;
use binlog_codec::stream::{Backup, Packets, Received, RelayWriter, Request, StreamDecoder, frame};
use binlog_codec::transaction::Committed;
use binlog_codec::{Result, Server};
use binlog_codec_fuzz::{SERVERS, commit, decoder, limits};

/// An event that a backup has taken.
struct Stored {
    file: String,
    offset: u64,
    bytes: Vec<u8>,
}

fn receive(input: &[u8], mut take: impl FnMut(Received<'_>) -> Result<()>) -> Result<()> {
    let mut packets = Packets::new().with_limits(limits());
    let mut stream = StreamDecoder::new().with_decoder(decoder());
    for piece in input.chunks(61) {
        packets.push(piece);
        while let Some(payload) = packets.next_payload()? {
            let Some(received) = stream.decode(payload)? else { return Ok(()) };
            take(received)?;
        }
    }
    Ok(())
}

fn relay_and_group(input: &[u8]) {
    let mut relay = RelayWriter::new(std::io::sink(), Server::MYSQL_8_4, 2).unwrap();
    let mut committed = Committed::new();
    let _ = receive(input, |mut received| {
        let _ = (relay.write(&received), received.acknowledgement());
        while let Some(event) = received.next_event()? {
            commit(&mut committed, &event);
        }
        Ok(())
    });
    if let Some(checkpoint) = committed.checkpoint() {
        ask_at(&checkpoint.file, checkpoint.offset);
        ask_after(&checkpoint.gtids);
    }
}

fn end(backup: &Backup) -> Option<(String, u64)> {
    backup.end().map(|(file, size)| (file.into(), size))
}

/// Runs the stream into the folder's backup, and lists the events that made it longer.
fn back_up(input: &[u8], folder: &Path) -> Vec<Stored> {
    let mut stored = Vec::new();
    // It verifies checksums, which the stream's decoder here does not.
    let Ok(mut backup) = Backup::open(folder) else { return stored };
    let _ = receive(input, |received| {
        let before = end(&backup);
        backup.write(&received)?;
        if let Some((file, size)) = end(&backup).filter(|after| before.as_ref() != Some(after)) {
            let offset = received.offset().expect("only what is in a log is stored");
            assert_eq!(size, offset + received.bytes().len() as u64);
            stored.push(Stored { file, offset, bytes: received.bytes().into() });
        }
        Ok(())
    });
    backup.sync().unwrap();
    if let Some((file, offset)) = backup.resume_at() {
        ask_at(file, offset);
    }
    stored
}

/// The request's command, once it has been through packets.
fn sent(request: &Request) -> Option<Vec<u8>> {
    let command = request.command().ok()?;
    let mut packets = Packets::new();
    packets.push(&frame(&command));
    assert_eq!(packets.next_payload().unwrap(), Some(&command[..]));
    Some(command)
}

/// A command has the whole offset, or there is none.
fn ask_at(file: &str, offset: u64) {
    let command = sent(&Request::at(SERVERS[0], file, offset));
    assert_eq!(command.is_some(), u32::try_from(offset).is_ok());
    if let Some(command) = command {
        assert_eq!((&command[1..5], &command[11..]), (&offset.to_le_bytes()[..4], file.as_bytes()));
    }
}

/// A request has all of the GTIDs, or there is none.
fn ask_after(gtids: &AnyGtidSet) {
    for server in SERVERS {
        let request = Request::after(server, gtids.clone()).with_server_id(2).with_semi_sync(true);
        let Some(command) = sent(&request) else { continue };
        assert!(gtids.mysql.is_empty() || command.ends_with(&gtids.mysql.to_bytes()));
        let position = format!("'{}'", gtids.mariadb);
        assert!(gtids.mariadb.is_empty() || request.setup().ends_with(&position));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    relay_and_group(input);

    // A new connection may send anything again, and must change nothing that is stored.
    let folder = tempfile::tempdir().unwrap();
    let stored = [input, input].map(|stream| back_up(stream, folder.path()));
    for Stored { file, offset, bytes } in stored.iter().flatten() {
        let copy = fs::read(folder.path().join(file)).unwrap();
        assert!(copy[*offset as usize..].starts_with(bytes), "{file} at {offset}");
    }
});
