//! Going on after damage.
