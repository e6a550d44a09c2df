//! `fragmenta partition`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use fragmenta::record::{Partition, RecordFormat, Rejects};
use fragmenta::{Error, OutputOptions, Oversize, Result};

use crate::args::{CsvFlags, FolderFlags, Given, attribute};
use crate::progress::Progress;
use crate::values::{choice, size};
use crate::{input, output, split};

const EXAMPLES: &str = "\
Examples:
  fragmenta partition sales.csv --by state -o by-state
  fragmenta partition events.jsonl.gz --by \"day=substringBefore(/time,'T')\" --max-size 128MB -o by-day
  fragmenta partition dump.json --path '$.orders' --by 'large=/total >= 1000' --to avro -o orders
  fragmenta partition app.log --grok '%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} %{GREEDYDATA:message}' \\
      --by level --to jsonl --rejects odd-lines.log -o by-level
  fragmenta partition feed.xml --element item --schema item.avsc --to csv --batch 100000 -o items";

const FORMATS: &[(&str, RecordFormat)] = &[
    ("csv", RecordFormat::Csv),
    ("json", RecordFormat::Json),
    ("jsonl", RecordFormat::JsonLines),
    ("xml", RecordFormat::Xml),
    ("avro", RecordFormat::Avro),
    ("log", RecordFormat::Log),
    ("grok", RecordFormat::Log),
];

#[derive(Args)]
#[command(after_long_help = EXAMPLES)]
pub(crate) struct PartitionArgs {
    /// The file of records, or - for standard input
    file: PathBuf,
    /// Group by this path's value, such as state=/address/state; a field's name alone will do
    #[arg(long, value_name = "NAME=RECORDPATH", value_parser = key, num_args = 1..)]
    by: Vec<(String, String)>,

    /// The input's format [default: by the other options, the extension or the first bytes]
    #[arg(long, value_name = "FORMAT", value_parser = choice(FORMATS), help_heading = "Input")]
    from: Option<RecordFormat>,
    /// JSON: the JSONPath of the records
    #[arg(long, value_name = "JSONPATH", help_heading = "Input")]
    path: Option<String>,
    /// XML: the name of the elements that are records [default: the root's children]
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    element: Option<String>,
    /// Logs: the Grok pattern that takes a line apart
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true, help_heading = "Input")]
    grok: Option<String>,
    #[command(flatten)]
    dialect: Dialect,
    #[command(flatten, next_help_heading = "CSV input")]
    csv: CsvFlags,

    /// Write the groups into this new folder, as Hive lays them out
    #[arg(short, long, value_name = "DIR", help_heading = "Output")]
    output: PathBuf,
    /// The files' format [default: the input's]
    #[arg(long, value_name = "FORMAT", value_parser = choice(&FORMATS[..6]), help_heading = "Output")]
    to: Option<RecordFormat>,
    /// An Avro schema that every record must fit: a file, or the JSON itself
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    schema: Option<PathBuf>,
    /// Put up to this many records in each file
    #[arg(long, value_name = "N", help_heading = "Output")]
    batch: Option<u64>,
    /// Fill each file up to this size, such as 100MB
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Output")]
    max_size: Option<u64>,
    /// What to do with a record that is too big for --max-size; allow gives it a file of its own [default: error]
    #[arg(long, hide_short_help = true, help_heading = "Output")]
    #[arg(value_parser = choice(&[("error", Oversize::Error), ("allow", Oversize::Allow)]))]
    oversize: Option<Oversize>,
    /// Set bad records aside in this file, with their reasons in FILE.reasons, and go on
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    rejects: Option<PathBuf>,
    /// Start the files' names with this [default: part-]
    #[arg(long, value_name = "TEXT", hide_short_help = true, help_heading = "Output")]
    prefix: Option<String>,
    /// Add to a folder that other runs share, each with its own --prefix; to run again changes nothing
    #[arg(long, requires = "prefix", conflicts_with_all = ["force", "sync", "max_files"])]
    #[arg(hide_short_help = true, help_heading = "Output")]
    append: bool,
    #[command(flatten)]
    folder: FolderFlags,
    /// Give the files this identifier, and not a random UUID
    #[arg(long, value_name = "TEXT", hide_short_help = true, help_heading = "Output")]
    identifier: Option<String>,
    /// Give the files an attribute; avro.schema is taken as --schema
    #[arg(long, value_name = "NAME=VALUE", value_parser = attribute, hide_short_help = true, help_heading = "Output")]
    attribute: Vec<(String, String)>,

    /// Refuse more groups than this [default: 100000]
    #[arg(long, value_name = "N", hide_short_help = true, help_heading = "Limits")]
    max_partitions: Option<u64>,
    /// Refuse a longer record [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true, help_heading = "Limits")]
    max_item: Option<u64>,
    /// Let a path match no record, as it may in one piece of a larger input
    #[arg(long, hide_short_help = true, help_heading = "Limits")]
    allow_unmatched: bool,
    /// The most threads to use [default: the available cores]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(hide_short_help = true, help_heading = "Resources")]
    threads: usize,
    /// Read the file, and do not map it into memory
    #[arg(long, hide_short_help = true, help_heading = "Resources")]
    no_map: bool,
}

