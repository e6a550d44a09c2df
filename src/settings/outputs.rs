//! The options of what reads and writes files and folders.

use std::path::PathBuf;

use super::merging::{Joining, MergeSettings};
use super::{Table, Value, table};
use crate::error::{Error, Result};
use crate::folder::{Folder, Writer};
#[cfg(feature = "record")]
use crate::record::{Partition, Rejects};
use crate::{AttributeFile, Compactor, Framing, OutputOptions, Oversize};

table!(AttributeFile, |this, value| max_size, ; _ => value.unknown()?);
table!(OutputOptions, |this, value| replace sync mode, ; _ => value.unknown()?);
table!(Writer, |this, value| force sync max_files mode compress threads, ; _ => value.unknown()?);

// `by` is `NAME=RECORDPATH`, and may be set many times.
#[cfg(feature = "record")]
table!(Partition, |this, value|
    from to multiple batch max_size oversize max_partitions max_item allow_unmatched threads
    header_rows delimiter quote escape skip_rows allow_nan depth,
    schema? path? element? grok_patterns?;
    "by" => value.pair("NAME=RECORDPATH").and_then(|(name, path)| this.by(name, path))?,
    "grok" => this.grok(value.text()?),
    "prefix" => this.prefix(value.text()?),
    "rejects" => this.rejects(value.choose(&[("fail", &Rejects::Fail), ("keep", &Rejects::Keep)])?.clone()),
    "rejects_file" => this.rejects(Rejects::File(value.path()?, OutputOptions::new())),
    _ => value.unknown()?
);

/// The options of a [`Folder`]: `edited`, `skip_missing`, `threads` and those of a [`Framing`].
#[derive(Clone, Debug, Default)]
pub struct FolderSettings {
    edited: bool,
    skip_missing: bool,
    threads: usize,
    framing: Framing,
}

impl Table for FolderSettings {
    fn with(mut self, value: Value) -> Result<Self> {
        match value.name {
            "edited" => self.edited = value.parse()?,
            "skip_missing" => self.skip_missing = value.parse()?,
            "threads" => self.threads = value.parse()?,
            _ => self.framing = self.framing.with(value)?,
        }
        Ok(self)
    }
}

impl FolderSettings {
    /// As [`Folder::open`], with its errors.
    pub fn open(&self, path: impl Into<PathBuf>) -> Result<Folder> {
        let folder = Folder::open(path)?.edited(self.edited).skip_missing(self.skip_missing);
        Ok(folder.threads(self.threads).framing(self.framing.clone()))
    }
}

/// The options of a [`Compactor`], which needs `max_size`, and of [`MergeSettings`].
#[derive(Clone, Debug, Default)]
pub struct CompactorSettings {
    max_size: Option<u64>,
    max_entries: Option<u64>,
    oversize: Option<Oversize>,
    merge: MergeSettings,
}

impl Table for CompactorSettings {
    fn with(mut self, value: Value) -> Result<Self> {
        match value.name {
            "max_size" => self.max_size = Some(value.parse()?),
            "max_entries" => self.max_entries = Some(value.parse()?),
            "oversize" => self.oversize = Some(value.parse()?),
            _ => self.merge = self.merge.with(value)?,
        }
        Ok(self)
    }
}

impl CompactorSettings {
    /// Makes the compactor.
    ///
    /// # Errors
    /// If `max_size` is missing, or `format` is `avro` or contradicts the framing.
    pub fn build(&self) -> Result<Compactor> {
        let compactor = Compactor::new(self.max_size.ok_or_else(|| Error::option("max_size", "is needed"))?);
        let compactor = self.max_entries.into_iter().fold(compactor, Compactor::max_entries);
        let compactor = self.oversize.into_iter().fold(compactor, Compactor::oversize);
        #[cfg(feature = "archive")]
        if let Some(writer) = self.merge.archive()? {
            return Ok(compactor.archive(writer));
        }
        match self.merge.format()? {
            Some(Joining::Documents(format)) => Ok(compactor.format(format)),
            #[cfg(feature = "record")]
            Some(Joining::Avro) => Err(Error::option("format", "avro files cannot be joined under max_size")),
            _ => Ok(compactor.framing(self.merge.framing.clone())),
        }
    }
}
