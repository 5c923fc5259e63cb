//! Replica rules, against what real replicas were recorded to do (`records/`).

#![cfg(feature = "cli")]

mod filtered_logs;
mod recorded_filters;
mod support;
