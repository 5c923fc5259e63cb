//! The history of an NDB node, and the log that it would write.

use binlog_codec::event::{IncidentEvent, NdbInfo, RowInfo, RowsEvent, RowsFlags};
use binlog_codec::ndb::Epoch;
use binlog_codec::row::{Operation, Rows};
use binlog_codec::table::{Table, TableDef};
use binlog_codec::{Event, Result, Server, Writer};

const SERVER: Server = Server::MYSQL_8_4;
/// So few that changes meet.
pub const KEYS: u8 = 8;
pub const OPERATIONS: [Operation; 3] = [Operation::Insert, Operation::Update, Operation::Delete];
/// Longer histories only take longer.
const MOST_STEPS: usize = 64;

pub enum Entry {
    Epoch(Epoch, Vec<Change>),
    Incident,
    Definition,
}

pub struct Change {
    pub operation: Operation,
    key: u8,
    /// Before and after.
    versions: [u8; 2],
    info: NdbInfo,
}

/// Greater bytes give later epochs. The last of each global checkpoint is that of a backup.
pub fn epoch(byte: u8) -> Epoch {
    let sequence = if byte % 16 == 15 { u32::MAX } else { (byte % 16).into() };
    Epoch::new((byte / 16).into(), sequence)
}

/// Each three bytes are an entry, or a change in the epoch before them.
pub fn history(steps: &[u8]) -> Vec<Entry> {
    let mut history = Vec::new();
    for &[kind, a, b] in steps.as_chunks().0.iter().take(MOST_STEPS) {
        match (kind % 16, history.last_mut()) {
            (0, _) => history.push(Entry::Incident),
            (1, _) => history.push(Entry::Definition),
            (4.., Some(Entry::Epoch(_, changes))) => {
                let mut info = NdbInfo::default();
                info.transaction_id = Some((a / KEYS).into());
                info.conflict_flags = Some((kind / 32).into());
                let operation = OPERATIONS[usize::from(kind) % OPERATIONS.len()];
                changes.push(Change { operation, key: a % KEYS, versions: [b / 16, b % 16], info });
            }
            _ => history.push(Entry::Epoch(epoch(a), Vec::new())),
        }
    }
    history
}

pub fn log(history: &[Entry]) -> Result<Vec<u8>> {
    let status = TableDef::new("mysql", "ndb_apply_status").column("server_id", "INT UNSIGNED");
    let status = status.column("epoch", "BIGINT UNSIGNED").build(SERVER)?;
    let table = TableDef::new("d", "t").column("id", "INT PRIMARY KEY");
    let table = table.column("version", "INT UNSIGNED").build(SERVER)?;

    let mut writer = Writer::for_server(Vec::new(), SERVER);
    writer.set_time(1);
    for entry in history {
        match entry {
            Entry::Incident => writer.write(&Event::new(IncidentEvent::new("disconnected")))?,
            Entry::Definition => writer.query("d", "DROP TABLE u")?,
            Entry::Epoch(epoch, changes) => {
                writer.insert(&status, &[1.into(), epoch.0.into()])?;
                for change in changes {
                    writer.write(&change.event(&table)?)?;
                }
                writer.commit()?;
            }
        }
    }
    writer.finish()
}

impl Change {
    fn event(&self, table: &Table) -> Result<Event<'static>> {
        /// The writer gives lower ids to its own tables.
        const TABLE_ID: u64 = 1000;
        let [before, after] = self.versions.map(|version| [self.key.into(), version.into()]);
        let mut rows = Rows::new(table, self.operation);
        match self.operation {
            Operation::Insert => rows.push(&after)?,
            Operation::Update => rows.push_update(&before, &after)?,
            Operation::Delete => rows.push(&before)?,
        }
        let mut event = RowsEvent::new(TABLE_ID, rows);
        event.flags.set(RowsFlags::END_OF_STATEMENT, true);
        event.set_info([RowInfo::Ndb(self.info)])?;
        Ok(Event::new(event))
    }
}
