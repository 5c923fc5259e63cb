//! A statement's text as words, quoted names and symbols.

use std::borrow::Cow;

use crate::event::QueryEvent;
use crate::lexer::{self, Syntax};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(Cow<'a, str>),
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

/// Names are in UTF-8. Comments are skipped, but for those that servers run.
pub(super) fn tokens<'a>(query: &'a QueryEvent<'_>) -> impl Iterator<Item = Token<'a>> {
    let syntax = Syntax::of(query);
    let text = move |bytes| syntax.charset.decode(bytes).unwrap_or(String::from_utf8_lossy(bytes));
    let mut in_hint = false;
    syntax.tokens(&query.statement).filter_map(move |(token, bytes)| {
        // An optimizer hint comes between a statement's verb and its table.
        in_hint = bytes == b"/*+" || in_hint && bytes != b"/";
        match (token, bytes) {
            _ if in_hint => None,
            (lexer::Token::Word, _) => Some(Token::Word(text(bytes))),
            (lexer::Token::Name, [quote, name @ .., _]) => {
                let quote = char::from(*quote).to_string();
                Some(Token::QuotedName(text(name).replace(&quote.repeat(2), &quote)))
            }
            (lexer::Token::String | lexer::Token::Unclosed, _) => Some(Token::Literal),
            // These two end a comment that holds code.
            (lexer::Token::Symbol, &[symbol @ b'!'..=b'~']) if !b"*/".contains(&symbol) => {
                Some(Token::Symbol(symbol.into()))
            }
            _ => None,
        }
    })
}
