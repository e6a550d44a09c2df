//! The options of [`Frames`]. The format itself is [`Prefix`], which is written as a user would write one.

mod prefix;
pub(super) mod rules;

pub use self::prefix::Prefix;
use self::rules::PREFIXES;
use super::custom::{Custom, CustomOptions};
use crate::content::Content;
use crate::error::{Error, Result};
use crate::options::{Options, Table, choices, options};
use crate::split::driver::Setup;
use crate::split::scanner::Items;
use crate::split::{ByName, FindsItems, Scanned, SplitterOf, item_options};

/// Splits into payloads that each follow their length. A fragment is the payload alone, and an edited one gets its new
/// length. A batch keeps its lengths, so that it is frames again.
///
/// ```
/// use fragmenta::{Frames, Prefix, merge};
///
/// let frames = Frames::new(Prefix::U16Be).split(&"\0\x02hi\0\x03you".into())?;
/// assert!(frames.bodies().eq([&b"hi"[..], b"you"]));
/// let edited = frames.iter().map(|frame| frame.replace("four"));
/// assert_eq!(merge(edited)?.to_bytes(), "\0\x04four\0\x04four");
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Frames = SplitterOf<FramesOptions>;

/// The options that only [`Frames`] has.
#[derive(Clone, Debug)]
pub struct FramesOptions {
    /// `None` until a splitter that is made by name has been given its prefix.
    format: Option<CustomOptions>,
}

impl FindsItems for FramesOptions {}

impl Frames {
    /// Frames whose length is written as `prefix`.
    pub fn new(prefix: Prefix) -> Self {
        Self::unconfigured().prefix(prefix)
    }

    fn prefix(mut self, prefix: Prefix) -> Self {
        self.options.format = Some(Custom::new(&PREFIXES[prefix as usize]).options);
        self
    }
}

impl Scanned for Frames {
    fn setup(&self, content: Option<&Content>) -> Result<Setup> {
        let options = self.options.format.clone().ok_or_else(|| Error::option("prefix", "must be given"))?;
        Custom { options, common: self.common.clone() }.setup(content)
    }

    #[inline]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        Custom::with_options(self.options.format.clone()?).scan_message(bytes, items)
    }
}

choices!(Prefix {
    "u8" => U8,
    "u16be" => U16Be,
    "u16le" => U16Le,
    "u32be" => U32Be,
    "u32le" => U32Le,
    "u64be" => U64Be,
    "u64le" => U64Le,
    "varint" => Varint,
});

impl Options for Frames {
    fn table() -> Table<Self> {
        options!(|frames: Self| {
            /// How the length before each payload is written. A varint is as in Protocol Buffers.
            prefix: Prefix [required()];
            /// Undo gzip, zstd, bzip2 or xz first. By default the bytes are taken as they are.
            decompress: bool;
        })
        .and(item_options())
    }
}

impl ByName for Frames {
    const SUMMARY: &str = "Payloads that each follow their length";
    const EXAMPLES: &[&str] = &["events.pb `prefix=varint`", "capture.bin `prefix=u32be` `max_size=100MB`"];

    fn unconfigured() -> Self {
        Self::with_options(FramesOptions { format: None })
    }
}
