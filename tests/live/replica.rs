//! Rows that are converted for a replica with other types.
