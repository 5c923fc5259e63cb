//! `SHOW BINLOG EVENTS`.

use std::io::Write;

use super::{Lines, put_number};
use crate::event::*;
use crate::wire::Put;
use crate::{Result, Value};

/// Lists events as the `mysql` client prints `SHOW BINLOG EVENTS` in batch mode: tab-separated,
/// with `\t`, `\n`, `\0` and `\\` escaped. Statements are bytes, so the text may not be UTF-8.
///
/// Read with [`Wrappers::Both`](crate::Wrappers::Both) to get the lines that a server gives.
/// Lines are buffered until [`flush`](Self::flush).
#[derive(Debug)]
pub struct EventList<W> {
    lines: Lines<W>,
    file: Vec<u8>,
    mariadb: bool,
    /// The end position of the last payload, which the events inside it share.
    payload_end: Option<u32>,
    info: Vec<u8>,
}

impl<W: Write> EventList<W> {
    /// A list that starts with its heading.
    pub fn new(out: W) -> Self {
        let mut lines = Lines::new(out);
        lines.text.put(b"Log_name\tPos\tEvent_type\tServer_id\tEnd_log_pos\tInfo\n");
        Self { lines, file: Vec::new(), mariadb: false, payload_end: None, info: Vec::new() }
    }

    /// Sets `Log_name` for the events to come.
    pub fn set_file(&mut self, name: &str) {
        self.file.clear();
        put_escaped(name.as_bytes(), &mut self.file);
    }

    /// Adds an event's line.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write(&mut self, event: &Event<'_>) -> Result<()> {
        let (mut kind, mut start, mut end) =
            (event.event_type(), event.offset(), u64::from(event.header.log_pos));
        match (&event.body, event.wrapper()) {
            (Body::FormatDescription(description), _) => {
                self.mariadb = description.format().is_ok_and(|format| format.server.is_mariadb());
            }
            (Body::TransactionPayload(_), _) => self.payload_end = Some(event.header.log_pos),
            // MariaDB lists the event inside, under the type of the one around it.
            (Body::Compressed(_), _) if event.origin.opened => return Ok(()),
            (_, Some(EventType::TRANSACTION_PAYLOAD)) => {
                start = event.end_offset();
                end = self.payload_end.map(u64::from).or(start).unwrap_or(0);
            }
            (_, Some(wrapper)) => kind = wrapper,
            _ => {}
        }
        self.info.clear();
        describe(event, self.mariadb, &mut self.info)?;
        self.lines.line(|out| {
            out.put(&self.file);
            out.push(b'\t');
            put_number(start.unwrap_or(0), out);
            write!(
                out,
                "\t{}\t{}\t{end}\t",
                kind.name().unwrap_or("Unknown"),
                event.header.server_id
            )?;
            put_escaped(&self.info, out);
            Ok(())
        })
    }

    /// Writes out what is buffered.
    ///
    /// # Errors
    /// If writing fails.
    pub fn flush(&mut self) -> Result<()> {
        self.lines.flush()
    }
}

fn put_escaped(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'\t' => out.put(b"\\t"),
            b'\n' => out.put(b"\\n"),
            b'\\' => out.put(b"\\\\"),
            0 => out.put(b"\\0"),
            _ => out.push(byte),
        }
    }
}

fn put_identifier(name: &[u8], out: &mut Vec<u8>) {
    out.push(b'`');
    out.extend(
        name.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'`'))),
    );
    out.push(b'`');
}

fn put_use(database: &[u8], header: &Header, out: &mut Vec<u8>) {
    if !database.is_empty() && !header.flags.contains(EventFlags::SUPPRESS_USE) {
        out.put(b"use ");
        put_identifier(database, out);
        out.put(b"; ");
    }
}

