//! Splits content without copying it, and merges the fragments back byte for byte.
//!
//! ```
//! use fragmenta::{Content, Json, merge};
//!
//! let content = Content::from(r#"{"orders": [{"total": 1.10}, {"total": 2}]}"#);
//! let orders = Json::new().path("$.orders")?.split(&content)?;
//! assert_eq!(orders.get(0).unwrap().body(), br#"{"total": 1.10}"#);
//! assert_eq!(merge(&orders)?.to_bytes(), content.bytes());
//! # Ok::<(), fragmenta::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | split | [`Segments`], [`Delimiter`], [`Lines`], [`Text`], [`Frames`], [`Json`], [`Xml`], [`Csv`] and `archive::Archive` |
//! | split what is bigger than memory, or arrives in pieces | Their `stream` and `feeder`: [`Stream`], [`Feeder`] |
//! | edit and send | [`Fragment::replace`], [`Fragment::skip`], [`Fragment::pack`] |
//! | change each item of a file, and keep every other byte | [`map`](SplitterOf::map), or a [`Restorer`] behind your own pool |
//! | put a set back together | [`merge()`], or a [`Defragmenter`] where fragments arrive in any order |
//! | join what was never one | [`BinPacker`], [`Joiner`], [`Compactor`] |
//! | keep fragments as files | [`folder`] |
//! | group records by key | `record::Partition` |
//!
//! The cargo features `archive`, `record`, `gzip`, `zstd`, `bzip2` and `xz` are on by default. Only `zstd` and `xz` need
//! a C compiler. The feature `arrow` adds Arrow batches and Parquet. The [`manual`] has a page for each topic.

// A module uses only those above it.
mod error;

mod options;

mod interrupt;

mod varint;

mod threads;

mod attributes;

mod content;

mod simd;

mod output;

mod fragment;

#[cfg(feature = "record")]
mod value;

mod split;

mod merge;

mod format;

mod store;

#[cfg(feature = "record")]
pub mod record;

mod tools;

pub use bytes::Bytes;

pub use crate::attributes::Attributes;
pub use crate::content::decode::Compression;
pub use crate::content::{Content, Source, check_mapped};
pub use crate::error::{Error, ErrorKind, Message, Result};
#[cfg(feature = "archive")]
pub use crate::format::archive;
pub use crate::format::csv::Csv;
pub use crate::format::custom::{Custom, ItemFormat, Next};
pub use crate::format::delimiter::{Delimiter, Keep};
pub use crate::format::frames::{Frames, Prefix};
pub use crate::format::json::{BadLine, Json};
pub use crate::format::lines::Lines;
pub use crate::format::segments::Segments;
pub use crate::format::text::{Measure, Text};
pub use crate::format::xml::Xml;
pub use crate::fragment::{Container, Format, Fragment, Fragments, FragmentsIter};
pub use crate::interrupt::interruptible;
pub use crate::merge::{
    AttributeStrategy, BinPacker, BinPackerOptions, Defragmenter, DefragmenterOptions, Ending, EvictionReason,
    FragmentSet, Framing, MergeOptions, Merged, Partial, Placed, Pushed, Reassembler, RejectReason, Rejected, Released,
    Restorer, Unmerged, merge, route,
};
pub use crate::options::parse_size;
pub use crate::output::{OutputFile, OutputOptions};
pub use crate::split::scanner::Newline;
pub use crate::split::{
    BorrowedItems, Feeder, Oversize, Planning, RangeSource, SourceRange, Splitter, SplitterOf, Stream, Summary,
};
pub use crate::store::folder;
pub use crate::tools::attribute_file::AttributeFile;
pub use crate::tools::compact::{Compacted, Compactor};
pub use crate::tools::document::{DocumentMerger, DocumentOptions, DocumentOutcome, PartialDocument};
pub use crate::tools::join::{JoinOptions, Joiner};
pub use crate::tools::map::{Change, Mapped};
pub use crate::tools::{inspect, settings};

/// What the command and the bindings share with the library. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::content::{ForkGuard, Inputs, Provenance, check_all_mapped};
    pub use crate::format::text::count_characters;
    pub use crate::merge::RestorerTarget;
    pub use crate::simd::Isa;
    pub use crate::split::Tuning;
    pub use crate::tools::map::{Changes, MapCommand, Mapper};
}

#[cfg(all(any(doc, doctest), feature = "archive", feature = "record"))]
pub mod manual;
