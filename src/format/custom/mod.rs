//! Formats that users define: the public trait [`ItemFormat`], and the splitter [`Custom`] that runs one.

mod edit;
pub(super) mod rules;
mod scanner;

use std::fmt;
use std::ops::Range;
use std::panic::RefUnwindSafe;

use self::scanner::CustomScanner;
use crate::content::Content;
use crate::error::Result;
use crate::fragment::Format;
use crate::split::driver::Setup;
use crate::split::scanner::Items;
use crate::split::{FindsItems, Scanned, SplitterOf, scan_message};

/// A format of your own. It answers one question: given these bytes, where does the next item lie?
///
/// [`Custom`] makes a splitter of it, which has batches, streams, feeders, folders, restoring and edits.
/// `examples/fastq.rs` is a whole program.
///
/// ```
/// use fragmenta::{Custom, ItemFormat, Next, Result, merge};
///
/// /// Each item follows one byte that gives its length.
/// struct Counted;
///
/// impl ItemFormat for Counted {
///     fn name(&self) -> &'static str {
///         "counted"
///     }
///
///     fn next_item(&self, bytes: &[u8], _is_end: bool) -> Result<Next> {
///         Ok(Next::Item(1..1 + u64::from(bytes[0])))
///     }
///
///     fn prefix_for(&self, item: &[u8], _old_prefix: &[u8]) -> Result<Vec<u8>> {
///         Ok(vec![item.len() as u8])
///     }
/// }
///
/// let items = Custom::new(&Counted).split(&"\x02hi\x03you".into())?;
/// assert!(items.bodies().eq([&b"hi"[..], b"you"]));
///
/// let edited = items.iter().map(|item| item.replace("four"));
/// assert_eq!(merge(edited)?.to_bytes(), "\x04four\x04four");
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub trait ItemFormat: Sync + RefUnwindSafe {
    /// The name that folders and packed fragments store. No other format may have it.
    fn name(&self) -> &'static str;

    /// Says what `bytes` start with. They begin where the last item or gap ended, and are never empty. `is_end` says
    /// that no more bytes will follow.
    ///
    /// Once the answer is not [`Next::More`], further bytes must not change it. That is what makes a pipe give the
    /// same fragments as a file.
    ///
    /// # Errors
    /// If the bytes are not of this format. An offset that is given with [`Error::at`](crate::Error::at) counts from
    /// the start of `bytes`.
    fn next_item(&self, bytes: &[u8], is_end: bool) -> Result<Next>;

    /// The bytes that go before an edited item, such as its new length. By default they stay as they were.
    ///
    /// # Errors
    /// If the format cannot hold such an item.
    fn prefix_for(&self, _item: &[u8], old_prefix: &[u8]) -> Result<Vec<u8>> {
        Ok(old_prefix.into())
    }

    /// Whether the content is text. Text is decompressed and decoded from UTF-16 where it needs that, and its errors
    /// have a line and a column.
    fn is_text(&self) -> bool {
        false
    }
}

/// What some bytes start with. The positions count from the first of those bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// An item lies here. The bytes before it are its prefix, such as a length. It may end past the bytes that have
    /// come so far: the splitter then waits for the rest.
    Item(Range<u64>),
    /// This many bytes belong to no item, as a blank line or a comment does.
    Gap(usize),
    /// More bytes are needed to tell. At the end of the content, this means that it is cut off.
    More,
}

/// Splits content of a format that an [`ItemFormat`] describes. A fragment of one item leaves the item's prefix out.
/// A batch keeps all its prefixes, so that it is valid content of its own.
pub type Custom = SplitterOf<CustomOptions>;

/// The options that only [`Custom`] has.
#[derive(Clone)]
pub struct CustomOptions {
    /// The same object as `items`, seen as the rules that fragments point to.
    format: Format,
    items: &'static dyn ItemFormat,
}

impl FindsItems for CustomOptions {}

impl Custom {
    /// One fragment for each item of `format`. Fragments point to their format, so it lives for ever: give a constant,
    /// or use [`Box::leak`] for one that is made at run time.
    ///
    /// From this call on, the program also knows the format in folders and packed fragments. A program that does not
    /// know it can restore them, but refuses edits.
    pub fn new(format: &'static impl ItemFormat) -> Self {
        let options = CustomOptions { format: Format::new(format), items: format };
        rules::register(options.format);
        Self::with_options(options)
    }
}

impl Scanned for Custom {
    fn setup(&self, _: Option<&Content>) -> Result<Setup> {
        let CustomOptions { format, items } = self.options;
        let setup = Setup::new(CustomScanner::new(items), format, &self.common)?;
        let setup = Setup { is_uniform: true, ..setup };
        Ok(if items.is_text() { setup } else { setup.of_bytes() })
    }

    #[inline]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        scan_message(CustomScanner::new(self.options.items), bytes, items)
    }
}

impl fmt::Debug for CustomOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CustomOptions").field("format", &self.format).finish()
    }
}
