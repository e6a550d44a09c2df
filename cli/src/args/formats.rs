//! A subcommand for each format in the library's list, as in `split json`.

use clap::builder::{StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use fragmenta::Result;
use fragmenta::settings::AnySplitter;

use super::Resources;
use crate::options::{Options, add_flags, with_parser};
use crate::values::hex;

/// The arguments that a command has beside the options of the format.
pub(crate) trait FormatArgs: Args {
    /// Adds the examples for one format, and any flags that only it has.
    fn complete(command: Command, splitter: &AnySplitter) -> Command;
}

/// The format that was named, its options, and the command's other arguments.
pub(crate) struct ByFormat<A> {
    pub format: String,
    pub options: Options,
    pub args: A,
    /// For the flags that [`FormatArgs::complete`] has added.
    pub matches: ArgMatches,
}

impl<A> ByFormat<A> {
    pub fn splitter(&self, resources: &Resources) -> Result<AnySplitter> {
        resources.configure(AnySplitter::new(&self.format)?, &self.options)
    }

    /// The value of a flag that only some formats have.
    pub fn extra<T: Clone + Send + Sync + 'static>(&self, id: &str) -> Option<T> {
        self.matches.try_get_one(id).ok().flatten().cloned()
    }
}

/// Only the subcommand that runs gets its flags.
fn add_arguments<A: FormatArgs>(command: Command) -> Command {
    let splitter = AnySplitter::new(command.get_name()).expect("each subcommand has the name of a format");
    let mut command = add_flags(command, &splitter);
    if command.get_arguments().any(|arg| arg.get_id() == "sequence") {
        let arg = Arg::new("hex").long("hex").value_name("HEX").help("The bytes to split at, in hex");
        let arg = with_parser(arg, "sequence", StringValueParser::new().try_map(|digits| hex(&digits)));
        command = command.mut_arg("sequence", |arg| arg.required(false).required_unless_present("hex"));
        command = command.arg(arg.conflicts_with("sequence"));
    }
    // An envelope reads the source twice, which takes a mapping.
    command = command.mut_args(|arg| if arg.get_id() == "envelope" { arg.conflicts_with("no_map") } else { arg });
    A::complete(A::augment_args(command), &splitter)
}

impl<A: FormatArgs> Subcommand for ByFormat<A> {
    fn augment_subcommands(command: Command) -> Command {
        command.subcommands(
            AnySplitter::all().map(|splitter| {
                Command::new(splitter.format().name()).about(splitter.summary()).defer(add_arguments::<A>)
            }),
        )
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        AnySplitter::new(name).is_ok()
    }
}

impl<A: FormatArgs> FromArgMatches for ByFormat<A> {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let (format, matches) = matches.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        let (options, args) = (Options::from_arg_matches(matches)?, A::from_arg_matches(matches)?);
        Ok(Self { format: format.into(), options, args, matches: matches.clone() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}
