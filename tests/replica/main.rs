//! Replica rules, against what real replicas were recorded to do (`records/`).

#![cfg(feature = "cli")]

mod commands;
mod converted_logs;
mod filtered_logs;
#[cfg(feature = "arbitrary")]
mod generated;
mod inputs;
mod recorded_filters;
mod recorded_pairs;
mod recorded_tables;
#[path = "../support/mod.rs"]
mod support;
