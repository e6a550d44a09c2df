//! Makes flags of the options that the library declares, and hands their values back to it by name.

use std::ffi::OsString;
use std::marker::PhantomData;

use clap::builder::{OsStringValueParser, PossibleValuesParser, StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use fragmenta::settings::{Declaration, Settings, ValueType};
use fragmenta::{Bytes, Result};

use crate::{spelling, values};

/// The flags for the options of one of the library's types.
pub(crate) trait Flags {
    fn add_to(command: Command) -> Command;
}

/// The flags that were given for the library's options. `T` says which flags the command has.
pub(crate) struct Options<T = ()>(Vec<Setting>, PhantomData<T>);

/// An option's name and its value.
#[derive(Clone)]
struct Setting(&'static str, Bytes);

impl<T> Options<T> {
    /// `settings`, with each of these options set.
    pub fn set<S: Settings>(&self, mut settings: S) -> Result<S> {
        self.0.iter().try_for_each(|Setting(name, value)| settings.set(name, value))?;
        Ok(settings)
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        debug_assert!(!name.contains('-'), "{name} is a flag, and not the name of an option");
        self.0.iter().find(|setting| setting.0 == name).map(|setting| &*setting.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }
}

impl<T: Flags> Args for Options<T> {
    fn augment_args(command: Command) -> Command {
        T::add_to(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::add_to(command)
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

/// Adds a flag for each option of `settings` that `command` lacks. The flag's id is the option's name.
pub(crate) fn add_flags(mut command: Command, settings: &impl Settings) -> Command {
    // `Resources` has `threads`, since one flag sets it for every step of a command.
    for option in settings.declarations().iter().filter(|option| !option.is_library_only && option.name != "threads") {
        if command.get_arguments().all(|known| known.get_id() != option.name) {
            command = command.arg(flag(option));
        }
    }
    command
}

fn flag(option: &Declaration) -> Arg {
    let name = option.name;
    let arg = Arg::new(name).long(name.replace('_', "-")).required(option.is_required);
    let arg = arg.action(if option.is_repeated { ArgAction::Append } else { ArgAction::Set });
    let arg = described(arg, option);
    let text = |arg| with_parser(arg, name, StringValueParser::new());
    let literal = |arg| with_parser(arg, name, values::literal()).allow_hyphen_values(true);
    let (arg, label) = match option.value_type {
        ValueType::Switch if option.default == Some("true") => {
            return text(arg).long(format!("no-{}", name.replace('_', "-"))).num_args(0).default_missing_value("false");
        }
        ValueType::Switch => return text(arg).num_args(0).default_missing_value("true"),
        ValueType::Count => (text(arg), "N"),
        ValueType::Size => (text(arg), "SIZE"),
        ValueType::Seconds => (text(arg), "SECONDS"),
        ValueType::Pattern => (text(arg).allow_hyphen_values(true), "REGEX"),
        ValueType::Bytes => (literal(arg), "TEXT"),
        ValueType::Byte | ValueType::OptionalByte => (literal(arg), "BYTE"),
        ValueType::Secret => {
            let variable = format!("FRAGMENTA_{}", name.to_uppercase());
            (text(arg).allow_hyphen_values(true).env(variable).hide_env_values(true), "TEXT")
        }
        ValueType::Path => {
            let path = OsStringValueParser::new().map(OsString::into_encoded_bytes);
            (with_parser(arg, name, path).value_hint(ValueHint::FilePath), "FILE")
        }
        ValueType::Choice(names) => (with_parser(arg, name, PossibleValuesParser::new(names())), "CHOICE"),
        _ => (text(arg), "TEXT"),
    };
    arg.value_name(option.label.unwrap_or(label))
}

/// Gives `arg` the help of an option: its first sentence for `-h`, and all of it for `--help`.
fn described(arg: Arg, option: &Declaration) -> Arg {
    let help = option.help().spelled(spelling::flag);
    let help = help.trim_end_matches('.');
    let first_sentence = help.split(". ").next().unwrap_or(help);
    let (start, end) = match (option.value_type, option.default) {
        (ValueType::Switch, Some("true")) => ("Turns off this default: ", String::new()),
        (_, Some(default)) => ("", format!(" [default: {default}]")),
        (ValueType::Bytes, None) => ("", r" [escapes: \n \r \t \0 \\ \xNN]".into()),
        (ValueType::Secret, None) => ("", "; other users can see a flag, so prefer the variable".into()),
        _ => ("", String::new()),
    };
    let arg = arg.help(format!("{start}{first_sentence}{end}")).long_help(format!("{start}{help}{end}"));
    arg.hide_short_help(option.is_rare).help_heading(option.heading)
}

/// For `Command::mut_arg`: gives a flag that the command reads itself the help of the option with its name.
pub(crate) fn described_as_in(settings: impl Settings) -> impl FnOnce(Arg) -> Arg {
    move |arg| {
        let option = settings.declarations().into_iter().find(|option| arg.get_id() == option.name);
        described(arg, &option.expect("the flag has the name of an option"))
    }
}

/// Makes `arg` set the option `name` to what `parser` reads.
pub(crate) fn with_parser(arg: Arg, name: &'static str, parser: impl TypedValueParser<Value: Into<Bytes>>) -> Arg {
    arg.value_parser(parser.map(move |value| Setting(name, value.into())))
}
