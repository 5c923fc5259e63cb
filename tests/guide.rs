//! The pages of `docs/` are read both as Markdown and in rustdoc, and their links have to work in both.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const GUIDE: &str = include_str!("../src/guide/mod.rs");
const RUSTDOC_LINKS: &str = include_str!("../src/guide/links.md");

/// The lines of a page that are outside its code blocks.
fn prose(path: &Path) -> Vec<String> {
    let mut is_code = false;
    let mut lines = Vec::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        if line.trim_start().starts_with("```") {
            is_code = !is_code;
        } else if !is_code {
            lines.push(line.to_owned());
        }
    }
    lines
}

/// The name and the prose of each page.
fn pages() -> Vec<(String, String)> {
    let names = fs::read_dir("docs").unwrap().map(|it| it.unwrap().file_name());
    let names = names.map(|it| it.into_string().unwrap()).filter(|it| it.ends_with(".md"));
    names.map(|name| (name.clone(), prose(&Path::new("docs").join(name)).join("\n"))).collect()
}

/// The label and the target of each `[label]: target`.
fn definitions(text: &str) -> BTreeMap<&str, &str> {
    text.lines().filter_map(|line| line.strip_prefix('[')?.split_once("]: ")).collect()
}

/// Each piece of the text that lies between `open` and `close`.
fn between<'a>(text: &'a str, open: &'a str, close: char) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

/// The anchor of a heading, which is the same in both.
fn anchor(line: &str) -> Option<String> {
    let heading = line.strip_prefix('#')?.trim_start_matches('#').trim().replace(' ', "-");
    Some(heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', ""))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (page, text) in pages() {
        let defined = definitions(&text);
        for label in between(&text, "][", ']') {
            assert!(defined.contains_key(label), "{page} does not define [{label}]");
        }
        let targets = between(&text, "](", ')').chain(defined.into_values());
        for target in targets.filter(|it| !it.starts_with("https:")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let path = Path::new("docs").join(if file.is_empty() { &page } else { file });
            assert!(path.exists(), "{page}: no file for {target}");
            if !heading.is_empty() {
                let is_there =
                    prose(&path).iter().filter_map(|it| anchor(it)).any(|it| it == heading);
                assert!(is_there, "{page}: no heading for {target}");
            }
        }
    }
}

#[test]
fn every_link_of_the_guide_has_a_target_in_rustdoc() {
    let in_rustdoc = definitions(RUSTDOC_LINKS);
    for (page, text) in pages() {
        if !GUIDE.contains(&format!("\"{page}\"")) {
            assert!(GUIDE.contains(&format!("`docs/{page}`")), "add {page} to src/guide/mod.rs");
            continue;
        }
        for target in between(&text, "](", ')') {
            let works_inline = target.starts_with('#') || target.starts_with("https:");
            assert!(works_inline, "{page}: make the link to {target} reference-style");
        }
        for label in definitions(&text).into_keys() {
            assert!(in_rustdoc.contains_key(label), "{page}: add [{label}] to src/guide/links.md");
        }
    }
}
