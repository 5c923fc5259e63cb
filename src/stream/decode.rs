//! From a stream's payloads to events, each with its place in the source's log.

use std::fmt;

use crate::decode::truncated;
use crate::event::{EventFlags, EventType, Format, HEADER_LEN, RawHeader, RotateEvent};
use crate::read::MAGIC;
use crate::wire::Put;
use crate::{Body, Decoder, Error, ErrorKind, Event, Events, Result};

const OK: u8 = 0;
const EOF: u8 = 0xfe;
const ERR: u8 = 0xff;
const SEMI_SYNC: u8 = 0xef;
const WANTS_REPLY: u8 = 1;

/// Why a server ended a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerError {
    /// Its number. 1236 means that it cannot send what was asked for, so retrying will not help.
    pub code: u16,
    /// The five characters of its SQLSTATE, or none.
    pub sql_state: String,
    /// The server's words.
    pub message: String,
}

impl ServerError {
    fn new(code: u16, text: &[u8]) -> Self {
        let marked = text.strip_prefix(b"#").and_then(|rest| rest.split_at_checked(5));
        let (sql_state, message) = marked.unwrap_or((b"", text));
        let lossy = |text| String::from_utf8_lossy(text).into();
        Self { code, sql_state: lossy(sql_state), message: lossy(message) }
    }
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server sent error {}: {}", self.code, self.message)
    }
}

impl std::error::Error for ServerError {}

/// Decodes the payloads of one connection's stream. Events get the offsets that they have in the
/// source's logs, also past 4 GiB and when the server skips transactions.
///
/// It is `Send`, and so is all that it lends, so any of them can be held across an `.await`:
///
/// ```
/// use binlog_codec::{Event, Result, stream::StreamDecoder};
/// # async fn receive() -> Vec<u8> { vec![0xfe] }
/// # async fn publish(_: &Event<'_>) {}
///
/// async fn follow() -> Result<()> {
///     let mut stream = StreamDecoder::new();
///     loop {
///         let payload = receive().await;
///         let Some(mut received) = stream.decode(&payload)? else { return Ok(()) };
///         while let Some(event) = received.next_event()? {
///             publish(&event).await;
///         }
///     }
/// }
///
/// fn spawn(_: impl Future + Send + 'static) {}
/// spawn(follow());
/// ```
#[derive(Debug, Default)]
pub struct StreamDecoder {
    decoder: Decoder,
    file: String,
    offset: u64,
    /// The name that the log's last event gave, which holds from the event after it.
    rotated: Option<String>,
    /// Whether payloads have semi-sync's prefix, once the first has shown it.
    semi_sync: Option<bool>,
    server_error: Option<ServerError>,
}

impl StreamDecoder {
    /// A decoder for a new connection.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this decoder, with its schema and settings. It must not have read anything yet.
    #[must_use]
    pub fn with_decoder(self, decoder: Decoder) -> Self {
        Self { decoder, ..self }
    }

    /// The source's log that the next event is in.
    pub fn file(&self) -> &str {
        self.rotated.as_deref().unwrap_or(&self.file)
    }

    /// How far the stream has come in that log. It may be amid a transaction: resume from a
    /// [`Checkpoint`](crate::transaction::Checkpoint) instead.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The details of an [`ErrorKind::Server`].
    pub fn server_error(&self) -> Option<&ServerError> {
        self.server_error.as_ref()
    }

    /// Takes a payload. `None` means that the server has ended the stream.
    ///
    /// # Errors
    /// If the server sent an error, or the payload is damaged.
    pub fn decode<'a>(&'a mut self, payload: &'a [u8]) -> Result<Option<Received<'a>>> {
        let (event, wants_reply) = match payload {
            [EOF, ..] => return Ok(None),
            [ERR, low, high, text @ ..] => {
                let error = ServerError::new(u16::from_le_bytes([*low, *high]), text);
                let cause = self.server_error.insert(error).to_string();
                return Err(Error::new(ErrorKind::Server, cause));
            }
            // The first event's time is 0, so it cannot be taken for the prefix.
            [OK, rest @ ..] => match rest {
                _ if !*self.semi_sync.get_or_insert(rest.first() == Some(&SEMI_SYNC)) => {
                    (rest, false)
                }
                [SEMI_SYNC, flags, event @ ..] => (event, flags & WANTS_REPLY != 0),
                _ => return Err(Error::malformed("a payload lacks semi-sync's prefix")),
            },
            _ => return Err(Error::malformed("a payload is not an event, an error or an end")),
        };
        self.decode_event(event).map(|received| Some(Received { wants_reply, ..received }))
    }

