//! Index files, which list a server's logs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::name::{Numbered, base_name};
use crate::read::MAGIC;
use crate::{Error, Result};

/// Enough for any first line.
const SAMPLE_SIZE: u64 = 8 << 10;

/// The logs that a file lists, or `None` if it is not an index. A pipe is left unread.
pub(super) fn read(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    let mut sample = Vec::new();
    // Whatever is wrong with a log is reported when its turn comes.
    let sampled = path.is_file()
        && File::open(path)
            .and_then(|file| file.take(SAMPLE_SIZE).read_to_end(&mut sample))
            .is_ok();
    if !sampled || sample.starts_with(MAGIC) {
        return Ok(None);
    }
    let is_log_name =
        |entry: &str| !entry.contains(char::is_control) && Numbered::of(base_name(entry)).is_some();
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("index"))
        && !entries(&String::from_utf8_lossy(&sample)).next().is_some_and(is_log_name)
    {
        return Ok(None);
    }
    let logs = parse_index(&fs::read_to_string(path)?, path.parent().unwrap_or(Path::new("")));
    if logs.is_empty() { Err(Error::invalid("the index lists no logs")) } else { Ok(Some(logs)) }
}

/// The logs that an index lists, given its text and the folder that it is in.
///
/// An index often travels with its logs, and then names folders of another machine. So the entries
/// of a folder are looked for beside the index first, and otherwise where they say.
pub fn parse_index(text: &str, folder: &Path) -> Vec<PathBuf> {
    let parts = |entry| {
        let name = base_name(entry);
        (&entry[..entry.len() - name.len()], name)
    };
    let stated = |(place, name): (&str, &str)| match place {
        "./" | ".\\" => folder.join(name),
        _ => folder.join(place.replace('\\', "/")).join(name),
    };
    // A folder's entries stay together, so that no log of another server can fill a gap.
    let places_with = |exists: &dyn Fn((&str, &str)) -> bool| -> HashSet<&str> {
        entries(text).map(parts).filter(|&entry| exists(entry)).map(|(place, _)| place).collect()
    };
    let beside = places_with(&|(_, name)| folder.join(name).exists());
    let as_stated = places_with(&|entry| stated(entry).exists());
    let locate = |entry @ (place, name)| match as_stated.contains(place) && !beside.contains(place)
    {
        true => stated(entry),
        false => folder.join(name),
    };
    entries(text).map(parts).map(locate).collect()
}

fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
}
