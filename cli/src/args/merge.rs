//! The arguments of `merge`.

use std::path::PathBuf;

use clap::Args;
use fragmenta::archive::ArchiveFormat;
use fragmenta::{Bytes, Format, Framing, Oversize};

use super::{FolderFlags, Given};
use crate::values::{OVERSIZE, choice, literal, size};

const EXAMPLES: &str = "\
Examples:
  fragmenta merge parts -o restored.json
  fragmenta merge parts --edited -o redacted.json
  fragmenta merge parts --header '[' --demarcator ',\\n' --footer ']'
  fragmenta merge january.csv february.csv --format csv -o sales.csv
  fragmenta merge events/*.json --format json --max-size 128MB -o compacted";

/// What files are joined as.
#[derive(Clone, Copy)]
pub(crate) enum MergeFormat {
    Documents(Format),
    Archive(ArchiveFormat),
    Avro,
}

const FORMATS: &[(&str, MergeFormat)] = &[
    ("concat", MergeFormat::Documents(Format::Bytes)),
    ("json", MergeFormat::Documents(Format::Json)),
    ("xml", MergeFormat::Documents(Format::Xml)),
    ("csv", MergeFormat::Documents(Format::Csv)),
    ("avro", MergeFormat::Avro),
    ("tar", MergeFormat::Archive(ArchiveFormat::Tar)),
    ("zip", MergeFormat::Archive(ArchiveFormat::Zip)),
    ("flowfile", MergeFormat::Archive(ArchiveFormat::FlowFileV3)),
    ("flowfile-v2", MergeFormat::Archive(ArchiveFormat::FlowFileV2)),
    ("flowfile-v1", MergeFormat::Archive(ArchiveFormat::FlowFileV1)),
];

#[derive(Args)]
#[command(after_long_help = EXAMPLES)]
pub(crate) struct MergeArgs {
    /// A folder that split wrote, or files to join; - is standard input
    #[arg(required = true, value_name = "DIR|FILE")]
    pub inputs: Vec<PathBuf>,
    /// Take a changed part of the folder as an edit, and not as an error
    #[arg(long)]
    pub edited: bool,
    /// Leave out the parts that were removed from the folder
    #[arg(long)]
    pub skip_missing: bool,
    /// Join files as they are, as one array, root or table, or in an archive
    #[arg(long, value_parser = choice(FORMATS))]
    pub format: Option<MergeFormat>,
    /// A zip's compression, from 0 (none) to 9
    #[arg(long, value_name = "N", requires = "format", hide_short_help = true)]
    pub level: Option<u32>,
    /// Text to put first; any framing joins whole files, and restores nothing
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, help_heading = "Framing")]
    header: Option<Bytes>,
    /// Text to put between the files; takes \n, \r, \t, \0, \\ and \xNN
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, help_heading = "Framing")]
    demarcator: Option<Bytes>,
    /// Text to put last
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, help_heading = "Framing")]
    footer: Option<Bytes>,
    /// Join the files into as few as fit this size each, in the folder that -o names
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "output", help_heading = "Output")]
    pub max_size: Option<u64>,
    /// With --max-size, put at most this many files in each
    #[arg(long, value_name = "N", requires = "max_size", hide_short_help = true, help_heading = "Output")]
    pub max_entries: Option<u64>,
    /// What to do with a file that is too big for --max-size; allow gives it a file of its own [default: allow]
    #[arg(long, value_parser = choice(OVERSIZE), requires = "max_size", hide_short_help = true, help_heading = "Output")]
    pub oversize: Option<Oversize>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub folder: FolderFlags,
    /// The most threads to use [default: the available cores]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(hide_short_help = true, help_heading = "Resources")]
    pub threads: usize,
    /// Read the files to join, and do not map them into memory
    #[arg(long, hide_short_help = true, help_heading = "Resources")]
    pub no_map: bool,
}

impl MergeArgs {
    pub fn framing(&self) -> Framing {
        Framing::new()
            .given(self.header.as_ref(), Framing::header)
            .given(self.demarcator.as_ref(), Framing::demarcator)
            .given(self.footer.as_ref(), Framing::footer)
    }
}
