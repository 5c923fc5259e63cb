//! Telling a log from the files that get mistaken for one, and from the log before it.

use memchr::memmem;

use crate::event::{EventType, HEADER_LEN, RawHeader};
use crate::{Error, ErrorKind};

/// The first four bytes of a log.
pub(crate) const MAGIC: &[u8; 4] = b"\xfebin";
/// The first four bytes of a log that MySQL encrypted.
pub(super) const ENCRYPTED_MAGIC: &[u8; 4] = b"\xfdbin";
/// The plain bytes before the log in such a file.
pub(crate) const ENCRYPTION_HEADER_LEN: usize = 512;
/// How many bytes [`starts_log`] needs: the magic, a header and the format's version.
pub(super) const SIGNATURE_LEN: usize = MAGIC.len() + HEADER_LEN + 2;

/// Whether a file that starts with these bytes claims to be a log, plain or encrypted.
#[inline(always)]
pub(crate) fn has_magic(start: &[u8]) -> bool {
    matches!(start, [0xfd | 0xfe, b'b', b'i', b'n', ..])
}

/// Whether another log starts at these bytes, where logs are joined end to end. The magic alone
/// would not do, as it is also a time in 2028.
pub(super) fn starts_log(bytes: &[u8]) -> bool {
    let Some(signature) = bytes.first_chunk::<SIGNATURE_LEN>() else { return false };
    if let Some(fields) = signature.strip_prefix(ENCRYPTED_MAGIC) {
        return matches!(fields, [1, 1, _, key_id @ ..] if b"MySQLReplicationKey".starts_with(key_id));
    }
    let Some(event) = signature.strip_prefix(MAGIC) else { return false };
    RawHeader::of(event).is_some_and(|header| {
        header.event_type() == EventType::FORMAT_DESCRIPTION
            && header.size() < 1 << 10
            && event[HEADER_LEN..] == [4, 0]
    })
}

/// Where the first log starts among these bytes.
pub(super) fn find_log(bytes: &[u8]) -> Option<usize> {
    let mut candidates = memmem::find_iter(bytes.get(1..)?, b"bin");
    candidates.find(|&at| starts_log(&bytes[at..]))
}

/// A kind of archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Archive {
    Gzip,
    Zstd,
}

impl Archive {
    pub(crate) fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }
}

/// Why a file that starts with these bytes is not a log.
pub(super) fn refusal(start: &[u8]) -> Error {
    if start.is_empty() {
        return Error::new(ErrorKind::Truncated, "the input is empty");
    }
    if start.len() < MAGIC.len() && (MAGIC.starts_with(start) || ENCRYPTED_MAGIC.starts_with(start))
    {
        let cause = "the input is truncated inside its first four bytes";
        return Error::new(ErrorKind::Truncated, cause);
    }
    if start.starts_with(ENCRYPTED_MAGIC) {
        let cause =
            "the log is encrypted; `read::Opener` decrypts it, with the `encryption` feature";
        return Error::new(ErrorKind::Encrypted, cause);
    }
    if let Some(archive) = Archive::of(start) {
        let name = archive.name();
        let cause = format!("this is a {name} archive; `read::Opener` unpacks one layer of that");
        return Error::new(ErrorKind::NotABinlog, cause);
    }
    let cause = match start {
        [0xfd, b'7', b'z', b'X', ..] => {
            "this is an xz archive; pipe it in: xz -dc FILE | binlog COMMAND -"
        }
        [0xfe, 0xfe, 0x0c, 0x01, ..] => {
            "this is MariaDB's GTID index (.idx); the log is the file beside it"
        }
        [0xfe, 0xfe, 0x0d, 0x01, ..] => {
            "this is MariaDB's InnoDB-based log (.ibb), which cannot be read"
        }
        [b'/', b'*', b'!' | b'M', ..] | [b'#', b' ', ..] => {
            "this is text, such as mysqlbinlog prints; give the binary log that it came from"
        }
        _ => "this is not a binary log: it does not start with the bytes fe 62 69 6e",
    };
    Error::new(ErrorKind::NotABinlog, cause)
}
