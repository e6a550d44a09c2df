//! The regexes of Grok and RecordPath. People write them for Java, whose syntax differs a little from fancy-regex's.

pub(crate) use fancy_regex::Regex;
use fancy_regex::{Error, RegexBuilder};

/// Java's names for the POSIX classes, which hold only ASCII. fancy-regex would take some for Unicode's properties.
const POSIX_CLASSES: [&str; 13] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct", "Space", "Upper",
    "XDigit",
];
const HORIZONTAL_SPACE: &str = r"\t\x20\xA0\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}";
const VERTICAL_SPACE: &str = r"\n\x0B\x0C\r\x85\x{2028}\x{2029}";

/// The crate's optimiser is off: it makes the lazy middle of `\s*.*?\s*` greedy, which changes what is captured.
pub(crate) fn compile(pattern: &str) -> Result<Regex, Error> {
    RegexBuilder::new(pattern).optimize(false).build()
}

/// Rewrites the escapes that fancy-regex would refuse, or would read otherwise than Java does.
pub(crate) fn from_java(pattern: &str) -> String {
    let (mut out, mut rest, mut open_classes) = (String::new(), pattern, 0_usize);
    while let Some(character) = take_char(&mut rest) {
        match character {
            '\\' => {
                let is_class = push_escape(&mut rest, &mut out);
                // A class cannot start a range, so the dash of `[\w-.]` is text.
                if is_class && open_classes > 0 && rest.starts_with('-') {
                    out.push('\\');
                    out.extend(take_char(&mut rest));
                }
                continue;
            }
            '[' => open_classes += 1,
            ']' => open_classes = open_classes.saturating_sub(1),
            _ => {}
        }
        out.push(character);
    }
    out
}

fn take_char(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

/// Takes what follows a backslash. Says whether it stands for a class of characters.
fn push_escape(rest: &mut &str, out: &mut String) -> bool {
    let Some(escaped) = take_char(rest) else {
        out.push('\\');
        return false;
    };
    let negation = if escaped.is_ascii_uppercase() { "^" } else { "" };
    let posix =
        rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).filter(|(name, _)| POSIX_CLASSES.contains(name));
    match (escaped, posix) {
        ('p' | 'P', Some((name, after))) => {
            *out += &format!("[[:{negation}{}:]]", name.to_ascii_lowercase());
            *rest = after;
        }
        ('h' | 'H', _) => *out += &format!("[{negation}{HORIZONTAL_SPACE}]"),
        ('v' | 'V', _) => *out += &format!("[{negation}{VERTICAL_SPACE}]"),
        ('Q', _) => {
            let (text, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            text.chars().for_each(|character| push_literal(character, out));
            *rest = after;
        }
        // These would be the start and the end of a word.
        ('<' | '>', _) => push_literal(escaped, out),
        _ => out.extend(['\\', escaped]),
    }
    "dDwWsShHvV".contains(escaped) || (matches!(escaped, 'p' | 'P') && posix.is_some())
}

/// A code stands for its character anywhere: in a class, after `(?`, and under any flags.
fn push_literal(character: char, out: &mut String) {
    *out += &format!(r"\x{{{:X}}}", u32::from(character));
}
