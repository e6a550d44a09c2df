//! The options of [`Text`].
//!
//! `scanner` reads as much text as the next chunk could take, `cut` chooses its end among the `boundaries`, and `search`
//! does that with few calls where a function measures the chunks.

mod boundaries;
mod classes;
mod cut;
mod edit;
pub(super) mod rules;
mod scanner;
mod search;

use std::fmt;
use std::sync::Arc;

pub use self::cut::count_characters;
use self::scanner::TextScanner;
use crate::content::Content;
use crate::error::{Error, Result, message};
use crate::fragment::Format;
use crate::options::{Options, Size, Table, choices, options};
use crate::split::driver::Setup;
use crate::split::options::{Common, at_least_one};
use crate::split::{ByName, FindsItems, Oversize, Scanned, SplitterOf, text_options};

/// Splits UTF-8 into chunks of at most `max_size`, for search indexes, language models and APIs.
///
/// A cut falls at the largest kind of boundary that leaves the chunk at least half full: paragraph, line, sentence, word
/// or grapheme. Of that kind it takes the last that fits. Nothing is trimmed, so the chunks merge back.
///
/// ```
/// let text = "One two. Three four.\n\nFive six seven. Eight nine ten eleven.";
/// let chunks = fragmenta::Text::new(30).split(&text.into())?;
/// assert!(chunks.bodies().eq([&b"One two. Three four.\n\n"[..], b"Five six seven. ", b"Eight nine ten eleven."]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Text = SplitterOf<TextOptions>;

/// The options that only [`Text`] has.
#[derive(Clone, Default)]
pub struct TextOptions {
    measure: Measure,
    /// If there is one, it stands in for `measure`.
    function: Option<MeasureFunction>,
    overlap: u64,
}

type MeasureFunction = Arc<dyn Fn(&str) -> Result<u64> + Send + Sync>;

/// The unit of a chunk's size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// Bytes of UTF-8.
    #[default]
    Bytes,
    /// Unicode code points, which is what `chars().count()` and Python's `len` count.
    Characters,
}

impl FindsItems for TextOptions {}

impl Text {
    /// Chunks of at most `max_size`, their overlap included. The unit is bytes, unless a measure is given.
    pub fn new(max_size: u64) -> Self {
        Self::unconfigured().max_size(max_size)
    }

    /// The unit of `max_size` and `overlap`.
    #[must_use]
    pub fn measure(mut self, measure: Measure) -> Self {
        (self.options.measure, self.options.function) = (measure, None);
        self
    }

    /// Measures with a function, such as a tokenizer's count. It is called a few times for each chunk, and its error
    /// ends the split.
    ///
    /// Each chunk is measured as it is given out, so none is over `max_size` whatever the function. The best cut is
    /// found as long as more text never measures less.
    ///
    /// ```
    /// let words = fragmenta::Text::new(2).measure_with(|text| Ok(text.split_whitespace().count() as u64));
    /// assert!(words.split(&"one two three".into())?.bodies().eq([&b"one two "[..], b"three"]));
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    #[must_use]
    pub fn measure_with(mut self, function: impl Fn(&str) -> Result<u64> + Send + Sync + 'static) -> Self {
        self.options.function = Some(Arc::new(function));
        self
    }

    /// Starts each chunk with up to this much of the one before, in whole words where that is possible. The overlap is
    /// a wrapper and no part of the body, so edit such chunks with `replace_body`.
    #[must_use]
    pub fn overlap(mut self, overlap: u64) -> Self {
        self.options.overlap = overlap;
        self
    }
}

impl Scanned for Text {
    fn setup(&self, _: Option<&Content>) -> Result<Setup> {
        let max_size = self.common.max_size.unwrap_or(0);
        at_least_one("max_size", max_size)?;
        if self.options.overlap >= max_size {
            return Err(Error::option("overlap", message!("must be less than `max_size`")));
        }
        self.common.check()?;
        if self.common.batch.is_some() {
            return Err(Error::option("batch", message!("is not for text, whose chunks `max_size` decides")));
        }
        // The scanner fills each chunk itself, which leaves nothing to batch.
        let common = Common { max_size: None, ..self.common.clone() };
        Setup::new(TextScanner::new(self.options.clone(), max_size, common.oversize), Format::Text, &common)
    }
}

choices!(Measure { "bytes" => Bytes, "characters" => Characters });

impl Options for Text {
    fn table() -> Table<Self> {
        options!(|text: Self| {
            /// The most that a chunk may measure, its overlap included.
            max_size: Size [required()];
            /// The unit of `max_size` and `overlap`.
            measure: Measure = "bytes" [label("UNIT"), positional()];
            /// Start each chunk with up to this much of the one before, in whole words where that is possible.
            overlap: Size [positional()];
            /// What to do with a grapheme that is too big for `max_size`. With allow, it gets a chunk of its own.
            oversize: Oversize = "error" [label("ACTION"), rare()];
        })
        .and(text_options().only(&["max_item", "restorable", "threads", "max_decoded", "decompress"]))
    }
}

impl ByName for Text {
    const SUMMARY: &str = "Chunks of text that end at paragraphs, lines, sentences or words";
    const EXAMPLES: &[&str] = &["book.txt `max_size=2000` `measure=characters` `overlap=200`"];

    fn unconfigured() -> Self {
        Self::default()
    }
}

impl fmt::Debug for TextOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let measure: &dyn fmt::Debug = if self.function.is_some() { &"a function" } else { &self.measure };
        f.debug_struct("TextOptions").field("measure", measure).field("overlap", &self.overlap).finish()
    }
}
