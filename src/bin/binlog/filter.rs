//! The flags that filter by server, database and table.

use crate::failure::Outcome;
use crate::input::Visitor;

#[derive(clap::Args)]
pub(crate) struct FilterArgs {}

impl FilterArgs {
    pub(crate) fn is_empty(&self) -> bool {
        true
    }

    /// Calls `read` with a visitor that passes what the filters keep on to `visitor`.
    pub(crate) fn apply(
        &self,
        visitor: &mut dyn Visitor,
        read: impl FnOnce(&mut dyn Visitor) -> Outcome,
    ) -> Outcome {
        read(visitor)
    }
}
