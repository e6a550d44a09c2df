//! Errors name options as data, and only the interfaces spell them.

use std::error::Error as _;
use std::fs;
use std::path::Path;

use fragmenta::{Content, Error, Json, Lines, message};

fn marked(name: &str, value: Option<&str>) -> String {
    format!("<{name}|{}>", value.unwrap_or(""))
}

#[test]
fn an_error_carries_its_option_through_any_spelling() {
    let error = Lines::new().max_size(2).split(&"long\n".into()).unwrap_err().spelled(marked);
    assert_eq!(error.option_name(), Some("max_size"));
    assert!(error.message().contains("<max_size|>"), "{error}");
    assert!(error.hint().unwrap().ends_with("<oversize|allow>"), "{error}");
    assert_eq!(
        Error::option("batch", message!("needs `a={}`", "`b`")).spelled(marked).message(),
        "<batch|>: needs <a|`b`>"
    );
}

#[test]
fn a_users_text_is_never_an_option() {
    let error = Json::new().path("`max_size` {} batch: ").unwrap_err().spelled(marked);
    assert!(error.message().starts_with("<path|>: \"`max_size` {} batch: \""), "{error}");
}

#[test]
fn the_source_of_an_error_is_the_systems() {
    let error = Content::open("no such file").unwrap_err();
    assert_eq!(error.source().unwrap().downcast_ref::<std::io::Error>().unwrap().kind(), std::io::ErrorKind::NotFound);
}

fn lines_with_flags(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| lines_with_flags(&entry.unwrap().path())).collect();
    }
    let has_flag = |line: &str| {
        let line = line.replace("xmllint --noent", "");
        line.as_bytes().windows(4).any(|bytes| matches!(bytes, [b' ' | b'"' | b'(' | b'`', b'-', b'-', b'a'..=b'z']))
    };
    let text = fs::read_to_string(path).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.filter(|line| has_flag(line)).map(|line| format!("{}: {line}", path.display())).collect()
}

#[test]
fn the_library_spells_no_flag() {
    let found = lines_with_flags(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert!(found.is_empty(), "name the option in backticks, with message!:\n{}", found.join("\n"));
}
