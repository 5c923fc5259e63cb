//! GTIDs, their sets and other places in a log, as text and as bytes.

#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use binlog_codec::gtid::{AnyGtidSet, Gtid, GtidSet, MariaGtid, MariaGtidState, Tag, Uuid};
use binlog_codec::ndb::Epoch;
use binlog_codec::transaction::Checkpoint;

fn round_trip<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse::<T>().expect("what is printed parses"), value);
    Some(value)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(set) = GtidSet::from_bytes(input) {
        assert_eq!(set.to_bytes(), input);
        assert_eq!(round_trip(&set.to_string()), Some(set));
    }
    let text = String::from_utf8_lossy(input);
    round_trip::<Gtid>(&text);
    round_trip::<Uuid>(&text);
    round_trip::<Tag>(&text);
    round_trip::<MariaGtid>(&text);
    round_trip::<MariaGtidState>(&text);
    round_trip::<AnyGtidSet>(&text);
    round_trip::<Checkpoint>(&text);
    round_trip::<Epoch>(&text);

    let (left, right) = text.split_once('|').unwrap_or((&text, ""));
    let (Some(left), Some(right)) = (round_trip::<GtidSet>(left), round_trip(right)) else {
        return;
    };
    assert_eq!(GtidSet::from_bytes(&left.to_bytes()).unwrap(), left);
    let (only, both) = (left.difference(&right), left.intersection(&right));
    assert_eq!(only.union(&both), left);
    assert!(both.is_subset(&right) && only.intersection(&right).is_empty());
});
