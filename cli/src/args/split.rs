//! The arguments of `split`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use fragmenta::archive::Archive;
use fragmenta::{Compression, Csv, Delimiter, Json, Lines, Segments, Xml};

use super::{FolderFlags, Input};
use crate::options::{Flags, Options};
use crate::values::{choice, output};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Splitter {
    /// Byte ranges of one size
    #[command(after_long_help = "Examples:\n  fragmenta split segments disk.img --size 100MB -o parts")]
    Segments(SplitArgs<Segments>),
    /// The pieces between the matches of a byte sequence
    #[command(after_long_help = "Examples:
  fragmenta split delimiter notes.txt --sequence '\\n---\\n' -o parts
  fragmenta split delimiter inbox.mbox --sequence '\\nFrom ' --keep leading --batch 500 -o parts")]
    Delimiter(SplitArgs<Delimiter>),
    /// Lines, or records of several lines
    #[command(after_long_help = "Examples:
  fragmenta split lines app.log.gz --batch 100000 -o parts
  fragmenta split lines calls.vcf --header-prefix '#' --max-size 1GB -o parts
  fragmenta split lines reads.fasta --record-start '^>' --batch 1000 -o parts")]
    Lines(SplitArgs<Lines>),
    /// A JSON array's elements, JSON Lines, or the matches of a path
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
    Xml(SplitArgs<Xml>),
    /// CSV rows, each fragment with the header
    #[command(after_long_help = "Examples:
  fragmenta split csv sales.csv --batch 1000000 -o parts
  fragmenta split csv export.txt --delimiter '\\t' --quote '' --max-size 100MB --compress gzip -o parts")]
    Csv(SplitArgs<Csv>),
    /// The files in a tar, zip or FlowFile package
    #[command(after_long_help = "Examples:
  fragmenta split archive logs.tar.gz --filter '\\.log$' -o parts
  fragmenta split archive site.zip --keep-path -o site")]
    Archive(ArchiveArgs),
}

#[derive(Args)]
#[command(after_help = "With no -o, --print or --ranges, the input is only checked and counted.")]
pub(crate) struct SplitArgs<T: Flags> {
    /// The file to split, or - for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub options: Options<T>,
    /// Write a file for each fragment in this new folder
    #[arg(short, long, value_name = "DIR", group = "destination", value_parser = output(), help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Print each fragment and a newline
    #[arg(long, group = "destination", help_heading = "Output")]
    pub print: bool,
    /// Print each fragment's index, offset and length
    #[arg(long, group = "destination", help_heading = "Output")]
    pub ranges: bool,
    /// Compress each part
    #[arg(long, value_name = "FORMAT", requires = "output", conflicts_with_all = ["print", "ranges"])]
    #[arg(value_parser = choice::<Compression>(), help_heading = "Output")]
    pub compress: Option<Compression>,
    #[command(flatten)]
    pub folder: FolderFlags,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub(crate) struct JsonArgs {
    #[command(flatten)]
    pub split: SplitArgs<Json>,
    /// Set bad lines of JSON Lines aside here, and go on
    #[arg(long, value_name = "FILE", value_parser = output(), help_heading = "Output")]
    pub rejects: Option<PathBuf>,
    /// Print a JSON string as its text
    #[arg(long, requires = "print", conflicts_with_all = ["output", "ranges"])]
    #[arg(hide_short_help = true, help_heading = "Output")]
    pub raw: bool,
}

#[derive(Args)]
pub(crate) struct ArchiveArgs {
    #[command(flatten)]
    pub split: SplitArgs<Archive>,
    /// Recreate the archive's tree, and not numbered files that merge
    #[arg(long, requires = "output", conflicts_with_all = ["print", "ranges", "compress"], help_heading = "Output")]
    pub keep_path: bool,
}
