//! MariaDB's encryption: each event alone, in AES-CBC or AES-CTR, with only its size left plain.
//!
//! The server's class for the parameters is `Binlog_crypt_data`.

use aes::cipher::consts::U16;
use aes::cipher::{
    Array, BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, InnerIvInit, KeyInit,
    StreamCipher,
};
use aes::{Aes128, Aes192, Aes256};

use super::{AesKey, Described, KeyId, Keys, format_of};
use crate::event::{
    CHECKSUM_LEN, Checksum, EventFlags, EventType, HEADER_LEN, RawHeader, StartEncryptionEvent,
    checksum_of,
};
use crate::{Body, Decoder, Encoder, Error, ErrorKind, Limits, Result};

/// The key that the server uses for all of its own files.
const SYSTEM_KEY_ID: u32 = 1;
const SCHEME: u8 = 1;
/// The start of an event that holds its first block, and so its header up to the position.
const FIRST_BLOCK_END: usize = 20;
/// After damage, the largest event that is tried whatever position its header gives.
const TRIED_ANYWHERE: usize = 16 << 10;
/// How many times over the input may be decrypted in vain.
const WASTE_PER_BYTE: u64 = 64;
const YEAR: u32 = 366 * 24 * 60 * 60;

/// Decrypts the events after a `Start_encryption`.
pub(super) struct EventCipher {
    log: Described,
    start: StartEncryptionEvent,
    limits: Limits,
    /// `None` until the first event has shown the mode.
    aes: Option<Aes>,
    /// Of the next event.
    offset: u64,
    /// A damaged size has hidden where events start.
    is_lost: bool,
    wasted: u64,
}

impl EventCipher {
    /// Takes a log's second event. If that starts encryption, it appends the event to `plain` as a
    /// stream has it.
    pub(super) fn start(
        log: Described,
        stored: &[u8],
        limits: Limits,
        plain: &mut Vec<u8>,
    ) -> Result<Option<Self>> {
        let mut decoder = Decoder::new().with_format(log.format);
        // Whatever is wrong with it is left for the log's reader to report.
        let Ok(mut events) = decoder.decode(stored) else { return Ok(None) };
        let Ok(Some(mut event)) = events.next_event() else { return Ok(None) };
        if event.header.flags.contains(EventFlags::IGNORABLE) {
            return Ok(None);
        }
        let Body::StartEncryption(start) = event.body else {
            let cause = "the log is encrypted in Percona Server's form, which cannot be read; \
                         read it through its server";
            return Err(Error::new(ErrorKind::Encrypted, cause));
        };
        if start.scheme != SCHEME {
            let cause = format!("the log is encrypted, with the unknown scheme {}", start.scheme);
            return Err(Error::unsupported(cause));
        }
        event.header.flags.set(EventFlags::IGNORABLE, true);
        Encoder::new(log.format).encode(&event, plain)?;
        let offset = log.end + stored.len() as u64;
        Ok(Some(Self { log, start, limits, aes: None, offset, is_lost: false, wasted: 0 }))
    }

    /// Appends the plain form of the whole events at the start of `stored`, and returns how many
    /// bytes the next one needs. Damaged bytes are appended as they are, for salvage to pass over.
    pub(super) fn decrypt(
        &mut self,
        mut stored: &[u8],
        keys: &Keys,
        plain: &mut Vec<u8>,
    ) -> Result<usize> {
        while let Some(header) = RawHeader::of(stored) {
            let size = header.size() as usize;
            let is_whole = size <= stored.len();
            let is_possible = (HEADER_LEN..=self.limits.max_event_size as usize).contains(&size);
            if is_possible && !is_whole && stored.len() < FIRST_BLOCK_END {
                return Ok(FIRST_BLOCK_END);
            }
            let needs_no_look = is_whole && !self.is_lost;
            let is_event = is_possible && (needs_no_look || self.has_likely_header(stored, size));
            if is_event && !is_whole {
                return Ok(size);
            }
            let before = plain.len();
            self.is_lost = !(is_event && self.push_event(&stored[..size], keys, plain)?);
            if self.is_lost {
                plain.push(stored[0]);
            }
            let length = plain.len() - before;
            self.offset += length as u64;
            stored = &stored[length..];
        }
        Ok(HEADER_LEN)
    }

    fn iv(&self) -> [u8; 16] {
        let mut iv = [0; 16];
        iv[..12].copy_from_slice(&self.start.nonce);
        iv[12..].copy_from_slice(&(self.offset as u32).to_le_bytes());
        iv
    }

    fn is_in_place(&self, header: RawHeader<'_>) -> bool {
        header.header().log_pos == (self.offset as u32).wrapping_add(header.size())
    }

    fn has_checksums(&self) -> bool {
        self.log.format.checksum() == Checksum::CRC32
    }

    /// Whether the size is worth believing, going by the event's first block.
    fn has_likely_header(&self, stored: &[u8], size: usize) -> bool {
        let Some(aes) = self.aes.as_ref().filter(|_| self.has_checksums()) else { return true };
        let Some(mut start) = stored.first_chunk::<FIRST_BLOCK_END>().copied() else {
            return false;
        };
        aes.decrypt(&self.iv(), &mut start);
        let Some(header) = RawHeader::of(&start) else { return false };
        if self.is_in_place(header) {
            return true;
        }
        // Relay logs have their source's positions, and from 11.4 most events have none.
        let may_be_elsewhere = self.log.is_relay || header.header().log_pos == 0;
        let is_cheap = !self.is_lost || size <= TRIED_ANYWHERE;
        may_be_elsewhere && is_cheap && header.event_type().name().is_some()
    }

