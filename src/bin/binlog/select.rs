//! The flags that select rows.

use binlog_codec::row::Operation;
use binlog_codec::select::{Condition, RowSelection};

use crate::failure::Outcome;
use crate::input::{Input, Visitor, filtered};

#[derive(clap::Args)]
#[command(next_help_heading = "Selecting rows")]
pub(crate) struct RowArgs {
    /// Only this table; * is a wildcard; may be repeated
    #[arg(long = "table", value_name = "DB.TABLE", value_parser = table_pattern)]
    tables: Vec<String>,
    /// Only these kinds of change
    #[arg(long = "operation", value_name = "OP,...", value_delimiter = ',', ignore_case = true)]
    operations: Vec<OperationArg>,
    /// Only rows that have this value before or after; also != < <= > >=; may be repeated
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    conditions: Vec<Condition>,
    /// Only the transactions of this connection
    #[arg(long, value_name = "N")]
    thread_id: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OperationArg {
    Insert,
    Update,
    Delete,
}

fn table_pattern(text: &str) -> Result<String, &'static str> {
    // Names are often pasted from SQL.
    let text = match text.strip_prefix('`').and_then(|text| text.strip_suffix('`')) {
        Some(quoted) => quoted.replacen("`.`", ".", 1).replace("``", "`"),
        None => text.into(),
    };
    let has_both =
        text.split_once('.').is_some_and(|(db, name)| !db.is_empty() && !name.is_empty());
    if has_both || text == "*" {
        Ok(text)
    } else {
        Err("it needs a database and a table, as in shop.orders or '*.orders'")
    }
}

impl RowArgs {
    pub(crate) fn selection(&self, input: &Input) -> RowSelection {
        let folds_case = input.filter.lower_case_table_names.is_some_and(|setting| setting > 0);
        let mut selection = RowSelection::new().with_lower_case_names(folds_case);
        for pattern in &self.tables {
            selection = selection.table(pattern);
        }
        for operation in &self.operations {
            selection = selection.operation(match operation {
                OperationArg::Insert => Operation::Insert,
                OperationArg::Update => Operation::Update,
                OperationArg::Delete => Operation::Delete,
            });
        }
        for condition in &self.conditions {
            selection = selection.condition(condition.clone());
        }
        self.thread_id.into_iter().fold(selection, RowSelection::thread_id)
    }

    /// Whether a flag asks what was done to a row.
    pub(crate) fn looks_at_changes(&self) -> bool {
        !self.operations.is_empty() || !self.conditions.is_empty()
    }

    /// Calls `read` with a visitor that passes the selected rows on to `visitor`.
    pub(crate) fn selected(
        &self,
        input: &Input,
        visitor: &mut dyn Visitor,
        read: impl FnOnce(&mut dyn Visitor) -> Outcome,
    ) -> Outcome {
        filtered::by_selection(self.selection(input), visitor, read)
    }
}
