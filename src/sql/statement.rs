//! Statements that were logged as text, with the values and files that they need.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use tempfile::TempPath;

use super::Script;
use super::client::Passage;
use super::literal::{put_double, put_introduced, put_name, put_quoted};
use super::session::Settings;
use crate::charset::Collation;
use crate::event::{
    Duplicates, Event, EventFlags, ExecuteLoadQueryEvent, IntVarEvent, IntVarKind, LoadBlockEvent,
    QueryEvent, StatusVar, UserValue, UserVarEvent,
};
use crate::lexer::Syntax;
use crate::render::put_number;
use crate::value::charset_of;
use crate::wire::Put;
use crate::{Error, Result, WarningKind};

/// The files of `LOAD DATA` statements. One is deleted unless a statement comes to read it.
#[derive(Debug, Default)]
pub(super) struct LoadFiles {
    pub(super) folder: Option<PathBuf>,
    open: HashMap<u32, TempPath>,
}

impl LoadFiles {
    pub(super) fn begin(&mut self, block: &LoadBlockEvent<'_>) -> Result<()> {
        let folder = std::path::absolute(self.folder.clone().unwrap_or_else(std::env::temp_dir))?;
        let file = tempfile::Builder::new().prefix("binlog-load-").tempfile_in(folder)?;
        self.open.insert(block.file_id, file.into_temp_path());
        self.append(block)
    }

    pub(super) fn append(&mut self, block: &LoadBlockEvent<'_>) -> Result<()> {
        let path = self.open.get(&block.file_id).ok_or_else(missing_start)?;
        Ok(OpenOptions::new().append(true).open(path)?.write_all(&block.data)?)
    }

    pub(super) fn delete(&mut self, file_id: u32) {
        self.open.remove(&file_id);
    }
}

fn missing_start() -> Error {
    Error::malformed("the start of the file to load does not come before this event")
}

impl<W: Write> Script<W> {
    /// Writes one of the statements that are not about transactions.
    pub(super) fn logged_statement(
        &mut self,
        event: &Event<'_>,
        query: &QueryEvent<'_>,
        text: &[u8],
    ) -> Result<()> {
        if event.header.flags.contains(EventFlags::SUPPRESS_USE) {
            self.session.forget_database();
        } else if !query.database.is_empty()
            && let Some(statement) = self.session.change_database(&query.database)
        {
            self.run(event, Settings::own(), &statement)?;
            self.session.forget_settings();
        }
        let fraction = query.status.iter().find_map(|variable| match variable {
            StatusVar::Microseconds(fraction) | StatusVar::MariaMicroseconds(fraction) => {
                Some(fraction)
            }
            _ => None,
        });
        let time = (event.header.timestamp, fraction.unwrap_or(0));
        self.session.set_time(Some(time), &mut self.output.text);
        if query.error_code != 0 {
            let code = query.error_code;
            self.warnings.push(
                WarningKind::NeedsSetting,
                event.offset(),
                format!(
                    "the statement failed with error {code} after it changed a table, and should \
                     fail again; the client goes on past that only with --force"
                ),
            );
        }
        self.run(event, Settings::of_query(query, self.server()?, self.plain)?, text)
    }

    pub(super) fn run(&mut self, event: &Event<'_>, settings: Settings, text: &[u8]) -> Result<()> {
        let statement = Passage::of(text, settings.syntax)?;
        self.batch.note_text();
        if statement.needs_binary_mode() {
            self.warnings.push(
                WarningKind::NeedsSetting,
                event.offset(),
                "the client needs --binary-mode to leave this statement unchanged",
            );
        }
        let size = self.session.run(settings, &statement, &mut self.output.text);
        self.check_packet(event, size);
        Ok(())
    }

    pub(super) fn set_integer(&mut self, variable: &IntVarEvent) -> Result<()> {
        let name = match variable.kind {
            IntVarKind::INSERT_ID => "insert_id",
            IntVarKind::LAST_INSERT_ID => "last_insert_id",
            IntVarKind(other) => {
                return Err(Error::unsupported(format!("kind {other} is unknown")));
            }
        };
        Ok(writeln!(self.output.text, "SET {name} = {};", variable.value)?)
    }

    pub(super) fn set_user_variable(
        &mut self,
        event: &Event<'_>,
        variable: &UserVarEvent<'_>,
    ) -> Result<()> {
        let mut text = b"SET @".to_vec();
        put_name(&variable.name, &mut text);
        text.put(b" = ");
        match &variable.value {
            UserValue::Null => text.put(b"NULL"),
            UserValue::String(bytes) => {
                put_introduced(bytes, charset_of(variable.collation)?, &mut text);
                self.put_collate(variable.collation, &mut text)?;
            }
            UserValue::Double(number) => put_double(*number, &mut text)?,
            UserValue::Int(number) => put_number(*number, &mut text),
            UserValue::UInt(number) => write!(text, "CAST({number} AS UNSIGNED)")?,
            // With a point it stays a DECIMAL.
            UserValue::Decimal(number) if number.scale() == 0 => write!(text, "{number}.")?,
            UserValue::Decimal(number) => number.print(&mut text),
            UserValue::Unknown(code, _) => {
                return Err(Error::unsupported(format!("the variable's type, {code}, is unknown")));
            }
        }
        self.run(event, Settings::own(), &text)
    }

    fn put_collate(&self, collation: Collation, out: &mut Vec<u8>) -> Result<()> {
        let name = collation
            .name()
            .ok_or_else(|| Error::unsupported(format!("collation {} is unknown", collation.0)))?;
        let clause = format!("COLLATE `{}`", name.replace("utf8mb3_", "utf8_"));
        Ok(match Settings::guard_for(collation, self.server()?) {
            Some(guard) => write!(out, " /*{guard} {clause} */"),
            None => write!(out, " {clause}"),
        }?)
    }

    /// The client sends the file, as the server cannot be expected to reach it.
    pub(super) fn load(
        &mut self,
        event: &Event<'_>,
        load: &ExecuteLoadQueryEvent<'_>,
    ) -> Result<()> {
        let (statement, clause) = (&load.query.statement, &load.file_clause);
        let (before, after) = statement
            .get(..clause.start as usize)
            .zip(statement.get(clause.end as usize..))
            .filter(|_| clause.start <= clause.end)
            .ok_or_else(|| Error::malformed("the file's name is outside the statement"))?;
        let path = self.loads.open.remove(&load.file_id).ok_or_else(missing_start)?;
        let path = path.keep().map_err(|failed| failed.error)?;

        let mut name = Vec::new();
        let escapes = Syntax::of(&load.query).has_escapes();
        for &byte in path.as_os_str().as_encoded_bytes() {
            name.extend(std::iter::repeat_n(byte, 1 + usize::from(escapes && byte == b'\\')));
        }
        let mut text = [before, b" LOCAL INFILE "].concat();
        put_quoted(&name, b'\'', &mut text);
        text.put(match load.duplicates {
            Duplicates::REPLACE => &b" REPLACE INTO"[..],
            Duplicates::IGNORE => b" IGNORE INTO",
            _ => b" INTO",
        });
        text.put(after);
        let path = path.display();
        self.warnings.push(
            WarningKind::NeedsSetting,
            event.offset(),
            format!("the script loads {path}, so it needs that file and local_infile"),
        );
        self.logged_statement(event, &load.query, &text)
    }
}
