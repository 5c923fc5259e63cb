//! JSON documents, and diffs that apply to them.

use super::Generator;
use crate::Result;
use crate::charset::Charset;
use crate::column::TypeCode;
use crate::json::{Json, JsonDiff, JsonDiffs, JsonValue};
use crate::value::{Decimal, OwnedValue, Value};

impl Generator<'_, '_> {
    pub(super) fn json(&mut self) -> Result<JsonValue> {
        self.json_within(4)
    }

    fn json_within(&mut self, depth: u8) -> Result<JsonValue> {
        Ok(match self.up_to(if depth == 0 { 12 } else { 19 }) {
            0 => JsonValue::Null,
            1 => self.one_in(2).into(),
            2 => (self.bits(63) as i64 ^ self.pick(&[0, -1])).into(),
            3 => self.bits(64).into(),
            4 => self.double().into(),
            5 | 6 => self.text(Charset::UTF8MB4, usize::MAX).into(),
            7 => self.any_decimal()?.into(),
            8 => self.date()?.into(),
            9 => self.time(6)?.into(),
            10 => self.date_time(6)?.into(),
            11 => JsonValue::Timestamp(self.date_time(6)?),
            12 => {
                let code = self.pick(&[TypeCode::BLOB, TypeCode::BIT, TypeCode::VARCHAR]);
                JsonValue::Opaque(code.0, self.bytes(usize::MAX))
            }
            13..=15 => self.several::<_, Result<Vec<_>>>(4, |it| it.json_within(depth - 1))?.into(),
            _ => JsonValue::Object(self.several::<_, Result<_>>(4, |it| {
                Ok((it.text(Charset::UTF8MB4, 300), it.json_within(depth - 1)?))
            })?),
        })
    }

    pub(super) fn any_decimal(&mut self) -> Result<Decimal> {
        let precision = 1 + self.up_to(64);
        let scale = self.up_to(precision.min(30));
        self.decimal(precision as u8, scale as u8, true)
    }

    pub(super) fn json_diffs(&mut self, before: Json<'_>) -> Result<OwnedValue> {
        let mut diffs = Vec::new();
        for _ in 0..=self.up_to(2) {
            let so_far = JsonDiffs::from_bytes(&diffs).apply(before)?;
            self.json_diff(&Json::from_bytes(&so_far).try_into()?, "$".into(), &mut diffs)?;
        }
        Ok(Value::from(JsonDiffs::from_bytes(&diffs)).into())
    }

    /// Appends a change to something inside `parent`, if that is a container.
    fn json_diff(&mut self, parent: &JsonValue, path: String, out: &mut Vec<u8>) -> Result<()> {
        let (leg, child) = match parent {
            JsonValue::Array(elements) => {
                let index = self.up_to(elements.len());
                (format!("[{index}]"), elements.get(index))
            }
            JsonValue::Object(members) => {
                let chosen = members.keys().nth(self.up_to(members.len()));
                let key = chosen.cloned().unwrap_or_else(|| self.text(Charset::UTF8MB4, 8));
                (format!(".{}", serde_json::Value::from(&*key)), members.get(&key))
            }
            _ => return Ok(()),
        };
        let path = path + &leg;
        match child {
            Some(child @ (JsonValue::Array(_) | JsonValue::Object(_))) if self.one_in(2) => {
                self.json_diff(child, path, out)
            }
            Some(_) if self.one_in(3) => JsonDiff::remove(&path).encode(out),
            _ => {
                let value = self.json_within(1)?.to_bytes()?;
                let make = if child.is_some() { JsonDiff::replace } else { JsonDiff::insert };
                make(&path, Json::from_bytes(&value)).encode(out)
            }
        }
    }
}
