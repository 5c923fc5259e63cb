//! The crate's one error type.

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, io};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Reading or writing failed.
    Io,
    /// The input is some other kind of file.
    NotABinlog,
    /// The log is encrypted.
    Encrypted,
    /// The input ends inside an event. Reading can go on once more bytes arrive.
    Truncated,
    /// An event does not match its checksum.
    Checksum,
    /// The bytes break the format.
    Malformed,
    /// The input is past one of the limits.
    LimitExceeded,
    /// The input may be valid, but cannot be interpreted.
    Unsupported,
    /// The input needs a Cargo feature that is off.
    FeatureDisabled,
    /// A rows event has no table map before it.
    MissingTableMap,
    /// The caller's schema disagrees with the log.
    SchemaMismatch,
    /// Part of the history is missing or out of order: a file of a set, or events of a stream.
    Gap,
    /// The server ended a replication stream with an error.
    Server,
    /// A value, a text or a call from the caller cannot be used as given.
    InvalidInput,
}

/// What went wrong, where in the log, and what was being read or written.
///
/// ```
/// use binlog_codec::{ErrorKind, Reader};
///
/// let mut log = std::fs::read("tests/corpus/mysql-8.4/basic/binlog.000001")?;
/// log[830] ^= 1;
/// let error = Reader::from_slice(&log).find_map(Result::err).expect("the log is damaged");
/// assert_eq!((error.kind(), error.offset()), (ErrorKind::Checksum, Some(790)));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    cause: Cow<'static, str>,
    offset: Option<u64>,
    event: Option<&'static str>,
    table: Option<String>,
    column: Option<String>,
    io: Option<Arc<io::Error>>,
}

impl Error {
    /// An error with no place yet, for callbacks that have to return one.
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details {
            kind,
            cause: cause.into(),
            offset: None,
            event: None,
            table: None,
            column: None,
            io: None,
        }))
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The offset of the event at fault. Inside a compressed event it is the wrapper's.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The table at fault, as `database.table`.
    pub fn table(&self) -> Option<&str> {
        self.0.table.as_deref()
    }

    /// The column at fault: its name, or `@1`, `@2`, ... when it has none.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// The underlying error, when the kind is [`ErrorKind::Io`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_deref()
    }

    #[cold]
    pub(crate) fn malformed(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    #[cold]
    pub(crate) fn invalid(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::InvalidInput, cause)
    }

    #[cold]
    pub(crate) fn unsupported(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    #[cold]
    pub(crate) fn limit(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::LimitExceeded, cause)
    }

    #[cfg(not(all(feature = "charsets", feature = "csv", feature = "zlib", feature = "zstd")))]
    pub(crate) fn feature_disabled(what: &str, feature: &str) -> Self {
        let cause = format!("{what} needs the `{feature}` feature of binlog-codec");
        Self::new(ErrorKind::FeatureDisabled, cause)
    }

    // Context is added on the way out, so the innermost and most exact one wins.

    #[cold]
    pub(crate) fn at(mut self, offset: impl Into<Option<u64>>) -> Self {
        self.0.offset = self.0.offset.or(offset.into());
        self
    }

    #[cold]
    pub(crate) fn in_event(mut self, name: Option<&'static str>) -> Self {
        self.0.event = self.0.event.or(name);
        self
    }

    #[cold]
    pub(crate) fn in_table(mut self, table: impl fmt::Display) -> Self {
        self.0.table.get_or_insert_with(|| table.to_string());
        self
    }

    #[cold]
    pub(crate) fn in_column(mut self, column: impl fmt::Display) -> Self {
        self.0.column.get_or_insert_with(|| column.to_string());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = &*self.0;
        let place = [
            details.offset.map(|offset| format!("offset {offset}")),
            details.event.map(|name| format!("{name} event")),
            details.table.as_ref().map(|name| format!("table {name}")),
            details.column.as_ref().map(|name| format!("column {name}")),
        ];
        let place: Vec<String> = place.into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&details.cause)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    #[cold]
    fn from(source: io::Error) -> Self {
        // One of ours that had to pass through a reader or a writer is itself again.
        let source = match source.downcast::<Self>() {
            Ok(error) => return error,
            Err(source) => source,
        };
        let mut error = Self::new(ErrorKind::Io, source.to_string());
        error.0.io = Some(Arc::new(source));
        error
    }
}

/// The result holds the whole error, for [`io::Error::downcast`].
impl From<Error> for io::Error {
    #[cold]
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Io => error.io_error().map_or(io::ErrorKind::Other, io::Error::kind),
            ErrorKind::Truncated => io::ErrorKind::UnexpectedEof,
            ErrorKind::InvalidInput => io::ErrorKind::InvalidInput,
            ErrorKind::Unsupported | ErrorKind::FeatureDisabled => io::ErrorKind::Unsupported,
            ErrorKind::Server => io::ErrorKind::Other,
            _ => io::ErrorKind::InvalidData,
        };
        Self::new(kind, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_one_word_wide() {
        assert_eq!(size_of::<Result<()>>(), size_of::<usize>());
    }

    #[test]
    fn passes_through_an_io_error_unchanged() {
        let io = io::Error::from(Error::new(ErrorKind::Truncated, "cut").at(4));
        assert_eq!(io.kind(), io::ErrorKind::UnexpectedEof);
        let error = Error::from(io);
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Truncated, Some(4)));
    }

    #[test]
    fn names_the_innermost_place() {
        let error = Error::malformed("bad digits")
            .in_column("price")
            .in_table("shop.items")
            .at(5_000_000_000)
            .at(4);
        assert_eq!(
            error.to_string(),
            "offset 5000000000, table shop.items, column price: bad digits"
        );
    }
}