/// The readers' rarer options.
#[derive(Args)]
#[command(next_help_heading = "Input")]
struct Dialect {
    /// CSV: the rows of the header; with 0, the columns are column_1 and so on [default: 1]
    #[arg(long, value_name = "N", hide_short_help = true)]
    header_rows: Option<u64>,
    /// JSON: accept NaN, Infinity and -Infinity
    #[arg(long, hide_short_help = true)]
    allow_nan: bool,
    /// JSON and XML: read any number of documents
    #[arg(long, hide_short_help = true)]
    multiple: bool,
    /// XML: the depth of the elements that are records
    #[arg(long, value_name = "N", conflicts_with = "element", hide_short_help = true)]
    depth: Option<usize>,
    /// Logs: a file of named patterns, with NAME PATTERN on each line
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    grok_patterns: Vec<PathBuf>,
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

impl PartitionArgs {
    fn partition(&self) -> Result<Partition> {
        let dialect = &self.dialect;
        let inline =
            |schema: &Path| schema.to_str().filter(|text| text.trim_start().starts_with('{')).map(String::from);
        let schema =
            self.schema.as_deref().map(|schema| inline(schema).map_or_else(|| read(schema), Ok)).transpose()?;
        let keyed = self.by.iter().try_fold(Partition::new(), |partition, (name, path)| partition.by(name, path))?;
        let defined = dialect.grok_patterns.iter().try_fold(keyed, |keyed, file| keyed.grok_patterns(&read(file)?))?;
        Ok(defined
            .try_given(self.path.as_deref(), Partition::path)?
            .try_given(self.element.as_deref(), Partition::element)?
            .try_given(schema.as_deref(), Partition::schema)?
            .given(self.from, Partition::from)
            .given(self.to, Partition::to)
            .given(self.grok.as_deref(), Partition::grok)
            .given(self.csv.delimiter, Partition::delimiter)
            .given(self.csv.quote, Partition::quote)
            .given(self.csv.escape, Partition::escape)
            .given(dialect.header_rows, Partition::header_rows)
            .given(self.csv.skip_rows, Partition::skip_rows)
            .given(dialect.allow_nan.then_some(true), Partition::allow_nan)
            .given(dialect.depth, Partition::depth)
            .given(self.batch, Partition::batch)
            .given(self.max_size, Partition::max_size)
            .given(self.oversize, Partition::oversize)
            .given(self.prefix.as_deref(), Partition::prefix)
            .given(self.max_partitions, Partition::max_partitions)
            .given(self.max_item, Partition::max_item)
            .multiple(dialect.multiple)
            .allow_unmatched(self.allow_unmatched)
            .threads(self.threads))
    }
}

pub(crate) fn run(args: PartitionArgs) -> Result<()> {
    let rejects = args.rejects.as_ref().map(|path| {
        let options = OutputOptions::new().replace(args.folder.force).sync(args.folder.sync);
        Rejects::File(path.clone(), options.mode(input::mode([&args.file], path)))
    });
    let bar = Progress::new(input::size(&args.file), false);
    let partition = args.partition()?.given(rejects, Partition::rejects).on_progress(move |so_far| {
        let doing = if so_far.is_first_pass { "finding the fields of " } else { "" };
        bar.show(so_far.read, || format!("{doing}{} records", so_far.records));
    });
    let source = split::labelled(input::open(&args.file, !args.no_map)?, &args.attribute, args.identifier.as_deref())?;
    let folder = args.folder.writer(&args.output, [&args.file]);
    let summary = if args.append { partition.append(source, &args.output) } else { partition.write(source, &folder) };
    // The bar goes with it.
    drop(partition);
    output::tell(summary?);
    Ok(())
}
