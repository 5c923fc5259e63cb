//! A statement's text, cut up as its server reads it.

use std::iter;

use memchr::{memchr, memmem};

use crate::charset::Charset;
use crate::event::{QueryEvent, StatusVar};

const ANSI_QUOTES: u64 = 1 << 2;
const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

/// The settings that decide where a quoted text ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Syntax {
    pub(crate) charset: Charset,
    pub(crate) sql_mode: u64,
}

impl Default for Syntax {
    fn default() -> Self {
        Self { charset: Charset::UTF8MB4, sql_mode: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// A keyword, a bare name or a number.
    Word,
    /// A name with its quotes.
    Name,
    /// A string with its quotes.
    String,
    /// Without its line feed.
    LineComment,
    BlockComment,
    /// The start of a comment that holds code: `/*!80000`, `/*M!` or `/*+`.
    CodeComment,
    /// Any other byte.
    Symbol,
    /// The rest of the text, after a quote or a comment that never closes.
    Unclosed,
}

impl Syntax {
    pub(crate) fn of(query: &QueryEvent<'_>) -> Self {
        query.status.iter().fold(Self::default(), |syntax, variable| match variable {
            StatusVar::SqlMode(sql_mode) => Self { sql_mode, ..syntax },
            StatusVar::Collations(client, ..) => {
                Self { charset: client.charset().unwrap_or(syntax.charset), ..syntax }
            }
            _ => syntax,
        })
    }

    pub(crate) fn has_escapes(self) -> bool {
        self.sql_mode & NO_BACKSLASH_ESCAPES == 0
    }

    /// Whether the second byte of a character can look like a backslash or a backtick.
    pub(crate) fn hides_ascii(self) -> bool {
        [Charset::BIG5, Charset::CP932, Charset::GB18030, Charset::GBK, Charset::SJIS]
            .contains(&self.charset)
    }

    /// Every byte of the text is in one token.
    pub(crate) fn tokens(self, mut text: &[u8]) -> impl Iterator<Item = (Token, &[u8])> {
        iter::from_fn(move || {
            let found = (!text.is_empty()).then(|| self.first_token(text))?;
            let (token, length) = found.unwrap_or((Token::Unclosed, text.len()));
            Some((token, text.split_off(..length)?))
        })
    }

    fn first_token(self, text: &[u8]) -> Option<(Token, usize)> {
        let digits = |rest: &[u8]| rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        Some(match text {
            [b'/', b'*', b'!', rest @ ..] => (Token::CodeComment, 3 + digits(rest)),
            [b'/', b'*', b'M', b'!', rest @ ..] => (Token::CodeComment, 4 + digits(rest)),
            [b'/', b'*', b'+', ..] => (Token::CodeComment, 3),
            [b'/', b'*', rest @ ..] => (Token::BlockComment, 4 + memmem::find(rest, b"*/")?),
            [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ' | 0x7f, ..] => {
                (Token::LineComment, memchr(b'\n', text).unwrap_or(text.len()))
            }
            [b'`', ..] => (Token::Name, self.quoted_len(text, false)?),
            [b'"', ..] if self.sql_mode & ANSI_QUOTES != 0 => {
                (Token::Name, self.quoted_len(text, false)?)
            }
            [b'"' | b'\'', ..] => (Token::String, self.quoted_len(text, self.has_escapes())?),
            _ => match self.word_len(text) {
                0 => (Token::Symbol, 1),
                length => (Token::Word, length),
            },
        })
    }

    fn word_len(self, text: &[u8]) -> usize {
        let mut at = 0;
        while let Some(b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'$' | 0x80..) =
            text.get(at)
        {
            at += self.step(&text[at..]);
        }
        at
    }

    fn quoted_len(self, text: &[u8], escapes: bool) -> Option<usize> {
        let (quote, mut at) = (text[0], 1);
        loop {
            at += match *text.get(at..)? {
                [] => return None,
                [first, second, ..] if first == quote && second == quote => 2,
                [first, ..] if first == quote => return Some(at + 1),
                [b'\\', ..] if escapes => 2,
                _ => self.step(&text[at..]),
            };
        }
    }

    /// How far to go from the start of a character without landing on false ASCII.
    #[inline]
    fn step(self, text: &[u8]) -> usize {
        match text[0] >= 0x80 && self.hides_ascii() {
            true => self.charset.valid_prefix(text, 1).max(1),
            false => 1,
        }
    }
}

/// The unquoted words of a statement, which tell its kind. Comments and optimizer hints are skipped,
/// but for the comments that servers run (`/*!50100 ... */`).
pub(crate) fn keywords(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        loop {
            let (token, length) = match text {
                [] => return None,
                [b'/', b'*', b'+', rest @ ..] => {
                    (Token::BlockComment, 5 + memmem::find(rest, b"*/")?)
                }
                _ => Syntax::default().first_token(text)?,
            };
            let bytes = text.split_off(..length)?;
            if token == Token::Word {
                return Some(bytes);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quoted(syntax: Syntax, text: &[u8]) -> Vec<(Token, &[u8])> {
        syntax.tokens(text).filter(|(token, _)| *token != Token::Symbol).collect()
    }

    #[test]
    fn the_mode_decides_where_a_quote_ends() {
        let text = br#""a\" b""#;
        let mode = |sql_mode| Syntax { sql_mode, ..Syntax::default() };
        assert_eq!(quoted(mode(0), text), [(Token::String, &text[..])]);
        let rest = [(Token::Word, &b"b"[..]), (Token::Unclosed, b"\"")];
        for (sql_mode, first) in [(ANSI_QUOTES, Token::Name), (NO_BACKSLASH_ESCAPES, Token::String)]
        {
            assert_eq!(quoted(mode(sql_mode), text), [(first, &text[..4]), rest[0], rest[1]]);
        }
    }

    #[test]
    fn keywords_skip_quotes_and_comments_but_not_versioned_ones() {
        let sql = b"/* DROP */ # a\n-- b\n--\n/*!50100 INSERT */ /*+ it's */ INTO `x y` \
                    VALUES ('it\\'s', \"z\") --1";
        let words: Vec<_> = keywords(sql).map(String::from_utf8_lossy).collect();
        assert_eq!(words, ["INSERT", "INTO", "VALUES", "1"]);
    }

    #[test]
    fn a_second_byte_is_no_backslash() {
        let text = b"'\x95\\'";
        let sjis = Syntax { charset: Charset::SJIS, sql_mode: 0 };
        assert_eq!(quoted(sjis, text), [(Token::String, &text[..])]);
        assert_eq!(quoted(Syntax::default(), text), [(Token::Unclosed, &text[..])]);
    }
}
