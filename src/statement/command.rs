//! What the first words of a statement say: the server's `sql_command`.

use super::Kind;
use crate::sql_text::Tokens;
use crate::sql_text::parse::step_until;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    /// Nothing but comments, such as MariaDB's stand-in for an event that a replica cannot read.
    Empty,
    /// Also `REPLACE`.
    Insert,
    Update,
    Delete,
    Load,
    /// `SELECT`, `DO` or `CALL`, which are logged when a stored function has changed data.
    Call,
    Truncate,
    Create(Object),
    Alter(Object),
    Drop(Object),
    Rename(Object),
    /// `ANALYZE TABLE` or `OPTIMIZE TABLE`.
    Analyze,
    Repair,
    /// `GRANT`, `REVOKE`, `SET PASSWORD` or `SET DEFAULT ROLE`.
    Grant,
    Flush,
    Use,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Object {
    Database,
    Table,
    Sequence,
    View,
    Index,
    Trigger,
    /// A procedure, function, event, package or library.
    Routine,
    /// A user or a role.
    Account,
    /// What belongs to no database, such as a tablespace.
    Global,
}

const OBJECTS: &[(Object, &[&str])] = &[
    (Object::Table, &["TABLE", "TABLES"]),
    (Object::Database, &["DATABASE", "SCHEMA"]),
    (Object::Index, &["INDEX"]),
    (Object::Sequence, &["SEQUENCE"]),
    (Object::View, &["VIEW"]),
    (Object::Trigger, &["TRIGGER"]),
    (Object::Routine, &["PROCEDURE", "FUNCTION", "EVENT", "PACKAGE", "LIBRARY"]),
    (Object::Account, &["USER", "ROLE"]),
    (Object::Global, &["TABLESPACE", "LOGFILE GROUP", "SERVER", "INSTANCE", "RESOURCE GROUP"]),
    (Object::Global, &["SPATIAL REFERENCE SYSTEM", "MASKING POLICY", "COMPRESSION_DICTIONARY"]),
];

/// What may stand before an object, and says nothing that matters here.
#[rustfmt::skip]
const OBJECT_MODIFIERS: &[&str] = &[
    "ONLINE", "OFFLINE", "FULLTEXT", "SPATIAL", "VECTOR", "AGGREGATE", "UNDO", "EXTERNAL", "JSON",
    "RELATIONAL", "DUALITY", "MATERIALIZED", "SQL SECURITY DEFINER", "SQL SECURITY INVOKER",
];
const CHANGE_MODIFIERS: &[&str] = &["LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE"];
const CHANGE_VERBS: &[&str] = &["INSERT", "REPLACE", "UPDATE", "DELETE", "SELECT"];

impl Command {
    pub(super) fn kind(self) -> Kind {
        match self {
            _ if self.object() == Some(Object::Account) => Kind::Harmless,
            Self::Empty | Self::Analyze | Self::Grant | Self::Flush | Self::Use => Kind::Harmless,
            Self::Insert | Self::Update | Self::Delete | Self::Load | Self::Call => {
                Kind::DataChange
            }
            Self::Truncate => Kind::Truncation,
            Self::Create(_) | Self::Alter(_) | Self::Drop(_) | Self::Rename(_) | Self::Repair => {
                Kind::Definition
            }
            Self::Unknown => Kind::Unknown,
        }
    }

    pub(crate) fn object(self) -> Option<Object> {
        match self {
            Self::Create(it) | Self::Alter(it) | Self::Drop(it) | Self::Rename(it) => Some(it),
            _ => None,
        }
    }
}

/// The words of a statement up to the first name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head<'a> {
    /// A statement that steers a transaction is `Unknown` here.
    pub(crate) command: Command,
    /// The first word of what runs, after `SET STATEMENT ... FOR` and the like.
    verb: &'a [u8],
    pub(crate) is_temporary: bool,
    pub(crate) or_replace: bool,
    /// `IF EXISTS`, or after `CREATE`, `IF NOT EXISTS`.
    pub(crate) is_conditional: bool,
    /// `CREATE UNIQUE INDEX`.
    pub(crate) is_unique: bool,
    /// `ALTER IGNORE TABLE`, which deletes the rows that a new key makes duplicates.
    pub(super) ignores: bool,
    pub(crate) rest: Tokens<'a>,
}

impl<'a> Head<'a> {
    pub(super) fn parse(input: Tokens<'a>) -> Self {
        let input = unwrap(input);
        let mut head = Self {
            command: Command::Unknown,
            verb: input.first().bytes,
            is_temporary: false,
            or_replace: false,
            is_conditional: false,
            is_unique: false,
            ignores: false,
            rest: input,
        };
        head.command = head.take_command().unwrap_or(Command::Unknown);
        head
    }

    /// For messages: in capitals, and no longer than a keyword.
    pub(crate) fn verb(&self) -> String {
        self.verb[..self.verb.len().min(16)].to_ascii_uppercase().escape_ascii().to_string()
    }

