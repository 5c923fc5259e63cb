//! Global transaction identifiers.
