//! Random DDL on real servers, with the catalog compared with `information_schema` after each
//! statement. `BINLOG_DDL_STATEMENTS` and `BINLOG_SEED` set the length and the seed.

mod grammar;

use std::collections::BTreeMap;
use std::env;
use std::fs::File;

use binlog_codec::catalog::Catalog;
use binlog_codec::read::Stream;
use binlog_codec::table::Schema;
use binlog_codec::{Decoder, Reader};
use grammar::{DATABASES, Grammar, Tables};
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder};
use serde_json::Value as Json;

use crate::server::{COLUMN_FIELDS, Server, installs};

/// For each table, a line for each column with all that matters to a reader of rows.
type Description = BTreeMap<(String, String), Vec<String>>;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
#[ignore = "needs servers"]
fn the_catalog_follows_random_ddl() {
    let wanted = setting("BINLOG_DDL_STATEMENTS", 300);
    for install in installs() {
        let mut grammar = Grammar::new(install, setting("BINLOG_SEED", 1));
        let mut tally = Tally::default();
        // Some of these statements crash a server, and another then takes its place.
        while tally.accepted < wanted && tally.faults.len() < 10 {
            let server = install.server().start();
            let mut run = Run::new(&server);
            while tally.accepted < wanted && tally.faults.len() < 10 {
                let sql = grammar.statement(&run.tables());
                if run.send(&sql, &mut tally).is_err() {
                    println!("{} crashed at: {sql}", install.name);
                    break;
                }
            }
        }
        println!("{}: {} DDL statements accepted of {}", install.name, tally.accepted, tally.sent);
        println!(
            "{}: {} took another unique key for the primary",
            install.name, tally.other_stand_ins
        );
        assert!(tally.faults.is_empty(), "{}:\n{}", install.name, tally.faults.join("\n\n"));
        assert!(tally.other_stand_ins <= wanted / 2000);
    }
}

#[derive(Default)]
struct Tally {
    sent: u64,
    accepted: u64,
    faults: Vec<String>,
    /// With no primary key, the server took another unique key for one, and nothing else differed.
    /// It depends on an order of keys that the catalog does not wholly follow.
    other_stand_ins: u64,
}

struct Run {
    connection: Conn,
    /// It writes rows, under settings that let it.
    prober: Conn,
    log: Reader<Stream<File>>,
    expected: Description,
    /// The statements that were accepted since the tables were last dropped.
    history: Vec<String>,
}

impl Run {
    fn new(server: &Server) -> Self {
        let connect = || {
            let options = OptsBuilder::new().socket(server.socket().to_str()).user(Some("root"));
            Conn::new(options.init(vec!["SET NAMES utf8mb4", "SET sql_mode = ''"])).unwrap()
        };
        let log = Reader::open(server.logs().pop().unwrap()).unwrap();
        let log = log.with_decoder(Decoder::new().with_catalog(Catalog::new()));
        let (connection, prober) = (connect(), connect());
        let expected = Description::new();
        let mut run = Self { connection, prober, log, expected, history: Vec::new() };
        run.start_afresh();
        run
    }

    fn start_afresh(&mut self) {
        for database in DATABASES {
            let sql = format!(
                "SET foreign_key_checks = 0; DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database}"
            );
            self.connection.query_drop(sql).unwrap();
        }
        self.connection.query_drop(format!("USE {}", DATABASES[0])).unwrap();
        let _ = self.connection.query_drop("SET sql_generate_invisible_primary_key = 0");
        self.expected.clear();
        self.history.clear();
    }

    fn tables(&self) -> Tables {
        let name = |line: &String| line.split('|').next().unwrap().to_owned();
        let names = |(table, lines): (&(String, String), &Vec<String>)| {
            (table.clone(), lines.iter().map(name).collect())
        };
        self.expected.iter().map(names).collect()
    }

    /// Fails only if the server is gone.
    fn send(&mut self, sql: &str, tally: &mut Tally) -> mysql::Result<()> {
        tally.sent += 1;
        match self.connection.query_drop(sql) {
            Err(mysql::Error::MySqlError(_)) => return Ok(()),
            outcome => outcome?,
        }
        self.history.push(format!("{sql};"));
        if sql.starts_with("SET @@") || sql.starts_with("USE") {
            return Ok(());
        }
        tally.accepted += 1;
        let now = self.describe_server()?;
        let before = std::mem::replace(&mut self.expected, now);
        let changed =
            self.expected.keys().filter(|name| before.get(name) != self.expected.get(name));
        for (database, table) in changed {
            // Its table map shows the hidden columns. Not every table takes a row of defaults.
            let _ = self
                .prober
                .query_drop(format!("INSERT IGNORE INTO `{database}`.`{table}` () VALUES ()"));
            let _ = self.prober.query_drop(format!("DELETE FROM `{database}`.`{table}`"));
        }
        if let Err(fault) = self.compare() {
            if self.differs_in_stand_ins_alone()? {
                tally.other_stand_ins += 1;
            } else {
                tally.faults.push(format!("{fault}\nafter:\n{}", self.history.join("\n")));
            }
            self.start_afresh();
        } else if self.history.len() >= 500 {
            self.start_afresh();
        }
        Ok(())
    }

