//! What a user should hear about a log that was changed without an error.

use std::fmt;

use crate::Event;

/// The class of a [`Notice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoticeKind {
    /// Table rules could not judge a statement, because its tables are unknown. It is kept.
    UnjudgedStatement,
    /// A statement's text names a database that is rewritten. The text stays as it is.
    OldDatabaseName,
    /// Changes inside an XA transaction are left out. MySQL logs error 3898, and goes on.
    FilteredInXa,
    /// A prepared XA transaction lost all its changes, so it became a plain empty one. A MySQL
    /// replica with these rules stops here with error 3898.
    EmptiedXa,
    /// An event, or a part of one, has no equivalent on the replica.
    LeftOut,
    /// The target has no definition of a table, so its rows keep their types.
    UnknownTable,
    /// The log does not say enough about a column, so a conversion rests on an assumption.
    Assumed,
    /// A statement writes to a table of the target. Its text is not converted.
    UnconvertedStatement,
    /// A value was clamped, rounded, cut or dropped.
    LostData,
}

/// Something that is no error, but that a user should be told. `Display` prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    kind: NoticeKind,
    offset: Option<u64>,
    message: String,
}

impl Notice {
    #[cold]
    pub(super) fn new(kind: NoticeKind, event: &Event<'_>, message: impl Into<String>) -> Self {
        Self { kind, offset: event.offset(), message: message.into() }
    }

    /// The class.
    pub fn kind(&self) -> NoticeKind {
        self.kind
    }

    /// The offset of the event that it is about.
    pub fn offset(&self) -> Option<u64> {
        self.offset
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(offset) = self.offset {
            write!(f, "offset {offset}: ")?;
        }
        f.write_str(&self.message)
    }
}
