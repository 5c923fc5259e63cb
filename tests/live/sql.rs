//! Scripts that clients replay.
