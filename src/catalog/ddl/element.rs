//! A column, a key or a constraint: the server's `table_element`.

use nom::Parser;
use nom::combinator::{cond, opt};
use nom::sequence::{delimited, preceded};

use super::{Clause, ColumnClause, Place};
use crate::catalog::definition::{Key, KeyKind, KeyPart};
use crate::sql_text::parse::{Parsed, flag, keyword, list, name, number, step, step_until, symbol};
use crate::sql_text::{ColumnKey, Tokens, column_text};

const KEY_KINDS: &[(KeyKind, &[&str])] = &[
    (KeyKind::Primary, &["PRIMARY KEY"]),
    (KeyKind::Unique, &["UNIQUE"]),
    (KeyKind::Index, &["KEY", "INDEX", "FULLTEXT", "SPATIAL", "VECTOR KEY", "VECTOR INDEX"]),
    (KeyKind::Foreign, &["FOREIGN KEY"]),
];

/// Reads one, and adds its clauses.
pub(super) fn element<'a>(
    input: Tokens<'a>,
    if_not_exists: bool,
    clauses: &mut Vec<Clause>,
) -> Parsed<'a, ()> {
    let (input, symbol) = constraint_name(input)?;
    if input.first().is("CHECK") {
        return to_next_clause(input);
    }
    if let Some(rest) = input.after_any(&["PERIOD FOR", "PERIOD IF NOT EXISTS FOR"]) {
        let (rest, (name, parts)) = (name, key_parts).parse(rest)?;
        let key = Key { name, kind: KeyKind::Period, parts, is_hash: false };
        clauses.push(Clause::AddKey { key, if_not_exists: true });
        return Ok((rest, ()));
    }
    for &(kind, phrases) in KEY_KINDS {
        if let Some(rest) = input.after_any(phrases) {
            return key(rest, kind, symbol).map(|(rest, clause)| (rest, clauses.push(clause)));
        }
    }
    let (input, column) = column_clause(input)?;
    let column = ColumnClause { is_conditional: if_not_exists, ..column };
    let implied = column.implied_clauses();
    clauses.push(Clause::AddColumn(column));
    clauses.extend(implied);
    Ok((input, ()))
}

pub(super) fn to_next_clause(input: Tokens<'_>) -> Parsed<'_, ()> {
    step_until(|place| place.first().is_symbol(b','))(input)
}

/// Old servers take `table.column` and `database.table.column` too.
pub(super) fn column_name(input: Tokens<'_>) -> Parsed<'_, String> {
    let (mut input, mut last) = name(input.skip_symbol(b'.'))?;
    while input.first().is_symbol(b'.') {
        (input, last) = name(input.rest())?;
    }
    Ok((input, last))
}

pub(super) fn column_clause(input: Tokens<'_>) -> Parsed<'_, ColumnClause> {
    let (input, name) = column_name(input)?;
    let (input, text) = column_text(input)?;
    let (input, place) = match input.after("FIRST") {
        Some(rest) => (rest, Some(Place::First)),
        None => opt(preceded(keyword("AFTER"), column_name.map(Place::After))).parse(input)?,
    };
    Ok((input, ColumnClause { name, text, place, is_conditional: false }))
}

impl ColumnClause {
    /// What its attributes say about the whole table.
    pub(super) fn implied_clauses(&self) -> Vec<Clause> {
        let is_primary = self.text.declaration.key == ColumnKey::Primary;
        let kinds = [
            (is_primary, KeyKind::Primary),
            (self.text.is_unique, if is_primary { KeyKind::InlineUnique } else { KeyKind::Unique }),
            (self.text.has_references, KeyKind::InlineForeign),
        ];
        let mut clauses = Vec::new();
        for (_, kind) in kinds.into_iter().filter(|&(has, _)| has) {
            let parts = vec![KeyPart::whole(&self.name)];
            let key = Key { name: String::new(), kind, parts, is_hash: false };
            clauses.push(Clause::AddKey { key, if_not_exists: self.is_conditional });
        }
        clauses.extend(self.text.is_versioned.then_some(Clause::SystemVersioning(true)));
        clauses
    }
}

/// `CONSTRAINT [name]`, if it is there.
fn constraint_name(input: Tokens<'_>) -> Parsed<'_, Option<String>> {
    let Some(rest) = input.after("CONSTRAINT") else { return Ok((input, None)) };
    let rest = rest.skip_any(&["IF NOT EXISTS"]);
    cond(!rest.first().is_any(&["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"]), name).parse(rest)
}

/// What follows the words that give a key's kind.
fn key(input: Tokens<'_>, kind: KeyKind, symbol: Option<String>) -> Parsed<'_, Clause> {
    let (input, if_not_exists) = flag("IF NOT EXISTS")(input.skip_any(&["KEY", "INDEX"]))?;
    let has_name = !input.first().is_symbol(b'(') && !input.first().is("USING");
    let (input, (own_name, is_hash, parts)) =
        (cond(has_name, column_name), index_type, key_parts).parse(input)?;
    let (input, is_hash) = index_options(input, is_hash)?;
    // The index of a foreign key is named after its constraint first.
    let name = if kind == KeyKind::Foreign { symbol.or(own_name) } else { own_name.or(symbol) };
    let key = Key { name: name.unwrap_or_default(), kind, parts, is_hash };
    Ok((input, Clause::AddKey { key, if_not_exists }))
}

/// The place after `USING BTREE` or the like, and whether that is a hash. `TYPE`, the old word for
/// `USING`, may also be the name of a table that a foreign key refers to.
fn after_method(input: Tokens<'_>) -> Option<(Tokens<'_>, bool)> {
    let method = input.after_any(&["USING", "TYPE"])?;
    let word = method.first();
    word.is_any(&["BTREE", "HASH", "RTREE"]).then(|| (method.rest(), word.is("HASH")))
}

/// Whether `USING HASH` is there. Any other method is passed over.
pub(super) fn index_type(input: Tokens<'_>) -> Parsed<'_, bool> {
    Ok(after_method(input).unwrap_or((input, false)))
}

/// Steps over what follows a key's parts. Returns whether the last method that is named is a hash.
pub(super) fn index_options(mut input: Tokens<'_>, mut is_hash: bool) -> Parsed<'_, bool> {
    let stops = |place: Tokens<'_>| after_method(place).is_some() || place.first().is_symbol(b',');
    loop {
        (input, ()) = step_until(stops)(input)?;
        let Some(method) = after_method(input) else { return Ok((input, is_hash)) };
        (input, is_hash) = method;
    }
}

pub(super) fn key_parts(input: Tokens<'_>) -> Parsed<'_, Vec<KeyPart>> {
    delimited(symbol("("), list(key_part), symbol(")")).parse(input)
}

fn key_part(input: Tokens<'_>) -> Parsed<'_, KeyPart> {
    let (input, part) = if input.first().is_symbol(b'(') {
        step.map(|()| KeyPart { column: None, prefix: None }).parse(input)?
    } else {
        let prefix = opt(delimited(symbol("("), number, symbol(")")));
        (name, prefix).map(|(name, prefix)| KeyPart { column: Some(name), prefix }).parse(input)?
    };
    Ok((input.skip_any(&["ASC", "DESC", "WITHOUT OVERLAPS"]), part))
}
