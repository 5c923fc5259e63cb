//! A feed's items as lines of JSON.

use std::io::Write;

use super::place::Place;
use super::{Batch, ChangeId, Item, Sql};
use crate::Result;
use crate::json::print_string;
use crate::render::{JsonLines, put_number};
use crate::wire::Put;

impl<W: Write> JsonLines<W> {
    /// Prints a feed's item, unless it is a checkpoint.
    ///
    /// A change also has `key` (its columns, or `null`), `commit_time` (in microseconds since 1970
    /// UTC) and `id`. Other lines have the `op` `ddl`, `truncate` or `statement`, and `sql` in place
    /// of the images. Their `db` and `table` are the first of their `tables`, which is `null` if the
    /// statement may concern any. With no table, `db` is the default database.
    ///
    /// # Errors
    /// If the rows cannot be read, or writing fails. Earlier lines are kept.
    pub fn write_item(&mut self, item: &Item<'_>) -> Result<()> {
        match item {
            Item::Changes(batch) => self.write_batch(batch),
            Item::Definition(sql) => self.write_sql(b"ddl", sql),
            Item::Truncation(sql) => self.write_sql(b"truncate", sql),
            Item::Statement(sql) => self.write_sql(b"statement", sql),
            Item::Checkpoint(_) => Ok(()),
        }
    }

    fn write_batch(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.go_to(&batch.place)?;
        self.name_rows(batch.table(), batch.operation())?;
        let mut changes = batch.changes();
        while let Some(change) = changes.next_change()? {
            self.write_keyed(&change, |out| put_commit(&batch.place, &change.id(), out))
                .map_err(|error| error.at(batch.place.offset))?;
        }
        Ok(())
    }

    fn write_sql(&mut self, operation: &[u8], sql: &Sql) -> Result<()> {
        self.go_to(sql.place())?;
        self.write_other(|out| {
            let first = sql.tables().and_then(<[_]>::first);
            out.put(b",\"db\":");
            let database = first.map_or(sql.default_database(), |name| &name.database);
            put_name(database, out);
            out.put(b",\"table\":");
            put_name(first.map_or("", |name| &name.table), out);
            out.put(b",\"op\":\"");
            out.put(operation);
            out.put(b"\",\"sql\":");
            print_string(sql.text().as_bytes(), out);
            let tables = sql.tables().map(|names| {
                Vec::from_iter(names.iter().map(|name| [&name.database, &name.table]))
            });
            out.put(b",\"tables\":");
            out.put(serde_json::json!(tables).to_string().as_bytes());
            put_commit(sql.place(), &sql.id(), out);
        })
    }

    fn go_to(&mut self, place: &Place<'_>) -> Result<()> {
        self.set_file(place.file());
        self.set_gtid(place.transaction().gtid)?;
        self.start_prefix(place.offset, place.timestamp, place.server_id);
        Ok(())
    }
}

fn put_name(name: &str, out: &mut Vec<u8>) {
    if name.is_empty() { out.put(b"null") } else { print_string(name.as_bytes(), out) }
}

fn put_commit(place: &Place<'_>, id: &ChangeId, out: &mut Vec<u8>) {
    out.put(b",\"commit_time\":");
    put_number(place.transaction().commit_time, out);
    out.put(b",\"id\":");
    print_string(id.to_string().as_bytes(), out);
}
