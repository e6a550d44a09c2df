//! Where results go: a writer, a file that appears whole, or a container.

mod file;
mod preallocate;
mod sink;

pub(crate) use self::file::sync_folder;
pub use self::file::{OutputFile, OutputOptions};
pub use self::preallocate::Preallocating;
pub(crate) use self::preallocate::preallocate_whole;
pub(crate) use self::sink::{Gather, Sink};
