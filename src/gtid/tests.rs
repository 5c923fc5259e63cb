use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ErrorKind;
use crate::wire::Put;

const A: &str = "0badcafe-8081-ff00-7f80-444455556666";
const B: &str = "c0ffee00-0000-4000-8000-000000000001";

/// Spells out `$A` and `$B`.
fn expand(text: &str) -> String {
    text.replace("$A", A).replace("$B", B)
}

fn set(text: &str) -> GtidSet {
    expand(text).parse().unwrap()
}

fn encoded(set: &GtidSet, tagged_layout: bool) -> Vec<u8> {
    let mut out = Vec::new();
    set.encode(tagged_layout, &mut out);
    out
}

/// The untagged layout, with exclusive ends, in the order given.
fn untagged(entries: &[(&str, &[(u64, u64)])]) -> Vec<u8> {
    let mut out = Vec::new();
    out.put_u64(entries.len() as u64);
    for (uuid, intervals) in entries {
        out.put(&uuid.parse::<Uuid>().unwrap().0);
        out.put_u64(intervals.len() as u64);
        out.extend(intervals.iter().flat_map(|&(a, b)| [a, b]).flat_map(u64::to_le_bytes));
    }
    out
}

#[test]
fn text_is_normalised() {
    for (text, normal) in [
        (" ,\r\n, ", ""),
        ("$A", ""),
        ("$A:5-3", ""),
        ("$B:1 ,\r\n,$A : 7 - 9 : 1-3:2-6,", "$A:1-9,\n$B:1"),
        ("C0FFEE00-0000-4000-8000-000000000001:2-2", "$B:2"),
        ("$A:Zed:1:_x:2:3, $A:4, $A:unused", "$A:4:_x:2-3:zed:1"),
        ("$A:010:0x10:+20", "$A:8:16:20"),
        ("$A:1-9223372036854775806", "$A:1-9223372036854775806"),
    ] {
        assert_eq!(set(text).to_string(), expand(normal), "{text}");
    }
}

#[test]
fn bad_text_is_refused() {
    let long_tag = format!("$A:{}:1", "x".repeat(33));
    let too_high = ["$A:9223372036854775807", "$A:99999999999999999999"];
    let misshapen = ["x", "$A:", "$A::1", "$A:0", "$A:-1", "$A:1-2-3", "$A:1 $B:1", "$A0:1"];
    let bad_tags = ["$A:1x:1", "$A:a-b:1", "$A:é:1", &long_tag];
    for text in [&too_high[..], &misshapen, &bad_tags].concat().into_iter().map(expand) {
        assert_eq!(text.parse::<GtidSet>().unwrap_err().kind(), ErrorKind::InvalidInput, "{text}");
        assert!(text.parse::<Gtid>().is_err(), "{text}");
    }
}

#[test]
fn the_empty_set_keeps_either_layout() {
    for (bytes, tagged_layout) in [([0; 8], false), ([1, 0, 0, 0, 0, 0, 0, 1], true)] {
        let (_, (set, layout)) = GtidSet::parse(&bytes).unwrap();
        assert_eq!((&set, layout), (&GtidSet::default(), tagged_layout));
        assert_eq!(set.to_bytes(), bytes);
        assert_eq!(encoded(&GtidSet::default(), tagged_layout), bytes);
        assert_ne!(encoded(&set, !tagged_layout), bytes);
    }
}

#[test]
fn tags_force_the_tagged_layout() {
    let mut bytes = vec![1, 1, 0, 0, 0, 0, 0, 1];
    bytes.put(&A.parse::<Uuid>().unwrap().0);
    bytes.put(b"\x04ab");
    bytes.extend([1, 300, 302].into_iter().flat_map(u64::to_le_bytes));
    assert_eq!(encoded(&set("$A:ab:300-301"), false), bytes);
    assert_eq!(GtidSet::from_bytes(&bytes).unwrap(), set("$A:ab:300-301"));
}

#[test]
fn a_tag_that_would_be_written_differently_is_refused() {
    for bytes in [&b"\x04Ab"[..], b"\x04a\0", b"\x041a", b"\x05\0a", &[b'B'; 34]] {
        assert!(Tag::parse(bytes).is_err(), "{bytes:?}");
    }
}

