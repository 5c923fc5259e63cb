//! Going back from today's definitions to those at the start of old logs.
//!
//! One pass over the logs records their DDL. Undoing it from the end gives what each statement must
//! have left. A second pass then follows the DDL as usual, and fills in from that what it lacks.

use std::collections::HashMap;
use std::sync::Arc;

use super::Catalog;
use super::ddl::{Clause, Contents, Step};
use super::dictionary::{Database, Dictionary, Entry, Found, LetterCase};
use super::execute::Context;
use super::follow::Ddl;
use crate::Event;
use crate::statement::{Object, TableName};

/// The DDL of some logs, for [`Catalog::rewound`].
#[derive(Clone, Debug, Default)]
pub struct History {
    /// It tells temporary tables from others, and learns whether letter case counts.
    catalog: Catalog,
    statements: Vec<Ddl>,
}

impl History {
    /// A history with no statements.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the next event of the logs. It needs all of them, up to the end.
    pub fn push(&mut self, event: &Event<'_>) {
        self.statements.extend(self.catalog.follow(event));
    }

    /// For each column name in lower case, its spelling, or `None` if it has several.
    fn spellings(&self) -> HashMap<String, Option<&str>> {
        let mut spellings = HashMap::new();
        for step in self.statements.iter().flat_map(|ddl| &ddl.steps) {
            let (Step::AlterTable(_, clauses) | Step::CreateTable(_, Contents::Clauses(clauses))) =
                step
            else {
                continue;
            };
            for name in clauses.iter().flat_map(column_names).flatten() {
                let known = spellings.entry(name.to_lowercase()).or_insert(Some(name));
                *known = known.filter(|known| *known == name);
            }
        }
        spellings
    }
}

fn column_names(clause: &Clause) -> [Option<&str>; 2] {
    match clause {
        Clause::AddColumn(column) => [Some(&column.name), None],
        Clause::ChangeColumn { old, column } => [Some(old), Some(&column.name)],
        Clause::RenameColumn { old, new, .. } => [Some(old), Some(new)],
        _ => [None, None],
    }
}

/// What going back has shown about the statements that a catalog has yet to see.
#[derive(Clone, Debug)]
pub(super) struct Hindsight {
    outcomes: Arc<[Outcome]>,
    next: usize,
}

/// The tables that one statement left.
#[derive(Clone, Debug)]
struct Outcome {
    fingerprint: u64,
    tables: Vec<(TableName, Entry)>,
}

impl Catalog {
    /// Takes this catalog to be the one after the logs of `history`, and returns one to read them
    /// with, from their start.
    ///
    /// A table's definition is believed back to its last DDL, and further only as far as the log
    /// proves. An added or renamed column can be undone. A column that was changed keeps its name
    /// and loses its type. After a drop or a move, a column is named only if the types in the table
    /// map leave it one place.
    #[must_use]
    pub fn rewound(mut self, history: &History) -> Self {
        if history.catalog.dictionary.ignores_case() {
            self.ignore_letter_case();
        }
        let spellings = history.spellings();
        loop {
            let mut rewind =
                Rewind { dictionary: Dictionary::clone(&self.dictionary), spellings: &spellings };
            let mut outcomes: Vec<_> =
                history.statements.iter().rev().map(|ddl| rewind.undo(ddl)).collect();
            // Statements that were undone before that was learnt may have missed their tables.
            if rewind.dictionary.ignores_case() && !self.dictionary.ignores_case() {
                self.ignore_letter_case();
                continue;
            }
            outcomes.reverse();
            self.hindsight = Some(Hindsight { outcomes: outcomes.into(), next: 0 });
            self.dictionary = rewind.dictionary.into();
            return self;
        }
    }

