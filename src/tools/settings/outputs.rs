//! The options of what reads and writes files and folders.

use std::path::PathBuf;

use super::{JoinSettings, MergeFormat};
use crate::error::{Error, Result};
use crate::options::{Options, Size, Table, map, options, threads};
use crate::store::folder::{Folder, Writer};
use crate::{AttributeFile, Compactor, Compression, Framing, OutputOptions, Oversize};

impl Options for AttributeFile {
    fn table() -> Table<Self> {
        options!(|file: Self| {
            /// Refuse a longer file.
            max_size: Size = "1MiB";
        })
    }
}

impl Options for OutputOptions {
    fn table() -> Table<Self> {
        options!(|output: Self| {
            /// Replace a file that is there already.
            replace: bool;
            /// Wait until the output is on the disk.
            sync: bool;
            /// The file's Unix permissions.
            mode: u32;
        })
    }
}

impl Options for Writer {
    fn table() -> Table<Self> {
        options!(|writer: Self| {
            /// Replace a folder that holds nothing but fragmenta's own files.
            force: bool [under("Output")];
            /// Wait until the output is on the disk.
            sync: bool [rare(), under("Output")];
            /// Refuse to write more files than this.
            max_files: u64 = 1000000 [rare(), under("Output")];
            /// The files' Unix permissions.
            mode: u32 [library_only()];
            /// Compress each part.
            compress: Compression [label("FORMAT"), under("Output")];
        })
        .and(threads(Self::threads))
    }
}

/// The options of a [`Folder`]: `edited`, `skip_missing`, `map`, `threads` and those of a [`Framing`].
#[derive(Clone, Debug, Default)]
pub struct FolderSettings {
    edited: bool,
    skip_missing: bool,
    threads: usize,
    no_map: bool,
    framing: Framing,
}

impl Options for FolderSettings {
    fn table() -> Table<Self> {
        options!(|folder: Self| {
            /// Take a folder's changed parts as edits, and not as errors.
            edited: bool => Self { edited, ..folder };
            /// Leave out the parts that were removed from a folder.
            skip_missing: bool => Self { skip_missing, ..folder };
        })
        .and(map(|folder, map| Self { no_map: !map, ..folder }))
        .and(threads(|folder, threads| Self { threads, ..folder }))
        .and(Framing::table().within(|folder| &mut folder.framing))
    }
}

impl FolderSettings {
    /// As [`Folder::open`], with its errors.
    pub fn open(&self, path: impl Into<PathBuf>) -> Result<Folder> {
        let folder = Folder::open_with(path, !self.no_map)?.edited(self.edited).skip_missing(self.skip_missing);
        Ok(folder.threads(self.threads).framing(self.framing.clone()))
    }
}

/// The options of a [`Compactor`], which needs `max_size`, and of [`JoinSettings`].
#[derive(Clone, Debug)]
pub struct CompactorSettings {
    max_size: Option<u64>,
    max_entries: Option<u64>,
    oversize: Oversize,
    join: JoinSettings,
}

impl Default for CompactorSettings {
    fn default() -> Self {
        Self { max_size: None, max_entries: None, oversize: Oversize::Allow, join: JoinSettings::default() }
    }
}

impl Options for CompactorSettings {
    fn table() -> Table<Self> {
        options!(|compactor: Self| {
            /// Join the files into as few as fit this size each, in a new folder.
            max_size: Size => Self { max_size: Some(max_size), ..compactor };
            /// Put at most this many files in each.
            max_entries: u64 [rare()] => Self { max_entries: Some(max_entries), ..compactor };
            /// What to do with a file that is too big for `max_size`. With allow, it gets a file of its own.
            oversize: Oversize = "allow" [label("ACTION"), rare()] => Self { oversize, ..compactor };
        })
        .under("Output")
        .and(JoinSettings::table().within(|compactor| &mut compactor.join))
    }
}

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
        let compactor = Compactor::new(self.max_size.ok_or_else(|| Error::option("max_size", "is needed"))?);
        let compactor =
            compactor.max_entries(self.max_entries.unwrap_or(u64::MAX)).oversize(self.oversize).map(!self.join.no_map);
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
