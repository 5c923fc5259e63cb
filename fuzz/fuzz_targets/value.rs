//! One cell: two servers and a column to convert it for, three bytes that choose its own column,
//! then the cell. That is also tried as the text of a value.

#![no_main]

use binlog_codec::replica::{Converter, Replica};
use binlog_codec::select::{RowFilter, RowSelection};
use binlog_codec::table::{Schema, TableDef};
use binlog_codec::{Decoder, Event, Reader, Server};
use binlog_codec_fuzz::{consume_events, format, insert, one_column};

fn read<'a>(events: &'a [u8], decoder: &Decoder) -> impl Iterator<Item = Event<'static>> + use<'a> {
    Reader::from_slice(events).with_offset(1000).with_decoder(decoder.clone()).flatten()
}

fn decode(server: Server, definition: TableDef, cell: &[u8]) {
    let Ok(table) = definition.build(server) else { return };
    let (events, decoder) = insert(definition, &table, cell);
    consume_events(&events, decoder.clone());

    let (column, text) = (&table.columns()[0], String::from_utf8_lossy(cell));
    let _ = column.convert(cell);
    if let Ok(converted) = column.convert(&*text) {
        assert_eq!(column.convert(&converted).expect("a converted value fits"), converted);
    }

    assert_has_one_order(&events, &decoder, &text);
    for event in read(&events, &decoder) {
        if let Ok(Some(rows)) = event.rows()
            && let Some(Ok(change)) = rows.changes().next()
            && let Ok(printed) = column.to_text(&change.values()[0])
        {
            assert_has_one_order(&events, &decoder, &printed);
        }
    }
}

/// No row is selected by more than one of `c < value`, `c = value` and `c > value`.
fn assert_has_one_order(events: &[u8], decoder: &Decoder, value: &str) {
    let count = |event: Event<'_>| {
        event
            .rows()
            .ok()
            .flatten()
            .map_or(0, |rows| rows.changes().take_while(Result::is_ok).count())
    };
    let mut selected = 0;
    let mut take = |event: Event<'_>| {
        selected += count(event);
        Ok(())
    };
    for sign in ['<', '=', '>'] {
        let Ok(condition) = format!("c {sign} {value}").parse() else { continue };
        let mut filter = RowFilter::new(RowSelection::new().condition(condition));
        for event in read(events, decoder) {
            let _ = filter.apply(event, &mut take);
        }
        let _ = filter.finish(&mut take);
    }
    assert!(selected <= read(events, decoder).map(count).sum());
}

fn convert([from, to]: [u8; 2], source: TableDef, target: &TableDef, cell: &[u8]) {
    let Ok(table) = source.build(format(from).server()) else { return };
    let (events, decoder) = insert(source, &table, cell);
    for conversions in ["ALL_NON_LOSSY", "ALL_LOSSY,ALL_NON_LOSSY"] {
        let replica =
            Replica::new(format(to).server()).with_conversions(conversions.parse().unwrap());
        for column in replica.check(&table, target).iter().flat_map(|check| check.columns()) {
            std::hint::black_box((column.reason(), column.risk(), column.needs()));
        }
        let mut converter = Converter::new(replica, Schema::from_iter([target.clone()]));
        for event in read(&events, &decoder) {
            let _ = converter.apply(event, |event| {
                if let Ok(Some(rows)) = event.rows() {
                    let _ = rows.validate();
                }
                Ok(())
            });
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[from, to, a, b, c, d, e, f, ref cell @ ..] = input else { return };
    let Some((server, source)) = one_column([d, e, f]) else { return };
    decode(server, source.clone(), cell);
    if let Some((_, target)) = one_column([a, b, c]) {
        convert([from, to], source, &target, cell);
    }
});
