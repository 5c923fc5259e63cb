//! What the errors of a server and of the client crate mean, and which may pass.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use mysql::{DriverError, MySqlError};

use super::address::Address;
use crate::{Error, ErrorKind, Result};

pub(super) const ER_DBACCESS_DENIED: u16 = 1044;
const ER_ACCESS_DENIED: u16 = 1045;
pub(super) const ER_PARSE_ERROR: u16 = 1064;
pub(super) const ER_TABLEACCESS_DENIED: u16 = 1142;
const ER_SPECIFIC_ACCESS_DENIED: u16 = 1227;
const ER_SOURCE_FATAL_ERROR_READING_BINLOG: u16 = 1236;

const PASSING_ERRORS: &[u16] = &[
    1040, // ER_CON_COUNT_ERROR
    1041, // ER_OUT_OF_RESOURCES
    1053, // ER_SERVER_SHUTDOWN
    1135, // ER_CANT_CREATE_THREAD
    1152, // ER_ABORTING_CONNECTION
    1158, // ER_NET_READ_ERROR
    1159, // ER_NET_READ_INTERRUPTED
    1160, // ER_NET_ERROR_ON_WRITE
    1161, // ER_NET_WRITE_INTERRUPTED
    1184, // ER_NEW_ABORTING_CONNECTION
    1203, // ER_TOO_MANY_USER_CONNECTIONS
    1226, // ER_USER_LIMIT_REACHED
    1317, // ER_QUERY_INTERRUPTED
    1927, // MariaDB's ER_CONNECTION_KILLED
    3032, // MySQL's ER_SERVER_OFFLINE_MODE
    3168, // MySQL's ER_SERVER_ISNT_AVAILABLE
    3169, // MySQL's ER_SESSION_WAS_KILLED
];

pub(super) const IF_PURGED: &str = "if logs were purged, read them from a backup or copy the tables \
     again, and raise binlog_expire_logs_seconds";

const TLS_FILES: &str =
    "certificates have to be X.509 v3, and the key unencrypted and that of ssl-cert";

const KNOWN_PLUGINS: &str =
    "give the account caching_sha2_password, mysql_native_password, ed25519 or parsec";

/// The kind is [`ErrorKind::Io`] if trying again may help.
pub(super) fn explain(address: &Address, error: mysql::Error) -> Error {
    let at_server = |cause: &str| format!("the server at {address}: {cause}");
    if link_error(&error).is_some_and(has_timed_out) {
        // A socket's own kind for this is WouldBlock, which a reader takes for "nothing yet".
        return io::Error::new(io::ErrorKind::TimedOut, at_server("it has gone silent")).into();
    }
    let (kind, cause) = classify(address, error);
    Error::new(kind, at_server(&cause))
}

fn classify(address: &Address, error: mysql::Error) -> (ErrorKind, String) {
    use mysql::Error::{CodecError, DriverError as Driver, IoError, TlsError};
    if let Some(lost) = link_error(&error) {
        return (ErrorKind::Io, lost.to_string());
    }
    match error {
        mysql::Error::MySqlError(sent) => classify_sent(address, &sent),
        // These come from the crate's own parsers, which would fail at the same bytes again.
        IoError(error) => {
            (ErrorKind::Malformed, format!("an event, packet or PEM file is damaged: {error}"))
        }
        CodecError(error) => (ErrorKind::Io, error.to_string()),
        TlsError(error) => {
            (ErrorKind::InvalidInput, format!("TLS cannot be set up: {error}; {TLS_FILES}"))
        }
        Driver(error @ (DriverError::ConnectTimeout | DriverError::CouldNotConnect(_))) => {
            (ErrorKind::Io, error.to_string())
        }
        Driver(
            error @ (DriverError::UnknownAuthPlugin(_)
            | DriverError::CleartextPluginDisabled
            | DriverError::OldMysqlPasswordDisabled),
        ) => (ErrorKind::Server, format!("{error}; {KNOWN_PLUGINS}")),
        Driver(error) => (ErrorKind::Server, error.to_string()),
        other => (ErrorKind::Server, other.to_string()),
    }
}

fn classify_sent(address: &Address, sent: &MySqlError) -> (ErrorKind, String) {
    let grant = format!("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {:?}", address.user);
    let (kind, remedy) = match sent.code {
        // MySQL has no code of its own for this. Trying again would end the other's stream in turn.
        _ if sent.message.contains("server_id") && sent.message.contains("with the same") => {
            (ErrorKind::Server, "; give each consumer a server id of its own".into())
        }
        ER_ACCESS_DENIED => (ErrorKind::Server, format!("; check the password, and run {grant}")),
        ER_SPECIFIC_ACCESS_DENIED => (ErrorKind::Server, format!("; run {grant}")),
        ER_SOURCE_FATAL_ERROR_READING_BINLOG => (ErrorKind::Gap, format!("; {IF_PURGED}")),
        code if PASSING_ERRORS.contains(&code) => (ErrorKind::Io, String::new()),
        _ => (ErrorKind::Server, String::new()),
    };
    (kind, format!("error {}: {}{remedy}", sent.code, sent.message))
}

/// The error of the socket, or of the TLS on it.
pub(super) fn link_error(error: &mysql::Error) -> Option<&io::Error> {
    match error {
        mysql::Error::CodecError(error) => std::error::Error::source(error)?.downcast_ref(),
        // This is how the crate says that the server has closed the connection.
        mysql::Error::IoError(error) if error.kind() == io::ErrorKind::BrokenPipe => Some(error),
        _ => None,
    }
}

fn has_timed_out(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
}

/// Makes a call into the client crate, which panics at a packet that is shorter than it expects, and
/// at a password that is too long for the server's RSA key. The connection must not be used after an
/// error.
pub(super) fn contain<T>(address: &Address, call: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let words = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        let cause = format!("the server at {address}: the mysql crate cannot go on: {words}");
        Error::new(ErrorKind::Unsupported, cause)
    })
}
