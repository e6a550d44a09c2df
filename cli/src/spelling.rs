//! Spells the options that the library's messages name as flags.

use fragmenta::Message;

/// `max_size` is `--max-size`, `oversize=allow` is `--oversize allow`, and `validate=false` is `--no-validate`.
pub(crate) fn flag(option: &str, value: Option<&str>) -> String {
    // One flag lets both a folder and a file be replaced.
    let name = if option == "replace" { "force".into() } else { option.replace('_', "-") };
    let is_plain = |value: &str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:".contains(&byte));
    match value {
        None | Some("true") => format!("--{name}"),
        Some("false") => format!("--no-{name}"),
        Some(value) if !value.is_empty() && is_plain(value) => format!("--{name} {value}"),
        Some(value) => format!("--{name} '{}'", value.replace('\'', r"'\''")),
    }
}

pub(crate) fn with_flags(notes: &mut [Message]) {
    for note in notes {
        *note = note.spelled(flag);
    }
}
