//! The arguments of `merge`.

use std::path::PathBuf;

use clap::{Arg, Args};
use fragmenta::Oversize;
use fragmenta::settings::{JoinSettings, MergeFormat};

use super::{FolderFlags, Resources, csv_dialect};
use crate::options::{Flags, Options, Shown, choice, file, literal, switch, value};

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
    fn flags() -> Vec<Arg> {
        let of_folder = |flag, help| switch(flag, help).conflicts_with_all(["format", "max-size"]);
        let of_archive = |flag: Arg| flag.requires("format").rare();
        let framing = |flag, help| literal(flag, "TEXT", help).under("Framing");
        let from_file = |flag, text, help| file(flag, help).conflicts_with(text).rare().under("Framing");
        let of_cap = |flag: Arg| flag.requires("max-size").rare().under("Output");
        let format = "Join files as they are, as one array, root or table, or in an archive";
        let oversize = "With allow, a file that is too big for --max-size gets a file of its own [default: allow]";
        let mut flags = vec![
            of_folder("edited", "Take changed parts as edits, and not as errors"),
            of_folder("skip-missing", "Leave out the parts that were removed from the folder"),
            choice::<MergeFormat>("format", "FORMAT", format),
            of_archive(value("level", "N", "A zip's compression, from 0 (none) to 9 [default: 6]")),
            of_archive(switch("no-keep-path", "Name an archive's entries without their folders")),
            framing("header", "Text to put first; any framing joins whole files, and restores nothing"),
            framing("demarcator", r"Text to put between the files; takes \n, \r, \t, \0, \\ and \xNN"),
            framing("footer", "Text to put last"),
            from_file("header-file", "header", "Take the header from this file"),
            from_file("demarcator-file", "demarcator", "Take the demarcator from this file"),
            from_file("footer-file", "footer", "Take the footer from this file"),
            value("max-size", "SIZE", "Join the files into as few as fit this size each, in the folder that -o names")
                .requires("output")
                .under("Output"),
            of_cap(value("max-entries", "N", "With --max-size, put at most this many files in each")),
            of_cap(choice::<Oversize>("oversize", "ACTION", oversize)),
        ];
        let reading = [
            switch("multiple", "JSON: take every top-level value as an item, arrays too"),
            switch("allow-nan", "JSON: accept NaN, Infinity and -Infinity"),
            value("max-depth", "N", "JSON and XML: refuse deeper nesting [default: 1024]"),
            value("max-item", "SIZE", "Refuse a longer item [default: 1GiB]"),
            value("header-rows", "N", "CSV: the rows of the header [default: 1]"),
        ];
        let reading = reading.into_iter().chain(csv_dialect());
        flags.extend(reading.map(|flag| flag.requires("format").rare().under("Reading JSON, XML and CSV")));
        flags
    }
}
