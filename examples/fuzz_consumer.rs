//! Tests a consumer of logs with generated ones.
//!
//! Under cargo-fuzz, `check` is the whole target: `fuzz_target!(|log: Log| check(&log));`. Here a
//! simple generator of random bytes stands in for the fuzzer.
//!
//! Run it with `cargo run --features arbitrary --example fuzz_consumer`.

use arbitrary::{Arbitrary, Unstructured};
use binlog_codec::generate::Log;
use binlog_codec::row::Operation;
use binlog_codec::table::Schema;
use binlog_codec::{Decoder, Reader, Result};

fn growth(operation: Operation) -> i64 {
    i64::from(operation == Operation::Insert) - i64::from(operation == Operation::Delete)
}

/// The code under test: how many more rows are there after this log?
fn net_rows(log: &[u8], schema: Schema) -> Result<i64> {
    let mut reader = Reader::from_slice(log).with_decoder(Decoder::new().with_schema(schema));
    let mut net = 0;
    while let Some(event) = reader.next_event()? {
        if let Some(rows) = event.rows()? {
            net += growth(rows.operation()) * rows.validate()? as i64;
        }
    }
    Ok(net)
}

fn check(log: &Log) {
    let expected: i64 = log.changes().iter().map(|change| growth(change.operation())).sum();
    assert_eq!(net_rows(log.as_bytes(), log.schema().clone()).unwrap(), expected);
}

fn main() -> arbitrary::Result<()> {
    let mut state = 1u64;
    let mut random_byte = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    let mut changes = 0;
    for _ in 0..200 {
        let bytes: Vec<u8> = (0..4096).map(|_| random_byte()).collect();
        let log = Log::arbitrary(&mut Unstructured::new(&bytes))?;
        check(&log);
        changes += log.changes().len();
    }
    println!("200 logs with {changes} changes were counted right");
    Ok(())
}
