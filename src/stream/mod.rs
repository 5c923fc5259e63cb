//! The replication stream, with no I/O.
