//! Valid events, tables, rows and logs from fuzzer input.
