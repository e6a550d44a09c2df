//! Logs: entries of one or more lines, which a Grok pattern takes apart.

mod entries;
mod grok;
pub(crate) mod records;
pub(crate) mod regex;
mod starts;

pub(crate) use self::grok::Grok;
