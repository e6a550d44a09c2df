//! The options of what reads and writes files and folders.

use std::path::PathBuf;

use super::{JoinSettings, MergeFormat, table};
use crate::error::{Error, Result};
#[cfg(feature = "record")]
use crate::record::BadRecords;
#[cfg(feature = "record")]
use crate::record::Partition;
use crate::store::folder::{Folder, Writer};
use crate::{AttributeFile, Compactor, Framing, OutputOptions, Oversize};

table!(AttributeFile, |this, value| max_size);
table!(OutputOptions, |this, value| replace, sync, mode);
table!(Writer, |this, value| force, sync, max_files, mode, compress, threads);

// `by` is `NAME=RECORDPATH`. It and `grok_patterns` may be set many times.
#[cfg(feature = "record")]
table!(Partition, |this, value|
    by => value.pair("NAME=RECORDPATH").and_then(|(name, path)| this.by(name, path))?,
    from, to, multiple, batch, max_size, oversize, max_partitions, max_item, allow_unmatched, threads,
    header_rows, delimiter, quote, escape, skip_rows, skip_empty, allow_nan, depth,
    schema => this.schema(value.text()?)?,
    path => this.path(value.text()?)?,
    element => this.element(value.text()?)?,
    grok => this.grok(value.text()?),
    grok_patterns => this.grok_patterns(value.text()?)?,
    prefix => this.prefix(value.text()?),
    rejects => this.rejects(value.choose(&[("fail", &BadRecords::Fail), ("keep", &BadRecords::Keep)])?.clone()),
    rejects_file => this.rejects(BadRecords::File(value.path()?, OutputOptions::new()))
);

/// The options of a [`Folder`]: `edited`, `skip_missing`, `map`, `threads` and those of a [`Framing`].
#[derive(Clone, Debug, Default)]
pub struct FolderSettings {
    edited: bool,
    skip_missing: bool,
    threads: usize,
    no_map: bool,
    framing: Framing,
}

table!(FolderSettings, |this, value|
    edited => Self { edited: value.parse()?, ..this },
    skip_missing => Self { skip_missing: value.parse()?, ..this },
    map => Self { no_map: !value.parse::<bool>()?, ..this },
    threads => Self { threads: value.parse()?, ..this };
    ..framing
);

impl FolderSettings {
    /// As [`Folder::open`], with its errors.
    pub fn open(&self, path: impl Into<PathBuf>) -> Result<Folder> {
        let folder = Folder::open_with(path, !self.no_map)?.edited(self.edited).skip_missing(self.skip_missing);
        Ok(folder.threads(self.threads).framing(self.framing.clone()))
    }
}

/// The options of a [`Compactor`], which needs `max_size`, and of [`JoinSettings`].
#[derive(Clone, Debug, Default)]
pub struct CompactorSettings {
    max_size: Option<u64>,
    max_entries: Option<u64>,
    oversize: Option<Oversize>,
    join: JoinSettings,
}

table!(CompactorSettings, |this, value|
    max_size => Self { max_size: Some(value.parse()?), ..this },
    max_entries => Self { max_entries: Some(value.parse()?), ..this },
    oversize => Self { oversize: Some(value.parse()?), ..this };
    ..join
);

impl CompactorSettings {
    /// For a caller that does not want files concatenated by default.
    ///
    /// # Errors
    /// If there is neither a format nor a framing.
    pub fn require_format(&self) -> Result<()> {
        self.join.file_format().map(drop)
    }

    /// Makes the compactor.
    ///
    /// # Errors
    /// If `max_size` is missing, or `format` contradicts the framing.
    pub fn build(&self) -> Result<Compactor> {
        let compactor =
            Compactor::new(self.max_size.ok_or_else(|| Error::option("max_size", "is needed"))?).map(!self.join.no_map);
        let compactor = self.max_entries.into_iter().fold(compactor, Compactor::max_entries);
        let compactor = self.oversize.into_iter().fold(compactor, Compactor::oversize);
        let format = self.join.format()?;
        #[cfg(feature = "archive")]
        if let Some(writer) = self.join.merge.archive()? {
            return Ok(compactor.archive(writer));
        }
        match format {
            Some(MergeFormat::Documents(format)) => Ok(compactor.format(self.join.documents(format)?)),
            #[cfg(feature = "record")]
            Some(MergeFormat::Avro) => Ok(compactor.avro()),
            _ => Ok(compactor.framing(self.join.merge.framing.clone())),
        }
    }
}
