//! The flags that describe the tables.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use binlog_codec::catalog::{Catalog, History};
use binlog_codec::table::Schema;
use binlog_codec::{Decoder, ErrorKind, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Input;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[command(
    next_help_heading = "Table definitions, for the column names, signs and character sets that a log lacks"
)]
pub(crate) struct SchemaArg {
    /// The tables: a dump, SHOW CREATE TABLE text, or information_schema.COLUMNS as JSON, TSV or CSV
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Follow CREATE and ALTER in the logs, starting from --schema if it is given; show, stats,
    /// schema, feed and export always do
    #[arg(long)]
    track_ddl: bool,
    /// The tables as they are after the last log, such as today's dump; implies --track-ddl
    #[arg(long, value_name = "FILE", conflicts_with = "schema")]
    current_schema: Option<PathBuf>,
}

impl SchemaArg {
    pub(crate) fn follows_ddl(&self) -> bool {
        self.track_ddl || self.current_schema.is_some()
    }

    /// For the commands that follow DDL only if they are told to.
    pub(crate) fn decoder_for(&self, input: &Input) -> Outcome<Decoder> {
        if self.follows_ddl() {
            return self.following_decoder(input);
        }
        let Some(path) = &self.schema else { return Ok(Decoder::new()) };
        let folds_case = input.filter.lower_case_table_names.is_some_and(|setting| setting > 0);
        Ok(Decoder::new().with_schema(read_schema(path)?.with_lower_case_names(folds_case)))
    }

    /// For the commands that always follow DDL.
    pub(crate) fn following_decoder(&self, input: &Input) -> Outcome<Decoder> {
        Ok(Decoder::new().with_catalog(self.catalog(input)?))
    }

    /// The catalog where the logs start.
    pub(crate) fn catalog(&self, input: &Input) -> Outcome<Catalog> {
        let mut catalog = match self.path() {
            Some(path) => read_file(path, |file| Catalog::read(file))?,
            None => Catalog::new(),
        };
        if let Some(setting) = input.filter.lower_case_table_names {
            catalog = catalog.with_lower_case_table_names(setting);
        }
        if self.current_schema.is_some() {
            catalog = catalog.rewound(&history(input)?);
        }
        Ok(catalog)
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.schema.as_deref().or(self.current_schema.as_deref())
    }
}

/// The DDL of all the logs, whatever is selected of them.
fn history(input: &Input) -> Outcome<History> {
    if !input.logs()?.iter().all(|path| path != "-" && path.is_file()) {
        let cause = "--current-schema reads the logs twice, so they have to be files";
        return Err(Failure::Usage(cause.into()));
    }
    let mut history = History::new();
    let mut logs = input.open()?;
    let error = loop {
        match logs.next_event() {
            Ok(Some(event)) => history.push(&event),
            Ok(None) => return Ok(history),
            Err(error) => break error,
        }
    };
    // A server may be writing the last event. The second reading reports that.
    if error.kind() == ErrorKind::Truncated && logs.index() + 1 == logs.paths().len() {
        return Ok(history);
    }
    let cause = format!("{error}; --current-schema needs all the DDL up to the schema");
    Err(Failure::Data(format!("{}: {cause}", logs.path().display())))
}

pub(crate) fn read_schema(path: &Path) -> Outcome<Schema> {
    read_file(path, |file| Schema::read(file))
}

fn read_file<T>(path: &Path, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Outcome<T> {
    let file = File::open(path).map_err(|error| Failure::in_file(path, error))?;
    // A dump's data need not be text, so only a file with a UTF-16 mark is converted.
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file);
    read(&mut text).map_err(|error| Failure::in_file(path, error))
}
