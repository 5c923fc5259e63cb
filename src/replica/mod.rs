//! What a replica accepts, converts and filters.
