//! What a statement writes, as far as its first words tell.

use std::iter::Peekable;

use super::tokens::{Token, tokens};
use crate::event::QueryEvent;

/// Statements about accounts count as writes to these tables of the `mysql` database.
const GRANT_TABLES: [&str; 6] =
    ["user", "db", "tables_priv", "columns_priv", "procs_priv", "proxies_priv"];

const MODIFIERS: &[&str] = &["LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE"];

/// What a statement writes, which is what table rules judge it by.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// These tables in the statement's order, each with its database if the statement names one.
    /// A view counts as a table, and a trigger as its table.
    Tables(Vec<(Option<String>, String)>),
    /// Its default database, which is how `CREATE`, `ALTER` and `DROP DATABASE` are logged.
    Database,
    /// Nothing that table rules apply to, such as a stored procedure.
    Other,
}

impl Subject {
    /// Reads the subject from a statement's text, or gives `None` if that takes more than its
    /// first words: a multi-table `UPDATE` or `DELETE`, `DROP TRIGGER`, or an unknown statement.
    ///
    /// ```
    /// use binlog_codec::{event::QueryEvent, replica::Subject};
    ///
    /// let query = QueryEvent::new("shop", "INSERT INTO archive SELECT * FROM orders");
    /// assert_eq!(Subject::of(&query), Some(Subject::Tables(vec![(None, "archive".into())])));
    /// ```
    pub fn of(query: &QueryEvent<'_>) -> Option<Self> {
        Words(tokens(query).peekable()).subject()
    }

    fn accounts() -> Self {
        Self::Tables(GRANT_TABLES.map(|table| (Some("mysql".into()), table.into())).into())
    }
}

/// The first name that the statement uses as a database's, among those for which `wanted` holds.
pub(super) fn named_database(
    query: &QueryEvent<'_>,
    wanted: impl Fn(&str) -> bool,
) -> Option<String> {
    let is_about_database = Subject::of(query) == Some(Subject::Database);
    let mut tokens = tokens(query).peekable();
    while let Some(token) = tokens.next() {
        let is_database = is_about_database || tokens.peek() == Some(&Token::Symbol('.'));
        if let Some(name) = token.name().filter(|name| is_database && wanted(name)) {
            return Some(name.into());
        }
    }
    None
}

struct Words<I: Iterator>(Peekable<I>);

impl<'a, I: Iterator<Item = Token<'a>>> Words<I> {
    fn subject(&mut self) -> Option<Subject> {
        let Some(verb) = self.0.next() else { return Some(Subject::Other) };
        let verb = verb.name()?.to_ascii_uppercase();
        self.skip(MODIFIERS);
        match verb.as_str() {
            "INSERT" | "REPLACE" => self.skip(&["INTO"]).one(),
            "TRUNCATE" => self.skip(&["TABLE"]).one(),
            "LOAD" => self.past(&["INTO"])?.skip(&["TABLE"]).one(),
            "UPDATE" => self.one().filter(|_| self.no_join_before(&["SET"])),
            "DELETE" if self.take(&["FROM"]) => {
                self.one().filter(|_| self.no_join_before(&["WHERE", "ORDER", "RETURNING"]))
            }
            "ANALYZE" | "OPTIMIZE" | "REPAIR" if self.take(&["TABLE", "TABLES"]) => self.list(),
            "CREATE" | "ALTER" | "DROP" | "RENAME" => self.definition(&verb),
            "GRANT" | "REVOKE" => Some(Subject::accounts()),
            "SET" if self.take(&["PASSWORD", "DEFAULT"]) => Some(Subject::accounts()),
            "FLUSH" | "SELECT" | "DO" => Some(Subject::Other),
            _ => None,
        }
    }

    fn definition(&mut self, verb: &str) -> Option<Subject> {
        // Only options such as TEMPORARY and DEFINER come before the kind of object.
        while let Some(token) = self.0.next() {
            let Token::Word(word) = token else { continue };
            return match word.to_ascii_uppercase().as_str() {
                "TABLE" | "TABLES" | "VIEW" | "SEQUENCE" => {
                    self.skip(&["IF", "NOT", "EXISTS"]);
                    if matches!(verb, "DROP" | "RENAME") { self.list() } else { self.one() }
                }
                "INDEX" | "TRIGGER" => self.past(&["ON"])?.one(),
                "DATABASE" | "SCHEMA" => Some(Subject::Database),
                "USER" | "ROLE" => Some(Subject::accounts()),
                "PROCEDURE" | "FUNCTION" | "EVENT" | "PACKAGE" | "TABLESPACE" | "SERVER"
                | "INSTANCE" | "LOGFILE" => Some(Subject::Other),
                _ => continue,
            };
        }
        None
    }

