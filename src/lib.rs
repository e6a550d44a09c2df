//! Splits content without copying it, and merges the fragments back byte for byte.

// A module uses only those above it.
mod error;
mod interrupt;

mod attributes;
mod content;
mod fragment;

mod decode;

mod simd;

mod scan;

mod split;

mod merge;

pub mod report;

pub mod folder;

#[cfg(feature = "archive")]
pub mod archive;

#[cfg(feature = "record")]
pub mod record;

pub mod inspect;

mod attribute_file;
mod compact;

pub mod settings;

pub use bytes::Bytes;

pub use crate::attribute_file::AttributeFile;
pub use crate::attributes::Attributes;
pub use crate::compact::{Compacted, Compactor};
pub use crate::content::{Content, Source};
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::fragment::{Format, Fragment, Fragments, FragmentsIter};
pub use crate::interrupt::interruptible;
pub use crate::merge::*;
pub use crate::scan::{Keep, Newline};
pub use crate::simd::Isa;
pub use crate::split::*;
