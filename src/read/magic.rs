//! Telling a log from the files that get mistaken for one.

use crate::{Error, ErrorKind};

/// The first four bytes of a log.
pub(crate) const MAGIC: &[u8; 4] = b"\xfebin";

/// Why a file that starts with these bytes is not a log.
pub(super) fn refusal(start: &[u8]) -> Error {
    let cause = match start {
        [] => return Error::new(ErrorKind::Truncated, "the input is empty"),
        _ if MAGIC.starts_with(start) || start.len() < 4 && b"\xfdbin".starts_with(start) => {
            return Error::new(
                ErrorKind::Truncated,
                "the input is truncated inside its first four bytes",
            );
        }
        [0xfd, b'b', b'i', b'n', ..] => {
            return Error::new(
                ErrorKind::Encrypted,
                "the log is encrypted; read it through its server",
            );
        }
        [0x1f, 0x8b, ..] => "this is a gzip archive; pipe it in: gzip -dc FILE | binlog COMMAND -",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "this is a zstd archive; pipe it in: zstd -dc FILE | binlog COMMAND -"
        }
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
