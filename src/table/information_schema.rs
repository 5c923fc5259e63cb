//! A schema as rows of `information_schema.COLUMNS`: in JSON, TSV or CSV.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use serde_json::{Value as Json, json};

use super::{ColumnDef, Schema, TableDef};
use crate::sql_text::{ColumnKey, Declaration, Generated, charset_named, collation_named};
use crate::{Error, Result};

/// The primary key that `sql_generate_invisible_primary_key` adds in first place. With
/// `show_gipk_in_create_table_and_information_schema` off, only its position shows.
const INVISIBLE_KEY: (&str, &str) =
    ("my_row_id", "bigint unsigned PRIMARY KEY AUTO_INCREMENT INVISIBLE");

impl Schema {
    /// Reads rows of `information_schema.COLUMNS`, as a JSON array or as JSON Lines.
    ///
    /// `TABLE_SCHEMA`, `TABLE_NAME`, `COLUMN_NAME`, `ORDINAL_POSITION` and `COLUMN_TYPE` are needed.
    /// `COLLATION_NAME`, `IS_NULLABLE`, `COLUMN_KEY` and `EXTRA` are used if present. Keys may be in
    /// any letter case, and rows in any order. [`read`](Self::read) takes other forms too.
    ///
    /// # Errors
    /// If the text is not such rows, or a table's positions have a gap or a repeat.
    pub fn from_json(text: &str) -> Result<Self> {
        let mut tables = Tables::default();
        let mut number = 0;
        let text = text.trim_start_matches('\u{feff}');
        for item in serde_json::Deserializer::from_str(text).into_iter() {
            let item =
                item.map_err(|error| Error::invalid(format!("the schema is not JSON: {error}")))?;
            for row in if let Json::Array(rows) = item { rows } else { vec![item] } {
                number += 1;
                let field = |key: &str| match row
                    .as_object()?
                    .iter()
                    .find(|(name, _)| name.eq_ignore_ascii_case(key))?
                    .1
                {
                    Json::Null => None,
                    Json::String(text) => Some(text.clone()),
                    other => Some(other.to_string()),
                };
                tables.add(&Row { field: &field, unit: "row", number })?;
            }
        }
        tables.into_schema()
    }

    /// Writes a line of JSON for each column, as [`from_json`](Self::from_json) reads them. What is
    /// not known is `null`.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn write_json(&self, mut out: impl Write) -> Result<()> {
        for table in self.tables() {
            for (column, position) in table.columns.iter().zip(1..) {
                write_row(table, column, position, &mut out)?;
            }
        }
        Ok(())
    }
}

fn write_row(
    table: &TableDef,
    column: &ColumnDef,
    position: usize,
    out: &mut impl Write,
) -> Result<()> {
    let declared = &column.declaration;
    let collation = declared.collation.filter(|_| !declared.is_binary());
    // One that is newer than this crate goes by its character set's usual one.
    let collation = collation.and_then(|it| it.name().or(it.charset()?.default_collation().name()));
    let key = match declared.key {
        ColumnKey::None => "",
        ColumnKey::Multiple => "MUL",
        ColumnKey::Unique => "UNI",
        ColumnKey::Primary => "PRI",
    };
    let extras = [
        (declared.auto_increment, "auto_increment"),
        (declared.generated == Some(Generated::Virtual), "VIRTUAL GENERATED"),
        (declared.generated == Some(Generated::Stored), "STORED GENERATED"),
        (declared.invisible == Some(true), "INVISIBLE"),
    ];
    let extras: Vec<_> = extras.into_iter().filter_map(|(has, word)| has.then_some(word)).collect();
    let fields = [
        ("TABLE_SCHEMA", json!(table.database())),
        ("TABLE_NAME", json!(table.name())),
        ("COLUMN_NAME", json!(column.name)),
        ("ORDINAL_POSITION", json!(position)),
        ("COLUMN_TYPE", json!(column.sql_type())),
        ("IS_NULLABLE", json!(declared.nullable.map(|is| if is { "YES" } else { "NO" }))),
        ("COLLATION_NAME", json!(collation)),
        ("COLUMN_KEY", json!(key)),
        ("EXTRA", json!(declared.generated.map(|_| extras.join(" ")))),
    ];
    let fields = fields.map(|(name, value)| format!("\"{name}\":{value}"));
    Ok(writeln!(out, "{{{}}}", fields.join(","))?)
}

/// What stands between the fields, if this line is a header of such rows.
pub(crate) fn header_delimiter(line: &[u8]) -> Option<u8> {
    let line = line.to_ascii_uppercase();
    let is_header_with = |delimiter: &u8| {
        let names = || line.split(|byte| byte == delimiter).map(bare_heading);
        names().count() > 1 && names().any(|name| name == b"COLUMN_NAME" || name == b"TABLE_NAME")
    };
    b"\t,;".iter().copied().find(is_header_with)
}

