//! What both benchmarks measure, and the logs that they measure it on.

pub(crate) mod work;
pub(crate) mod workloads;
