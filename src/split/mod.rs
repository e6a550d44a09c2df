//! The [`Splitter`] trait, and the engine behind it, which knows no format.
//!
//! A splitter makes a `Setup`, which holds its format's `scanner`. The `driver` takes that scanner through windows of
//! the content, `collect` and `batch` make rows of the items that it finds, and the rows leave as tables.
//!
//! | the caller has | the windows come from |
//! |---|---|
//! | content, and wants all the fragments | `whole` |
//! | borrowed bytes | `borrowed` |
//! | a [`Feeder`] | `scan`, which keeps the fed bytes in a `buffer` |
//! | a [`Stream`] | `source_scan`, which fills that buffer from a `reader` |

mod batch;
mod borrowed;
mod buffer;
mod by_name;
#[cfg(feature = "tokio")]
mod codec;
mod collect;
pub(crate) mod driver;
mod existing;
mod feeder;
mod locator;
pub(crate) mod options;
mod parts;
pub(crate) mod plan;
mod reader;
mod scan;
pub(crate) mod scanner;

mod source_scan;
mod splitter;
mod stream;
mod summary;
pub(crate) mod whole;

pub use self::borrowed::BorrowedItems;
pub(crate) use self::borrowed::{EndMarks, scan_message};
pub(crate) use self::by_name::{ByName, item_options, splitter_options, text_options};
pub use self::feeder::Feeder;
pub(crate) use self::feeder::item_finder;
#[cfg(feature = "archive")]
pub(crate) use self::feeder::{FedProducer, fed_after_finish};
pub(crate) use self::locator::Locator;
pub(crate) use self::options::at_least_one;
pub use self::options::{Oversize, Tuning};
pub use self::plan::{Planning, RangeSource, SourceRange};
pub(crate) use self::splitter::{FindsItems, Scanned, read_twice};
pub use self::splitter::{Splitter, SplitterOf};
pub use self::stream::Stream;
#[cfg(feature = "archive")]
pub(crate) use self::stream::{Producer, Stretch};
pub use self::summary::Summary;
pub(crate) use self::summary::Tally;
