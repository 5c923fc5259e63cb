//! Types, values and events that no record has.

use arbitrary::{Arbitrary, Unstructured};
use binlog_codec::generate::{Generator, Log};
use binlog_codec::replica::{ColumnCheck, Converter, Filter, Replica, Rules};
use binlog_codec::table::Schema;
use binlog_codec::{Decoder, Event, Reader, Server, Value, Writer};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

fn inputs(count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    (0..count).map(move |_| {
        let mut bytes = vec![0; 4000];
        random.fill_bytes(&mut bytes);
        bytes
    })
}

#[test]
fn what_a_replica_accepts_has_a_stored_value() {
    let mut stored = 0;
    for bytes in inputs(1500) {
        let input = &mut Unstructured::new(&bytes);
        let server = Server::arbitrary(input).unwrap();
        let mut generator = Generator::new(input, server);
        let (source, target) = (generator.table().build(server).unwrap(), generator.table());
        let check = Replica::new(server).check(&source, &target).unwrap();
        // MariaDB logs a VECTOR as a string, but not every string is one.
        let is_accepted =
            |it: &&ColumnCheck| it.needs().is_some() && it.target().vector_dimensions().is_none();
        for column in check.columns().iter().filter(is_accepted) {
            let value = generator.value(column.source()).unwrap();
            let types = [column.source_type(), column.target_type()];
            for value in [value.as_value(), Value::Null] {
                let outcome = column.stored(value);
                assert!(outcome.is_ok(), "{types:?}: {outcome:?}");
                stored += 1;
            }
            let exact = column.exact(value.as_value());
            assert!(exact.is_ok() || column.risk().is_some(), "{types:?}: {value:?}: {exact:?}");
        }
    }
    assert!(stored > 1000, "{stored}");
}

#[test]
fn a_log_keeps_every_change_on_its_way_to_the_newest_mysql() {
    for bytes in inputs(150) {
        let log = Log::arbitrary(&mut Unstructured::new(&bytes)).unwrap();
        let replica =
            Replica::new(Server::MYSQL_9_6).with_conversions("ALL_LOSSY".parse().unwrap());
        let mut converter = Converter::new(replica, Schema::new());
        let mut filter = Filter::new(Rules::new().ignore_table("no.such"));
        let mut writer = Writer::new(Vec::new());
        let decoder = Decoder::new().with_schema(log.schema().clone());
        let outcome =
            Reader::from_slice(log.as_bytes()).with_decoder(decoder).try_for_each(|event| {
                let convert = |event: Event<'_>| converter.apply(event, |it| writer.write(&it));
                filter.apply(event?, convert)
            });
        if let Err(error) = outcome {
            // Newer MariaDB has TIMESTAMPs past 2038.
            assert!(error.to_string().contains("does not fit TIMESTAMP"), "{error}");
            continue;
        }
        let count = |event: Event<'_>| event.rows().unwrap().map_or(0, |it| it.validate().unwrap());
        let out = writer.finish().unwrap();
        let changes: u64 = Reader::from_slice(&out).map(Result::unwrap).map(count).sum();
        assert_eq!(changes, log.changes().len() as u64);
    }
}

#[test]
fn events_in_any_order_only_ever_give_errors() {
    for bytes in inputs(150) {
        let input = &mut Unstructured::new(&bytes);
        let mut converter = Converter::new(Replica::new(input.arbitrary().unwrap()), Schema::new());
        let mut filter = Filter::new(Rules::new().wild_do_table("%a%.%").rewrite_db("", "a"));
        for _ in 0..30 {
            let event = Event::arbitrary(input).unwrap();
            let is_opened = |event: Event<'_>| {
                assert!(!matches!(event.body, binlog_codec::Body::TransactionPayload(_)));
                Ok(())
            };
            let _ = filter.apply(event.clone(), is_opened);
            let _ = converter.apply(event, is_opened);
        }
    }
}
