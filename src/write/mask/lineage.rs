//! The other names that a column's values have had, by a log's DDL.
//!
//! Names are linked for the whole log, not from one statement on. That may mask a column too many,
//! where a name is used again, and never one too few.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::catalog::{Catalog, Redefinition};
use crate::event::{Body, Event};
use crate::statement::{Statement, TableName};

/// What gh-ost and pt-online-schema-change put after `_` and a table's name.
const SHADOW_SUFFIXES: [&str; 4] = ["_gho", "_del", "_new", "_old"];

/// No log says whether its server tells letter cases apart, so all names here are in lower case.
pub(super) fn folded(database: &str, table: &str) -> TableName {
    TableName::new(database.to_lowercase(), table.to_lowercase())
}

/// The table that this is a shadow of, during an online schema change.
pub(super) fn shadowed(name: &TableName) -> Option<TableName> {
    let rest = name.table.strip_prefix('_')?;
    let table = SHADOW_SUFFIXES.iter().find_map(|suffix| rest.strip_suffix(suffix))?;
    Some(TableName::new(&name.database, table))
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lineage {
    catalog: Catalog,
    histories: HashMap<TableName, History>,
    /// The tables whose whole definition this reading of the log has shown so far.
    created: HashSet<TableName>,
}

/// What DDL has done under one table name.
#[derive(Clone, Debug, Default)]
struct History {
    /// The tables that may hold its rows.
    heirs: BTreeSet<TableName>,
    renamed_columns: BTreeSet<[String; 2]>,
    dropped_columns: BTreeSet<String>,
    /// The names that a generated column may be computed from.
    operands: BTreeSet<String>,
    /// The last statement that may have moved its columns.
    moved_at: Option<u64>,
}

/// All the names of one column, and what is known of the tables that have it.
#[derive(Clone, Debug, Default)]
pub(super) struct Reach {
    pub(super) tables: BTreeSet<TableName>,
    pub(super) columns: BTreeSet<String>,
    /// The columns, this one or others, that DDL has dropped or renamed.
    pub(super) redefined: BTreeSet<String>,
    pub(super) is_operand: bool,
    pub(super) moved_at: Option<u64>,
}

/// A table that a statement has changed.
pub(super) struct Touched {
    pub(super) name: TableName,
    /// A column's position may not be what it was.
    pub(super) has_moved: bool,
    pub(super) is_dropped: bool,
}

impl Lineage {
    pub(super) fn follow(&mut self, event: &Event<'_>) -> Vec<Touched> {
        let mut touched = Vec::new();
        match &event.body {
            // The log may be starting again, for its second reading.
            Body::FormatDescription(_) => {
                self.catalog = Catalog::new();
                self.created.clear();
                self.catalog.apply(event);
            }
            Body::Query(query) => {
                self.catalog.apply(event);
                self.catalog.take_warnings();
                if self.catalog.redefinitions().is_empty() {
                    return touched;
                }
                let mentions = operand_counts(&Statement::new(query));
                for change in self.catalog.redefinitions().to_vec() {
                    self.record(&change, &mentions, event.offset().unwrap_or(0), &mut touched);
                }
            }
            _ => {}
        }
        touched
    }

    fn record(
        &mut self,
        change: &Redefinition,
        mentions: &HashMap<String, usize>,
        offset: u64,
        touched: &mut Vec<Touched>,
    ) {
        let fold = |name: &TableName| folded(&name.database, &name.table);
        let old = change.old_name().map(fold);
        let Some(name) = change.new_name().map(fold) else {
            touched.extend(old.map(|name| Touched { name, has_moved: false, is_dropped: true }));
            return;
        };
        let mut related = Vec::from_iter(self.link_shadow(&name));
        if let Some(old) = old.as_ref().filter(|old| **old != name) {
            self.link(old, &name);
            self.link(&name, old);
            self.created.remove(&name);
            related.push(old.clone());
        } else if let Some(source) = change.copied_from().map(fold) {
            self.link(&source, &name);
            self.created.remove(&name);
            related.push(source);
        } else if old.is_none() {
            self.created.insert(name.clone());
        }

        let history = self.histories.entry(name.clone()).or_default();
        let mut moves_columns = change.is_unread() || change.alteration().places_columns;
        for (old, new) in change.column_fates() {
            let old = old.to_lowercase();
            match new.as_ref().map(|new| new.to_lowercase()) {
                Some(new) if new == old => {}
                Some(new) => {
                    history.renamed_columns.insert([old, new]);
                }
                None => {
                    history.dropped_columns.insert(old);
                    moves_columns = true;
                }
            }
        }
        if moves_columns {
            history.moved_at = Some(offset);
        }
        // CREATE TABLE names each column once to declare it.
        let declarations = usize::from(old.is_none());
        let operands = mentions.iter().filter(|(_, count)| **count > declarations);
        history.operands.extend(operands.map(|(name, _)| name.clone()));

        let is_other_table = old.as_ref() != Some(&name) && change.copied_from().is_none();
        touched.push(Touched {
            name,
            has_moved: moves_columns || is_other_table,
            is_dropped: false,
        });
        for name in related {
            touched.push(Touched { name, has_moved: false, is_dropped: false });
        }
    }

    /// Links a shadow table with its original, which it returns. Their swap may be in a later log.
    pub(super) fn link_shadow(&mut self, name: &TableName) -> Option<TableName> {
        let original = shadowed(name)?;
        self.link(&original, name);
        Some(original)
    }

    fn link(&mut self, from: &TableName, to: &TableName) {
        self.histories.entry(from.clone()).or_default().heirs.insert(to.clone());
    }

    pub(super) fn is_created(&self, name: &TableName) -> bool {
        self.created.contains(name)
    }

    /// Adds all the names that those in `reach` are linked to.
    pub(super) fn extend(&self, reach: &mut Reach) {
        let mut waiting = Vec::from_iter(reach.tables.iter().cloned());
        let mut histories = Vec::new();
        while let Some(name) = waiting.pop() {
            let Some(history) = self.histories.get(&name) else { continue };
            histories.push(history);
            for heir in &history.heirs {
                if reach.tables.insert(heir.clone()) {
                    waiting.push(heir.clone());
                }
            }
        }

        let mut other_names: HashMap<&str, Vec<&String>> = HashMap::new();
        for history in &histories {
            for [old, new] in &history.renamed_columns {
                other_names.entry(old).or_default().push(new);
                other_names.entry(new).or_default().push(old);
                reach.redefined.extend([old.clone(), new.clone()]);
            }
            reach.redefined.extend(history.dropped_columns.iter().cloned());
            reach.moved_at = reach.moved_at.or(history.moved_at);
        }
        let mut waiting = Vec::from_iter(reach.columns.iter().cloned());
        while let Some(name) = waiting.pop() {
            for &other in other_names.get(name.as_str()).into_iter().flatten() {
                if reach.columns.insert(other.clone()) {
                    waiting.push(other.clone());
                }
            }
        }
        reach.is_operand = histories.iter().any(|it| !it.operands.is_disjoint(&reach.columns));
    }
}

/// How often each name comes in a statement that may define a generated column.
fn operand_counts(statement: &Statement<'_>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for name in statement.mentioned_tables() {
        *counts.entry(name.table.to_lowercase()).or_default() += 1;
    }
    if !counts.contains_key("as") {
        counts.clear();
    }
    counts
}
