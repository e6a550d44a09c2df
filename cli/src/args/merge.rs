//! The arguments of `merge`.

use std::path::PathBuf;

use clap::{Args, Command};
use fragmenta::settings::{CompactorSettings, FolderSettings, JoinSettings};

use super::{FolderFlags, Resources};
use crate::options::{Flags, Options, add_flags};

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
    /// A folder that split wrote, or files to join (- for stdin)
    #[arg(required = true, value_name = "DIR|FILE")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options<JoinSettings>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub folder: FolderFlags,
    #[command(flatten)]
    pub resources: Resources,
}

impl Flags for JoinSettings {
    /// `merge` restores a folder, joins files or compacts them, and has the options of all three.
    fn add_to(command: Command) -> Command {
        let command = add_flags(add_flags(command, &FolderSettings::default()), &CompactorSettings::default());
        command.mut_args(|flag| match flag.get_id().as_str() {
            "edited" | "skip_missing" => flag.conflicts_with_all(["format", "max_size"]),
            "header_file" => flag.conflicts_with("header"),
            "demarcator_file" => flag.conflicts_with("demarcator"),
            "footer_file" => flag.conflicts_with("footer"),
            "max_size" => flag.requires("output"),
            "max_entries" | "oversize" => flag.requires("max_size"),
            "level" | "keep_path" | "max_depth" | "max_item" => flag.requires("format"),
            _ if flag.get_help_heading().is_some_and(|heading| heading.ends_with(" input")) => {
                flag.requires("format").hide_short_help(true)
            }
            _ => flag,
        })
    }
}
