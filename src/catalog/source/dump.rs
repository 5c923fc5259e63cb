//! Running the DDL of a dump, or of `SHOW CREATE TABLE`.

use std::io::{BufRead, Read};

use memchr::{memchr_iter, memmem};

use crate::catalog::dictionary::{ANY_DATABASE, LetterCase};
use crate::catalog::execute::{Context, Execution};
use crate::catalog::session::Session;
use crate::catalog::{Catalog, ddl};
use crate::charset::Charset;
use crate::sql_text::parse::{name, name_or_string, step_until};
use crate::sql_text::{ScriptPart, ScriptReader, SqlMode, Syntax, Token, Tokens};
use crate::statement::{Kind, Statement, TableName};
use crate::table::information_schema::unescape_batch;
use crate::{Error, Result, Server};

pub(super) fn read(input: impl Read) -> Result<Catalog> {
    let mut reader = ScriptReader::new(input);
    // A script spells its names as the server stores them.
    let catalog = Catalog::new().with_lower_case_table_names(0);
    let mut client = Client { catalog, ..Client::default() };
    while let Some(part) = reader.next(client.syntax)? {
        match part {
            ScriptPart::Comment(comment) => client.read_header(comment),
            ScriptPart::Statement(text, line) => client.run(text, line)?,
        }
    }
    client.finish()
}

/// Whether this line heads `SHOW CREATE TABLE` in the client's batch mode, with or without its own
/// header. The text then has its line ends escaped.
pub(super) fn is_batch_header(line: &[u8]) -> bool {
    line.trim_ascii_end().eq_ignore_ascii_case(b"Table\tCreate Table")
        || memmem::find(line, b"\tCREATE TABLE ").is_some_and(|at| at > 0)
}

pub(super) fn read_batch(input: impl BufRead) -> Result<Catalog> {
    let mut text = Vec::new();
    input.take(1 << 30).read_to_end(&mut text)?;
    // With `--raw` nothing is escaped.
    let is_raw = memmem::find(&text, b"(\\n").is_none();
    let mut script = Vec::new();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match memmem::find(line, b"\tCREATE TABLE ") {
            Some(tab) if is_raw => script.extend(&line[tab + 1..]),
            Some(tab) => script.extend(unescape_batch(&line[tab + 1..])),
            None if is_batch_header(line) => script.push(b'\n'),
            None => script.extend(line),
        }
    }
    read(&script[..])
}

/// A connection that a script is run on.
#[derive(Default)]
struct Client {
    catalog: Catalog,
    syntax: Syntax,
    /// What `SET NAMES` chose. Dumps leave it for a while, and come back.
    names: Option<Charset>,
    database: String,
}

impl Client {
    /// A dump's header names its server, and its database if it has no `USE`.
    fn read_header(&mut self, comment: &[u8]) {
        let comment = String::from_utf8_lossy(comment);
        let comment = comment.trim_start_matches(['-', '#', ' ']).trim_end_matches('\r');
        if let Some(version) = comment.strip_prefix("Server version") {
            self.syntax.server = Server::from_banner(version.trim_start_matches([':', '\t', ' ']));
        } else if let Some((_, database)) = comment.split_once("    Database: ")
            && comment.starts_with("Host: ")
        {
            self.database = database.into();
        }
    }

