//! The arguments of `split`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use fragmenta::archive::ArchiveFormat;
use fragmenta::{Bytes, Compression, Keep, Newline, Oversize};

use super::FolderFlags;
use crate::values::{OVERSIZE, byte, byte_or_none, choice, hex, literal, output, size};

#[derive(Subcommand)]
pub(crate) enum Splitter {
    /// Byte ranges of one size
    #[command(after_long_help = "Examples:\n  fragmenta split segments disk.img --size 100MB -o parts")]
    Segments(SegmentsArgs),
    /// The pieces between the matches of a byte sequence
    #[command(after_long_help = "Examples:
  fragmenta split delimiter notes.txt --sequence '\\n---\\n' -o parts
  fragmenta split delimiter inbox.mbox --sequence '\\nFrom ' --keep leading --batch 500 -o parts")]
    Delimiter(DelimiterArgs),
    /// Lines, or records of several lines
    #[command(after_long_help = "Examples:
  fragmenta split lines app.log.gz --batch 100000 -o parts
  fragmenta split lines calls.vcf --header-prefix '#' --max-size 1GB -o parts
  fragmenta split lines reads.fasta --record-start '^>' --batch 1000 -o parts")]
    Lines(LinesArgs),
    /// The elements of a JSON array, the values of JSON Lines, or the matches of a path
    #[command(after_long_help = "Examples:
  fragmenta split json dump.json --path '$.orders' --batch 1000 -o parts
  fragmenta split json array.json.gz --print > lines.jsonl
  fragmenta split json map.geojson --path '$.features' --envelope --omit '$.bbox' --max-size 50MB -o parts
  fragmenta split json events.jsonl --rejects bad.jsonl --batch 100000 -o parts")]
    Json(JsonArgs),
    /// XML elements, by depth or by name
    #[command(after_long_help = "Examples:
  fragmenta split xml pages.xml.bz2 --element page --batch 10000 -o parts
  fragmenta split xml feed.xml --depth 2 --envelope --max-size 10MB -o parts")]
    Xml(XmlArgs),
    /// CSV rows, each fragment with the header
    #[command(after_long_help = "Examples:
  fragmenta split csv sales.csv --batch 1000000 -o parts
  fragmenta split csv export.txt --delimiter '\\t' --quote '' --max-size 100MB --compress gzip -o parts")]
    Csv(CsvArgs),
    /// The files in a tar, zip or FlowFile package
    #[command(after_long_help = "Examples:
  fragmenta split archive logs.tar.gz --filter '\\.log$' -o parts
  fragmenta split archive site.zip --keep-path -o site")]
    Archive(ArchiveArgs),
}

