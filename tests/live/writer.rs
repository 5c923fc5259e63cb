//! Built logs that servers apply.
