//! JSON text into a tree.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde_core::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{DEFAULT_DEPTH, JsonValue};
use crate::{Error, Result};

pub(super) fn parse(text: &str) -> Result<JsonValue> {
    let text = without_minus_on_zero(text.as_bytes());
    let mut parser = serde_json::Deserializer::from_slice(&text);
    let value = Builder { depth: DEFAULT_DEPTH }.deserialize(&mut parser);
    value
        .and_then(|value| parser.end().map(|()| value))
        .map_err(|error| Error::invalid(format!("invalid JSON text: {error}")))
}

/// The server reads `-0` as the integer 0, but serde_json reports it just as it does `-0.0`.
fn without_minus_on_zero(text: &[u8]) -> Cow<'_, [u8]> {
    let mut edited = Cow::Borrowed(text);
    let (mut index, mut in_string) = (0, false);
    while index < text.len() {
        match text[index..] {
            [b'"', ..] => in_string = !in_string,
            // What follows is an escaped character or the sign of an exponent.
            [b'\\', ..] | [b'e' | b'E', b'-', ..] => index += 1,
            [b'-', b'0', b'.' | b'e' | b'E', ..] => {}
            [b'-', b'0', ..] if !in_string => edited.to_mut()[index] = b' ',
            _ => {}
        }
        index += 1;
    }
    edited
}

/// A seed in place of `Deserialize`, which would make serde part of the public API.
#[derive(Clone, Copy)]
struct Builder {
    depth: u8,
}

impl Builder {
    fn descend<E: de::Error>(self) -> Result<Self, E> {
        let depth = self.depth.checked_sub(1).ok_or_else(|| E::custom("nested too deeply"))?;
        Ok(Self { depth })
    }
}

impl<'de> DeserializeSeed<'de> for Builder {
    type Value = JsonValue;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<JsonValue, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder {
    type Value = JsonValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<JsonValue, E> {
        Ok(JsonValue::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<JsonValue, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<JsonValue, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<JsonValue, E> {
        Ok(u32::try_from(value).map_or(JsonValue::UInt(value), |small| i64::from(small).into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<JsonValue, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<JsonValue, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<JsonValue, A::Error> {
        let child = self.descend()?;
        let mut elements = Vec::new();
        while let Some(element) = source.next_element_seed(child)? {
            elements.push(element);
        }
        Ok(elements.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<JsonValue, A::Error> {
        let child = self.descend()?;
        let mut members = BTreeMap::new();
        while let Some(key) = source.next_key::<String>()? {
            members.insert(key, source.next_value_seed(child)?);
        }
        Ok(members.into())
    }
}
