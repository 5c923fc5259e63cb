//! `binlog rewrite`.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::{env, mem};

use binlog_codec::event::{Checksum, Header, IncidentEvent};
use binlog_codec::replica::temporal::Rounding;
use binlog_codec::replica::{Converter, Filter, Rules};
use binlog_codec::write::{Compression, Mask, rebuild};
use binlog_codec::{Decoder, Error, ErrorKind, Event, Result, Value, Wrappers, Writer};

use crate::compat::ReplicaArgs;
use crate::failure::{Failure, Outcome, warn};
use crate::filter::WarningPrinter;
use crate::input::{Input, SchemaArg, Visitor, filtered, hide_follow, read_schema};
use crate::output::write_to;
use crate::sql::replay_rules;

#[derive(clap::Args)]
#[command(mut_arg("follow", hide_follow))]
pub(crate) struct Args {
    /// The log to write; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Rebuild each row and JSON document from its decoded values, inside compressed events too
    #[arg(long)]
    reencode: bool,
    /// Give every event this checksum
    #[arg(long, ignore_case = true)]
    checksum: Option<ChecksumArg>,
    /// Give every event this server id
    #[arg(long, value_name = "N")]
    server_id: Option<u32>,
    /// Expand compressed events
    #[arg(long, conflicts_with = "compress")]
    decompress: bool,
    /// Compress as the log's server would
    #[arg(long)]
    compress: bool,
    /// Put VALUE in this column of every row; NULL means SQL NULL, and names with dots go in backticks
    #[arg(long, value_name = "DB.TABLE.COLUMN=VALUE", value_parser = assignment)]
    set: Vec<Assignment>,
    /// Convert the log for a replica whose tables are in this file, in any form that --schema takes;
    /// a value that does not fit is an error unless --type-conversions has ALL_LOSSY
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
    #[command(flatten)]
    replica: ReplicaArgs,
    /// With ALL_LOSSY, how fractions of a second are lost [default: as on the replica]
    #[arg(long, ignore_case = true, requires = "target")]
    rounding: Option<RoundingArg>,
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ChecksumArg {
    None,
    Crc32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoundingArg {
    Nearest,
    Truncate,
}

#[derive(Clone, Debug, PartialEq)]
struct Assignment {
    names: [String; 3],
    value: Option<String>,
}

fn assignment(text: &str) -> Result<Assignment, &'static str> {
    let (mut names, mut quoted) = (vec![String::new()], false);
    let mut chars = text.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        match c {
            '`' if !quoted || chars.next_if(|&(_, next)| next == '`').is_none() => quoted = !quoted,
            '.' if !quoted => names.push(String::new()),
            '=' if !quoted => {
                let names = names
                    .try_into()
                    .map_err(|_| "it needs three names, as in shop.users.email=hidden")?;
                let value = Some(&text[at + 1..]).filter(|&value| value != "NULL");
                return Ok(Assignment { names, value: value.map(String::from) });
            }
            _ => {
                if let Some(name) = names.last_mut() {
                    name.push(c);
                }
            }
        }
    }
    Err("it needs an = and a value, as in shop.users.email=hidden")
}

impl Args {
    /// With no edit, the output is the input byte for byte.
    fn has_edits(&self) -> bool {
        !self.input.selects_all()
            || self.checksum.is_some()
            || self.server_id.is_some()
            || self.decompress
            || self.compress
            || !self.set.is_empty()
            || self.target.is_some()
    }

    fn writer<W: Write>(&self, out: W) -> Writer<W> {
        if !self.has_edits() {
            return Writer::verbatim(out);
        }
        let mut writer =
            Writer::new(out).with_compression(match (self.compress, self.decompress) {
                (true, _) => Compression::On,
                (_, true) => Compression::Off,
                _ => Compression::AsRead,
            });
        writer = match self.checksum {
            Some(ChecksumArg::None) => writer.with_checksum(Checksum::NONE),
            Some(ChecksumArg::Crc32) => writer.with_checksum(Checksum::CRC32),
            None => writer,
        };
        self.server_id.into_iter().fold(writer, Writer::with_server_id)
    }

