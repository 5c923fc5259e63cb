//! Bounds on what input may cost.

/// Bounds on the memory and time that input may cost. Input past one is refused with
/// [`ErrorKind::LimitExceeded`](crate::ErrorKind::LimitExceeded).
///
/// The defaults admit what servers write. Lower them for input that you do not trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in one event, stored or expanded, and in the compressed cells of one row. Default:
    /// 1 GiB and 1 KiB, the servers' largest packet with room for its headers.
    pub max_event_size: u32,
    /// Bytes that one compressed transaction expands to. It is expanded an event at a time, so
    /// this bounds time and not memory. Default: 1 TiB.
    pub max_expanded_size: u64,
    /// Columns in a table. Default: 4,096.
    pub max_columns: u16,
    /// Containers inside each other in a JSON document. Default: 100.
    pub max_json_depth: u16,
    /// Estimated bytes for the tables that one statement maps. Default: 256 MiB.
    pub max_table_memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_event_size: (1 << 30) + 1024,
            max_expanded_size: 1 << 40,
            max_columns: 4096,
            max_json_depth: 100,
            max_table_memory: 256 << 20,
        }
    }
}
