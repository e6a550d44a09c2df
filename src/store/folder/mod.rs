//! Fragments as files, with a manifest that checks them and restores the content.
//!
//! ```
//! use fragmenta::folder::{Folder, Writer};
//!
//! # let scratch = tempfile::tempdir()?;
//! let parts = scratch.path().join("parts");
//! let stream = fragmenta::Delimiter::new(",").stream(fragmenta::Content::from("a,b"))?;
//! Writer::new(&parts).write(stream)?;
//! assert_eq!(std::fs::read(parts.join("part-000001.txt"))?, b"b");
//!
//! let mut restored = Vec::new();
//! Folder::open(&parts)?.merge_to(&mut restored)?;
//! assert_eq!(restored, b"a,b");
//! # Ok::<(), fragmenta::Error>(())
//! ```

#[cfg(feature = "archive")]
mod archive;
mod gaps;
mod index;
mod jobs;
mod manifest;
mod merge;
mod part;
mod read;
mod replace;
mod write;

pub use self::manifest::refuse_manifests;
pub use self::merge::MergedParts;
pub use self::read::{Folder, FolderIter};
pub use self::write::Writer;
