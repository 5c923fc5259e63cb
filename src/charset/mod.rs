//! Character sets and collations.
