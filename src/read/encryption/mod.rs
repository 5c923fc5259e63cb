//! Decrypting logs as they are read. `docs/encryption.md` has the formats.

mod key_file;
mod keyring;
mod keys;
mod mariadb;
mod mysql;

use std::io::Read;

pub use keys::{AesKey, KeyId, Keys};

use super::magic::{self, ENCRYPTED_MAGIC, ENCRYPTION_HEADER_LEN, MAGIC, SIGNATURE_LEN};
use crate::decode::truncated;
use crate::event::{EventFlags, EventType, Format, HEADER_LEN, RawHeader};
use crate::window::Window;
use crate::{Decoder, Error, ErrorKind, Limits, Result};

/// No server's format description or `Start_encryption` is larger.
const LARGEST_OPENING_EVENT: usize = 1 << 10;

/// Finds out whether a log is encrypted, and if so turns its bytes into plain ones.
pub(super) struct Decryption {
    keys: Keys,
    limits: Limits,
    stage: Stage,
    /// Plain bytes, of which the first `given` are out.
    plain: Vec<u8>,
    given: usize,
    extent: Extent,
    ends_at_join: bool,
}

/// What comes next in the input.
enum Stage {
    Magic,
    Description,
    /// MariaDB's and Percona's encryption would start here.
    SecondEvent(Described),
    /// The log is not encrypted, or is no log.
    Clear,
    MySql(Box<mysql::FileCipher>),
    MariaDb(Box<mariadb::EventCipher>),
}

/// What a log's format description says.
#[derive(Clone, Copy)]
struct Described {
    format: Format,
    server_id: u32,
    time: u32,
    is_relay: bool,
    end: u64,
}

/// How much of the ciphertext in hand belongs to this log, and not to one joined to its end.
#[derive(Default)]
struct Extent {
    length: usize,
    is_at_join: bool,
}

impl Decryption {
    pub(super) fn new(keys: Keys, limits: Limits) -> Self {
        Self {
            keys,
            limits,
            stage: Stage::Magic,
            plain: Vec::new(),
            given: 0,
            extent: Extent::default(),
            ends_at_join: false,
        }
    }

    /// Ends an encrypted log where another is joined to it, instead of going on into that.
    pub(super) fn end_at_join(&mut self) {
        self.ends_at_join = true;
    }

    /// Whether another log follows the bytes given. `None` unless this one is encrypted.
    pub(super) fn is_at_join(&self) -> Option<bool> {
        let is_encrypted = matches!(self.stage, Stage::MySql(_) | Stage::MariaDb(_));
        let is_drained = self.given == self.plain.len();
        is_encrypted.then_some(self.extent.is_at_join && self.extent.length == 0 && is_drained)
    }

    pub(super) fn start_next_log(&mut self) {
        self.stage = Stage::Magic;
        self.extent = Extent::default();
    }

    /// Gives plain bytes for those in `ahead` and then `input`. `None` means that the rest of them
    /// are plain as they are.
    pub(super) fn read(
        &mut self,
        ahead: &mut Window,
        input: &mut impl Read,
        out: &mut [u8],
    ) -> Result<Option<usize>> {
        while self.given == self.plain.len() {
            if matches!(self.stage, Stage::Clear) {
                return Ok(None);
            }
            self.plain.clear();
            self.given = 0;
            if !self.step(ahead, input)? {
                return Ok(Some(0));
            }
        }
        let length = (&self.plain[self.given..]).read(out)?;
        self.given += length;
        Ok(Some(length))
    }

    /// Makes plain bytes, or moves to another stage. Returns false at the end of the input.
    fn step(&mut self, ahead: &mut Window, input: &mut impl Read) -> Result<bool> {
        match self.stage {
            Stage::MySql(_) | Stage::MariaDb(_) => return self.decrypt(ahead, input),
            _ => ahead.fill_from(1, input)?,
        }
        if ahead.bytes().is_empty() {
            return Ok(false);
        }
        self.stage = match self.stage {
            Stage::Magic => self.read_magic(ahead, input)?,
            Stage::Description => self.read_description(ahead, input)?,
            Stage::SecondEvent(described) => self.read_second_event(described, ahead, input)?,
            _ => Stage::Clear,
        };
        Ok(true)
    }

    fn read_magic(&mut self, ahead: &mut Window, input: &mut impl Read) -> Result<Stage> {
        ahead.fill_from(MAGIC.len(), input)?;
        if ahead.bytes().len() < MAGIC.len() {
            return Err(magic::refusal(ahead.bytes()));
        }
        if ahead.bytes().starts_with(MAGIC) {
            self.pass(MAGIC.len(), ahead);
            return Ok(Stage::Description);
        }
        if !ahead.bytes().starts_with(ENCRYPTED_MAGIC) {
            return Ok(Stage::Clear);
        }
        ahead.fill_from(mysql::START_LEN, input)?;
        let Some(start) = ahead.bytes().first_chunk() else {
            let cause = "the input is truncated inside the header of an encrypted log";
            return Err(Error::new(ErrorKind::Truncated, cause));
        };
        let cipher = mysql::FileCipher::new(start, &self.keys)?;
        ahead.consume(ENCRYPTION_HEADER_LEN);
        Ok(Stage::MySql(cipher.into()))
    }

