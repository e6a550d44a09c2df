//! Text for a person that knows where it names options, so that each interface can spell them its own way.

use std::borrow::Borrow;
use std::fmt::{self, Display, Write};
use std::ops::{Add, Deref, Range};

/// Makes a [`Message`] that names options. In the template, an option stands in backticks, alone or as `name=value`.
///
/// Each `{}` takes the next argument, and there are no other placeholders. An argument is always plain text, so
/// backticks in what a user wrote name no option.
///
/// ```
/// let hint = fragmenta::message!("{} is too long: raise `max_size`, or set `oversize=allow`", "`a`");
/// assert_eq!(hint, "`a` is too long: raise max_size, or set oversize=allow");
///
/// let loud = hint.spelled(|name, value| name.to_uppercase() + value.map_or("", |_| "=..."));
/// assert_eq!(loud, "`a` is too long: raise MAX_SIZE, or set OVERSIZE=...");
/// ```
#[macro_export]
macro_rules! message {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::Message::from_template::<{ $crate::Message::placeholders($template) }>($template, [$(&$argument),*])
    };
}

/// An error's message, a hint or a note. It reads as a `str`, in which options have the names of their methods.
///
/// A message that is made from a string names no option. [`message!`](crate::message!) makes one that does.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Message {
    text: String,
    mentions: Vec<Mention>,
}

/// One place where a message names an option.
#[derive(Clone, PartialEq, Eq)]
struct Mention {
    span: Range<usize>,
    name: String,
    value: Option<String>,
}

impl Message {
    /// Just the name of an option.
    pub fn option(name: &str) -> Self {
        Self::mention(name.into(), name, None)
    }

    fn mention(text: String, name: &str, value: Option<&str>) -> Self {
        let mention = Mention { span: 0..text.len(), name: name.into(), value: value.map(String::from) };
        Self { text, mentions: vec![mention] }
    }

    /// The names of the options in the message, in order.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.mentions.iter().map(|mention| &*mention.name)
    }

    /// The same message, with each option as `spell` writes it. That is given the name, and the value if there is one.
    #[must_use]
    pub fn spelled(&self, spell: impl Fn(&str, Option<&str>) -> String) -> Self {
        let (mut spelled, mut copied) = (Self::default(), 0);
        for Mention { span, name, value } in &self.mentions {
            let option = Self::mention(spell(name, value.as_deref()), name, value.as_deref());
            spelled = spelled + &self.text[copied..span.start] + option;
            copied = span.end;
        }
        spelled + &self.text[copied..]
    }

    /// Counts the `{}` in a template while it is compiled, so that a wrong number of arguments does not compile.
    #[doc(hidden)]
    pub const fn placeholders(template: &str) -> usize {
        let (mut rest, mut count) = (template.as_bytes(), 0);
        loop {
            rest = match rest {
                [] => return count,
                [b'{', b'}', rest @ ..] => {
                    count += 1;
                    rest
                }
                [b'{', ..] => panic!("the only placeholder of a message is an empty pair of braces"),
                [_, rest @ ..] => rest,
            };
        }
    }

    #[doc(hidden)]
    #[cold]
    pub fn from_template<const N: usize>(template: &'static str, arguments: [&dyn Display; N]) -> Self {
        let mut arguments = arguments.into_iter();
        let mut message = Self::default();
        // The pieces between the backticks are text and options by turns.
        for (number, piece) in template.split('`').enumerate() {
            let mut literals = piece.split("{}");
            let mut text = String::from(literals.next().unwrap_or_default());
            for (literal, argument) in literals.zip(&mut arguments) {
                let _ = write!(text, "{argument}{literal}");
            }
            message = match text.split_once('=') {
                _ if number % 2 == 0 => message + text,
                Some((name, value)) => message + Self::mention(text.clone(), name, Some(value)),
                None => message + Self::option(&text),
            };
        }
        message
    }
}

impl<T: Into<Message>> Add<T> for Message {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        let (more, shift) = (more.into(), self.text.len());
        self.text += &more.text;
        for mention in more.mentions {
            self.mentions.push(Mention { span: mention.span.start + shift..mention.span.end + shift, ..mention });
        }
        self
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, mentions: Vec::new() }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        String::from(text).into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<fmt::Arguments<'_>> for Message {
    fn from(text: fmt::Arguments<'_>) -> Self {
        text.to_string().into()
    }
}

impl From<Message> for String {
    fn from(message: Message) -> Self {
        message.text
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Borrow<str> for Message {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<&str> for Message {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.text)
    }
}
