//! Copies a log with one column's values replaced:
//! `cargo run --example mask_column -- IN OUT DATABASE TABLE COLUMN VALUE`

use std::{env, fs::File};

use binlog_codec::{Reader, Writer, write::Mask};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [input, output, database, table, column, value] = &env::args().collect::<Vec<_>>()[1..]
    else {
        return Err("give IN OUT DATABASE TABLE COLUMN VALUE".into());
    };
    let mut mask = Mask::new().column(database, table, column, value);
    let mut reader = Reader::open(input)?;
    let mut writer = Writer::new(File::create_new(output)?);
    while let Some(event) = reader.next_event()? {
        mask.apply(event, |event| writer.write(&event))?;
    }
    mask.finish()?;
    writer.finish()?;
    Ok(())
}
