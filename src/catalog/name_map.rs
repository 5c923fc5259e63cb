//! A map of names that also finds a name's spellings in other letter cases.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub(super) struct NameMap<V> {
    /// By the name in lower case, and then as it is spelt.
    entries: BTreeMap<(String, String), V>,
}

impl<V> Default for NameMap<V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new() }
    }
}

fn key(name: &str) -> (String, String) {
    (name.to_lowercase(), name.into())
}

impl<V> NameMap<V> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn get(&self, name: &str) -> Option<&V> {
        self.entries.get(&key(name))
    }

    pub(super) fn get_or_insert_with(&mut self, name: &str, new: impl FnOnce() -> V) -> &mut V {
        self.entries.entry(key(name)).or_insert_with(new)
    }

    pub(super) fn insert(&mut self, name: &str, value: V) -> Option<V> {
        self.entries.insert(key(name), value)
    }

    pub(super) fn remove(&mut self, name: &str) -> Option<V> {
        self.entries.remove(&key(name))
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.entries.retain(|_, value| keep(value));
    }

    /// The entries that have this name in any letter case.
    pub(super) fn spellings(&self, name: &str) -> impl Iterator<Item = (&str, &V)> + use<'_, V> {
        let folded = name.to_lowercase();
        let from = self.entries.range((folded.clone(), String::new())..);
        from.take_while(move |(key, _)| key.0 == folded).map(|(key, value)| (&*key.1, value))
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.entries.values_mut()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        self.entries.iter().map(|(key, value)| (&*key.1, value))
    }
}
