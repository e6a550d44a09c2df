//! The regexes of Grok and RecordPath.

pub(crate) use fancy_regex::Regex;
use fancy_regex::{Error, RegexBuilder};

/// The crate's optimiser is off: it makes the lazy middle of `\s*.*?\s*` greedy, which changes what is captured.
pub(crate) fn compile(pattern: &str) -> Result<Regex, Error> {
    RegexBuilder::new(pattern).optimize(false).build()
}
