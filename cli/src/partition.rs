//! `fragmenta partition`.

use std::path::PathBuf;

use clap::{Args, Command};
use fragmenta::record::Partition;
use fragmenta::{OutputOptions, Result};

use crate::args::{FolderFlags, Input};
use crate::options::{Flags, Options, add_flags};
use crate::records::{RecordArgs, adjust_flag};
use crate::values;

const EXAMPLES: &str = "\
Examples:
  fragmenta partition sales.csv --by state -o by-state
  fragmenta partition events.jsonl.gz --by \"day=substringBefore(/time,'T')\" --max-size 128MB -o by-day
  fragmenta partition dump.json --path '$.orders' --by 'large=/total >= 1000' --to avro -o orders
  fragmenta partition app.log --grok '%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} %{GREEDYDATA:message}' \\
      --by level --to jsonl --rejects odd-lines.log -o by-level
  fragmenta partition feed.xml --element item --schema item.avsc --to csv --batch 100000 -o items";

#[derive(Args)]
#[command(after_long_help = EXAMPLES)]
pub(crate) struct PartitionArgs {
    #[command(flatten)]
    options: Options<Partition>,
    /// Write the groups into this new folder, as Hive lays them out
    #[arg(short, long, value_name = "DIR", value_parser = values::output(), help_heading = "Output")]
    output: PathBuf,
    #[command(flatten)]
    records: RecordArgs,
    /// Add to a folder that other runs share, each with its own --prefix; to run again changes nothing
    #[arg(long, requires = "prefix", conflicts_with_all = ["force", "sync", "max_files"])]
    #[arg(hide_short_help = true, help_heading = "Output")]
    append: bool,
    #[command(flatten)]
    folder: FolderFlags,
    #[command(flatten)]
    input: Input,
}

impl Flags for Partition {
    fn add_to(command: Command) -> Command {
        add_flags(command, &Self::new()).mut_args(adjust_flag)
    }
}

pub(crate) fn run(args: PartitionArgs) -> Result<()> {
    let partition = args.input.resources.configure(Partition::new(), &args.options)?;
    let (input, folder) = (args.input, args.folder.writer(&args.output));
    let sources = args.records.sources(move |file| input.open(file))?;
    let rejects_options = OutputOptions::new().replace(args.folder.force).sync(args.folder.sync);
    args.records.run(partition, (rejects_options, false), |partition| match args.append {
        true => partition.append(sources, &args.output),
        false => partition.write(sources, &folder),
    })
}
