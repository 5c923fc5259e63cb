//! A place from which reading can go on.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};

use crate::gtid::AnyGtidSet;
use crate::{Error, Result};

/// A place between transactions. It prints as one line of JSON, and parses from that.
///
/// ```
/// use binlog_codec::transaction::Checkpoint;
///
/// let checkpoint = Checkpoint::new("binlog.000007", 1234, "0-1-52".parse()?);
/// assert_eq!(checkpoint.to_string().parse::<Checkpoint>()?, checkpoint);
/// # Ok::<(), binlog_codec::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The log's name.
    pub file: String,
    /// Where the next event starts in it.
    pub offset: u64,
    /// The transactions before that.
    pub gtids: AnyGtidSet,
    /// How many transactions after it were already delivered. It is 0 unless
    /// [`Committed`](super::Committed) has to go back for a prepared XA transaction's rows.
    pub delivered: u64,
}

impl Checkpoint {
    /// A checkpoint that nothing after was delivered from.
    pub fn new(file: impl Into<String>, offset: u64, gtids: AnyGtidSet) -> Self {
        Self { file: file.into(), offset, gtids, delivered: 0 }
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, offset, gtids, delivered } = self;
        let gtids = gtids.to_string().replace('\n', "");
        json!({"file": file, "offset": offset, "gtids": gtids, "delivered": delivered}).fmt(f)
    }
}

impl FromStr for Checkpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let fields: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Error::invalid(format!("the checkpoint is not JSON: {error}")))?;
        let lacks = |key| Error::invalid(format!("the checkpoint has no valid {key:?}"));
        let text = |key| fields[key].as_str().ok_or_else(|| lacks(key));
        let number = |key| fields[key].as_u64().ok_or_else(|| lacks(key));
        Ok(Self {
            file: text("file")?.into(),
            offset: number("offset")?,
            gtids: text("gtids")?.parse()?,
            delivered: number("delivered")?,
        })
    }
}
