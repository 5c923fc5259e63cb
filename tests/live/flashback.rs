//! Undoing changes on a server.
