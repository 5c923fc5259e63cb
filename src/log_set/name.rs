//! The names of logs, and the order that they imply.

use std::borrow::Cow;
use std::path::Path;

use crate::{Error, ErrorKind, Result};

/// The last part of a path of any system.
pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub(crate) fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
}

/// A name such as `binlog.000012`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Numbered<'a> {
    pub(crate) stem: &'a str,
    pub(crate) number: u32,
}

impl<'a> Numbered<'a> {
    pub(crate) fn of(name: &'a str) -> Option<Self> {
        let (stem, digits) = name.rsplit_once('.')?;
        let is_number = digits.len() >= 6 && digits.bytes().all(|byte| byte.is_ascii_digit());
        Some(Self { stem, number: digits.parse().ok().filter(|_| is_number)? })
    }
}

/// The name of the log after `path`: what its last Rotate says, or else the next number. The Rotate
/// of a log that was renamed says nothing of its neighbours' names.
pub(super) fn successor(path: &Path, rotate: Option<&str>) -> Option<String> {
    let name = name_of(path);
    let own = Numbered::of(&name)?;
    let leads_on = |next: Numbered<'_>| next.stem == own.stem && next.number > own.number;
    Some(match rotate.map(base_name) {
        Some(next) if Numbered::of(next).is_some_and(leads_on) => next.into(),
        _ => format!("{}.{:06}", own.stem, u64::from(own.number) + 1),
    })
}

/// Whether `next` follows `path` in a series. It does not if the names are unrelated.
///
/// # Errors
/// If they are of one series, and `next` is not the next.
pub(super) fn follows(path: &Path, rotate: Option<&str>, next: &Path) -> Result<bool> {
    let (name, next_name) = (name_of(path), name_of(next));
    let (Some(own), Some(found)) = (Numbered::of(&name), Numbered::of(&next_name)) else {
        return Ok(false);
    };
    // Logs of one name in two folders are those of two servers.
    if own.stem != found.stem || own == found && path.parent() != next.parent() {
        return Ok(false);
    }
    let expected = successor(path, rotate).unwrap_or_default();
    if expected == next_name || own.number.checked_add(1) == Some(found.number) {
        return Ok(true);
    }
    let fault =
        if found.number > own.number { "a log is missing" } else { "the logs are out of order" };
    let cause = format!("{fault}: {expected} comes after {name}, but {next_name} was given");
    Err(Error::new(ErrorKind::Gap, cause))
}
