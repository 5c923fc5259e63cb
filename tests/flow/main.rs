//! Transactions, log sets, streams and epochs.

#![cfg(feature = "cli")]

mod commands;
mod conflicts;
mod continuity;
mod encrypted;
mod epochs;
mod feed;
mod following;
mod inputs;
mod inspecting;
mod log_sets;
mod logs;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod outputs;
mod selection;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod transactions;
