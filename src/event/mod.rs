//! Events, as one model that is read, edited or built, and written.
//!
//! Lengths and checksums are computed when an event is written, so no field holds one. A field that
//! only some servers write is an `Option`. What is not understood is kept, and written back.
//!
//! A search of these docs for a server's own name, such as `Rows_log_event`, finds its type here.

// Each file opens with the layout of its events' bodies, and the classes that read them in the
// servers: MySQL's are in `libs/mysql/binlog/event`, and MariaDB's in `sql/log_event.h`.
//
// In a layout, integers are little-endian, and `[...]` may be missing. `bytes(n)` has n bytes, `str8`
// is a length byte and that many bytes, and `rest` runs to the checksum. `packed` and `varint` are
// as in `wire`.

mod body;
mod compressed;
mod context;
mod control;
mod fields;
mod format;
mod group;
mod gtid;
mod header;
mod identity;
mod load;
mod maria;
mod old_load;
mod query;
mod row_info;
mod rows;
mod status;
mod tagged_gtid;
mod xa;

pub(crate) use body::Context;
pub use body::{Body, UnknownEvent};
pub use compressed::{CompressedEvent, PayloadCompression, TransactionPayloadEvent};
pub use context::{IntVarEvent, IntVarKind, RandEvent, UserValue, UserVarEvent};
pub use control::{
    HeartbeatEvent, HeartbeatV2Event, IgnorableEvent, IncidentEvent, LargeTransactionEvent,
    RotateEvent, StopEvent,
};
pub use format::{Checksum, Format, FormatDescriptionEvent, StartV3Event};
pub use group::{TransactionContextEvent, ViewChangeEvent};
pub use gtid::{GtidEvent, GtidFlags, LogicalClock, PreviousGtidsEvent};
pub(crate) use header::{CHECKSUM_LEN, FIRST_EVENT_OFFSET, HEADER_LEN, RawHeader, checksum_of};
pub use header::{EventFlags, EventType, Header};
pub use load::{Duplicates, ExecuteLoadQueryEvent, LoadBlockEvent, LoadFileEvent};
pub use maria::{
    BinlogCheckpointEvent, GtidListEvent, MariaGtidEvent, MariaGtidExtraFlags, MariaGtidFlags,
    StartEncryptionEvent,
};
pub use old_load::LoadEvent;
pub use query::{AnnotateRowsEvent, QueryEvent, RowsQueryEvent};
pub use row_info::{NdbInfo, PartitionInfo, RowInfo};
pub(crate) use rows::TablePrefix;
pub use rows::{
    PreGaRowsEvent, RowsEvent, RowsFlags, RowsFragmentEvent, TableMapEvent, TableMapFlags,
};
pub use status::{StatusVar, StatusVars};
pub use xa::{XaId, XaPrepareEvent, XidEvent};

use crate::row::Rows;
use crate::{Bytes, Error, ErrorKind, Result};

/// One event of a log.
///
/// Events are equal if they are written alike, wherever they were read.
///
/// Match on its [`body`](Self::body) for what is particular to its type, and call
/// [`rows`](Self::rows) for its changes:
///
/// ```
/// use binlog_codec::{Body, Reader};
///
/// # let mut writer = binlog_codec::Writer::for_server(Vec::new(), binlog_codec::Server::MYSQL_8_4);
/// # writer.query("shop", "DROP TABLE orders")?;
/// # let log = writer.finish()?;
/// let mut reader = Reader::from_slice(&log);
/// let mut kept = Vec::new();
/// while let Some(event) = reader.next_event()? {
///     if let Body::Query(query) = &event.body {
///         assert_eq!(query.statement.to_string_lossy(), "DROP TABLE orders");
///         // An event borrows from the reader until it is made owned.
///         kept.push(event.into_owned());
///     }
/// }
/// assert_eq!(kept[0].event_type().name(), Some("Query"));
/// assert!(kept[0].rows()?.is_none());
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[doc(alias("Log_event", "Binary_log_event"))]
pub struct Event<'a> {
    /// What every event has.
    pub header: Header,
    /// What is particular to its type.
    pub body: Body<'a>,
    /// Bytes after the last known field: padding, or a newer server's fields.
    pub trailing: Bytes<'a>,
    pub(crate) origin: Origin,
}

/// Where an event was read. Inside a compressed event, it is where that one was.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    pub(crate) offset: u64,
    /// 0 for an event that was not read.
    pub(crate) size: u32,
    pub(crate) wrapper: Option<EventType>,
    /// It is a compressed event, and the events inside it come next.
    pub(crate) opened: bool,
}

impl Origin {
    #[inline]
    pub(crate) fn offset(self) -> Option<u64> {
        (self.size != 0).then_some(self.offset)
    }
}

