//! Following a server through the replication stream.
