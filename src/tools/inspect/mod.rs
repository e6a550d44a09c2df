//! Says what a file is, what repeats in it and how to split it, from its start alone.
//!
//! ```
//! use fragmenta::{Content, Format, inspect::Report};
//!
//! let dump = Content::from(r#"{"day": 1, "new orders": [{"id": 1}, {"id": 2}]}"#).with_name("my dump.json");
//! let report = Report::of(dump)?;
//! assert_eq!((report.format, report.groups[0].count), (Format::Json, 2));
//! assert_eq!(report.command(), r#"fragmenta split json 'my dump.json' --path '$["new orders"]' -o parts"#);
//! # Ok::<(), fragmenta::Error>(())
//! ```

mod head;
mod json;
mod print;
mod shell;
mod text;
mod xml;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use self::head::Head;
use crate::content::Source;
use crate::content::decode::Compression;
use crate::error::{Error, Message, Result, message};
use crate::fragment::Format;

/// With more items than this, a file for each is not what anyone wants.
const MOST_FILES: u64 = 1000;
const MOST_GROUPS: usize = 10;

/// What the start of a source shows. It prints as a few lines for a person to read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The source's name.
    pub path: Option<PathBuf>,
    /// The source's size as it is stored, unless it is a pipe.
    pub size: Option<u64>,
    /// How the source is compressed.
    pub compression: Option<Compression>,
    /// The bytes that were read, after decompression: 8 MiB at most.
    pub examined: u64,
    /// Whether those were all. If not, every count is of the start alone.
    pub is_whole: bool,
    /// The splitter to use: [`Format::Segments`] for binary data with no known structure.
    pub format: Format,
    /// The format in words, such as `JSON Lines`.
    pub description: String,
    /// The encoding of text, such as `UTF-8`.
    pub encoding: Option<String>,
    /// What repeats, with the best choice first.
    pub groups: Vec<Group>,
    /// The dialect and the columns of CSV.
    pub table: Option<Table>,
    /// What else a person should know.
    pub notes: Vec<Message>,
    /// The fault that a split would stop at, if there is one in what was read.
    pub problem: Option<Error>,
    /// The command's options that pick the items.
    options: Vec<(&'static str, Option<String>)>,
}

/// Items of one kind, counted as far as the source was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// A JSONPath for [`Json::path`](crate::Json::path), an element's name, `rows` or `lines`.
    pub name: String,
    /// The number of complete items.
    pub count: u64,
    /// Their size together.
    pub bytes: u64,
    /// The size of the largest.
    pub largest: u64,
}

/// The shape of a CSV file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// The byte between fields.
    pub delimiter: u8,
    /// The byte around fields that need it.
    pub quote: Option<u8>,
    /// A backslash, if the rows line up better with it.
    pub escape: Option<u8>,
    /// The rows above the header.
    pub title_rows: u64,
    /// The names in the header.
    pub columns: Vec<String>,
}

/// The part of a report that depends on the format.
#[derive(Default)]
struct Findings {
    format: Format,
    description: String,
    declared_encoding: Option<String>,
    groups: Vec<Group>,
    table: Option<Table>,
    notes: Vec<Message>,
    problem: Option<Error>,
    options: Vec<(&'static str, Option<String>)>,
}

impl Report {
    /// Reads the start of `source`.
    ///
    /// # Errors
    /// If reading fails. Input that is broken gives a report, with a [`problem`](Self::problem).
    pub fn of(source: impl Into<Source>) -> Result<Self> {
        let source = source.into();
        let (label, size) = (source.label().clone(), source.content().map(|content| content.len() as u64));
        let head = Head::read(source).map_err(|error| label.add_path(error))?;
        let (found, is_text) = match binary(&head) {
            Some(found) => (found, false),
            None => (structured(&head)?.map_or_else(|| text::lines(&head), Ok)?, true),
        };
        let Findings { format, description, declared_encoding, mut groups, table, notes, problem, options } = found;
        groups.truncate(MOST_GROUPS);
        Ok(Self {
            path: label.path.as_deref().map(Path::to_owned),
            size,
            compression: head.compression,
            examined: head.bytes.len() as u64,
            is_whole: head.is_whole,
            format,
            description,
            encoding: is_text.then(|| head.encoding(declared_encoding)),
            groups,
            table,
            notes,
            problem: problem.or(head.fault).map(|error| label.add_path(error)),
            options,
        })
    }

    /// The arguments of a `fragmenta` command that splits the source into a folder.
    pub fn arguments(&self) -> Vec<OsString> {
        let file = match self.path.as_deref() {
            Some(path) if path.as_os_str().as_encoded_bytes().starts_with(b"-") => Path::new(".").join(path),
            path => path.unwrap_or(Path::new("-")).into(),
        };
        let batching = match self.format {
            format if format == Format::Archive => None,
            format if format == Format::Segments => Some(("size", if self.is_whole { "1MB" } else { "100MB" })),
            _ if !self.is_whole => Some(("max_size", "100MB")),
            _ if self.groups.first().is_some_and(|group| group.count > MOST_FILES) => Some(("batch", "1000")),
            _ => None,
        };
        let mut arguments = vec!["split".into(), self.format.name().into(), file.into()];
        for (name, value) in
            self.options.iter().cloned().chain(batching.map(|(name, value)| (name, Some(value.into()))))
        {
            arguments.push(format!("--{}", name.replace('_', "-")).into());
            arguments.extend(value.map(OsString::from));
        }
        arguments.extend(["-o".into(), "parts".into()]);
        arguments
    }

    /// That command, quoted for a POSIX shell.
    pub fn command(&self) -> String {
        self.arguments().iter().fold("fragmenta".into(), |line, word| line + " " + &shell::quote(word))
    }
}

impl Group {
    fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    fn add(&mut self, item: &[u8]) {
        self.add_all(1, item.len() as u64, item.len() as u64);
    }

    fn add_all(&mut self, count: u64, bytes: u64, largest: u64) {
        (self.count, self.bytes, self.largest) = (self.count + count, self.bytes + bytes, self.largest.max(largest));
    }

    /// The greatest is the best to split at.
    fn merit(&self) -> (bool, u64) {
        (self.count > 1, self.bytes)
    }
}

fn structured(head: &Head) -> Result<Option<Findings>> {
    for examine in [json::examine, xml::examine, text::table] {
        if let Some(found) = examine(head)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn binary(head: &Head) -> Option<Findings> {
    // An empty tar starts with zeros, but so does many a disk image.
    #[cfg(feature = "archive")]
    if let Some(archive) = crate::format::archive::ArchiveFormat::detect(&head.bytes, &crate::Attributes::new())
        && head.bytes[0] != 0
    {
        let description = format!("{} archive", archive.name());
        return Some(Findings { format: Format::Archive, description, ..Findings::default() });
    }
    let mut found = Findings { format: Format::Segments, description: "binary data".into(), ..Findings::default() };
    if head.bytes.starts_with(b"Obj\x01") {
        found.description = "Avro container".into();
        found.notes.push(message!("to cut it into whole containers, partition it with `batch` or `max_size`"));
        return Some(found);
    }
    head.is_binary().then_some(found)
}
