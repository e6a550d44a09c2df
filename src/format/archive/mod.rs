//! Tar, zip and NiFi's FlowFile packages: [`Archive`] takes them apart, and [`ArchiveWriter`] makes them.
//!
//! ```
//! use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter};
//! use fragmenta::Fragment;
//!
//! let note = Fragment::new("hello", "notes", 0).with_attributes([("path", "docs"), ("filename", "a.txt")]);
//! let mut zip = Vec::new();
//! ArchiveWriter::new(ArchiveFormat::Zip).write([Ok(note)], &mut zip)?;
//!
//! let files = Archive::new().filter(r"\.txt$")?.split(&zip.into())?;
//! assert_eq!(files.get(0).unwrap().body(), b"hello");
//! # Ok::<(), fragmenta::Error>(())
//! ```

pub(crate) mod describe;
mod entry;
mod extract;
mod flowfile;
mod format;
mod read;
mod write;

pub use self::extract::Extracted;
pub use self::flowfile::packaged_attributes;
pub use self::format::ArchiveFormat;
pub use self::read::Archive;
pub use self::write::{ArchiveWriter, Files, restore};
use crate::options::{Choice, Options, Pattern, Secret, Size, Table, Text, options, threads};
use crate::split::ByName;

impl Choice for ArchiveFormat {
    fn all() -> Vec<(&'static str, Self)> {
        let names = ["tar", "zip", "flowfile", "flowfile-v1", "flowfile-v2", "flowfile-v3"];
        names.into_iter().filter_map(|name| Some((name, Self::named(name)?))).collect()
    }
}

impl Options for Archive {
    fn table() -> Table<Self> {
        options!(|archive: Self| {
            /// Take only the files whose path this regex matches.
            filter: Pattern;
            /// Give no fragments where `filter` matches no file. By default that is an error.
            allow_unmatched: bool [rare()];
            /// The password of an encrypted zip.
            password: Secret;
            /// The encoding of names that are not marked as UTF-8.
            charset: Text [label("LABEL"), rare()];
            /// The kind of archive. By default the content tells it.
            format: ArchiveFormat [label("FORMAT"), rare()];
            /// Refuse an archive that inflates to more.
            max_decoded: Size [rare(), under("Limits")];
            /// Refuse to extract more files, folders and links.
            max_files: u64 [library_only()];
            /// Make streams and feeders keep the folders and links, so that merging gives the archive again.
            restorable: bool [library_only()];
        })
        .and(threads(Self::threads))
    }
}

impl ByName for Archive {
    const SUMMARY: &str = "The files in a tar, zip or FlowFile package";
    const EXAMPLES: &[&str] = &[r"logs.tar.gz `filter=\.log$`"];

    fn unconfigured() -> Self {
        Self::new()
    }
}
