//! The names anywhere in a statement, for when its grammar is not known or does not matter.

use std::iter;
use std::ops::Range;

use super::{Command, Object, Statement, WrittenName};
use crate::sql_text::{SqlMode, Token, Tokens};
use crate::{Error, Result};

/// A word or a quoted name.
struct Mention<'a> {
    token: Token<'a>,
    range: Range<usize>,
    /// The name before its dot.
    qualifier: Option<Token<'a>>,
    /// How many dots follow in the same name: 2 for the `d` of `d.t.c`.
    dots_after: usize,
}

fn mentions(mut input: Tokens<'_>) -> impl Iterator<Item = Mention<'_>> {
    let mut previous = None;
    iter::from_fn(move || {
        while !input.first().is_name() {
            previous = previous.filter(|_| input.first().is_symbol(b'.'));
            input.next()?;
        }
        let rest = input.rest();
        let has_dot = |place: Tokens<'_>| place.first().is_symbol(b'.');
        let dots_after =
            if has_dot(rest) { 1 + usize::from(has_dot(rest.rest().rest())) } else { 0 };
        let token = input.first();
        let mention =
            Mention { token, range: input.range_to(&rest), qualifier: previous, dots_after };
        previous = (dots_after > 0).then_some(token);
        input = rest;
        Some(mention)
    })
}

fn as_tables(input: Tokens<'_>) -> impl Iterator<Item = WrittenName> {
    let text = move |token: Token<'_>| {
        token.text(input.syntax).unwrap_or(String::from_utf8_lossy(token.bytes)).into_owned()
    };
    mentions(input).map(move |mention| WrittenName {
        database: mention.qualifier.map(text),
        table: text(mention.token),
    })
}

impl<'a> Statement<'a> {
    /// Every word and quoted name, each taken for a table.
    pub(crate) fn mentioned_tables(&self) -> impl Iterator<Item = WrittenName> + use<'a> {
        as_tables(self.tokens())
    }

    /// Those, and the ones that `ANSI_QUOTES` would show. A statement is logged with the `sql_mode`
    /// that it ran under, which after `PREPARE` or `SET STATEMENT` is not the one it was read under.
    pub(crate) fn mentioned_tables_in_any_mode(
        &self,
    ) -> impl Iterator<Item = WrittenName> + use<'a> {
        let mut ansi = self.syntax();
        ansi.sql_mode.0 |= SqlMode::ANSI_QUOTES.0;
        self.mentioned_tables().chain(as_tables(Tokens::new(self.text, ansi)))
    }

    /// Whether this name may be anywhere in the text, in any letter case. It looks inside quotes
    /// and comments too, so it holds for a note, whose `sql_mode` is not logged.
    pub(crate) fn may_mention(&self, name: &str) -> bool {
        // In a character set that is not known, a name outside ASCII could be any such bytes.
        if !name.is_ascii() && self.syntax().decode(self.text).is_none() {
            return true;
        }
        let text = self.text().to_lowercase();
        let name = name.to_lowercase();
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$';
        [name.replace('`', "``"), name.replace('"', "\"\"")].iter().any(|spelling| {
            text.match_indices(spelling).any(|(at, _)| {
                !text[..at].ends_with(is_word) && !text[at + spelling.len()..].starts_with(is_word)
            })
        })
    }

    /// The text with the databases that `rename` gives new names, or `None` if it names none of them.
    ///
    /// # Errors
    /// If such a name could also be a table's or an alias, as in `shop.id` beside a table `shop`, or
    /// the client's character set cannot hold the new one.
    pub(crate) fn with_databases_renamed<'n>(
        &self,
        rename: impl Fn(&str) -> Option<&'n str>,
    ) -> Result<Option<Vec<u8>>> {
        let head = self.head();
        let syntax = head.rest.syntax;
        let is_about_database =
            head.command.object() == Some(Object::Database) || head.command == Command::Use;
        let mut renamed = Vec::new();
        let mut copied = 0;
        // The old names that stand before one dot, and those that stand where no database can.
        let mut qualifiers = Vec::new();
        let mut others = Vec::new();
        for mention in mentions(self.tokens()) {
            let Some(old) = mention.token.text(syntax) else { continue };
            let Some(new) = rename(&old).filter(|new| *new != old) else { continue };
            let is_subject = is_about_database && mention.range.start == head.rest.offset();
            let is_database = is_subject || mention.qualifier.is_none() && mention.dots_after > 0;
            let seen = if is_database { &mut qualifiers } else { &mut others };
            if mention.dots_after < 2 && !is_subject && !seen.contains(&old) {
                seen.push(old);
            }
            if is_database {
                let cause = || format!("character set {} cannot hold {new:?}", syntax.charset);
                renamed.extend_from_slice(&self.text[copied..mention.range.start]);
                renamed.extend(syntax.quote_name(new).ok_or_else(|| Error::invalid(cause()))?);
                copied = mention.range.end;
            }
        }
        if let Some(name) = qualifiers.iter().find(|name| others.contains(name)) {
            let cause = format!("in this statement, {name:?} may be a database or a table");
            return Err(Error::unsupported(cause));
        }
        Ok((copied > 0).then(|| [&renamed, &self.text[copied..]].concat()))
    }
}
