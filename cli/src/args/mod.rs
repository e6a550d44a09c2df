//! The one definition of the command line, which gives the parser, the help, the manual and the completions.

mod merge;
mod split;

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use fragmenta::folder::Writer;
use fragmenta::{OutputFile, OutputOptions, Result};

pub(crate) use self::merge::*;
pub(crate) use self::split::*;

const EXAMPLES: &str = "\
Examples:
  fragmenta inspect dump.json.gz
  fragmenta split json dump.json.gz --path '$.orders' --batch 1000 -o parts
  fragmenta split csv sales.csv --max-size 100MB -o parts
  fragmenta merge parts -o restored.csv

Sizes: 10MB is decimal, and 10MiB and 10M are binary.
Literal text takes \\n, \\r, \\t, \\0, \\\\ and \\xNN. Regexes and paths are taken as typed.
Exit status: 0 done, 1 bad input or I/O, 2 usage.";

/// Splits files of any size, and merges them back byte for byte
#[derive(Parser)]
#[command(name = "fragmenta", bin_name = "fragmenta", version, max_term_width = 120, after_long_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Cut a file into fragments: count them, print them or write them to a folder
    #[command(subcommand, subcommand_value_name = "SPLITTER", subcommand_help_heading = "Splitters")]
    Split(Splitter),
    /// Restore a folder of fragments, or join files
    Merge(MergeArgs),
    /// Group records by key into a Hive layout, and convert them between formats
    Partition(crate::partition::PartitionArgs),
    /// Say what a file holds, and how to split it
    Inspect {
        /// The file to look at, or - for standard input; of a large one only the start is read
        file: PathBuf,
        /// Print the report as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Manual {
        /// Write a page for each command into this folder
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

/// The flags of a command that has `-o`.
#[derive(Args)]
pub(crate) struct FolderFlags {
    /// Replace the output, if it is a file or a folder that fragmenta wrote
    #[arg(long, help_heading = "Output")]
    pub force: bool,
    /// Wait until the output is on the disk
    #[arg(long, help_heading = "Output", hide_short_help = true)]
    pub sync: bool,
    /// Refuse to write more files than this [default: 1000000]
    #[arg(long, value_name = "N", requires = "output", help_heading = "Output", hide_short_help = true)]
    pub max_files: Option<u64>,
}

impl FolderFlags {
    /// A writer of `folder`, which will be no more readable than `inputs`. From now on Ctrl-C cleans up.
    pub fn writer(&self, folder: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Writer {
        crate::signals::defer();
        let writer = Writer::new(folder).force(self.force).sync(self.sync).mode(crate::input::mode(inputs, folder));
        writer.given(self.max_files, Writer::max_files)
    }

    /// One file, with these permissions. From now on Ctrl-C cleans up.
    pub fn file(&self, path: &Path, mode: u32) -> Result<OutputFile> {
        crate::signals::defer();
        OutputOptions::new().replace(self.force).sync(self.sync).mode(mode).create(path)
    }
}

/// Leaves the library's default where an option is not given.
pub(crate) trait Given: Sized {
    fn given<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }

    fn try_given<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Result<Self>) -> Result<Self> {
        match value {
            Some(value) => set(self, value),
            None => Ok(self),
        }
    }
}

impl<T> Given for T {}
