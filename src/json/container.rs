//! Arrays and objects: a count, a size, tables of entries, then whatever the entries point at.

use std::cmp::Ordering;
use std::fmt;

use super::node::{self, Node, tag};
use super::too_deep;
use crate::wire::{ensure, take};
use crate::{Error, Result};

/// The size of counts and offsets.
#[inline(always)]
pub(super) const fn width(large: bool) -> usize {
    if large { 4 } else { 2 }
}

/// The size of the count, the size field and the tables.
#[inline(always)]
pub(super) fn header_size(count: usize, keyed: bool, large: bool) -> u64 {
    let width = width(large) as u64;
    2 * width + count as u64 * (1 + width + if keyed { width + 2 } else { 0 })
}

/// Servers sort keys by length first.
pub(super) fn key_order(left: &[u8], right: &[u8]) -> Ordering {
    (left.len(), left).cmp(&(right.len(), right))
}

/// The count or offset at the start of `field`, which must be long enough.
#[inline(always)]
fn word(field: &[u8], large: bool) -> usize {
    if large {
        u32::from_le_bytes([field[0], field[1], field[2], field[3]]) as usize
    } else {
        u16::from_le_bytes([field[0], field[1]]).into()
    }
}

/// A container whose tables are known to lie within its bytes.
#[derive(Clone, Copy)]
pub(super) struct Container<'a> {
    bytes: &'a [u8],
    count: u32,
    keyed: bool,
    large: bool,
    /// How many containers may nest in a child.
    pub(super) depth: u8,
}

impl<'a> Container<'a> {
    #[inline(always)]
    pub(super) fn parse(data: &'a [u8], keyed: bool, large: bool, depth: u8) -> Result<Self> {
        let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
        let (_, fields) = take(data, 2 * width(large))?;
        let (count, size) = (word(fields, large), word(&fields[width(large)..], large));
        let (_, bytes) = take(data, size)?;
        let fits = header_size(count, keyed, large) <= size as u64;
        ensure(fits, "a JSON container is too small for its entries")?;
        Ok(Self { bytes, count: count as u32, keyed, large, depth })
    }

    #[inline(always)]
    pub(super) fn header_size(&self) -> usize {
        header_size(self.count as usize, self.keyed, self.large) as usize
    }

    #[inline(always)]
    pub(super) fn key_entry_size(&self) -> usize {
        width(self.large) + 2
    }

    #[inline(always)]
    pub(super) fn value_entry_size(&self) -> usize {
        1 + width(self.large)
    }

    /// The entries of the keys, and those of the values.
    #[inline(always)]
    pub(super) fn tables(&self) -> (&'a [u8], &'a [u8]) {
        let keys = if self.keyed { self.count as usize * self.key_entry_size() } else { 0 };
        self.bytes[2 * width(self.large)..self.header_size()].split_at(keys)
    }

    /// The bytes from an entry's offset on. Refusing the header rules out cycles.
    #[inline(always)]
    pub(super) fn follow(&self, field: &[u8]) -> Result<&'a [u8]> {
        let start = self.header_size();
        let data = self.bytes[start..].get(word(field, self.large).wrapping_sub(start)..);
        data.ok_or_else(|| Error::malformed("a JSON offset is outside its container's data"))
    }

    #[inline(always)]
    pub(super) fn key(&self, entry: &[u8]) -> Result<&'a [u8]> {
        Ok(take(self.follow(entry)?, word(&entry[width(self.large)..], false))?.1)
    }

    #[inline]
    fn key_at(&self, index: usize) -> Result<&'a [u8]> {
        self.key(&self.tables().0[index * self.key_entry_size()..])
    }

    #[inline]
    fn value_at(&self, index: usize) -> Result<Node<'a>> {
        let entry = &self.tables().1[index * self.value_entry_size()..];
        let (tag, field) = (entry[0], &entry[1..]);
        let data = if tag::is_inline(tag, self.large) { field } else { self.follow(field)? };
        node::read(tag, data, self.depth)
    }
}

impl PartialEq for Container<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.large, self.bytes) == (other.large, other.bytes)
    }
}

// Children are left out: printing them would not be bounded.
impl fmt::Debug for Container<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} entries in {} bytes", self.count, self.bytes.len())
    }
}

/// An array inside a document. Reading an element fails if it is malformed or nested too deeply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Array<'a>(pub(super) Container<'a>);

impl<'a> Array<'a> {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.count as usize
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`, in constant time, or `None` past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Result<Option<Node<'a>>> {
        (index < self.len()).then(|| self.0.value_at(index)).transpose()
    }

    /// The elements in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<Node<'a>>> + Clone + use<'a> {
        let container = self.0;
        (0..self.len()).map(move |index| container.value_at(index))
    }
}

/// An object inside a document. Reading a member fails if it is malformed or nested too deeply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Object<'a>(pub(super) Container<'a>);

impl<'a> Object<'a> {
    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.count as usize
    }

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of `key`, by binary search, or `None` if there is no such key.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Node<'a>>> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            match key_order(self.0.key_at(middle)?, key.as_ref()) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return self.0.value_at(middle).map(Some),
            }
        }
        Ok(None)
    }

    /// The keys and values in stored order: by the key's length, then by its bytes.
    #[inline]
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = Result<(&'a [u8], Node<'a>)>> + Clone + use<'a> {
        let container = self.0;
        (0..self.len()).map(move |index| Ok((container.key_at(index)?, container.value_at(index)?)))
    }

    pub(super) fn check_order(&self) -> Result<()> {
        for index in 1..self.len() {
            let order = key_order(self.0.key_at(index - 1)?, self.0.key_at(index)?);
            ensure(order.is_lt(), "the keys of a JSON object are repeated or out of order")?;
        }
        Ok(())
    }
}
