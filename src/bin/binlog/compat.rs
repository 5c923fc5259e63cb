//! `binlog compat`.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use binlog_codec::event::{EventType, TableMapEvent};
use binlog_codec::replica::{ColumnCheck, Replica, Target, TypeConversions, Verdict};
use binlog_codec::table::{Column, Table};
use binlog_codec::{Body, Event, Result, Server};
use serde_json::json;

use crate::failure::{Failure, Outcome, warn};
use crate::input::{Input, SchemaArg, Visitor, read_schema};
use crate::output::stdout;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The replica's tables, in any form that --schema takes, such as a dump
    #[arg(long, value_name = "FILE")]
    target: PathBuf,
    #[command(flatten)]
    replica: ReplicaArgs,
    /// Print a line of JSON for each column
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    schema: SchemaArg,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
pub(crate) struct ReplicaArgs {
    /// The replica's version, such as 5.7, 9.6 or mariadb-10.11
    #[arg(long, value_name = "VERSION", default_value = "8.4", requires = "target")]
    replica: Server,
    /// The replica's replica_type_conversions, such as ALL_LOSSY,ALL_NON_LOSSY
    #[arg(long, value_name = "LIST", requires = "target")]
    #[arg(aliases = ["replica-type-conversions", "slave-type-conversions"])]
    type_conversions: Option<TypeConversions>,
}

impl ReplicaArgs {
    pub(crate) fn replica(&self) -> Replica {
        Replica::new(self.replica).with_conversions(self.type_conversions.unwrap_or_default())
    }
}

pub(crate) fn run(args: &Args) -> Outcome {
    let mut report = Report {
        out: stdout(),
        json: args.json,
        replica: args.replica.replica(),
        target: Target::new(read_schema(&args.target)?),
        seen: HashMap::new(),
        unreadable: HashSet::new(),
        counts: HashMap::new(),
    };
    args.input.visit(args.schema.decoder_for(&args.input)?, &mut report)?;
    let count = |verdict| report.counts.get(&verdict).copied().unwrap_or(0);
    let (refused, misread) = (count(Verdict::Refused), count(Verdict::Misread));
    if !args.json {
        let (equal, converted) = (count(Verdict::Equal), count(Verdict::Converted));
        writeln!(
            report.out,
            "columns: {equal} equal, {converted} converted, {refused} refused, {misread} misread"
        )?;
    }
    if refused + misread > 0 {
        let server = report.replica.server();
        return Err(Failure::Data(format!(
            "replica {server} would not apply these rows correctly"
        )));
    }
    Ok(())
}

struct Report<W> {
    out: W,
    json: bool,
    replica: Replica,
    target: Target,
    /// The forms that each table has had.
    seen: HashMap<String, Vec<Table>>,
    unreadable: HashSet<EventType>,
    counts: HashMap<Verdict, u64>,
}

impl<W: Write> Visitor for Report<W> {
    fn event(&mut self, event: Event<'_>, path: &Path) -> Result<()> {
        let offset = event.offset().unwrap_or(0);
        let kind =
            event.wrapper().filter(|&it| !self.replica.reads(it)).unwrap_or(event.event_type());
        if !self.replica.reads(kind) && self.unreadable.insert(kind) {
            let (server, name) = (self.replica.server(), kind.name().unwrap_or("these"));
            let advice = "whatever the columns; see `binlog rewrite --target`";
            warn(
                path,
                format_args!(
                    "offset {offset}: replica {server} cannot read {name} events, {advice}"
                ),
            );
        }
        for name in self.target.apply(&event) {
            self.seen.remove(&name.to_string());
        }
        for warning in self.target.take_warnings() {
            warn(path, warning);
        }
        let Body::TableMap(map) = &event.body else { return event.rows().map(drop) };
        let forms = self.seen.entry(map.table().to_string()).or_default();
        if forms.iter().rev().any(|form| form == map.table()) {
            return Ok(());
        }
        forms.push(map.table().clone());
        self.table(map, offset, path)
    }

    fn caught_up(&mut self) -> Outcome {
        Ok(self.out.flush()?)
    }
}

impl<W: Write> Report<W> {
    fn table(&mut self, map: &TableMapEvent<'_>, offset: u64, path: &Path) -> Result<()> {
        let table = map.table();
        let Some(definition) = self.target.table(table.database(), table.name()) else {
            return table.columns().iter().try_for_each(|it| self.column(table, it, None, offset));
        };
        let check = self.replica.check_map(map, &definition)?;
        for column in check.columns() {
            self.column(table, column.source(), Some(column), offset)?;
        }
        for column in check.dropped() {
            warn(
                path,
                format_args!(
                    "table {table}: the target has no column for {column}, so its values are dropped"
                ),
            );
        }
        Ok(())
    }

    /// With no check, the target lacks the table.
    fn column(
        &mut self,
        table: &Table,
        column: &Column,
        check: Option<&ColumnCheck>,
        offset: u64,
    ) -> Result<()> {
        let verdict = check.map_or(Verdict::Refused, ColumnCheck::verdict);
        *self.counts.entry(verdict).or_default() += 1;
        let reason = check.map_or("the target has no such table".into(), ColumnCheck::reason);
        let source = check.map_or(column.column_type().to_string(), ColumnCheck::source_type);
        let target = check.map(ColumnCheck::target_type);
        let (needs, risk) = (check.and_then(ColumnCheck::needs), check.and_then(ColumnCheck::risk));
        let hidden_loss = risk.is_some() && needs != Some(TypeConversions::ALL_LOSSY);
        let name = check.map_or(column, ColumnCheck::target).to_string();
        if self.json {
            let line = json!({
                "db": table.database(), "table": table.name(), "column": column.index() + 1,
                "name": name, "verdict": verdict.to_string(), "reason": reason,
                "source_type": source, "target_type": target, "needs": needs.map(|it| it.to_string()),
                "risk": risk, "hidden_loss": hidden_loss, "position": offset,
            });
            writeln!(self.out, "{line}")?;
        } else if verdict != Verdict::Equal || risk.is_some() {
            let place = format!("{table}.{name}").escape_debug().to_string();
            let target = target.as_deref().unwrap_or("nothing");
            writeln!(self.out, "{verdict:9} {place}: {source} into {target}: {reason}")?;
            if let Some(risk) = risk {
                let despite =
                    if hidden_loss { ", though the server counts it as non-lossy" } else { "" };
                writeln!(self.out, "{:9} can lose data{despite}: {risk}", "")?;
            }
        }
        Ok(())
    }
}
