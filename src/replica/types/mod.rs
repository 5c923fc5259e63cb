//! A replica's column types, and what they make of a source's.

mod column;
mod exact;
mod numbers;
mod risk;
mod rule;
mod settings;
mod stored;
mod table;

pub use column::{ColumnCheck, Verdict};
pub use settings::TypeConversions;
pub use table::TableCheck;
pub(super) use table::Target;

use super::temporal::Rounding;
use crate::event::{TableMapEvent, TableMapFlags};
use crate::table::{Table, TableDef};
use crate::{Result, Server};

/// A replica's version and settings.
///
/// ```
/// use binlog_codec::replica::{Replica, Verdict};
/// use binlog_codec::{Server, Value, table::TableDef};
///
/// let table = |n, at| TableDef::new("shop", "orders").column("n", n).column("at", at);
/// let source = table("INT", "DATETIME").build(Server::MYSQL_8_4)?;
/// let replica = Replica::new(Server::MYSQL_8_4).with_conversions("ALL_LOSSY".parse()?);
/// let check = replica.check(&source, &table("TINYINT", "DATETIME(3)"))?;
///
/// let [n, at] = check.columns() else { unreachable!() };
/// assert_eq!((n.verdict(), at.verdict()), (Verdict::Converted, Verdict::Misread));
/// assert_eq!(n.stored(1000.into())?.as_value(), Value::Int(127));
/// assert!(n.exact(1000.into()).is_err());
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replica {
    server: Server,
    conversions: TypeConversions,
    rounding: Option<Rounding>,
}

impl Replica {
    /// A replica that allows no conversions.
    pub fn new(server: Server) -> Self {
        Self { server, conversions: TypeConversions::default(), rounding: None }
    }

    /// Sets `replica_type_conversions`.
    #[must_use]
    pub fn with_conversions(self, conversions: TypeConversions) -> Self {
        Self { conversions, ..self }
    }

    /// Chooses how fractions of a second are lost. By default they are truncated where a replica
    /// does so, and otherwise rounded.
    #[must_use]
    pub fn with_rounding(self, rounding: Rounding) -> Self {
        Self { rounding: Some(rounding), ..self }
    }

    /// The vendor and version.
    pub fn server(&self) -> Server {
        self.server
    }

    /// Its `replica_type_conversions`.
    pub fn conversions(&self) -> TypeConversions {
        self.conversions
    }

    /// Checks a table in the log against the replica's definition of it. Text with no character
    /// set is utf8mb4.
    ///
    /// # Errors
    /// If a declaration is wrong, or the source's schema does not match its log.
    pub fn check(&self, source: &Table, target: &TableDef) -> Result<TableCheck> {
        TableCheck::new(*self, source, false, Target::declared(target, self.server)?)
    }

    /// As [`check`](Self::check), with the map's flags. They tell of a generated invisible primary
    /// key even if the log has no column names.
    ///
    /// # Errors
    /// As `check`.
    pub fn check_map(&self, map: &TableMapEvent<'_>, target: &TableDef) -> Result<TableCheck> {
        let has_generated_key = map.flags.contains(TableMapFlags::GENERATED_KEY);
        TableCheck::new(
            *self,
            map.table(),
            has_generated_key,
            Target::declared(target, self.server)?,
        )
    }
}
