//! Which of the tables in an `UPDATE` or a `DELETE` it writes.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::{preceded, terminated};

use super::{Targets, WrittenName, table_name};
use crate::sql_text::parse::{Parsed, expected, keyword, list, name, step, step_until, symbol};
use crate::sql_text::{Tokens, same_name};

/// The most tables that servers join.
const MOST_JOINED: usize = 61;

const ENDS: &[&str] = &["SET", "WHERE", "ORDER BY", "LIMIT", "RETURNING"];
const JOINS: &[&str] = &["JOIN", "STRAIGHT_JOIN"];
/// What can follow a table, and is not its alias.
#[rustfmt::skip]
const NOT_ALIASES: &[&str] = &[
    "SET", "WHERE", "ORDER", "LIMIT", "RETURNING", "JOIN", "STRAIGHT_JOIN", "INNER", "CROSS", "LEFT",
    "RIGHT", "NATURAL", "ON", "USING", "USE", "FORCE", "IGNORE", "FOR", "BEFORE",
];

/// A table in a list of joins.
struct Reference {
    table: WrittenName,
    alias: Option<String>,
}

impl Reference {
    /// Whether `name` may stand for it. Letter case counts on some servers only.
    fn is_called(&self, name: &WrittenName) -> bool {
        let databases = name.database.as_ref().zip(self.table.database.as_ref());
        same_name(self.alias.as_ref().unwrap_or(&self.table.table), &name.table)
            && databases.is_none_or(|(one, other)| same_name(one, other))
    }
}

pub(super) fn update(input: Tokens<'_>) -> Parsed<'_, Targets> {
    let (input, references) = references(input)?;
    if references.len() == 1 {
        return Ok((input, select(references, None)));
    }
    let (input, owners) = preceded(keyword("SET"), list(assigned_table)).parse(input)?;
    Ok((input, select(references, owners.into_iter().collect())))
}

pub(super) fn delete(input: Tokens<'_>) -> Parsed<'_, Targets> {
    let deleted_tables = |input| list(deleted_table)(input);
    let (input, deleted) = match input.after_any(&["FROM", "HISTORY FROM"]) {
        Some(rest) => opt(terminated(deleted_tables, keyword("USING"))).parse(rest)?,
        None => terminated(deleted_tables, keyword("FROM")).map(Some).parse(input)?,
    };
    let (input, references) = references(input)?;
    Ok((input, select(references, deleted)))
}

/// The tables that `written` names, or all of them if it is not known.
fn select(mut references: Vec<Reference>, written: Option<Vec<WrittenName>>) -> Targets {
    let is_unique = |name| references.iter().filter(|it| it.is_called(name)).count() == 1;
    let written = written.as_ref().filter(|names| names.iter().all(is_unique));
    if let Some(names) = written {
        references.retain(|reference| names.iter().any(|name| reference.is_called(name)));
    }
    let is_exact = written.is_some() || references.len() == 1;
    Targets { tables: references.into_iter().map(|reference| reference.table).collect(), is_exact }
}

/// `t`, `d.t`, and either with `.*`.
fn deleted_table(input: Tokens<'_>) -> Parsed<'_, WrittenName> {
    let (input, (first, second)) = (name, opt(preceded(symbol("."), name))).parse(input)?;
    let table = match second {
        Some(table) => WrittenName { database: Some(first), table },
        None => WrittenName { database: None, table: first },
    };
    Ok((input.skip_symbol(b'.').skip_symbol(b'*'), table))
}

/// The table of `[[d.]t.]column = value`, if it is named.
fn assigned_table(input: Tokens<'_>) -> Parsed<'_, Option<WrittenName>> {
    let qualifier = || opt(terminated(name, symbol(".")));
    let (input, qualifiers) = (qualifier(), qualifier()).parse(input)?;
    let is_over =
        |place: Tokens<'_>| place.first().is_symbol(b',') || place.after_any(ENDS).is_some();
    let (input, ()) = preceded(name, step_until(is_over)).parse(input)?;
    Ok(match qualifiers {
        (database, Some(table)) => (input, Some(WrittenName { database, table })),
        (table, None) => (input, table.map(|table| WrittenName { database: None, table })),
    })
}

/// The named tables of a list of joins. Derived tables, `LATERAL` or not, and table functions cannot
/// be written.
fn references(mut input: Tokens<'_>) -> Parsed<'_, Vec<Reference>> {
    let mut found = Vec::new();
    let mut is_table_next = true;
    while !input.is_at_end() && input.after_any(ENDS).is_none() {
        let token = input.first();
        let opens_joins = is_table_next && token.is_symbol(b'(') && !is_subquery(input);
        if token.is_symbol(b',') || token.is_any(JOINS) || opens_joins {
            is_table_next = true;
            input = input.rest();
        } else if token.is_symbol(b')') {
            input = input.rest();
        } else if let Some(rest) = input.after_any(&["FOR JOIN", "FOR ORDER BY", "FOR GROUP BY"]) {
            // The end of an index hint.
            input = rest;
        } else if is_table_next && token.is_symbol(b'{') {
            // ODBC's `{ OJ a LEFT JOIN b ON ... }`.
            input = input.rest().rest();
        } else if is_table_next && token.is_name() && !input.rest().first().is_symbol(b'(') {
            if found.len() == MOST_JOINED {
                return expected(input, "fewer tables");
            }
            let (rest, reference) = reference(input)?;
            found.push(reference);
            is_table_next = false;
            input = rest;
        } else {
            is_table_next = false;
            (input, ()) = step(input)?;
        }
    }
    if found.is_empty() { expected(input, "a table") } else { Ok((input, found)) }
}

fn reference(input: Tokens<'_>) -> Parsed<'_, Reference> {
    let (input, table) = terminated(table_name, opt((keyword("PARTITION"), step))).parse(input)?;
    let has_alias = input.first().is_name() && !input.first().is_any(NOT_ALIASES);
    if !has_alias {
        return Ok((input, Reference { table, alias: None }));
    }
    let (input, alias) = name(input.skip_any(&["AS"]))?;
    Ok((input, Reference { table, alias: Some(alias) }))
}

/// Whether this bracket holds a query. Of several brackets in a row, the last one does.
fn is_subquery(input: Tokens<'_>) -> bool {
    input.rest().first().is_any(&["SELECT", "WITH", "VALUES", "TABLE"])
}
