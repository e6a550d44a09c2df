//! A name in a JSONPath, and how a filter finds the member that has it.

use memchr::memmem::Finder;

use crate::format::json::exact::tokens::string_is;
use crate::format::json::walk::{Cursor, children, read_key};

#[derive(Debug)]
pub(crate) struct Name {
    pub text: String,
    /// Its position among the distinct names of the path and its filters.
    pub number: usize,
    /// A key with this name contains one of these: the name in quotes, or an escape that could spell part of it.
    needles: Box<[Finder<'static>; 2]>,
}

impl Name {
    pub fn new(text: String, number: usize) -> Self {
        let escape = if text.contains(|letter| matches!(letter, ..' ' | '"' | '/' | '\\')) { "\\" } else { "\\u" };
        let needles = [&format!("\"{text}\""), escape].map(|needle| Finder::new(needle).into_owned());
        Self { text, number, needles: Box::new(needles) }
    }

    /// Whether a key has this name anywhere in `value`, at any depth.
    pub fn occurs_in(&self, value: &[u8]) -> bool {
        let is_this_key = |start| read_key(value, start).is_some_and(|(key, _)| string_is(key, &self.text));
        self.needles.iter().any(|needle| needle.find(value).is_some())
            && (Cursor { text: value, at: 0 }).any(|token| is_this_key(token.start))
    }

    /// The value of this member of `object`. If the key is repeated, the last one counts, as in most JSON readers.
    pub fn find<'a>(&self, object: &'a [u8]) -> Option<&'a [u8]> {
        // No member after the last needle can have this name, so the walk stops there.
        let last_needle = self.needles.iter().filter_map(|needle| needle.find_iter(object).last()).max()?;
        let mut found = None;
        for child in children(object, 0) {
            if string_is(child.key?, &self.text) {
                found = Some(child.value);
            }
            if child.range.end > last_needle {
                break;
            }
        }
        found
    }
}
