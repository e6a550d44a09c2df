//! The one definition of the command line, which gives the parser, the help, the manual and the completions.

mod formats;
mod merge;
mod split;

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use fragmenta::folder::Writer;
use fragmenta::internal::Inputs;
use fragmenta::settings::Settings;
use fragmenta::{AttributeFile, OutputFile, OutputOptions, Result, Source};

pub(crate) use self::formats::{ByFormat, FormatArgs};
pub(crate) use self::merge::*;
pub(crate) use self::split::*;
use crate::options::{Options, described_as_in};

const EXAMPLES: &str = "\
Examples:
  fragmenta inspect dump.json.gz
  fragmenta split json dump.json.gz --path '$.orders' --batch 1000 -o parts
  fragmenta split csv sales.csv --max-size 100MB -o parts
  fragmenta merge parts -o restored.csv
  fragmenta map json users.json --path '$..ssn' --set null -o public.json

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

// Only the subcommand that runs is built. A doc comment on its arguments would then replace its description.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Cut a file into fragments, and count, print or write them
    #[command(subcommand, subcommand_value_name = "SPLITTER", subcommand_help_heading = "Splitters")]
    Split(ByFormat<SplitArgs>),
    /// Change each item of a file, and keep every other byte
    #[command(subcommand, subcommand_value_name = "SPLITTER", subcommand_help_heading = "Splitters")]
    Map(ByFormat<crate::map::MapArgs>),
    /// Restore a folder of fragments, or join files
    Merge(MergeArgs),
    /// Group records by key, and convert them between formats
    Partition(crate::partition::PartitionArgs),
    /// Convert records to another format, in one output
    Convert(crate::convert::ConvertArgs),
    /// Say what a file holds, and how to split it
    Inspect {
        /// The file to look at, or - for standard input; of a large one only the start is read
        file: PathBuf,
        /// Print the report as JSON
        #[arg(long)]
        json: bool,
        /// Read all of a large file
        #[arg(long)]
        all: bool,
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

// The flags of a command that has `-o`.
#[derive(Args)]
#[command(mut_arg("sync", described_as_in(Writer::new(""))), mut_arg("max_files", described_as_in(Writer::new(""))))]
pub(crate) struct FolderFlags {
    /// Replace a file, or a folder that fragmenta wrote
    #[arg(long, help_heading = "Output")]
    pub force: bool,
    #[arg(long)]
    pub sync: bool,
    #[arg(long, value_name = "N", requires = "output")]
    pub max_files: Option<u64>,
}

impl FolderFlags {
    /// A writer of `folder`. From now on Ctrl-C cleans up.
    pub fn writer(&self, folder: &Path) -> Writer {
        crate::signals::defer();
        let writer = Writer::new(folder).force(self.force).sync(self.sync);
        match self.max_files {
            Some(files) => writer.max_files(files),
            None => writer,
        }
    }

    /// One file that is made from `inputs`. From now on Ctrl-C cleans up.
    pub fn file(&self, path: &Path, inputs: &Inputs) -> Result<OutputFile> {
        crate::signals::defer();
        OutputOptions::new().replace(self.force).sync(self.sync).create_from(path, inputs)
    }
}

// How the one input of a command is read, and what its fragments are given.
#[derive(Args, Clone)]
pub(crate) struct Input {
    /// Give the fragments this identifier, and not a random UUID
    #[arg(long, value_name = "TEXT", hide_short_help = true, help_heading = "Output")]
    identifier: Option<String>,
    /// Give the fragments an attribute; NAME=@FILE reads its value from a file
    #[arg(long, value_name = "NAME=VALUE", value_parser = attribute, hide_short_help = true, help_heading = "Output")]
    attribute: Vec<(String, String)>,
    #[command(flatten)]
    pub resources: Resources,
}

impl Input {
    pub fn open(&self, file: &Path) -> Result<Source> {
        let mut source = self.resources.open(file)?;
        for (name, value) in &self.attribute {
            source = match value.strip_prefix('@') {
                Some(file) => AttributeFile::new(name, file).apply_to_source(source)?,
                None => source.with_attributes([(name, value)]),
            };
        }
        Ok(match &self.identifier {
            Some(identifier) => source.with_identifier(identifier),
            None => source,
        })
    }
}

fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("must be NAME=VALUE or NAME=@FILE")
}

#[derive(Args, Clone, Copy)]
#[command(mut_arg("threads", described_as_in(Writer::new(""))))]
pub(crate) struct Resources {
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub threads: usize,
    /// Read files, and do not map them into memory
    #[arg(long, hide_short_help = true, help_heading = "Resources")]
    no_map: bool,
}

impl Resources {
    pub fn open(&self, file: &Path) -> Result<Source> {
        crate::input::open(file, !self.no_map)
    }

    /// [`configure`](Self::configure), for settings that open their own files.
    pub fn configure_opening<S: Settings, T>(&self, mut settings: S, options: &Options<T>) -> Result<S> {
        settings.set("map", (!self.no_map).to_string())?;
        self.configure(settings, options)
    }

    /// `settings`, with the threads and with `options`.
    pub fn configure<S: Settings, T>(&self, mut settings: S, options: &Options<T>) -> Result<S> {
        settings.set("threads", self.threads.to_string())?;
        options.set(settings)
    }
}
