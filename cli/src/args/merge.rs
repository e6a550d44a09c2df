//! The arguments of `merge`.

use std::path::PathBuf;

use clap::Args;
use fragmenta::{Bytes, Framing};

use super::{FolderFlags, Given};
use crate::values::literal;

const EXAMPLES: &str = "\
Examples:
  fragmenta merge parts -o restored.json
  fragmenta merge parts --edited -o redacted.json
  fragmenta merge parts --header '[' --demarcator ',\\n' --footer ']'
  fragmenta merge january.csv february.csv --format csv -o sales.csv
  fragmenta merge events/*.json --format json --max-size 128MB -o compacted";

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
    /// Text to put first; any framing joins whole files, and restores nothing
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, help_heading = "Framing")]
    header: Option<Bytes>,
    /// Text to put between the files; takes \n, \r, \t, \0, \\ and \xNN
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, help_heading = "Framing")]
    demarcator: Option<Bytes>,
    /// Text to put last
    #[arg(long, value_name = "TEXT", value_parser = literal(), allow_hyphen_values = true, help_heading = "Framing")]
    footer: Option<Bytes>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub folder: FolderFlags,
    /// The most threads to use [default: the available cores]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(hide_short_help = true, help_heading = "Resources")]
    pub threads: usize,
}

impl MergeArgs {
    pub fn framing(&self) -> Framing {
        Framing::new()
            .given(self.header.as_ref(), Framing::header)
            .given(self.demarcator.as_ref(), Framing::demarcator)
            .given(self.footer.as_ref(), Framing::footer)
    }
}
