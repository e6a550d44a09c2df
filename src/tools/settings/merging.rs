//! The options of a merge.

use std::path::PathBuf;

use crate::error::{Error, Result};
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveFormat;
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveWriter;
use crate::options::{Literal, Options, Table, options, threads};
use crate::{AttributeStrategy, Format, Framing, MergeOptions};

/// How fragments or files are put together: `header`, `demarcator` and `footer` (each also with `_file`),
/// `attribute_strategy`, `format`, and for an archive `level`, `keep_path` and `threads`.
///
/// `format` is `concat`, `tar`, `zip` or `flowfile`, and for files also `json`, `xml`, `csv` or `avro`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "archive"), allow(dead_code))]
pub struct MergeSettings {
    pub(super) framing: Framing,
    strategy: AttributeStrategy,
    format: Option<MergeFormat>,
    level: Option<u32>,
    keep_path: Option<bool>,
    threads: usize,
}

/// The option `format` of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MergeFormat {
    /// The bytes as they are, under any framing.
    Concat,
    /// One array, root or table.
    Documents(Format),
    /// An entry for each input.
    #[cfg(feature = "archive")]
    Archive(ArchiveFormat),
    /// One Avro container.
    #[cfg(feature = "record")]
    Avro,
}

impl Options for Framing {
    fn table() -> Table<Self> {
        options!(|framing: Self| {
            /// Text to put first. Any framing joins whole fragments or files, and restores nothing.
            header: Literal;
            /// Text to put between them.
            demarcator: Literal;
            /// Text to put last.
            footer: Literal;
            /// Take the header from this file.
            header_file: PathBuf [rare()];
            /// Take the demarcator from this file.
            demarcator_file: PathBuf [rare()];
            /// Take the footer from this file.
            footer_file: PathBuf [rare()];
        })
        .under("Framing")
    }
}

impl Options for MergeSettings {
    fn table() -> Table<Self> {
        options!(|merge: Self| {
            /// Join the inputs as they are, as one array, root or table, or in an archive.
            format: MergeFormat [label("FORMAT")] => Self { format: Some(format), ..merge };
            /// Keep the attributes that are common to all fragments, or those with a unique value.
            attribute_strategy: AttributeStrategy = "common" [library_only()] => Self { strategy: attribute_strategy, ..merge };
            /// How hard a zip is compressed, from 0 (not at all) to 9. The default is 6.
            level: u32 [rare()] => Self { level: Some(level), ..merge };
            /// Name an archive's entries with their folders.
            keep_path: bool = true [rare()] => Self { keep_path: Some(keep_path), ..merge };
        })
.and(threads(|merge, threads| Self { threads, ..merge })).and(Framing::table().within(|merge| &mut merge.framing))
    }
}

impl MergeSettings {
    /// The format, once it is known to go with the framing.
    pub(super) fn format(&self) -> Result<Option<MergeFormat>> {
        if self.framing.is_given() && self.format.is_some_and(|format| format != MergeFormat::Concat) {
            return Err(Error::option("format", "must be concat beside a header, a demarcator or a footer"));
        }
        let of_archive = self.level.map(|_| "level").or(self.keep_path.map(|_| "keep_path"));
        match (of_archive, self.format) {
            (Some(name), Some(MergeFormat::Documents(_))) => Err(Error::option(name, "is only for an archive")),
            _ => Ok(self.format),
        }
    }

    /// The writer of the archive that `format` names, if it names one.
    ///
    /// # Errors
    /// If a framing is given too, or `level` is out of range.
    #[cfg(feature = "archive")]
    pub fn archive(&self) -> Result<Option<ArchiveWriter>> {
        let Some(MergeFormat::Archive(format)) = self.format()? else { return Ok(None) };
        let mut writer = ArchiveWriter::new(format).threads(self.threads);
        if let Some(keep_path) = self.keep_path {
            writer = writer.keep_path(keep_path);
        }
        if let Some(level) = self.level {
            writer = writer.level(level)?;
        }
        Ok(Some(writer))
    }

    /// The options for merging fragments.
    ///
    /// # Errors
    /// If `format` is only for files, or contradicts the framing.
    pub fn build(&self) -> Result<MergeOptions> {
        let options = MergeOptions::new().attribute_strategy(self.strategy);
        #[cfg(feature = "archive")]
        if let Some(writer) = self.archive()? {
            return Ok(options.container(writer));
        }
        match self.format()? {
            Some(MergeFormat::Concat) if !self.framing.is_given() => Ok(options.framing(Framing::new().demarcator(""))),
            None | Some(MergeFormat::Concat) => Ok(options.framing(self.framing.clone())),
            Some(_) => Err(Error::option("format", "must be concat, tar, zip or flowfile for fragments")),
        }
    }
}
