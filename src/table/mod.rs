//! Tables: what the log says about them, what the caller says, and the two together.

mod budget;
mod cache;
mod column;
mod column_def;
mod convert;
mod definition;
mod fit;
mod hidden;
mod ids;
pub(crate) mod information_schema;
mod map;
mod merge;
mod metadata;
mod plan;
mod recipe;
mod schema;
mod slots;
mod store;

use std::fmt;
use std::sync::Arc;

pub(crate) use budget::MapBudget;
pub(crate) use cache::TableCache;
pub use column::Column;
pub use column_def::ColumnDef;
pub use definition::{RowMetadata, TableDef};
pub(crate) use hidden::Unlisted;
pub(crate) use ids::TableIds;
pub use map::TableMap;
pub(crate) use map::{padding_mask, put_bitmap};
pub(crate) use merge::stale;
pub use metadata::{GeometryType, MetadataField};
pub(crate) use plan::{Codec, IntegerRun, Plan};
use recipe::Recipe;
pub use schema::Schema;
pub(crate) use store::{TableKey, TableStore};

use crate::sql_text::same_name;
use crate::{Error, ErrorKind, Limits, Result, Server, Warning, WarningKind};

/// A table whose rows can be read and written. Clones are cheap and share one copy.
///
/// It comes from a log's table map or from [`TableDef::build`]. `Display` prints `database.table`.
/// Two tables are equal if their maps are.
///
/// ```
/// use binlog_codec::{Decoder, Reader, catalog::Catalog};
///
/// // The log has CREATE TABLE t (id INT PRIMARY KEY, n INT, s VARCHAR(900)).
/// let mut reader = Reader::open("tests/corpus/mysql-8.4/basic/binlog.000001")?
///     .with_decoder(Decoder::new().with_catalog(Catalog::new()));
/// while let Some(event) = reader.next_event()? {
///     let Some(table) = event.rows()?.map(|rows| rows.table()) else { continue };
///     assert_eq!((table.database(), table.name()), ("corpus", "t"));
///     assert_eq!(table.columns()[2].name(), Some("s"));
///     assert_eq!(table.primary_key(), Some(&[0][..]));
/// }
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone)]
pub struct Table(Arc<Shared>);

#[derive(Clone)]
struct Shared {
    plan: Result<Plan>,
    encoded_map: Vec<u8>,
    server: Server,
    map: TableMap,
    database: String,
    name: String,
    columns: Vec<Column>,
    primary_key: Option<Vec<usize>>,
    limits: Limits,
    /// `None` if its columns do not follow from its map and a definition.
    recipe: Option<Recipe>,
    /// Why its definition was not used.
    mismatch: Option<Error>,
    /// The first of the columns that were taken for hidden ones by their types alone.
    guessed_from: Option<usize>,
}

impl Shared {
    fn new(
        map: TableMap,
        server: Server,
        columns: Vec<Column>,
        primary_key: Option<Vec<usize>>,
        mismatch: Option<Error>,
        limits: &Limits,
    ) -> Result<Self> {
        let mut encoded_map = Vec::with_capacity(128);
        map.encode(&mut encoded_map)?;
        Ok(Self {
            plan: Plan::new(&columns, limits)
                .and_then(|plan| mismatch.clone().map_or(Ok(plan), Err)),
            encoded_map,
            server,
            database: map.database.to_string_lossy().into(),
            name: map.name.to_string_lossy().into(),
            map,
            columns,
            primary_key: primary_key.filter(|key| !key.is_empty()),
            limits: *limits,
            recipe: None,
            mismatch,
            guessed_from: None,
        })
    }
}

impl Table {
    /// The table that a map from this server describes, completed from the caller's definition.
    ///
    /// A definition that does not match is not used, and makes [`check`](Self::check) fail.
    ///
    /// # Errors
    /// If the map cannot be encoded.
    pub fn from_map(map: TableMap, server: Server, definition: Option<&TableDef>) -> Result<Self> {
        Self::with_definition(map, server, definition.cloned().map(Arc::new), &Limits::default())
    }

    pub(crate) fn with_definition(
        map: TableMap,
        server: Server,
        definition: Option<Arc<TableDef>>,
        limits: &Limits,
    ) -> Result<Self> {
        let (mut columns, mut key) = slots::resolve(&map, server);
        let mut mismatch = None;
        let mut guessed_from = None;
        match definition.as_ref().map(|definition| merge::merge(&columns, definition, server)) {
            Some(Ok(merged)) => {
                columns = merged.columns;
                key = key.or(Some(merged.primary_key));
                guessed_from = merged.guessed_from;
            }
            Some(Err(error)) => mismatch = Some(error),
            None => {}
        }
        let recipe = Some(Recipe { server, limits: *limits, definition });
        let shared = Shared::new(map, server, columns, key, mismatch, limits)?;
        Ok(Self(Arc::new(Shared { recipe, guessed_from, ..shared })))
    }

    fn assemble(
        map: TableMap,
        server: Server,
        columns: Vec<Column>,
        primary_key: Option<Vec<usize>>,
        mismatch: Option<Error>,
        limits: &Limits,
    ) -> Result<Self> {
        Ok(Self(Arc::new(Shared::new(map, server, columns, primary_key, mismatch, limits)?)))
    }

    /// The same table under another name.
    ///
    /// # Errors
    /// If the map cannot be encoded.
    pub fn renamed(&self, database: &str, name: &str) -> Result<Self> {
        let mut shared = Shared::clone(&self.0);
        shared.database = database.into();
        shared.name = name.into();
        shared.map.database = database.to_owned().into();
        shared.map.name = name.to_owned().into();
        shared.encoded_map.clear();
        shared.map.encode(&mut shared.encoded_map)?;
        Ok(Self(Arc::new(shared)))
    }

