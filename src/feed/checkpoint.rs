//! A position together with the tables' definitions there.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::log_set::Selection;
use crate::transaction::{self, Snapshot, from_later_release, parse_stored};
use crate::{Error, Result};

const VERSION_KEY: &str = "binlog_feed";
const VERSION: u64 = 1;

/// All that a [`Feed`](super::Feed) needs to go on. It prints as one line of JSON, with a version
/// and a checksum, and parses from that or from the text of a [`transaction::Checkpoint`].
///
/// Checkpoints share their catalog and its text until DDL comes, so cloning one copies no table, and
/// printing one encodes none.
///
/// ```
/// use binlog_codec::{catalog::Catalog, feed::Checkpoint, transaction};
///
/// // The position and the tables of a dump.
/// let position = transaction::Checkpoint::new("binlog.000007", 1234, "0-1-52".parse()?);
/// let catalog = Catalog::read("USE shop; CREATE TABLE t (id INT PRIMARY KEY);".as_bytes())?;
/// let stored = Checkpoint::new(position, catalog).to_string();
///
/// assert!(stored.parse::<Checkpoint>()?.catalog().table("shop", "t").is_some());
/// assert!(stored.replace("1234", "1284").parse::<Checkpoint>().is_err());
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// In a box, it does not make every [`Item`](super::Item) large.
    pub(super) position: Box<transaction::Checkpoint>,
    pub(super) catalog: Arc<Snapshot>,
}

impl Checkpoint {
    /// A place in the logs, and the tables as they are there.
    pub fn new(position: transaction::Checkpoint, mut catalog: Catalog) -> Self {
        catalog.take_warnings();
        Self { position: position.into(), catalog: Snapshot::new(catalog).into() }
    }

    /// The place, for [`Selection::resume`](crate::log_set::Selection::resume) or a
    /// [`Request`](crate::stream::Request).
    pub fn position(&self) -> &transaction::Checkpoint {
        &self.position
    }

    /// The tables at that place.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog.catalog
    }
}

impl Selection {
    /// As [`resume`](Self::resume), for a feed. A decoder with a catalog is taken to have the
    /// checkpoint's, so it follows no DDL from before.
    #[must_use]
    pub fn resume_feed<'c>(self, checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        let Some(checkpoint) = checkpoint.into() else { return self };
        self.resume(checkpoint.position()).with_catalog_at_start()
    }
}

fn checksum(catalog_checksum: u32, position: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(catalog_checksum);
    hasher.update(position.as_bytes());
    hasher.finalize()
}

/// It knows no table that was created before the position.
impl From<transaction::Checkpoint> for Checkpoint {
    fn from(position: transaction::Checkpoint) -> Self {
        Self::new(position, Catalog::new())
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = self.position.to_string();
        let catalog = self.catalog.stored();
        let checksum = checksum(catalog.checksum, &position);
        write!(f, r#"{{"{VERSION_KEY}":{VERSION},"crc32":{checksum},"position":{position},"#)?;
        write!(f, r#""catalog":{}}}"#, catalog.json)
    }
}

impl FromStr for Checkpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut fields = parse_stored(text)?;
        let Some(version) = fields.get(VERSION_KEY) else {
            return transaction::Checkpoint::from_value(&fields).map(Self::from);
        };
        if version.as_u64() > Some(VERSION) {
            return Err(from_later_release(version));
        }
        // A JSON column gives the keys back in an order of its own.
        fields.sort_all_objects();
        let catalog_checksum = crc32fast::hash(fields["catalog"].to_string().as_bytes());
        let expected = checksum(catalog_checksum, &fields["position"].to_string());
        if fields["crc32"] != expected || fields[VERSION_KEY] != VERSION {
            return Err(Error::invalid(
                "the checkpoint is damaged: it does not match its checksum",
            ));
        }
        let position = transaction::Checkpoint::from_value(&fields["position"])?;
        Ok(Self::new(position, Catalog::from_value(&fields["catalog"])?))
    }
}
