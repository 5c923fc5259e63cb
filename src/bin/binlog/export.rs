//! `binlog export`.
//!
//! Changes gather in a part for each table, and each part becomes one file. Where parts end depends
//! only on the log, so every run gives the same files.

mod encode;
mod names;
mod part;
mod schema;
mod writers;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, mem};

use binlog_codec::row::Rows;
use binlog_codec::transaction::Transaction;
use binlog_codec::{Body, Event, Result};
use names::TableName;
use part::{Commit, Origin, Part};
use writers::Writers;

use crate::committed::visit_commits;
use crate::failure::{Failure, Outcome};
use crate::input::{Input, SchemaArg, Visitor, hide_follow};
use crate::output::Sources;
use crate::parallel::ThreadsArg;
use crate::select::RowArgs;
use crate::warnings::Warnings;

/// Past this much in all parts together, the largest are written.
const HELD_MEMORY: usize = 48 << 20;

const UNDESCRIBED: &str = "strings are binary, and an integer that may be negative is in _unfit";

#[derive(clap::Args)]
#[command(mut_arg("follow", hide_follow))]
#[command(mut_arg("threads", |threads| threads.help("Write files on this many threads")))]
pub(crate) struct Args {
    /// The folder for <db>/<table>/*.parquet
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    threads: ThreadsArg,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    rows: RowArgs,
}

pub(crate) fn run(args: &Args) -> Outcome {
    if args.output == Path::new("-") {
        return Err(Failure::Usage("-o needs a folder, not standard output".into()));
    }
    let decoder = args.schema.following_decoder(&args.input)?;
    let sources = Sources::of(args.input.paths()?.iter().map(PathBuf::as_path));
    fs::create_dir_all(&args.output).map_err(|error| Failure::in_file(&args.output, error))?;
    writers::run(&args.output, &sources, args.threads.count(), |writers| {
        let commit = Cell::default();
        let mut exporter = Exporter::new(writers, &commit);
        let on_commit = |transaction: &Transaction| commit.set(Commit::of(transaction));
        let outcome = args.rows.selected(&args.input, &mut exporter, |visitor| {
            visit_commits(&args.input, decoder, visitor, &on_commit)
        });
        // What came before a fault is written too.
        let written = exporter.write_down_to(0);
        exporter.warnings.finish();
        outcome.and(written.map_err(Failure::from))
    })
}

struct Exporter<'a> {
    writers: &'a Writers<'a>,
    warnings: Warnings,
    parts: BTreeMap<TableName, Part>,
    memory: usize,
    log: Arc<Path>,
    commit: &'a Cell<Commit>,
    /// Where the last rows event is, and how many images have come from there. The events of a
    /// compressed transaction share one position.
    position: u64,
    images: u64,
}

impl<'a> Exporter<'a> {
    fn new(writers: &'a Writers<'a>, commit: &'a Cell<Commit>) -> Self {
        Self {
            writers,
            warnings: Warnings::new(true).with_reading(UNDESCRIBED),
            parts: BTreeMap::new(),
            memory: 0,
            log: Path::new("").into(),
            commit,
            position: 0,
            images: 0,
        }
    }

    fn add(&mut self, event: &Event<'_>, rows: &Rows<'_>) -> Result<()> {
        let position = event.offset().unwrap_or(0);
        if mem::replace(&mut self.position, position) != position {
            self.images = 0;
        }
        let table = rows.table();
        if table.check().is_err() {
            // This gives the same error with its place in the log.
            return rows.validate().map(drop);
        }
        let name = TableName(table.clone());
        let mut changes = rows.changes();
        loop {
            let part = match self.parts.entry(name.clone()) {
                Entry::Occupied(part) => part.into_mut(),
                Entry::Vacant(place) => {
                    let part = place.insert(Part::new(table, &event.header)?);
                    self.memory += part.memory();
                    part
                }
            };
            if part.batch.accepts(table) {
                let origin = Origin {
                    log: self.log.clone(),
                    position,
                    first_row: self.images,
                    commit: self.commit.get(),
                };
                let earlier_rows = part.batch.len();
                self.memory -= part.memory();
                let filled = part.fill(&mut changes, origin);
                self.memory += part.memory();
                self.images += (part.batch.len() - earlier_rows) as u64;
                let is_full = filled?;
                if !is_full {
                    break;
                }
            }
            self.write(&name)?;
        }
        if self.memory > HELD_MEMORY {
            self.write_down_to(HELD_MEMORY / 4 * 3)?;
        }
        Ok(())
    }

    /// Writes the largest parts, until the others take no more than `memory`.
    fn write_down_to(&mut self, memory: usize) -> Result<()> {
        let size_and_name = |(name, part): (&TableName, &Part)| (part.memory(), name.clone());
        let mut by_size: Vec<_> = self.parts.iter().map(size_and_name).collect();
        // The sort is stable, and the map has the names in order.
        by_size.sort_by_key(|&(size, _)| size);
        while let Some((_, name)) = by_size.pop_if(|_| self.memory > memory) {
            self.write(&name)?;
        }
        Ok(())
    }

    fn write(&mut self, name: &TableName) -> Result<()> {
        let Some(part) = self.parts.remove(name) else { return Ok(()) };
        self.memory -= part.memory();
        if part.batch.is_empty() { Ok(()) } else { self.writers.write(part) }
    }
}

impl Visitor for Exporter<'_> {
    fn start_file(&mut self, path: &Path) {
        self.log = path.into();
        self.images = 0;
    }

    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        self.warnings.check(&event, path);
        // Files end with their log, so logs give the same files alone as they do together.
        if matches!(event.body, Body::FormatDescription(_)) {
            self.write_down_to(0)?;
        }
        match event.rows()? {
            Some(rows) => self.add(&event, rows),
            None => Ok(()),
        }
    }
}
