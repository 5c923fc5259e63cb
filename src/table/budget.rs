//! A bound on the table maps that are kept for one statement.

use super::Table;
use crate::event::Event;
use crate::{Error, Result};

const MOST_HELD: usize = 256 << 20;

/// A decoder keeps one map for an id, however often it comes. Whoever keeps each needs this.
#[derive(Clone, Debug, Default)]
pub(crate) struct MapBudget {
    spent: usize,
}

impl MapBudget {
    pub(crate) fn spend(&mut self, table: &Table, event: &Event<'_>) -> Result<()> {
        let memory = Table::memory_for(table.encoded_map().len(), table.columns().len());
        self.spent = self.spent.saturating_add(memory);
        if self.spent > MOST_HELD {
            let cause = "the table maps of one statement would take over 256 MiB";
            return Err(event.locate(Error::limit(cause)));
        }
        Ok(())
    }
}
