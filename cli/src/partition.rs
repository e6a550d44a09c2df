//! `fragmenta partition`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::{StringValueParser, TypedValueParser};
use clap::{Args, Command};
use fragmenta::record::{BadRecords, Partition};
use fragmenta::{Error, OutputOptions, Result};

use crate::args::{FolderFlags, Input};
use crate::options::{Flags, Options, add_flags, with_parser};
use crate::progress::Progress;
use crate::{input, output, values};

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
    /// The file of records, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    options: Options<Partition>,
    /// Logs: a file of named patterns, with NAME PATTERN on each line
    #[arg(long, value_name = "FILE", hide_short_help = true, help_heading = "Input")]
    grok_patterns: Vec<PathBuf>,
    /// Write the groups into this new folder, as Hive lays them out
    #[arg(short, long, value_name = "DIR", value_parser = values::output(), help_heading = "Output")]
    output: PathBuf,
    /// An Avro schema that every record must fit: a file, or the JSON itself
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    schema: Option<PathBuf>,
    /// Set bad records aside in this file, with their reasons in FILE.reasons, and go on
    #[arg(long, value_name = "FILE", value_parser = values::output(), help_heading = "Output")]
    rejects: Option<PathBuf>,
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
        add_flags(command, &Self::new()).mut_args(|flag| match flag.get_id().as_str() {
            "by" => {
                let pair = StringValueParser::new().try_map(|text| key(&text).map(|(name, path)| name + "=" + &path));
                let help = format!("{}; a field's name alone will do", flag.get_help().unwrap_or_default());
                with_parser(flag, "by", pair).num_args(1..).help(help).long_help(None)
            }
            "depth" => flag.hide_short_help(true),
            _ if flag.get_help_heading() == Some("CSV input") => flag.hide_short_help(true),
            _ => flag,
        })
    }
}

/// A chain of names is called after the last of them.
fn key(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').filter(|(name, _)| !name.contains(['/', '(', '['])) {
        Some((name, path)) => Ok((name.trim().into(), path.into())),
        None if text.contains(['=', '<', '>', '(', '[', '*', '\'', '"']) => Err("needs a name, as in day=PATH"),
        None => Ok((text.rsplit('/').next().unwrap_or(text).trim().into(), text.into())),
    }
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|error| Error::from(error).in_file(path))
}

/// Adds the options that the command reads from files. A schema may also be the JSON itself.
pub(crate) fn with_files(
    mut partition: Partition,
    schema: Option<&Path>,
    grok_patterns: &[PathBuf],
) -> Result<Partition> {
    if let Some(schema) = schema {
        let inline = schema.to_str().filter(|text| text.trim_start().starts_with('{'));
        partition = partition.schema(&inline.map_or_else(|| read(schema), |text| Ok(text.into()))?)?;
    }
    grok_patterns.iter().try_fold(partition, |partition, file| partition.grok_patterns(&read(file)?))
}

impl PartitionArgs {
    fn partition(&self) -> Result<Partition> {
        let partition = self.input.resources.configure(Partition::new(), &self.options)?;
        with_files(partition, self.schema.as_deref(), &self.grok_patterns)
    }
}

pub(crate) fn run(args: PartitionArgs) -> Result<()> {
    let rejects = args.rejects.as_ref().map(|path| {
        let options = OutputOptions::new().replace(args.folder.force).sync(args.folder.sync);
        BadRecords::File(path.clone(), options)
    });
    let bar = Progress::new(input::size(&args.file), false);
    let partition = rejects.into_iter().fold(args.partition()?, Partition::rejects).on_progress(move |so_far| {
        let doing = if so_far.is_first_pass { "finding the fields of " } else { "" };
        bar.show(so_far.read, || format!("{doing}{} records", so_far.records));
    });
    let source = args.input.open(&args.file)?;
    let folder = args.folder.writer(&args.output);
    let summary = if args.append { partition.append(source, &args.output) } else { partition.write(source, &folder) };
    // The bar goes with it.
    drop(partition);
    let mut summary = summary?;
    crate::spelling::with_flags(&mut summary.notes);
    output::tell(summary);
    Ok(())
}
