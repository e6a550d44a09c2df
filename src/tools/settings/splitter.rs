//! Any splitter, as one type.

use std::any::Any;
use std::ops::Deref;

use super::{Settings, Table, Value, table};
use crate::error::{Error, ErrorKind, Result};
#[cfg(feature = "archive")]
use crate::format::archive::Archive;
use crate::{BadLine, Content, Csv, Delimiter, Json, Lines, Segments, Splitter, Xml};

/// The table of a splitter that finds items.
macro_rules! item_table {
    ($holder:ty, |$this:ident, $value:ident| $($own:tt)*) => {
        table!($holder, |$this, $value| $($own)*, batch, max_size, oversize, max_item, restorable, threads, max_decoded);
    };
}

table!(Segments, |this, value|
    size => { let mut this = this; this.options.size = value.parse()?; this },
    decompress, threads, max_decoded
);
item_table!(Delimiter, |this, value|
    sequence => { let mut this = this; this.options.sequence = value.bytes.to_vec().into(); this },
    keep, skip_empty, decompress
);
item_table!(Lines, |this, value|
    header_lines, trim, newline,
    header_prefix => this.header_prefix(value.bytes),
    record_start => this.record_start(value.text()?)?
);
item_table!(Json, |this, value|
    path => this.path(value.text()?)?,
    omit => this.omit(value.text()?)?,
    multiple, allow_nan, validate, max_depth, envelope
);
item_table!(Xml, |this, value| element => this.element(value.text()?)?, depth, multiple, envelope, max_depth);
item_table!(Csv, |this, value|
    header_rows, delimiter, escape, skip_rows, skip_empty,
    quote => this.quote(value.parse::<Option<u8>>()?)
);
#[cfg(feature = "archive")]
table!(Archive, |this, value|
    filter => this.filter(value.text()?)?,
    charset => this.charset(value.text()?)?,
    password => this.password(value.bytes),
    format, max_decoded, max_files, restorable, threads
);

/// Any of the splitters. `segments` needs the option `size`, and `delimiter` needs `sequence`. `omit` may be set many
/// times, and an empty `quote` is none.
#[derive(Debug)]
pub struct AnySplitter(Box<dyn Configurable>);

/// A splitter whose options can be set by name.
trait Configurable: Splitter {
    fn option_names(&self) -> Vec<&'static str>;

    fn set_option(&mut self, value: Value) -> Result<()>;

    fn boxed_clone(&self) -> Box<dyn Configurable>;
}

impl<S: Splitter + Table> Configurable for S {
    fn option_names(&self) -> Vec<&'static str> {
        self.names()
    }

    fn set_option(&mut self, value: Value) -> Result<()> {
        self.set(value.name, value.bytes)
    }

    fn boxed_clone(&self) -> Box<dyn Configurable> {
        Box::new(self.clone())
    }
}

impl Clone for AnySplitter {
    fn clone(&self) -> Self {
        Self(self.0.boxed_clone())
    }
}

impl Deref for AnySplitter {
    type Target = dyn Splitter;

    fn deref(&self) -> &dyn Splitter {
        &*self.0
    }
}

impl Table for AnySplitter {
    fn names(&self) -> Vec<&'static str> {
        self.0.option_names()
    }

    fn with(mut self, value: Value) -> Result<Self> {
        self.0.set_option(value).map(|()| self)
    }
}

impl AnySplitter {
    /// The splitter `segments`, `delimiter`, `lines`, `json`, `xml`, `csv` or `archive`, with its defaults.
    ///
    /// # Errors
    /// If there is no such splitter.
    pub fn new(kind: &str) -> Result<Self> {
        type Make = fn() -> Box<dyn Configurable>;
        let kinds: &[(&str, Make)] = &[
            ("segments", || Box::new(Segments::new(0))),
            ("delimiter", || Box::new(Delimiter::new(""))),
            ("lines", || Box::new(Lines::new())),
            ("json", || Box::new(Json::new())),
            ("xml", || Box::new(Xml::new())),
            ("csv", || Box::new(Csv::new())),
            #[cfg(feature = "archive")]
            ("archive", || Box::new(Archive::new())),
        ];
        Ok(Self(Value { name: "kind", bytes: kind.as_bytes() }.choose(kinds)?()))
    }

    /// Checks the options against each other, as every split does.
    ///
    /// # Errors
    /// If one is missing, out of range, or contradicts another. The message starts with its name.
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
        let Some(json) = (&mut *self.0 as &mut dyn Any).downcast_mut::<Json>() else {
            return Err(Error::option("rejects", "is only for JSON"));
        };
        *json = json.clone().rejects(sink);
        Ok(())
    }

    /// The archive splitter, which can also extract, if this is one.
    #[cfg(feature = "archive")]
    pub fn as_archive(&self) -> Option<&Archive> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}
