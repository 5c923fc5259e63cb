//! SQL through the server's own client. Every call is a new connection.

use std::io::{Seek, Write};
use std::process::Command;

use super::{Server, output};

pub(crate) type Row = Vec<Option<String>>;

/// Column names with their values.
pub(super) type NamedRow = Vec<(String, Option<String>)>;

/// The fields of `information_schema.COLUMNS` that describe a column in text.
pub(crate) const COLUMN_FIELDS: [&str; 8] = [
    "TABLE_SCHEMA",
    "TABLE_NAME",
    "COLUMN_NAME",
    "COLUMN_TYPE",
    "IS_NULLABLE",
    "COLLATION_NAME",
    "COLUMN_KEY",
    "EXTRA",
];

impl Server {
    /// Runs statements separated by `;`.
    #[track_caller]
    pub(crate) fn execute(&self, sql: &str) {
        self.expect(self.try_execute(sql), sql);
    }

    pub(crate) fn try_execute(&self, sql: &str) -> Result<(), String> {
        self.pipe(sql.as_bytes()).map(drop)
    }

    /// The rows of all the statements' results. The client cannot pass on NUL bytes, and what is
    /// not UTF-8 is replaced, so select binary values through `HEX()`.
    #[track_caller]
    pub(crate) fn query(&self, sql: &str) -> Vec<Row> {
        self.expect(self.try_query(sql), sql)
    }

    pub(crate) fn try_query(&self, sql: &str) -> Result<Vec<Row>, String> {
        let rows = self.try_query_named(sql)?.into_iter();
        Ok(rows.map(|row| row.into_iter().map(|(_, value)| value).collect()).collect())
    }

    /// The result of a query that gives one value, not NULL.
    #[track_caller]
    pub(crate) fn value(&self, sql: &str) -> String {
        match &self.query(sql).concat()[..] {
            [Some(value)] => value.clone(),
            other => panic!("{}: {sql} gave {other:?}", self.install.name),
        }
    }

    /// Feeds a script to the client, up to its first error, and returns the batch-mode output.
    pub(crate) fn pipe(&self, script: &[u8]) -> Result<Vec<u8>, String> {
        self.run_client("--batch", script)
    }

    /// The databases' rows in `information_schema.COLUMNS`, as JSON Lines.
    pub(crate) fn schema(&self, databases: &[&str]) -> String {
        let members = COLUMN_FIELDS.map(|key| format!("'{key}', CONVERT({key} USING utf8mb4)"));
        let quote = |name: &&str| format!("'{}'", name.replace('\\', "\\\\").replace('\'', "''"));
        let rows = self.query(&format!(
            "SELECT JSON_OBJECT({}, 'ORDINAL_POSITION', ORDINAL_POSITION)
             FROM information_schema.COLUMNS WHERE TABLE_SCHEMA IN ({})
             ORDER BY TABLE_SCHEMA, TABLE_NAME, ORDINAL_POSITION",
            members.join(", "),
            databases.iter().map(quote).collect::<Vec<_>>().join(", "),
        ));
        rows.into_iter().flatten().flatten().map(|line| line + "\n").collect()
    }

    /// XML is the client's only format that tells NULL from `'NULL'`.
    pub(super) fn try_query_named(&self, sql: &str) -> Result<Vec<NamedRow>, String> {
        let xml = self.run_client("--xml", sql.as_bytes())?;
        let xml = String::from_utf8_lossy(&xml);
        let fields = |row: &str| row.split("<field name=\"").skip(1).map(parse_field).collect();
        Ok(xml.split("<row>").skip(1).map(fields).collect())
    }

    pub(super) fn run_client(&self, option: &str, script: &[u8]) -> Result<Vec<u8>, String> {
        // A file cannot fill up and block, as a pipe would while the output goes unread.
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(script).unwrap();
        input.rewind().unwrap();
        output(
            Command::new(self.install.program("mysql", "mariadb"))
                .args(["--no-defaults", "--protocol=socket", "--user=root"])
                .arg(format!("--socket={}", self.socket().display()))
                .args(["--default-character-set=utf8mb4", "--max-allowed-packet=1G"])
                .args(["--binary-mode", "--comments", "--local-infile", option])
                .stdin(input),
        )
    }

    #[track_caller]
    fn expect<T>(&self, result: Result<T, String>, sql: &str) -> T {
        match result {
            Ok(value) => value,
            Err(error) => panic!("{}: {error}\nin: {sql:.2000}", self.install.name),
        }
    }
}

/// Reads `name">value</field>` or `name" xsi:nil="true" />`.
fn parse_field(xml: &str) -> (String, Option<String>) {
    let (name, rest) = xml.split_once('"').unwrap();
    let value = rest.strip_prefix('>').map(|rest| rest.split_once("</field>").unwrap().0);
    (unescape(name), value.map(unescape))
}

fn unescape(xml: &str) -> String {
    xml.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}
