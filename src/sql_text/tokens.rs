//! A text as the server's parser sees it: no white space, and of comments only the code in them.

use std::borrow::Cow;
use std::ops::Range;

use super::lexer::{block_comment_len, closing_quote};
use super::{Lexeme, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A keyword, a bare name or a number.
    Word,
    QuotedName,
    String,
    Symbol,
    /// The rest of the text, after a quote or a comment that never closes.
    Unclosed,
    /// The text has no more.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub(crate) kind: TokenKind,
    /// With any quotes.
    pub(crate) bytes: &'a [u8],
}

impl<'a> Token<'a> {
    /// Whether it is this keyword, in any letter case.
    #[inline]
    pub(crate) fn is(self, keyword: &str) -> bool {
        self.kind == TokenKind::Word && self.bytes.eq_ignore_ascii_case(keyword.as_bytes())
    }

    pub(crate) fn is_any(self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }

    #[inline]
    pub(crate) fn is_symbol(self, symbol: u8) -> bool {
        self.kind == TokenKind::Symbol && self.bytes == [symbol]
    }

    /// A word in capitals, to match on. It is empty for other tokens, and for long words.
    #[inline]
    pub(crate) fn in_capitals(self, buffer: &mut [u8; 16]) -> &str {
        let room = buffer.get_mut(..self.bytes.len());
        let Some(word) = room.filter(|_| self.kind == TokenKind::Word) else { return "" };
        word.copy_from_slice(self.bytes);
        word.make_ascii_uppercase();
        str::from_utf8(word).unwrap_or_default()
    }

    pub(crate) fn is_name(self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QuotedName)
    }

    /// The bytes that it stands for, still in the client's character set.
    pub(crate) fn unquoted(self, syntax: Syntax) -> Cow<'a, [u8]> {
        let (TokenKind::QuotedName | TokenKind::String, [opening, inner @ .., _]) =
            (self.kind, self.bytes)
        else {
            return self.bytes.into();
        };
        let quote = closing_quote(*opening);
        if memchr::memchr2(quote, b'\\', inner).is_none() {
            return inner.into();
        }
        let has_escapes = self.kind == TokenKind::String && syntax.has_escapes();
        let mut plain = Vec::with_capacity(inner.len());
        let mut rest = inner;
        loop {
            let (meaning, length): (&[u8], _) = match rest {
                [] => return plain.into(),
                [b'\\', _, ..] if has_escapes => (unescaped(&rest[..2]), 2),
                [first, _, ..] if *first == quote => (&rest[..1], 2),
                _ => (&rest[..syntax.step(rest)], syntax.step(rest)),
            };
            plain.extend_from_slice(meaning);
            rest = &rest[length..];
        }
    }

    /// The characters that it stands for, or `None` if they cannot be converted.
    pub(crate) fn text(self, syntax: Syntax) -> Option<Cow<'a, str>> {
        match self.unquoted(syntax) {
            Cow::Borrowed(bytes) => syntax.decode(bytes),
            Cow::Owned(bytes) => Some(syntax.decode(&bytes)?.into_owned().into()),
        }
    }
}

/// What a backslash and the byte after it stand for.
fn unescaped(escape: &[u8]) -> &[u8] {
    match escape[1] {
        b'0' => b"\0",
        b'b' => b"\x08",
        b'n' => b"\n",
        b'r' => b"\r",
        b't' => b"\t",
        b'Z' => b"\x1a",
        // These keep their backslash, for patterns.
        b'%' | b'_' => escape,
        _ => &escape[1..],
    }
}

