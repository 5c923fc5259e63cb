//! A line of JSON for each changed row.

use std::io::Write;

use super::{Lines, put_hex, put_number};
use crate::charset::Charset;
use crate::gtid::AnyGtid;
use crate::json::{Json, JsonDiffs, print_simple_string, print_string};
use crate::row::{Change, Operation, Row, Rows};
use crate::table::{Column, Table, TableCache};
use crate::value::Text;
use crate::wire::Put;
use crate::{Body, Event, Result, Value};

/// Prints each changed row as a line of JSON with `file`, `position`, `time`, `server_id`, `gtid`,
/// `db`, `table`, `op`, `before` and `after`. An image has a key for each column that it logs.
///
/// | Column | Value |
/// |---|---|
/// | Integers, YEAR, BIT, FLOAT, DOUBLE | A number. An integer of unknown sign is read as signed. |
/// | DECIMAL, temporals (in UTC), text, UUID, INET4, INET6 | The string that `SELECT` gives |
/// | ENUM, SET | The labels, or the number if they are unknown |
/// | Binary strings, GEOMETRY | `{"hex": "00ff"}` |
/// | Strings of unknown character set | A string if they are UTF-8, otherwise `{"hex": ...}` |
/// | Text that cannot be converted | `{"hex": ..., "collation": 4, "reason": "..."}` |
/// | JSON | `{"json": "the server's text"}`, also after a partial update |
/// | JSON whose text is not UTF-8 | `{"json_hex": "the server's text in hex"}` |
/// | JSON diffs with no document before | `{"json_diffs": [{"op", "path", "json"}]}` |
/// | VECTOR | An array of numbers, or `{"hex": ...}` if it is not whole floats |
///
/// Lines are buffered until [`flush`](Self::flush).
///
/// ```
/// use binlog_codec::{Decoder, Reader, catalog::Catalog, render::JsonLines};
///
/// let mut text = Vec::new();
/// let mut lines = JsonLines::new(&mut text);
/// let decoder = Decoder::new().with_catalog(Catalog::new());
/// for event in Reader::open("tests/corpus/mysql-8.4/basic/binlog.000001")?.with_decoder(decoder) {
///     lines.write(&event?)?;
/// }
/// lines.flush()?;
/// assert!(String::from_utf8_lossy(&text).contains(r#""after":{"id":1,"n":-1,"s":"row 1"}"#));
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Debug)]
pub struct JsonLines<W> {
    lines: Lines<W>,
    /// These two hold JSON text.
    file: Vec<u8>,
    gtid: Vec<u8>,
    tables: TableCache<Names>,
    /// What all lines of an event start with.
    prefix: Vec<u8>,
}

/// A table's names as JSON text.
#[derive(Debug)]
struct Names {
    table: Vec<u8>,
    keys: Vec<Key>,
}

/// A column's name with a comma before and a colon after.
#[derive(Debug)]
struct Key {
    text: Vec<u8>,
    /// The start of the text at a fixed size, which is copied without a call.
    padded: [u8; 32],
    is_utf8: bool,
}

impl Key {
    fn new(column: &Column) -> Self {
        let text = [b",", &quoted(&column.to_string())[..], b":"].concat();
        let padded = std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
        let charset = column.collation.and_then(|collation| collation.charset());
        Self { text, padded, is_utf8: matches!(charset, Some(Charset::UTF8MB4 | Charset::UTF8MB3)) }
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.text.len();
        if self.text.len() <= self.padded.len() {
            out.put(&self.padded);
            out.truncate(end);
        } else {
            out.put(&self.text);
        }
    }
}

fn quoted(text: &str) -> Vec<u8> {
    let mut out = Vec::new();
    print_string(text.as_bytes(), &mut out);
    out
}

impl Names {
    fn new(table: &Table) -> Self {
        Self {
            table: [
                &b",\"db\":"[..],
                &quoted(table.database()),
                b",\"table\":",
                &quoted(table.name()),
            ]
            .concat(),
            keys: table.columns().iter().map(Key::new).collect(),
        }
    }
}

impl<W: Write> JsonLines<W> {
    /// A printer to this writer.
    pub fn new(out: W) -> Self {
        let (file, gtid) = (b"null".into(), b"null".into());
        Self {
            lines: Lines::new(out),
            file,
            gtid,
            tables: TableCache::default(),
            prefix: Vec::new(),
        }
    }

    /// Sets `file` for the events to come.
    pub fn set_file(&mut self, name: &str) {
        self.file.clear();
        print_string(name.as_bytes(), &mut self.file);
    }

    /// Says that events were lost before the next one, so `gtid` is `null` until another comes.
    pub fn mark_gap(&mut self) {
        self.gtid = b"null".into();
    }