/// Where an event was read is no part of its value.
impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<'a> Event<'a> {
    /// An event whose header is zero, but for the flags that servers give its type.
    pub fn new(body: impl Into<Body<'a>>) -> Self {
        let body = body.into();
        let mut header = Header::default();
        let ignorable = matches!(
            body,
            Body::RowsQuery(_)
                | Body::PreviousGtids(_)
                | Body::Ignorable(_)
                | Body::LargeTransaction(_)
        );
        header.flags.set(EventFlags::IGNORABLE, ignorable);
        Self { header, body, trailing: Bytes::default(), origin: Origin::default() }
    }

    /// The type that it is written with.
    #[inline]
    pub fn event_type(&self) -> EventType {
        self.body.event_type()
    }

    /// Where it starts in the input, if it was read. Events inside a compressed event share that
    /// one's offsets.
    #[inline]
    pub fn offset(&self) -> Option<u64> {
        self.origin.offset()
    }

    /// Where it ends in the input. Unlike [`Header::log_pos`], this holds in relay logs and past
    /// 4 GiB.
    #[inline]
    pub fn end_offset(&self) -> Option<u64> {
        Some(self.offset()?.saturating_add(self.origin.size.into()))
    }

    /// The type of the compressed event that it was read from.
    #[inline]
    pub fn wrapper(&self) -> Option<EventType> {
        self.origin.wrapper
    }

    /// Its changed rows, or `None` if it surely has none.
    ///
    /// # Errors
    /// If it may hold rows that cannot be read: rows with no table map, an unknown event that is
    /// not ignorable, a compressed event that was not opened, or pre-release rows.
    #[inline]
    pub fn rows(&self) -> Result<Option<&Rows<'a>>> {
        match &self.body {
            Body::Rows(event) if !event.rows.table().is_missing() => Ok(Some(&event.rows)),
            Body::Rows(_)
            | Body::Unknown(_)
            | Body::PreGaRows(_)
            | Body::RowsFragment(_)
            | Body::TransactionPayload(_)
            | Body::Compressed(_) => self.refuse_hidden_rows().map(|()| None),
            _ => Ok(None),
        }
    }

    /// Its changed rows, for editing.
    ///
    /// # Errors
    /// As [`rows`](Self::rows).
    pub fn rows_mut(&mut self) -> Result<Option<&mut Rows<'a>>> {
        let readable = self.rows()?.is_some();
        Ok(match &mut self.body {
            Body::Rows(event) if readable => Some(&mut event.rows),
            _ => None,
        })
    }

    /// Fails unless the event surely holds no rows, or they are given next.
    #[cold]
    fn refuse_hidden_rows(&self) -> Result<()> {
        let cause = match &self.body {
            // MariaDB ends some statements with an empty event for no table.
            Body::Rows(event) if event.rows.is_empty() => return Ok(()),
            Body::Rows(event) => {
                return event.rows.table().check().map_err(|error| self.locate(error));
            }
            Body::Unknown(_) if self.header.flags.contains(EventFlags::IGNORABLE) => return Ok(()),
            Body::Unknown(event) if event.event_type == EventType::PERCONA_ENCRYPTION => {
                return Err(self.locate(encrypted()));
            }
            Body::Unknown(event) if event.event_type.name().is_none() => {
                format!(
                    "event type {} is unknown and not ignorable, so it may hold rows",
                    event.event_type.0
                )
            }
            Body::Compressed(event) if event.inner_type() == EventType::QUERY => return Ok(()),
            Body::Compressed(_) | Body::TransactionPayload(_) if self.origin.opened => {
                return Ok(());
            }
            Body::Compressed(_) | Body::TransactionPayload(_) => {
                "its rows are compressed, and it was not opened".into()
            }
            Body::RowsFragment(_) => "a rows event in fragments cannot be decoded".into(),
            _ => "the rows of pre-release 5.1 servers cannot be decoded".into(),
        };
        Err(self.locate(Error::unsupported(cause)))
    }

    /// Decodes the parts that are read lazily (cells, status variables, extra row info) and encodes
    /// them again. A log written after this proves that every one of its values round-trips.
    ///
    /// Returns false if its rows stay as they were, because the log does not say how to read them.
    ///
    /// # Errors
    /// If a part is damaged, or the schema does not match.
    pub fn reencode(&mut self) -> Result<bool> {
        let Err(error) = self.body.reencode() else { return Ok(true) };
        let is_undescribed = match (&self.body, error.kind()) {
            (Body::Rows(_), ErrorKind::Unsupported | ErrorKind::MissingTableMap) => true,
            // With a wrong guess at a precision, sound rows look damaged.
            (Body::Rows(event), ErrorKind::Malformed) => {
                event.rows.table().has_unconfirmed_precision()
            }
            _ => false,
        };
        if is_undescribed { Ok(false) } else { Err(self.locate(error)) }
    }

    /// Copies whatever is borrowed. The result is `Send` and `'static`.
    pub fn into_owned(self) -> Event<'static> {
        let Self { header, body, trailing, origin } = self;
        Event { header, body: body.into_owned(), trailing: trailing.into_owned(), origin }
    }

    #[cold]
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.at(self.offset()).in_event(self.event_type().name())
    }
}

pub(crate) fn encrypted() -> Error {
    Error::new(ErrorKind::Encrypted, "the log is encrypted; read it through its server")
}
