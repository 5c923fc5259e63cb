//! NDB Cluster's epochs: grouping by them, and failing over between SQL nodes.
//!
//! Every SQL node of a cluster logs the same epochs, each as one transaction, at positions of its
//! own. [`Epochs`] finds them, and so rebuilds `mysql.ndb_binlog_index`. [`resume_after`] turns the
//! last epoch that a replica applied into a position in another node's logs.

mod conflict;
mod epoch;
mod failover;
mod index;

pub use epoch::Epoch;
pub use failover::{Resumption, resume_after};
pub use index::{Counts, EpochTransaction, Epochs, Origin};
