//! Any splitter, as one type.

use super::flow::{AnyFeeder, AnyStream};
use super::{Settings, Table, Value, table};
use crate::error::{Error, ErrorKind, Result};
#[cfg(feature = "archive")]
use crate::format::archive::Archive;
use crate::{Content, Csv, Delimiter, Fragments, Json, Lines, RangeSource, Reject, Segments, Source, SourceRange, Xml};

/// The table of a splitter that finds items.
macro_rules! item_table {
    ($holder:ty, |$this:ident, $value:ident| $($own:tt)*) => {
        table!($holder, |$this, $value| $($own)*, batch, max_size, oversize, max_item, restorable, threads, max_decoded);
    };
}

table!(Segments, |this, value|
    size => { let mut this = this; this.size = value.parse()?; this },
    decompress, threads, max_decoded
);
item_table!(Delimiter, |this, value|
    sequence => { let mut this = this; this.sequence = value.bytes.to_vec().into(); this },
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
#[derive(Clone, Debug)]
pub struct Splitter {
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Segments(Segments),
    Delimiter(Delimiter),
    Lines(Lines),
    Json(Json),
    Xml(Xml),
    Csv(Csv),
    #[cfg(feature = "archive")]
    Archive(Archive),
}

/// Does the same with each kind of splitter, and with an archive's unless that is given its own work.
macro_rules! each {
    ($kind:expr, $splitter:ident => $work:expr) => {
        each!($kind, $splitter => $work, $splitter => $work)
    };
    ($kind:expr, $splitter:ident => $work:expr, $archive:pat => $other:expr) => {
        match $kind {
            Kind::Segments($splitter) => $work,
            Kind::Delimiter($splitter) => $work,
            Kind::Lines($splitter) => $work,
            Kind::Json($splitter) => $work,
            Kind::Xml($splitter) => $work,
            Kind::Csv($splitter) => $work,
            #[cfg(feature = "archive")]
            Kind::Archive($archive) => $other,
        }
    };
}

impl Table for Splitter {
    fn names(&self) -> Vec<&'static str> {
        each!(&self.kind, splitter => splitter.names())
    }

    fn with(mut self, value: Value) -> Result<Self> {
        each!(&mut self.kind, splitter => splitter.set(value.name, value.bytes)).map(|()| self)
    }
}

impl Splitter {
    /// The splitter `segments`, `delimiter`, `lines`, `json`, `xml`, `csv` or `archive`, with its defaults.
    ///
    /// # Errors
    /// If there is no such splitter.
    pub fn new(kind: &str) -> Result<Self> {
        type Make = fn() -> Kind;
        let kinds: &[(&str, Make)] = &[
            ("segments", || Kind::Segments(Segments::new(0))),
            ("delimiter", || Kind::Delimiter(Delimiter::new(""))),
            ("lines", || Kind::Lines(Lines::new())),
            ("json", || Kind::Json(Json::new())),
            ("xml", || Kind::Xml(Xml::new())),
            ("csv", || Kind::Csv(Csv::new())),
            #[cfg(feature = "archive")]
            ("archive", || Kind::Archive(Archive::new())),
        ];
        Ok(Self { kind: Value { name: "kind", bytes: kind.as_bytes() }.choose(kinds)?() })
    }

    /// Checks the options against each other, as every split does.
    ///
    /// # Errors
    /// If one is missing, out of range, or contradicts another. The message starts with its name.
    pub fn check(&self) -> Result<()> {
        match self.stream(Content::default()) {
            Err(error) if error.kind() == ErrorKind::InvalidOption => Err(error),
            _ => Ok(()),
        }
    }

    /// As [`Json::rejects`].
    ///
    /// # Errors
    /// If this is another splitter.
    pub fn rejects(&mut self, sink: impl Fn(Reject) -> Result<()> + Send + Sync + 'static) -> Result<()> {
        let Kind::Json(json) = &mut self.kind else { return Err(Error::option("rejects", "is only for JSON")) };
        *json = json.clone().rejects(sink);
        Ok(())
    }

    /// The archive splitter, which can also extract, if this is one.
    #[cfg(feature = "archive")]
    pub fn as_archive(&self) -> Option<&Archive> {
        if let Kind::Archive(archive) = &self.kind { Some(archive) } else { None }
    }

    /// As [`Lines::split`], with its errors.
    #[inline]
    pub fn split(&self, content: &Content) -> Result<Fragments> {
        each!(&self.kind, splitter => splitter.split(content))
    }

    /// As [`Lines::stream`], with its errors.
    pub fn stream(&self, source: impl Into<Source>) -> Result<AnyStream> {
        let source = source.into();
        each!(&self.kind, splitter => splitter.stream(source).map(AnyStream::from))
    }

    /// As [`Lines::feeder`], with its errors.
    pub fn feeder(&self) -> Result<AnyFeeder> {
        each!(&self.kind, splitter => splitter.feeder().map(AnyFeeder::from))
    }

    /// As [`Lines::plan`], with its errors. An archive is refused.
    pub fn plan(&self, source: &RangeSource, size: u64) -> Result<Vec<SourceRange>> {
        each!(&self.kind, splitter => splitter.plan(source, size), _ => no_ranges())
    }

    /// As [`Lines::count_range`], with its errors.
    pub fn count_range(&self, source: &RangeSource, range: &SourceRange) -> Result<u64> {
        each!(&self.kind, splitter => splitter.count_range(source, range), _ => no_ranges())
    }

    /// As [`Lines::split_range`], with its errors.
    pub fn split_range(&self, source: &RangeSource, range: &SourceRange) -> Result<Fragments> {
        each!(&self.kind, splitter => splitter.split_range(source, range), _ => no_ranges())
    }
}

#[cfg(feature = "archive")]
fn no_ranges<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Unsupported, "an archive cannot be split in ranges").with_hint("use stream or split"))
}
