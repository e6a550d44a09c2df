//! Logs: entries of one or more lines, which a Grok pattern takes apart.

pub(crate) mod entries;
mod grok;
pub(crate) mod regex;

pub(crate) use self::grok::Grok;
