//! Tests against real servers. `tests/live/run` installs the servers and runs them.

#![cfg(feature = "cli")]

mod charset;
mod gtid;
mod json;
mod server;