    /// Whether every table of a database goes.
    pub(crate) fn drops_database(&self) -> bool {
        self.command == Command::Drop(Object::Database)
            || self.command == Command::Create(Object::Database) && self.or_replace
    }

    /// Passes over the first of these phrases that comes next, and tells whether one did.
    fn take(&mut self, phrases: &[&str]) -> bool {
        let rest = self.rest.after_any(phrases);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_command(&mut self) -> Option<Command> {
        if self.rest.is_at_end() {
            return Some(Command::Empty);
        }
        if self.take(&["SET PASSWORD", "SET DEFAULT ROLE"]) {
            return Some(Command::Grant);
        }
        self.rest = self.rest.rest();
        // On the stack, since reading a log allocates nothing. No verb is longer.
        let mut buffer = [0; 8];
        let verb = buffer.get_mut(..self.verb.len())?;
        verb.copy_from_slice(self.verb);
        verb.make_ascii_uppercase();
        let command = match str::from_utf8(verb).ok()? {
            "CREATE" => return self.take_object().map(Command::Create),
            "ALTER" => return self.take_object().map(Command::Alter),
            "DROP" => return self.take_object().map(Command::Drop),
            "RENAME" => return self.take_object().map(Command::Rename),
            "ANALYZE" | "OPTIMIZE" => return self.take_tables().then_some(Command::Analyze),
            "REPAIR" => return self.take_tables().then_some(Command::Repair),
            "INSERT" | "REPLACE" => Command::Insert,
            "UPDATE" => Command::Update,
            "DELETE" => Command::Delete,
            "LOAD" if self.take(&["DATA", "XML"]) => Command::Load,
            "SELECT" | "DO" | "CALL" | "(" => Command::Call,
            "TRUNCATE" => Command::Truncate,
            "GRANT" | "REVOKE" => Command::Grant,
            "FLUSH" => Command::Flush,
            "USE" => Command::Use,
            _ => return None,
        };
        self.rest = self.rest.skip_any(CHANGE_MODIFIERS);
        // This one is no reserved word, so elsewhere it is a name.
        while let Some(rest) = self.rest.after("QUICK")
            && command == Command::Delete
            && !rest.first().is_symbol(b'.')
        {
            self.rest = rest.skip_any(CHANGE_MODIFIERS);
        }
        Some(command)
    }

    fn take_tables(&mut self) -> bool {
        self.take(&["NO_WRITE_TO_BINLOG", "LOCAL"]);
        self.take(&["TABLE", "TABLES", "VIEW"])
    }

    fn take_object(&mut self) -> Option<Object> {
        loop {
            if let Some(&(object, _)) = OBJECTS.iter().find(|(_, words)| self.take(words)) {
                self.is_conditional = self.take(&["IF EXISTS", "IF NOT EXISTS"]);
                return Some(object);
            }
            if self.take(&["OR REPLACE"]) {
                self.or_replace = true;
            } else if self.take(&["TEMPORARY"]) {
                self.is_temporary = true;
            } else if self.take(&["UNIQUE"]) {
                self.is_unique = true;
            } else if self.take(&["IGNORE"]) {
                self.ignores = true;
            } else if self.take(&["ALGORITHM"]) {
                self.rest = self.rest.skip_symbol(b'=').rest();
            } else if self.take(&["DEFINER"]) {
                self.rest = skip_account(self.rest.skip_symbol(b'='));
            } else if !self.take(OBJECT_MODIFIERS) {
                return None;
            }
        }
    }
}

/// Passes over `user@host.name` or `CURRENT_USER()`.
fn skip_account(input: Tokens<'_>) -> Tokens<'_> {
    let mut input = input.rest().skip_symbol(b'(').skip_symbol(b')');
    while input.first().is_symbol(b'@') || input.first().is_symbol(b'.') {
        input = input.rest();
        if input.touches_previous() {
            input = input.rest();
        }
    }
    input
}

/// The place of the statement that runs, inside those that only wrap one.
fn unwrap(mut input: Tokens<'_>) -> Tokens<'_> {
    let find = |input, words: &[&str]| {
        let (found, ()) = step_until(|place| place.first().is_any(words))(input).ok()?;
        found.first().is_any(words).then_some(found)
    };
    loop {
        let inner = if input.after("SET STATEMENT").is_some() {
            find(input, &["FOR"]).map(Tokens::rest)
        } else if input.first().is("WITH") {
            find(input, CHANGE_VERBS)
        } else if let Some(rest) = input.after("ANALYZE") {
            // MariaDB runs the statement that it analyzes.
            let format = rest.after("FORMAT").map(|format| format.skip_symbol(b'=').rest());
            Some(format.unwrap_or(rest))
                .filter(|inner| inner.first().is_any(CHANGE_VERBS) || inner.first().is("WITH"))
        } else {
            None
        };
        match inner {
            Some(inner) => input = inner,
            None => return input,
        }
    }
}
