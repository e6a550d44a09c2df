//! Says what a file is, what repeats in it and how to split it, from its start or from all of it.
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

mod print;
mod shell;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::content::Source;
use crate::content::decode::Compression;
use crate::error::{Error, Message, Result};
use crate::format::sniff::{Description, Head, sniff};
pub use crate::format::sniff::{Group, Table};
use crate::fragment::Format;

/// The slowest decompressor gives this much in a fraction of a second.
const MOST_BYTES: u64 = 8 << 20;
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
    /// The bytes that were read, after decompression: 8 MiB at most, unless all were asked for.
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
    needs_partition: bool,
}

impl Report {
    /// Reads the start of `source`.
    ///
    /// # Errors
    /// If reading fails. Input that is broken gives a report, with a [`problem`](Self::problem).
    pub fn of(source: impl Into<Source>) -> Result<Self> {
        Self::read(source.into(), |source| {
            let (reader, label) = source.into_reader();
            Head::read(reader, &label, MOST_BYTES)
        })
    }

    /// Reads all of `source`. Large input that is compressed or comes from a pipe passes through a temporary file.
    ///
    /// # Errors
    /// As [`of`](Self::of).
    pub fn of_all(source: impl Into<Source>) -> Result<Self> {
        Self::read(source.into(), Head::read_all)
    }

    fn read(source: Source, read_head: fn(Source) -> Result<Head>) -> Result<Self> {
        let (label, size) = (source.label().clone(), source.content().map(|content| content.len() as u64));
        let head = read_head(source)?;
        let (_, describer) = sniff(&head)?;
        let Description { format, words, encoding, mut groups, table, needs_partition, mut notes, problem, options } =
            describer.describe(&head)?;
        crate::content::check_mapped(&head.bytes)?;
        groups.truncate(MOST_GROUPS);
        if head.has_doubled_mark() {
            notes.push("the text starts with two byte order marks".into());
        }
        Ok(Self {
            path: label.path.as_deref().map(Path::to_owned),
            size,
            compression: head.compression,
            examined: head.bytes.len() as u64,
            is_whole: head.is_whole,
            format,
            description: words,
            encoding,
            groups,
            table,
            notes,
            problem: problem.or(head.fault).map(|error| label.add_path(error)),
            options,
            needs_partition,
        })
    }

    /// The arguments of a `fragmenta` command that splits the source into a folder.
    pub fn arguments(&self) -> Vec<OsString> {
        let file = match self.path.as_deref() {
            Some(path) if path.as_os_str().as_encoded_bytes().starts_with(b"-") => Path::new(".").join(path),
            path => path.unwrap_or(Path::new("-")).into(),
        };
        let batching = match self.groups.first() {
            _ if !self.is_whole && (self.encoding.is_some() || self.needs_partition) => {
                Some(("max_size", Some("100MB".into())))
            }
            Some(group) if group.count > MOST_FILES => Some(("batch", Some("1000".into()))),
            _ => None,
        };
        let mut arguments = match self.needs_partition {
            true => vec!["partition".into(), file.into()],
            false => vec!["split".into(), self.format.name().into(), file.into()],
        };
        for (name, value) in self.options.iter().cloned().chain(batching) {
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
