//! What lets the command, Python and C make a splitter from its format's name and options by name.

use super::{FindsItems, Oversize, Splitter, SplitterOf};
use crate::options::{Options, Size, Table, choices, options, threads};

/// A splitter in the list of formats. This is all that the interfaces know of it.
pub(crate) trait ByName: Splitter + Options {
    /// What its items are, in a few words.
    const SUMMARY: &'static str;

    /// Typical uses for the command's help. Each is a file's name and then options, written as in `message!`.
    const EXAMPLES: &'static [&'static str];

    /// The splitter before any option is set. It may lack one that is required.
    fn unconfigured() -> Self;
}

choices!(Oversize { "error" => Error, "allow" => Allow });

/// The options that every [`SplitterOf`] has.
pub(crate) fn splitter_options<F: 'static>() -> Table<SplitterOf<F>> {
    threads(SplitterOf::threads).and(options!(|splitter: SplitterOf<F>| {
        /// Refuse content that decompresses to more. By default a whole split allows 4GiB, and a stream any size.
        max_decoded: Size [library_only()];
    }))
}

/// The options of a splitter that finds items in text.
pub(crate) fn text_options<F: FindsItems + 'static>() -> Table<SplitterOf<F>> {
    item_options().and(options!(|splitter: SplitterOf<F>| {
        /// Undo gzip, zstd, bzip2 or xz first, if the content starts like one of them.
        decompress: bool = true [library_only()];
    }))
}

/// The options of every splitter, and those of one that finds items.
pub(crate) fn item_options<F: FindsItems + 'static>() -> Table<SplitterOf<F>> {
    options!(|splitter: SplitterOf<F>| {
        /// Put up to this many items in each fragment. With neither this nor `max_size`, a fragment is one item.
        batch: u64 [under("Batches")];
        /// Fill each fragment up to this size, such as 100MB. Its wrapper counts too.
        max_size: Size [under("Batches")];
        /// Make exactly this many fragments, as even in bytes as the items allow. It reads the source twice.
        parts: u64 [under("Batches")];
        /// What to do with an item that is too big for `max_size`. With allow, it gets a fragment of its own.
        oversize: Oversize = "error" [label("ACTION"), rare(), under("Batches")];
        /// Refuse a longer item.
        max_item: Size = "1GiB" [rare(), under("Limits")];
        /// Keep all that lies between the fragments, so that they merge back. Without this a stream keeps none of it,
        /// a packed fragment only separators, and a folder none where a filter left data out.
        restorable: bool [rare()];
    })
    .and(splitter_options())
}