#[test]
fn an_odd_spelling_lasts_until_the_set_changes() {
    let bytes = untagged(&[(B, &[(3, 5), (1, 3)]), (A, &[]), (A, &[(7, 8)])]);
    let mut parsed = GtidSet::from_bytes(&bytes).unwrap();
    assert_eq!(parsed, set("$A:7,$B:1-4"));
    assert_eq!(parsed.to_bytes(), bytes);
    assert!(parsed.insert(expand("$A:8").parse().unwrap()));
    assert_eq!(parsed.to_bytes(), untagged(&[(A, &[(7, 9)]), (B, &[(1, 5)])]));
}

#[test]
fn bad_bytes_are_refused() {
    let intervals = [(0, 2), (2, 2), (3, 0), (1, 1 << 63)].map(|bad| untagged(&[(A, &[bad])]));
    let heads = [u64::MAX >> 8, 2 << 56, 1 << 56].map(|head| head.to_le_bytes().to_vec());
    for bytes in intervals.into_iter().chain(heads).chain([vec![0; 7], vec![0; 9]]) {
        assert_eq!(GtidSet::from_bytes(&bytes).unwrap_err().kind(), ErrorKind::Malformed);
    }
}

#[test]
fn numbers_that_no_server_assigns_are_left_out() {
    let gtids = [0, i64::MAX as u64, u64::MAX].map(|number| Gtid::new(Uuid::default(), number));
    assert!(GtidSet::from_iter(gtids).is_empty());
}

#[test]
fn the_last_maria_gtid_of_a_domain_wins() {
    let state = MariaGtidState::from_iter([MariaGtid::new(0, 2, 9), MariaGtid::new(0, 1, 4)]);
    assert_eq!(state.get(0), Some(MariaGtid::new(0, 1, 4)));
    assert!(!state.contains(&MariaGtid::new(1, 1, 1)));
}

#[test]
fn maria_text_round_trips_or_is_refused() {
    for text in ["", "0-1-4,7-4294967295-18446744073709551615,4294967295-1-1"] {
        assert_eq!(text.parse::<MariaGtidState>().unwrap().to_string(), text);
    }
    for text in ["0-1", "0-1-2-3", "0--1-2", "4294967296-1-1", "0-1-1,0-2-2"] {
        assert!(text.parse::<MariaGtidState>().is_err(), "{text}");
    }
}

fn gtids() -> impl Strategy<Value = Vec<Gtid>> {
    let gtid = (0..2u8, 0..3usize, 1..16u64).prop_map(|(uuid, tag, number)| {
        Gtid::new(Uuid([uuid; 16]), number).with_tag(["", "a", "a_"][tag].parse().unwrap())
    });
    vec(gtid, 0..120)
}

fn members(set: &GtidSet) -> Vec<Gtid> {
    let runs = set.iter();
    runs.flat_map(|(uuid, tag, run)| run.map(move |number| Gtid { uuid, tag, number })).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(35),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agrees_with_a_set_of_single_gtids(left in gtids(), right in gtids()) {
        let (mut a, mut model_a) = (GtidSet::default(), BTreeSet::new());
        for gtid in left {
            prop_assert_eq!(a.contains(&gtid), model_a.contains(&gtid));
            prop_assert_eq!(a.insert(gtid), model_a.insert(gtid));
        }
        let (b, model_b) = (GtidSet::from_iter(right.clone()), BTreeSet::from_iter(right));
        for (set, model) in [
            (a.union(&b), &model_a | &model_b),
            (a.difference(&b), &model_a - &model_b),
            (a.intersection(&b), &model_a & &model_b),
        ] {
            prop_assert_eq!(set.is_subset(&b), model.is_subset(&model_b));
            prop_assert_eq!(members(&set), Vec::from_iter(model.clone()));
            prop_assert_eq!(&set.to_string().parse::<GtidSet>().unwrap(), &set);
            prop_assert_eq!(&GtidSet::from_bytes(&set.to_bytes()).unwrap(), &set);
            prop_assert_eq!(set, GtidSet::from_iter(model));
        }
    }

    #[test]
    fn whatever_parses_is_written_back_the_same(
        gtids in gtids(),
        place in any::<prop::sample::Index>(),
        byte in any::<u8>(),
    ) {
        let mut bytes = GtidSet::from_iter(gtids).to_bytes();
        *place.get_mut(&mut bytes) = byte;
        if let Ok((rest, (set, tagged_layout))) = GtidSet::parse(&bytes) {
            prop_assert_eq!([&encoded(&set, tagged_layout), rest].concat(), &bytes[..]);
        }
    }
}
