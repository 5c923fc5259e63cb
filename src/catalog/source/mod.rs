//! Reading a schema in any of the forms that people have one in.

mod dump;

use std::io::{BufRead, BufReader, Read};

use super::{Catalog, stored};
use crate::table::{Schema, information_schema};
use crate::{Error, Result};

/// How much of a file tells its form.
const HEAD: u64 = 4096;
/// JSON is held whole.
const LARGEST_JSON: u64 = 1 << 30;

enum Contents {
    /// A list of columns says nothing of keys and defaults.
    Columns(Schema),
    Whole(Catalog),
}

impl Catalog {
    /// Reads the state of a server, which is taken to have no other tables, from any of:
    ///
    /// - the output of `mysqldump` or `mariadb-dump`, with or without data, of any size;
    /// - the text of `SHOW CREATE TABLE`, bare or as the `mysql` client prints it;
    /// - rows of `information_schema.COLUMNS`, as [JSON](Schema::from_json), or with the `csv`
    ///   feature as TSV or CSV with a header;
    /// - a catalog's [own JSON](Self::to_json).
    ///
    /// SQL is the better source, since it also has keys and default character sets. A table whose
    /// database it does not name is taken for that table in every database.
    ///
    /// # Errors
    /// With the line and the cause, if the text is none of these, or has no table or database.
    pub fn read(input: impl Read) -> Result<Self> {
        Ok(match read(input)? {
            Contents::Columns(schema) => schema.into(),
            Contents::Whole(catalog) => catalog,
        })
    }
}

impl Schema {
    /// Reads fixed definitions from any of the forms that [`Catalog::read`] takes.
    ///
    /// # Errors
    /// As that does.
    pub fn read(input: impl Read) -> Result<Self> {
        Ok(match read(input)? {
            Contents::Columns(schema) => schema,
            Contents::Whole(catalog) => catalog.schema(),
        })
    }
}

fn read(mut input: impl Read) -> Result<Contents> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD).read_to_end(&mut head)?;
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
    let start = head.trim_ascii_start();
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let input = BufReader::new(head.chain(input));
    if let [b'{' | b'[', ..] = start {
        read_json(input)
    } else if let Some(delimiter) = information_schema::header_delimiter(first_line) {
        information_schema::read_delimited(input, delimiter).map(Contents::Columns)
    } else if start.trim_ascii_end().contains(&b'\r') && !head.contains(&b'\n') {
        // A `--` comment would run to the end of the file.
        Err(Error::invalid("the schema's lines end in CR alone; save it with LF or CRLF line ends"))
    } else if dump::is_batch_header(first_line) {
        dump::read_batch(input).map(Contents::Whole)
    } else {
        dump::read(input).map(Contents::Whole)
    }
}

fn read_json(input: impl BufRead) -> Result<Contents> {
    let mut text = String::new();
    if input.take(LARGEST_JSON).read_to_string(&mut text)? as u64 == LARGEST_JSON {
        return Err(Error::limit("a schema in JSON is over 1 GiB"));
    }
    if stored::is_catalog(&text) {
        Catalog::from_json(&text).map(Contents::Whole)
    } else {
        Schema::from_json(&text).map(Contents::Columns)
    }
}
