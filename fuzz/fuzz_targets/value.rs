//! One value decoder: three bytes that choose a column, then its cell. The cell is also tried as
//! the text of a value.

#![no_main]

use binlog_codec::event::{Checksum, EventType, Format, TableMapEvent};
use binlog_codec::table::Schema;
use binlog_codec::{Encoder, Event};
use binlog_codec_fuzz::{consume_events, decoder, frame, one_column};

/// Table 1, the end of a statement, one column that is logged and not NULL.
const BEFORE_THE_CELL: &[u8] = &[1, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, cell)) = input.split_first_chunk() else { return };
    let Some((server, definition)) = one_column(*choice) else { return };
    let Ok(table) = definition.build(server) else { return };
    let format = Format::new(server, Checksum::NONE);
    let mut events = Vec::new();
    Encoder::new(format).encode(&Event::new(TableMapEvent::new(1, &table)), &mut events).unwrap();
    events.extend(frame(EventType::WRITE_ROWS_V1, &[BEFORE_THE_CELL, cell].concat()));
    let schema = Schema::from_iter([definition]);
    consume_events(&events, decoder().with_format(format).with_schema(schema));

    let column = &table.columns()[0];
    let _ = column.convert(cell);
    if let Ok(converted) = column.convert(&*String::from_utf8_lossy(cell)) {
        assert_eq!(column.convert(&converted).expect("a converted value fits"), converted);
    }
});
