//! The options of a merge.

use super::table;
use crate::error::{Error, Result};
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveFormat;
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveWriter;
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

table!(Framing, |this, value|
    header => this.header(value.bytes),
    demarcator => this.demarcator(value.bytes),
    footer => this.footer(value.bytes),
    header_file => this.header_file(value.path()?)?,
    demarcator_file => this.demarcator_file(value.path()?)?,
    footer_file => this.footer_file(value.path()?)?
);

table!(MergeSettings, |this, value|
    format => Self { format: Some(value.parse()?), ..this },
    attribute_strategy => Self { strategy: value.parse()?, ..this },
    level => Self { level: Some(value.parse()?), ..this },
    keep_path => Self { keep_path: Some(value.parse()?), ..this },
    threads => Self { threads: value.parse()?, ..this };
    ..framing
);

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
        let writer = self.keep_path.into_iter().fold(ArchiveWriter::new(format), ArchiveWriter::keep_path);
        self.level.into_iter().try_fold(writer.threads(self.threads), ArchiveWriter::level).map(Some)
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
