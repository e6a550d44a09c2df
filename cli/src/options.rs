//! Flags that are options of the library. Each is a name and its help, and `fragmenta::settings` does the rest.

use std::marker::PhantomData;

use clap::builder::{StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use fragmenta::settings::{Choice, Settings};
use fragmenta::{Bytes, Result};

use crate::values;

/// The flags for the options of a type of the library's.
pub(crate) trait Flags {
    fn flags() -> Vec<Arg>;
}

/// Those of `T`'s flags that were given.
pub(crate) struct Options<T>(Vec<Setting>, PhantomData<T>);

/// An option's name, spelled as a flag, and its value.
#[derive(Clone)]
struct Setting(&'static str, Bytes);

impl<T> Options<T> {
    /// `settings`, with each of these options set.
    pub fn set<S: Settings>(&self, mut settings: S) -> Result<S> {
        self.0.iter().try_for_each(|Setting(flag, value)| settings.set(&flag.replace('-', "_"), value))?;
        Ok(settings)
    }

    pub fn get(&self, flag: &str) -> Option<&[u8]> {
        self.0.iter().find(|setting| setting.0 == flag).map(|setting| &*setting.1)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.get(flag).is_some()
    }
}

impl<T: Flags> Args for Options<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::flags())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T> FromArgMatches for Options<T> {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let given = matches.ids().filter_map(|id| matches.try_get_many::<Setting>(id.as_str()).ok().flatten());
        Ok(Self(given.flatten().cloned().collect(), PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

/// A flag whose value `parser` reads.
pub(crate) fn parsed(flag: &'static str, parser: impl TypedValueParser<Value: Into<Bytes>>) -> Arg {
    Arg::new(flag).long(flag).value_parser(parser.map(move |value| Setting(flag, value.into())))
}

/// A flag whose value is taken as typed.
pub(crate) fn value(flag: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    parsed(flag, StringValueParser::new()).value_name(value_name).help(help)
}

/// A flag whose value is text with escapes.
pub(crate) fn literal(flag: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    parsed(flag, values::literal()).value_name(value_name).allow_hyphen_values(true).help(help)
}

/// A flag whose value is a file's name.
pub(crate) fn file(flag: &'static str, help: &'static str) -> Arg {
    let bytes = clap::builder::OsStringValueParser::new().map(std::ffi::OsString::into_encoded_bytes);
    parsed(flag, bytes).value_name("FILE").value_hint(clap::ValueHint::FilePath).help(help)
}

/// A flag whose value names a `T`.
pub(crate) fn choice<T: Choice>(flag: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    parsed(flag, values::names::<T>()).value_name(value_name).help(help)
}

/// A flag with no value. `--name` turns its option on, and `--no-name` off.
pub(crate) fn switch(flag: &'static str, help: &'static str) -> Arg {
    let (option, state) = flag.strip_prefix("no-").map_or((flag, "true"), |option| (option, "false"));
    let arg = parsed(option, StringValueParser::new()).long(flag);
    arg.action(ArgAction::Set).num_args(0).default_missing_value(state).help(help)
}

/// Where the help shows a flag.
pub(crate) trait Shown {
    /// In `--help`, and not in `-h`.
    fn rare(self) -> Self;

    fn under(self, heading: &'static str) -> Self;
}

impl Shown for Arg {
    fn rare(self) -> Self {
        self.hide_short_help(true)
    }

    fn under(self, heading: &'static str) -> Self {
        self.help_heading(heading)
    }
}
