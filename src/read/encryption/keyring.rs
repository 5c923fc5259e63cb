//! MySQL's keyring files. No message here quotes one.

use std::collections::HashMap;

use serde_json::Value;
use sha2::{Digest, Sha256};
use zeroize::{Zeroize, Zeroizing};

use super::AesKey;
use crate::{Error, Result};

const PLUGIN_V1: &[u8] = b"Keyring file version:1.0";
const PLUGIN_V2: &[u8] = b"Keyring file version:2.0";
const END_OF_RECORDS: &[u8] = b"EOF";
/// The plugin XORs each key with this.
const MASK: &[u8] = b"*305=Ljt0*!@$Hnm(*-9-w;:";
const MASTER_KEY_LEN: usize = 32;

/// The entries that could be master keys, by id. Others are counters, or belong to a user.
pub(super) fn parse(file: &[u8]) -> Result<HashMap<String, AesKey>> {
    if let Some(rest) = file.strip_prefix(PLUGIN_V1) {
        return parse_records(rest.strip_suffix(END_OF_RECORDS).ok_or_else(damaged)?);
    }
    if let Some(rest) = file.strip_prefix(PLUGIN_V2) {
        let (rest, digest) = rest.split_last_chunk::<32>().ok_or_else(damaged)?;
        let records = rest.strip_suffix(END_OF_RECORDS).ok_or_else(damaged)?;
        if Sha256::digest(records)[..] != digest[..] {
            return Err(damaged());
        }
        return parse_records(records);
    }
    let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start();
    if !text.starts_with(b"{") {
        return Err(Error::invalid(
            "this is not a keyring of MySQL's keyring_file plugin or component_keyring_file",
        ));
    }
    parse_component(text)
}

fn damaged() -> Error {
    Error::invalid("the keyring is damaged or cut short")
}

/// Each record is its size, four lengths, and then the id, the type, the user and the key.
fn parse_records(mut records: &[u8]) -> Result<HashMap<String, AesKey>> {
    let mut keys = HashMap::new();
    while !records.is_empty() {
        let size = take_length(&mut &*records)?;
        let mut record = records.split_off(..size).ok_or_else(damaged)?;
        take_length(&mut record)?;
        let mut lengths = [0; 4];
        for length in &mut lengths {
            *length = take_length(&mut record)?;
        }
        let [id, _type, user, masked] = lengths.map(|length| record.split_off(..length));
        let (Some(id), Some(user), Some(masked)) = (id, user, masked) else {
            return Err(damaged());
        };
        if user.is_empty() && masked.len() == MASTER_KEY_LEN {
            let unmasked = masked.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask);
            let key = Zeroizing::new(Vec::from_iter(unmasked));
            keys.insert(String::from_utf8_lossy(id).into(), AesKey::new(&key)?);
        }
    }
    Ok(keys)
}

fn take_length(bytes: &mut &[u8]) -> Result<usize> {
    let (length, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
    *bytes = rest;
    u64::from_le_bytes(*length).try_into().map_err(|_| damaged())
}

fn parse_component(text: &[u8]) -> Result<HashMap<String, AesKey>> {
    let mut document: Value = serde_json::from_slice(text).map_err(|_| damaged())?;
    let Some(elements) = document.get_mut("elements").and_then(Value::as_array_mut) else {
        return Err(Error::invalid(
            "this JSON has no \"elements\"; if it is the component's configuration, \
             give the keyring at its \"path\"",
        ));
    };
    let mut keys = HashMap::new();
    for element in elements {
        let Some(Value::String(digits)) = element.get_mut("data") else { continue };
        let key = AesKey::from_hex(digits.as_bytes());
        digits.zeroize();
        let is_servers_own = element["user"].as_str().is_none_or(str::is_empty);
        if let (Some(id), Some(key)) = (element["data_id"].as_str(), key)
            && is_servers_own
            && key.bytes().len() == MASTER_KEY_LEN
        {
            keys.insert(id.into(), key);
        }
    }
    Ok(keys)
}
