//! Holds `src/` to the layout in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The modules in the order in which the crate root declares them.
fn layers() -> Vec<String> {
    let root = fs::read_to_string(src().join("lib.rs")).unwrap();
    let declared =
        root.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    declared.filter(|name| *name != "manual").map(String::from).collect()
}

fn files_of(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// A file's code, without its comments and its unit tests.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {" && !file.ends_with("tests.rs"));
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The word after each `prefix` in `code`. A group, as in `crate::{A, B}`, gives an empty word.
fn words_after<'a>(prefix: &'a str, code: &'a str) -> impl Iterator<Item = &'a str> {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_' || character == '$';
    let starts = code.match_indices(prefix).map(|(at, _)| at).filter(move |&at| !code[..at].ends_with(is_in_word));
    starts.map(move |at| code[at + prefix.len()..].split(|character| !is_in_word(character)).next().unwrap())
}

#[test]
fn a_module_uses_only_those_before_it() {
    let (layers, mut faults) = (layers(), Vec::new());
    assert!(layers.len() > 10, "{layers:?}");
    // The last module may use everything.
    for (position, layer) in layers[..layers.len() - 1].iter().enumerate() {
        for file in files_of(&src().join(layer)) {
            let code = code_of(&file);
            // A name that the crate root exports would hide where it comes from, so it is refused too.
            let later = words_after("crate::", &code)
                .filter(|used| *used != "message" && !layers[..=position].iter().any(|name| name == used));
            faults.extend(later.map(|used| format!("{} uses crate::{used}", file.display())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The constants of `Format` are defined in `format/`, but can be named without that path.
#[test]
fn the_engine_names_no_format() {
    let mut faults = Vec::new();
    for layer in layers().iter().take_while(|layer| *layer != "format") {
        for file in files_of(&src().join(layer)) {
            let code = code_of(&file);
            let is_format = |word: &&str| word.starts_with(char::is_uppercase) && !["Bytes", "Gzip"].contains(word);
            let named = words_after("Format::", &code).filter(is_format);
            faults.extend(named.map(|name| format!("{} names Format::{name}", file.display())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_manual_lists_the_modules_in_their_order() {
    let page = fs::read_to_string(src().join("../docs/architecture.md")).unwrap();
    let listed: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `src/")?.split(['`', '/', '.']).next()).collect();
    assert_eq!(listed, layers());
}

#[test]
fn each_page_of_the_manual_is_in_rustdoc() {
    let listed = fs::read_to_string(src().join("manual.rs")).unwrap();
    for page in fs::read_dir(src().join("../docs")).unwrap().map(|entry| entry.unwrap().file_name()) {
        let page = page.to_str().unwrap();
        assert!(!page.ends_with(".md") || listed.contains(&format!("\"docs/{page}\"")), "{page}");
    }
}
