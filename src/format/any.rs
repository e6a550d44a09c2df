//! A splitter that is chosen by its format's name, and configured by its options' names.

use std::any::Any;
use std::ops::Deref;

#[cfg(feature = "archive")]
use super::archive::Archive;
use super::json::{BadLine, Json};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Message, Result};
use crate::fragment::Format;
use crate::options::{Declaration, Settings, Value};
use crate::split::{ByName, Splitter};

/// Any of the built-in splitters. Its options are set through [`Settings`], and it dereferences to a [`Splitter`].
#[derive(Debug)]
pub struct AnySplitter {
    format: Format,
    splitter: Box<dyn Configurable>,
}

/// [`ByName`], in a form that a `Box` can hold.
pub(super) trait Configurable: Splitter {
    fn summary(&self) -> &'static str;
    fn examples(&self) -> &'static [&'static str];
    fn options(&self) -> Vec<Declaration>;
    fn set_option(&mut self, name: &str, value: &[u8]) -> Result<()>;
    fn boxed_clone(&self) -> Box<dyn Configurable>;
}

impl<S: ByName> Configurable for S {
    fn summary(&self) -> &'static str {
        S::SUMMARY
    }

    fn examples(&self) -> &'static [&'static str] {
        S::EXAMPLES
    }

    fn options(&self) -> Vec<Declaration> {
        self.declarations()
    }

    fn set_option(&mut self, name: &str, value: &[u8]) -> Result<()> {
        self.set(name, value)
    }

    fn boxed_clone(&self) -> Box<dyn Configurable> {
        Box::new(self.clone())
    }
}

pub(super) type Make = fn() -> Box<dyn Configurable>;

pub(super) fn make<S: ByName>() -> Box<dyn Configurable> {
    Box::new(S::unconfigured())
}

impl Clone for AnySplitter {
    fn clone(&self) -> Self {
        Self { format: self.format, splitter: self.splitter.boxed_clone() }
    }
}

impl Deref for AnySplitter {
    type Target = dyn Splitter;

    fn deref(&self) -> &dyn Splitter {
        &*self.splitter
    }
}

impl Settings for AnySplitter {
    fn declarations(&self) -> Vec<Declaration> {
        self.splitter.options()
    }

    fn set(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<()> {
        self.splitter.set_option(name, value.as_ref())
    }
}

impl AnySplitter {
    /// The splitter of the format with this name, such as `json`, with its defaults.
    ///
    /// # Errors
    /// If there is no such splitter.
    pub fn new(kind: &str) -> Result<Self> {
        let kinds: Vec<_> = Self::ALL.iter().map(|entry| (entry.0.name(), entry)).collect();
        let &(format, make) = Value { name: "kind", bytes: kind.as_bytes() }.choose(&kinds)?;
        Ok(Self { format, splitter: make() })
    }

    /// The splitter of each format, with its defaults.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::ALL.iter().map(|&(format, make)| Self { format, splitter: make() })
    }

    /// The format of its fragments.
    pub fn format(&self) -> Format {
        self.format
    }

    /// What its items are, in a few words.
    pub fn summary(&self) -> &'static str {
        self.splitter.summary()
    }

    /// Typical uses. Each is the name of a file, and then options with their values.
    pub fn examples(&self) -> impl Iterator<Item = Message> {
        self.splitter.examples().iter().map(|example| Message::from_template(example, []))
    }

    /// Checks the options against each other, as every split does.
    ///
    /// # Errors
    /// If one is missing, out of range, or contradicts another.
    pub fn check(&self) -> Result<()> {
        match self.stream(Content::default().into()) {
            Err(error) if error.kind() == ErrorKind::InvalidOption => Err(error),
            _ => Ok(()),
        }
    }

    /// As [`Json::rejects`].
    ///
    /// # Errors
    /// If this is another splitter.
    pub fn rejects(&mut self, sink: impl Fn(BadLine) -> Result<()> + Send + Sync + 'static) -> Result<()> {
        self.change("rejects", |json: Json| json.rejects(sink))
    }

    /// Changes the splitter with its own methods, for an option that is a function and so has no text.
    ///
    /// # Errors
    /// If it is not an `S`. The error says that `option` does not apply.
    pub fn change<S: Splitter + Clone>(&mut self, option: &str, change: impl FnOnce(S) -> S) -> Result<()> {
        let Some(splitter) = (&mut *self.splitter as &mut dyn Any).downcast_mut::<S>() else {
            return Err(Error::option(option, format!("is not an option for {}", self.format.name())));
        };
        *splitter = change(splitter.clone());
        Ok(())
    }

    /// The archive splitter, which can also extract, if this is one.
    #[cfg(feature = "archive")]
    pub fn as_archive(&self) -> Option<&Archive> {
        (&*self.splitter as &dyn Any).downcast_ref()
    }
}
