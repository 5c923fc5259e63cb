//! A statement's text as words, quoted names and symbols.

use std::borrow::Cow;
use std::iter;

use crate::event::{QueryEvent, StatusVar};

const ANSI_QUOTES: u64 = 1 << 2;
const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    QuotedName(String),
    Literal,
    Symbol(char),
}

impl Token<'_> {
    pub(super) fn is_any(&self, keywords: &[&str]) -> bool {
        matches!(self, Self::Word(word) if keywords.iter().any(|it| it.eq_ignore_ascii_case(word)))
    }

    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Word(name) => Some(name),
            Self::QuotedName(name) => Some(name),
            _ => None,
        }
    }
}

/// A statement in UTF-8, with the mode that decides what its quotes mean.
pub(super) struct Sql<'a> {
    text: Cow<'a, str>,
    mode: u64,
}

impl<'a> Sql<'a> {
    pub(super) fn of(query: &'a QueryEvent<'_>) -> Self {
        let (mut decoded, mut mode) = (None, 0);
        for variable in query.status.iter() {
            match variable {
                StatusVar::SqlMode(bits) => mode = bits,
                StatusVar::Collations(client, ..) => {
                    decoded = client.charset().and_then(|set| set.decode(&query.statement).ok());
                }
                _ => {}
            }
        }
        Self { text: decoded.unwrap_or_else(|| query.statement.to_string_lossy()), mode }
    }

    /// Comments are skipped, but for those that servers run.
    pub(super) fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii();
        let mut rest = &*self.text;
        iter::from_fn(move || {
            rest = past_comments(rest);
            let first = rest.chars().next()?;
            let token;
            (token, rest) = match first {
                '`' | '\'' | '"' => self.quoted(&rest[1..], first),
                _ if is_word(first) => {
                    let (word, rest) =
                        rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
                    (Token::Word(word), rest)
                }
                _ => (Token::Symbol(first), &rest[1..]),
            };
            Some(token)
        })
    }

    fn quoted<'t>(&self, text: &'t str, quote: char) -> (Token<'t>, &'t str) {
        let is_name = quote == '`' || quote == '"' && self.mode & ANSI_QUOTES != 0;
        let escapes = !is_name && self.mode & NO_BACKSLASH_ESCAPES == 0;
        let (mut name, mut chars) = (String::new(), text.chars());
        while let Some(c) = chars.next() {
            if c == quote && !chars.as_str().starts_with(quote) {
                break;
            }
            if c == quote || c == '\\' && escapes {
                chars.next();
            }
            name.extend(is_name.then_some(c));
        }
        (if is_name { Token::QuotedName(name) } else { Token::Literal }, chars.as_str())
    }
}

fn past_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        let after = |end| text.get(1..).and_then(|it| it.split_once(end)).map_or("", |it| it.1);
        text = match text.as_bytes() {
            [b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..] => {
                after("!").trim_start_matches(|c: char| c.is_ascii_digit())
            }
            [b'*', b'/', ..] => &text[2..],
            [b'/', b'*', ..] => text[2..].split_once("*/").map_or("", |it| it.1),
            [b'#', ..] | [b'-', b'-', ..=b' ', ..] => after("\n"),
            _ => return text,
        };
    }
}
