//! The view of a whole document.

use std::fmt;

use super::node::{self, Node};
use super::walk::{self, Token};
use super::{DEFAULT_DEPTH, check_utf8, clamp_depth, not_utf8, print};
use crate::Result;

/// A document in MySQL's binary form, checked only as it is read.
///
/// Equality compares bytes. A server that edits a document in place leaves stale bytes in it, so
/// to compare contents, convert to [`JsonValue`](super::JsonValue).
///
/// ```
/// use binlog_codec::json::{Json, JsonValue, Node};
///
/// let stored = r#"{"name":"kettle","id":7}"#.parse::<JsonValue>()?.to_bytes()?;
/// let document = Json::from_bytes(&stored); // A row has it as `Value::Json`.
/// assert_eq!(document.to_text()?, r#"{"id": 7, "name": "kettle"}"#);
///
/// let Node::Object(item) = document.root()? else { unreachable!() };
/// assert_eq!(item.get("name")?.and_then(|name| name.as_str()), Some("kettle"));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Json<'a> {
    bytes: &'a [u8],
    max_depth: u8,
}

impl<'a> Json<'a> {
    /// A view of `bytes`. No bytes at all are JSON `null`.
    #[inline]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self { bytes, max_depth: DEFAULT_DEPTH }
    }

    /// The bytes as they were given.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Sets how many containers may nest. The default is 100, as in the server, and anything
    /// past 255 counts as 255.
    #[inline]
    #[must_use]
    pub fn with_max_depth(self, depth: u16) -> Self {
        Self { max_depth: clamp_depth(depth), ..self }
    }

    /// The outermost value, in constant time.
    ///
    /// Entries of a forged document can share a child, which makes a full descent from here take
    /// exponential time. [`walk`](Self::walk) and [`validate`](Self::validate) refuse those.
    ///
    /// # Errors
    /// If that value is malformed. Its children are not looked at.
    #[inline]
    pub fn root(&self) -> Result<Node<'a>> {
        match self.bytes.split_first() {
            Some((&tag, data)) => node::read(tag, data, self.max_depth),
            None => Ok(Node::Null),
        }
    }

    /// Calls `visit` with every value and key in stored order, without allocating, in time
    /// linear in the size of the document.
    ///
    /// Each kind of token has a call of its own. A closure that is too large to be inlined by
    /// itself gains from `#[inline(always)]`, which removes its `match`.
    ///
    /// # Errors
    /// If the document is malformed or nested too deeply. Text is not checked to be UTF-8.
    ///
    /// # Example
    /// ```
    /// use binlog_codec::json::{Json, JsonValue, Node, Token};
    ///
    /// let bytes = r#"[1, {"a": 2}, "three"]"#.parse::<JsonValue>()?.to_bytes()?;
    /// let mut sum = 0;
    /// Json::from_bytes(&bytes).walk(|token| {
    ///     if let Token::Value(Node::Int(number)) = token {
    ///         sum += number;
    ///     }
    /// })?;
    /// assert_eq!(sum, 3);
    /// # Ok::<(), binlog_codec::Error>(())
    /// ```
    #[inline]
    pub fn walk(&self, mut visit: impl FnMut(Token<'a>)) -> Result<()> {
        self.try_walk(
            #[inline(always)]
            |token| {
                visit(token);
                Ok(())
            },
        )
    }

    #[inline]
    fn try_walk(&self, visit: impl FnMut(Token<'a>) -> Result<()>) -> Result<()> {
        walk::walk(self.bytes, self.max_depth, visit)
    }

    /// Checks the whole document. If it passes, every way of reading it succeeds.
    ///
    /// # Errors
    /// As [`walk`](Self::walk), and if text is not UTF-8, a double is not finite, or the keys of
    /// an object are repeated or out of order.
    pub fn validate(&self) -> Result<()> {
        self.check(check_utf8)
    }

    /// Lets text pass that is not UTF-8, as MySQL 5.7 does: it stores `"\udc00"` as a surrogate.
    pub(crate) fn validate_as_stored(&self) -> Result<()> {
        self.check(|_| Ok(()))
    }

    fn check(&self, check_text: impl Fn(&[u8]) -> Result<()>) -> Result<()> {
        self.try_walk(|token| match token {
            Token::Key(text) | Token::Value(Node::String(text)) => check_text(text),
            Token::Value(Node::Double(number)) => node::finite(number).map(drop),
            Token::End(Node::Object(object)) => object.check_order(),
            _ => Ok(()),
        })
    }

    /// The text that the server's `SELECT` prints.
    ///
    /// # Errors
    /// As [`walk`](Self::walk), and if text is not UTF-8 or a double is not finite.
    pub fn to_text(&self) -> Result<String> {
        String::from_utf8(self.text_bytes()?).map_err(|_| not_utf8())
    }

    /// The server's text, whether or not it is UTF-8.
    pub(crate) fn text_bytes(&self) -> Result<Vec<u8>> {
        let mut text = Vec::with_capacity(self.bytes.len());
        self.print_unchecked(&mut text)?;
        Ok(text)
    }

    /// Appends the server's text, whether or not it is UTF-8. An error leaves a part of it.
    pub(crate) fn print_unchecked(&self, out: &mut Vec<u8>) -> Result<()> {
        print::print_document::<false>(self.bytes, self.max_depth, out)
    }

    /// Appends the text, which is valid UTF-8, or on an error nothing.
    /// With `NESTED` it is escaped to stand inside a JSON string.
    pub(crate) fn print<const NESTED: bool>(&self, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        // One check of the whole text is much faster than one for each string.
        print::print_document::<NESTED>(self.bytes, self.max_depth, out)
            .and_then(|()| check_utf8(&out[start..]))
            .inspect_err(|_| out.truncate(start))
    }
}

impl PartialEq for Json<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Json<'_> {}

impl fmt::Debug for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_text() {
            Ok(text) => write!(f, "Json({text})"),
            Err(_) => write!(f, "Json(b\"{}\")", self.bytes.escape_ascii()),
        }
    }
}
