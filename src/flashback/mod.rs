//! Undoing changes.