    /// Appends the event, unless it turns out not to be one.
    fn push_event(&mut self, stored: &[u8], keys: &Keys, plain: &mut Vec<u8>) -> Result<bool> {
        let iv = self.iv();
        let aes = match &self.aes {
            Some(aes) => aes,
            None => self.aes.insert(self.find_mode(stored, keys)?),
        };
        let start = plain.len();
        plain.extend_from_slice(stored);
        let event = &mut plain[start..];
        aes.decrypt(&iv, event);
        let Some(header) = RawHeader::of(event) else { return Ok(false) };
        // In a relay log, the source's description may turn checksums on or off.
        if header.event_type() == EventType::FORMAT_DESCRIPTION
            && let Some(format) = format_of(event)
        {
            self.log.format = format;
        }
        if self.is_in_place(header) || !self.has_checksums() || has_valid_checksum(event) {
            return Ok(true);
        }
        plain.truncate(start);
        self.wasted += stored.len() as u64;
        let allowed = self.offset * WASTE_PER_BYTE + 4 * u64::from(self.limits.max_event_size);
        if self.wasted > allowed {
            return Err(Error::limit("too many damaged headers claim large events to decrypt"));
        }
        Ok(false)
    }

    /// The log does not say which mode it has, so both are tried on its first encrypted event.
    fn find_mode(&self, stored: &[u8], keys: &Keys) -> Result<Aes> {
        let id = KeyId::MariaDb { id: SYSTEM_KEY_ID, version: self.start.key_version };
        let key = keys.get(id)?;
        for mode in [Mode::Cbc, Mode::Ctr] {
            let aes = Aes::new(&key, mode).ok_or_else(|| id.wrong())?;
            let mut event = stored.to_vec();
            aes.decrypt(&self.iv(), &mut event);
            if self.is_credible_first(&event) {
                return Ok(aes);
            }
        }
        Err(id.wrong())
    }

    fn is_credible_first(&self, event: &[u8]) -> bool {
        let Some(raw) = RawHeader::of(event) else { return false };
        let header = raw.header();
        let is_own = header.server_id == self.log.server_id && self.is_in_place(raw);
        // A relay log goes on with whatever its source sends.
        let is_relayed = self.log.is_relay
            && !self.has_checksums()
            && raw.event_type().name().is_some()
            && (header.timestamp == 0 || header.timestamp.abs_diff(self.log.time) < YEAR)
            && header.flags.0 & 0x3f00 == 0;
        is_own || is_relayed || has_valid_checksum(event)
    }
}

fn has_valid_checksum(event: &[u8]) -> bool {
    let split = event.split_last_chunk::<CHECKSUM_LEN>();
    split.is_some_and(|(content, stored)| checksum_of(content).to_le_bytes() == *stored)
}

/// The values of `file_key_management_encryption_algorithm`.
#[derive(Clone, Copy)]
enum Mode {
    Cbc,
    Ctr,
}

struct Aes {
    mode: Mode,
    schedule: KeySchedule,
}

enum KeySchedule {
    Aes128(Box<Aes128>),
    Aes192(Box<Aes192>),
    Aes256(Box<Aes256>),
}

impl Aes {
    fn new(key: &AesKey, mode: Mode) -> Option<Self> {
        let key = key.bytes();
        let schedule = match key.len() {
            16 => KeySchedule::Aes128(Aes128::new_from_slice(key).ok()?.into()),
            24 => KeySchedule::Aes192(Aes192::new_from_slice(key).ok()?.into()),
            _ => KeySchedule::Aes256(Aes256::new_from_slice(key).ok()?.into()),
        };
        Some(Self { mode, schedule })
    }

    /// Decrypts an event in place. It has at least a header.
    fn decrypt(&self, iv: &[u8; 16], event: &mut [u8]) {
        // The time takes the size's place, so that all that is encrypted lies together.
        const SIZE: std::ops::Range<usize> = RawHeader::SIZE_AT..RawHeader::SIZE_AT + 4;
        let swap_time_and_size = |event: &mut [u8]| {
            let (before, size) = event[..SIZE.end].split_at_mut(SIZE.start);
            before[..size.len()].swap_with_slice(size);
        };
        swap_time_and_size(event);
        let text = &mut event[SIZE.len()..];
        match &self.schedule {
            KeySchedule::Aes128(aes) => self.mode.decrypt(&**aes, iv, text),
            KeySchedule::Aes192(aes) => self.mode.decrypt(&**aes, iv, text),
            KeySchedule::Aes256(aes) => self.mode.decrypt(&**aes, iv, text),
        }
        swap_time_and_size(event);
    }
}

impl Mode {
    fn decrypt<C>(self, aes: &C, iv: &[u8; 16], text: &mut [u8])
    where
        C: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt,
    {
        let iv = Array::from(*iv);
        match self {
            Self::Ctr => {
                let core = ctr::CtrCore::inner_iv_init(aes, &iv);
                ctr::Ctr128BE::<&C>::from_core(core).apply_keystream(text);
            }
            Self::Cbc => {
                let (blocks, rest) = Array::slice_as_chunks_mut(text);
                cbc::Decryptor::inner_iv_init(aes, &iv).decrypt_blocks(blocks);
                // There is no padding: the last bytes are masked with the encrypted IV.
                let mut mask = iv;
                aes.encrypt_block(&mut mask);
                for (byte, mask) in rest.iter_mut().zip(mask) {
                    *byte ^= mask;
                }
            }
        }
    }
}
