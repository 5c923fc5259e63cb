//! Copies a log with one column's values replaced:
//! `cargo run --example mask_column -- IN OUT DATABASE TABLE COLUMN VALUE`

use std::{env, fs::File};

use binlog_codec::{Decoder, Reader, Writer, catalog::Catalog, write::Mask};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [input, output, database, table, column, value] = &env::args().collect::<Vec<_>>()[1..]
    else {
        return Err("give IN OUT DATABASE TABLE COLUMN VALUE".into());
    };
    let mut mask = Mask::new().column(database, table, column, value).with_tracked_ddl(true);
    // A first reading finds the names that the column has had.
    for event in Reader::open(input)? {
        mask.preview(&event?);
    }

    // This names the columns of the tables that the log creates. For others, read a dump into it.
    let catalog = Catalog::new();
    let mut reader = Reader::open(input)?.with_decoder(Decoder::new().with_catalog(catalog));
    let mut writer = Writer::new(File::create_new(output)?);
    while let Some(event) = reader.next_event()? {
        mask.apply(event, |event| writer.write(&event))?;
    }
    for warning in mask.take_warnings() {
        eprintln!("{warning}");
    }
    mask.finish()?;
    writer.finish()?;
    Ok(())
}
