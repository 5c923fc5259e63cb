//! One value decoder: three bytes that choose a column, then its cell. The cell is also tried as
//! the text of a value.

#![no_main]

use binlog_codec_fuzz::{consume_events, insert, one_column};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, cell)) = input.split_first_chunk() else { return };
    let Some((server, definition)) = one_column(*choice) else { return };
    let Ok(table) = definition.build(server) else { return };
    let (events, decoder) = insert(definition, &table, cell);
    consume_events(&events, decoder);

    let column = &table.columns()[0];
    let _ = column.convert(cell);
    if let Ok(converted) = column.convert(&*String::from_utf8_lossy(cell)) {
        assert_eq!(column.convert(&converted).expect("a converted value fits"), converted);
    }
});