    /// The database's name.
    pub fn database(&self) -> &str {
        &self.0.database
    }

    /// The table's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The columns, hidden ones included.
    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// The column of this name, in any letter case. `@1`, `@2`, ... name columns by position.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let find = |same: &dyn Fn(&str) -> bool| {
            self.columns().iter().find(|column| column.name().is_some_and(same))
        };
        let by_position =
            || self.columns().get(name.strip_prefix('@')?.parse::<usize>().ok()?.checked_sub(1)?);
        find(&|own| own == name).or_else(|| find(&|own| same_name(own, name))).or_else(by_position)
    }

    /// The indexes of the primary key's columns, if one is known.
    pub fn primary_key(&self) -> Option<&[usize]> {
        self.0.primary_key.as_deref()
    }

    /// The map as it is logged. A schema never alters it.
    pub fn map(&self) -> &TableMap {
        &self.0.map
    }

    /// The server whose rules the map follows.
    #[inline]
    pub fn server(&self) -> Server {
        self.0.server
    }

    /// Whether the table's rows can be read.
    ///
    /// # Errors
    /// If a column's type is unknown, or the schema does not match the log.
    pub fn check(&self) -> Result<()> {
        self.plan().map(drop)
    }

    /// What rests on an assumption in the way that its definition was used.
    pub fn warnings(&self) -> Vec<Warning> {
        let guessed = self.0.guessed_from.map(|index| {
            format!(
                "the schema has {index} columns, and the log's others are taken for MariaDB's \
                 hidden ones by their types alone; a dump of the table would tell"
            )
        });
        let narrowed =
            self.columns().iter().filter(|column| column.labels_are_narrowed).map(|column| {
                format!(
                    "the schema has \"?\" in labels of column {}, as servers print characters past \
                 U+FFFF, so those members are given as numbers",
                    column.to_string().escape_debug()
                )
            });
        let about_table = |message| format!("table {}: {message}", self.to_string().escape_debug());
        let messages = guessed.into_iter().chain(narrowed).map(about_table);
        messages.map(|message| Warning::new(WarningKind::Assumed, None, message)).collect()
    }

    /// Whether the names come from the log itself, as with `binlog_row_metadata = FULL`.
    pub(crate) fn has_logged_names(&self) -> bool {
        self.map().metadata.iter().any(|field| matches!(field, MetadataField::Names(_)))
    }

    /// Why its definition was not used.
    pub(crate) fn mismatch(&self) -> Option<&Error> {
        self.0.mismatch.as_ref()
    }

    #[inline]
    pub(crate) fn plan(&self) -> Result<&Plan> {
        let located = |error: &Error| {
            if self.is_missing() { error.clone() } else { error.clone().in_table(self) }
        };
        self.0.plan.as_ref().map_err(located)
    }

    #[inline]
    pub(crate) fn codecs(&self) -> Option<&[Codec]> {
        self.0.plan.as_ref().ok().map(|plan| &plan.codecs[..])
    }

    #[inline]
    pub(crate) fn has_compressed_columns(&self) -> bool {
        self.0.plan.as_ref().is_ok_and(|plan| plan.has_compressed)
    }

    /// Roughly the most bytes that a table takes. At worst each byte of its map is an empty label,
    /// which is held as bytes and as text.
    pub(crate) fn memory_for(map_len: usize, columns: usize) -> usize {
        map_len.saturating_mul(64).saturating_add(512 + 160 * columns)
    }

    #[inline]
    pub(crate) fn integer_run(&self) -> &IntegerRun {
        self.0.plan.as_ref().map_or(const { &IntegerRun::EMPTY }, |plan| &plan.run)
    }

    #[inline]
    pub(crate) fn json_columns(&self) -> usize {
        self.0.plan.as_ref().map_or(0, |plan| plan.json_columns)
    }

    /// Whether it may have MariaDB 5.3 temporals, whose size the log does not give.
    pub(crate) fn has_unconfirmed_precision(&self) -> bool {
        self.columns().iter().any(|column| column.precision_unconfirmed)
    }

    /// Stands in for the table of a rows event that has no map.
    #[cold]
    pub(crate) fn missing(table_id: u64, server: Server) -> Self {
        let cause = format!("no table map for table id {table_id} comes before these rows");
        Self(Arc::new(Shared {
            plan: Err(Error::new(ErrorKind::MissingTableMap, cause)),
            encoded_map: Vec::new(),
            server,
            map: TableMap::default(),
            database: String::new(),
            name: String::new(),
            columns: Vec::new(),
            primary_key: None,
            limits: Limits::default(),
            recipe: None,
            mismatch: None,
            guessed_from: None,
        }))
    }

    #[inline]
    pub(crate) fn is_missing(&self) -> bool {
        self.0.encoded_map.is_empty()
    }

    #[inline]
    pub(crate) fn encoded_map(&self) -> &[u8] {
        &self.0.encoded_map
    }

    /// Those of the decoder that built it.
    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    fn recipe(&self) -> Option<&Recipe> {
        self.0.recipe.as_ref()
    }

    /// The same for all clones of a table, and for no other table while one of them lives.
    #[inline]
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl PartialEq for Table {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity() || self.encoded_map() == other.encoded_map()
    }
}

impl Eq for Table {}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database(), self.name())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({self}, {:?})", self.map().columns)
    }
}
