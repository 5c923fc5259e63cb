//! A server in place of files.

use std::collections::HashMap;
use std::env;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use binlog_codec::client::Client;
use binlog_codec::log_set::LogSet;

use super::Logs;
use crate::failure::{Failure, Outcome};

/// With --follow, output waits this long at most once the server is idle.
const HEARTBEAT: Duration = Duration::from_millis(200);

pub(super) fn as_url(file: &Path) -> Option<&str> {
    let is_url = |text: &&str| text.get(..8).is_some_and(|it| it.eq_ignore_ascii_case("mysql://"));
    file.to_str().filter(is_url)
}

pub(crate) fn client_for(url: &str) -> Outcome<Client> {
    let client = Client::new(url).map_err(|error| Failure::Usage(error.to_string()))?;
    let client = client.with_heartbeat(HEARTBEAT);
    Ok(match env::var("MYSQL_PWD") {
        Ok(password) => client.with_password(&password),
        Err(_) => client,
    })
}

/// Messages call each log `mysql:/NAME`. A second slash would be lost in naming the next log.
pub(super) fn open(client: &Client) -> Outcome<Logs> {
    let mut paths = Vec::new();
    let mut logs = HashMap::new();
    for log in client.logs()? {
        let path = PathBuf::from(format!("mysql:/{}", log.name()));
        paths.push(path.clone());
        logs.insert(path, log);
    }
    Ok(LogSet::open(paths)?.with_opener(move |path| match logs.remove(path) {
        Some(log) => Ok(Box::new(log) as Box<dyn Read + Send>),
        None => Err(io::Error::other("a server's log can be read only once")),
    }))
}