fn bare_heading(heading: &[u8]) -> &[u8] {
    let heading = heading.trim_ascii();
    heading.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(heading)
}

/// Reads TSV as the `mysql` client's batch mode writes it, or CSV.
#[cfg(feature = "csv")]
pub(crate) fn read_delimited(input: impl Read, delimiter: u8) -> Result<Schema> {
    let refuse = |error: csv::Error| Error::invalid(format!("the schema cannot be read: {error}"));
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(input);
    let headings = reader.headers().map_err(refuse)?.clone();
    // A name may start with a space, so fields are trimmed only if the header is spaced out too.
    let is_spaced_out = headings.iter().any(|heading| heading != heading.trim());
    let mut tables = Tables::default();
    for record in reader.records() {
        let mut record = record.map_err(refuse)?;
        let number = record.position().map_or(0, csv::Position::line);
        if is_spaced_out {
            record.trim();
        }
        if record.iter().all(|text| text.trim().is_empty()) {
            continue;
        }
        let field = |key: &str| {
            let at =
                headings.iter().position(|heading| heading.trim().eq_ignore_ascii_case(key))?;
            let text = record.get(at).filter(|text| *text != "\\N")?;
            if delimiter != b'\t' {
                return Some(text.into());
            }
            String::from_utf8(unescape_batch(text.as_bytes())).ok()
        };
        let row = Row { field: &field, unit: "line", number };
        // TSV may have more: `--raw` leaves the tabs in a column's comment, which is not read.
        if delimiter != b'\t' && record.iter().skip(headings.len()).any(|text| !text.is_empty()) {
            return Err(row.wrong(
                "more fields than its header; put a type such as decimal(10,2) in double quotes, \
                 with no space before them"
                    .into(),
            ));
        }
        tables.add(&row)?;
    }
    tables.into_schema()
}

#[cfg(not(feature = "csv"))]
pub(crate) fn read_delimited(_: impl Read, _: u8) -> Result<Schema> {
    Err(Error::feature_disabled("a schema in TSV or CSV", "csv"))
}

/// Undoes the escapes of the `mysql` client's batch mode.
pub(crate) fn unescape_batch(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [] => return plain,
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', b'0', rest @ ..] => (b'\0', rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        plain.push(byte);
        text = rest;
    }
}

/// The columns so far with their positions, by database and table.
#[derive(Default)]
struct Tables(BTreeMap<(String, String), Vec<(usize, ColumnDef)>>);

impl Tables {
    fn add(&mut self, row: &Row<'_>) -> Result<()> {
        // An empty database is that of a definition which serves for every database.
        let table = (row.needed("TABLE_SCHEMA")?, row.filled("TABLE_NAME")?);
        self.0.entry(table).or_default().push((row.position()?, row.column()?));
        Ok(())
    }

    fn into_schema(self) -> Result<Schema> {
        if self.0.is_empty() {
            return Err(Error::invalid("the schema has no rows"));
        }
        let tables = self.0.into_iter();
        tables
            .map(|((database, name), columns)| assemble(TableDef::new(database, name), columns))
            .collect()
    }
}

fn assemble(mut table: TableDef, mut columns: Vec<(usize, ColumnDef)>) -> Result<TableDef> {
    columns.sort_by_key(|&(position, _)| position);
    let has_key = columns.iter().any(|(_, column)| column.is_in_primary_key());
    if columns.first().is_some_and(|&(position, _)| position == 2) && !has_key {
        table = table.column(INVISIBLE_KEY.0, INVISIBLE_KEY.1);
    }
    for (position, column) in columns {
        let expected = table.columns.len() + 1;
        if position != expected {
            let cause = format!("its ORDINAL_POSITION is {position}, but {expected} comes next");
            return Err(Error::invalid(cause).in_table(&table).in_column(&column.name));
        }
        table.columns.push(column);
    }
    Ok(table)
}

struct Row<'a> {
    /// Looks a field up by its name in any letter case.
    field: &'a dyn Fn(&str) -> Option<String>,
    /// What `number` counts.
    unit: &'static str,
    number: u64,
}

