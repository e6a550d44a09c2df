//! The arguments of `split`.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Args, Command};
use fragmenta::Compression;
use fragmenta::folder::Writer;
use fragmenta::settings::AnySplitter;

use super::{FolderFlags, FormatArgs, Input};
use crate::options::described_as_in;
use crate::spelling;
use crate::values::{choice, output};

#[derive(Args)]
#[command(after_help = "With no -o, --print or --ranges, the input is only checked and counted.")]
#[command(mut_arg("compress", described_as_in(Writer::new(""))))]
pub(crate) struct SplitArgs {
    /// The file to split, or - for standard input
    pub file: PathBuf,

    /// Write a file for each fragment in this new folder
    #[arg(short, long, value_name = "DIR", group = "destination", value_parser = output(), help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Print each fragment and a newline
    #[arg(long, group = "destination", help_heading = "Output")]
    pub print: bool,
    /// Print each fragment's index, offset and length
    #[arg(long, group = "destination", help_heading = "Output")]
    pub ranges: bool,

    #[arg(long, value_name = "FORMAT", requires = "output", conflicts_with_all = ["print", "ranges"])]
    #[arg(value_parser = choice::<Compression>(), help_heading = "Output")]
    pub compress: Option<Compression>,
    #[command(flatten)]
    pub folder: FolderFlags,
    #[command(flatten)]
    pub input: Input,
}

impl FormatArgs for SplitArgs {
    fn complete(command: Command, splitter: &AnySplitter) -> Command {
        let format = splitter.format().name();
        let (flags, more_examples) = flags_of(format);
        let examples = splitter.examples().map(|example| format!("{} -o parts", example.spelled(spelling::flag)));
        let mut help = String::from("Examples:");
        for example in examples.chain(more_examples.iter().map(ToString::to_string)) {
            help += &format!("\n  fragmenta split {format} {example}");
        }
        command.args(flags.into_iter().map(|flag| flag.help_heading("Output"))).after_long_help(help)
    }
}

/// The ways of writing output that only one format has, with their examples. Most formats have none.
fn flags_of(format: &str) -> (Vec<Arg>, &'static [&'static str]) {
    match format {
        "json" => {
            let rejects = Arg::new("rejects").long("rejects").value_name("FILE").value_parser(output());
            let raw = Arg::new("raw").long("raw").action(ArgAction::SetTrue).hide_short_help(true);
            let raw = raw.requires("print").conflicts_with_all(["output", "ranges"]);
            let flags = vec![
                rejects.help("Set bad lines of JSON Lines aside here, and go on"),
                raw.help("Print a JSON string as its text"),
            ];
            (
                flags,
                &["array.json.gz --print > lines.jsonl", "events.jsonl --rejects bad.jsonl --batch 100000 -o parts"],
            )
        }
        "archive" => {
            let keep_path = Arg::new("keep_path").long("keep-path").action(ArgAction::SetTrue);
            let keep_path = keep_path.requires("output").conflicts_with_all(["print", "ranges", "compress"]);
            let flags = vec![keep_path.help("Recreate the archive's tree, and not numbered files that merge")];
            (flags, &["site.zip --keep-path -o site"])
        }
        _ => (Vec::new(), &[]),
    }
}
