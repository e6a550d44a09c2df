//! The arguments of `split`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use fragmenta::folder::Compression;
use fragmenta::{Bytes, Keep, Newline, Oversize};

use super::FolderFlags;
use crate::values::{choice, hex, literal, size};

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
}

#[derive(Args)]
pub(crate) struct SegmentsArgs {
    /// The size of each segment, such as 100MB
    #[arg(long, value_parser = size)]
    pub size: u64,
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
    #[command(flatten)]
    pub items: Items,
    #[command(flatten)]
    pub common: Common,
}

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
    #[arg(long, hide_short_help = true, value_parser = choice(&[("error", Oversize::Error), ("allow", Oversize::Allow)]))]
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
    #[arg(help_heading = "Arguments")]
    pub file: PathBuf,
    /// Write one file for each fragment into this new folder; with no output flag, only count
    #[arg(short, long, value_name = "DIR", group = "destination")]
    pub output: Option<PathBuf>,
    /// Print each fragment and a newline
    #[arg(long, group = "destination")]
    pub print: bool,
    /// Print each fragment's index, offset and length as JSON Lines
    #[arg(long, group = "destination")]
    pub ranges: bool,
    /// Compress each part
    #[arg(long, value_name = "FORMAT", requires = "output")]
    #[arg(value_parser = choice(&[("gzip", Compression::Gzip), ("zstd", Compression::Zstd)]))]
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

fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("must be NAME=VALUE or NAME=@FILE")
}
