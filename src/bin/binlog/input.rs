//! The logs and the schema that a command reads.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use binlog_codec::table::Schema;
use binlog_codec::{Decoder, Event, Reader};

use crate::failure::{Failure, Outcome};
use crate::filter::FilterArgs;
use crate::progress::Progress;

/// Takes the events of each log in turn.
pub(crate) trait Visitor {
    fn start_file(&mut self, _path: &Path) {}

    fn event(&mut self, event: Event<'_>, path: &Path) -> binlog_codec::Result<()>;
}

#[derive(clap::Args)]
pub(crate) struct Input {
    /// Binary or relay logs, in order; - reads standard input
    #[arg(value_name = "FILE", required = true)]
    pub(crate) files: Vec<PathBuf>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Input {
    /// Whether no flag leaves events out or changes them.
    pub(crate) fn selects_all(&self) -> bool {
        self.filter.is_empty()
    }

    /// Gives `visitor` the selected events.
    pub(crate) fn visit(&self, decoder: Decoder, visitor: &mut dyn Visitor) -> Outcome {
        self.filter.apply(visitor, |visitor| self.read(decoder, visitor))
    }

    /// One decoder reads them all, because a statement can span relay logs.
    fn read(&self, mut decoder: Decoder, visitor: &mut dyn Visitor) -> Outcome {
        for path in &self.files {
            let read = || {
                let mut reader = Reader::new(open(path)?).with_decoder(decoder);
                visitor.start_file(path);
                while let Some(event) = reader.next_event()? {
                    visitor.event(event, path)?;
                }
                Ok(reader.into_decoder())
            };
            decoder = read().map_err(|error: binlog_codec::Error| Failure::in_file(path, error))?;
        }
        Ok(())
    }
}

pub(crate) fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let (input, size): (Box<dyn Read>, _) = if path == "-" {
        (Box::new(io::stdin().lock()), None)
    } else {
        let file = File::open(path)?;
        let size =
            Some(file.metadata()?).filter(fs::Metadata::is_file).map(|metadata| metadata.len());
        (Box::new(file), size)
    };
    Ok(Progress::new(input, file_name(path), size))
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

#[derive(clap::Args)]
pub(crate) struct SchemaArg {
    /// Rows of information_schema.COLUMNS as JSON, for logs that lack names, signs or character sets
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
}

impl SchemaArg {
    pub(crate) fn decoder(&self) -> Outcome<Decoder> {
        let schema = self.schema.as_deref().map(read_schema).transpose()?;
        Ok(schema.into_iter().fold(Decoder::new(), Decoder::with_schema))
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.schema.as_deref()
    }
}

pub(crate) fn read_schema(path: &Path) -> Outcome<Schema> {
    let text = fs::read_to_string(path).map_err(|error| Failure::in_file(path, error))?;
    Schema::from_json(&text).map_err(|error| Failure::in_file(path, error))
}