    fn take(&mut self, keywords: &[&str]) -> bool {
        self.0.next_if(|token| token.is_any(keywords)).is_some()
    }

    fn skip(&mut self, keywords: &[&str]) -> &mut Self {
        while self.take(keywords) {}
        self
    }

    fn past(&mut self, keywords: &[&str]) -> Option<&mut Self> {
        self.0.find(|token| token.is_any(keywords)).map(|_| self)
    }

    fn no_join_before(&mut self, end: &[&str]) -> bool {
        !self.0.by_ref().take_while(|token| !token.is_any(end)).any(|token| {
            token == Token::Symbol(',') || token.is_any(&["JOIN", "STRAIGHT_JOIN", "USING"])
        })
    }

    fn table(&mut self) -> Option<(Option<String>, String)> {
        let first = self.0.next()?.name()?.to_owned();
        Some(match self.0.next_if_eq(&Token::Symbol('.')) {
            Some(_) => (Some(first), self.0.next()?.name()?.to_owned()),
            None => (None, first),
        })
    }

    fn one(&mut self) -> Option<Subject> {
        Some(Subject::Tables(vec![self.table()?]))
    }

    fn list(&mut self) -> Option<Subject> {
        let mut tables = vec![self.table()?];
        while self.take(&["TO"]) || self.0.next_if_eq(&Token::Symbol(',')).is_some() {
            tables.push(self.table()?);
        }
        Some(Subject::Tables(tables))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::charset::Collation;
    use crate::event::StatusVar;

    fn tables(query: &QueryEvent<'_>) -> Option<String> {
        let Subject::Tables(tables) = Subject::of(query)? else { return Some(String::new()) };
        let name = |(database, table): (Option<String>, _)| {
            format!("{}/{table}", database.unwrap_or_default())
        };
        Some(tables.into_iter().map(name).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn finds_the_tables_that_are_written() {
        for (statement, expected) in [
            ("/* app */ insert ignore a . `b``c` values ('x')", Some("a/b`c")),
            ("# x\n-- y\nREPLACE LOW_PRIORITY INTO é(a) SELECT 1 FROM u", Some("/é")),
            ("/*!40000 ALTER TABLE `t` DISABLE KEYS */", Some("/t")),
            ("UPDATE /*+ NO_ICP(u) */ t AS x SET a = 1, b = 2", Some("/t")),
            ("DELETE QUICK FROM t WHERE a IN (1, 2)", Some("/t")),
            (r"LOAD DATA INFILE 'a\' INTO b' IGNORE INTO TABLE `t`", Some("/t")),
            ("DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `a`,d.b", Some("/a d/b")),
            ("RENAME TABLE a TO b, c TO d.e", Some("/a /b /c d/e")),
            ("CREATE UNIQUE INDEX `on` ON t (a)", Some("/t")),
            ("CREATE DEFINER=`table`@`%` FUNCTION f() RETURNS INT RETURN 1", Some("")),
            ("# Dummy event", Some("")),
            ("UPDATE a JOIN b USING (id) SET b.v = 1", None),
            ("DELETE a FROM a, b", None),
            ("DELETE FROM x USING a AS x", None),
            ("WITH c AS (SELECT 1) UPDATE t SET a = 1", None),
            ("DROP TRIGGER g", None),
            ("INSERT INTO", None),
        ] {
            assert_eq!(tables(&QueryEvent::new("", statement)).as_deref(), expected, "{statement}");
        }
    }

    #[test]
    #[cfg(feature = "charsets")]
    fn obeys_the_client_character_set_and_the_sql_mode() {
        let mut query = QueryEvent::new("", b"TRUNCATE \"caf\xe9\"");
        let latin1 = Collation(8);
        query.status.push(&StatusVar::Collations(latin1, latin1, latin1)).unwrap();
        assert_eq!(tables(&query), None);
        query.status.push(&StatusVar::SqlMode(4)).unwrap();
        assert_eq!(tables(&query).as_deref(), Some("/café"));
    }

    #[test]
    fn a_database_is_named_only_where_a_name_can_be_one() {
        let names = |sql| named_database(&QueryEvent::new("", sql), |it| it == "app").is_some();
        assert!(names("INSERT INTO t SELECT * FROM `app`.u") && names("DROP SCHEMA app"));
        assert!(!names("INSERT INTO t (app) VALUES ('app.u') /* app.u */"));
    }
}
