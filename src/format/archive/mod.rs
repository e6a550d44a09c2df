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
