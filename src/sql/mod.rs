//! Logs as SQL scripts.
