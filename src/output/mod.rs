//! Where results go: a writer, a file that appears whole, or a container.

mod file;
mod reserve;
mod sink;

pub(crate) use self::file::sync_folder;
pub use self::file::{OutputFile, OutputOptions};
pub use self::reserve::Reserving;
pub(crate) use self::reserve::reserve_whole;
pub(crate) use self::sink::{Gather, Sink};