impl Row<'_> {
    fn wrong(&self, what: String) -> Error {
        Error::invalid(format!("{} {} of the schema has {what}", self.unit, self.number))
    }

    fn needed(&self, key: &str) -> Result<String> {
        (self.field)(key).ok_or_else(|| self.wrong(format!("no {key}")))
    }

    fn filled(&self, key: &str) -> Result<String> {
        let text = self.needed(key)?;
        if text.trim().is_empty() {
            return Err(self.wrong(format!("an empty {key}")));
        }
        Ok(text)
    }

    /// A field in capitals. Exports spell a missing one in several ways.
    fn keyword(&self, key: &str) -> Option<String> {
        let word = (self.field)(key)?.trim().to_ascii_uppercase();
        (!word.is_empty() && word != "NULL").then_some(word)
    }

    fn position(&self) -> Result<usize> {
        let text = self.needed("ORDINAL_POSITION")?;
        text.trim().parse().map_err(|_| self.wrong(format!("{text:?} for its ORDINAL_POSITION")))
    }

    fn column(&self) -> Result<ColumnDef> {
        let declaration = Declaration::parse(&self.needed("COLUMN_TYPE")?);
        let declaration = declaration.and_then(|declaration| self.add_attributes(declaration));
        Ok(ColumnDef::checked(self.filled("COLUMN_NAME")?, declaration))
    }

    fn add_attributes(&self, mut declared: Declaration) -> Result<Declaration> {
        let collation = match (self.keyword("COLLATION_NAME"), self.keyword("CHARACTER_SET_NAME")) {
            (Some(collation), _) => Some(collation_named(&collation)?),
            (None, Some(charset)) => Some(charset_named(&charset)?.default_collation()),
            (None, None) => None,
        };
        if declared.data_type.has_charset() && !declared.is_binary() {
            declared.collation = collation.or(declared.collation);
        }
        declared.doubt_labels();
        match self.keyword("IS_NULLABLE").as_deref() {
            Some("YES" | "TRUE") => declared.nullable = Some(true),
            Some("NO" | "FALSE") => declared.nullable = Some(false),
            Some(other) => {
                return Err(self.wrong(format!("{other:?} for IS_NULLABLE, not YES or NO")));
            }
            None => {}
        }
        declared.key = match self.keyword("COLUMN_KEY").as_deref() {
            Some("PRI") => ColumnKey::Primary,
            Some("UNI") => ColumnKey::Unique,
            Some(_) => ColumnKey::Multiple,
            None => declared.key,
        };
        if let Some(extra) = (self.field)("EXTRA") {
            // DEFAULT_GENERATED only marks a default that is an expression.
            let has = |word: &str| extra.split([' ', ',']).any(|it| it.eq_ignore_ascii_case(word));
            declared.generated = Some(if has("VIRTUAL") {
                Generated::Virtual
            } else if has("GENERATED") || has("PERSISTENT") {
                Generated::Stored
            } else {
                Generated::No
            });
            declared.invisible = Some(has("INVISIBLE"));
            declared.auto_increment = has("auto_increment");
        }
        Ok(declared)
    }
}

#[cfg(all(test, feature = "csv"))]
mod tests {
    use super::*;

    const HEADER: &str = "TABLE_SCHEMA,TABLE_NAME,COLUMN_NAME,ORDINAL_POSITION,COLUMN_TYPE";

    /// The first column's whole name, or the error.
    fn first_column(text: &str) -> String {
        match Schema::read(text.as_bytes()) {
            Ok(schema) => {
                let table = schema.tables().next().unwrap();
                format!("{}.{}.{}", table.database(), table.name(), table.columns[0].name)
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn spaces_belong_to_a_name_unless_the_header_has_them_too() {
        let clean = format!("{HEADER}\nd,t,id,1,int\n");
        assert_eq!(first_column(&clean.replace(',', ", ")), "d.t.id");
        assert_eq!(first_column(&clean.replace(',', " ; ")), "d.t.id");
        assert_eq!(first_column(&clean.replace(",id", ", id")), "d.t. id");
    }

    #[test]
    fn a_comma_outside_quotes_is_named() {
        let with_type = |text| first_column(&format!("{HEADER}\nd,t,id,1,{text}\n"));
        assert_eq!(with_type("\"decimal(10,2)\","), "d.t.id");
        for text in ["decimal(10,2)", " \"decimal(10,2)\""] {
            let error = with_type(text);
            assert!(error.starts_with("line 2 of the schema has more fields than"), "{error}");
        }
    }

    #[test]
    fn only_the_database_may_have_no_name() {
        let with_row = |row| first_column(&format!("{HEADER}\n{row}\n"));
        assert_eq!(with_row(",t,id,1,int"), ".t.id");
        assert_eq!(with_row("d,,id,1,int"), "line 2 of the schema has an empty TABLE_NAME");
        assert_eq!(with_row("d,t, ,1,int"), "line 2 of the schema has an empty COLUMN_NAME");
        let json = r#"{"TABLE_SCHEMA": "d", "TABLE_NAME": "t", "COLUMN_NAME": "",
                       "ORDINAL_POSITION": 1, "COLUMN_TYPE": "int"}"#;
        assert_eq!(first_column(json), "row 1 of the schema has an empty COLUMN_NAME");
    }
}