#[derive(Args)]
pub(crate) struct SegmentsArgs {
    /// The size of each segment, such as 100MB
    #[arg(long, value_parser = size)]
    pub size: u64,
    /// Undo gzip, zstd, bzip2 or xz first
    #[arg(long)]
    pub decompress: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(crate) struct DelimiterArgs {
    /// The text to split at; takes \n, \r, \t, \0, \\ and \xNN
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, required_unless_present = "hex")]
    pub sequence: Option<Bytes>,
    /// The bytes to split at, in hex
    #[arg(long, value_parser = hex, conflicts_with = "sequence")]
    pub hex: Option<Bytes>,
    /// The end of a piece that keeps the sequence [default: none]
    #[arg(long, value_parser = choice(&[("none", Keep::None), ("leading", Keep::Leading), ("trailing", Keep::Trailing)]))]
    pub keep: Option<Keep>,
    /// Make no fragment of an empty piece
    #[arg(long)]
    pub skip_empty: bool,
    /// Undo gzip, zstd, bzip2 or xz first
    #[arg(long)]
    pub decompress: bool,
    #[command(flatten)]
    pub items: Items,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(crate) struct LinesArgs {
    /// Repeat this many leading lines in each fragment
    #[arg(long, value_name = "N")]
    pub header_lines: Option<u64>,
    /// Repeat the leading lines that start with this text in each fragment
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, conflicts_with = "header_lines")]
    pub header_prefix: Option<Bytes>,
    /// Drop each fragment's final line ends, and fragments left empty
    #[arg(long)]
    pub trim: bool,
    /// What ends a line: any of LF, CRLF and CR, or only LF [default: any]
    #[arg(long, value_parser = choice(&[("any", Newline::Any), ("lf", Newline::Lf)]))]
    pub newline: Option<Newline>,
    /// Make records of several lines, each from a line that this regex matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub record_start: Option<String>,
    #[command(flatten)]
    pub items: Items,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(crate) struct JsonArgs {
    /// The items, as a JSONPath such as $.orders [default: a root array's elements, or else each top-level value]
    #[arg(long, value_name = "JSONPATH")]
    pub path: Option<String>,
    /// Make every top-level value an item, arrays too
    #[arg(long)]
    pub multiple: bool,
    /// Wrap each fragment in the whole surrounding document
    #[arg(long, conflicts_with = "no_map")]
    pub envelope: bool,
    /// Leave this member out of the envelope; may be repeated
    #[arg(long, value_name = "JSONPATH", requires = "envelope", hide_short_help = true)]
    pub omit: Vec<String>,
    /// Take the input as JSON Lines, write each bad line to this file with its position, and go on
    #[arg(long, value_name = "FILE", value_parser = output())]
    pub rejects: Option<PathBuf>,
    /// Accept NaN, Infinity and -Infinity
    #[arg(long, hide_short_help = true)]
    pub allow_nan: bool,
    /// Trust the input, and check only quotes and brackets
    #[arg(long, hide_short_help = true)]
    pub no_validate: bool,
    #[command(flatten)]
    pub items: Items,
    #[command(flatten)]
    pub common: Common,
    /// Print a JSON string as its text
    #[arg(long, requires = "print", conflicts_with_all = ["output", "ranges"], hide_short_help = true, help_heading = "Output")]
    pub raw: bool,
    /// Refuse deeper nesting [default: 1024]
    #[arg(long, value_name = "N", hide_short_help = true, help_heading = "Limits")]
    pub max_depth: Option<usize>,
}

#[derive(Args)]
pub(crate) struct XmlArgs {
    /// The items are the elements this far below the root [default: 1]
    #[arg(long, value_name = "N")]
    pub depth: Option<usize>,
    /// The items are the outermost elements of this name: local, prefix:name or {uri}name
    #[arg(long, value_name = "NAME", conflicts_with = "depth")]
    pub element: Option<String>,
    /// Accept documents joined end to end
    #[arg(long)]
    pub multiple: bool,
    /// Wrap each fragment in the whole surrounding document
    #[arg(long, conflicts_with = "no_map")]
    pub envelope: bool,
    #[command(flatten)]
    pub items: Items,
    #[command(flatten)]
    pub common: Common,
    /// Refuse deeper nesting [default: 1024]
    #[arg(long, value_name = "N", hide_short_help = true, help_heading = "Limits")]
    pub max_depth: Option<usize>,
}

#[derive(Args)]
pub(crate) struct CsvArgs {
    /// The rows to repeat in each fragment [default: 1]
    #[arg(long, value_name = "N")]
    pub header_rows: Option<u64>,
    #[command(flatten)]
    pub dialect: CsvFlags,
    #[command(flatten)]
    pub items: Items,
    #[command(flatten)]
    pub common: Common,
}

/// How CSV is written.
#[derive(Args)]
pub(crate) struct CsvFlags {
    /// What separates fields, such as ';' or '\t' [default: found from the first rows]
    #[arg(long, value_name = "BYTE", value_parser = byte())]
    pub delimiter: Option<u8>,
    /// What encloses a field, or '' for nothing [default: "]
    #[arg(long, value_name = "BYTE", value_parser = byte_or_none(), hide_short_help = true)]
    pub quote: Option<std::option::Option<u8>>,
    /// What takes the next byte's meaning away, such as '\\'
    #[arg(long, value_name = "BYTE", value_parser = byte(), hide_short_help = true)]
    pub escape: Option<u8>,
    /// The rows above the header [default: found from the first rows]
    #[arg(long, value_name = "N")]
    pub skip_rows: Option<u64>,
}