/// The `Info` column.
fn describe(event: &Event<'_>, mariadb: bool, out: &mut Vec<u8>) -> std::io::Result<()> {
    match &event.body {
        Body::FormatDescription(FormatDescriptionEvent {
            server_version, binlog_version, ..
        })
        | Body::StartV3(StartV3Event { server_version, binlog_version, .. }) => {
            let version = server_version.split(|&byte| byte == 0).next().unwrap_or_default();
            write!(
                out,
                "Server ver: {}, Binlog ver: {binlog_version}",
                String::from_utf8_lossy(version)
            )
        }
        Body::Rotate(rotate) => {
            write!(out, "{};pos={}", rotate.file.to_string_lossy(), rotate.position)
        }
        Body::Incident(incident) => {
            let name =
                if incident.code == IncidentEvent::LOST_EVENTS { "LOST_EVENTS" } else { "UNKNOWN" };
            write!(out, "#{} ({name})", incident.code)
        }
        Body::Gtid(GtidEvent { gtid: Some(gtid), .. }) => {
            write!(out, "SET @@SESSION.GTID_NEXT= '{gtid}'")
        }
        Body::Gtid(_) => write!(out, "SET @@SESSION.GTID_NEXT= 'ANONYMOUS'"),
        Body::PreviousGtids(previous) => write!(out, "{}", previous.gtids),
        Body::MariaGtid(gtid) => describe_maria_gtid(gtid, &event.header, out),
        Body::GtidList(list) => {
            let mut gtids = list.gtids.clone();
            gtids.sort_by_key(|gtid| gtid.domain);
            write!(out, "[{}]", gtids.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
        }
        Body::BinlogCheckpoint(BinlogCheckpointEvent { file, .. })
        | Body::Heartbeat(HeartbeatEvent { file, .. })
        | Body::HeartbeatV2(HeartbeatV2Event { file, .. }) => out.write_all(file),
        Body::Query(query) => {
            put_use(&query.database, &event.header, out);
            out.put(&query.statement);
            query.status.iter().try_for_each(|variable| match variable {
                StatusVar::DdlXid(xid) => write!(out, " /* xid={xid} */"),
                _ => Ok(()),
            })
        }
        Body::IntVar(variable) => write!(out, "{:?}={}", variable.kind, variable.value as i64),
        Body::Rand(rand) => {
            write!(out, "rand_seed1={},rand_seed2={}", rand.seeds[0], rand.seeds[1])
        }
        Body::UserVar(variable) => describe_user_var(variable, mariadb, out),
        Body::Xid(commit) => write!(out, "COMMIT /* xid={} */", commit.xid),
        Body::XaPrepare(prepare) if prepare.one_phase => {
            write!(out, "XA COMMIT {} ONE PHASE", prepare.id)
        }
        Body::XaPrepare(prepare) => write!(out, "XA PREPARE {}", prepare.id),
        Body::TableMap(map) => write!(out, "table_id: {} ({})", map.table_id, map.table()),
        Body::Rows(RowsEvent { table_id, flags, .. })
        | Body::PreGaRows(PreGaRowsEvent { table_id, flags, .. }) => {
            describe_rows(*table_id, *flags, out)
        }
        Body::RowsQuery(note) => out.write_all(&[b"# ", &note.statement[..]].concat()),
        Body::AnnotateRows(note) => out.write_all(&note.statement),
        Body::TransactionPayload(payload) => {
            write!(out, "compression='{:?}'", payload.compression)?;
            payload
                .uncompressed_size
                .map_or(Ok(()), |size| write!(out, ", decompressed_size={size} bytes"))
        }
        Body::BeginLoadQuery(block) | Body::AppendBlock(block) => {
            write!(out, ";file_id={};block_len={}", block.file_id, block.data.len())
        }
        Body::ExecuteLoadQuery(load) => {
            put_use(&load.query.database, &event.header, out);
            out.put(&load.query.statement);
            write!(out, " ;file_id={}", load.file_id)
        }
        Body::DeleteFile(file) | Body::ExecLoad(file) => write!(out, ";file_id={}", file.file_id),
        Body::Load(load) => write!(
            out,
            "db={};table={}",
            load.database.to_string_lossy(),
            load.table.to_string_lossy()
        ),
        Body::TransactionContext(context) => {
            write!(
                out,
                "server_uuid={}\tthread_id={}",
                context.server_uuid.to_string_lossy(),
                context.thread_id
            )
        }
        Body::ViewChange(view) => write!(out, "view_id={}", view.view_id.to_string_lossy()),
        Body::Unknown(unknown) => {
            write!(out, "type {}, {} bytes", unknown.event_type.0, unknown.data.len())
        }
        _ => Ok(()),
    }
}

fn describe_rows(table_id: u64, flags: RowsFlags, out: &mut Vec<u8>) -> std::io::Result<()> {
    write!(out, "table_id: {table_id}")?;
    let mut lead = " flags:";
    for (flag, name) in [
        (RowsFlags::END_OF_STATEMENT, "STMT_END_F"),
        (RowsFlags::SQL_FOREIGN_KEYS, "USE_SQL_FOREIGN_KEY_F"),
    ] {
        if flags.contains(flag) {
            write!(out, "{} {name}", std::mem::take(&mut lead))?;
        }
    }
    Ok(())
}

fn describe_maria_gtid(
    event: &MariaGtidEvent<'_>,
    header: &Header,
    out: &mut Vec<u8>,
) -> std::io::Result<()> {
    match &event.xa_id {
        _ if event.flags.contains(MariaGtidFlags::STANDALONE) => {}
        Some(id) => write!(out, "XA START {id} ")?,
        None => out.put(b"BEGIN "),
    }
    write!(out, "GTID {}", event.gtid(header))?;
    event.commit_id.map_or(Ok(()), |id| write!(out, " cid={id}"))?;
    if event.extra_flags.contains(MariaGtidExtraFlags::START_ALTER) {
        out.put(b" START ALTER");
    }
    let ending = if event.extra_flags.contains(MariaGtidExtraFlags::COMMIT_ALTER) {
        "COMMIT"
    } else {
        "ROLLBACK"
    };
    event.alter_sequence.map_or(Ok(()), |id| write!(out, " {ending} ALTER id={id}"))
}

fn describe_user_var(
    event: &UserVarEvent<'_>,
    mariadb: bool,
    out: &mut Vec<u8>,
) -> std::io::Result<()> {
    out.push(b'@');
    put_identifier(&event.name, out);
    out.push(b'=');
    let number = match &event.value {
        UserValue::Null => return out.write_all(b"NULL"),
        UserValue::Double(number) => Value::Double(*number),
        UserValue::Int(number) => Value::Int(*number),
        UserValue::UInt(number) => Value::UInt(*number),
        UserValue::Decimal(number) => Value::Decimal(*number),
        UserValue::String(bytes) | UserValue::Unknown(_, bytes) => {
            let literal = match hex::encode_upper(bytes) {
                digits if digits.is_empty() => "\"\"".into(),
                digits if mariadb => format!("X'{digits}'"),
                digits => format!("0x{digits}"),
            };
            return match event.collation.charset().zip(event.collation.name()) {
                Some((charset, collation)) => {
                    write!(out, "_{charset} {literal} COLLATE {collation}")
                }
                None => write!(out, "{literal} /* collation {} */", event.collation.0),
            };
        }
    };
    number.print_plain(out);
    Ok(())
}
