//! One cell converted to another type: two servers, the two columns, then the cell.

#![no_main]

use binlog_codec::Reader;
use binlog_codec::replica::{Converter, Replica};
use binlog_codec::table::Schema;
use binlog_codec_fuzz::{format, insert, one_column};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[from, to, a, b, c, d, e, f, ref cell @ ..] = input else { return };
    let Some(((_, target), (_, source))) = one_column([a, b, c]).zip(one_column([d, e, f])) else {
        return;
    };
    let Ok(table) = source.build(format(from).server()) else { return };
    let (events, decoder) = insert(source, &table, cell);
    for conversions in ["ALL_NON_LOSSY", "ALL_LOSSY,ALL_NON_LOSSY"] {
        let replica =
            Replica::new(format(to).server()).with_conversions(conversions.parse().unwrap());
        for column in replica.check(&table, &target).iter().flat_map(|check| check.columns()) {
            std::hint::black_box((column.reason(), column.risk(), column.needs()));
        }
        let mut converter = Converter::new(replica, Schema::from_iter([target.clone()]));
        let reader = Reader::from_slice(&events).with_offset(1000).with_decoder(decoder.clone());
        for event in reader.flatten() {
            let _ = converter.apply(event, |event| {
                if let Ok(Some(rows)) = event.rows() {
                    let _ = rows.validate();
                }
                Ok(())
            });
        }
    }
});