    /// Prints an event's rows. Give it every event, so that it sees the GTIDs.
    ///
    /// # Errors
    /// If the event may hold rows that cannot be read, or writing fails. Earlier lines are kept.
    pub fn write(&mut self, event: &Event<'_>) -> Result<()> {
        if matches!(event.body, Body::Gtid(_) | Body::MariaGtid(_) | Body::Xid(_)) {
            self.set_gtid(event.gtid())?;
        }
        event.rows()?.map_or(Ok(()), |rows| self.write_rows(event, rows))
    }

    /// Writes out what is buffered.
    ///
    /// # Errors
    /// If writing fails.
    pub fn flush(&mut self) -> Result<()> {
        self.lines.flush()
    }

    fn write_rows(&mut self, event: &Event<'_>, rows: &Rows<'_>) -> Result<()> {
        self.start_prefix(
            event.offset().unwrap_or(0),
            event.header.timestamp,
            event.header.server_id,
        );
        self.name_rows(rows.table(), rows.operation())?;
        let names = self.tables.get(rows.table(), |table| Ok(Names::new(table)))?;
        let mut changes = rows.changes();
        while let Some(change) = changes.next_change()? {
            self.lines.line(|out| {
                out.put(&self.prefix);
                let printed = Printer { out }.images(change, names);
                out.push(b'}');
                printed.map_err(|error| event.locate(error.in_table(rows.table())))
            })?;
        }
        Ok(())
    }

    pub(crate) fn set_gtid(&mut self, gtid: Option<AnyGtid>) -> Result<()> {
        self.gtid.clear();
        match gtid {
            Some(gtid) => write!(self.gtid, "\"{gtid}\"")?,
            None => self.gtid.put(b"null"),
        }
        Ok(())
    }

    /// Starts the prefix, with the fields up to `gtid`.
    pub(crate) fn start_prefix(&mut self, offset: u64, timestamp: u32, server_id: u32) {
        let prefix = &mut self.prefix;
        prefix.clear();
        prefix.put(b"{\"file\":");
        prefix.put(&self.file);
        prefix.put(b",\"position\":");
        put_number(offset, prefix);
        prefix.put(b",\"time\":");
        put_number(timestamp, prefix);
        prefix.put(b",\"server_id\":");
        put_number(server_id, prefix);
        prefix.put(b",\"gtid\":");
        prefix.put(&self.gtid);
    }

    /// Continues the prefix, up to the first image.
    pub(crate) fn name_rows(&mut self, table: &Table, operation: Operation) -> Result<()> {
        self.prefix.put(&self.tables.get(table, |table| Ok(Names::new(table)))?.table);
        self.prefix.put(match operation {
            Operation::Insert => b",\"op\":\"insert\",\"before\":",
            Operation::Update => b",\"op\":\"update\",\"before\":",
            Operation::Delete => b",\"op\":\"delete\",\"before\":",
        });
        Ok(())
    }

    /// Prints the prefix, the change's images, its `key`, and the fields that `rest` adds.
    pub(crate) fn write_keyed(
        &mut self,
        change: &Change<'_>,
        rest: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let names = self.tables.get(change.table(), |table| Ok(Names::new(table)))?;
        self.lines.line(|out| {
            out.put(&self.prefix);
            let mut printer = Printer { out };
            let printed = printer.images(change, names).and_then(|()| printer.key(change, names));
            rest(out);
            out.push(b'}');
            printed.map_err(|error| error.in_table(change.table()))
        })
    }

    /// Prints the prefix, and the fields that `rest` adds.
    pub(crate) fn write_other(&mut self, rest: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.lines.line(|out| {
            out.put(&self.prefix);
            rest(out);
            out.push(b'}');
            Ok(())
        })
    }
}

struct Printer<'a> {
    out: &'a mut Vec<u8>,
}