    fn run(&mut self, text: &[u8], line: u64) -> Result<()> {
        let tokens = Tokens::new(text, self.syntax);
        if let Some(rest) = tokens.after("USE") {
            self.database = name(rest).map_err(|_| at_line(line, "USE needs a name"))?.1;
            return Ok(());
        }
        if let Some(rest) = tokens.after("SET").filter(|rest| !rest.first().is("STATEMENT")) {
            self.set(rest);
            return Ok(());
        }
        let kind = Statement::scripted(text, "", self.syntax).kind();
        let start = match kind {
            Kind::Definition => 0,
            // The client's frame comes before the text, and servers write it in capitals.
            Kind::Unknown => match memmem::find(text, b"CREATE TABLE ") {
                Some(start) => start,
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        let line_at = |offset: usize| line + memchr_iter(b'\n', &text[..offset]).count() as u64;
        self.define(&text[start..])
            .map_err(|(offset, cause)| at_line(line_at(start + offset), &cause))
    }

    /// Fails with a cause, and its offset in the text.
    fn define(&mut self, text: &[u8]) -> Result<(), (usize, String)> {
        let mut syntax = self.syntax;
        // `SHOW CREATE TABLE` does not say that it was run under ANSI_QUOTES.
        if text.starts_with(b"CREATE TABLE \"") {
            syntax.sql_mode.0 |= SqlMode::ANSI_QUOTES.0;
        }
        let statement = Statement::scripted(text, &self.database, syntax);
        let head = statement.head();
        let steps =
            ddl::steps(&statement, &head).map_err(|error| (error.offset, error.to_string()))?;
        let mut session = Session { is_printed: true, ..Session::new(syntax.server) };
        // `SHOW CREATE TABLE` does not name its server. MariaDB marks its long unique keys so, and
        // a table map from MySQL is not held to them.
        if syntax.server.is_none() && memmem::find(text, b") USING HASH").is_some() {
            session.server = Some(Server::MARIADB_10_11);
        }
        let context = Context { is_scripted: true, ..Context::new(&head, session) };
        let mut execution = Execution::new(&mut self.catalog, &context);
        for step in &steps {
            execution.take(step);
        }
        let first_loss = execution.losses.into_iter().next();
        self.catalog.changes.clear();
        match first_loss {
            Some((table, cause)) => Err((head.rest.offset(), format!("table {table}: {cause}"))),
            None => Ok(()),
        }
    }

    /// Follows the two settings that decide how a text is read.
    fn set(&mut self, mut input: Tokens<'_>) {
        loop {
            let is_user_variable =
                input.first().is_symbol(b'@') && !input.rest().first().is_symbol(b'@');
            input =
                input.skip_symbol(b'@').skip_symbol(b'@').skip_any(&["SESSION"]).skip_symbol(b'.');
            let variable = input.first();
            input = input.rest().skip_symbol(b'=');
            if !is_user_variable {
                self.assign(variable, name_or_string(input).ok().map(|(_, value)| value));
            }
            match step_until(|place| place.first().is_symbol(b','))(input) {
                Ok((rest, ())) if rest.first().is_symbol(b',') => input = rest.rest(),
                _ => return,
            }
        }
    }

    /// There is no `value` where a dump puts a setting back from a user variable.
    fn assign(&mut self, variable: Token<'_>, value: Option<String>) {
        let charset = value.as_deref().and_then(Charset::from_name);
        if variable.is("NAMES") {
            self.names = charset;
        }
        if variable.is_any(&["NAMES", "character_set_client"]) {
            self.syntax.charset = charset.or(self.names).unwrap_or(Charset::UTF8MB4);
        } else if variable.is("sql_mode") {
            self.syntax.sql_mode = SqlMode::from_names(&value.unwrap_or_default());
        }
    }

    fn finish(self) -> Result<Catalog> {
        let mut catalog = self.catalog;
        if catalog.dictionary.databases.len() == 0 && self.syntax.server.is_none() {
            return Err(Error::invalid(
                "the schema has no tables; it has to be SQL, or information_schema.COLUMNS as JSON, \
                 or as TSV or CSV with a header",
            ));
        }
        let names: Vec<_> = (catalog.dictionary.definitions())
            .map(|definition| TableName::new(definition.table.database(), definition.table.name()))
            .collect();
        catalog.dictionary_mut().letter_case = LetterCase::Unknown;
        for name in &names {
            catalog.see_stored_name(name);
        }
        catalog.server = self.syntax.server;
        catalog.temporary = Default::default();
        if catalog.dictionary.databases.get(ANY_DATABASE).is_none() {
            catalog.dictionary_mut().take_for_whole();
        }
        Ok(catalog)
    }
}

fn at_line(line: u64, cause: &str) -> Error {
    Error::invalid(format!("line {line}: {cause}"))
}
