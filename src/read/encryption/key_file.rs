//! The file of MariaDB's `file_key_management` plugin. No message here quotes one.

use std::collections::HashMap;

use aes::Aes256;
use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, KeyIvInit};
use sha1::{Digest, Sha1};
use zeroize::Zeroizing;

use super::AesKey;
use crate::{Error, Result};

/// How `openssl enc` starts a file.
const SALTED: &[u8] = b"Salted__";
/// The server reads no more of a password.
const LONGEST_PASSWORD: usize = 256;

/// The keys by id and version.
pub(super) fn parse(file: &[u8], password: Option<&[u8]>) -> Result<HashMap<(u32, u32), AesKey>> {
    let Some(salted) = file.strip_prefix(SALTED) else { return parse_text(file) };
    let Some(password) = password else {
        return Err(Error::invalid("the key file is encrypted, and no filekey was given"));
    };
    // A wrong password gives valid padding once in 256 times, and then nonsense.
    let text = decrypt(salted, &password[..password.len().min(LONGEST_PASSWORD)]);
    text.and_then(|text| parse_text(&text).ok()).ok_or_else(|| {
        Error::invalid(
            "the filekey does not open this key file: it is the wrong password, \
             or the file was not made by openssl enc -aes-256-cbc -md sha1",
        )
    })
}

/// As `openssl enc -d -aes-256-cbc -md sha1` does.
fn decrypt(salted: &[u8], password: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
    const DIGEST_LEN: usize = 20;
    let (salt, ciphertext) = salted.split_first_chunk::<8>()?;
    let mut material = Zeroizing::new([0; 3 * DIGEST_LEN]);
    let mut previous: &[u8] = &[];
    for digest in material.chunks_mut(DIGEST_LEN) {
        let hasher = Sha1::new().chain_update(previous).chain_update(password).chain_update(salt);
        digest.copy_from_slice(&hasher.finalize());
        previous = digest;
    }
    let cipher = cbc::Decryptor::<Aes256>::new_from_slices(&material[..32], &material[32..48]);
    let mut text = Zeroizing::new(ciphertext.to_vec());
    let length = cipher.ok()?.decrypt_padded::<Pkcs7>(&mut text).ok()?.len();
    text.truncate(length);
    Some(text)
}

fn parse_text(text: &[u8]) -> Result<HashMap<(u32, u32), AesKey>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut keys = HashMap::new();
    for (number, line) in (1u64..).zip(text.split(|&byte| byte == b'\n')) {
        let line = line.trim_ascii();
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let (id, key) = parse_line(line).ok_or_else(|| {
            Error::invalid(format!(
                "line {number} of the key file is not a key's id, a semicolon, \
                 and 32, 48 or 64 hex digits"
            ))
        })?;
        keys.insert(id, key);
    }
    if keys.is_empty() {
        return Err(Error::invalid("the key file holds no key"));
    }
    Ok(keys)
}

/// `id;hex`, or Enterprise Server's `id;version;hex`. What follows the digits is ignored.
fn parse_line(line: &[u8]) -> Option<((u32, u32), AesKey)> {
    let (id, rest) = number_field(line)?;
    if let Some(key) = leading_key(rest) {
        return Some(((id, 1), key));
    }
    let (version, rest) = number_field(rest)?;
    Some(((id, version), leading_key(rest)?))
}

fn number_field(text: &[u8]) -> Option<(u32, &[u8])> {
    let end = text.iter().position(|&byte| byte == b';')?;
    Some((str::from_utf8(&text[..end]).ok()?.parse().ok()?, &text[end + 1..]))
}

fn leading_key(text: &[u8]) -> Option<AesKey> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    AesKey::from_hex(&text[..digits])
}