impl Printer<'_> {
    fn images(&mut self, change: &Change<'_>, names: &Names) -> Result<()> {
        self.image(change.before(), None, names)?;
        self.out.put(b",\"after\":");
        self.image(change.after(), change.before(), names)
    }

    fn key(&mut self, change: &Change<'_>, names: &Names) -> Result<()> {
        self.out.put(b",\"key\":");
        let values = change.values();
        let is_logged = |index: &usize| !matches!(values[*index], Value::Absent);
        let key = change.table().primary_key().unwrap_or_default();
        if key.is_empty() || !key.iter().all(is_logged) {
            self.out.put(b"null");
            return Ok(());
        }
        let start = self.out.len();
        for &index in key {
            names.keys[index].put(self.out);
            self.value(&values[index], &change.table().columns()[index])?;
        }
        self.out[start] = b'{';
        self.out.push(b'}');
        Ok(())
    }

    fn image(
        &mut self,
        row: Option<Row<'_>>,
        before: Option<Row<'_>>,
        names: &Names,
    ) -> Result<()> {
        let Some(row) = row else {
            self.out.put(b"null");
            return Ok(());
        };
        let start = self.out.len();
        for ((value, key), column) in row.values().iter().zip(&names.keys).zip(row.columns()) {
            if matches!(value, Value::Absent) {
                continue;
            }
            key.put(self.out);
            match (value, before) {
                (Value::Text(text), _)
                    if key.is_utf8 && print_simple_string(text.bytes, self.out) =>
                {
                    continue;
                }
                (Value::JsonDiffs(diffs), Some(before)) => {
                    self.diffs(diffs, &before.values()[column.index])
                }
                _ => self.value(value, column),
            }
            .map_err(|error| error.in_column(column))?;
        }
        // The brace takes the place of the first key's comma.
        match self.out.get_mut(start) {
            Some(comma) => *comma = b'{',
            None => self.out.push(b'{'),
        }
        self.out.push(b'}');
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, value: &Value<'_>, column: &Column) -> Result<()> {
        match *value {
            Value::Null | Value::Absent => self.out.put(b"null"),
            Value::Int(number) => put_number(number, self.out),
            Value::UInt(number) | Value::Bit(number) => put_number(number, self.out),
            Value::RawInt(raw) => put_number(raw.signed(), self.out),
            Value::Year(year) => put_number(year, self.out),
            Value::Text(text) => self.text(text),
            Value::RawString(bytes) if print_simple_string(bytes, self.out) => {}
            Value::RawString(bytes) if str::from_utf8(bytes).is_ok() => {
                print_string(bytes, self.out)
            }
            Value::RawString(bytes) => self.hex(bytes, b"}"),
            Value::Binary(binary) => self.hex(&binary.to_bytes(), b"}"),
            Value::Geometry(geometry) => self.hex(geometry.as_bytes(), b"}"),
            Value::Enum(_) | Value::Set(_) => match (column.label(value), *value) {
                (Some(label), _) => print_string(label.as_bytes(), self.out),
                (None, Value::Enum(index)) => put_number(index, self.out),
                (None, Value::Set(mask)) => put_number(mask, self.out),
                (None, _) => {}
            },
            Value::Json(document) => self.json(b"{\"json\":", document)?,
            Value::JsonDiffs(diffs) => self.diffs(&diffs, &Value::Absent)?,
            Value::Compressed(cell) => self.inflated(cell.inflate()?.as_value(), column)?,
            Value::Float(number) if number.is_finite() => drop(value.print_plain(self.out)),
            Value::Double(number) if number.is_finite() => drop(value.print_plain(self.out)),
            Value::Vector(vector) if vector.iter().all(f32::is_finite) => vector.print(self.out),
            // Among these are NaN and the infinities, which JSON has no number for.
            _ => {
                self.out.push(b'"');
                value.print_plain(self.out);
                self.out.push(b'"');
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn inflated(&mut self, value: Value<'_>, column: &Column) -> Result<()> {
        self.value(&value, column)
    }

    fn text(&mut self, text: Text<'_>) {
        match text.to_str() {
            Ok(text) => print_string(text.as_bytes(), self.out),
            Err(error) => {
                self.hex(
                    text.as_bytes(),
                    format!(",\"collation\":{},\"reason\":", text.collation().0).as_bytes(),
                );
                print_string(error.to_string().as_bytes(), self.out);
                self.out.push(b'}');
            }
        }
    }

    fn hex(&mut self, bytes: &[u8], end: &[u8]) {
        self.out.put(b"{\"hex\":\"");
        put_hex(bytes, self.out);
        self.out.push(b'"');
        self.out.put(end);
    }

    fn json(&mut self, start: &[u8], document: Json<'_>) -> Result<()> {
        let key_at = self.out.len() + 1;
        self.out.put(start);
        self.out.push(b'"');
        if document.print::<true>(self.out).is_err() {
            let text = document.text_bytes()?;
            self.out.truncate(key_at);
            self.out.put(b"\"json_hex\":\"");
            put_hex(&text, self.out);
        }
        self.out.put(b"\"}");
        Ok(())
    }

    fn diffs(&mut self, diffs: &JsonDiffs<'_>, before: &Value<'_>) -> Result<()> {
        if let Value::Json(before) = *before {
            return self.json(b"{\"json\":", Json::from_bytes(&diffs.apply(before)?));
        }
        self.out.put(b"{\"json_diffs\":[");
        for (index, diff) in diffs.iter().enumerate() {
            let diff = diff?;
            let operation = diff.operation().name();
            write!(
                self.out,
                "{}{{\"op\":\"{operation}\",\"path\":",
                if index > 0 { "," } else { "" }
            )?;
            print_string(diff.path().as_bytes(), self.out);
            match diff.value() {
                Some(document) => self.json(b",\"json\":", document)?,
                None => self.out.push(b'}'),
            }
        }
        self.out.put(b"]}");
        Ok(())
    }
}
