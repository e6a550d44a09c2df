//! Bytes out: writers, and files and folders that appear whole or not at all.

mod compress;
mod file;
mod preallocate;
mod sink;
mod staging;
mod system;

pub(crate) use self::compress::Compressor;
pub use self::file::{OutputFile, OutputOptions};
pub(crate) use self::preallocate::preallocate_whole;
pub(crate) use self::sink::{Gather, Sink};
pub(crate) use self::staging::{FolderOptions, Staging};
#[cfg(any(feature = "archive", feature = "record"))]
pub(crate) use self::system::close;
pub(crate) use self::system::walk;
