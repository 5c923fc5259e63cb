//! The changes that undo others.
