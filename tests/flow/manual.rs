//! The manual's examples print what the manual says.
//!
//! An example is a `text` block that starts with a `$` prompt. In its output, a line of `...`
//! stands for any lines. The examples of a page run in one shell, each from the repository's root.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The pages whose examples need no server.
const PAGES: &[&str] = &[
    "charsets",
    "command-line",
    "encryption",
    "feed",
    "incident",
    "inputs",
    "inspecting",
    "limits",
    "replay",
    "replica",
    "schemas",
    "supported",
    "transactions",
    "writing",
];
/// Printed before each example's output.
const SEPARATOR: &str = "=====";

fn examples(page: &str) -> Vec<&str> {
    let blocks = page.split("```text\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.filter(|block| block.starts_with("$ ")).collect()
}

/// What each example prints, on both of its outputs.
fn run(examples: &[&str]) -> Vec<String> {
    // Some examples write files.
    let root = TempDir::new().unwrap();
    for folder in ["examples", "tests"] {
        symlink(Path::new(ROOT).join(folder), root.path().join(folder)).unwrap();
    }
    let mut script = String::from("exec 2>&1; root=$PWD; binlog() { \"$BINLOG\" \"$@\"; }\n");
    for example in examples {
        script += &format!("cd \"$root\"; echo {SEPARATOR}\n");
        script.extend(example.split_inclusive('\n').filter_map(|line| line.strip_prefix("$ ")));
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).current_dir(&root).env_remove("COLUMNS");
    let output = shell.env("BINLOG", env!("CARGO_BIN_EXE_binlog")).env("TZ", "UTC").output();
    let printed = String::from_utf8(output.unwrap().stdout).unwrap();
    printed.split(&format!("{SEPARATOR}\n")).skip(1).map(String::from).collect()
}

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["...", rest @ ..] => (0..=printed.len()).any(|cut| matches(rest, &printed[cut..])),
        [line, rest @ ..] => printed.first() == Some(line) && matches(rest, &printed[1..]),
    }
}

#[test]
fn examples_print_what_the_manual_shows() {
    for name in PAGES {
        let page = fs::read_to_string(format!("{ROOT}/docs/{name}.md")).unwrap();
        let examples = examples(&page);
        assert!(!examples.is_empty(), "{name}.md");
        let outputs = run(&examples);
        assert_eq!(outputs.len(), examples.len(), "{name}.md");
        for (example, output) in examples.iter().zip(outputs) {
            let shown = Vec::from_iter(example.lines().filter(|line| !line.starts_with("$ ")));
            let is_right = matches(&shown, &Vec::from_iter(output.lines()));
            assert!(is_right, "{name}.md has\n{example}\nbut that prints\n{output}");
        }
    }
}
