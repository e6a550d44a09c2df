//! Says what a file is, from its name and its first bytes. Everything that has to guess a format asks here.
//!
//! The sniffer knows no format. It asks each one's `describe.rs` in turn, and the first that recognises the file has it.

mod description;
mod head;
#[cfg(feature = "record")]
mod peek;

pub(crate) use self::description::Description;
pub use self::description::{Group, Table};
#[cfg(feature = "record")]
pub(crate) use self::head::fault_of;
pub(crate) use self::head::{Head, gets_further};
use super::DESCRIBERS;
use crate::error::Result;

/// The bytes that decide what a file is, after decompression.
pub(crate) const SNIFFED_LEN: usize = 64 << 10;

/// How a format recognises its files, and what it says about them.
pub(crate) trait Describer: Sync {
    /// The name of the kind of file, such as `jsonl`, if it is of this format. The answer must come from the first
    /// [`SNIFFED_LEN`] bytes, so that callers who read more get the same one.
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>>;

    /// What all of `head` shows. Input that is broken gives a description with a problem, and not an error.
    fn describe(&self, head: &Head) -> Result<Description>;
}

/// The kind of file that starts with `head`, and the format that has recognised it.
pub(crate) fn sniff(head: &Head) -> Result<(&'static str, &'static dyn Describer)> {
    for &describer in DESCRIBERS {
        if let Some(kind) = describer.recognise(head)? {
            return Ok((kind, describer));
        }
    }
    unreachable!("the last describer recognises any content")
}
