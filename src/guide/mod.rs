//! The manual. It is only documentation, and has nothing to import.
//!
//! Start with [`reading`], and then [`schemas`] to get your columns' names. To consume a server's
//! changes, go to [`feed`]. To build or edit a log, go to [`writing`].
//!
//! # In the repository
//!
//! These are not part of this guide, and neither are the sample logs that its programs read:
//!
//! | Path | Has |
//! |---|---|
//! | `docs/performance.md` | Measured speed and memory, and how to repeat the measurements |
//! | `docs/design.md` | The layers of the crate, and the reasons for its design |
//! | `examples/consumers` | A mirror in SQLite and an async consumer, with their own dependencies |
//! | `tests/replica/records` | What real replicas did with each pair of column types |

// A page's links are reference-style, and its foot defines them as paths in the repository. Markdown
// takes the first definition of a label, so those of links.md, which come before the page, win here.
// tests/guide.rs checks that none is missing. Doctests go without, to keep their line numbers.
macro_rules! pages {
    ($($(#[$condition:meta])* $module:ident: $file:literal,)*) => {$(
        $(#[$condition])*
        #[cfg_attr(not(doctest), doc = include_str!("links.md"))]
        #[doc = include_str!(concat!("../../docs/", $file))]
        pub mod $module {}
    )*};
}

pages! {
    charsets: "charsets.md",
    columns: "columns.md",
    command_line: "command-line.md",
    encryption: "encryption.md",
    #[cfg(any(not(doctest), all(feature = "client", feature = "serde")))]
    feed: "feed.md",
    from_mysql_common: "from-mysql-common.md",
    // Its one program needs a fuzzer.
    #[cfg(not(doctest))]
    fuzzing: "fuzzing.md",
    incident: "incident.md",
    inputs: "inputs.md",
    inspecting: "inspecting.md",
    limits: "limits.md",
    ndb: "ndb.md",
    reading: "reading.md",
    replay: "replay.md",
    replica: "replica.md",
    schemas: "schemas.md",
    streams: "streams.md",
    supported: "supported.md",
    transactions: "transactions.md",
    writing: "writing.md",
}

// Cargo builds these as examples, so they are no doctests.
#[cfg(not(doctest))]
pub mod examples;