    /// Takes one event, from a client that has already opened the payload.
    ///
    /// # Errors
    /// If it is damaged.
    pub fn decode_event<'a>(&'a mut self, bytes: &'a [u8]) -> Result<Received<'a>> {
        let raw = RawHeader::of(bytes).ok_or_else(|| truncated(bytes.len(), HEADER_LEN))?;
        let (kind, header, size) = (raw.event_type(), raw.header(), bytes.len() as u64);
        if let Some(file) = self.rotated.take() {
            self.file = file;
        }
        let is_logged = is_logged(raw);
        let mut end = self.offset.saturating_add(if is_logged { size } else { 0 });
        if header.log_pos != 0 {
            end = widened(header.log_pos, end);
        }
        let offset = match kind {
            EventType::FORMAT_DESCRIPTION => MAGIC.len() as u64,
            _ if is_logged => end.saturating_sub(size),
            _ => self.offset,
        };
        let mut made_up_rotate = None;
        if !is_logged || matches!(kind, EventType::ROTATE | EventType::FORMAT_DESCRIPTION) {
            // These leave the decoder the same however often they are decoded.
            self.decoder.set_offset(offset);
            match self.decoder.decode(bytes)?.next_event()?.map(|event| event.body) {
                Some(Body::Rotate(rotate)) => {
                    self.rotated = Some(rotate.file.to_string_lossy().into());
                    made_up_rotate = (!is_logged).then(|| rotate.clone().into_owned());
                    self.offset = rotate.position;
                }
                Some(Body::Heartbeat(beat)) => self.offset = beat.position.unwrap_or(end),
                Some(Body::HeartbeatV2(beat)) => self.offset = beat.position,
                _ => self.offset = end,
            }
        } else {
            self.offset = end;
        }
        let format = self.decoder.format();
        self.decoder.set_offset(offset);
        Ok(Received {
            events: self.decoder.decode(bytes)?,
            bytes,
            file: &self.file,
            offset: is_logged.then_some(offset),
            wants_reply: false,
            format,
            made_up_rotate,
        })
    }
}

/// Whether an event has a place in the source's log, and was not made for the stream.
#[inline]
pub(crate) fn is_logged(raw: RawHeader<'_>) -> bool {
    let header = raw.header();
    !header.flags.contains(EventFlags::ARTIFICIAL)
        && match raw.event_type() {
            EventType::HEARTBEAT | EventType::HEARTBEAT_V2 => false,
            // These are sent again, with no position, when a stream starts within a log.
            EventType::FORMAT_DESCRIPTION | EventType::START_ENCRYPTION | EventType::ROTATE => {
                header.log_pos != 0
            }
            _ => true,
        }
}

/// The position with these low 32 bits that is nearest to `expected`. It is further on if the
/// server has skipped events.
fn widened(low: u32, expected: u64) -> u64 {
    let same_round = expected & !u64::from(u32::MAX) | u64::from(low);
    let has_wrapped = expected.saturating_sub(same_round) > 1 << 31;
    same_round.saturating_add(u64::from(has_wrapped) << 32)
}

/// What one payload holds: an event, or several if it is compressed.
#[derive(Debug)]
#[must_use = "the payload may hold rows"]
pub struct Received<'a> {
    events: Events<'a>,
    bytes: &'a [u8],
    file: &'a str,
    offset: Option<u64>,
    wants_reply: bool,
    /// The format in force after it.
    pub(super) format: Option<Format>,
    pub(super) made_up_rotate: Option<RotateEvent<'static>>,
}

impl<'a> Received<'a> {
    /// The next event.
    ///
    /// # Errors
    /// If it is damaged.
    #[inline]
    pub fn next_event(&mut self) -> Result<Option<Event<'_>>> {
        self.events.next_event()
    }

    /// The event as it was sent, with its header and checksum.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The source's log that it belongs to. It is empty for the Rotate that starts a stream.
    pub fn file(&self) -> &'a str {
        self.file
    }

    /// Where that log has these bytes. `None` for what was made for the stream, such as heartbeats.
    pub fn offset(&self) -> Option<u64> {
        self.offset
    }

    /// The payload that a semi-sync source waits for, if it does. [`frame`](super::frame) and send
    /// it once the event is stored safely.
    pub fn acknowledgement(&self) -> Option<Vec<u8>> {
        self.wants_reply.then(|| {
            let mut reply = vec![SEMI_SYNC];
            reply.put_u64(self.offset.unwrap_or(0).saturating_add(self.bytes.len() as u64));
            reply.put(self.file.as_bytes());
            reply
        })
    }
}