    fn converter(&self) -> Outcome<Option<Converter>> {
        let replica = match self.rounding {
            Some(RoundingArg::Nearest) => self.replica.replica().with_rounding(Rounding::Nearest),
            Some(RoundingArg::Truncate) => self.replica.replica().with_rounding(Rounding::Truncate),
            None => self.replica.replica(),
        };
        let target = self.target.as_deref().map(read_schema).transpose()?;
        Ok(target.map(|target| Converter::new(replica, target)))
    }

    fn mask(&self) -> Option<Mask> {
        let add =
            |mask: Mask, Assignment { names: [database, table, column], value }: &Assignment| {
                mask.column(database, table, column, Value::from(value.as_ref()))
            };
        let mask = Mask::new().with_tracked_ddl(self.follows_ddl());
        (!self.set.is_empty()).then(|| self.set.iter().fold(mask, add))
    }

    /// With no schema, the log's own DDL may still name the columns for a mask.
    fn follows_ddl(&self) -> bool {
        self.schema.follows_ddl() || !self.set.is_empty() && self.schema.path().is_none()
    }

    fn decoder(&self) -> Outcome<Decoder> {
        let decoder = if self.follows_ddl() {
            self.schema.following_decoder(&self.input)?
        } else {
            self.schema.decoder_for(&self.input)?
        };
        Ok(decoder.with_wrappers(match (self.has_edits(), self.reencode) {
            (true, _) => Wrappers::Open,
            (false, true) => Wrappers::Both,
            (false, false) => Wrappers::Keep,
        }))
    }

    /// Shows a mask the whole log, if that can be read twice.
    fn preview(&self, mask: &mut Mask) -> Outcome {
        if !self.input.logs()?.iter().all(|path| path != "-" && path.is_file()) {
            return Ok(());
        }
        // Filters may rename tables, and may also leave out DDL that matters.
        let rules = replay_rules(&self.input);
        let filtered = (!rules.is_empty()).then_some(rules);
        for rules in [Rules::new()].into_iter().chain(filtered) {
            let mut filter = Filter::new(rules);
            let mut logs = self.input.open()?;
            // The second reading reports damage, if it is within the selection.
            while let Ok(Some(event)) = logs.next_event() {
                let _ = filter.apply(event, |event| {
                    mask.preview(&event);
                    Ok(())
                });
            }
        }
        Ok(())
    }
}

const ONE_LOG: &str = "rewrite takes one log";

pub(crate) fn run(args: &Args) -> Outcome {
    if args.input.logs()?.len() > 1 {
        return Err(Failure::Usage(ONE_LOG.into()));
    }
    let decoder = args.decoder()?;
    let converter = args.converter()?;
    let mut mask = args.mask();
    if let Some(mask) = &mut mask {
        args.preview(mask)?;
    }
    let paths = args.input.paths()?;
    let inputs = paths.iter().chain(&args.target);
    let inputs = inputs.map(PathBuf::as_path).chain(args.schema.path());
    let is_stream = args.output == *"-" || args.output.exists() && !args.output.is_file();
    let mut skipped = Ok(());
    write_to(&args.output, inputs, |out| {
        // What a stream has been given cannot be taken back, and a mask may refuse at the very end.
        let outcome = if mask.is_some() && is_stream {
            all_or_nothing(out, |out| rewrite(args, decoder, mask, converter, out))
        } else {
            rewrite(args, decoder, mask, converter, out)
        };
        skipped = outcome?;
        Ok(())
    })?;
    skipped
}