#[derive(Args)]
pub(crate) struct ArchiveArgs {
    /// Take only the files whose path this regex matches
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// Recreate the archive's tree, and not numbered files that merge
    #[arg(long, requires = "output", conflicts_with_all = ["print", "ranges", "compress"])]
    pub keep_path: bool,
    /// A zip's password; other users can see a flag, so prefer the variable
    #[arg(long, value_name = "TEXT", env = "FRAGMENTA_PASSWORD", hide_env_values = true, allow_hyphen_values = true)]
    pub password: Option<String>,
    /// The encoding of a zip's names, where they are not marked as UTF-8
    #[arg(long, value_name = "LABEL", hide_short_help = true)]
    pub charset: Option<String>,
    /// The kind of archive [default: found from the content]
    #[arg(long, value_parser = choice(&ARCHIVE_FORMATS), hide_short_help = true)]
    pub format: Option<ArchiveFormat>,
    #[command(flatten)]
    pub common: Common,
    /// Refuse an archive that inflates to more
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true, help_heading = "Limits")]
    pub max_decoded: Option<u64>,
}

const ARCHIVE_FORMATS: [(&str, ArchiveFormat); 5] = [
    ("tar", ArchiveFormat::Tar),
    ("zip", ArchiveFormat::Zip),
    ("flowfile", ArchiveFormat::FlowFileV3),
    ("flowfile-v2", ArchiveFormat::FlowFileV2),
    ("flowfile-v1", ArchiveFormat::FlowFileV1),
];

/// The options of a splitter that finds items.
#[derive(Args)]
#[command(next_help_heading = "Batches")]
pub(crate) struct Items {
    /// Put up to this many items in each fragment
    #[arg(long, value_name = "N")]
    pub batch: Option<u64>,
    /// Fill each fragment up to this size, such as 100MB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_size: Option<u64>,
    /// What to do with an item that is too big for --max-size; allow gives it a fragment of its own [default: error]
    #[arg(long, hide_short_help = true, value_parser = choice(OVERSIZE))]
    pub oversize: Option<Oversize>,
    /// Refuse a longer item [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true, help_heading = "Limits")]
    pub max_item: Option<u64>,
}

/// The input and the output of every splitter.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Common {
    /// The file to split, or - for standard input
    #[arg(help_heading = None::<&str>)]
    pub file: PathBuf,
    /// Write one file for each fragment into this new folder; with no output flag, only count
    #[arg(short, long, value_name = "DIR", group = "destination", value_parser = output())]
    pub output: Option<PathBuf>,
    /// Print each fragment and a newline
    #[arg(long, group = "destination")]
    pub print: bool,
    /// Print each fragment's index, offset and length as JSON Lines
    #[arg(long, group = "destination")]
    pub ranges: bool,
    /// Compress each part
    #[arg(long, value_name = "FORMAT", requires = "output", conflicts_with_all = ["print", "ranges"])]
    #[arg(value_parser = choice(&[("gzip", Compression::Gzip), ("zstd", Compression::Zstd), ("bzip2", Compression::Bzip2), ("xz", Compression::Xz)]))]
    pub compress: Option<Compression>,
    #[command(flatten)]
    pub folder: FolderFlags,
    /// Give the fragments this identifier, and not a random UUID
    #[arg(long, value_name = "TEXT", hide_short_help = true)]
    pub identifier: Option<String>,
    /// Give the fragments an attribute; NAME=@FILE reads its value from a file
    #[arg(long, value_name = "NAME=VALUE", value_parser = attribute, hide_short_help = true)]
    pub attribute: Vec<(String, String)>,
    /// The most threads to use [default: the available cores]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(hide_short_help = true, help_heading = "Resources")]
    pub threads: usize,
    /// Read the file, and do not map it into memory
    #[arg(long, hide_short_help = true, help_heading = "Resources")]
    pub no_map: bool,
}

pub(crate) fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("must be NAME=VALUE or NAME=@FILE")
}