    /// Completes the tables that a statement has just changed.
    pub(super) fn use_hindsight(&mut self, fingerprint: u64) {
        let Some(Hindsight { outcomes, next }) = self.hindsight.take() else { return };
        // Past the end of the history, or in other logs, only the DDL is left to go by.
        let Some(outcome) = outcomes.get(next).filter(|it| it.fingerprint == fingerprint) else {
            return;
        };
        for (name, known) in &outcome.tables {
            let Found::At(name) = self.dictionary.find(name, false) else { continue };
            let entry = match (known, self.dictionary.get(&name)) {
                (Entry::Table(known), Entry::Table(followed)) => {
                    Entry::Table(known.completed_from(&followed).into())
                }
                (Entry::Unknown, _) => continue,
                _ => known.clone(),
            };
            let last_change =
                self.changes.iter_mut().rfind(|it| it.new_name.as_ref() == Some(&name));
            if let Some(change) = last_change {
                change.after = entry.definition().map(|definition| definition.table.clone());
            }
            self.dictionary_mut().set(&name, entry);
        }
        self.hindsight = Some(Hindsight { outcomes, next: next + 1 });
    }
}

struct Rewind<'h> {
    dictionary: Dictionary,
    spellings: &'h HashMap<String, Option<&'h str>>,
}

impl Rewind<'_> {
    fn undo(&mut self, ddl: &Ddl) -> Outcome {
        let mut tables = Vec::new();
        for step in &ddl.steps {
            let names = match step {
                Step::CreateTable(name, _) | Step::AlterTable(name, _) | Step::Forget(name, _) => {
                    [Some(name), None]
                }
                Step::Rename { old, new } => [Some(old), Some(new)],
                _ => continue,
            };
            for name in names.into_iter().flatten() {
                if let Found::At(name) | Found::OnlyAt(name) = self.dictionary.find(name, false) {
                    tables.push((name.clone(), self.dictionary.get(&name)));
                }
            }
        }
        for step in ddl.steps.iter().rev() {
            self.undo_step(step, &ddl.context);
        }
        Outcome { fingerprint: ddl.fingerprint, tables }
    }

    fn undo_step(&mut self, step: &Step, context: &Context) {
        let is_conditional = context.is_conditional;
        match step {
            Step::AlterDatabase(name, _) => {
                let name = self.dictionary.database_name(name);
                self.dictionary.database_mut(&name).collation = None;
            }
            Step::DropDatabase(name) => {
                let name = self.dictionary.database_name(name);
                self.dictionary.set_database(&name, Database::default());
            }
            // If a conditional one did something, the table was absent, and has no rows to misname.
            Step::CreateDatabase(..) => {}
            Step::CreateTable(..) if !context.implies_creation() => {}
            // MariaDB's OR REPLACE may have found a table there.
            Step::CreateTable(name, _) | Step::Forget(name, _) => self.forget(name),
            Step::CreateView(_) | Step::Drop(_, Object::View) => {}
            // Only MariaDB has sequences, and its logs show each creation. So a table that is
            // still there was passed over.
            Step::Drop(name, Object::Sequence)
                if is_conditional && self.dictionary.definition_of(name).is_some() => {}
            // A table that is there now may be a new one, from `CREATE TABLE IF NOT EXISTS`.
            Step::Drop(name, _) => self.forget(name),
            Step::AlterTable(name, clauses) => {
                let name = self.locate(name, !is_conditional);
                let is_spelt_one_way =
                    |name: &str| self.spellings.get(&name.to_lowercase()) != Some(&None);
                let after = self.dictionary.get(&name);
                let before =
                    after.definition().and_then(|after| after.undone(clauses, is_spelt_one_way));
                self.dictionary
                    .set(&name, before.map_or(Entry::Unknown, |it| Entry::Table(it.into())));
            }
            Step::Rename { old, new } if is_conditional => {
                self.forget(old);
                self.forget(new);
            }
            Step::Rename { old, new } => {
                let new = self.locate(new, true);
                let moved = self.dictionary.get(&new);
                self.dictionary.set(&new, Entry::Absent);
                let old = self.locate(old, false);
                let moved = if moved.is_absent() { Entry::Unknown } else { moved.renamed(&old) };
                self.dictionary.set(&old, moved);
            }
        }
    }

    fn forget(&mut self, name: &TableName) {
        let name = self.locate(name, false);
        self.dictionary.set(&name, Entry::Unknown);
    }

    fn locate(&mut self, name: &TableName, exists: bool) -> TableName {
        match self.dictionary.find(name, exists) {
            Found::At(found) => found,
            Found::OnlyAt(found) => {
                self.dictionary.letter_case = LetterCase::Ignored;
                found
            }
            Found::PerhapsAt(other) => {
                self.dictionary.set(&other, Entry::Unknown);
                name.clone()
            }
        }
    }
}
