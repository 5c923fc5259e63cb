//! The tables that a statement writes, and what else its text shows of its effect on rows.

use std::ops::Range;

use nom::Parser;
use nom::combinator::{map, opt};
use nom::sequence::{preceded, terminated};

use super::{Command, Head, Object, TableName, joins};
use crate::sql_text::Tokens;
use crate::sql_text::parse::{
    Parsed, expected, keyword, list, name, name_or_string, number, past, qualified_name, step,
    step_until,
};

/// A table's name as a statement has it, perhaps without its database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WrittenName {
    pub(crate) database: Option<String>,
    pub(crate) table: String,
}

impl WrittenName {
    pub(crate) fn resolve(self, default_database: &str) -> TableName {
        TableName::new(self.database.unwrap_or_else(|| default_database.into()), self.table)
    }
}

/// What a statement writes or defines. A trigger counts as its table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Targets {
    /// In the order of the text. Of `ALTER TABLE`, the altered one is first.
    pub(crate) tables: Vec<WrittenName>,
    /// False if some may only be read: a multi-table `UPDATE` need not say whose columns it sets.
    pub(crate) is_exact: bool,
}

impl Targets {
    pub(super) fn exactly(tables: Vec<WrittenName>) -> Self {
        Self { tables, is_exact: true }
    }

    pub(super) fn none() -> Self {
        Self::exactly(Vec::new())
    }

    pub(super) fn one(table: String) -> Self {
        Self::exactly(vec![WrittenName { database: None, table }])
    }

    pub(super) fn parse(head: &Head<'_>) -> Option<Self> {
        let input = head.rest;
        let one = |input| map(table_name, |table| vec![table]).parse(input);
        let tables = match (head.command, head.command.object()) {
            (Command::Update, _) => return joins::update(input).ok().map(|(_, found)| found),
            (Command::Delete, _) => return joins::delete(input).ok().map(|(_, found)| found),
            (Command::Call | Command::Unknown | Command::Drop(Object::Trigger), _) => return None,
            (Command::Insert, _) => one(input.skip_any(&["INTO"])),
            (Command::Truncate, _) => one(input.skip_any(&["TABLE"])),
            (Command::Load, _) => preceded(past("INTO TABLE"), one).parse(input),
            (Command::Analyze | Command::Repair, _) => list(table_name)(input),
            (Command::Alter(Object::Table), _) => altered_tables(input),
            (Command::Rename(Object::Table), _) => {
                map(renames, |pairs| pairs.into_iter().flatten().collect()).parse(input)
            }
            (Command::Drop(Object::Table | Object::View | Object::Sequence), _) => {
                list(table_name)(input)
            }
            (_, Some(Object::Table | Object::View | Object::Sequence)) => one(input),
            (_, Some(Object::Index | Object::Trigger)) => preceded(past("ON"), one).parse(input),
            _ => return Some(Self::none()),
        };
        tables.ok().map(|(_, tables)| Self::exactly(tables))
    }
}

pub(crate) fn table_name(input: Tokens<'_>) -> Parsed<'_, WrittenName> {
    map(qualified_name, |(database, table)| WrittenName { database, table }).parse(input)
}

/// A table's name, and the `WAIT 5` or `NOWAIT` that MariaDB takes after it.
pub(crate) fn locked_table(input: Tokens<'_>) -> Parsed<'_, WrittenName> {
    let (input, table) = terminated(table_name, opt((keyword("WAIT"), number))).parse(input)?;
    Ok((input.skip_any(&["NOWAIT"]), table))
}

/// The old and new names of `RENAME TABLE`.
pub(crate) fn renames(input: Tokens<'_>) -> Parsed<'_, Vec<[WrittenName; 2]>> {
    list(|input| {
        map((locked_table, keyword("TO"), table_name), |(old, (), new)| [old, new]).parse(input)
    })(input)
}

/// The name after `DATABASE`, which `ALTER DATABASE` may leave out.
pub(crate) fn database_name<'a>(head: &Head<'a>) -> Parsed<'a, Option<String>> {
    let input = head.rest;
    // These are options if a value follows, and otherwise could be the name.
    let is_option = |word| {
        input.after(word).is_some_and(|rest| {
            !rest.first().is_any(&["DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE"])
        })
    };
    let has_no_name = head.command == Command::Alter(Object::Database)
        && (input.first().is_any(&["DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ"])
            || ["CHARSET", "ENCRYPTION", "COMMENT"].into_iter().any(is_option));
    if has_no_name { Ok((input, None)) } else { map(name, Some).parse(input) }
}

/// A clause of `ALTER TABLE` that names another table, or moves rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TableClause {
    RenameTo(WrittenName),
    ExchangePartition(WrittenName),
    /// MariaDB's `CONVERT PARTITION ... TO TABLE`, which makes that table.
    PartitionToTable(WrittenName),
    /// MariaDB's `CONVERT TABLE ... TO PARTITION`, which ends that table.
    TableToPartition(WrittenName),
    /// Partitions are dropped or truncated, or a tablespace is discarded or imported.
    ReplaceRows,
}