/// A place in a text, and the token there. It reads ahead by no more, so a long statement costs
/// only as much as is looked at, and a copy is a way to go back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tokens<'a> {
    pub(crate) syntax: Syntax,
    text: &'a [u8],
    first: Token<'a>,
    /// Where `first` ends.
    end: usize,
    /// Where the token before `first` ends.
    previous_end: usize,
    in_code_comment: bool,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a [u8], syntax: Syntax) -> Self {
        let first = Token { kind: TokenKind::End, bytes: &[] };
        Self { syntax, text, first, end: 0, previous_end: 0, in_code_comment: false }.rest()
    }

    #[inline]
    pub(crate) fn first(&self) -> Token<'a> {
        self.first
    }

    /// Whether the statement is over. Servers log a `;` and what follows it only in a comment.
    pub(crate) fn is_at_end(&self) -> bool {
        self.first.kind == TokenKind::End || self.first.is_symbol(b';')
    }

    /// Where the first token starts in the text.
    pub(crate) fn offset(&self) -> usize {
        self.end - self.first.bytes.len()
    }

    /// The bytes of the tokens from here up to `later`.
    pub(crate) fn range_to(&self, later: &Self) -> Range<usize> {
        self.offset()..later.previous_end
    }

    /// Whether nothing stands between the first token and the one before it, as in `x'61'`.
    pub(crate) fn touches_previous(&self) -> bool {
        self.offset() == self.previous_end
    }

    pub(crate) fn follows_space(&self) -> bool {
        self.text[..self.offset()].ends_with(b" ")
    }

    /// The place after the first token.
    #[must_use]
    pub(crate) fn rest(mut self) -> Self {
        self.previous_end = self.end;
        loop {
            let text = self.text[self.end..].trim_ascii_start();
            self.end = self.text.len() - text.len();
            let (kind, length) = self.read(text);
            self.end += length;
            if let Some(kind) = kind {
                self.first = Token { kind, bytes: &text[..length] };
                return self;
            }
        }
    }

    /// The kind and length of what `text` starts with. What the parser never sees has no kind.
    #[inline]
    fn read(&mut self, text: &[u8]) -> (Option<TokenKind>, usize) {
        if self.in_code_comment && text.starts_with(b"*/") {
            self.in_code_comment = false;
            return (None, 2);
        }
        let Some((lexeme, length)) = self.syntax.first_lexeme(text) else {
            return (Some(TokenKind::End), 0);
        };
        let kind = match lexeme {
            Lexeme::Word => Some(TokenKind::Word),
            Lexeme::Name => Some(TokenKind::QuotedName),
            Lexeme::String => Some(TokenKind::String),
            Lexeme::Symbol if !self.syntax.is_blank(text[0]) => Some(TokenKind::Symbol),
            Lexeme::Unclosed => Some(TokenKind::Unclosed),
            Lexeme::Symbol | Lexeme::LineComment | Lexeme::BlockComment => None,
            Lexeme::CodeComment if self.syntax.runs(&text[..length]) => {
                self.in_code_comment = true;
                None
            }
            Lexeme::CodeComment => match block_comment_len(text) {
                Some(length) => return (None, length),
                None => return (Some(TokenKind::Unclosed), text.len()),
            },
        };
        (kind, length)
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let token = self.first;
        *self = self.rest();
        (token.kind != TokenKind::End).then_some(token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Server;
    use crate::charset::Charset;

    fn texts(sql: &str, syntax: Syntax) -> Vec<String> {
        Tokens::new(sql.as_bytes(), syntax)
            .map(|token| token.text(syntax).unwrap().into())
            .collect()
    }

    #[test]
    fn only_the_comments_that_servers_run_are_seen() {
        let sql =
            "/* DROP */ # a\n-- b\n--\n/*!50100 INSERT /* c */ */ /*+ it's */ /*M! 2 */ --1*/";
        let on = |server| texts(sql, Syntax { server: Some(server), ..Syntax::default() });
        assert_eq!(on(Server::MYSQL_8_4), ["INSERT", "-", "-", "1", "*", "/"]);
        assert_eq!(on(Server::MARIADB_10_11), ["INSERT", "2", "-", "-", "1", "*", "/"]);
    }

    #[test]
    fn a_no_break_space_parts_words_in_some_character_sets() {
        for (charset, sql, words) in [
            (Charset::LATIN1, &b"DROP\xa0a \xa0"[..], 2),
            (Charset::CP866, b"DROP\xffa\xa0b", 2),
            (Charset::UTF8MB4, "DROP\u{a0}a".as_bytes(), 1),
        ] {
            let tokens = Tokens::new(sql, Syntax { charset, ..Syntax::default() });
            assert_eq!(Vec::from_iter(tokens.map(|it| it.kind)), vec![TokenKind::Word; words]);
        }
    }

    #[test]
    fn quotes_and_escapes_are_undone() {
        let sql = r#"`a``b\` 'it''s' 'a\'b\n\%\q' "c""d'""#;
        assert_eq!(texts(sql, Syntax::default()), ["a`b\\", "it's", "a'b\n\\%q", "c\"d'"]);
    }
}