    /// Whatever is wrong with the event is left for the log's reader to report.
    fn read_description(&mut self, ahead: &mut Window, input: &mut impl Read) -> Result<Stage> {
        let Some(event) = opening_event(&[EventType::FORMAT_DESCRIPTION], ahead, input)? else {
            return Ok(Stage::Clear);
        };
        let (Some(format), Some(raw)) = (format_of(event), RawHeader::of(event)) else {
            return Ok(Stage::Clear);
        };
        let header = raw.header();
        let described = Described {
            format,
            server_id: header.server_id,
            time: header.timestamp,
            is_relay: header.flags.contains(EventFlags::RELAY_LOG),
            end: (MAGIC.len() + event.len()) as u64,
        };
        self.pass(event.len(), ahead);
        Ok(Stage::SecondEvent(described))
    }

    fn read_second_event(
        &mut self,
        described: Described,
        ahead: &mut Window,
        input: &mut impl Read,
    ) -> Result<Stage> {
        let kinds = [EventType::START_ENCRYPTION, EventType::PERCONA_ENCRYPTION];
        let Some(event) = opening_event(&kinds, ahead, input)? else { return Ok(Stage::Clear) };
        let cipher = mariadb::EventCipher::start(described, event, self.limits, &mut self.plain)?;
        let Some(cipher) = cipher else { return Ok(Stage::Clear) };
        let size = event.len();
        ahead.consume(size);
        Ok(Stage::MariaDb(cipher.into()))
    }

    fn pass(&mut self, length: usize, ahead: &mut Window) {
        self.plain.extend_from_slice(&ahead.bytes()[..length]);
        ahead.consume(length);
    }

    fn decrypt(&mut self, ahead: &mut Window, input: &mut impl Read) -> Result<bool> {
        let mut wanted = 1;
        loop {
            self.extent.reach(wanted, ahead, input)?;
            let stored = &ahead.bytes()[..self.extent.length];
            if stored.len() < wanted {
                return self.end_log(wanted, ahead);
            }
            match &mut self.stage {
                Stage::MySql(cipher) => cipher.decrypt(stored, &mut self.plain),
                Stage::MariaDb(cipher) => {
                    let decrypted = cipher.decrypt(stored, &self.keys, &mut self.plain);
                    wanted = decrypted.inspect_err(|_| self.plain.clear())?;
                }
                _ => return Ok(true),
            }
            if !self.plain.is_empty() {
                ahead.consume(self.plain.len());
                self.extent.length -= self.plain.len();
                return Ok(true);
            }
        }
    }

    /// The log has fewer than `wanted` bytes left.
    fn end_log(&mut self, wanted: usize, ahead: &mut Window) -> Result<bool> {
        let left = self.extent.length;
        if !self.extent.is_at_join {
            return if left == 0 { Ok(false) } else { Err(truncated(left, wanted)) };
        }
        if left > 0 {
            // No more of this event will come, so its reader is shown that it is cut.
            self.pass(left, ahead);
            self.extent.length = 0;
            return Ok(true);
        }
        if !self.ends_at_join {
            self.start_next_log();
        }
        Ok(!self.ends_at_join)
    }
}

impl Extent {
    /// Reads until the log has `wanted` bytes in hand, or ends. No ciphertext spells the start of a
    /// log, so a search finds the join.
    fn reach(&mut self, wanted: usize, ahead: &mut Window, input: &mut impl Read) -> Result<()> {
        let mut has_ended = false;
        while !self.is_at_join {
            let unsearched = &ahead.bytes()[self.length..];
            let join = magic::find_log(unsearched);
            self.is_at_join = join.is_some();
            let undecided = if has_ended { 0 } else { undecided_len(unsearched) };
            self.length += join.unwrap_or(unsearched.len() - undecided);
            if self.length >= wanted || self.is_at_join || has_ended {
                break;
            }
            let needed = wanted.max(ahead.bytes().len() + 1);
            ahead.fill_from(needed, input)?;
            has_ended = ahead.bytes().len() < needed;
        }
        Ok(())
    }
}

/// How many of the last bytes could yet turn out to start a log.
fn undecided_len(bytes: &[u8]) -> usize {
    let may_start_log = |rest: &[u8]| {
        magic::has_magic(rest) || MAGIC.starts_with(rest) || ENCRYPTED_MAGIC.starts_with(rest)
    };
    let longest = bytes.len().min(SIGNATURE_LEN - 1);
    (1..=longest).rev().find(|length| may_start_log(&bytes[bytes.len() - length..])).unwrap_or(0)
}

/// The whole of the next event, if it is of one of these kinds and small.
fn opening_event<'w>(
    kinds: &[EventType],
    ahead: &'w mut Window,
    input: &mut impl Read,
) -> Result<Option<&'w [u8]>> {
    ahead.fill_from(HEADER_LEN, input)?;
    let present = ahead.bytes().len();
    let header = RawHeader::of(ahead.bytes()).ok_or_else(|| truncated(present, HEADER_LEN))?;
    let size = header.size() as usize;
    let is_small = (HEADER_LEN..=LARGEST_OPENING_EVENT).contains(&size);
    if !kinds.contains(&header.event_type()) || !is_small || magic::has_magic(ahead.bytes()) {
        return Ok(None);
    }
    ahead.fill_from(size, input)?;
    let bytes = ahead.bytes();
    bytes.get(..size).map(Some).ok_or_else(|| truncated(bytes.len(), size))
}

fn format_of(description: &[u8]) -> Option<Format> {
    let mut decoder = Decoder::new().with_checksum_verification(false);
    drop(decoder.decode(description).ok()?);
    decoder.format()
}