pub(crate) fn table_clause(input: Tokens<'_>) -> Parsed<'_, TableClause> {
    let other_table = |input| preceded(past("TABLE"), table_name).parse(input);
    if let Some(rest) = input.after("RENAME") {
        if rest.first().is_any(&["COLUMN", "INDEX", "KEY"]) {
            return expected(rest, "a table");
        }
        let rest = rest.skip_any(&["TO", "AS"]).skip_symbol(b'=');
        map(table_name, TableClause::RenameTo).parse(rest)
    } else if let Some(rest) = input.after("EXCHANGE PARTITION") {
        map(other_table, TableClause::ExchangePartition).parse(rest)
    } else if let Some(rest) = input.after("CONVERT PARTITION") {
        map(other_table, TableClause::PartitionToTable).parse(rest)
    } else if let Some(rest) = input.after("CONVERT TABLE") {
        map(table_name, TableClause::TableToPartition).parse(rest)
    } else if let Some(rest) = input.after_any(REPLACE_ROWS) {
        Ok((rest, TableClause::ReplaceRows))
    } else {
        expected(input, "a clause")
    }
}

#[rustfmt::skip]
const REPLACE_ROWS: &[&str] = &[
    "DROP PARTITION", "TRUNCATE PARTITION", "DISCARD PARTITION", "IMPORT PARTITION",
    "DISCARD TABLESPACE", "IMPORT TABLESPACE",
];

/// Those among the clauses of `ALTER TABLE`.
fn table_clauses(mut input: Tokens<'_>) -> Parsed<'_, Vec<TableClause>> {
    let mut clauses = Vec::new();
    while !input.is_at_end() {
        if let Ok((rest, clause)) = table_clause(input) {
            clauses.push(clause);
            input = rest;
        } else {
            (input, ()) = step(input)?;
        }
    }
    Ok((input, clauses))
}

fn altered_tables(input: Tokens<'_>) -> Parsed<'_, Vec<WrittenName>> {
    let (input, (altered, clauses)) = (table_name, table_clauses).parse(input)?;
    let others = clauses.into_iter().filter_map(|clause| match clause {
        TableClause::RenameTo(table)
        | TableClause::ExchangePartition(table)
        | TableClause::PartitionToTable(table)
        | TableClause::TableToPartition(table) => Some(table),
        TableClause::ReplaceRows => None,
    });
    Ok((input, [altered].into_iter().chain(others).collect()))
}

/// Whether DDL adds rows to a table or removes some.
pub(super) fn moves_rows(head: &Head<'_>) -> bool {
    match head.command {
        Command::Create(Object::Table) => !head.is_temporary && has_query(head.rest),
        Command::Alter(Object::Table) => {
            let moves = |clause: &TableClause| !matches!(clause, TableClause::RenameTo(_));
            let Ok((input, _)) = table_name(head.rest) else { return true };
            head.ignores
                || table_clauses(input).map_or(true, |(_, clauses)| clauses.iter().any(moves))
                || step_until(loses_rows)(input).is_ok_and(|(place, ())| loses_rows(place))
        }
        _ => false,
    }
}

/// Whether this clause of `ALTER TABLE` may leave rows out as it copies the table.
fn loses_rows(clause: Tokens<'_>) -> bool {
    if let Some(mut rest) = clause.after("REORGANIZE PARTITION") {
        // A range cannot shrink. A list can, and the rows that then fit nowhere are deleted.
        return rest.any(|token| token.is("IN"));
    }
    if let Some(rest) = clause.after("ENGINE") {
        let engine = name_or_string(rest.skip_symbol(b'='));
        return engine.is_ok_and(|(_, engine)| engine.eq_ignore_ascii_case("BLACKHOLE"));
    }
    // A table's history is logged as rows of it.
    clause.after("DROP SYSTEM VERSIONING").is_some()
}

/// Whether `CREATE TABLE` has a query. These words are reserved, and no definition may hold one.
pub(crate) fn has_query(mut input: Tokens<'_>) -> bool {
    while !input.is_at_end() {
        if let Some(rest) = input.after_any(&["VALUES LESS", "VALUES IN"]) {
            // The bounds of a partition.
            input = rest;
        } else if input.first().is_any(&["SELECT", "TABLE", "VALUES"]) {
            return true;
        } else if input.first().is_symbol(b'.') && input.rest().first().is_name() {
            // A name after a dot may be any word.
            input = input.rest().rest();
        } else {
            input = input.rest();
        }
    }
    false
}

pub(super) fn may_hold_values(head: &Head<'_>) -> bool {
    match head.command {
        // Servers empty a MEMORY table so after a restart.
        Command::Delete => !preceded(keyword("FROM"), table_name)
            .parse(head.rest)
            .is_ok_and(|(rest, _)| rest.is_at_end()),
        Command::Insert | Command::Update | Command::Load | Command::Call | Command::Unknown => {
            true
        }
        Command::Create(Object::Table) => has_query(head.rest),
        // A histogram that is loaded so lists a column's values.
        Command::Analyze => past("USING DATA").parse(head.rest).is_ok(),
        _ => false,
    }
}

pub(super) fn start_transaction(head: &Head<'_>) -> Option<Range<usize>> {
    if head.command != Command::Create(Object::Table) {
        return None;
    }
    let is_there = |place: Tokens<'_>| place.after("START TRANSACTION").is_some();
    let (start, ()) = preceded(table_name, step_until(is_there)).parse(head.rest).ok()?;
    let words = start.range_to(&start.after("START TRANSACTION")?);
    Some(words.start - usize::from(start.follows_space())..words.end)
}
