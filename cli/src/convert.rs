//! `fragmenta convert`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::{Args, Command};
use fragmenta::record::Partition;
use fragmenta::settings::{Declaration, Settings};
use fragmenta::{Error, OutputOptions, Result, message};

use crate::args::Resources;
use crate::options::{Flags, Options, add_flags};
use crate::records::{RecordArgs, adjust_flag};
use crate::{output, signals, values};

const EXAMPLES: &str = "\
Examples:
  fragmenta convert sales.csv
  fragmenta convert dump.json --path '$.orders' -o orders.csv.gz
  fragmenta convert dump.json --path '$.orders[*].lines[*]' --select order=../id sku --where '/n > 1' --to csv
  fragmenta convert 2025-*.csv --encoding windows-1252 -o 2025.parquet
  fragmenta convert feed.xml --element item --schema item.avsc -o items.avro";

#[derive(Args)]
#[command(after_long_help = EXAMPLES)]
pub(crate) struct ConvertArgs {
    #[command(flatten)]
    options: Options<Conversion>,
    /// Write this file, whose name gives the format and the compression [default: standard output]
    #[arg(short, long, value_name = "FILE", value_parser = values::output(), help_heading = "Output")]
    output: Option<PathBuf>,
    #[command(flatten)]
    records: RecordArgs,
    /// Replace a file that is there already
    #[arg(long, help_heading = "Output")]
    force: bool,
    /// Wait until the output is on the disk
    #[arg(long, help_heading = "Output", hide_short_help = true)]
    sync: bool,
    #[command(flatten)]
    resources: Resources,
}

/// The options of [`Partition`], less those that are about having several outputs.
struct Conversion(Partition);

impl Settings for Conversion {
    fn declarations(&self) -> Vec<Declaration> {
        let about_several = ["by", "batch", "max_size", "oversize", "prefix", "name", "keep_keys", "max_partitions"];
        self.0.declarations().into_iter().filter(|option| !about_several.contains(&option.name)).collect()
    }

    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()> {
        self.0.set(name, value)
    }
}

impl Flags for Conversion {
    fn add_to(command: Command) -> Command {
        let to = "The output's format [default: by the output's name, or else jsonl]";
        add_flags(command, &Self(Partition::new()))
            .mut_args(adjust_flag)
            .mut_arg("to", |flag| flag.help(to).long_help(None))
    }
}

pub(crate) fn run(args: ConvertArgs) -> Result<()> {
    let file_options = OutputOptions::new().replace(args.force).sync(args.sync);
    let path = args.output.as_ref().filter(|path| path.as_os_str() != "-");
    let is_binary = args.options.has("compress") || matches!(args.options.get("to"), Some(b"avro" | b"parquet"));
    if is_binary && path.is_none() && io::stdout().is_terminal() {
        let error = Error::option("to", "gives binary output, which would garble the terminal");
        return Err(error.with_hint(message!("name a file with -o")));
    }
    let resources = args.resources;
    let (conversion, sources) = (
        resources.configure(Partition::new(), &args.options)?,
        args.records.sources(move |file| resources.open(file))?,
    );
    args.records.run(conversion, (file_options, path.is_none()), |conversion| match path {
        Some(path) => {
            signals::defer();
            conversion.convert_to_file(sources, path, file_options)
        }
        None => output::stdout(&sources.inputs())?.fill(|out| conversion.convert(sources, out)),
    })
}
