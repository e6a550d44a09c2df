//! Where results go: a writer, a file that appears whole, or a container.

mod access;
mod container;
mod file;
mod sink;

pub use self::access::{mode_like, mode_like_all};
pub use self::container::Container;
pub(crate) use self::file::sync_folder;
pub use self::file::{OutputFile, OutputOptions};
pub(crate) use self::sink::{Gather, Sink};
