//! Round trips of random values, and random damage.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{bytes, text};
use crate::json::{Json, JsonDiff, JsonDiffs, JsonValue, print_double, print_float};

fn values() -> impl Strategy<Value = JsonValue> {
    let scalar = prop_oneof![
        any::<Option<bool>>().prop_map(JsonValue::from),
        (any::<i64>(), 0..64).prop_map(|(bits, shift)| JsonValue::Int(bits >> shift)),
        (any::<u64>(), 0..64).prop_map(|(bits, shift)| JsonValue::UInt(bits >> shift)),
        any::<f64>().prop_map(JsonValue::Double),
        any::<String>().prop_map(JsonValue::String),
    ];
    scalar.prop_recursive(4, 32, 5, |child| {
        prop_oneof![
            vec(child.clone(), 0..5).prop_map(JsonValue::Array),
            btree_map("[ab\"é]{0,3}", child, 0..5).prop_map(JsonValue::Object),
        ]
    })
}

fn read_every_way(bytes: &[u8]) {
    let json = Json::from_bytes(bytes);
    let (text, tree) = (json.to_text(), JsonValue::try_from(json));
    if json.validate().is_ok() {
        text.unwrap().parse::<JsonValue>().unwrap();
        tree.unwrap().to_bytes().unwrap();
    }
    let _ = JsonDiffs::from_bytes(bytes).apply(Json::from_bytes(&[]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn trees_and_text_survive_the_binary_form(value in values(), large: bool) {
        let filler = "x".repeat(if large { 65_536 } else { 0 });
        let value = JsonValue::from_iter([value, 70_000.into(), filler.into()]);
        let encoded = value.to_bytes().unwrap();
        prop_assert_eq!(JsonValue::try_from(Json::from_bytes(&encoded)).unwrap(), value);
        let printed = text(&encoded);
        prop_assert_eq!(text(&bytes(&printed)), printed);
    }

    #[test]
    fn floats_read_back(double: f64, float: f32, digits: u32, exponent in -25..20) {
        let middling = f64::from(digits) * 10_f64.powi(exponent);
        for double in [double, middling] {
            let mut out = Vec::new();
            print_double(double, &mut out);
            prop_assert_eq!(serde_json::from_slice::<f64>(&out).unwrap(), double);
        }
        for float in [float, middling as f32] {
            let mut out = Vec::new();
            print_float(float, &mut out);
            prop_assert_eq!(str::from_utf8(&out).unwrap().parse::<f32>().unwrap(), float);
        }
    }

    #[test]
    fn arbitrary_bytes_never_panic(bytes in vec(prop_oneof![0..16_u8, any::<u8>()], 0..40)) {
        read_every_way(&bytes);
    }

    #[test]
    fn damaged_documents_never_panic(value in values(), edits: Vec<(Index, u8)>) {
        let sound = value.to_bytes().unwrap();
        for (at, byte) in edits {
            let mut bytes = sound.clone();
            *at.get_mut(&mut bytes) = byte >> (byte % 8);
            read_every_way(&bytes);
        }
    }

    #[test]
    fn arbitrary_paths_never_panic(value in values(), path in r#"\$([.\[\]"\\ aé01-]|last){0,8}"#) {
        let document = value.to_bytes().unwrap();
        let json = Json::from_bytes(&document);
        for diff in [JsonDiff::insert(&path, json), JsonDiff::remove(&path)] {
            let mut bytes = Vec::new();
            diff.encode(&mut bytes).unwrap();
            let _ = JsonDiffs::from_bytes(&bytes).apply(json);
        }
    }
}
