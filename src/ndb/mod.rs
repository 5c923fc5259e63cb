//! NDB Cluster's epochs.
