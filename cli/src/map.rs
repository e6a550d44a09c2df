//! `fragmenta map`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Command};
use fragmenta::internal::{Inputs, MapCommand, Mapper};
use fragmenta::settings::{AnySplitter, Settings};
use fragmenta::{Bytes, Change, OutputOptions, Result};

use crate::args::{ByFormat, FormatArgs, Resources};
use crate::progress::Progress;
use crate::{input, output, signals, values};

const HELP: &str = "\
COMMAND gets a fragment on its standard input, and prints the new one. There is no shell. FRAGMENTA_INDEX and
FRAGMENTA_OFFSET are set. Without --batch or --max-size it gets about 4 MB of items at a time.";

#[derive(Args)]
#[command(after_help = HELP, group(ArgGroup::new("change").required(true)))]
pub(crate) struct MapArgs {
    /// The file to change, or - for standard input
    file: PathBuf,
    /// The program that changes each fragment, and its arguments
    #[arg(last = true, group = "change", value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Replace each item by this text, taken as typed
    #[arg(long, group = "change", value_name = "TEXT", allow_hyphen_values = true, help_heading = "Change")]
    set: Option<OsString>,
    /// Remove each item
    #[arg(long, group = "change", help_heading = "Change")]
    delete: bool,
    /// Run this many commands at once [default: the cores]
    #[arg(short, long, value_name = "N", conflicts_with_all = ["set", "delete"], help_heading = "Change")]
    jobs: Option<usize>,

    /// Write this file, which appears whole or not at all, and not standard output. A name such as x.gz is compressed
    #[arg(short, long, value_name = "FILE", value_parser = values::output(), help_heading = "Output")]
    output: Option<PathBuf>,
    /// Replace the output file, which may be the input
    #[arg(long, help_heading = "Output")]
    force: bool,
    /// Wait until the file is on the disk
    #[arg(long, requires = "output", hide_short_help = true, help_heading = "Output")]
    sync: bool,
    #[command(flatten)]
    resources: Resources,
}

impl FormatArgs for MapArgs {
    fn complete(command: Command, splitter: &AnySplitter) -> Command {
        let examples = match splitter.format().name() {
            "json" => {
                "\n  fragmenta map json users.json --path \"$..['email','ssn']\" --set null -o public.json\
                 \n  fragmenta map json events.jsonl -- jq -c 'select(.ok)'"
            }
            "xml" => "\n  fragmenta map xml users.xml --element password --delete -o users.xml --force",
            "csv" => "\n  fragmenta map csv sales.csv -o clean.csv -- python clean.py",
            "lines" => "\n  fragmenta map lines app.log --jobs 8 -- sed 's/token=[^ ]*/token=/'",
            _ => return command,
        };
        command.after_long_help(format!("{HELP}\n\nExamples:{examples}"))
    }
}

pub(crate) fn run(by_format: ByFormat<MapArgs>) -> Result<()> {
    let (args, mut splitter) = (&by_format.args, by_format.splitter(&by_format.args.resources)?);
    let can_batch = splitter.declarations().iter().any(|option| option.name == "batch");
    if !args.command.is_empty()
        && can_batch
        && !["batch", "max_size", "parts"].iter().any(|name| by_format.options.has(name))
    {
        splitter.set("max_size", MapCommand::BATCH_BYTES.to_string())?;
        splitter.set("oversize", "allow")?;
    }
    let source = args.resources.open(&args.file)?;
    let (inputs, path) =
        (Inputs::from(source.provenance()), args.output.as_ref().filter(|path| path.as_os_str() != "-"));
    // Ctrl-C must end the commands, which do not get the terminal's signals, and remove an unfinished file.
    if path.is_some() || !args.command.is_empty() {
        signals::defer();
    }
    let file = match path {
        Some(path) => OutputOptions::new()
            .replace(args.force)
            .sync(args.sync)
            .create_from(path, &inputs.replaceable())?
            .compressed_as_named(),
        None => output::stdout(&inputs)?,
    };
    let progress = Progress::new(input::size(&args.file), path.is_none());
    let mapper = Mapper::new(&*splitter, source)?
        .on_progress(move |so_far| progress.show(so_far.read, || format!("{} fragments", so_far.fragments)));
    let mapped = file.fill(|file| match (&args.set, args.command.split_first()) {
        (Some(text), _) => {
            // Static bytes have no reference count for the threads to contend for.
            let text = Bytes::from_static(text.clone().into_encoded_bytes().leak());
            mapper.run(file, |_| Ok(Change::ReplaceBody(text.clone())))
        }
        (None, Some((program, rest))) => mapper.run_command(
            file,
            &MapCommand { program: program.clone(), args: rest.into(), jobs: args.jobs.unwrap_or(0) },
        ),
        (None, None) => mapper.run(file, |_| Ok(Change::Skip)),
    })?;
    if path.is_some() {
        output::tell(&mapped);
    }
    output::note(mapped.notes);
    Ok(())
}
