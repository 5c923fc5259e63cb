//! Diffs applied to a document, by way of its tree.

use super::path::{self, Leg};
use super::{DiffOperation, Json, JsonDiff, JsonDiffs, JsonValue, encode, too_deep};
use crate::{Error, Result};

// Edits at the front of a long array take quadratic time, so shifted elements are counted.
const FREE_SHIFTS: u64 = 1 << 24;
const SHIFTS_PER_BYTE: u64 = 64;

pub(super) fn apply(diffs: &JsonDiffs<'_>, before: Json<'_>) -> Result<Vec<u8>> {
    let size = before.as_bytes().len() as u64 + diffs.as_bytes().len() as u64;
    let mut shifts = 0;
    let mut document = JsonValue::try_from(before)?;
    for diff in diffs.iter() {
        shifts += apply_one(&diff?, &mut document, diffs.max_depth)? as u64;
        if shifts > FREE_SHIFTS + SHIFTS_PER_BYTE * size {
            return Err(Error::limit("JSON diffs shift too many array elements"));
        }
    }
    encode::encode(&document, diffs.max_depth)
}

/// Returns the number of elements that it shifted.
fn apply_one(diff: &JsonDiff<'_>, document: &mut JsonValue, max_depth: u8) -> Result<usize> {
    let refuse = |why: &str| {
        let path: String = diff.path().chars().take(100).collect();
        Error::malformed(format!("the JSON diff at {path:?} {why}"))
    };
    let legs =
        path::parse(diff.path(), max_depth.into()).ok_or_else(|| refuse("has an invalid path"))?;
    // Checked at each change, because dropping the tree recurses as deep as it has grown.
    let room = usize::from(max_depth).checked_sub(legs.len()).ok_or_else(too_deep)?;
    let value = match diff.value() {
        Some(value) => value.with_max_depth(room as u16).try_into()?,
        None => JsonValue::Null,
    };
    edit(document, &legs, diff.operation(), value)
        .ok_or_else(|| refuse("does not fit the document"))
}

fn edit(
    document: &mut JsonValue,
    legs: &[Leg<'_>],
    operation: DiffOperation,
    value: JsonValue,
) -> Option<usize> {
    if operation == DiffOperation::Replace {
        *legs.iter().try_fold(document, child)? = value;
        return Some(0);
    }
    let (last, legs) = legs.split_last()?;
    match (legs.iter().try_fold(document, child)?, last, operation) {
        (JsonValue::Object(members), Leg::Key(key), DiffOperation::Insert) => {
            members.insert(key.to_string(), value).is_none().then_some(0)
        }
        (JsonValue::Object(members), Leg::Key(key), _) => members.remove(&**key).map(|_| 0),
        (JsonValue::Array(elements), Leg::Index(_) | Leg::FromEnd(_), DiffOperation::Insert) => {
            let nearest_end = if matches!(last, Leg::Index(_)) { elements.len() } else { 0 };
            let index = position(last, elements.len()).unwrap_or(nearest_end);
            elements.insert(index, value);
            Some(elements.len() - index)
        }
        (JsonValue::Array(elements), ..) => {
            let index = position(last, elements.len())?;
            elements.remove(index);
            Some(elements.len() - index)
        }
        _ => None,
    }
}

fn child<'v>(parent: &'v mut JsonValue, leg: &Leg<'_>) -> Option<&'v mut JsonValue> {
    match (parent, leg) {
        (JsonValue::Object(members), Leg::Key(key)) => members.get_mut(&**key),
        (JsonValue::Array(elements), _) => {
            position(leg, elements.len()).map(|at| &mut elements[at])
        }
        _ => None,
    }
}

/// The index of the element that a leg names, if an array of this length has it.
fn position(leg: &Leg<'_>, length: usize) -> Option<usize> {
    match *leg {
        Leg::Index(index) => Some(index as usize).filter(|&index| index < length),
        Leg::FromEnd(back) => length.checked_sub(1)?.checked_sub(back as usize),
        Leg::Key(_) => None,
    }
}
