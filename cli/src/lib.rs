//! The `fragmenta` command, as a function. It converts arguments and errors, and the library does the work.

mod args;
mod convert;
mod input;
mod map;
mod merge;
mod options;
mod output;
mod partition;
mod progress;
mod records;
mod signals;
mod spelling;
mod split;
mod values;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser};
use fragmenta::inspect::Report;
use fragmenta::{Error, ErrorKind, Result, Source};

use crate::args::{Cli, Command};

const DONE: u8 = 0;
const FAILED: u8 = 1;
const USAGE: u8 = 2;

/// Runs the command, whose name is the first of `args`, and gives its exit status: 0 for done, 1 for bad input or
/// I/O, and 2 for usage. It takes over the process's signals, so it should be all that the process does.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    signals::report_write_failures();
    let outcome = match Cli::try_parse_from(args) {
        Ok(cli) => fragmenta::interruptible(signals::should_stop, || dispatch(cli.command)),
        Err(usage) if usage.use_stderr() => return with_tip(usage).print().map_or(USAGE, |()| USAGE),
        Err(help) => help.print().map_err(Error::from),
    };
    signals::raise_deferred();
    match outcome {
        Ok(()) => DONE,
        Err(error) if output::is_closed_pipe(&error) => DONE,
        Err(error) => {
            let status = if error.kind() == ErrorKind::InvalidOption { USAGE } else { FAILED };
            output::tell(error.spelled(spelling::flag));
            status
        }
    }
}

/// Helps with the commonest slips: `fragmenta split FILE`, and `partition --by KEY FILE`.
fn with_tip(mut usage: clap::Error) -> clap::Error {
    let context = |kind| usage.get(kind).map(ToString::to_string).unwrap_or_default();
    let tip = if Path::new(&context(ContextKind::InvalidSubcommand)).is_file() {
        "the kind of split comes first, as in 'split json FILE'; 'fragmenta inspect FILE' suggests one"
    } else if context(ContextKind::InvalidArg).contains("<FILE>") && context(ContextKind::Usage).contains("--by") {
        "--by takes several keys, so put the file before it"
    } else {
        return usage;
    };
    usage.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    usage
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Split(splitter) => split::run(splitter),
        Command::Map(args) => map::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Partition(args) => partition::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Inspect { file, json, all } => inspect(&file, json, all),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fragmenta", &mut script);
            Ok(output::stdout(&Default::default())?.write_all(&script)?)
        }
        Command::Manual { output: None } => {
            Ok(clap_mangen::Man::new(for_manual(Cli::command())).render(&mut output::stdout(&Default::default())?)?)
        }
        Command::Manual { output: Some(folder) } => {
            let written = std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(for_manual(Cli::command()), &folder));
            written.map_err(|error| Error::from(error).in_file(folder))
        }
    }
}

/// `clap_mangen` prints no description for a flag that `-h` leaves out.
fn for_manual(mut command: clap::Command) -> clap::Command {
    fn unhide(command: clap::Command) -> clap::Command {
        command.mut_args(|flag| flag.hide_short_help(false)).mut_subcommands(unhide)
    }
    command = command.disable_help_subcommand(true);
    command.build();
    unhide(command)
}

fn inspect(file: &Path, json: bool, all: bool) -> Result<()> {
    // Standard input gets no name, since the report would suggest it as a file.
    let source = if input::is_stdin(file) { Source::stdin() } else { Source::open(file) }?;
    let mut report = if all { Report::of_all(source) } else { Report::of(source) }?;
    spelling::with_flags(&mut report.notes);
    report.problem = report.problem.map(|problem| problem.spelled(spelling::flag));
    // A person gets it once, as the error.
    let problem = if json { report.problem.clone() } else { report.problem.take() };
    let text = if json { report.to_json().to_string() } else { report.to_string() };
    output::stdout(&Default::default())?.write_all(format!("{}\n", text.trim_end()).as_bytes())?;
    problem.map_or(Ok(()), Err)
}
