//! Whole programs, from the crate's `examples` folder.

macro_rules! listings {
    ($($(#[$summary:meta])* $module:ident: $language:literal $file:literal,)*) => {$(
        $(#[$summary])*
        ///
        #[doc = concat!("This is `examples/", $file, "`.")]
        ///
        #[doc = concat!("````", $language)]
        #[doc = include_str!(concat!("../../examples/", $file))]
        /// ````
        pub mod $module {}
    )*};
}

listings! {
    /// Changes as Arrow record batches.
    arrow: "rust" "arrow.rs",
    /// Building a log for a test.
    build_log: "rust" "build_log.rs",
    /// Testing a consumer with generated logs.
    fuzz_consumer: "rust" "fuzz_consumer.rs",
    /// The latest state of many servers' tables, on Spark.
    latest_state: "python" "spark/latest_state.py",
    /// Copying a log with one column masked.
    mask_column: "rust" "mask_column.rs",
    /// Printing every changed row.
    print_changes: "rust" "print_changes.rs",
    /// Following a live server.
    tail: "rust" "tail.rs",
    /// Reading one log on every core.
    threads: "rust" "threads.rs",
    /// Resolving conflicts between two NDB clusters.
    two_writers: "rust" "two_writers.rs",
}