    fn compare(&mut self) -> Result<(), String> {
        let mut unnamed = None;
        while let Some(event) = self.log.next_event().unwrap() {
            let table = event.rows().unwrap().map(|rows| rows.table());
            let is_unnamed = |table: &&binlog_codec::table::Table| {
                table
                    .columns()
                    .iter()
                    .any(|column| column.name().is_none() || column.is_ambiguous())
            };
            unnamed = unnamed.or(table.filter(is_unnamed).map(ToString::to_string));
        }
        let warnings = self.log.take_warnings();
        let found = describe_catalog(&self.log.decoder().catalog().unwrap().schema());
        let differs = |name: &&(String, String)| found.get(name) != self.expected.get(name);
        if let Some(name) = self.expected.keys().chain(found.keys()).find(differs) {
            let (expected, found) = (self.expected.get(name), found.get(name));
            return Err(format!(
                "{name:?} {warnings:?}\n  expected {expected:?}\n  found    {found:?}"
            ));
        }
        unnamed
            .map_or(Ok(()), |table| Err(format!("rows of {table} are not described: {warnings:?}")))
    }

    fn differs_in_stand_ins_alone(&mut self) -> mysql::Result<bool> {
        let found = describe_catalog(&self.log.decoder().catalog().unwrap().schema());
        let mut differing =
            self.expected.iter().filter(|(name, lines)| found.get(name) != Some(lines));
        let Some((name, lines)) = differing.next().filter(|_| found.len() == self.expected.len())
        else {
            return Ok(false);
        };
        let without_keys = |lines: &Vec<String>| lines.concat().replace("|true|", "|false|");
        let query = format!("SHOW INDEX FROM `{}`.`{}` WHERE Key_name = 'PRIMARY'", name.0, name.1);
        let has_primary_key = self.prober.query_first::<mysql::Row, _>(query)?.is_some();
        Ok(!has_primary_key
            && differing.next().is_none()
            && found.get(name).map(without_keys) == Some(without_keys(lines)))
    }

    fn describe_server(&mut self) -> mysql::Result<Description> {
        let query = format!(
            "SELECT {} FROM information_schema.COLUMNS WHERE TABLE_SCHEMA IN ('{}')
             ORDER BY ORDINAL_POSITION",
            COLUMN_FIELDS.join(", "),
            DATABASES.join("', '"),
        );
        let fields =
            |row: mysql::Row| std::array::from_fn(|at| row.get::<Option<String>, _>(at).unwrap());
        self.prober.query_map(query, fields).map(describe)
    }
}

fn describe_catalog(schema: &Schema) -> Description {
    let mut lines = Vec::new();
    schema.write_json(&mut lines).unwrap();
    let rows = serde_json::Deserializer::from_slice(&lines).into_iter::<Json>().map(Result::unwrap);
    describe(
        rows.map(|row| COLUMN_FIELDS.map(|name| row[name].as_str().map(String::from))).collect(),
    )
}

fn describe(rows: Vec<[Option<String>; 8]>) -> Description {
    let mut description = Description::new();
    for row in rows {
        let [database, table, name, sql_type, nullable, collation, key, extra] =
            row.map(Option::unwrap_or_default);
        let collation = collation.replace("utf8_", "utf8mb3_").replace("binary", "");
        let extra = ["VIRTUAL", "STORED", "INVISIBLE"].map(|word| extra.contains(word));
        let sql_type = without_display_width(&sql_type);
        let line = format!("{name}|{sql_type}|{nullable}|{collation}|{}|{extra:?}", key == "PRI");
        description.entry((database, table)).or_default().push(line);
    }
    description
}

fn without_display_width(sql_type: &str) -> String {
    let sql_type = sql_type.replace("geomcollection", "geometrycollection");
    let Some((name, rest)) = sql_type.split_once('(') else { return sql_type };
    if name.ends_with("int") || ["year", "float", "double"].contains(&name) {
        return format!("{name}{}", rest.split_once(')').unwrap().1);
    }
    sql_type
}
