//! `fragmenta convert`.

use std::path::PathBuf;

use clap::Args;
use fragmenta::record::{BadRecords, Partition};
use fragmenta::{OutputOptions, Result};

use crate::args::Resources;
use crate::options::Options;
use crate::{output, partition, signals, spelling, values};

const EXAMPLES: &str = "\
Examples:
  fragmenta convert sales.csv
  fragmenta convert dump.json --path '$.orders' -o orders.csv.gz
  fragmenta convert feed.xml --element item --schema item.avsc -o items.avro";

#[derive(Args)]
#[command(after_long_help = EXAMPLES)]
pub(crate) struct ConvertArgs {
    /// The file of records, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    options: Options<Partition>,
    /// Logs: a file of named patterns, with NAME PATTERN on each line
    #[arg(long, value_name = "FILE", hide_short_help = true, help_heading = "Input")]
    grok_patterns: Vec<PathBuf>,
    /// Write this file, whose name gives the format and the compression [default: standard output]
    #[arg(short, long, value_name = "FILE", value_parser = values::output(), help_heading = "Output")]
    output: Option<PathBuf>,
    /// An Avro schema that every record must fit: a file, or the JSON itself
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    schema: Option<PathBuf>,
    /// Set bad records aside in this file, with their reasons in FILE.reasons, and go on
    #[arg(long, value_name = "FILE", value_parser = values::output(), help_heading = "Output")]
    rejects: Option<PathBuf>,
    /// Replace a file that is there already
    #[arg(long, help_heading = "Output")]
    force: bool,
    /// Wait until the output is on the disk
    #[arg(long, help_heading = "Output", hide_short_help = true)]
    sync: bool,
    #[command(flatten)]
    resources: Resources,
}

pub(crate) fn run(args: ConvertArgs) -> Result<()> {
    let file_options = OutputOptions::new().replace(args.force).sync(args.sync);
    let conversion = args.resources.configure(Partition::new(), &args.options)?;
    let mut conversion = partition::with_files(conversion, args.schema.as_deref(), &args.grok_patterns)?;
    if let Some(path) = &args.rejects {
        conversion = conversion.rejects(BadRecords::File(path.clone(), file_options));
    }
    let source = args.resources.open(&args.file)?;
    let mut summary = match args.output.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => {
            signals::defer();
            conversion.convert_to_file(source, path, file_options)?
        }
        None => output::stdout(&source.provenance().into())?.fill(|out| conversion.convert(source, out))?,
    };
    spelling::with_flags(&mut summary.notes);
    output::tell(summary);
    Ok(())
}
