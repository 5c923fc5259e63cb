//! Prints every changed row of a log: `cargo run --example print_changes -- FILE`

use std::io::{self, Write};

use binlog_codec::{Decoder, Reader, catalog::Catalog};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a log")?;
    // This names the columns of the tables that the log creates. For others, read a dump into it.
    let catalog = Catalog::new();
    let mut reader = Reader::open(path)?.with_decoder(Decoder::new().with_catalog(catalog));
    let mut out = io::stdout().lock();
    while let Some(event) = reader.next_event()? {
        let Some(rows) = event.rows()? else { continue };
        let mut changes = rows.changes();
        while let Some(change) = changes.next_change()? {
            writeln!(out, "{} {}", change.operation(), change.table())?;
            for (label, image) in [("-", change.before()), ("+", change.after())] {
                for (column, value) in image.iter().flat_map(|row| row.cells()) {
                    // Without a schema, some logs do not say enough for a cell to have a text.
                    let text =
                        column.to_text(value).unwrap_or_else(|_| format!("{value:?}").into());
                    writeln!(out, "  {label} {column} = {text}")?;
                }
            }
        }
    }
    Ok(())
}
