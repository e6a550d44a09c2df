//! Where results go: a writer, a file that appears whole, or a container.

mod container;
mod file;
mod sink;

pub use self::container::Container;
pub(crate) use self::file::sync_folder;
pub use self::file::{OutputFile, OutputOptions};
pub(crate) use self::sink::{Gather, Sink};
