//! Quotes words for a POSIX shell.

use std::ffi::OsStr;

/// What a terminal would act on, or could not show, is written as escapes in `$'...'`.
pub(super) fn quote(word: &OsStr) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+./:@,".contains(&byte);
    match word.to_str().filter(|text| !text.contains(char::is_control)) {
        Some(text) if !text.is_empty() && text.bytes().all(is_safe) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => {
            // Octal escapes have a fixed length in every shell, which hex ones do not.
            let escape = |&byte: &u8| if is_safe(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") };
            format!("$'{}'", word.as_encoded_bytes().iter().map(escape).collect::<String>())
        }
    }
}
