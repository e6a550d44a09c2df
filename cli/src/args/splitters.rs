//! The flags of each splitter's options.

use clap::builder::{StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction};
use fragmenta::archive::{Archive, ArchiveFormat};
use fragmenta::{Csv, Delimiter, Json, Keep, Lines, Newline, Oversize, Segments, Xml};

use crate::options::{Flags, Shown, choice, literal, parsed, switch, value};
use crate::values::hex;

impl Flags for Segments {
    fn flags() -> Vec<Arg> {
        vec![value("size", "SIZE", "The size of each segment, such as 100MB").required(true), decompress()]
    }
}

impl Flags for Delimiter {
    fn flags() -> Vec<Arg> {
        let hex = parsed("sequence", StringValueParser::new().try_map(|digits| hex(&digits))).id("hex").long("hex");
        with_batches([
            literal("sequence", "TEXT", r"The text to split at; takes \n, \r, \t, \0, \\ and \xNN")
                .required_unless_present("hex"),
            hex.value_name("HEX").help("The bytes to split at, in hex").conflicts_with("sequence"),
            choice::<Keep>("keep", "END", "The end of a piece that keeps the sequence [default: none]"),
            switch("skip-empty", "Make no fragment of an empty piece"),
            decompress(),
        ])
    }
}

impl Flags for Lines {
    fn flags() -> Vec<Arg> {
        with_batches([
            value("header-lines", "N", "Repeat this many leading lines in each fragment"),
            literal("header-prefix", "TEXT", "Repeat the leading lines that start with this text in each fragment")
                .conflicts_with("header-lines"),
            switch("trim", "Drop each fragment's final line ends, and fragments left empty"),
            choice::<Newline>("newline", "KIND", "What ends a line: any of LF, CRLF and CR, or only LF [default: any]"),
            value("record-start", "REGEX", "Make records of several lines, each from a line that this regex matches")
                .allow_hyphen_values(true),
        ])
    }
}

impl Flags for Json {
    fn flags() -> Vec<Arg> {
        let path = "The items, as a JSONPath [default: a root array's elements, or else each top-level value]";
        with_batches([
            value("path", "JSONPATH", path),
            switch("multiple", "Make every top-level value an item, arrays too"),
            envelope(),
            value("omit", "JSONPATH", "Leave this member out of the envelope; may be repeated")
                .action(ArgAction::Append)
                .requires("envelope")
                .rare(),
            switch("allow-nan", "Accept NaN, Infinity and -Infinity").rare(),
            switch("no-validate", "Trust the input, and check only quotes and brackets").rare(),
            max_depth(),
        ])
    }
}

impl Flags for Xml {
    fn flags() -> Vec<Arg> {
        let element = "The items are the outermost elements of this name: local, prefix:name or {uri}name";
        with_batches([
            value("depth", "N", "The items are the elements this far below the root [default: 1]"),
            value("element", "NAME", element).conflicts_with("depth"),
            switch("multiple", "Accept documents joined end to end"),
            envelope(),
            max_depth(),
        ])
    }
}

impl Flags for Csv {
    fn flags() -> Vec<Arg> {
        let header_rows = value("header-rows", "N", "The rows to repeat in each fragment [default: 1]");
        with_batches([header_rows].into_iter().chain(csv_dialect()).chain([skip_empty_rows()]))
    }
}

impl Flags for Archive {
    fn flags() -> Vec<Arg> {
        vec![
            value("filter", "REGEX", "Take only the files whose path this regex matches").allow_hyphen_values(true),
            value("password", "TEXT", "A zip's password; other users can see a flag, so prefer the variable")
                .env("FRAGMENTA_PASSWORD")
                .hide_env_values(true)
                .allow_hyphen_values(true),
            value("charset", "LABEL", "The encoding of a zip's names, where they are not marked as UTF-8").rare(),
            choice::<ArchiveFormat>("format", "FORMAT", "The kind of archive [default: found from the content]").rare(),
            value("max-decoded", "SIZE", "Refuse an archive that inflates to more").rare().under("Limits"),
        ]
    }
}

/// How CSV is written.
pub(crate) fn csv_dialect() -> [Arg; 4] {
    let delimiter = r"What separates fields, such as ';' or '\t' [default: found from the first rows]";
    [
        literal("delimiter", "BYTE", delimiter),
        literal("quote", "BYTE", "What encloses a field, or '' for nothing [default: \"]").rare(),
        literal("escape", "BYTE", r"What takes the next byte's meaning away, such as '\\'").rare(),
        value("skip-rows", "N", "The rows above the header [default: found from the first rows]"),
    ]
}

pub(crate) fn skip_empty_rows() -> Arg {
    switch("skip-empty", "Pass over rows whose cells are all empty, as spreadsheets save them").rare()
}

/// The flags of a splitter that finds items.
fn with_batches(own: impl IntoIterator<Item = Arg>) -> Vec<Arg> {
    let oversize = "With allow, an item that is too big for --max-size gets a fragment of its own [default: error]";
    let shared = [
        value("batch", "N", "Put up to this many items in each fragment").under("Batches"),
        value("max-size", "SIZE", "Fill each fragment up to this size, such as 100MB").under("Batches"),
        choice::<Oversize>("oversize", "ACTION", oversize).rare().under("Batches"),
        value("max-item", "SIZE", "Refuse a longer item [default: 1GiB]").rare().under("Limits"),
    ];
    own.into_iter().chain(shared).collect()
}

fn decompress() -> Arg {
    switch("decompress", "Undo gzip, zstd, bzip2 or xz first")
}

fn envelope() -> Arg {
    switch("envelope", "Wrap each fragment in the whole surrounding document").conflicts_with("no_map")
}

fn max_depth() -> Arg {
    value("max-depth", "N", "Refuse deeper nesting [default: 1024]").rare().under("Limits")
}