/// A whole log may have been written although damage was skipped, which the inner outcome tells.
fn rewrite(
    args: &Args,
    decoder: Decoder,
    mask: Option<Mask>,
    converter: Option<Converter>,
    out: &mut dyn Write,
) -> Outcome<Outcome> {
    let mut rewriter = Rewriter {
        writer: args.writer(out),
        mask,
        converter,
        warnings: WarningPrinter::default(),
        reencode: args.reencode,
        is_verbatim: !args.has_edits(),
        warned: false,
        logs: 0,
        last_header: Header::default(),
        failure: None,
    };
    let read = |visitor: &mut dyn Visitor| args.input.read(decoder, visitor);
    let skipped = match filtered::by_rules(replay_rules(&args.input), &mut rewriter, read) {
        outcome @ (Ok(()) | Err(Failure::Skipped(_))) => outcome,
        Err(failure) => return Err(failure),
    };
    if let Some(error) = rewriter.failure {
        return Err(Failure::while_handling(&args.output, error));
    }
    let log = &args.input.logs()?[0];
    rewriter.warnings.finish(log);
    if let Some(mask) = rewriter.mask {
        mask.finish().map_err(|error| Failure::in_file(log, error))?;
    }
    rewriter.writer.finish().map_err(|error| Failure::while_handling(&args.output, error))?;
    Ok(skipped)
}

/// Gives `out` what `write` wrote only if it succeeds.
fn all_or_nothing<T>(
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> Outcome<T>,
) -> Outcome<T> {
    let folder = env::temp_dir();
    let mut held = tempfile::tempfile().map_err(|error| Failure::in_file(&folder, error))?;
    let result = write(&mut held)?;
    held.rewind()?;
    io::copy(&mut held, out)?;
    Ok(result)
}

struct Rewriter<W> {
    writer: Writer<W>,
    mask: Option<Mask>,
    converter: Option<Converter>,
    warnings: WarningPrinter,
    reencode: bool,
    /// Compressed events are opened only to be checked, and are copied as they are stored.
    is_verbatim: bool,
    warned: bool,
    /// How many have started. Standard input may hold several, joined end to end.
    logs: usize,
    last_header: Header,
    /// Why a gap could not be marked.
    failure: Option<Error>,
}

impl<W: Write> Visitor for Rewriter<W> {
    fn start_file(&mut self, _: &Path) {
        self.logs += 1;
    }

    fn event(&mut self, mut event: Event<'_>, path: &Path) -> Result<()> {
        if self.logs > 1 {
            return Err(Error::new(ErrorKind::InvalidInput, ONE_LOG));
        }
        self.last_header = event.header;
        if self.reencode && !rebuild(&mut event)? && !mem::replace(&mut self.warned, true) {
            let offset = event.offset().unwrap_or(0);
            warn(
                path,
                format_args!(
                    "from offset {offset}, rows that the log does not describe are copied as bytes; --schema may help"
                ),
            );
        }
        if self.is_verbatim {
            return self.writer.write_as_stored(&event);
        }
        let mut write = |event: Event<'_>| {
            let Some(converter) = &mut self.converter else { return self.writer.write(&event) };
            converter.apply(event, |event| self.writer.write(&event))?;
            self.warnings.tell(converter.take_warnings(), path);
            Ok(())
        };
        let Some(mask) = &mut self.mask else { return write(event) };
        mask.apply(event, write)?;
        self.warnings.tell(mask.take_warnings(), path);
        Ok(())
    }

    /// A server's own mark of lost events, so that nothing applies the rest unawares.
    fn gap(&mut self) {
        let mut incident = Event::new(IncidentEvent::new("damaged events were left out"));
        incident.header.timestamp = self.last_header.timestamp;
        incident.header.server_id = self.last_header.server_id;
        self.failure = self.failure.take().or(self.writer.write(&incident).err());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_keeps_odd_names_and_values() {
        let parsed = assignment("`a.b`.`c``d`.e=x=`y`.z").unwrap();
        assert_eq!(parsed.names, ["a.b", "c`d", "e"]);
        assert_eq!(parsed.value.as_deref(), Some("x=`y`.z"));
        assert_eq!(assignment("a.b.c=NULL").unwrap().value, None);
        assert!(assignment("a.b=1").is_err() && assignment("a.b.c").is_err());
    }
}
