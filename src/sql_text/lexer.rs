//! Cutting a text up as the servers' lexer (`sql/sql_lex.cc`) does.

use std::iter;

use memchr::{memchr, memchr2, memmem};

use super::{SqlMode, Syntax};

/// A piece of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lexeme {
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
    /// Any other byte, white space included.
    Symbol,
    /// The rest of the text, after a quote or a comment that never closes.
    Unclosed,
}

impl Syntax {
    /// Every byte of the text is in one lexeme.
    pub(crate) fn lexemes(self, mut text: &[u8]) -> impl Iterator<Item = (Lexeme, &[u8])> {
        iter::from_fn(move || {
            let (lexeme, length) = self.first_lexeme(text)?;
            Some((lexeme, text.split_off(..length)?))
        })
    }

    /// The lexeme at the start of the text and its length, unless the text is empty.
    #[inline]
    pub(crate) fn first_lexeme(self, text: &[u8]) -> Option<(Lexeme, usize)> {
        let (lexeme, length) = match text {
            [] => return None,
            [b'/', b'*', b'!', rest @ ..] => (Lexeme::CodeComment, Some(3 + version_len(rest))),
            [b'/', b'*', b'M', b'!', rest @ ..] => {
                (Lexeme::CodeComment, Some(4 + version_len(rest)))
            }
            [b'/', b'*', b'+', ..] => (Lexeme::CodeComment, Some(3)),
            [b'/', b'*', ..] => (Lexeme::BlockComment, block_comment_len(text)),
            [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ' | 0x7f, ..] => {
                (Lexeme::LineComment, memchr(b'\n', text).or(Some(text.len())))
            }
            [b'`', ..] => (Lexeme::Name, self.quoted_len(text, false)),
            [b'"', ..] if self.sql_mode.has(SqlMode::ANSI_QUOTES) => {
                (Lexeme::Name, self.quoted_len(text, false))
            }
            [b'[', ..] if self.sql_mode.has(SqlMode::MSSQL) => {
                (Lexeme::Name, self.quoted_len(text, false))
            }
            [b'"' | b'\'', ..] => (Lexeme::String, self.quoted_len(text, self.has_escapes())),
            _ => match self.word_len(text) {
                0 => (Lexeme::Symbol, Some(1)),
                length => (Lexeme::Word, Some(length)),
            },
        };
        Some(length.map_or((Lexeme::Unclosed, text.len()), |length| (lexeme, length)))
    }

    /// Whether the comment that opens so holds code. A server blanks the `!` of one that it skipped
    /// before it logs the text, so versions need no comparing. Only those that mean "never", as in
    /// the first line of MariaDB's dumps, are known by their number.
    pub(super) fn runs(self, opening: &[u8]) -> bool {
        match opening {
            b"/*+" => false,
            [b'/', b'*', b'M', ..] if self.is_mysql() => false,
            _ => !opening.ends_with(b"99999"),
        }
    }

    #[inline]
    fn word_len(self, text: &[u8]) -> usize {
        let mut at = 0;
        loop {
            at += match text.get(at) {
                Some(b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'$') => 1,
                Some(&byte @ 0x80..) if !self.is_blank(byte) => self.step(&text[at..]),
                _ => return at,
            };
        }
    }

    fn quoted_len(self, text: &[u8], has_escapes: bool) -> Option<usize> {
        let quote = closing_quote(text[0]);
        let hides_ascii = self.hides_ascii();
        let mut at = 1;
        loop {
            if !hides_ascii {
                at += memchr2(quote, b'\\', text.get(at..)?)?;
            }
            at += match *text.get(at..)? {
                [] => return None,
                [first, second, ..] if first == quote && second == quote => 2,
                [first, ..] if first == quote => return Some(at + 1),
                [b'\\', ..] if has_escapes => 2,
                _ => self.step(&text[at..]),
            };
        }
    }
}

pub(super) fn closing_quote(opening: u8) -> u8 {
    if opening == b'[' { b']' } else { opening }
}

/// The length of the comment that the text starts with, if it closes.
pub(super) fn block_comment_len(text: &[u8]) -> Option<usize> {
    Some(memmem::find(&text[2..], b"*/")? + 4)
}

/// A version has five or six digits. Fewer are code.
fn version_len(text: &[u8]) -> usize {
    let digits = text.iter().take(6).take_while(|byte| byte.is_ascii_digit()).count();
    if digits < 5 { 0 } else { digits }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::charset::Charset;

    fn quoted(syntax: Syntax, text: &[u8]) -> Vec<(Lexeme, &[u8])> {
        syntax.lexemes(text).filter(|(lexeme, _)| *lexeme != Lexeme::Symbol).collect()
    }

    #[test]
    fn the_mode_decides_where_a_quote_ends() {
        let text = br#""a\" b""#;
        let under = |sql_mode| quoted(Syntax { sql_mode, ..Syntax::default() }, text);
        assert_eq!(under(SqlMode::default()), [(Lexeme::String, &text[..])]);
        let rest = [(Lexeme::Word, &b"b"[..]), (Lexeme::Unclosed, b"\"")];
        for (sql_mode, first) in
            [(SqlMode::ANSI_QUOTES, Lexeme::Name), (SqlMode::NO_BACKSLASH_ESCAPES, Lexeme::String)]
        {
            assert_eq!(under(sql_mode), [(first, &text[..4]), rest[0], rest[1]]);
        }
    }

    #[test]
    fn a_second_byte_is_no_backslash() {
        let text = b"'\x95\\'";
        let sjis = Syntax { charset: Charset::SJIS, ..Syntax::default() };
        assert_eq!(quoted(sjis, text), [(Lexeme::String, &text[..])]);
        assert_eq!(quoted(Syntax::default(), text), [(Lexeme::Unclosed, &text[..])]);
    }
}
