//! What the interfaces know of an option.

use crate::error::Message;

/// The kind of value that an option takes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ValueType {
    /// `true` or `false`.
    Switch,
    /// A whole number from 0.
    Count,
    /// A number of bytes, which may have a unit, as in `10MB`.
    Size,
    /// A number of seconds, such as `0.5`.
    Seconds,
    /// UTF-8 text.
    Text,
    /// A regular expression or a Grok pattern.
    Pattern,
    /// Any bytes. The command takes them with escapes, such as `\n`.
    Bytes,
    /// One byte.
    Byte,
    /// One byte, or no bytes to say that there is none.
    OptionalByte,
    /// Bytes that must not be shown.
    Secret,
    /// The path of a file.
    Path,
    /// One of the names that this function gives.
    Choice(fn() -> Vec<&'static str>),
}

/// One option: its name, type, default and help, and how an interface should offer it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Declaration {
    /// The name of its builder method, such as `max_size`.
    pub name: &'static str,
    /// What it takes.
    pub value_type: ValueType,
    /// The value that it has unless it is set, where a value can say that. A switch with none is off.
    pub default: Option<&'static str>,
    /// What stands for the value in the command's help, where the type does not say enough.
    pub label: Option<&'static str>,
    /// The section of the command's help.
    pub heading: Option<&'static str>,
    /// Whether it must be set.
    pub is_required: bool,
    /// Whether Python takes it without its name. A required option is taken so too.
    pub is_positional: bool,
    /// Whether each use adds a value, and does not replace the last.
    pub is_repeated: bool,
    /// Whether the command's short help leaves it out.
    pub is_rare: bool,
    /// Whether the command has no flag for it, because it sets the option itself or has no use for it.
    pub is_library_only: bool,
    help: &'static str,
}

impl Declaration {
    pub(crate) fn new(name: &'static str, value_type: ValueType, help: &'static str) -> Self {
        Self {
            name,
            value_type,
            default: None,
            label: None,
            heading: None,
            is_required: false,
            is_positional: false,
            is_repeated: false,
            is_rare: false,
            is_library_only: false,
            help,
        }
    }

    /// What it does, in whole sentences. The first can stand alone.
    pub fn help(&self) -> Message {
        Message::from_template(self.help.trim_start(), [])
    }

    pub(crate) fn by_default(self, value: &'static str) -> Self {
        Self { default: Some(value), ..self }
    }

    pub(crate) fn label(self, label: &'static str) -> Self {
        Self { label: Some(label), ..self }
    }

    pub(crate) fn under(self, heading: &'static str) -> Self {
        Self { heading: Some(heading), ..self }
    }

    pub(crate) fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub(crate) fn positional(self) -> Self {
        Self { is_positional: true, ..self }
    }

    pub(crate) fn repeated(self) -> Self {
        Self { is_repeated: true, ..self }
    }

    pub(crate) fn rare(self) -> Self {
        Self { is_rare: true, ..self }
    }

    pub(crate) fn library_only(self) -> Self {
        Self { is_library_only: true, ..self }
    }
}
